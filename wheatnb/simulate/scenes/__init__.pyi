from .compose import Stock, canopies_of, compose_photos, compose_scene, compose_sheet
from .cutouts import bent, ear_cutouts, photo_cutout, simulated_cutout, with_awns
from .props import surface
from .scores import score_finder

__all__ = [
    "Stock",
    "bent",
    "canopies_of",
    "compose_photos",
    "compose_scene",
    "compose_sheet",
    "ear_cutouts",
    "photo_cutout",
    "score_finder",
    "simulated_cutout",
    "surface",
    "with_awns",
]
