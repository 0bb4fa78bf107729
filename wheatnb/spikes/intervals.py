"""Errors of grain counts, and prediction intervals from the errors on spikes that a model never saw.

The intervals are cross-conformal. Each spikelet adds its own error, so they widen with the
square root of the number of spikelets.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from wheatnb.errors import InputError


def count_scores(truth: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Return ``r2``, ``mse``, ``mae``, ``mape`` (in %, over spikes that have grains) and ``bias``."""
    truth = np.asarray(truth, float)
    error = np.asarray(predicted, float) - truth
    fertile = truth > 0
    return {
        "r2": float(1 - np.mean(error**2) / truth.var()) if truth.var() else math.nan,
        "mse": float(np.mean(error**2)),
        "mae": float(np.mean(np.abs(error))),
        "mape": float(100 * np.mean(np.abs(error[fertile]) / truth[fertile])) if fertile.any() else math.nan,
        "bias": float(np.mean(error)),
    }


def interval_factor(errors: ArrayLike, spikelets: ArrayLike, level: float = 0.9) -> float | None:
    """Return the half-width, per root of a spikelet, that holds a share `level` of new errors.

    None means that there are too few errors to promise that level: 90% needs nine.
    """
    if not 0 < level < 1:
        raise InputError(f"level is {level}, but must be a share between 0 and 1, such as 0.9.")
    scores = np.sort(np.abs(np.asarray(errors, float)) / np.sqrt(np.asarray(spikelets, float)))
    rank = math.ceil((len(scores) + 1) * level - 1e-9)
    return float(scores[rank - 1]) if rank <= len(scores) else None


def half_width(factor: float, spikelets: ArrayLike) -> np.ndarray:
    """Return how many whole grains a count may be off by, for spikes with these numbers of spikelets."""
    return np.floor(factor * np.sqrt(np.asarray(spikelets, float)) + 1e-9).astype(int)


def held_out_coverage(
    errors: ArrayLike, spikelets: ArrayLike, groups: ArrayLike, level: float
) -> float | None:
    """Return the share of spikes inside their interval, each group's being set from the other groups."""
    errors, spikelets, groups = np.asarray(errors), np.asarray(spikelets), np.asarray(groups)
    covered: list[bool] = []
    for group in np.unique(groups):
        own = groups == group
        factor = interval_factor(errors[~own], spikelets[~own], level)
        if factor is not None:
            covered.extend(np.abs(errors[own]) <= half_width(factor, spikelets[own]))
    return float(np.mean(covered)) if covered else None
