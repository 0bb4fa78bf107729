"""A labelled object in a photo, and the geometry that every label format and model shares.

Coordinates are (x, y) in the upright photo and are continuous, as in COCO, YOLO and Labelme: the pixel in
row ``r`` and column ``c`` spans ``c..c+1`` by ``r..r+1``. A pixel belongs to an outline when its centre does.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

Kind = Literal["polygon", "box", "point"]


@dataclass(frozen=True, eq=False)
class Shape:
    """One labelled or predicted object, usually a spikelet.

    Attributes
    ----------
    xy : (N, 2) ndarray
        Vertices in pixels: an outline, the corners of a box (rotated or not), or one point.
    label : str
        Class name.
    kind : {"polygon", "box", "point"}
        Whether `xy` follows the object's edge, only encloses it, or only marks it.
    grains : int or None
        Grains in the spikelet, where known.
    spike : int or None
        Number of the spike in the photo that it belongs to, where known.
    score : float or None
        Confidence of the model that drew it.
    """

    xy: np.ndarray
    label: str = "spikelet"
    kind: Kind = "polygon"
    grains: int | None = None
    spike: int | None = None
    score: float | None = None

    def __post_init__(self) -> None:
        xy = np.array(self.xy, dtype=float).reshape(-1, 2)
        if self.kind == "box" and len(xy) == 2:
            xy = box_corners(xy)
        object.__setattr__(self, "xy", xy)

    @classmethod
    def from_mask(
        cls, mask: np.ndarray, origin: Sequence[float] = (0, 0), tolerance: float = 0, **fields: Any
    ) -> Shape:
        """Trace a mask; separate parts become one outline and holes are filled.

        Parameters
        ----------
        mask : (H, W) array of bool
            At least one pixel must be set.
        origin : (x, y)
            Where the mask's top-left corner lies in the photo.
        tolerance : float
            Pixels by which the outline may move to save vertices. At 0, `mask` gives the same pixels back.
        **fields
            Other attributes of the shape.
        """
        from scipy.ndimage import binary_fill_holes
        from skimage.measure import approximate_polygon, find_contours

        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not rows.size:
            raise ValueError("An empty mask has no outline.")
        patch = binary_fill_holes(np.pad(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1))
        parts = []
        for contour in find_contours(patch, 0.5, fully_connected="high"):
            simple = approximate_polygon(contour, max(tolerance, 1e-6))
            parts.append((simple if len(simple) > 3 else contour)[:-1, ::-1])
        return cls(join_parts(parts) + np.add(origin, (columns[0] - 0.5, rows[0] - 0.5)), **fields)

    def __getstate__(self) -> dict[str, Any]:
        """Only the fields, so that a shape's checksum does not depend on what was asked of it."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def area(self) -> float:
        """Area inside the outline in square pixels; 0 for a point."""
        return float(abs(_cross(self.xy).sum()) / 2)

    @cached_property
    def _centre(self) -> np.ndarray:
        cross = _cross(self.xy)
        if abs(total := cross.sum()) < 1e-9:
            return self.xy.mean(axis=0)
        return cross @ (self.xy + _following(self.xy)) / (3 * total)

    @property
    def centre(self) -> np.ndarray:
        """Centre of mass, (x, y)."""
        return self._centre.copy()

    @property
    def bounds(self) -> np.ndarray:
        """Upright enclosing box, (left, top, right, bottom)."""
        return np.concatenate([self.xy.min(axis=0), self.xy.max(axis=0)])

    def moved(self, transform: Callable[[np.ndarray], np.ndarray]) -> Shape:
        """Return the same object with its (N, 2) vertices passed through `transform`."""
        return replace(self, xy=transform(self.xy))

    def clipped(self, shape: Sequence[int]) -> Shape | None:
        """Return the part that lies inside an (H, W) image, or None if there is none."""
        xy = self.xy
        for axis, sign, limit in ((0, 1, 0), (1, 1, 0), (0, -1, shape[1]), (1, -1, shape[0])):
            depth = sign * (xy[:, axis] - limit)
            if (depth < 0).any():
                following = np.roll(depth, -1)
                crosses = depth * following < 0
                share = depth / np.where(crosses, depth - following, 1)
                crossing = xy + share[:, None] * (_following(xy) - xy)
                xy = np.stack([xy, crossing], axis=1)[np.column_stack([depth >= 0, crosses])]
        return replace(self, xy=xy) if len(xy) >= min(len(self.xy), 3) else None

    def patch(self, shape: Sequence[int]) -> tuple[tuple[slice, slice], np.ndarray]:
        """Draw the object inside its bounding box only, which is much cheaper than `mask` on a large photo.

        Parameters
        ----------
        shape : (H, W, ...)
            Shape of the image; what lies outside is cut off.

        Returns
        -------
        window : tuple of slice
            Rows and columns of the image, so that ``image[window][mask]`` are the object's pixels.
        mask : (h, w) ndarray of bool
        """
        size = (shape[1], shape[0])
        left, top = np.clip(np.floor(self.xy.min(axis=0)), 0, size).astype(int)
        right, bottom = np.clip(np.floor(self.xy.max(axis=0)) + 1, 0, size).astype(int)
        window = (slice(top, bottom), slice(left, right))
        if self.kind == "point":
            return window, np.ones((bottom - top, right - left), bool)
        return window, _fill(self.xy - (left, top), bottom - top, right - left)

    def mask(self, shape: Sequence[int]) -> np.ndarray:
        """Draw the object as an (H, W) boolean mask for an image of the given shape."""
        window, patch = self.patch(shape)
        mask = np.zeros(shape[:2], bool)
        mask[window] = patch
        return mask


def box_corners(xy: np.ndarray) -> np.ndarray:
    """Return the (4, 2) corners of the upright box around (N, 2) points, clockwise from the top left."""
    (left, top), (right, bottom) = xy.min(axis=0), xy.max(axis=0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], dtype=float)


def join_parts(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join the (N, 2) outlines of an object's separate parts into one, by bridges of no width."""
    whole, *rest = [part if _cross(part).sum() >= 0 else part[::-1] for part in parts]
    if not rest:
        return parts[0]
    from scipy.spatial import KDTree

    for part in rest:
        distances, nearest = KDTree(whole).query(part)
        j = distances.argmin()
        i = nearest[j]
        whole = np.concatenate([whole[: i + 1], part[j:], part[: j + 1], whole[i:]])
    return whole


def mask_iou(first: Sequence[Shape], second: Sequence[Shape], shape: Sequence[int]) -> np.ndarray:
    """Intersection over union of every pair of masks in an (H, W) image, as (len(first), len(second))."""
    iou = np.zeros((len(first), len(second)))
    others = [other.patch(shape) for other in second]
    for i, (window, mask) in enumerate(one.patch(shape) for one in first):
        for j, (other_window, other) in enumerate(others):
            both = [
                slice(max(a.start, b.start), min(a.stop, b.stop))
                for a, b in zip(window, other_window, strict=True)
            ]
            if all(side.start < side.stop for side in both):
                shared = np.count_nonzero(mask[_within(both, window)] & other[_within(both, other_window)])
                iou[i, j] = shared / max(int(np.count_nonzero(mask) + np.count_nonzero(other) - shared), 1)
    return iou


def _within(inner: Sequence[slice], outer: Sequence[slice]) -> tuple[slice, ...]:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def _following(xy: np.ndarray) -> np.ndarray:
    """Each vertex's successor. `np.roll` does the same, but takes several times as long on an outline."""
    return np.concatenate([xy[1:], xy[:1]])


def _cross(xy: np.ndarray) -> np.ndarray:
    following = _following(xy)
    return xy[:, 0] * following[:, 1] - following[:, 0] * xy[:, 1]


def _fill(xy: np.ndarray, height: int, width: int) -> np.ndarray:
    """Mark the pixels whose centres a polygon winds around.

    OpenCV's and Pillow's fills also take every pixel that the edge touches, which adds a tenth to the
    area of a small spikelet.
    """
    start, end = xy, _following(xy)
    down = (end[:, 1] > start[:, 1])[:, None]
    # Walking every edge downwards makes the two sides of a bridge cancel exactly.
    upper, lower = np.where(down, start, end), np.where(down, end, start)
    y = np.arange(height)[:, None] + 0.5
    row, edge = np.nonzero((upper[:, 1] <= y) & (y < lower[:, 1]))
    (x0, y0), (x1, y1) = upper[edge].T, lower[edge].T
    crossing = x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0)
    steps = np.zeros((height, width + 1), np.int8)
    column = np.clip(np.ceil(crossing - 0.5), 0, width).astype(int)
    np.add.at(steps, (row, column), np.where(down[edge, 0], 1, -1).astype(np.int8))
    return np.cumsum(steps[:, :-1], axis=1, dtype=np.int8) != 0
