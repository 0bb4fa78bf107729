"""One look for all figures and tables, each stamped with where its data came from."""

import html
import re
from collections.abc import Iterable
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
from wheatnb.plots.palette import CLASS_COLOURS, PALETTE

__all__ = ["CLASS_COLOURS", "PALETTE", "letter", "plain", "say", "show", "show_table", "use_style"]


def use_style() -> None:
    """Set matplotlib's defaults for a notebook."""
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
        display(HTML(f'<p class="tex2jax_ignore mathjax_ignore"><small>{html.escape(caption)}</small></p>'))


def show_table(frame: pd.DataFrame | pd.Series, data: Dataset, caption: str = "") -> None:
    """Show a table under its caption and stamp. Unknown values are left empty."""
    table = pd.DataFrame(frame)
    table = table.astype(object).where(table.notna(), "")
    numbered = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
    options: dict[str, Any] = {"index": not numbered, "float_format": _number}
    heading = f"{caption} ({origin(data)})" if caption else origin(data)
    page = f'<div class="tex2jax_ignore mathjax_ignore"><p><small>{html.escape(heading)}</small></p>{table.to_html(border=0, **options)}</div>'
    display({"text/html": page, "text/plain": f"{heading}\n{table.to_string(**options)}"}, raw=True)


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
