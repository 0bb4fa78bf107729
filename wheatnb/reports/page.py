"""An executed notebook as one HTML page that needs no network and runs no script."""

import html
import re
from pathlib import Path
from typing import Any

from wheatnb.data.files import write_bytes

_WIDGET = "application/vnd.jupyter.widget-view+json"


def html_page(title: str, body: str) -> bytes:
    """A whole page in the project's look around `body`."""
    from pygments.formatters import HtmlFormatter

    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; '
        "style-src 'unsafe-inline'\">\n"
        f"<title>{html.escape(title)}</title>\n<style>{HtmlFormatter().get_style_defs('.highlight')}\n{style}</style>"
        f"</head>\n<body><main>{body}</main></body></html>\n"
    ).encode()


def write_page(notebook: Any, path: Path) -> None:
    """Save a notebook as HTML without widgets or progress bars. A cell tagged ``report`` hides all code."""
    from nbconvert import HTMLExporter

    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [
                o for o in cell.outputs if o.get("name") != "stderr" and _WIDGET not in o.get("data", {})
            ]
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input=any("report" in cell.metadata.get("tags", []) for cell in notebook.cells),
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    exporter.log.setLevel("ERROR")
    body, _ = exporter.from_notebook_node(notebook)
    heading = re.search(r"<h1[^>]*>([^<]+)", body)
    write_bytes(path, html_page(html.unescape(heading[1]) if heading else path.stem, body))
