"""Labelled spikes as the network sees them: cut out, held compactly, and varied at every pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from wheatnb.data.images import encode_image, shrink
from wheatnb.data.shapes import Shape
from wheatnb.spikes.segmenter.detections import MASK_STRIDE
from wheatnb.spikes.segmenter.upright import Crop, Size, crop_around

UNSURE = "unsure"  # the label of an outline that is learnt neither as a spikelet nor as background
_STRIDES = (8, 16, 32)  # of the network's three grids of guesses
Batch = dict[str, np.ndarray]


@dataclass(frozen=True)
class Example:
    """One labelled spike with its surroundings, as JPEG, so that thousands fit in a laptop's memory."""

    jpeg: bytes
    shapes: list[Shape]
    crop: Crop

    @property
    def image(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB, to which ``shapes`` and ``crop`` refer."""
        return cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def make_example(
    image: np.ndarray, shapes: Sequence[Shape], size: Size, up: np.ndarray | tuple[float, float] = (0, -1)
) -> Example:
    """Cut one labelled spike out of a photo.

    Parameters
    ----------
    image : (H, W, 3) uint8
    shapes : sequence of Shape
        Its spikelets.
    size : (height, width)
        Of the network's input, which decides how fine the cut must be.
    up : (x, y)
        Roughly the direction from its base to its tip.

    Returns
    -------
    Example
    """
    region = crop_around(np.vstack([shape.xy for shape in shapes]), up).scaled(2.0, 1.5)
    scale = min(1.0, 2.4 * size[0] / region.height)
    kept = region.scaled(scale, scale).size
    moved = [shape.moved(partial(region.to_crop, size=kept)) for shape in shapes]
    jpeg = encode_image(region.cut(image, kept), ".jpg", quality=95)
    return Example(jpeg, moved, crop_around(np.vstack([shape.xy for shape in moved])))


def view_example(
    example: Example, size: Size, rng: np.random.Generator | None = None, recolour: bool = True
) -> tuple[np.ndarray, list[Shape]]:
    """Make one input of the network from an example.

    Parameters
    ----------
    example : Example
    size : (height, width)
    rng : Generator, optional
        With it, the spike is framed, mirrored and lit at random.
    recolour : bool
        Also change its hues and surface, which is unwise where they may tell one class from another.

    Returns
    -------
    picture : (height, width, 3) uint8
    shapes : list of Shape
    """
    crop = example.crop
    if rng is not None:
        # Most framings are as tight as the final one; some are as loose as the spike finder's first guess.
        loose = rng.random() < 0.25
        along = rng.uniform(1.0, 1.45) if loose else rng.uniform(0.94, 1.16)
        across = along * np.exp(rng.uniform(-0.25, 0.3))
        slack = np.array([across - 0.7, along - 0.87]) * rng.uniform(-0.45, 0.45, 2)
        x, y = crop.to_photo(0.5 + slack * (0.6, 1), (1, 1))
        crop = replace(crop, x=x, y=y, angle=crop.angle + rng.normal(0, 1.5)).scaled(across, along)
        if rng.random() < 0.04:  # finding nothing upside down is how the network tells base from tip
            return _relight(_recolour(crop.reversed().cut(example.image, size), rng), rng), []
    picture = crop.cut(example.image, size)
    shapes = [shape.moved(partial(crop.to_crop, size=size)) for shape in example.shapes]
    if rng is None:
        return picture, shapes
    if rng.random() < 0.5:
        picture, shapes = picture[:, ::-1], [s.moved(lambda xy: xy * (-1, 1) + (size[1], 0)) for s in shapes]
    picture = np.ascontiguousarray(picture)
    if rng.random() < 0.25:
        _draw_line(picture, max(shape.bounds[3] for shape in shapes), rng)
    if recolour:
        picture = _recolour(picture, rng)
    return _relight(_spoil(picture, rng), rng), shapes


def _draw_line(picture: np.ndarray, base: float, rng: np.random.Generator) -> None:
    """Paint a board's frame, or a strip of tape, behind the stem below the row ``base``."""
    height, width = picture.shape[:2]
    top = rng.uniform(min(base + 2, height), height) + rng.normal(0, 0.06) * (np.arange(width) - width / 2)
    rows = np.arange(height)[:, None]
    line = (rows > np.maximum(top, base)) & (rows < top + rng.uniform(0.005, 0.07) * height)
    if line.any():
        line[line] = np.abs(picture[line] - np.median(picture[line], axis=0)).max(axis=1) < 35
        picture[line] = rng.uniform(190, 255) if rng.random() < 0.7 else rng.uniform(0, 255, 3)


def _recolour(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the hues, even out the shading as a phone's tone mapping does, and wrinkle the surface."""
    saturation = rng.uniform(0.55, 1.35)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.035, (3, 3))
    picture = cv2.transform(picture, mixing)
    gain = np.ones(picture.shape[:2], np.float32)
    if rng.random() < 0.5:
        value = cv2.dilate(np.maximum(picture[..., 0], picture[..., 1]), np.ones((3, 3), np.uint8))
        nearby = cv2.GaussianBlur(value, (0, 0), rng.uniform(1.5, 5)).astype(np.float32)
        gain = (rng.uniform(200, 240) / np.maximum(nearby, 70)) ** rng.uniform(0.3, 0.85)
    if rng.random() < 0.5:
        height, width = picture.shape[:2]
        streaks = rng.standard_normal((height // rng.integers(3, 10), width // 2), np.float32)
        rows, columns = np.mgrid[:height, :width].astype(np.float32)
        # The streaks run up and outwards on both sides of the rachis, as the veins of the glumes do.
        columns = columns + np.sign(columns - width / 2) * rows * rng.uniform(0.3, 1.2)
        streaks = cv2.resize(streaks, (width, height), interpolation=cv2.INTER_CUBIC)
        streaks = cv2.remap(streaks, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        gain *= 1 + rng.uniform(0.02, 0.09) * streaks
    return cv2.multiply(picture, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def _spoil(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then shade one side, lose contrast, miss the focus, or leave the spike only a few pixels."""
    height, width = picture.shape[:2]
    if rng.random() < 0.15:
        across = np.linspace(-1, 1, width, dtype=np.float32) * rng.choice((-1, 1)) * rng.uniform(2, 8)
        shade = 1 - rng.uniform(0.2, 0.65) / (1 + np.exp(across))
        picture = (picture * shade[:, None].astype(np.float32)).astype(np.uint8)
    if rng.random() < 0.12:
        picture = cv2.addWeighted(
            picture, (kept := rng.uniform(0.35, 0.8)), picture, 0, (1 - kept) * picture.mean()
        )
    chance = rng.random()
    if chance < 0.1:
        spread = rng.uniform(0.004, 0.011) * height * np.exp(rng.normal(0, 0.15, 2))
        return cv2.GaussianBlur(picture, (0, 0), spread[0], sigmaY=spread[1])
    if chance < 0.25:
        small = shrink(picture, round(height * rng.uniform(0.35, 0.8)))
        packed = np.frombuffer(encode_image(small, ".jpg", quality=int(rng.integers(60, 96))), np.uint8)
        return cv2.resize(cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB), (width, height))
    return picture


def _relight(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2)) * rng.uniform(0.75, 1.15)
    curve = np.clip(255 * curve + rng.uniform(-10, 20), 0, 255).astype(np.uint8)
    picture = cv2.LUT(picture, curve)
    blurred = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.6, 1.5))
    sharpening = np.clip(rng.normal(0, 0.55), -1, 1)
    return cv2.addWeighted(picture, 1 + sharpening, blurred, -sharpening, 0)


def make_batch(
    examples: Sequence[Example], classes: Sequence[str], size: Size, rng: np.random.Generator | None = None
) -> Batch:
    """Arrays under the names that Ultralytics' loss reads.

    Masks hold the share of each 4 x 4 block that a spikelet covers, which places edges finer than the block.
    ``names`` has each spikelet's place in ``classes``, or -1, and ``unsure`` marks the guesses to ignore.
    """
    pictures, rows, masks, unsure = [], [], [], []
    coarse = (size[1] // MASK_STRIDE, size[0] // MASK_STRIDE)
    for index, example in enumerate(examples):
        named = len(classes) > 1 and any(shape.label in classes for shape in example.shapes)
        picture, shapes = view_example(example, size, rng, recolour=not named)
        pictures.append(picture)
        doubt = np.zeros(size, np.float32)
        for shape in shapes:
            mask = shape.mask(size)
            if shape.label == UNSURE:
                doubt[mask] = 1
            elif np.count_nonzero(mask) > max(0.4 * shape.area, 4):
                low, high = np.clip(shape.bounds.reshape(2, 2) / size[::-1], 0, 1)
                name = classes.index(shape.label) if shape.label in classes else -1
                rows.append((index, name, *(low + high) / 2, *(high - low)))
                masks.append(
                    cv2.resize(mask.view(np.uint8) * np.uint8(255), coarse, interpolation=cv2.INTER_AREA)
                )
        grids = (cv2.resize(doubt, None, None, 1 / n, 1 / n, cv2.INTER_AREA) for n in _STRIDES)
        unsure.append(np.concatenate([grid.ravel() > 0.15 for grid in grids]))
    table = np.array(rows, np.float32).reshape(-1, 6)
    return {
        "img": np.stack(pictures),
        "batch_idx": table[:, 0],
        "cls": np.zeros((len(table), 1), np.float32),
        "names": table[:, 1].astype(np.int64),
        "unsure": np.stack(unsure),
        "bboxes": table[:, 2:],
        "masks": np.array(masks, np.float32).reshape(-1, *coarse[::-1]) / 255,
    }
