"""The teacher: DINOv2-base under a small head, which outlines the images that have only boxes."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wheatnb.learn.fitting import has_bfloat16

TEACHER = ("facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415")  # repository and revision
_PATCH, _PARTS = 14, 3  # The head answers for 3 x 3 parts of each patch.
_VIEWS = (36, 24)  # patches along a side; images are labelled at the first
_MEAN, _DEVIATION = np.array([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], np.float32)


def _backbone() -> Callable[[np.ndarray, int], Tensor]:
    from transformers import Dinov2Model

    dtype = torch.bfloat16 if has_bfloat16() else torch.float32
    model = Dinov2Model.from_pretrained(TEACHER[0], revision=TEACHER[1], dtype=dtype).eval()

    @torch.no_grad()
    def tokens(image: np.ndarray, side: int) -> Tensor:
        pixels = cv2.resize(image, (side * _PATCH,) * 2, interpolation=cv2.INTER_AREA)
        batch = torch.from_numpy((pixels - _MEAN) / _DEVIATION).permute(2, 0, 1)[None].to(dtype)
        states = model(batch, output_hidden_states=True).hidden_states
        return torch.cat([model.layernorm(states[layer])[0, 1:] for layer in (4, 9, 12)], dim=1)

    return tokens


def teacher_hints(
    labelled: Sequence[tuple[np.ndarray, np.ndarray]], images: Sequence[np.ndarray], steps: int = 1500
) -> list[np.ndarray]:
    """Train the teacher on full masks, and let it label other images.

    Parameters
    ----------
    labelled : sequence of (image, mask)
    images : sequence of (H, W, 3) uint8
        Roughly square, like the labelled ones.
    steps : int
        Of the head's optimiser.

    Returns
    -------
    list of (108, 108, 3) float32
        The logits of soil, ear and leaf, on a grid that covers each image.
    """
    torch.manual_seed(0)
    tokens, rows, targets = _backbone(), [], []
    for image, mask in labelled:
        for turns, side in enumerate(_VIEWS):
            rows.append(tokens(np.rot90(image, turns).copy(), side))
            planes = np.rot90(mask, turns)[..., None] == np.arange(3)
            shares = cv2.resize(planes.astype(np.float32), (side * _PARTS,) * 2, interpolation=cv2.INTER_AREA)
            parts = functional.pixel_unshuffle(torch.from_numpy(shares).permute(2, 0, 1), _PARTS)
            targets.append(parts.flatten(1).T.reshape(-1, 3, _PARTS**2))
    X, y = torch.cat(rows), torch.cat(targets)
    head = nn.Sequential(
        nn.Dropout(0.2), nn.Linear(X.shape[1], 192), nn.GELU(), nn.Linear(192, 3 * _PARTS**2)
    )
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1.5e-3, total_steps=steps, pct_start=0.1)
    for batch in torch.randint(len(X), (steps, 384)):
        optimiser.zero_grad()
        functional.cross_entropy(head(X[batch].float()).view_as(y[batch]), y[batch]).backward()
        optimiser.step()
        schedule.step()
    head.eval().requires_grad_(False)
    side = _VIEWS[0]
    grids = (head(tokens(image, side).float()).T.reshape(-1, side, side) for image in images)
    return [functional.pixel_shuffle(grid, _PARTS).permute(1, 2, 0).contiguous().numpy() for grid in grids]
