"""Give a PyTorch network the weights of its ONNX export, so that a saved model can learn on."""

import torch
from torch import Tensor, nn

_WEIGHT_SIZE = 0.04  # root mean square of a kernel. Batch normalisation undoes it, but step sizes rely on it.


def _normalised(net: nn.Module) -> dict[nn.Module, nn.BatchNorm2d]:
    """Each convolution that batch normalisation follows, with that layer."""
    layers = [layer for layer in net.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)]
    return {a: b for a, b in zip(layers, layers[1:], strict=False) if isinstance(b, nn.BatchNorm2d)}


def _saved_kernels(graph: bytes) -> dict[str, tuple[Tensor, Tensor]]:
    """The weights and bias of each convolution of an exported network, by the last parts of its path."""
    import onnx

    model = onnx.load_from_string(graph)
    arrays = {array.name: onnx.numpy_helper.to_array(array) for array in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in arrays:
            arrays[node.output[0]] = (arrays[node.input[0]].T * arrays[node.input[1]]).T
    kernels = {}
    for node in (node for node in model.graph.node if node.op_type == "Conv"):
        path: list[str] = []
        for part in node.name.split("/")[1:-1]:  # "/encoder/layer1/layer1.0/conv1/Conv"
            path = [*path[:-1], part] if path and part.startswith(path[-1] + ".") else [*path, part]
        weights, bias = (torch.tensor(arrays[name], dtype=torch.float32) for name in node.input[1:])
        kernels[".".join(path)] = weights, bias
    return kernels


def set_kernels(layer: nn.Module, weights: Tensor) -> None:
    """Replace the weights of a convolution, whose numbers of channels may change."""
    layer.weight = nn.Parameter(weights.contiguous())
    layer.out_channels, layer.in_channels = weights.shape[:2]  # type: ignore[assignment]


def set_norm(norm: nn.BatchNorm2d, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor) -> None:
    """Replace all that a batch normalisation has learnt."""
    norm.weight, norm.bias, norm.num_features = nn.Parameter(weight), nn.Parameter(bias), len(weight)
    norm.running_mean, norm.running_var = mean, variance


@torch.no_grad()
def load_exported(net: nn.Module, graph: bytes, batch: Tensor) -> None:
    """Give `net` the weights of an exported network. `batch` restores the statistics that export folds in."""
    saved, norms, hooks = _saved_kernels(graph), _normalised(net), []
    for name, layer in net.named_modules():
        if name not in saved:
            continue
        weights, bias = saved[name]
        if layer not in norms:
            layer.weight, layer.bias = nn.Parameter(weights), nn.Parameter(bias)
            continue
        gain = weights.flatten(1).square().mean(1).sqrt().clamp(min=1e-8) / _WEIGHT_SIZE
        set_kernels(layer, weights / gain[:, None, None, None])

        def unfold(
            norm: nn.BatchNorm2d, inputs: tuple[Tensor], gain: Tensor = gain, bias: Tensor = bias
        ) -> None:
            variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
            set_norm(norm, gain * (variance + norm.eps).sqrt(), bias + gain * mean, mean, variance)

        hooks.append(norms[layer].register_forward_pre_hook(unfold))
    net.eval()(batch)
    for hook in hooks:
        hook.remove()
