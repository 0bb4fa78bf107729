"""Describe groups of pixels as ellipses, from their moments alone."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Ellipses:
    """The ellipse with the same second moments as each of N groups of pixels.

    Attributes
    ----------
    area, length, width : (N,) ndarray
        In pixels.
    x, y, angle : (N,) ndarray
        The centre, as pixel indices, and the direction of the length in radians.
    misfit : (N,) ndarray
        0 for an ellipse, about 0.07 for a grain, 0.22 for a rectangle and 0.3 for two grains that touch.
    """

    area: np.ndarray
    length: np.ndarray
    width: np.ndarray
    x: np.ndarray
    y: np.ndarray
    angle: np.ndarray
    misfit: np.ndarray

    @classmethod
    def of_sums(cls, sums: np.ndarray) -> "Ellipses":
        """Make them from the (N, 6) sums of `terms` over each group."""
        x, y, xx, xy, yy = central_moments(sums)
        middle, half = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
        length, width = 4 * np.sqrt(middle + half), 4 * np.sqrt(np.maximum(middle - half, 1e-3))
        # No shape packs more pixels into given moments than an ellipse does.
        excess = np.pi / 4 * length * width / np.maximum(sums[:, 0], 1) - 1
        return cls(
            sums[:, 0], length, width, x, y, np.arctan2(2 * xy, xx - yy) / 2, np.sqrt(np.maximum(excess, 0))
        )

    @classmethod
    def of_labels(cls, labels: np.ndarray) -> "Ellipses":
        """Make them for the labels 1 to N of a label image."""
        # A run of equal labels along a row has sums that follow from its two ends.
        width = labels.shape[1]
        changes = np.ones(labels.shape, bool)
        changes[:, 1:] = labels[:, 1:] != labels[:, :-1]
        starts = np.flatnonzero(changes)
        n = np.diff(starts, append=labels.size)
        sums = terms(starts % width + (n - 1) / 2, starts // width) * n[:, None]
        sums[:, 3] += (n**3 - n) / 12
        return cls.of_sums(sum_by(labels.flat[starts], sums, int(labels.max()) + 1)[1:])

    def lone_grains(self) -> np.ndarray:
        """Tell which have the shape of one grain, whatever their size."""
        aspect = self.length / self.width
        return (self.misfit < 0.14) & (aspect > 1.3) & (aspect < 3.6) & (self.width > 4)


def terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return 1, x, y, x², xy and y² of each pixel, as an (N, 6) array."""
    x, y = x.astype(float), y.astype(float)
    return np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])


def sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Add up the rows of `values` (N, K) in each of `count` groups."""
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def central_moments(sums: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each group's centre x and y, and its covariances xx, xy and yy."""
    _, x, y, xx, xy, yy = sums.T / np.maximum(sums[:, 0], 1)
    return x, y, xx - x * x + 1 / 12, xy - x * y, yy - y * y + 1 / 12
