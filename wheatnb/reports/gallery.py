"""Captioned thumbnails as HTML, small enough to embed by the hundred."""

import base64
import html
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from wheatnb.data.images import encode_image, open_picture


def _picture(path: Path, size: int) -> str:
    if not path.is_file():
        return f'<div style="height:{size * 3 // 4}px;background:#ddd;color:#444;display:grid;place-items:center">no picture</div>'
    with open_picture(path) as picture:
        picture.thumbnail((size, size))
        content = encode_image(np.asarray(picture), ".jpg", quality=70)
    return f'<img alt="" style="max-width:100%" src="data:image/jpeg;base64,{base64.b64encode(content).decode()}">'


def gallery(items: Iterable[tuple[Path, str]], size: int) -> str:
    """Pictures at most `size` pixels long, each above its caption."""
    figures = "".join(
        f'<figure style="margin:0;width:{size}px;max-width:100%">{_picture(path, size)}'
        f'<figcaption style="font-size:0.72rem;line-height:1.25;overflow-wrap:anywhere;white-space:pre-line">{html.escape(caption[:400])}</figcaption></figure>'
        for path, caption in items
    )
    return f'<div class="tex2jax_ignore mathjax_ignore" style="display:flex;flex-wrap:wrap;gap:8px;margin:8px 0">{figures}</div>'
