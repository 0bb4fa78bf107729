"""What a notebook calls to show a figure, a table or a sentence."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown, display
from matplotlib.figure import Figure

from wheatnb.data.dataset import Dataset
from wheatnb.data.files import PathLike
from wheatnb.data.images import shrink
from wheatnb.data.output import Output
from wheatnb.errors import InputError, refuse_unknown
from wheatnb.kernel import fail_on_callback_errors
from wheatnb.plots.palette import CLASS_COLOURS, PALETTE
from wheatnb.plots.publishing import publish
from wheatnb.plots.style import letter, named_numbers, origin, record_scores, use_style

__all__ = [
    "CLASS_COLOURS",
    "PALETTE",
    "letter",
    "origin",
    "plain",
    "record_scores",
    "save_figures",
    "say",
    "set_up",
    "show",
    "show_photos",
    "show_table",
]

NO_MATHS = "tex2jax_ignore mathjax_ignore"
_MOST_SCORES = 200
_publishing: list[tuple[Output, str, Iterator[int]]] = []


def set_up() -> None:
    """Give all figures one look, and make an error in a widget fail an unattended run."""
    fail_on_callback_errors()
    use_style()


def save_figures(folder: PathLike, drawing: str = "pdf") -> None:
    """From now on, also write every figure that is shown to a folder, for a paper.

    Each figure becomes a drawing, a PNG at 300 dpi, and a CSV of its numbers. All three keep the
    stamp of their data.

    Parameters
    ----------
    folder : path
        Files are numbered in the order in which the figures are shown.
    drawing : {"pdf", "svg"}
    """
    refuse_unknown([drawing.lower()], ["pdf", "svg"], "format of figures", "Choose pdf or svg.")
    _publishing[:] = [(Output(folder), drawing.lower(), count(1))]


def plain(text: object) -> str:
    """Make a user's text safe for `say`, so that it is never read as Markdown, HTML or mathematics.

    Parameters
    ----------
    text : object

    Returns
    -------
    str

    Examples
    --------
    >>> plain("plot *7*")
    'plot &#42;7&#42;'
    """
    return re.sub(r"[^\w ,.]|_", lambda match: f"&#{ord(match[0])};", str(text))


def say(markdown: str) -> None:
    """Show a sentence that was computed from the results.

    Parameters
    ----------
    markdown : str
        Pass any text of a user through `plain` first.
    """
    display(Markdown(markdown))


def show(drawn: Any, data: Dataset, caption: str = "") -> None:
    """Stamp a figure as simulated or real, and show it with its caption.

    Parameters
    ----------
    drawn : Figure, Axes or array of Axes
    data : Dataset
        What the figure was made from.
    caption : str
    """
    figure = drawn if isinstance(drawn, Figure) else np.ravel(drawn)[0].figure
    colour = PALETTE[3] if data.simulated else "0.4"
    figure.text(1, 0, origin(data), ha="right", va="top", color=colour, size="small", parse_math=False)
    display(figure)
    if _publishing:
        output, drawing, numbers = _publishing[-1]
        words = re.findall(r"[^\W_]+", caption.casefold())[:6]
        publish(figure, output, "-".join([f"{next(numbers):02}", *words]), drawing, origin(data))
    plt.close(figure)
    if caption:
        display(HTML(f'<p class="{NO_MATHS}"><small>{html.escape(caption)}</small></p>'))


def show_photos(data: Dataset, count: int = 4) -> None:
    """Show a few photos, so that a wrong dataset is noticed before a slow step.

    Parameters
    ----------
    data : Dataset
    count : int
    """
    names = data.sample(count).images
    figure, axes = plt.subplots(1, len(names), figsize=(2.6 * len(names), 2.6), squeeze=False)
    for ax, name in zip(axes[0], names, strict=True):
        with suppress(InputError):  # The step that needs the photo says what is wrong with it.
            ax.imshow(shrink(data.read(name), 400))
        ax.set_title(name, size="small", parse_math=False)
        ax.set_axis_off()
    show(figure, data, f"{len(names)} of the {len(data)} photos that this notebook uses.")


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
    """Show a table under its caption and its stamp.

    Parameters
    ----------
    frame : DataFrame or Series
    data : Dataset
        What the table was made from.
    caption : str
    """
    table, indexed = _shown(frame)
    text = f"{caption} ({origin(data)})\n{table.to_string(index=indexed)}"
    numbers = named_numbers(frame) if table.size <= _MOST_SCORES else []
    facts = {"wheatnb": {"table": numbers, "origin": origin(data)}}
    display({"text/html": table_html(frame, data, caption), "text/plain": text}, raw=True, metadata=facts)
