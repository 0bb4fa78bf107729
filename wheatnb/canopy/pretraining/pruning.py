"""Make the canopy network narrower."""

import numpy as np
import torch
from torch import Tensor, nn

from wheatnb.canopy.pretraining.architecture import CanopyNet
from wheatnb.learn.restoring import set_kernels, set_norm


@torch.no_grad()
def narrow(net: CanopyNet, widths: tuple[int, ...], batch: Tensor) -> None:
    """Keep `widths` channels inside the residual blocks of each stage.

    The kept channels are those that best predict the others on `batch`, and the next convolution takes the
    others from that prediction (He, Zhang and Sun 2017).
    """
    stages = [getattr(net.encoder, f"layer{number}") for number in (1, 2, 3)]
    blocks = [(block, width) for stage, width in zip(stages, widths, strict=True) for block in stage]
    seen: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].transpose(0, 1).flatten(1)
        seen[layer] = (rows @ rows.T).double() / rows.shape[1]

    hooks = [block.conv2.register_forward_pre_hook(record) for block, _ in blocks]
    net.eval()(batch)
    for hook in hooks:
        hook.remove()
    for block, width in blocks:
        moments, after = seen[block.conv2], block.conv2.weight
        if width >= len(moments):
            continue
        moments = moments + 1e-4 * moments.diag().mean() * torch.eye(len(moments))
        gain = block.bn2.weight / (block.bn2.running_var + block.bn2.eps).sqrt()
        effect = (after * gain[:, None, None, None]).transpose(0, 1).flatten(1).double()
        left, kept = moments.clone(), list[int]()
        for _ in range(width):
            explained = (left @ effect).square().sum(1) / left.diag().clamp(min=1e-12)
            explained[kept] = -np.inf
            kept.append(best := int(explained.argmax()))
            left -= torch.outer(left[best], left[best]) / left[best, best]
        mixing = torch.linalg.solve(moments[kept][:, kept], moments[kept]).float()
        set_kernels(block.conv2, torch.einsum("oihw,ki->okhw", after, mixing))
        set_kernels(block.conv1, block.conv1.weight[kept])
        norm = block.bn1
        set_norm(
            norm, *(part[kept] for part in (norm.weight, norm.bias, norm.running_mean, norm.running_var))
        )
