"""From a photo of a wheat spike to its spikelets, traits and grain count."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
