"""One spike as the finder sees it, and the order in which spikes are numbered."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from wheatnb.spikes.segmenter.upright import Crop, crop_around

OK = "ok"
CUT = "the spike is cut off by the edge of the photo"
HIDDEN = "the spike is partly hidden"
TANGLED = "the spike crosses another, or is branched or sharply bent"


@dataclass(frozen=True, eq=False)
class FoundSpike:
    """A spike's body, without its awns and stem.

    Attributes
    ----------
    base, middle, tip : (2,) float
        Points (x, y) on its middle line, in the photo.
    width : float
        Its mean width in pixels.
    score : float
        How sure the finder is that this is a spike, from 0 to 1.
    status : str
        ``ok``, or why the spike cannot be measured.
    in_field : bool
        Whether a standing crop or soil is behind it.
    around : (N, 2) float
        Points that show the body of this spike or of any beside it, one for each cell of its close look.
    """

    base: np.ndarray
    middle: np.ndarray
    tip: np.ndarray
    width: float
    score: float = 1.0
    status: str = OK
    in_field: bool = False
    around: np.ndarray = field(default_factory=lambda: np.empty((0, 2)), repr=False)

    @property
    def length(self) -> float:
        """Pixels from base to tip, in a straight line."""
        return float(np.linalg.norm(self.tip - self.base))

    @cached_property
    def axis(self) -> np.ndarray:
        """(33, 2) points along the spike's curve, from base to tip."""
        t, chord = np.linspace(0, 1, 33)[:, None], self.tip - self.base
        across = np.array([-chord[1], chord[0]]) / max(self.length, 1e-6)
        return self.base + t * chord + 4 * t * (1 - t) * across * ((self.middle - self.base) @ across)

    @cached_property
    def crop(self) -> Crop:
        """The upright rectangle in which spikelets are looked for."""
        across = np.array([self.tip[1] - self.base[1], self.base[0] - self.tip[0]]) / max(self.length, 1e-6)
        sides = [self.axis + side * 0.65 * self.width * across for side in (-1, 1)]
        return crop_around(np.vstack(sides), self.tip - self.base)

    def distance(self, xy: np.ndarray) -> np.ndarray:
        """How far each of (N, 2) points lies from the middle line, in spike widths."""
        x, y = (xy[:, [k]] - self.axis[:, k] for k in (0, 1))
        return np.sqrt((x * x + y * y).min(axis=1)) / self.width

    def owns(self, xy: np.ndarray, others: Sequence["FoundSpike"]) -> np.ndarray:
        """Whether each of (N, 2) spikelets is this spike's. A lone spike on a board owns them all."""
        own = self.distance(xy)
        beside = (own < 1) & self.crop.scaled(2, 1).contains(xy)
        in_line = self.crop.scaled(0.4, 1.3).contains(xy)  # The finder's ends may fall short.
        near = beside | in_line | (not others and not self.in_field)
        return np.all([near, *(other.distance(xy) > np.minimum(own, 0.7) for other in others)], axis=0)


def isolate(
    image: np.ndarray, spike: FoundSpike, others: Sequence[FoundSpike]
) -> tuple[np.ndarray, np.ndarray]:
    """Paint out the neighbours of a spike, because the spikelet network knows only lone spikes.

    Returns the part of the photo around the spike, and where its top left corner (x, y) lies.
    """
    around = spike.crop.scaled(1.6, 1.5)
    others = [other for other in others if around.contains(other.axis).any()]
    if not others:
        return image, np.zeros(2, int)
    low, high = around.corners.min(axis=0).clip(0).astype(int), around.corners.max(axis=0).astype(int)
    picture = image[low[1] : high[1], low[0] : high[0]]
    step = max(spike.width / 16, 1)
    paint = np.zeros(np.ceil(np.divide(picture.shape[:2], step)).astype(int), np.uint8)

    def draw(one: FoundSpike, widths: float, value: int) -> None:
        line = ((one.axis - low) / step).astype(np.int32)
        cv2.polylines(paint, [line], False, value, max(round(widths * one.width / step), 1))

    for other in others:
        draw(other, 1.6, 255)
    draw(spike, 1.25, 0)
    share = cv2.resize(cv2.blur(paint, (3, 3)), picture.shape[1::-1]) * np.float32(1 / 255)
    sample = cv2.resize(picture, paint.shape[::-1], interpolation=cv2.INTER_NEAREST)
    behind = sample[[0, -1]].reshape(-1, 3), sample[:, [0, -1]].reshape(-1, 3)
    colour = np.median(np.vstack(behind), axis=0)
    board = cv2.merge([np.full(share.shape, value, np.uint8) for value in colour.astype(int)])
    return cv2.blendLinear(board, picture, share, 1 - share), low


def reading_order(ends: Sequence[np.ndarray]) -> list[int]:
    """Order spikes, each given by its (2, 2) ends, as words on a page: row by row, from left to right.

    Two spikes are in one row when they lie side by side for much of their height, so a row may slope.
    """
    if not len(ends):
        return []
    points = np.array(ends, float)
    x, y = points.mean(axis=1).T
    lengths = np.linalg.norm(points[:, 1] - points[:, 0], axis=1)
    wide, tall = np.maximum(np.ptp(points, axis=1).T, 0.15 * lengths)
    rows: list[list[int]] = []
    for i in np.argsort(x, kind="stable").tolist():
        steps = [abs(y[i] - y[row[-1]]) / (tall[i] + tall[row[-1]] + 1e-9) for row in rows]
        # Spikes that lie on their sides, one above another, are not in one row however close they are.
        beside = [wide[i] <= tall[i] or x[i] - x[row[-1]] > 0.4 * wide[i] for row in rows]
        choices = [(step, k) for k, step in enumerate(steps) if step < 0.4 and beside[k]]
        if choices:
            rows[min(choices)[1]].append(i)
        else:
            rows.append([i])
    return [i for row in sorted(rows, key=lambda row: y[row].mean()) for i in row]
