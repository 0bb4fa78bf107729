"""Warnings for real canopies on which the network is likely to be wrong."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from wheatnb.canopy.capture.scene import Scene
from wheatnb.canopy.network.counting import Ears, network_ears
from wheatnb.canopy.network.inference import Network, View, class_mask
from wheatnb.canopy.network.screening import (
    DARKEST_HIGHLIGHT,
    clutter_share,
    sampled_pixels,
    scene_strangeness,
    sharpness,
)
from wheatnb.data.masks import EAR

MOST_CLIPPED = 0.25
MOST_CLUTTER = 0.2
CLEAR_EAR = 0.5  # score of its centre
MANY_EARS = 5  # from which their mean score says how sure the count is
SMALLEST_EAR = 18  # root of its box's area, in pixels
_MASK, _COUNT, _BOTH = {"mask"}, {"count"}, {"mask", "count"}
#: Each doubt by name: the results that it concerns, and its warning.
DOUBTS = {
    "blurred": (_BOTH, "The image is blurred, so ears may be missed."),
    "unlike": (_BOTH, "The image is unlike the wheat canopies that the model knows; check its overlay."),
    "clutter": (_MASK, "Part of the image shows something other than the field, which counts as soil."),
    "overexposed": (_BOTH, "The image is overexposed."),
    "dark": (_BOTH, "The image is very dark."),
    "small": (_COUNT, "The ears are only a few pixels wide, so many may be missed."),
    "merged": (_COUNT, "The mask shows more ears than could be told apart, so ear_count may be too low."),
    "unclear": (_BOTH, "No ear is clear; weeds or leaves may have been taken for ears."),
    "unsure": (_COUNT, "The model is unsure of many ears, so check ear_count on the overlay."),
    "unpainted": (_MASK, "Most counted ears are missing from the mask, so ear_ratio is too low."),
}


def own_result(scene: Scene, view: View, network: Network) -> tuple[np.ndarray, Ears, list[str]]:
    """The network's own mask and ears, before any correction, and the names of the `DOUBTS` about them."""
    mask = class_mask(view.classes, scene.rgb.shape)
    limits, doubts = network.thresholds, []
    if sharpness(view, scene.rgb) < limits["sharpness"]:
        doubts.append("blurred")
    elif scene_strangeness(scene, view, network) > limits["strangeness"]:
        doubts.append("unlike")
    if clutter_share(scene, view) > MOST_CLUTTER:
        doubts.append("clutter")
    pixels = sampled_pixels(scene)
    if np.mean(pixels.T.copy().min(axis=0) >= 250) > MOST_CLIPPED:
        doubts.append("overexposed")
    elif np.percentile(pixels, 99) < 2 * DARKEST_HIGHLIGHT:
        doubts.append("dark")
    ears = network_ears(view, limits["ear"], mask, scene.valid)
    if len(ears) >= 3 and np.median(ears.sizes) < SMALLEST_EAR:
        doubts.append("small")
    elif not (ears.scores >= CLEAR_EAR).any() and _ear_share(mask, scene) > 0.01 and _is_faint(view):
        doubts.append("unclear")
    elif len(ears) >= MANY_EARS and _at_best(ears.scores) < limits.get("sureness", 0):
        doubts.append("unsure")
    else:
        doubts += mismatches(scene, mask, ears)
    return mask, ears, doubts


def _is_faint(view: View) -> bool:
    """Whether the usual ear pixel only just won. A cut ear has a weak centre, but clear pixels."""
    soil, ear, leaf = view.classes
    lead = ear - np.maximum(soil, leaf)
    return view.scene is None or bool(np.mean(lead > 2) < 0.5 * np.mean(lead > 0))


def _at_best(scores: np.ndarray) -> float:
    """The mean score plus two standard errors, so that a few ears do not raise a doubt by chance."""
    return float(scores.mean() + 2 * scores.std() / len(scores) ** 0.5)


def _ear_share(mask: np.ndarray, scene: Scene) -> float:
    return np.count_nonzero((mask == EAR) & scene.valid) / np.count_nonzero(scene.valid)


def mismatches(scene: Scene, mask: np.ndarray, ears: Ears) -> list[str]:
    """Name the `DOUBTS` that arise where a mask and the counted ears disagree."""
    # An ear fills about half of its box.
    painted, boxed = _ear_share(mask, scene), (ears.sizes**2).sum() / np.count_nonzero(scene.valid)
    if painted > 1.5 * boxed + 0.03:
        return ["merged"]
    missing = len(ears) >= 3 and (painted < 0.1 * boxed or ears.near(mask == EAR, 0.3).mean() < 0.5)
    return ["unpainted"] if missing else []


def warnings_for(doubts: Iterable[str], field: Mapping[str, Any] | None = None) -> list[str]:
    """Word the doubts that training has not settled.

    `field` is that part of a model's card, given for an image that is like its training images. A doubt is
    settled if those raised it too, and every result that it concerns was right on them when held out.
    """
    warnings = []
    for name in dict.fromkeys(doubts):
        concerned, text = DOUBTS[name]
        checked = concerned & set(field["checked"] if field and name in field["doubts"] else ())
        if checked != concerned:
            left = "".join(concerned - checked)
            warnings.append(
                f"{text} Training has checked the {checked.pop()} on such images, but not the {left}."
                if checked
                else text
            )
    return warnings
