"""Canopy images: from RGB or multisensor captures to masks of soil, ears and leaves, and their traits."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
