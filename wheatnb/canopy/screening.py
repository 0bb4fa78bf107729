"""Frames that must get no number, and frames whose numbers deserve doubt."""

import numpy as np

from wheatnb.canopy.scene import Scene

DARKEST_HIGHLIGHT = 16
LEAST_CONTRAST = 8


def _sample(scene: Scene) -> np.ndarray:
    stride = max(1, round(scene.valid.size**0.5 / 256))
    return scene.rgb[::stride, ::stride][scene.valid[::stride, ::stride]]


def why_unusable(scene: Scene) -> str | None:
    """Say why nothing can be measured in a scene, or return None if something can."""
    pixels = _sample(scene)
    if not len(pixels):
        return "the image has no valid pixels"
    low, high = np.percentile(pixels, [1, 99], axis=0)
    if high.max() < DARKEST_HIGHLIGHT:
        return "the image is black"
    if (high - low).max() < LEAST_CONTRAST:
        return "the image is blank"
    return None


def is_grey(scene: Scene) -> bool:
    """Tell whether the picture has no colour."""
    return bool(np.ptp(_sample(scene), axis=1).max() <= 1)
