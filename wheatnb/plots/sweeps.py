"""The figure of a sweep."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from wheatnb.plots.palette import PALETTE

MOST_PANELS = 12
_MARKERS = "os^Dv"


def plot_sweep_scores(table: pd.DataFrame, swept: Sequence[str], scores: Sequence[str]) -> Figure | None:
    """Draw a panel per score against the first of `swept`, with a line per combination of the others.

    Scores that never change are left out if any does. Returns None if no score is known.
    """
    known = [name for name in scores if table[name].notna().any()]
    shown = ([name for name in known if table[name].nunique() > 1] or known)[:MOST_PANELS]
    if not shown:
        return None
    across, *others = swept
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    figure = Figure((3.8 * columns + 1.5 * bool(others), 3 * rows), layout="constrained")
    numeric = table[across].dtype.kind in "if"
    x = table[across] if numeric else table[across].astype(str)
    for place, name in enumerate(shown, 1):
        ax = figure.add_subplot(rows, columns, place)
        lines = table.groupby(others, sort=False) if others else [((), table)]
        for index, (key, part) in enumerate(lines):
            part = part.sort_values(across) if numeric else part
            ax.plot(
                x[part.index],
                part[name].astype(float),
                color=PALETTE[index % len(PALETTE)],
                marker=_MARKERS[index // len(PALETTE) % len(_MARKERS)],
                linestyle="-" if numeric else "",
                label=", ".join(f"{other} = {value}" for other, value in zip(others, key, strict=True)),
            )
        if numeric and x.min() > 0 and x.max() >= 30 * x.min():
            ax.set_xscale("log")
            ax.xaxis.set_minor_locator(NullLocator())
        if numeric and x.nunique() <= 6:
            ax.set_xticks(x.unique(), [f"{value:g}" for value in x.unique()])
        ax.set_xlabel(across)
        ax.set_title(textwrap.fill(name, 36), size="medium", parse_math=False)
    if others:
        figure.legend(*ax.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    stamp = "; ".join(table["origin"].dropna().unique())
    figure.text(1, 0, stamp, ha="right", va="top", size="small", color=PALETTE[3], parse_math=False)
    return figure
