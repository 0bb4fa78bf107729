"""A trait across a trial: by treatment, over dates, and across the field."""

from itertools import cycle

import matplotlib.dates as mdates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from wheatnb.data.names import natural_key
from wheatnb.plots.palette import PALETTE

MOST_LEVELS = 40
MOST_CURVES = 14


def _literal(text: object) -> str:
    """A user's name as a label: shortened, and never read as maths."""
    text = str(text)
    return (text if len(text) <= 40 else f"{text[:39]}…").replace("$", r"\$")


def _errors(rows: pd.DataFrame) -> np.ndarray:
    return np.array([rows["mean"] - rows["low"], rows["high"] - rows["mean"]], dtype=float)


def plot_means(
    means: pd.DataFrame, by: str, label: str, plots: pd.DataFrame | None = None, *, ax: Axes | None = None
) -> Axes:
    """Means with intervals for each level of the column `by`, over the `plots` behind them.

    Beyond `MOST_LEVELS`, levels are ranked and unnamed.
    """
    ax = ax or plt.subplots()[1]
    many = len(means) > MOST_LEVELS
    means = means.sort_values("mean", ascending=False) if many else means
    place = {level: index for index, level in enumerate(means[by], 1)}
    if plots is not None:
        ax.plot(plots["mean"], plots[by].map(place) + 0.18, "o", color=PALETTE[1], ms=2 if many else 4)
    style = {"ms": 2, "elinewidth": 0.4} if many else {"capsize": 3}
    ax.errorbar(
        means["mean"],
        list(place.values()),
        xerr=_errors(means),
        fmt="o",
        color=PALETTE[0],
        **style,
    )
    if not many:
        ax.set_yticks(list(place.values()), map(_literal, place))
    ax.set(xlabel=label, ylabel=f"Rank of {by}" if many else by.capitalize(), ylim=(len(place) + 0.6, 0.4))
    return ax


def plot_curves(means: pd.DataFrame, label: str, *, ax: Axes | None = None) -> Axes:
    """Treatment means over dates, with intervals. Beyond `MOST_CURVES`, the curves are unnamed."""
    ax = ax or plt.subplots()[1]
    levels = sorted(means["treatment"].unique(), key=natural_key)
    looks = zip(levels, cycle(PALETTE[:7]), cycle("osD^v"))
    lines = []
    for level, colour, marker in looks:
        rows = means[means["treatment"] == level]
        days = pd.to_datetime(rows["date"], format="%Y-%m-%d", errors="coerce")
        if len(levels) > MOST_CURVES:
            ax.plot(days, rows["mean"], color=PALETTE[0], lw=0.5, alpha=0.4)
        else:
            lines += ax.plot(days, rows["mean"], color=colour, marker=marker, ms=4)
            ax.fill_between(days, rows["low"], rows["high"], color=colour, alpha=0.12, lw=0)
    ax.xaxis.set_major_locator(mdates.AutoDateLocator(minticks=2, maxticks=5))
    ax.xaxis.set_major_formatter(mdates.DateFormatter("%d %b\n%Y"))
    ax.set_ylabel(label)
    if lines:
        ax.figure.legend(lines, map(_literal, levels), loc="outside lower center", ncols=4, fontsize="small")
    return ax


def _positions(names: pd.Series) -> list[str]:
    """The rows or columns of a field in order; whole numbers keep the gaps between them."""
    found = sorted(names.unique(), key=natural_key)
    if (
        all(name.isdecimal() and name == str(int(name)) for name in found)
        and int(found[-1]) - int(found[0]) < 500
    ):
        return [str(number) for number in range(int(found[0]), int(found[-1]) + 1)]
    return found


def plot_field(plots: pd.DataFrame, label: str, *, ax: Axes | None = None) -> Axes:
    """Plot means at their ``row`` and ``column`` in the field; places with no value are white."""
    ax = ax or plt.subplots()[1]
    plots = plots.dropna(subset=["row", "column"])
    grid = plots.pivot_table("mean", "row", "column").reindex(
        index=_positions(plots["row"]), columns=_positions(plots["column"])
    )
    ax.figure.colorbar(
        ax.imshow(grid.to_numpy(float), aspect="auto", interpolation="nearest"), ax=ax, label=label
    )
    for axis, names in ((ax.xaxis, grid.columns), (ax.yaxis, grid.index)):
        step = -(-len(names) // 12)
        axis.set_ticks(range(0, len(names), step), [_literal(name) for name in names[::step]])
    ax.set(xlabel="Column", ylabel="Row")
    return ax


def plot_spread(values: pd.Series, label: str, *, ax: Axes | None = None) -> Axes:
    """How a trait is spread over the images."""
    ax = ax or plt.subplots()[1]
    counts = (values % 1 == 0).all() and np.ptp(values) < 40
    bins = np.arange(values.min() - 0.5, values.max() + 1).tolist() if counts else 15
    ax.hist(values, bins=bins, color=PALETTE[0], edgecolor="white")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=bool(counts)))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=label, ylabel="Number measured")
    return ax
