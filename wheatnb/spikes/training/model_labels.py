"""Turn unlabelled real spikes into training examples, with the outlines on which a model's looks agree."""

from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from wheatnb.data.images import encode_image
from wheatnb.data.shapes import Shape
from wheatnb.spikes.segmenter.detections import chains, merge
from wheatnb.spikes.segmenter.model import SpikeletModel
from wheatnb.spikes.segmenter.upright import crop_around
from wheatnb.spikes.training.examples import UNSURE, Example

_LOOKS = tuple(product((1, -1, 0.88, -0.88, 1.2, -1.2), (0.98, 1.05, 1.12, 1.2)))


def agreed_outlines(model: SpikeletModel, image: np.ndarray, spike: list[Shape], sure: float) -> list[Shape]:
    """Outline one spike again from 24 looks, each mirrored or stretched in its own way.

    Parameters
    ----------
    model : SpikeletModel
    image : (H, W, 3) uint8
    spike : list of Shape
        One spike of ``model.predict(image)``.
    sure : float
        The mean score over the looks from which an outline is a spikelet.

    Returns
    -------
    list of Shape
        From base to tip. Outlines under ``sure`` have the label "unsure", and training leaves them alone.
        So has the lowest outline, which is often the cut end of the stem.
    """
    crop = crop_around(np.vstack([shape.xy for shape in spike]), spike[-1].centre - spike[0].centre)
    shapes = next(iter(chains(merge(model.look(image, crop, _LOOKS), model.classes, 0.05, 0.5))), [])
    return [
        shape if rank and (shape.score or 0) >= sure else replace(shape, label=UNSURE)
        for rank, shape in enumerate(shapes)
    ]


def with_awns(example: Example, rng: np.random.Generator, behind: np.ndarray | None = None) -> Example:
    """Paint awns on a real spike that lies on a dark background, and sometimes change that background.

    Parameters
    ----------
    example : Example
    rng : Generator
    behind : (H, W, 3) uint8, optional
        A picture to put behind the spike, in place of a plain colour.

    Returns
    -------
    Example
        With the same outlines.
    """
    image = example.image
    inside = np.any([shape.mask(image.shape) for shape in example.shapes], axis=0)
    warmth = cv2.GaussianBlur(image[..., 0].astype(np.float32) - image[..., 2], (0, 0), 1)
    cover = np.maximum(
        np.clip((warmth - 8) / 15, 0, 1), cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1)
    )
    if behind is None:
        behind = np.full_like(image, rng.integers(5, 35) if rng.random() < 0.7 else rng.integers(0, 255, 3))
    behind = cv2.resize(behind[:, : len(behind) * image.shape[1] // len(image)], image.shape[1::-1])
    colour = np.percentile(image[inside], rng.uniform(60, 97), axis=0)
    awns = _awns(example, rng) if rng.random() < 0.85 else []
    width = np.sqrt(np.median([shape.area for shape in example.shapes])) * rng.uniform(0.04, 0.11)
    in_front = round(len(awns) * rng.uniform(0.1, 0.6))
    _paint(behind, awns[in_front:], colour, width, rng)
    image = cv2.blendLinear(image, behind, cover, 1 - cover)
    _paint(image, awns[:in_front], colour, width, rng)
    return replace(example, jpeg=encode_image(image, ".jpg", quality=95))


def _awns(example: Example, rng: np.random.Generator) -> list[np.ndarray]:
    """Lines that leave each spikelet's tip outwards and then turn along the spike, in a random order."""
    shapes, length = example.shapes, example.crop.height
    centres = np.array([shape.centre for shape in shapes])
    rachis = np.polyval(np.polyfit(centres[:, 1], centres[:, 0], 2), centres[:, 1])
    spread, reach, per_spikelet = rng.triangular(0, 0.1, 0.6), rng.uniform(0.3, 0.8), rng.uniform(1, 3)
    along = np.linspace(0, 1, 12) ** 1.8
    awns = []
    for rank, (shape, side) in enumerate(zip(shapes, np.sign(centres[:, 0] - rachis), strict=True)):
        for _ in range(rng.poisson(per_spikelet) if rank > 1 else 0):
            tip = shape.xy[np.argmax(shape.xy @ (side * rng.uniform(0, 1.2), -1))]
            steps = along * length * reach * min(rank / 7, 1) * rng.uniform(0.5, 1)
            turn = 0.02 * length * (1 - np.exp(-steps / (0.03 * length))) * rng.uniform(0, 1)
            aside = turn + steps * rng.normal(spread, 0.05 + spread / 2) + rng.normal(0, 0.1) * steps * along
            awns.append(0.8 * tip + 0.2 * centres[rank] + np.c_[side * aside, -steps])
    return [awns[i] for i in rng.permutation(len(awns))]


def _paint(
    image: np.ndarray, awns: list[np.ndarray], colour: np.ndarray, width: float, rng: np.random.Generator
) -> None:
    for awn in awns:
        line, shade = np.round(awn * 16).astype(np.int32), rng.uniform(0.85, 1.1)
        for part, thickness, light in ((line[2:8], 1.3, 0.65), (line[:9], 0.8, 1), (line, 0.5, 1)):
            ink = (colour * shade * light).clip(0, 255).tolist()
            cv2.polylines(image, [part], False, ink, max(round(width * thickness), 1), cv2.LINE_AA, 4)
