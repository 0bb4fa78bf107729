"""The shipped canopy network in PyTorch. Only training imports this; prediction runs the ONNX export."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wheatnb.learn.fitting import block, double
from wheatnb.learn.rounding import rounded_graph
from wheatnb.learn.runtime import onnx_graph

ENCODER = "resnet18.tv_in1k"
_UNROUNDED = ("/planes/", "/classes/", "/ears/ears.1/", "/scene/scene.2/")


class _Planes(nn.Module):
    """Scaled RGB, and log brightness over that of the 40 pixels around, which shows leaves in deep shade."""

    def forward(self, image: Tensor) -> Tensor:
        level = torch.log(image.mean(dim=1, keepdim=True) + 4.0)
        around = functional.avg_pool2d(functional.avg_pool2d(level, 8), 5, 1, 2, count_include_pad=False)
        relief = level - functional.interpolate(around, scale_factor=8.0, mode="bilinear")
        return torch.cat([(image - 114.0) / 58.0, 2.0 * relief], dim=1)


class CanopyNet(nn.Module):
    """The first three stages of a ResNet-18 under a light feature-pyramid decoder.

    Takes (N, 3, H, W) RGB from 0 to 255, with H and W multiples of 32, and returns

    - class logits (N, 3, H, W) for soil, ear and leaf;
    - ear maps (N, 2, H/4, W/4): the logit of an ear's centre, and the log of its size over `EAR_SIZE`;
    - decoder features (N, 64, H/4, W/4) and encoder features (N, 256, H/16, W/16);
    - scene maps (N, 3, H/32, W/32): the log of the usual ear's size over `EAR_SIZE`, the logit of that
      guess's weight, and the logit that the place is no part of a field.

    Nothing pools over the whole image, so tiles join without seams.
    """

    def __init__(self, pretrained: bool = True) -> None:
        import timm

        super().__init__()
        self.planes = _Planes()
        self.encoder = timm.create_model(
            ENCODER, pretrained=pretrained, features_only=True, out_indices=(0, 1, 2, 3)
        )
        stem = self.encoder.conv1
        stem.weight = nn.Parameter(functional.pad(stem.weight.data, (0, 0, 0, 0, 0, 1)))  # for the relief
        self.context = nn.Sequential(block(256, 128, stride=2), block(128, 128))
        self.side16, self.merge16 = block(256, 128, 1), block(128, 96)
        self.side8, self.merge8 = block(128, 96, 1), block(96, 64)
        self.side4, self.merge4 = block(64, 64, 1), block(64, 64)
        self.narrow, self.side2, self.merge2 = block(64, 16, 1), block(64, 16, 1), block(16, 16)
        self.classes = nn.Sequential(nn.Conv2d(16, 12, 1), nn.PixelShuffle(2))
        maps = nn.Conv2d(32, 2, 1)
        maps.bias = nn.Parameter(torch.tensor([-4.0, 0.0]))  # centres are rare
        self.ears = nn.Sequential(block(64, 32), maps)
        self.scene = nn.Sequential(block(128 + 256, 96, 1), block(96, 64), nn.Conv2d(64, 3, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        by2, by4, by8, by16 = self.encoder(self.planes(image))
        by32 = self.context(by16)
        scene = self.scene(torch.cat([by32, functional.avg_pool2d(by16, 2)], dim=1))
        merged = self.merge16(self.side16(by16) + double(by32))
        merged = self.merge8(self.side8(by8) + double(merged))
        merged = self.merge4(self.side4(by4) + double(merged))
        fine = self.merge2(self.side2(by2) + double(self.narrow(merged)))
        return self.classes(fine), self.ears(merged), merged, by16, scene


def export_onnx(net: nn.Module, images: Sequence[np.ndarray], biases: Sequence[float] = (0, 0, 0)) -> bytes:
    """Give `net` as ONNX for any image size, with all but its last layers in 8-bit integers.

    `images`, (h, w, 3) uint8 as the network takes them, set the range of each layer. `biases` are added to
    the logits of soil, ear and leaf.
    """
    net = deepcopy(net)
    net.get_parameter("classes.0.bias").data.view(3, 4).add_(torch.tensor(biases)[:, None])
    del net.get_submodule("classes")[1]  # type: ignore[attr-defined]  # `Network.view` interleaves much faster.
    outputs, axes = ["classes", "ears", "decoder", "encoder", "scene"], {2: "rows", 3: "columns"}
    return rounded_graph(onnx_graph(net, torch.zeros(1, 3, 64, 64), outputs, axes), images, _UNROUNDED)
