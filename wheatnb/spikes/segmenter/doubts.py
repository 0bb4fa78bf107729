"""Signs that a spike's count should be checked by eye, or not given at all."""

from collections.abc import Sequence

import cv2
import numpy as np

from wheatnb.data.images import shrink
from wheatnb.data.shapes import Shape
from wheatnb.spikes.finder.spike import CUT, OK, FoundSpike
from wheatnb.spikes.segmenter.upright import crop_around

UNCLEAR = "the spikelets cannot be told apart"
BLURRED = 0.145  # below this `sharpness`
SMALLEST_SPIKELET = 10  # pixels across
UNSURE = 0.55  # below this median score
BUSY = 9  # above this `clutter`


def sharpness(image: np.ndarray, spikelets: Sequence[Shape]) -> float:
    """Fine detail over coarse detail inside the spikelets, at a fixed size of the spike. Blur lowers it."""
    crop = crop_around(np.vstack([shape.xy for shape in spikelets]))
    size = crop.scaled(384 / crop.height, 384 / crop.height).size
    grey = cv2.transform(crop.cut(image, size).astype(np.float32), np.full((1, 3), 1 / 3))
    drawn = np.zeros(size, np.uint8)
    for shape in spikelets:
        cv2.fillPoly(drawn, [crop.to_crop(shape.xy, size).astype(np.int32)], 1)
    inside = drawn > 0
    levels = np.array([cv2.GaussianBlur(grey, (0, 0), sigma)[inside] for sigma in (0.7, 1.4, 5.6)])
    fine, coarse = np.abs(np.diff(levels, axis=0)).sum(axis=1)
    return float(fine / max(coarse, 1e-6))


def clutter(image: np.ndarray) -> float:
    """How much a typical pixel of the reduced photo differs from its neighbours; near 0 on a plain board."""
    step = max(max(image.shape[:2]) // 768, 1)
    grey = cv2.cvtColor(shrink(np.ascontiguousarray(image[::step, ::step]), 192), cv2.COLOR_RGB2GRAY)
    return float(np.median(np.abs(cv2.Laplacian(grey, cv2.CV_32F))))


def spike_status(image: np.ndarray, spike: FoundSpike, spikelets: Sequence[Shape]) -> str:
    """``ok`` if the outlines account for the whole of the spike that the finder saw; else why they do not."""
    if spike.status != OK or not spikelets:
        return UNCLEAR if spike.status == OK else spike.status
    points = np.vstack([shape.xy for shape in spikelets])
    if (points < 1).any() or (points > np.subtract(image.shape[1::-1], 1)).any():
        return CUT
    chord = (spike.tip - spike.base) / spike.length**2
    along = [(shape.xy - spike.base) @ chord for shape in spikelets]
    # On a board the body is checked cell by cell, so a long, bare neck counts for little.
    body = spike.around[spike.distance(spike.around) < 0.8]
    by_cell = len(body) and not spike.in_field
    stations = (body - spike.base) @ chord if by_cell else np.linspace(0.02, 0.98, 49)
    # The one row of a lax spike's frontal view has gaps, but those are too short to hide a missed spikelet.
    slack = 0 if spike.in_field else 0.15 * np.median([np.ptp(own) for own in along])
    covered = np.any(
        [(stations >= own.min() - slack) & (stations <= own.max() + slack) for own in along], axis=0
    )
    # Against a field, weak outlines mean a wrong count too often for a warning to be enough.
    scores = np.array([shape.score or 0 for shape in spikelets])
    weak = spike.in_field and (np.quantile(scores, 0.2) < UNSURE or _is_crowded(scores))
    return UNCLEAR if covered.mean() < 0.85 or weak else OK


def _is_crowded(scores: np.ndarray) -> bool:
    """Whether a spike has more spikelets than bread wheat, and only middling scores. Some are then missed."""
    return len(scores) > 27 and bool(np.median(scores) < 0.7)


def spike_doubts(image: np.ndarray, spikelets: Sequence[Shape], confidence: float, busy: float) -> list[str]:
    """Warnings for a spike whose spikelets passed ``confidence``, in a photo with `clutter` of ``busy``."""
    scores = np.array([shape.score for shape in spikelets], float)
    small = np.sqrt(np.median([shape.area for shape in spikelets])) < SMALLEST_SPIKELET
    checks = {
        "the spike is too small in the photo: move closer": small,
        "the spike is blurred": not small and sharpness(image, spikelets) < BLURRED,
        "the spikelets are crowded, so the count may be too low": _is_crowded(scores),
        "the background is not plain": busy > BUSY,
        "this is unlike the spikes that the model knows: check the outlines": (
            np.median(scores) < max(UNSURE, confidence + 0.05)
        ),
    }
    return [message for message, failed in checks.items() if failed]
