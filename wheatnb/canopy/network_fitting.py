"""The training loop of the canopy network: masks and boxes together, on a CPU."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from wheatnb.canopy.architecture import CanopyNet
from wheatnb.canopy.crops import NOT_EAR, Example, mask_from_boxes, mixed_crop
from wheatnb.canopy.network import resized
from wheatnb.data.files import atomic_path
from wheatnb.data.masks import EAR, LEAF, SOIL

RELABEL_AT = (0.2, 0.5)  # shares of the run at which the network redraws the ears in the boxes


def _autocast() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def _as_batch(images: np.ndarray) -> Tensor:
    return torch.from_numpy(images).permute(0, 3, 1, 2).float()


def class_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Ear or not (cross-entropy and Dice) wherever that is known, and soil or leaf where masks tell."""
    soil, ear, leaf = logits.float().contiguous().unbind(1)
    ear = ear - torch.logaddexp(soil, leaf)
    known, is_ear, is_leaf = masks <= NOT_EAR, masks == EAR, masks == LEAF
    found = ear.sigmoid() * known
    dice = (2 * (found * is_ear).sum() + 1) / (found.sum() + is_ear.sum() + 1)

    def entropy(logit: Tensor, truth: Tensor, where: Tensor) -> Tensor:
        losses = functional.binary_cross_entropy_with_logits(logit, truth.float(), reduction="none")
        return (losses * where).sum() / where.sum().clamp(min=1)

    ground = entropy(leaf - soil, is_leaf, is_leaf | (masks == SOIL))
    return entropy(ear, is_ear, known) + 0.5 * (1 - dice) + 2 * ground


def ear_loss(predicted: Tensor, maps: Tensor) -> Tensor:
    """CenterNet's focal loss on ear centres (Zhou et al. 2019), plus the error of log size around them."""
    logit, size = predicted.float().unbind(1)
    bump, true_size, known = maps.unbind(1)
    likely, centre = logit.sigmoid(), bump == 1
    hit = (1 - likely) ** 2 * functional.logsigmoid(logit)
    miss = (1 - bump) ** 4 * likely**2 * functional.logsigmoid(-logit) * known
    focal = -torch.where(centre, hit, miss).sum() / centre.sum().clamp(min=20)
    return focal + ((size - true_size).abs() * bump).sum() / bump.sum().clamp(min=1)


@torch.no_grad()
def _relabel(net: torch.nn.Module, examples: list[Example]) -> None:
    """Replace each box-labelled image's mask by the network's, averaged over two views."""
    for example in examples:
        if example.boxes is None:
            continue
        shape = example.mask.shape
        likely = np.zeros(shape, np.float32)
        for zoom, flip in ((0.5, 1), (0.625, -1)):
            small = resized(example.image, zoom)[::flip, ::flip]
            with _autocast():
                logits = net(_as_batch(small[None].copy()))[0]
            view = logits[0].float().softmax(0)[EAR].numpy()[::flip, ::flip]
            likely += cv2.resize(view, shape[::-1]) / 2
        example.mask = mask_from_boxes(example.boxes, shape, likely)


def fit_network(
    sources: list[tuple[list[Example], int]],
    *,
    steps: int = 4500,
    size: int = 224,
    learning_rate: float = 1.5e-3,
    pretrained: bool = True,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: Callable[[int, float], object] | None = None,
) -> tuple[torch.nn.Module, list[float]]:
    """Train a `CanopyNet`.

    Parameters
    ----------
    sources : list of (examples, crops per step)
    steps : int
        AdamW steps, under a cosine schedule. The encoder learns at a quarter of `learning_rate`.
    size : int
        Side of a crop in pixels, a multiple of 32.
    pretrained : bool
        Start from ImageNet weights, which are downloaded once.
    checkpoint : Path, optional
        Written every 250 steps; a run that finds it goes on from there.
    progress : callable, optional
        Called with each step's number and loss.

    Returns
    -------
    net : the running average of the weights, in evaluation mode
    losses : the loss of each step
    """
    torch.manual_seed(seed)
    net = CanopyNet(pretrained).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    decay = 1 - min(1.0, 20 / steps)
    average = AveragedModel(net, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True).eval()
    decoder = [value for name, value in net.named_parameters() if not name.startswith("encoder")]
    groups = [{"params": list(net.encoder.parameters())}, {"params": decoder}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    parts = {"net": net, "average": average, "optimiser": optimiser}
    losses: list[float] = []
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        losses = state["losses"]
        for name, part in parts.items():
            part.load_state_dict(state[name])
    relabel_at = {round(share * steps) for share in RELABEL_AT}
    if len(losses) > min(relabel_at):
        relabel_at.add(len(losses))

    for step in range(len(losses), steps):
        if step in relabel_at:
            _relabel(average, [example for examples, _ in sources for example in examples])
        rate = learning_rate * min((step + 1) / (0.02 * steps), 0.51 + 0.49 * np.cos(np.pi * step / steps))
        for group, share in zip(optimiser.param_groups, (0.25, 1.0), strict=True):
            group["lr"] = float(share * rate)
        rng = np.random.default_rng([seed, step])
        crops = [mixed_crop(examples, size, rng) for examples, count in sources for _ in range(count)]
        images, masks, maps = (np.stack(part) for part in zip(*crops, strict=True))
        with _autocast():
            logits, ears, *_ = net(_as_batch(images))
        loss = class_loss(logits, torch.from_numpy(masks)) + 0.4 * ear_loss(ears, torch.from_numpy(maps))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 5.0)
        optimiser.step()
        average.update_parameters(net)
        losses.append(loss.item())
        if progress:
            progress(step, losses[-1])
        if checkpoint and (step + 1) % 250 == 0:
            with atomic_path(checkpoint) as path:
                torch.save(
                    {name: part.state_dict() for name, part in parts.items()} | {"losses": losses}, path
                )
    return average.module, losses
