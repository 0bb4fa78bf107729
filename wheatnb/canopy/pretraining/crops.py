"""Training crops for the canopy network: random scale, turn and light, with clutter laid over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from wheatnb.canopy.network.inference import EAR_SIZE, STRIDE
from wheatnb.canopy.network.zoom import working_zoom
from wheatnb.canopy.pretraining.clutter import random_clutter
from wheatnb.canopy.pretraining.examples import NOT_EAR, Example
from wheatnb.canopy.pretraining.weeds import random_weeds
from wheatnb.data.masks import EAR, LEAF, NO_DATA, SOIL

FAR_SHARE = 0.1  # of the crops are cut at almost any magnification, to teach the size of the ears
CLUTTER_SHARE = 0.15
WEEDY_SHARE = 0.2  # of the crops of fields get drawn weeds
CROWDED_SHARE = 0.35  # of the crops with a box on every ear get more ears laid over their own

_GRID = np.stack(np.meshgrid(*[np.linspace(-0.45, 0.45, 10)] * 2), axis=-1).reshape(-1, 2)
_DISC = _GRID[np.hypot(*_GRID.T) <= 0.5]


@dataclass
class Crop:
    """What the network sees in one step, and what it should answer.

    Attributes
    ----------
    image : (size, size, 3) uint8
    mask : (size, size) uint8
    maps : (3, size/4, size/4) float32
        Ear centres, log ear size, and 1 where the centres are known.
    foreign : (size, size) float32
        1 where something other than a field shows.
    scale : float
        The log of the usual ear's size over `EAR_SIZE`; NaN if there is none.
    """

    image: np.ndarray
    mask: np.ndarray
    maps: np.ndarray
    foreign: np.ndarray
    scale: float


def _random_view(shape: tuple[int, ...], size: int, zoom: float, rng: np.random.Generator) -> np.ndarray:
    """A (2, 3) map from image to crop, in coordinates whose origin is the corner of the first pixel."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    stretch = np.exp(rng.uniform(-0.15, 0.15))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn @ np.diag([zoom * stretch * rng.choice([-1, 1]), zoom / stretch])
    extent = np.array(shape[1::-1], float)
    play = np.maximum(extent - 0.8 * size / zoom, 0.2 * extent) / 2
    centre = extent / 2 + rng.uniform(-play, play)
    return np.column_stack([linear, size / 2 - linear @ centre])


def _warp(array: np.ndarray, view: np.ndarray, size: int, flags: int, border: int, fill: int) -> np.ndarray:
    by_index = view.copy()
    by_index[:, 2] += view[:, :2].sum(axis=1) / 2 - 0.5
    return cv2.warpAffine(
        array, by_index, (size, size), flags=flags, borderMode=border, borderValue=(fill,) * 3
    )


def relight(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change saturation, hue, exposure, white balance, contrast, shade, sharpness and noise."""
    grey = np.tile([0.3, 0.59, 0.11], (3, 1))
    saturation = 0.0 if rng.random() < 0.01 else np.exp(rng.normal(0, 0.22))
    hue = rng.normal(0, 0.06) * np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    image = cv2.transform(image, grey + saturation * (np.eye(3) - grey + hue))
    if rng.random() < 0.15:
        shade = cv2.resize(rng.random((4, 4), np.float32), image.shape[:2], interpolation=cv2.INTER_CUBIC)
        image = (image * (8 * (shade - 0.35)).clip(rng.uniform(0.25, 0.8), 1)[..., None]).astype(np.uint8)
    curve = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.22))
    curve = curve * np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.06, 3)) + rng.normal(0, 0.015)
    image = cv2.LUT(image, (255 * curve.clip(0, 1)).astype(np.uint8)[:, None])
    chance = rng.random()
    if chance < 0.3:
        soft = cv2.GaussianBlur(image, (0, 0), 0.4 + rng.exponential(0.55))
        image = soft if chance < 0.2 else cv2.addWeighted(image, 1.6, soft, -0.6, 0)
    if rng.random() < 0.12:
        noise = rng.uniform(2, 8) * rng.standard_normal(image.shape, np.float32)
        image = (image + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.12:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])[1]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return image


def _ear_maps(boxes: np.ndarray, view: np.ndarray, size: int) -> np.ndarray:
    """A bump of height 1 on the visible part of each ear, and the log of its size: (2, size/4, size/4)."""
    cells = np.arange(size // STRIDE)
    maps = np.zeros((2, len(cells), len(cells)), np.float32)
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    points = ((boxes[:, :2] + sides / 2)[:, None] + sides[:, None] * _DISC) @ view[:, :2].T + view[:, 2]
    visible = ((points >= 0) & (points < size)).all(axis=2)
    extents = np.sqrt(sides.prod(axis=1) * abs(np.linalg.det(view[:, :2])))
    for index in np.flatnonzero(visible.mean(axis=1) >= 0.15):
        column, row = points[index, visible[index]].mean(axis=0) // STRIDE
        sigma = max(0.8, extents[index] * np.sqrt(visible[index].mean()) / STRIDE / 6)
        bump = np.exp(-((cells[:, None] - row) ** 2 + (cells - column) ** 2) / (2 * sigma**2))
        maps[1, bump > maps[0]] = np.log(extents[index] / EAR_SIZE)
        maps[0] = np.maximum(maps[0], bump)
    return maps


def _cells(pixels: np.ndarray, margin: int) -> np.ndarray:
    """The cells of the ear maps that lie within `margin` pixels of a true pixel."""
    grown = cv2.dilate(pixels.astype(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8))
    return grown[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE] > 0


def random_crop(example: Example, size: int, rng: np.random.Generator, octaves: float = 0.0) -> Crop:
    """Cut one crop, in the image's own light, `octaves` above the magnification that it is measured at."""
    shape = example.mask.shape
    usual = working_zoom(example.ear_size, shape) if example.ear_size else 1.5 * size / max(shape)
    zoom = usual * 2**octaves
    view = _random_view(shape, size, zoom, rng)
    source = example.reduced(zoom)
    from_source = view * [*np.divide(shape, source.shape[:2])[::-1], 1]
    smooth = cv2.INTER_CUBIC if rng.random() < 0.6 else cv2.INTER_LINEAR
    image = _warp(source, from_source, size, smooth, cv2.BORDER_REFLECT, 0)
    mask = _warp(example.mask, view, size, cv2.INTER_NEAREST, cv2.BORDER_REFLECT, 0)
    inside = _warp(np.ones(shape, np.uint8), view, size, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT, 0) > 0
    maps = np.ones((3, size // STRIDE, size // STRIDE), np.float32)
    maps[:2] = _ear_maps(example.boxes, view, size)
    unboxed = np.isin(mask, (EAR, NO_DATA)) & (~inside if example.counted else True)
    maps[2] = ~_cells(unboxed, 4) | (maps[0] > 0.01)
    if octaves < -1.4:  # Ears and leaves are too fine to be told apart.
        mask[:], maps[:] = NO_DATA, 0
    scale = np.log(example.ear_size * zoom / EAR_SIZE) if example.ear_size else np.nan
    return Crop(image, mask, maps, np.full(mask.shape, example.ear_size is None, np.float32), scale)


def _hide(crop: Crop, laid: np.ndarray) -> None:
    """Forget the ear centres under `laid`, and leave open those whose ears it may hide."""
    crop.maps[0, _cells(laid, 0)] = 0
    crop.maps[2, _cells(laid, 10) & _cells(~laid, 10)] = 0


def _crowd(crop: Crop, top: Crop) -> None:
    """Lay the ears of `top` over `crop`. An ear below still counts, unless nearly all of it is hidden."""
    cover = cv2.GaussianBlur(cv2.dilate((top.mask == EAR).astype(np.float32), np.ones((3, 3))), (0, 0), 0.8)
    crop.image = cv2.blendLinear(top.image, crop.image, cover, 1 - cover)
    crop.mask[cover > 0.5] = EAR
    hidden = _cells(cv2.blur(cover, (21, 21)) > 0.8, 4) & (crop.maps[0] > 0.01)
    crop.maps[::2, hidden] = 0
    above = top.maps[0] > np.maximum(crop.maps[0], 0.01)
    crop.maps[:, above] = top.maps[:, above]
    crop.maps[2, _cells(cover > 0.5, 4) & (top.maps[2] == 0)] = 0


def _sow_weeds(crop: Crop, rng: np.random.Generator) -> None:
    """Draw weeds below the ears, and often below the leaves too. They are no ears; more is not known."""
    leaves = crop.image[crop.mask == LEAF]
    if not len(leaves):
        return
    green = np.quantile(leaves[::7], 0.6) * np.array([0.95, 1.3, 0.65])
    paint, cover = random_weeds(len(crop.mask), green, rng)
    above = np.isin(crop.mask, (EAR, NO_DATA, LEAF) if rng.random() < 0.4 else (EAR, NO_DATA))
    cover *= 1 - cv2.GaussianBlur(above.astype(np.float32), (0, 0), 0.7)
    shadow = 1 - rng.uniform(0, 0.6) * cv2.GaussianBlur(cover, (0, 0), 3) * ~above
    crop.image = cv2.blendLinear(paint, (crop.image * shadow[..., None]).astype(np.uint8), cover, 1 - cover)
    crop.mask[cover > 0.5] = NOT_EAR


def mixed_crop(
    examples: Sequence[Example], size: int, rng: np.random.Generator, pictures: Sequence[Example] = ()
) -> Crop:
    """Cut a random crop from one of `examples`, change its light, and often lay something over it.

    Parameters
    ----------
    examples : sequence of Example
    size : int
        The side of the crop, a multiple of 32.
    rng : numpy.random.Generator
    pictures : sequence of Example
        Pictures of other things than fields, which give the clutter some of its textures.

    Returns
    -------
    Crop
    """
    example, other = (examples[index] for index in rng.integers(len(examples), size=2))
    far = rng.random() < FAR_SHARE
    octaves = rng.uniform(-2.8, 1.8) if far else rng.triangular(-1, 0, 0.8)
    crop = random_crop(example, size, rng, octaves)
    chance = rng.random()
    if example.ear_size is None:
        crop.image = crop.image[..., rng.permutation(3)] if chance < 0.5 else crop.image
        crop.image = 255 - crop.image if rng.random() < 0.3 else crop.image
    elif example.counted and not far and chance < CROWDED_SHARE:
        _crowd(crop, random_crop(example, size, rng, octaves))
    elif not example.counted and not far and chance < 0.35:
        top = random_crop(other, size, rng, rng.triangular(-1, 0, 0.8))
        laid = top.mask == EAR
        if chance < 0.15:
            laid = np.zeros_like(laid)
            laid[: rng.integers(size // 3, size), : rng.integers(size // 3, size)] = True
        crop.image[laid], crop.mask[laid], crop.scale = top.image[laid], top.mask[laid], np.nan
        _hide(crop, laid)
        shown = _cells(laid, 2)
        crop.maps[:, shown] = top.maps[:, shown]
    if example.ear_size and rng.random() < WEEDY_SHARE:
        _sow_weeds(crop, rng)
    if rng.random() < (CLUTTER_SHARE if example.ear_size else 0.5):
        textures = [picture.image for picture in pictures if picture.mask[0, 0] == SOIL]
        paint, cover = random_clutter(size, rng, textures, whole=example.ear_size is None and chance > 0.7)
        crop.image = cv2.blendLinear(paint, np.ascontiguousarray(crop.image), cover, 1 - cover)
        laid = cover > 0.5
        crop.mask[laid], crop.foreign[laid] = SOIL, 1
        _hide(crop, laid)
    crop.image = relight(np.ascontiguousarray(crop.image), rng)
    return crop
