"""Spikes with no background, simulated or cut from photos, ready to be laid into a scene."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from wheatnb.data.images import shrink
from wheatnb.simulate.spikes.anatomy import grow_spike, pose_spike, random_form
from wheatnb.simulate.spikes.render import paint_spike, random_look
from wheatnb.spikes.segmenter.upright import crop_around

LENGTH = 256  # of a cut-out's body, in pixels
AXIS_POINTS = 25


def pyramid(picture: np.ndarray) -> list[np.ndarray]:
    """A picture at its own size and at five halvings, so that it can be reduced without aliasing."""
    levels = [
        cv2.copyMakeBorder(picture, 0, -len(picture) % 32, 0, -picture.shape[1] % 32, cv2.BORDER_CONSTANT)
    ]
    for _ in range(5):
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


@dataclass(frozen=True)
class Cutout:
    """One upright spike, whose body is `LENGTH` pixels long.

    Attributes
    ----------
    pictures, bodies : list of uint8 arrays
        The `pyramid` of its RGBA picture, with the colours multiplied by alpha, and of its body's mask.
    axis : (AXIS_POINTS, 2) float
        The middle line of the body, from base to tip.
    width : float
        The body's mean width.
    awns : float
        How far the awns reach beyond the tip, as a share of the body's length; NaN if that is not known.
    directed : bool
        Whether it is known which end is the base.
    spikelets : int or None
        How many spikelets it has, if that is known and both rows are in view.
    """

    pictures: list[np.ndarray]
    bodies: list[np.ndarray]
    axis: np.ndarray
    width: float
    awns: float
    directed: bool = True
    spikelets: int | None = None


def middle_line(body: np.ndarray) -> np.ndarray:
    """A smooth curve through the mask of an upright body, as (AXIS_POINTS, 2) points from the bottom up."""
    rows, columns = np.nonzero(body)
    y = np.linspace(rows.max() + 0.5, rows.min() - 0.5, AXIS_POINTS)
    return np.c_[np.polyval(np.polyfit(rows, columns, 3), y), y] + 0.5


def _cutout(picture: np.ndarray, body: np.ndarray) -> Cutout:
    left, top, width, height = cv2.boundingRect((picture[..., 3] > 30).view(np.uint8))
    zoom = LENGTH / np.ptp(np.flatnonzero(body.any(axis=1)))
    picture, mask = (
        cv2.resize(plane[top : top + height, left : left + width], None, None, zoom, zoom, cv2.INTER_AREA)
        for plane in (picture, body.astype(np.uint8) * 255)
    )
    axis = middle_line(mask > 127)
    return Cutout(
        pyramid(picture), pyramid(mask), axis, float(mask.sum() / 255 / LENGTH), axis[-1, 1] / LENGTH
    )


def _disc(diameter: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(diameter / 2) * 2 + 1,) * 2)


def _largest(mask: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()


def simulated_cutout(seed: int, roll: float | None = None) -> Cutout:
    """A simulated spike of any form and colour.

    Parameters
    ----------
    seed : int
    roll : float, optional
        Degrees about the rachis: 0 is the side view and 90 the frontal one. By default any.

    Returns
    -------
    Cutout
    """
    rng = np.random.default_rng([15, seed])
    if roll is None:
        roll = rng.choice((rng.normal(0, 15), rng.normal(90, 15), rng.uniform(0, 90)))
    form = random_form(rng, frontal=roll > 45)
    awn = rng.choice((rng.uniform(0.5, 8), rng.uniform(8, 40), rng.uniform(40, 110)), p=(0.2, 0.2, 0.6))
    form = replace(form, awn=awn, awn_radius=form.awn_radius * rng.uniform(0.6, 1.1))
    kind = rng.random()
    if kind < 0.15:  # stout awns that lie along the spike, as in durum and emmer
        form = replace(
            form, awn=rng.uniform(60, 130), awn_radius=rng.uniform(0.4, 0.7), awn_spread=rng.uniform(-2, 4)
        )
    elif kind < 0.25:  # long and lax, as spelt is
        form = replace(form, pitch=rng.uniform(5.5, 7.5), lean=rng.uniform(6, 18))
    elif kind < 0.3:  # short and thick, as club wheat is
        form = replace(form, pitch=rng.uniform(1.8, 2.8), lean=rng.uniform(30, 55))
    bend = rng.normal(0, 14 if rng.random() < 0.85 else 35)
    spike = grow_spike(form, rng, stem=rng.uniform(2, 15) if rng.random() < 0.25 else rng.uniform(15, 130))
    spike = pose_spike(spike, roll, bend, -bend / 2)
    points, zoom = spike.vertices[..., :2].reshape(-1, 2), 1.7 * LENGTH / spike.length
    x, y = 2 - zoom * points.min(axis=0)
    canvas = np.zeros((*(zoom * np.ptp(points, axis=0)[::-1] + 4).astype(int), 3), np.uint8)
    outlines = paint_spike(
        canvas, spike, random_look(rng), np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]]), rng
    )
    body = np.zeros(canvas.shape[:2], np.uint8)
    for outline in outlines.values():
        cv2.fillPoly(body, [outline.astype(np.int32)], 1)
    alpha = 255 - cv2.inRange(canvas, (0, 0, 0), (0, 0, 0))
    body = cv2.morphologyEx(body, cv2.MORPH_CLOSE, _disc(0.05 * LENGTH)) > 0
    cutout = _cutout(np.dstack([canvas, alpha]), body)
    return replace(cutout, spikelets=len(outlines)) if abs(roll) < 25 else cutout


def photo_cutout(image: np.ndarray) -> Cutout:
    """Cut out the one upright spike of a photo on black or on white paper.

    Parameters
    ----------
    image : (H, W, 3) uint8
        RGB, with the tip at the top and nothing else in it that is yellow or green.

    Returns
    -------
    Cutout
    """
    image = shrink(np.ascontiguousarray(image), 1400)
    board = cv2.resize(cv2.medianBlur(shrink(image, 100), 31), image.shape[1::-1]).astype(np.float32)
    red, green, blue = cv2.split(image - board)
    dark = board.mean() < 100
    contrast = red / 70 if dark else ((red + green) / 2 - blue) / 60
    alpha = np.clip(1.25 * contrast - 0.25, 0, 1)
    alpha *= _largest(cv2.dilate((alpha > 0.15).view(np.uint8), _disc(5)))
    # On black, the shade between the spikelets is as dark as the board.
    solid = cv2.morphologyEx((alpha > 0.6).view(np.uint8), cv2.MORPH_CLOSE, _disc(17 if dark else 3))
    thickest = 2 * cv2.distanceTransform(solid, cv2.DIST_L2, 3).max()
    body = _largest(cv2.morphologyEx(solid, cv2.MORPH_OPEN, _disc(0.3 * thickest)))
    alpha = np.maximum(alpha, cv2.erode(body.view(np.uint8), _disc(5)))[..., None]
    colour = np.clip(image - (1 - alpha) * board, 0, 255 * alpha)
    return _cutout(np.dstack([colour, 255 * alpha]).astype(np.uint8), body)


def whole_ears(ears: np.ndarray) -> list[np.ndarray]:
    """The mask of each ear that lies alone, at full length and away from the border, in a mask of ears."""
    count, labels = cv2.connectedComponents(ears.astype(np.uint8))
    whole = []
    for ear in (labels == label for label in range(1, count)):
        points = cv2.findNonZero(ear.view(np.uint8)).reshape(-1, 2)
        length = max(cv2.minAreaRect(points)[1])
        inside = points.min() > 0 and (points.max(axis=0) < np.subtract(ears.shape[::-1], 1)).all()
        convex = len(points) > 0.8 * cv2.contourArea(cv2.convexHull(points))
        if inside and convex and length > 60 and length**2 > 3.6 * len(points):
            whole.append(ear)
    return whole


def ear_cutouts(image: np.ndarray, ears: np.ndarray) -> list[Cutout]:
    """Cut the whole ears out of a canopy photo.

    Parameters
    ----------
    image : (H, W, 3) uint8
    ears : (H, W) bool
        The photo's mask of ears.

    Returns
    -------
    list of Cutout
        A mask does not show the awns, nor which end is the base.
    """
    cutouts = []
    for ear in whole_ears(ears):
        crop = crop_around(np.argwhere(ear)[:, ::-1] + 0.5)
        size = crop.scaled(*[1.2 * LENGTH / crop.height] * 2).size
        alpha = crop.cut(ear.astype(np.uint8) * 255, size)
        picture = np.dstack([crop.cut(image, size) * (alpha[..., None] / 255), alpha]).astype(np.uint8)
        grey = cv2.resize(picture, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
        core = cv2.erode(grey[..., 3], _disc(3)) == 255
        if np.abs(cv2.Laplacian(grey[..., 1], cv2.CV_32F))[core].mean() > 30:  # Its spikelets show.
            cutouts.append(replace(_cutout(picture, alpha > 127), awns=np.nan, directed=False))
    return cutouts


def with_awns(cutout: Cutout, seed: int) -> Cutout:
    """Give an awnless cut-out another colour, a stem and mostly awns, so that real texture has them too.

    Parameters
    ----------
    cutout : Cutout
    seed : int

    Returns
    -------
    Cutout
    """
    rng = np.random.default_rng([16, seed])
    margin = LENGTH + 32
    spike, body = (
        cv2.resize(cv2.copyMakeBorder(levels[0], *[margin] * 4, cv2.BORDER_CONSTANT), None, fx=2, fy=2)
        for levels in (cutout.pictures, cutout.bodies)
    )
    shade = (spike[..., :3] / np.maximum(spike[..., 3:], np.float32(1))) ** np.float32(rng.uniform(0.4, 1))
    leaning = rng.choice([(1, 1, 1), (1, 1.1, 0.9), (0.8, 1.15, 0.7), (0.8, 1.1, 1.05)])  # ripe to green
    spike[..., :3] = np.minimum(shade * leaning, 1) * spike[..., 3:]
    axis, colour = 2 * (cutout.axis + margin), spike[body > 250][:, :3].mean(axis=0)
    behind, front, t = np.zeros_like(spike), np.zeros_like(spike), np.linspace(0, 1, 8)[:, None]

    def draw(layer: np.ndarray, start: np.ndarray, angle: float, length: float, thickness: int) -> None:
        line = start + length * (t * (np.sin(angle), -np.cos(angle)) + t**2 * (rng.normal(0, 0.07), 0))
        ink = (*np.clip(colour * rng.uniform(0.8, 1.35), 0, 255), 255)
        cv2.polylines(layer, [line[:5].astype(np.int32)], False, ink, thickness + 1)
        cv2.polylines(layer, [line.astype(np.int32)], False, ink, thickness)

    foot = np.argwhere(body > 127)[-40:].mean(axis=0)[::-1]
    draw(behind, foot - (0, 8), np.pi + rng.normal(0, 0.1), rng.uniform(60, 500), int(rng.integers(8, 15)))
    reach, spread = rng.uniform(100, 480), rng.uniform(0.05, 0.5)
    for _ in range(rng.integers(15, 60) if rng.random() < 0.8 else 0):
        rank, side = rng.integers(3, AXIS_POINTS), rng.uniform(-1, 1)
        length = reach * min(0.2 + rank / 12, 1) * rng.uniform(0.6, 1.1)
        start = axis[rank] + (0.8 * side * cutout.width, 0)
        draw(front if rng.random() < 0.4 else behind, start, spread * side + rng.normal(0, 0.05), length, 1)
    for layer in (spike, front):
        behind = cv2.add(layer, cv2.multiply(behind, cv2.merge([255 - layer[..., 3]] * 4), scale=1 / 255))
    dressed = _cutout(behind, body > 127)
    return dressed if cutout.directed else replace(dressed, directed=False)


def bent(cutout: Cutout, seed: int) -> Cutout:
    """Bend a cut-out sideways, along its whole length or sharply at one place, as spikes dry.

    Parameters
    ----------
    cutout : Cutout
    seed : int

    Returns
    -------
    Cutout
    """
    rng = np.random.default_rng([17, seed])
    height = len(cutout.pictures[0])
    base, tip = cutout.axis[[0, -1], 1].astype(int).clip(0, height - 1)
    along = (base - np.arange(height)) / LENGTH
    turns = np.tanh((along - rng.uniform(0.15, 0.7)) / rng.uniform(0.1, 0.6))
    turns *= rng.choice((-1, 1)) * np.radians(rng.uniform(25, 85)) / (turns[tip] - turns[base])
    turns -= turns[tip:base].mean()
    # Each row is laid across the new middle line, and the rows in between are filled in.
    heading = np.c_[np.sin(turns), -np.cos(turns)]
    line = -np.cumsum(heading, axis=0)
    line += LENGTH + 32 - line.min(axis=0)
    size = (line.max(axis=0) + LENGTH + 32).astype(int)
    places = np.indices(size[::-1] // 4)[::-1].reshape(2, -1).T * 4 + 1.5
    rows = KDTree(line).query(places)[1]
    away = places - line[rows]
    source = np.c_[
        cutout.axis[:, 0].mean() + (away * heading[rows, ::-1] * (-1, 1)).sum(axis=1),
        rows - (away * heading[rows]).sum(axis=1),
    ]
    source = cv2.resize(source.reshape(*size[::-1] // 4, 2).astype(np.float32), None, fx=4, fy=4)
    picture, body = (
        cv2.remap(levels[0], source, None, cv2.INTER_LINEAR) for levels in (cutout.pictures, cutout.bodies)
    )
    return replace(_cutout(picture, body > 127), awns=np.nan, directed=cutout.directed)
