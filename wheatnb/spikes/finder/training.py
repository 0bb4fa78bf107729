"""The finder's network in PyTorch, and its training. Finding spikes needs only the ONNX export."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from wheatnb.learn.fitting import as_batch, autocast, block, descend, double
from wheatnb.learn.restoring import load_exported
from wheatnb.learn.rounding import rounded_graph
from wheatnb.learn.runtime import onnx_graph
from wheatnb.learn.saved.folder import saving_model
from wheatnb.spikes.finder import maps as planes
from wheatnb.spikes.finder.maps import Scene, true_maps
from wheatnb.spikes.finder.search import GRAPH, KIND, read_graph

ENCODER = "resnet18.tv_in1k"
_POINTS = slice(planes.MIDDLE, planes.TIP + 1)


class FinderNet(nn.Module):
    """The first three stages of a ResNet-18 under a light decoder.

    Takes (N, 3, H, W) RGB from 0 to 255, with H and W multiples of 32, and returns the maps of
    `wheatnb.spikes.finder.maps` at a quarter of that size.
    """

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.encoder = timm.create_model(
            ENCODER, pretrained=pretrained, features_only=True, out_indices=(1, 2, 3)
        )
        self.side16, self.context = block(256, 96, 1), nn.Sequential(block(96, 96, stride=2), block(96, 96))
        self.merge16 = nn.Sequential(block(96, 96), block(96, 64))
        self.side8, self.merge8 = block(128, 64, 1), block(64, 48)
        self.side4, self.merge4 = block(64, 48, 1), block(48, 48)
        self.maps = nn.Conv2d(48, planes.PLANES, 1)
        start = torch.zeros(planes.PLANES)
        start[planes.BODY], start[_POINTS] = -2, -4.5  # Both are rare.
        self.maps.bias = nn.Parameter(start)

    def forward(self, image: Tensor) -> Tensor:
        by4, by8, by16 = self.encoder((image - 114.0) / 58.0)
        merged = self.side16(by16)
        merged = self.merge16(merged + double(self.context(merged)))
        merged = self.merge8(self.side8(by8) + double(merged))
        merged = self.merge4(self.side4(by4) + double(merged))
        with torch.autocast("cpu", enabled=False):
            return self.maps(merged.float())


def map_loss(drawn: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """CenterNet's focal loss on the three points (Zhou et al. 2019), and plain losses on the other maps."""

    def entropy(plane: int) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            drawn[:, plane], truth[:, plane], weights[:, plane], reduction="sum"
        )

    logit, bump = drawn[:, _POINTS], truth[:, _POINTS]
    likely, peak = logit.sigmoid(), bump == 1
    hit = (1 - likely) ** 2 * functional.logsigmoid(logit)
    miss = (1 - bump) ** 4 * likely**2 * functional.logsigmoid(-logit)
    focal = -(torch.where(peak, hit, miss) * weights[:, _POINTS]).sum(dim=(0, 2, 3)) @ torch.tensor(
        [1, 0.4, 0.4]
    )
    sizes = slice(planes.SHIFT.start, planes.HIDDEN)
    errors = ((drawn[:, sizes] - truth[:, sizes]).abs() * weights[:, sizes]).sum(dim=(0, 2, 3))
    errors = errors @ torch.tensor([0.4, 0.4, 0.7, 0.7, 0.4, 0.4, 2.5, 0.8])
    spikes = weights[:, planes.LENGTH].sum().clamp(min=len(drawn))
    areas = (5 * entropy(planes.BODY) + 0.7 * entropy(planes.CROP)) / truth[:, 0].numel()
    return (focal + errors + 2 * entropy(planes.HIDDEN)) / spikes + areas


def fit_finder(
    scene: Callable[[np.random.Generator], Scene],
    *,
    steps: int = 6000,
    batch: int = 10,
    learning_rate: float = 4e-3,
    start: str | Path | None = None,
    pretrained: bool = True,
    checkpoint: Path | None = None,
    progress: Callable[[int, float], object] | None = None,
) -> tuple[nn.Module, list[float]]:
    """Train the finder's network on scenes, each of which it sees once.

    Parameters
    ----------
    scene : callable
        Composes a scene from a random generator. Its sides must be multiples of 32.
    steps, batch : int
        Steps of the optimiser, and scenes in each.
    learning_rate : float
        It holds for 45% of the steps, and then falls to almost nothing.
    start : path, optional
        A saved finder, whose weights are the starting point.
    pretrained : bool
        Without `start`, begin from ImageNet weights, which are downloaded once.
    checkpoint : Path, optional
        Written every 250 steps; a run that finds it goes on from there.
    progress : callable, optional
        Called with each step's number and loss.

    Returns
    -------
    net : torch.nn.Module
        The running average of the weights.
    losses : list of float
    """
    torch.manual_seed(0)
    net, rng = FinderNet(pretrained and not start), np.random.default_rng(steps)
    if start:
        load_exported(net, read_graph(start), as_batch([scene(rng).image for _ in range(8 * batch)]))

    def loss_of(step: int) -> Tensor:
        rng = np.random.default_rng([steps, step])
        scenes = [scene(rng) for _ in range(batch)]
        truth, weights = (
            torch.from_numpy(np.stack(part)) for part in zip(*map(true_maps, scenes), strict=True)
        )
        with autocast():
            drawn = net(as_batch([one.image for one in scenes]))
        return map_loss(drawn.contiguous(), truth, weights)

    return descend(net, loss_of, steps, learning_rate, 0.4, checkpoint, progress)


def save_finder(
    net: nn.Module, folder: str | Path, images: Iterable[np.ndarray], card: dict[str, Any]
) -> None:
    """Save a trained network as a model folder, in ONNX with 8-bit weights.

    Parameters
    ----------
    net : torch.nn.Module
    folder : path
    images : iterable of (h, w, 3) uint8
        Some scenes, which set the range of each layer.
    card : dict
        What to record about the training, with ``simulated``.
    """
    graph = onnx_graph(net, torch.zeros(1, 3, 64, 64), ["maps"], {2: "rows", 3: "columns"})
    with saving_model(folder, KIND, {"model": ENCODER} | card) as scratch:
        (scratch / GRAPH).write_bytes(rounded_graph(graph, images, ("/maps/", "/Sub", "/Div")))
