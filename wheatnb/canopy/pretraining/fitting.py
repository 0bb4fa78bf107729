"""The training loop of the canopy network: masks and boxes together, on a CPU."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wheatnb.canopy.pretraining.architecture import CanopyNet
from wheatnb.canopy.pretraining.crops import Crop, mixed_crop
from wheatnb.canopy.pretraining.examples import Example
from wheatnb.canopy.pretraining.losses import class_loss, ear_loss, scene_loss
from wheatnb.canopy.pretraining.pruning import narrow
from wheatnb.learn.fitting import as_batch, autocast, descend
from wheatnb.learn.restoring import load_exported

Sources = Sequence[tuple[Sequence[Example], float]]


def _draw(sources: Sources, size: int, rng: np.random.Generator) -> list[Crop]:
    """The crops of one step. Fractions of a crop are rounded at random, and so that the total stays."""
    pictures = [one for examples, _ in sources for one in examples if one.ear_size is None]
    ends = np.cumsum([count for _, count in sources])
    picked = np.searchsorted(ends, np.arange(rng.random(), ends[-1]))
    return [mixed_crop(sources[index][0], size, rng, pictures) for index in picked]


def fit_network(
    sources: Sources,
    *,
    steps: int,
    size: int = 224,
    learning_rate: float = 2e-3,
    start: bytes | None = None,
    pretrained: bool = True,
    widths: tuple[int, ...] = (32, 64, 160),
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: Callable[[int, float], object] | None = None,
) -> tuple[torch.nn.Module, list[float]]:
    """Train the canopy network.

    Parameters
    ----------
    sources : sequence of (examples, crops per step)
    steps : int
        Steps of the optimiser. Over the last 55% of them, the rate falls in a straight line.
    size : int
        Side of a crop in pixels, a multiple of 32.
    learning_rate : float
    start : bytes, optional
        The ONNX graph of a saved model, whose weights are the starting point.
    pretrained : bool
        Without `start`, begin from ImageNet weights, which are downloaded once.
    widths : tuple of int
        Channels inside the residual blocks of the three stages; a full ResNet-18 has 64, 128 and 256.
    seed : int
    checkpoint : Path, optional
        Written every 250 steps; a run that finds it goes on from there.
    progress : callable, optional
        Called with each step's number and loss.

    Returns
    -------
    net : torch.nn.Module
        The running average of the weights, in evaluation mode.
    losses : list of float
        The loss of each step.
    """
    torch.manual_seed(seed)
    net, rng = CanopyNet(pretrained and not start), np.random.default_rng(seed)
    batch = as_batch([crop.image for _ in range(8) for crop in _draw(sources, size, rng)])
    if start:
        load_exported(net, start, batch)
    narrow(net, widths, batch)

    def loss_of(step: int) -> Tensor:
        crops = _draw(sources, size, np.random.default_rng([seed, step]))
        masks, maps, foreign, scales = (
            torch.from_numpy(np.stack([getattr(crop, name) for crop in crops]))
            for name in ("mask", "maps", "foreign", "scale")
        )
        with autocast():
            logits, ears, _, _, scene = net(as_batch([crop.image for crop in crops]))
        loss = class_loss(logits, masks) + 0.6 * ear_loss(ears, maps)
        return loss + 0.2 * scene_loss(scene, foreign, scales.float())

    return descend(net, loss_of, steps, learning_rate, 0.5, checkpoint, progress)
