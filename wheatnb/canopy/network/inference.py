"""Run the canopy network with ONNX Runtime, on an image of any size."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from safetensors.numpy import load_file, save

from wheatnb.learn.runtime import session
from wheatnb.learn.saved.folder import load_card, model_file
from wheatnb.locations import PACKAGE

KIND = "canopy"
SHIPPED = PACKAGE / "models" / "canopy"
EAR_SIZE = 40.0  # the usual ear in the network's input: root of its box's area, in pixels
WARMTH = 0.3  # the log of mean red over mean blue in the network's input
STRIDE = 4  # input pixels per cell of the ear maps
TILE, HALO = 1664, 256  # the halo exceeds the network's reach, so a tile's core is as in the whole image
_STRIDES = {"classes": 1, "ears": STRIDE, "decoder": STRIDE, "encoder": 16, "scene": 32}
_GRAPH, _GATE, _FAMILIAR = "network.onnx", "gate.onnx", "familiar.safetensors"


@dataclass(frozen=True, eq=False)
class View:
    """An image as the network saw it. Every grid covers the whole image.

    Attributes
    ----------
    image, seen : (h, w, 3) uint8
        The resized image, before and after any change of white balance; `zoom` is its magnification.
    classes : (3, h, w) float32
        Logits of soil, ear and leaf.
    ears : (2, h/4, w/4) float32
        The logit of an ear's centre, and the log of its size over `EAR_SIZE`.
    decoder, encoder : (64, h/4, w/4) and (256, h/16, w/16) float32
    scene : (3, h/32, w/32) float32 or None
        The log of the usual ear's size over `EAR_SIZE`, the logit of that guess's weight, and the logit that
        the place is no part of a field. None from a network that does not `Network.glances`.
    """

    image: np.ndarray
    seen: np.ndarray
    zoom: float
    classes: np.ndarray
    ears: np.ndarray
    decoder: np.ndarray
    encoder: np.ndarray
    scene: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Network:
    """The weights of a canopy network, with what was measured on its training images.

    Attributes
    ----------
    graph : bytes
        ONNX.
    thresholds : dict
        ``ear``, the score from which a centre is counted; ``foreign``, the answer of `gate` past which a
        picture is no canopy; ``sharpness``, ``strangeness`` and ``sureness``, past which it is doubtful.
        With ``warmth``, each image is `balanced` to that value before the network sees it.
    familiar : dict
        The ``mean`` and ``whitening`` of the encoder's features on wheat, and the features and
        ``labels`` of a few training ``pixels``.
    checksums : tuple of str
        The SHA-256 of the photos that it learnt from.
    gate : bytes, optional
        A second, small network as ONNX, which tells whether a picture is a canopy at all.
    """

    graph: bytes
    thresholds: dict[str, float]
    familiar: dict[str, np.ndarray]
    checksums: tuple[str, ...] = ()
    gate: bytes | None = None

    @property
    def glances(self) -> bool:
        """Whether it tells an image's scale and what is no field. The networks of release 0.1.0 do not."""
        return "foreign" in self.thresholds

    def view(self, rgb: np.ndarray, zoom: float) -> View:
        """Run on (H, W, 3) uint8 pixels magnified by about `zoom`."""
        image = resized(rgb, zoom)
        seen = balanced(image, self.thresholds["warmth"]) if "warmth" in self.thresholds else image
        runner = session(self.graph)
        parts = list(product(_spans(image.shape[0]), _spans(image.shape[1])))
        grids: dict[str, Any] = {}
        strides = {name: step for name, step in _STRIDES.items() if self.glances or name != "scene"}
        for (rows, top, bottom), (columns, left, right) in parts:
            batch = as_batch(seen[rows, columns])
            results = runner.run(list(strides), {"image": batch})
            for (name, step), (result,) in zip(strides.items(), results, strict=True):
                result = _interleaved(result) if name == "classes" and self.glances else result
                if len(parts) == 1:
                    grids[name] = result
                    continue
                if name not in grids:
                    grids[name] = np.empty((len(result), *np.array(image.shape[:2]) // step), np.float32)
                core = result[:, (top - rows.start) // step :, (left - columns.start) // step :]
                target = grids[name][:, top // step : bottom // step, left // step : right // step]
                target[:] = core[:, : target.shape[1], : target.shape[2]]
        return View(image, seen, (image.size / rgb.size) ** 0.5, **grids)

    def save(self, folder: Path) -> None:
        """Write the weights into a model's folder; `thresholds` belong in its card."""
        (folder / _GRAPH).write_bytes(self.graph)
        (folder / _FAMILIAR).write_bytes(save(self.familiar))
        if self.gate:
            (folder / _GATE).write_bytes(self.gate)


def as_batch(image: np.ndarray) -> np.ndarray:
    """Turn (h, w, 3) uint8 pixels into a network's (1, 3, h, w) float32 input."""
    return np.array([cv2.split(image)], np.float32)


def balanced(rgb: np.ndarray, warmth: float = WARMTH) -> np.ndarray:
    """Scale red against blue until the log of the ratio of their means is `warmth`.

    That undoes the colour of the light and the camera's white balance. Green, which tells plants from soil,
    stays as it is.
    """
    red, _, blue, _ = np.add(cv2.mean(rgb), 0.5)
    gain = np.exp(np.clip(warmth - np.log(red / blue), -1, 1) / 2)
    return cv2.transform(rgb, np.diag([gain, 1, 1 / gain]))


def _interleaved(quarters: np.ndarray) -> np.ndarray:
    """Join (4C, h, w) planes, one for each pixel of a square of two by two, as (C, 2h, 2w)."""
    pairs = quarters.reshape(-1, 2, 2, *quarters.shape[1:])
    joined = np.empty((len(pairs), pairs.shape[3], 2, pairs.shape[4], 2), np.float32)
    for plane, row in product(range(len(pairs)), range(2)):
        joined[plane, :, row] = cv2.merge(list(pairs[plane, row]))
    return joined.reshape(len(pairs), 2 * pairs.shape[3], -1)


def resized(rgb: np.ndarray, zoom: float) -> np.ndarray:
    """Magnify an image by about `zoom`, to sides that are multiples of 32."""
    size = [32 * max(1, round(side * zoom / 32)) for side in rgb.shape[1::-1]]
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def read_network(folder: str | Path, card: dict[str, Any]) -> Network:
    """Read the network of the model in `folder`, whose card is `card`."""
    graph, familiar = model_file(folder, _GRAPH), model_file(folder, _FAMILIAR)
    checksums = tuple(card["training"].get("checksums", ()))
    gate = model_file(folder, _GATE).read_bytes() if _GATE in card["files"] else None
    return Network(graph.read_bytes(), card["thresholds"], load_file(familiar), checksums, gate)


@cache
def shipped_network() -> Network:
    """The network that comes with wheatnb."""
    return read_network(SHIPPED, load_card(SHIPPED, KIND))


def class_mask(logits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Enlarge (3, h, w) logits to an (H, W) uint8 mask, with outlines placed between the coarse pixels."""
    soil, ear, leaf = logits

    def positive(margin: np.ndarray) -> np.ndarray:
        levels = (margin * 16 + 128).clip(0, 255).astype(np.uint8)
        return (cv2.resize(levels, shape[1::-1]) >= 128).view(np.uint8)

    is_ear = positive(ear - np.maximum(soil, leaf))
    return is_ear + 2 * (positive(leaf - soil) > is_ear).view(np.uint8)


def _spans(length: int) -> list[tuple[slice, int, int]]:
    """Cut one side into tiles: the pixels that each reads, and the start and end of those that it decides."""
    step = length if length <= TILE else TILE - 2 * HALO
    return [
        (slice(max(0, start - HALO), start + step + HALO), start, start + step)
        for start in range(0, length, step)
    ]
