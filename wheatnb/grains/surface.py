"""Tell grains from the surface that they lie on, whatever its colour.

A shadow makes the surface darker and hardly changes its colour. So a pixel's contrast is its distance, in
RGB, from the nearest darker shade of the surface.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import cv2
import numpy as np

from wheatnb.data.images import shrink
from wheatnb.grains.ellipses import Ellipses

THRESHOLD = 0.4
_SURVEY_SIZE = 900
_MAP_SIZE = 96
_DEEPEST_SHADOWS = (0.1, 0.6, 0.95)  # the later ones suit grains that differ from the surface only in shade
_LEAST_CONTRAST = 10
_LEAST_AREA = 0.05  # of the photo


@dataclass(frozen=True)
class Surface:
    """The surface in a photo, and the usual grain on it.

    Attributes
    ----------
    colours : list of (h, w, 3) float32 ndarray
        One or two small maps of the surface's colour across the photo, in its uneven light.
    deepest_shadow : float
        The least share of its brightness that the surface is taken to keep in a shadow.
    contrast : float
        The contrast of the usual grain.
    length, width : float
        The size of the usual grain, in pixels of the photo.
    lone : int
        How many grains lay alone and gave these values.
    """

    colours: list[np.ndarray]
    deepest_shadow: float
    contrast: float
    length: float
    width: float
    lone: int


def find_surface(image: np.ndarray) -> Surface | None:
    """Find the surface on which most things have the shape of a grain, and the same size.

    Parameters
    ----------
    image : (H, W, 3) uint8 ndarray

    Returns
    -------
    Surface or None
        None if no grain lies alone on a plain surface.
    """
    for size in (_SURVEY_SIZE, 2 * _SURVEY_SIZE):
        small = shrink(image, size)
        best: Surface | None = None
        zoom, areas = image.shape[1] / small.shape[1], _plain_areas(small)
        # One sheet may show as two areas, where the bluer shadow of a hand or a phone falls on it.
        choices = [*combinations(range(len(areas)), 1), *combinations(range(len(areas)), 2)]
        for deepest in _DEEPEST_SHADOWS:
            contrasts = [contrast_with(small, [area], deepest) for area in areas]
            for choice in choices if deepest == _DEEPEST_SHADOWS[0] else choices[: len(areas)]:
                contrast = reduce(np.minimum, [contrasts[i] for i in choice])
                found = _survey(contrast, [areas[i] for i in choice], deepest, zoom)
                to_beat = best.lone if best else 0.0
                if best and deepest != best.deepest_shadow:  # a grain and its shadow look like a grain too
                    to_beat = 1.3 * to_beat + 1
                if found and found.lone > to_beat:
                    best = found
            if best and best.lone >= 10 and best.contrast > 3 * _LEAST_CONTRAST:
                break
        if max(image.shape) <= size or (best and best.width / zoom > 7):  # or the grains were too small
            break
    return best


def contrast_with(image: np.ndarray, colours: Sequence[np.ndarray], deepest_shadow: float) -> np.ndarray:
    """Return each pixel's distance from the nearest of the surface's `colours` or their shadows."""
    pixels, total, nearest = image.astype(np.float32), np.ones((1, 3), np.float32), []
    for area in colours:
        surface = cv2.resize(area, image.shape[1::-1])
        shared, full = cv2.transform(pixels * surface, total), cv2.transform(surface * surface, total)
        shade = np.clip(shared / (full + 1), deepest_shadow, 1.35 - 0.3 * deepest_shadow)
        nearest.append(shade * (2 * shared - shade * full))
    return np.sqrt(np.maximum(cv2.transform(pixels * pixels, total) - reduce(np.maximum, nearest), 0))


def _plain_areas(small: np.ndarray) -> list[np.ndarray]:
    """Return a colour map for each of up to three large plain areas, such as a sheet and the table."""
    step = max(1, max(small.shape) // _MAP_SIZE)
    pixels = cv2.blur(small, (3, 3))[::step, ::step].astype(np.float32)
    left = np.ones(pixels.shape[:2], bool)
    maps: list[np.ndarray] = []
    while left.mean() > _LEAST_AREA and len(maps) < 3:
        cells = (pixels[left] // 24).astype(int) @ (121, 11, 1)
        colour = np.median(pixels[left][cells == np.bincount(cells).argmax()], axis=0)
        colours = np.broadcast_to(colour, pixels.shape)
        reached = 0
        for _ in range(30):  # each round follows the light a little further
            tolerance = 12 + 0.08 * np.linalg.norm(colours, axis=2)
            alike = np.linalg.norm(pixels - colours, axis=2) < tolerance
            known = np.dstack([pixels, np.ones(alike.shape, np.float32)]) * alike[..., None]
            spread = cv2.GaussianBlur(known, (0, 0), 3) + 0.01 * cv2.blur(known, (41, 41))
            spread += 1e-5 * np.array([*colour, 1], np.float32)
            colours = spread[..., :3] / spread[..., 3:]
            if alike.sum() <= reached + 5:
                break
            reached = alike.sum()
        solid = cv2.blur((alike & left).astype(np.float32), (7, 7)) > 0.5
        if maps and solid.mean() < _LEAST_AREA:  # scattered grains are no area
            break
        maps.append(colours)
        left &= ~alike
    return maps


def _survey(contrast: np.ndarray, colours: list[np.ndarray], deepest: float, zoom: float) -> Surface | None:
    """Measure the lone grains that stand out from one surface, at the threshold that shows most of them."""
    contrast = cv2.GaussianBlur(contrast, (3, 3), 0)
    best = None
    for level in (_LEAST_CONTRAST, 20, 40, 80):
        mask = (contrast > level).view(np.uint8)
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if cv2.contourArea(outline) < 0.002 * mask.size:  # creases and germs leave holes
                cv2.fillPoly(mask, [outline], 1)
        count, labels = cv2.connectedComponents(mask, connectivity=4)
        if count < 2 or np.count_nonzero(mask) > 0.9 * mask.size:
            continue
        blobs = Ellipses.of_labels(labels)
        inside = mask.view(bool)
        strength = np.bincount(labels[inside], contrast[inside])[1:] / blobs.area
        lone = np.flatnonzero(blobs.lone_grains() & (strength > 1.5 * level))
        if not len(lone):
            continue
        # Weighting by length keeps dust, however much there is, from setting the size.
        sizes = np.log(blobs.area[lone])
        grid = np.arange(sizes.min(), sizes.max() + 0.1, 0.1)[:, None]
        usual = grid[(np.exp(-((sizes - grid) ** 2) / 0.18) @ blobs.length[lone]).argmax()]
        lone = lone[np.abs(sizes - usual) < 0.55]
        length, width = (float(np.median(values[lone])) * zoom for values in (blobs.length, blobs.width))
        found = Surface(colours, deepest, float(np.median(strength[lone])), length, width, len(lone))
        if best is None or found.lone * found.length > best.lone * best.length:
            best = found
    return best


def grain_mask(contrast: np.ndarray, usual: float, width: float, threshold: float = THRESHOLD) -> np.ndarray:
    """Return the pixels whose contrast is at least `threshold` times that of the grain nearby.

    `usual` is the contrast and `width` the width in pixels of the usual grain.
    """
    nearby = cv2.dilate(cv2.blur(contrast, (max(1, round(width / 2)),) * 2), np.ones((round(width) | 1,) * 2))
    return cv2.GaussianBlur(contrast, (3, 3), 0) > threshold * np.clip(nearby, 0.6 * usual, 1.5 * usual)
