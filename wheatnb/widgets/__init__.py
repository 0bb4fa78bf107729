"""Labelling tools and explorers for JupyterLab. The ``*_state`` modules hold their logic."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
