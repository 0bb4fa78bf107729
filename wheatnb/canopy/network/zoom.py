"""Find the magnification at which an image's ears have the size that the network knows."""

from dataclasses import replace

import cv2
import numpy as np

from wheatnb.canopy.network.inference import EAR_SIZE, Network, View, resized
from wheatnb.canopy.network.zoom_search import MOST_PIXELS, ear_evidence, searched_view

GLANCE = 256  # side in pixels of the view that tells the scale
MOST_ZOOM = 2.5
_SMALL_VIEW = 540  # side in pixels
#: For each further look: the least ratio of `_SMALL_VIEW` to the view's side, quarter turns, and zoom.
_MORE_LOOKS = ((1.0, 1, 0.7), (1.1, 3, 1.25), (1.1, 2, 1.0))
_LEAST_GLANCED = 14.0  # ear size in a glance, under which a closer one is taken


def working_zoom(ear_size: float, shape: tuple[int, ...]) -> float:
    """The magnification at which an image of `shape` is measured, if its ears have this size in pixels.

    A close view of a few ears costs little, so it keeps more detail than the network needs for counting.
    """
    zoom, side = 50.0 / ear_size, (shape[0] * shape[1]) ** 0.5
    return zoom * float(np.clip(560 / (zoom * side), 1, 2.25)) ** 0.5


def usual_ear_size(view: View) -> float | None:
    """The size of the image's ears in its own pixels; before heading, the size that suits its leaves."""
    if view.scene is None:
        return ear_evidence(view)[1]
    size, weight, _ = view.scene
    return EAR_SIZE * float(np.exp(np.average(size, weights=np.exp(weight - weight.max())))) / view.zoom


def _glance(network: Network, rgb: np.ndarray, zoom: float) -> View:
    """A view of a much reduced image. Halving is several times faster than any other reduction."""
    small, left = rgb, zoom
    while left <= 0.5 and min(small.shape[:2]) > 1:
        small, left = cv2.resize(small, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * left
    view = network.view(small, left)
    return replace(view, zoom=(view.image.size / rgb.size) ** 0.5)


def best_view(network: Network, rgb: np.ndarray) -> View:
    """Run the network on (H, W, 3) uint8 pixels at the magnification that suits their ears.

    A glance at the whole image, reduced to a fixed number of pixels, tells their size. The result therefore
    hardly depends on the size of the file. Only a wide view with tiny ears needs a closer glance too.
    """
    if not network.glances:
        return searched_view(network, rgb)
    side = (rgb.size / 3) ** 0.5
    glance = _glance(network, rgb, min(GLANCE / side, MOST_ZOOM))
    while (size := usual_ear_size(glance) or EAR_SIZE) * glance.zoom < _LEAST_GLANCED and glance.zoom < 1:
        zoom = 2.5 * glance.zoom
        top, left = (max(0, round(length - 1.25 * GLANCE / zoom) // 2) for length in rgb.shape[:2])
        glance = _glance(network, rgb[top : len(rgb) - top, left : rgb.shape[1] - left], zoom)
    zoom = working_zoom(size, rgb.shape)
    room = _SMALL_VIEW / (zoom * side)
    zoom = min(zoom * float(np.clip(room, 1, 1.25)), MOST_ZOOM, MOST_PIXELS**0.5 / side)
    view = network.view(rgb, zoom)
    # A small view costs so little that it is enlarged, and seen again in other ways to steady the mask.
    looks = [(turns, change) for least_room, turns, change in _MORE_LOOKS if room >= least_room]
    for turns, change in looks:
        other = network.view(np.ascontiguousarray(np.rot90(resized(rgb, zoom * change), turns)), 1)
        for own, more in zip(view.classes, np.rot90(other.classes, -turns, (1, 2)), strict=True):
            own += cv2.resize(more, own.shape[::-1])
    return replace(view, classes=view.classes / (1 + len(looks))) if looks else view
