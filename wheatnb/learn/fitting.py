"""Parts that the networks share in PyTorch. Only training imports this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from wheatnb.data.files import atomic_path


def block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """A convolution with batch normalisation and ReLU."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def double(features: Tensor) -> Tensor:
    """Features at twice their height and width."""
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def has_bfloat16() -> bool:
    """Whether the processor computes in bfloat16, which is slow where it is only emulated.

    ``ATEN_CPU_CAPABILITY=avx2``, which turns off PyTorch's newer instructions, turns this off too.
    """
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def autocast() -> torch.autocast:
    """Compute in bfloat16 where the processor has it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16())


def _matrix(kernels: Tensor) -> Tensor:
    """A view of channels-last convolution weights with a row for each output."""
    return kernels.permute(0, 2, 3, 1).view(len(kernels), -1)


@dataclass
class Optimiser:
    """Optimisers that step together. Each of `pairs` is a matrix that learns in place of some kernels."""

    parts: dict[str, torch.optim.Optimizer]
    pairs: Sequence[tuple[Tensor, Tensor]] = ()

    def step(self, rate: float) -> None:
        """Follow the gradients. A group of weights with a ``share`` learns at that share of `rate`."""
        for matrix, kernels in self.pairs:
            matrix.grad = None if kernels.grad is None else _matrix(kernels.grad)
        for optimiser in self.parts.values():
            for group in optimiser.param_groups:
                group["lr"] = group.get("share", 1) * rate
            optimiser.step()


def muon(net: nn.Module, encoder_share: float = 1.0, weight_decay: float = 0.05) -> Optimiser:
    """Muon for the inner convolutions, which it fits in fewer steps, and AdamW for the rest."""
    named = {name: weights for name, weights in net.named_parameters() if weights.requires_grad}
    inner = [name for name, p in named.items() if p.ndim == 4 and min(p.shape[:2]) >= 16]
    matrices = {name: _matrix(named[name].data) for name in inner}
    pairs = [(matrices[name], named.pop(name)) for name in inner]

    def groups(weights: dict[str, Any]) -> list[dict[str, Any]]:
        return [
            {
                "params": [w for name, w in weights.items() if name.startswith("encoder") == old],
                "share": share,
            }
            for old, share in ((True, encoder_share), (False, 1.0))
        ]

    parts = {
        "muon": torch.optim.Muon(groups(matrices), weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"),
        "adamw": torch.optim.AdamW(groups(named), weight_decay=weight_decay, fused=True),
    }
    return Optimiser(parts, pairs)


def as_batch(images: Sequence[np.ndarray]) -> Tensor:
    """Turn (h, w, 3) uint8 images into a network's (N, 3, h, w) input."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float()


def descend(
    net: nn.Module,
    loss_of: Callable[[int], Tensor],
    steps: int,
    learning_rate: float,
    encoder_share: float,
    checkpoint: Path | None,
    progress: Callable[[int, float], object] | None,
) -> tuple[nn.Module, list[float]]:
    """Lower ``loss_of(step)``, and return the running average of the weights with the loss of each step.

    Over the last 55% of the steps, the rate falls in a straight line. The `checkpoint` is written every 250
    steps, and a run that finds it goes on from there.
    """
    net = net.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    decay = 1 - 1 / min(300, 1 + steps / 30)
    average = AveragedModel(net, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True).eval()
    optimiser = muon(net, encoder_share)
    parts = {"net": net, "average": average, **optimiser.parts}
    losses: list[float] = []
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        losses = state["losses"]
        for name, part in parts.items():
            part.load_state_dict(state[name])
    for step in range(len(losses), steps):
        loss = loss_of(step)
        net.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 5.0)
        optimiser.step(learning_rate * min((step + 1) / (0.015 * steps), 1, 0.02 + (1 - step / steps) / 0.55))
        average.update_parameters(net)
        losses.append(loss.item())
        if progress:
            progress(step, losses[-1])
        if checkpoint and (step + 1) % 250 == 0:
            state = {name: part.state_dict() for name, part in parts.items()}
            with atomic_path(checkpoint) as path:
                torch.save(state | {"losses": losses}, path)
    return average.module, losses
