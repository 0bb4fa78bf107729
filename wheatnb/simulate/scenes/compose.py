"""Lay cut-out spikes and props on a background, and photograph the result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from wheatnb.data.dataset import Dataset
from wheatnb.data.images import shrink
from wheatnb.data.labels.counted import read_ears
from wheatnb.data.masks import EAR
from wheatnb.simulate.scenes.cutouts import LENGTH, Cutout, middle_line, pyramid, whole_ears
from wheatnb.simulate.scenes.props import fingers, prop, surface
from wheatnb.spikes.finder.maps import CLOSE_LENGTH, Scene, TrueSpike
from wheatnb.spikes.segmenter.upright import crop_around

Random = np.random.Generator
_PROP = -1  # in the map of which spike is on top


@dataclass(frozen=True)
class Canopy:
    """A canopy photo, for use as a background.

    Parameters
    ----------
    image : (H, W, 3) uint8
    ears : (H, W) bool
        Where its ears are.
    outlined : bool
        Whether `ears` follows the ears' outlines. Otherwise it holds their boxes.
    """

    image: np.ndarray
    ears: np.ndarray
    outlined: bool = True

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The `pyramid` of the photo, with the ears as a fourth plane."""
        return pyramid(np.dstack([self.image, self.ears.astype(np.uint8) * 255]))

    @cached_property
    def axes(self) -> list[tuple[np.ndarray, float]]:
        """The middle line and the width of each whole ear."""
        axes = []
        for ear in whole_ears(self.ears) if self.outlined else []:
            crop = crop_around(np.argwhere(ear)[:, ::-1] + 0.5)
            axis = crop.to_photo(middle_line(crop.cut(ear.astype(np.uint8) * 255) > 127))
            axes.append((axis, float(ear.sum() / np.linalg.norm(axis[-1] - axis[0]))))
        return axes


def canopies_of(data: Dataset) -> list[Canopy]:
    """Read canopy photos as backgrounds.

    Parameters
    ----------
    data : Dataset
        Photos with masks, or with a box on every ear. Any others are left out.

    Returns
    -------
    list of Canopy
    """
    canopies, boxes = [], read_ears(data)
    for name in data.images:
        if (mask := data.mask(name)) is not None:
            canopies.append(Canopy(data.read(name), mask == EAR))
        elif name in boxes:
            photo = data.read(name)
            small = shrink(photo, 640)
            ears = np.zeros(small.shape[:2], bool)
            for box in boxes[name]:
                left, top, right, bottom = (box.bounds.clip(0) * len(small) / len(photo)).astype(int)
                ears[top:bottom, left:right] = True
            canopies.append(Canopy(small, ears, outlined=False))
    return canopies


class Stock:
    """What scenes are composed from.

    Parameters
    ----------
    cutouts : sequence of (sequence of Cutout, float)
        Each source of spikes, with its share of the spikes.
    canopies : sequence of Canopy
        Field backgrounds.
    variety : int
        How many backgrounds to draw, and how many props.
    first_seed : int
        Stocks whose seeds do not overlap share no background or prop.
    """

    def __init__(
        self,
        cutouts: Sequence[tuple[Sequence[Cutout], float]],
        canopies: Sequence[Canopy] = (),
        variety: int = 400,
        first_seed: int = 0,
    ) -> None:
        seeds = range(first_seed, first_seed + variety)
        self.cutouts = [cutout for source, _ in cutouts for cutout in source]
        self.chances = np.cumsum([share / len(source) for source, share in cutouts for _ in source])
        self.canopies = canopies
        self.surfaces = [surface(seed) for seed in seeds]
        self.props = [pyramid(prop(seed)) for seed in seeds]
        extents = [cv2.boundingRect(levels[2][..., 3].copy())[2:] for levels in self.props]
        self.decoys = [one for one, (w, h) in zip(self.props, extents, strict=True) if w > 3 * h]
        self.hands = [pyramid(fingers(np.random.default_rng(seed))) for seed in seeds[::10]]


def _placing(origin: np.ndarray, place: np.ndarray, angle: float, across: float, along: float) -> np.ndarray:
    """The (2, 3) map that takes `origin` to `place`, with a stretch and a clockwise turn in radians."""
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (across, along)
    return np.c_[linear, place - linear @ origin]


def _warp(
    levels: list[np.ndarray], matrix: np.ndarray, corner: np.ndarray, size: np.ndarray, border: int = 0
) -> np.ndarray:
    zoom = np.sqrt(abs(np.linalg.det(matrix[:, :2])))
    level = int(np.clip(np.log2(1.15 / zoom), 0, len(levels) - 1))
    linear = matrix[:, :2] * 2**level
    moved = np.c_[linear, matrix[:, 2] - corner + linear.sum(axis=1) / 2 - 0.5]
    return cv2.warpAffine(levels[level], moved, tuple(size), borderMode=border)


def _tint(rng: Random, strength: float) -> np.ndarray:
    """A random change of saturation, colour and brightness, as a (4, 4) matrix for RGBA."""
    saturation, matrix = np.exp(rng.normal(-0.1, 0.4) * strength), np.eye(4)
    matrix[:3, :3] = saturation * np.eye(3) + (1 - saturation) / 3
    matrix[:3] *= np.exp(strength * (rng.normal(0, 0.07, (3, 1)) + rng.normal(-0.03, 0.25)))
    return matrix


@dataclass
class _Table:
    """A scene while it is being laid."""

    image: np.ndarray
    rng: Random
    laid: list[tuple[int, TrueSpike]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.size = np.array(self.image.shape[1::-1])
        self.top = np.zeros(self.image.shape[:2], np.int16)
        self.body, self.unknown, self.crop = (np.zeros(self.top.shape, np.float32) for _ in range(3))
        self.shadow = max(self.rng.uniform(-0.3, 0.65), 0)
        self.light = self.rng.normal(0, 0.04, 2)

    def lay(
        self,
        levels: list[np.ndarray],
        matrix: np.ndarray,
        tint: np.ndarray,
        length: float,
        bodies: list[np.ndarray] | None = None,
        owner: int = _PROP,
    ) -> None:
        height, width = levels[0].shape[:2]
        corners = np.array([(0, 0, 1), (width, 0, 1), (0, height, 1), (width, height, 1)]) @ matrix.T
        low = np.maximum(corners.min(axis=0) - 0.1 * length, 0).astype(int)
        high = np.minimum(corners.max(axis=0) + 0.1 * length, self.size).astype(int)
        if (high - low < 2).any():
            return
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        picture = cv2.transform(_warp(levels, matrix, low, high - low), tint)
        alpha = cv2.extractChannel(picture, 3)
        through = 1 - alpha * np.float32(1 / 255)
        lit = through
        if self.shadow:
            cast = cv2.warpAffine(alpha, np.c_[np.eye(2), self.light * length], alpha.shape[::-1])
            soft = 1 + int(np.abs(self.light).sum() * length * 0.7)
            lit = through * (1 - cv2.blur(cast, (soft, soft)) * np.float32(self.shadow / 255))
        behind = cv2.multiply(self.image[window], cv2.merge([lit] * 3), dtype=cv2.CV_8U)
        self.image[window] = cv2.add(behind, cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB))
        cover = (
            1 - through if bodies is None else _warp(bodies, matrix, low, high - low) * np.float32(1 / 255)
        )
        self.top[window][cover > 0.5] = owner
        self.body[window] += cover * ((bodies is not None) - self.body[window])
        self.unknown[window] *= 1 - cover
        if bodies is None:
            self.crop[window] *= through

    def lay_spike(
        self, cutout: Cutout, place: np.ndarray, angle: float, length: float, tint: np.ndarray
    ) -> TrueSpike:
        zoom, stretch = length / LENGTH, np.exp(self.rng.normal(-0.03, 0.15))
        matrix = _placing(
            cutout.axis[[0, -1]].mean(axis=0), place, angle, zoom * stretch * self.rng.choice((-1, 1)), zoom
        )
        owner = len(self.laid) + 1
        self.lay(cutout.pictures, matrix, tint, length, cutout.bodies, owner)
        axis = cutout.axis @ matrix[:, :2].T + matrix[:, 2]
        self.laid.append(
            (
                owner,
                TrueSpike(
                    axis, cutout.width * zoom * stretch, cutout.awns, cutout.directed, cutout.spikelets
                ),
            )
        )
        return self.laid[-1][1]

    def lay_prop(
        self, props: Sequence[list[np.ndarray]], place: np.ndarray, angle: float, length: float
    ) -> None:
        levels = props[int(self.rng.integers(len(props)))]
        extent = np.array(levels[0].shape[1::-1])
        zoom = length / extent.max()
        self.lay(
            levels, _placing(extent / 2, place, angle, zoom, zoom), _tint(self.rng, 0.4), min(length, 100)
        )

    def lay_field(self, canopy: Canopy, blur: float) -> None:
        extent = np.array(canopy.image.shape[1::-1])
        zoom = self.size.max() / extent.max() * np.exp(self.rng.uniform(0, 1.3))
        slack = np.maximum(extent - self.size / zoom, 0) / 2
        angle = self.rng.integers(4) * np.pi / 2 + self.rng.normal(0, 0.1)
        matrix = _placing(extent / 2 + self.rng.uniform(-slack, slack), self.size / 2, angle, zoom, zoom)
        picture = _warp(canopy.levels, matrix, np.zeros(2), self.size, cv2.BORDER_REFLECT)
        self.image, self.shadow = (
            cv2.cvtColor(cv2.transform(picture, _tint(self.rng, 0.7)), cv2.COLOR_RGBA2RGB),
            0,
        )
        self.crop[:] = 1
        if blur:  # Ears that are out of focus are background.
            self.image = cv2.GaussianBlur(self.image, (0, 0), blur)
        if blur < 2.5:
            self.unknown[:] = picture[..., 3] / 255
        if not blur and canopy.outlined:
            self.body[:] = self.unknown
            for axis, width in canopy.axes:
                self.laid.append(
                    (0, TrueSpike(axis @ matrix[:, :2].T + matrix[:, 2], width * zoom, np.nan, False))
                )

    def seen(self) -> list[TrueSpike]:
        """Each spike with the part of its axis that is in view."""
        spikes = []
        for owner, spike in self.laid:
            inside = np.asarray(((spike.axis >= 0) & (spike.axis < self.size)).all(axis=1))
            columns, rows = np.clip(spike.axis, 0, self.size - 1).astype(int).T
            covered = (self.top[rows, columns] > owner) | (self.top[rows, columns] == _PROP)
            spikes.append(replace(spike, inside=inside, covered=covered & inside))
        return spikes


def compose_scene(
    stock: Stock,
    rng: Random,
    shape: tuple[int, int] = (192, 192),
    length: float | None = None,
    hand_held: bool | None = None,
) -> Scene:
    """Compose one photo of spikes, with its truth.

    Parameters
    ----------
    stock : Stock
    rng : numpy.random.Generator
    shape : (height, width)
    length : float, optional
        The usual length of a spike in pixels. By default it is drawn from the range that the finder
        learns, and one scene in three is like the finder's close look at one spike.
    hand_held : bool, optional
        True gives one spike near the middle of a canopy, and False never gives a canopy. By default about
        one scene in four has a canopy behind it.

    Returns
    -------
    Scene
    """
    size = np.array(shape[::-1])
    close = length is None and rng.random() < 0.34
    if length is None:
        length = (
            CLOSE_LENGTH * np.exp(rng.normal(0, 0.13))
            if close
            else np.exp(rng.uniform(np.log(26), np.log(175)))
        )
        length = rng.uniform(300, 700) if not close and rng.random() < 0.06 else length
    zoom = max(size.max() / 512, 0.5) * np.exp(rng.uniform(0, 1.3))
    matrix = _placing(rng.uniform(150, 360, 2), size / 2, rng.uniform(0, 7), zoom, zoom)
    board = stock.surfaces[rng.integers(len(stock.surfaces))]
    table = _Table(cv2.warpAffine(board, matrix, shape[::-1], borderMode=cv2.BORDER_REFLECT), rng)
    in_field = bool(stock.canopies) and (rng.random() < 0.27 if hand_held is None else hand_held)
    if in_field:
        table.lay_field(
            stock.canopies[int(rng.integers(len(stock.canopies)))], rng.choice((0, rng.uniform(0.7, 6)))
        )
    for _ in range(rng.poisson(0.4 if in_field else rng.choice((0.5, 3)) * (size.min() / length) ** 0.4)):
        turn = rng.choice((rng.uniform(0, 7), rng.integers(4) * np.pi / 2 + rng.normal(0, 0.04)))
        table.lay_prop(
            stock.props, rng.uniform(0, size), turn, min(length, size.max()) * np.exp(rng.uniform(-0.7, 1.3))
        )
    table.top[:] = 0
    if close and rng.random() < 0.2:  # The finder looks closely at whatever is long and narrow.
        turn = rng.choice((-1, 1)) * np.pi / 2 + rng.normal(0, 0.08)
        table.lay_prop(stock.decoys, size / 2 + rng.normal(0, 8, 2), turn, length * rng.uniform(1, 1.4))
    elif hand_held or rng.random() > (0.25 if in_field else 0.04):
        _lay_spikes(table, stock, length, close, alone=in_field or length > size.max(), held=bool(hand_held))
    if close and rng.random() < 0.15:  # What lies beyond the photo's edge is filled with one colour.
        angle, (y, x) = rng.uniform(0, 7), np.indices(shape) - size[::-1, None, None] / 2
        beyond = x * np.cos(angle) + y * np.sin(angle) > length * rng.uniform(0.1, 0.7)
        table.image[beyond] = np.median(table.image[::16, ::16], axis=(0, 1))
        table.top[beyond], table.body[beyond], table.unknown[beyond] = _PROP, 0, 0
    if close and rng.random() < 0.15:  # A spike of few pixels is enlarged.
        table.image = cv2.resize(shrink(table.image, int(size.max() / rng.uniform(1.3, 3))), shape[::-1])
    return Scene(_photograph(table.image, rng), table.seen(), table.body, table.unknown, table.crop)


def compose_photos(stock: Stock, count: int, hand_held: bool = False) -> Iterator[Scene]:
    """Compose whole photos of 1200 by 900 pixels.

    Parameters
    ----------
    stock : Stock
    count : int
    hand_held : bool
        One spike against a field, 30% to 65% as long as the photo. Otherwise spikes lie on some surface, and
        are 4% to 65% as long.

    Yields
    ------
    Scene
    """
    for index in range(count):
        rng = np.random.default_rng([19, index])
        share = np.exp(rng.uniform(np.log(0.3 if hand_held else 0.04), np.log(0.65)))
        yield compose_scene(stock, rng, (900, 1200), 1200 * share, hand_held)


def compose_sheet(
    cutouts: Sequence[Cutout], gap: float = 0.45, columns: int = 10, colour: tuple[int, ...] = (20, 20, 24)
) -> Scene:
    """Lay spikes upright in rows on a plain board, as a lab would.

    Parameters
    ----------
    cutouts : sequence of Cutout
        In reading order.
    gap : float
        From one spike's middle to the next, as a share of their length. At about 0.2 their bodies touch.
    columns : int
        Spikes in a row.
    colour : (red, green, blue)
        Of the board.

    Returns
    -------
    Scene
    """
    rows, columns = -(-len(cutouts) // columns), min(columns, len(cutouts))
    shape = (round(2.6 * rows * LENGTH), round((gap * (columns - 1) + 1.6) * LENGTH))
    table = _Table(np.full((*shape, 3), colour, np.uint8), np.random.default_rng(0))
    for index, cutout in enumerate(cutouts):
        place = np.array([0.8 + gap * (index % columns), 1.7 + 2.6 * (index // columns)])
        place[1] += table.rng.normal(0, 0.04)
        table.lay_spike(cutout, place * LENGTH, table.rng.normal(0, 0.02), LENGTH, np.eye(4))
    return Scene(table.image, table.seen(), table.body, table.unknown, table.crop)


def _lay_spikes(table: _Table, stock: Stock, length: float, close: bool, alone: bool, held: bool) -> None:
    """Lay spikes in a row, often touching, or scatter them; then hold or cover some."""
    rng, size = table.rng, table.size
    layout = rng.choice(["one", "row", "scattered"], p=(0.85, 0.1, 0.05) if alone else (0.3, 0.45, 0.25))
    angle = rng.choice(
        (rng.uniform(0, 2 * np.pi), rng.integers(4) * np.pi / 2 + rng.normal(0, 0.1)), p=(0.65, 0.35)
    )
    slack = np.maximum(size - length * np.abs([np.sin(angle), np.cos(angle)]), 0.1 * size) / 2
    middle = size / 2 + rng.uniform(-slack, slack)
    if held:
        layout, middle = "one", (middle + size) / 3
    if length > 1.4 * size.max():  # Only a part of a very large spike is in view, often its awns.
        middle += length * rng.uniform(-0.9, 0.6) * np.array([np.sin(angle), -np.cos(angle)])
    if close:
        angle, middle = rng.normal(0, 0.1) + np.pi * (rng.random() < 0.25), size / 2 + rng.normal(0, 8, 2)
    across, up = np.array([np.cos(angle), np.sin(angle)]), np.array([np.sin(angle), -np.cos(angle)])
    places = [(middle, angle)]
    if layout == "row":
        gap, sway = length * np.exp(rng.uniform(np.log(0.15), np.log(0.7))), rng.uniform(0.01, 0.14)
        for rank in range(-rng.integers(0, 10), rng.integers(2, 11)):
            place = middle + across * gap * (rank + rng.normal(0, 0.08)) + up * length * rng.normal(0, sway)
            if rank and (np.abs(place - size / 2) < size / 2 + 0.1 * length).all():
                places.append((place, angle + rng.normal(0, sway) + np.pi * (rng.random() < 0.04)))
    elif layout == "scattered":
        count = rng.integers(1, np.clip(1.2 * size.prod() / length**2, 3, 20))
        places += [(rng.uniform(0, size), rng.uniform(0, 7)) for _ in range(count)]
    if alone and rng.random() < 0.2:  # The spike lies on a hand.
        table.lay_prop(
            stock.hands,
            middle + rng.normal(0, 0.2 * length, 2),
            rng.uniform(0, 7),
            length * rng.uniform(1.5, 3),
        )
        table.top[:] = 0
    tint, spikes = _tint(rng, 1), []
    if rng.random() < 0.05:  # black chaff, or a spike against the light
        tint[:3] *= rng.uniform(0.2, 0.5)
    for index in rng.permutation(len(places)):
        cutout = stock.cutouts[np.searchsorted(stock.chances, rng.uniform(0, stock.chances[-1]))]
        own = length * (np.exp(rng.normal(0, 0.14)) if index else 1)
        place, turn = places[index]
        spikes.append(table.lay_spike(cutout, place, turn, own, tint @ _tint(rng, 0.3)))
    for spike in spikes[:3]:
        chance = rng.random()
        down = (spike.axis[0] - spike.axis[-1]) / length
        if chance < (0.45 if alone else 0.08):  # Fingers or a clamp hold the stem, or the lowest spikelets.
            reach = length * rng.uniform(0.8, 1.6)
            grip = spike.axis[0] + down * length * rng.uniform(-0.15, 0.6)
            side = np.arctan2(-down[1], -down[0]) + rng.uniform(-1.6, 1.6)
            place = grip - 0.33 * reach * np.array([np.cos(side), np.sin(side)])
            table.lay_prop(stock.hands if rng.random() < 0.7 else stock.props, place, side, reach)
        elif chance > (0.72 if length > 90 else 0.92):  # Something lies on the spike.
            place = spike.axis[rng.integers(len(spike.axis))] + rng.normal(0, 0.08 * length, 2)
            table.lay_prop(stock.props, place, rng.uniform(0, 7), length * rng.uniform(0.3, 1))


def _photograph(image: np.ndarray, rng: Random) -> np.ndarray:
    """Uneven light, a hard shadow, white balance, exposure, blur or sharpening, and noise."""
    size = image.shape[1::-1]
    light = cv2.resize(rng.normal(0, rng.uniform(0, 0.25), (3, 3)), (48, 48), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.15:
        shade = cv2.resize(rng.normal(0, 1, (3, 3)), (48, 48), interpolation=cv2.INTER_CUBIC)
        light -= rng.uniform(0.2, 0.9) * np.clip(shade * rng.uniform(2, 20), 0, 1)
    gain = np.exp(light[..., None] + rng.normal(0, 0.06, 3) + rng.normal(-0.03, 0.2)).astype(np.float32)
    gain /= max(gain.mean() * image[::8, ::8].mean() / 225, 1)  # A camera does not let white paper burn out.
    image = cv2.multiply(image, cv2.resize(gain, size), dtype=cv2.CV_8U)
    curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.22))
    haze = max(rng.uniform(-60, 30), 0)
    image = cv2.LUT(image, (haze + (255 - haze) * curve).astype(np.uint8))
    sharpen = rng.uniform(-1, 1)
    soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.4))
    image = cv2.addWeighted(image, 1 + sharpen, soft, -sharpen, 0)
    if rng.random() < 0.3:
        grain = cv2.merge([rng.standard_normal(size[::-1], np.float32)] * 3)
        image = cv2.addWeighted(image, 1, grain, rng.uniform(0, 6), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.2:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return image
