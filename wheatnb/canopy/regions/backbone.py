"""Frozen DINOv2 tokens for an image of any size, a tile at a time."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from math import ceil, floor
from typing import Any

import cv2
import numpy as np

from wheatnb.errors import InputError

#: Repository and revision. A saved head fits only these very weights, so an entry never changes.
BACKBONES = {"dinov2-small": ("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")}
LAYERS = (9, 12)
PATCH = 14
TILE_PATCHES = 39
OVERLAP_PATCHES = 5
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    """A block of the grid of patches that covers an image.

    Attributes
    ----------
    shape, grid : (int, int)
        Rows and columns of the whole image, in pixels and in patches.
    patches : (slice, slice)
        The tile's part of the grid.
    """

    shape: tuple[int, int]
    grid: tuple[int, int]
    patches: Window

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns of patches in the tile."""
        rows, columns = self.patches
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def window(self) -> Window:
        """The pixels under the tile."""
        rows, columns = (
            slice(floor(part.start * pixels / n), ceil(part.stop * pixels / n))
            for part, pixels, n in zip(self.patches, self.shape, self.grid, strict=True)
        )
        return rows, columns

    def regions(self) -> np.ndarray:
        """Number each pixel of `window` by its patch, in reading order."""
        rows, columns = (
            np.minimum(np.arange(part.stop - part.start) * n // (part.stop - part.start), n - 1)
            for part, n in zip(self.window, self.size, strict=True)
        )
        return np.add.outer(rows * self.size[1], columns).astype(np.int32)

    def weights(self) -> np.ndarray:
        """Weigh patches less towards the tile's edges, so that overlapping tiles blend without a seam."""
        rows, columns = (
            np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) + 0.5, OVERLAP_PATCHES) for n in self.size
        )
        return np.outer(rows, columns).astype(np.float32)


def tiles(shape: tuple[int, ...], zoom: float) -> list[Tile]:
    """Cover an image of this shape, magnified by `zoom`, with overlapping tiles of one size."""
    rows, columns = (max(1, round(pixels * zoom / PATCH)) for pixels in shape[:2])
    return [
        Tile((shape[0], shape[1]), (rows, columns), part) for part in product(_spans(rows), _spans(columns))
    ]


def _spans(n: int) -> list[slice]:
    count = max(1, ceil((n - OVERLAP_PATCHES) / (TILE_PATCHES - OVERLAP_PATCHES)))
    length = ceil((n + (count - 1) * OVERLAP_PATCHES) / count)
    return [
        slice(start, start + length)
        for start in np.linspace(0, n - length, count).round().astype(int).tolist()
    ]


@cache
def load_backbone(name: str) -> Any:
    """Load a backbone from the Hugging Face cache, downloading it (88 MB) only if it is not there."""
    try:
        import torch
        from transformers import Dinov2Model
        from transformers.utils import logging
    except ImportError as error:
        raise InputError(f"{name} needs transformers. Install it with: pip install transformers") from error
    logging.disable_progress_bar()
    repository, revision = BACKBONES[name]
    # Emulated bfloat16 is slower than single precision.
    from wheatnb.learn.fitting import has_bfloat16

    dtype = torch.bfloat16 if has_bfloat16() else torch.float32
    for offline in (True, False):
        try:
            return Dinov2Model.from_pretrained(
                repository, revision=revision, local_files_only=offline, use_safetensors=True, dtype=dtype
            ).eval()
        except OSError:
            continue
    raise InputError(
        f"The weights of {repository} are not on this computer and could not be downloaded. "
        "Connect to the internet once, or choose another preset."
    )


def patch_tokens(rgb: np.ndarray, size: tuple[int, int], name: str) -> np.ndarray:
    """Describe (H, W, 3) uint8 pixels, cut into `size` patches, as a float16 row per patch."""
    model = load_backbone(name)
    import torch

    height, width = size[0] * PATCH, size[1] * PATCH
    shrinking = height < 0.9 * rgb.shape[0]
    pixels = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
    batch = torch.from_numpy((pixels / np.float32(255) - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
    with torch.inference_mode():
        states = model(batch.to(model.dtype), output_hidden_states=True).hidden_states
        return torch.cat([model.layernorm(states[layer])[0, 1:] for layer in LAYERS], dim=1).half().numpy()
