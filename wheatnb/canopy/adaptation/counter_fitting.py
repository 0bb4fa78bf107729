"""Fit the correction to the ear centres in PyTorch. Prediction runs its ONNX export."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wheatnb.canopy.adaptation.counter import INPUTS, counter_inputs
from wheatnb.canopy.network.inference import Network
from wheatnb.canopy.pretraining.crops import random_crop, relight
from wheatnb.canopy.pretraining.examples import Example
from wheatnb.canopy.pretraining.losses import ear_loss
from wheatnb.learn.fitting import block
from wheatnb.learn.runtime import onnx_graph

CROP, BATCH, WIDTH = 192, 16, 32


def _double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class _Head(nn.Module):
    """It starts as the network's own answer, and learns how much of that to keep and what to add."""

    def __init__(self, middle: int, encoder: int) -> None:
        super().__init__()
        self.coarse = nn.Sequential(nn.Dropout2d(0.1), block(encoder, WIDTH, 1), block(WIDTH, WIDTH))
        self.middle = block(middle, WIDTH, 1)
        self.merge = nn.Sequential(block(WIDTH, WIDTH), block(WIDTH, WIDTH))
        self.change = nn.Conv2d(WIDTH, 3, 1)
        for weights in self.change.parameters():
            nn.init.zeros_(weights)

    def forward(self, ears: Tensor, middle: Tensor, encoder: Tensor) -> Tensor:
        change = _double(self.change(self.merge(self.middle(middle) + _double(self.coarse(encoder)))))
        usual = ears.new_tensor([-4.0, 0.0])[:, None, None]
        return usual + (ears - usual) * torch.sigmoid(2 + 4 * change[:, 2:]) + 3 * change[:, :2]


class _Mean(nn.ModuleList):
    def forward(self, ears: Tensor, middle: Tensor, encoder: Tensor) -> Tensor:
        return torch.stack([head(ears, middle, encoder) for head in self]).mean(0)


def crop_features(
    examples: Sequence[Example], network: Network, count: int, seed: int
) -> tuple[list[Tensor], np.ndarray]:
    """Run the network on `count` varied crops. Gives stacked inputs and targets, and each one's example."""
    rng, rows = np.random.default_rng(seed), []
    # Each crop has the white balance of its whole image already, and must keep it.
    network = replace(network, thresholds={k: v for k, v in network.thresholds.items() if k != "warmth"})
    weights = np.array([len(example.boxes) + 10 for example in examples], float)
    owners = rng.permutation(
        np.repeat(range(len(examples)), np.ceil(count * weights / weights.sum()).astype(int))
    )
    for owner in owners:
        for _ in range(2):  # Where ears are sparse, empty crops get a second draw.
            crop = random_crop(examples[owner], CROP, rng, rng.triangular(-0.7, 0, 0.7))
            if crop.maps[0].any():
                break
        view = network.view(relight(crop.image, rng) if rng.random() < 0.6 else crop.image, 1)
        rows.append([grid.astype(np.float16) for grid in (*counter_inputs(view), crop.maps)])
    return [torch.from_numpy(np.stack(grids)) for grids in zip(*rows, strict=True)], owners


def fit_head(features: Sequence[Tensor], rows: np.ndarray, steps: int, seed: int) -> nn.Module:
    """Fit one head on some `rows` of `crop_features`."""
    torch.manual_seed(seed)
    head = _Head(features[1].shape[1], features[2].shape[1])
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    for step, batch in enumerate(np.random.default_rng(seed).choice(rows, (steps, BATCH))):
        *inputs, maps = (grid[batch].float() for grid in features)
        optimiser.param_groups[0]["lr"] = 8e-3 * min((step + 1) / 20, 1 - step / steps)
        optimiser.zero_grad()
        ear_loss(head(*inputs), maps).backward()
        optimiser.step()
    return head.eval()


def export_heads(heads: Sequence[nn.Module], features: Sequence[Tensor]) -> bytes:
    """The mean of the heads as ONNX."""
    example = {name: grid[:1].float() for name, grid in zip(INPUTS, features, strict=False)}
    return onnx_graph(_Mean(heads), example, ["maps"], {2: "rows", 3: "columns"})
