"""One look for all figures and tables, each stamped with where its data came from."""

import html
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from string import ascii_lowercase
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from cycler import cycler
from IPython.display import HTML, Markdown, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wheatnb.data.dataset import Dataset
from wheatnb.kernel import fail_on_callback_errors
from wheatnb.plots.palette import CLASS_COLOURS, PALETTE

__all__ = [
    "CLASS_COLOURS",
    "PALETTE",
    "letter",
    "origin",
    "plain",
    "record_scores",
    "say",
    "show",
    "show_table",
    "table_html",
    "use_style",
]

NO_MATHS = "tex2jax_ignore mathjax_ignore"
_MOST_SCORES = 200


def use_style() -> None:
    """Set matplotlib's defaults for a notebook, and make an error in a widget fail an unattended run."""
    fail_on_callback_errors()
    plt.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": "medium",
            "figure.constrained_layout.use": True,
            "figure.facecolor": "white",
            "figure.figsize": (7, 4),
            "image.cmap": "cividis",
            "legend.frameon": False,
        }
    )


def letter(axes: Iterable[Axes]) -> None:
    """Put (a), (b), ... before the titles of the panels."""
    for ax, character in zip(np.ravel(np.array(axes, dtype=object)), ascii_lowercase, strict=False):
        ax.set_title(f"({character}) {ax.get_title()}".strip())


def origin(data: Dataset) -> str:
    """The stamp for whatever is made from `data`."""
    return "Simulated data" if data.simulated else f"Real data: {data.name}"


def plain(text: object) -> str:
    """A user's text for `say`, so that it shows as typed and is never read as Markdown, HTML or maths."""
    return re.sub(r"[^\w ,.]|_", lambda match: f"&#{ord(match[0])};", str(text))


def say(markdown: str) -> None:
    """Show a sentence computed from the results. Pass users' text through `plain` first."""
    display(Markdown(markdown))


def show(drawn: Any, data: Dataset, caption: str = "") -> None:
    """Stamp a figure (or the figure of some axes) as simulated or real, and show it with its caption."""
    figure = drawn if isinstance(drawn, Figure) else np.ravel(drawn)[0].figure
    colour = PALETTE[3] if data.simulated else "0.4"
    figure.text(1, 0, origin(data), ha="right", va="top", color=colour, size="small", parse_math=False)
    display(figure)
    plt.close(figure)
    if caption:
        display(HTML(f'<p class="{NO_MATHS}"><small>{html.escape(caption)}</small></p>'))


def _shown(frame: pd.DataFrame | pd.Series) -> tuple[pd.DataFrame, bool]:
    """A table's cells as they are shown, and whether its index says anything."""
    table = pd.DataFrame(frame)
    numbered = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    return table.astype(object).map(_cell), not numbered


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if abs(float(value)) >= 1000 else f"{value:.3g}"
    return str(value)


def table_html(frame: pd.DataFrame | pd.Series, data: Dataset, caption: str = "") -> str:
    """A table as HTML under its caption and stamp. Text stays text, and unknown values are empty."""
    table, indexed = _shown(frame)
    heading = html.escape(f"{caption} ({origin(data)})" if caption else origin(data))
    cells = table.to_html(border=0, index=indexed)
    return f'<div class="{NO_MATHS}"><p><small>{heading}</small></p>{cells}</div>'


def show_table(frame: pd.DataFrame | pd.Series, data: Dataset, caption: str = "") -> None:
    """Show `table_html` in a notebook."""
    table, indexed = _shown(frame)
    text = f"{caption} ({origin(data)})\n{table.to_string(index=indexed)}"
    numbers = _numbers(frame) if table.size <= _MOST_SCORES else []
    facts = {"wheatnb": {"table": numbers, "origin": origin(data)}}
    display({"text/html": table_html(frame, data, caption), "text/plain": text}, raw=True, metadata=facts)


def _numbers(frame: pd.DataFrame | pd.Series) -> list[tuple[str, float | None]]:
    """The numeric cells of a table, each named by its row and, where there are several, its column."""
    table = pd.DataFrame(frame)
    cells = []
    for row, values in zip(table.index, table.to_numpy(dtype=object), strict=True):
        for column, value in zip(table.columns, values, strict=True):
            parts = (row, column) if table.shape[1] > 1 else (row,)
            name = " / ".join(str(word) for part in parts for word in np.ravel(np.array(part, object)))
            if isinstance(value, Real):
                cells.append((name, float(value) if np.isfinite(float(value)) else None))
    return cells


def record_scores(scores: Mapping[str, Any] | pd.Series | pd.DataFrame, data: Dataset) -> None:
    """Store named numbers in the cell's output, unseen, for ``wheatnb sweep`` to tabulate."""
    frame = scores if isinstance(scores, pd.DataFrame) else pd.Series(scores, dtype=object)
    facts = {"wheatnb": {"scores": _numbers(frame), "origin": origin(data)}}
    display({"text/html": "", "text/plain": ""}, raw=True, metadata=facts)
