"""Find every spike in a photo: look at the whole photo at three sizes, then at each spike closely."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.special import expit

from wheatnb.data.images import shrink
from wheatnb.learn.runtime import session
from wheatnb.learn.saved.folder import load_card, model_file
from wheatnb.locations import PACKAGE
from wheatnb.spikes.finder import maps as planes
from wheatnb.spikes.finder.maps import CLOSE_LENGTH, STRIDE
from wheatnb.spikes.finder.spike import CUT, HIDDEN, OK, FoundSpike, reading_order
from wheatnb.spikes.finder.tangles import mark_tangles
from wheatnb.spikes.segmenter.upright import Crop, Size

KIND, GRAPH = "finder", "network.onnx"
SHIPPED = PACKAGE / "models" / KIND
SIDES = (160, 352, 768)  # of the photo's three copies; the last shows a spike of 4% as 30 pixels
LIKELY, SURE = 0.2, 0.5  # scores that earn a close look, and that make a spike after it
_CLEAR = 0.6  # the score that a spike needs in a field
_COVERED = 0.35  # the chance of being hidden that is enough where something lies against an end
_FIELD = 0.4  # the share of a look that shows a crop, from which it is one of a field
MOST_LOOKS = 120
_CLOSE: Size = (192, 96)
_FEWEST_PIXELS = 24


@dataclass(frozen=True)
class Search:
    """What the finder saw in one photo.

    Attributes
    ----------
    spikes : list of FoundSpike
        In reading order, with those that are cut off or hidden.
    canopy : bool
        Whether the photo shows a standing crop in which no one spike stands out. It then has no `spikes`.
    """

    spikes: list[FoundSpike]
    canopy: bool


def read_graph(folder: str | Path) -> bytes:
    """The network of a saved finder, as ONNX."""
    return _graph(Path(folder), model_file(folder, GRAPH).stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _graph(folder: Path, saved_at: int) -> bytes:
    load_card(folder, KIND)
    return model_file(folder, GRAPH).read_bytes()


@dataclass(frozen=True)
class Look:
    """The network's maps of one rectangle of a photo, and the picture that it saw."""

    crop: Crop
    picture: np.ndarray
    maps: np.ndarray

    def chance(self, plane: int) -> np.ndarray:
        """One of the maps of logits, from 0 to 1."""
        return expit(self.maps[plane])

    def to_photo(self, cells: np.ndarray) -> np.ndarray:
        """Map (N, 2) points (x, y) from the maps to the photo."""
        return self.crop.to_photo(cells, self.maps.shape[1:])

    def body(self) -> np.ndarray:
        """The (N, 2) middles, in the photo, of the cells that show the body of any spike."""
        return self.to_photo(np.argwhere(self.maps[planes.BODY] > 0)[:, ::-1] + 0.5)

    def _peaks(self, plane: int, least: float) -> tuple[np.ndarray, np.ndarray]:
        """The (N, 2) tops of one map's bumps, to a fraction of a cell, and their heights."""
        chance = self.chance(plane)
        rows, columns = np.nonzero((chance >= least) & (chance == cv2.dilate(chance, np.ones((3, 3)))))
        steps = np.mgrid[:3, :3].reshape(2, -1)
        around = np.pad(chance, 1)[rows[:, None] + steps[0], columns[:, None] + steps[1]] ** 2
        offsets = around @ (steps[::-1].T - 0.5) / around.sum(axis=1, keepdims=True)
        return np.c_[columns, rows] + offsets, chance[rows, columns]

    def spikes(self) -> list[FoundSpike]:
        """A spike for each bump on the map of middles, the surest first."""
        marks = [self._peaks(plane, 0.08) for plane in (planes.BASE, planes.TIP)]
        middles, scores = self._peaks(planes.MIDDLE, LIKELY)
        cell = self.crop.width / self.maps.shape[2]
        found = []
        for index in np.argsort(-scores, kind="stable"):
            column, row = middles[index].astype(int)
            values = self.maps[:, row, column]
            length = planes.USUAL_LENGTH * np.exp(values[planes.LENGTH]) / STRIDE
            width = planes.USUAL_WIDTH * np.exp(values[planes.WIDTH]) / STRIDE
            angle = np.arctan2(*values[planes.AXIS][::-1]) / 2
            up = np.array([np.cos(angle), np.sin(angle)])
            up *= np.copysign(1, up @ values[planes.UP])
            centre = (column + 0.5, row + 0.5) + values[planes.SHIFT] * length / 10
            base, tip = (
                _snap(centre + side * up * length / 2, *mark, up, length)
                for side, mark in zip((-1, 1), marks, strict=True)
            )
            base, middle, tip = self.to_photo(np.array([base, middles[index], tip]))
            found.append(FoundSpike(base, middle, tip, float(width * cell), float(scores[index])))
        return found


def _snap(
    guess: np.ndarray, marks: np.ndarray, heights: np.ndarray, up: np.ndarray, length: float
) -> np.ndarray:
    """Move the guess at a spike's end to the mark of such an end that fits it best, if one does."""
    away = (marks - guess) @ np.array([up / 0.1, (up[1] / 0.05, -up[0] / 0.05)]).T / max(length, 20)
    fit = heights * np.exp(-(away**2).sum(axis=1) / 2)
    return marks[fit.argmax()] if len(fit) and fit.max() > 0.04 else guess


class _Photo:
    """A photo with a reduced copy, so that no look has to read many more pixels than it shows."""

    def __init__(self, image: np.ndarray, folder: Path) -> None:
        step = max(max(image.shape[:2]) // (2 * SIDES[-1]), 1)
        size = [-(-side // step) for side in image.shape[1::-1]]
        self.small = shrink(cv2.resize(image, size) if step > 1 else image, SIDES[-1])
        self.image, self.size = image, np.array(image.shape[1::-1])
        self.graph = read_graph(folder)
        self.reduction = max(image.shape[:2]) / max(self.small.shape[:2])

    def look(self, crop: Crop, size: Size) -> Look:
        if crop.height / size[0] > 0.99 * self.reduction:
            shrunk = replace(crop, x=crop.x / self.reduction, y=crop.y / self.reduction)
            picture = shrunk.scaled(1 / self.reduction, 1 / self.reduction).cut(self.small, size)
        else:
            picture = crop.cut(self.image, size)
        feed = {"image": picture.transpose(2, 0, 1)[None].astype(np.float32)}
        return Look(crop, picture, session(self.graph).run(None, feed)[0][0])

    def overview(self, side: int) -> Look:
        reduction = max(self.size.max() / side, 1)
        width, height = (np.ceil(self.size / reduction / 32 - 1e-6) * 32).astype(int).tolist()
        x, y = self.size / 2
        return self.look(Crop(x, y, width * reduction, height * reduction), (height, width))

    def close_look(self, guess: FoundSpike) -> Look:
        (x, y), (dx, dy), zoom = (
            (guess.base + guess.tip) / 2,
            guess.tip - guess.base,
            guess.length / CLOSE_LENGTH,
        )
        return self.look(
            Crop(x, y, zoom * _CLOSE[1], zoom * _CLOSE[0], np.degrees(np.arctan2(dx, -dy))), _CLOSE
        )

    def examine(self, guess: FoundSpike) -> tuple[FoundSpike | None, list[FoundSpike]]:
        """Look at a guess until it holds still. Return the spike, if there is one, and its neighbours."""
        for _ in range(3):
            look = self.close_look(guess)
            seen = look.spikes()
            near = [one for one in seen if guess.distance(one.middle[None])[0] < 0.8 and _alike(one, guess)]
            if not near:
                return None, seen
            moved = np.linalg.norm([near[0].base - guess.base, near[0].tip - guess.tip], axis=1).max()
            guess = near[0]
            if moved < 0.15 * guess.length:
                break
        spike = replace(guess, around=look.body())
        spike = replace(spike, status=self._status(spike, look))
        # A spike that is partly out of view scores lower, and its row has no numbers that could be wrong.
        return spike if spike.score >= (SURE if spike.status == OK else 0.8 * SURE) else None, seen

    def _status(self, spike: FoundSpike, look: Look) -> str:
        """A spike is cut off if its body reaches the photo's edge, and hidden if the network says so."""
        body = spike.around[spike.distance(spike.around) < 0.8]
        cell = look.crop.height / look.maps.shape[1]
        # A covered end shows only a little away from the middle of what is left in view.
        size = look.maps.shape[1:]
        columns, rows = (
            look.crop.to_crop(spike.axis[13:20], size).clip(0, np.subtract(size[::-1], 1)).astype(int).T
        )
        hidden = look.chance(planes.HIDDEN)[rows, columns]
        # A tightly framed spike may come close to the edge, provided that it looks whole.
        margin = cell * (1.5 if hidden.max() > _COVERED else 0.6)
        if (np.minimum(body, self.size - body).min(axis=1, initial=np.inf) < margin).sum() >= 2:
            return CUT
        # In a field there is no plain board to show that an end is free.
        in_field = look.chance(planes.CROP).mean() > _FIELD
        covered_end = hidden.max() > _COVERED and (in_field or _abuts(spike, look, self.size))
        return HIDDEN if covered_end or hidden.mean() > 2 * _COVERED else OK


def _abuts(spike: FoundSpike, look: Look, photo_size: np.ndarray) -> bool:
    """Whether something wider than a stem lies against an end. A stemless spike only seems covered."""
    size, chord = look.picture.shape[:2], spike.tip - spike.base
    board = np.median(look.picture[::4, ::4], axis=(0, 1))
    for place in (spike.base - 0.07 * chord, spike.tip + 0.07 * chord):
        if (np.minimum(place, photo_size - place) < 0.03 * spike.length).any():
            continue
        x, y = look.crop.to_crop(place, size).clip((12, 3), (size[1] - 12, size[0] - 3)).astype(int)
        if np.abs(np.median(look.picture[y - 3 : y + 3, x - 12 : x + 12], axis=(0, 1)) - board).max() > 30:
            return True
    return False


def _alike(one: FoundSpike, other: FoundSpike) -> bool:
    """Whether two spikes lie in about one direction, either way up."""
    return bool(abs((one.tip - one.base) @ (other.tip - other.base)) > 0.85 * one.length * other.length)


def _repeats(one: FoundSpike, other: FoundSpike) -> bool:
    """Whether most of one spike lies within another's body."""
    return bool(np.mean(other.distance(one.axis) < 0.65) > 0.5)


def search_spikes(image: np.ndarray, folder: str | Path = SHIPPED) -> Search:
    """Find the body, base and tip of every spike in a photo.

    A spike may lie at any angle, among rulers, tags and charts, and beside others that it touches. It must
    be at least 4% as long as the photo.

    Parameters
    ----------
    image : (H, W, 3) uint8
        RGB.
    folder : Path, optional
        A finder made by the notebook ``models/finder``. By default the shipped one.

    Returns
    -------
    Search

    Examples
    --------
    >>> from wheatnb.simulate import spike_photo
    >>> search = search_spikes(spike_photo(n_spikes=2, clutter=True, size=700).image)
    >>> [spike.status for spike in search.spikes]
    ['ok', 'ok']
    """
    if min(image.shape[:2]) < _FEWEST_PIXELS:
        return Search([], False)
    photo = _Photo(image, Path(folder))
    overviews = [photo.overview(side) for side in sorted({min(side, photo.size.max()) for side in SIDES})]
    shortest = max(0.03 * photo.size.max(), _FEWEST_PIXELS)
    waiting = sorted((one for look in overviews for one in look.spikes()), key=lambda one: one.score)
    tried: list[FoundSpike] = []
    found: list[FoundSpike] = []
    while waiting and len(tried) < MOST_LOOKS:
        guess = waiting.pop()
        if guess.length < shortest or any(_same(guess, other) for other in (*found, *tried)):
            continue
        if any(_repeats(guess, other) and guess.length < other.length for other in found):
            continue
        tried.append(guess)
        spike, neighbours = photo.examine(guess)
        waiting[:0] = [other for other in neighbours if other.score >= SURE]
        if spike and spike.length >= shortest:
            found.append(spike)
    spikes: list[FoundSpike] = []
    for spike in sorted(found, key=lambda one: -one.score * one.length):
        if not any(_repeats(spike, other) or _repeats(other, spike) for other in spikes):
            spikes.append(spike)
    canopy = False
    if np.mean([look.chance(planes.CROP).mean() for look in overviews[1:] or overviews]) > _FIELD:
        spikes = _standing_out(spikes, photo, overviews[:2][-1])
        canopy = not spikes
    # What is much shorter than the clearest spike is chaff.
    spikes = mark_tangles([one for one in spikes if one.length > 0.25 * spikes[0].length])
    return Search([spikes[i] for i in reading_order([spike.axis[[0, -1]] for spike in spikes])], canopy)


def close_look(image: np.ndarray, spike: FoundSpike) -> Look:
    """Run the finder's network on one spike, to show how it works.

    Parameters
    ----------
    image : (H, W, 3) uint8
    spike : FoundSpike

    Returns
    -------
    Look
        With the upright ``picture`` that the network saw, and its ``maps``.
    """
    return _Photo(image, SHIPPED).close_look(spike)


def _same(one: FoundSpike, other: FoundSpike) -> bool:
    return _repeats(one, other) and abs(np.log(one.length / other.length)) < 0.25


def _standing_out(spikes: list[FoundSpike], photo: _Photo, overview: Look) -> list[FoundSpike]:
    """The spikes that a photo of a field is meant to show: those on a card, or one that is held close."""
    field = overview.chance(planes.CROP)
    cells = overview.to_photo(np.argwhere(np.ones_like(field))[:, ::-1] + 0.5)
    behind = [field.ravel()[spike.distance(cells) < 2] for spike in spikes]
    spikes = [
        replace(one, in_field=bool(own.sum() >= 0.25 * len(own)))
        for one, own in zip(spikes, behind, strict=True)
    ]
    clear = [spike for spike in spikes if spike.score >= _CLEAR and spike.status != CUT]
    ears = overview.body()
    on_card = [spike.distance(ears) < 0.8 for spike in clear if not spike.in_field]
    if np.any(on_card, axis=0).sum() > 0.5 * len(ears):
        return [spike for spike in spikes if not spike.in_field]
    for spike in clear:
        # The further a spike is from the middle of the photo, the larger its share of all ears must be.
        away, own = np.abs(spike.middle / photo.size - 0.5).max(), (spike.distance(ears) < 0.8).sum()
        if spike.length > 0.3 * photo.size.max() and away < 0.25 and own > (0.05 + 1.8 * away) * len(ears):
            return [spike]
    return []
