"""Simulated photos of spikes: on the framed board, on cluttered backgrounds, and in close-up."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from wheatnb.data.shapes import Shape
from wheatnb.errors import InputError
from wheatnb.simulate.spikes.anatomy import (
    AWN,
    STAGES,
    VARIETIES,
    Spike,
    grow_spike,
    pose_spike,
    random_form,
    variety_form,
)
from wheatnb.simulate.spikes.render import paint_spike, random_look, stage_look

BACKGROUNDS = {
    "board": (22, 22, 25),
    "black": (14, 14, 16),
    "blue": (10, 112, 170),
    "grey": (118, 114, 110),
    "white": (222, 226, 238),
}
VIEWS = {"frontal": 90.0, "side": 0.0}  # roll about the rachis, in degrees
FRAMED = ("board", "white")
FRAME_MM = 150.0
_FINE = 2  # scenes are drawn this much larger, then reduced, which smooths their edges


@dataclass(frozen=True)
class SpikePhoto:
    """A simulated photo and its truth. Coordinates are (x, y), and the first pixel spans 0 to 1.

    Attributes
    ----------
    image : (H, W, 3) uint8
    shapes : list of Shape
        The spikelets that the view counts, from base to tip, with ``grains`` and ``spike`` (from 1).
    spikes : list of dict
        Per spike: ``spikelets`` and ``grains`` in view, ``threshed_grains`` and ``total_spikelets`` of
        both rows, ``sterile_basal`` in view, and ``length_mm`` without awns.
    corners : (4, 2) float or None
        The inner corners of the 150 mm frame, clockwise from the top left; None where there is no frame.
    homography : (3, 3) float
        From millimetres on the board, with the origin at the frame's inner top left, to the photo.
    """

    image: np.ndarray
    shapes: list[Shape]
    spikes: list[dict[str, Any]]
    corners: np.ndarray | None
    homography: np.ndarray


def spike_photo(
    seed: int = 0,
    *,
    variety: str = "Z618",
    stage: str = "lfs",
    view: str = "frontal",
    background: str = "board",
    size: int = 1200,
    tilt: float = 10.0,
    n_spikes: int = 1,
    turn: float = 0.0,
    clutter: bool = False,
    vigour: float = 0.0,
) -> SpikePhoto:
    """Simulate one photo.

    Parameters
    ----------
    variety : {"Z618", "Y19", "S8"}
        Plump with short awns; dense with moderate awns; sparse with long awns.
    stage : {"efs", "lfs", "ms"}
        Early filling, late filling or mature.
    view : {"frontal", "side"}
        The frontal view shows, and labels, one row of spikelets; the side view both.
    background : {"board", "black", "blue", "grey", "white"}
        ``board`` is black with a white frame, ``white`` is paper with a dark one, and the rest have none.
    size : int
        Side of the square photo in pixels.
    tilt : float
        Degrees between the camera's axis and the board's normal, in a random direction.
    n_spikes : int
        Spikes side by side, 0 to 4.
    turn : float
        Degrees by which the spikes are turned clockwise about the middle of the board.
    clutter : bool
        Add a tag, a colour chart, a wooden ruler and chaff.
    vigour : float
        What the plot adds to spikelet and grain numbers, about -1 to 1.

    Returns
    -------
    SpikePhoto

    Examples
    --------
    >>> photo = spike_photo(0, view="side", size=400)
    >>> len(photo.shapes) == photo.spikes[0]["total_spikelets"]
    True
    """
    if background not in BACKGROUNDS or view not in VIEWS or not 0 <= n_spikes <= 4:
        raise InputError(
            f"Cannot simulate {n_spikes} spikes in {view!r} view on {background!r}: "
            f"choose 0 to 4 spikes, a view from {list(VIEWS)} and a background from {list(BACKGROUNDS)}."
        )
    rng = np.random.default_rng(seed)
    homography = _camera(size, tilt, 290 if clutter else 205, rng)
    to_canvas = np.diag([_FINE, _FINE, 1.0]) @ homography
    canvas = _backdrop((size * _FINE, size * _FINE), BACKGROUNDS[background], 0.05, rng)
    framed = background in FRAMED
    if framed:
        line, ink = (5.0, (238, 238, 234)) if background == "board" else (1.0, (35, 38, 50))
        for x, y in ((-line, -line), (-line, FRAME_MM)):
            _fill(canvas, to_canvas, (x, y, FRAME_MM + 2 * line, line), ink)
            _fill(canvas, to_canvas, (y, x, line, FRAME_MM + 2 * line), ink)
    if clutter:
        _add_clutter(canvas, to_canvas, rng)

    shapes: list[Shape] = []
    spikes = []
    turning = np.vstack([cv2.getRotationMatrix2D((FRAME_MM / 2,) * 2, -turn, 1), (0, 0, 1)])
    for number in range(1, n_spikes + 1):
        spike = grow_spike(variety_form(variety, stage, rng, vigour), rng)
        sway = 1 / n_spikes
        spike = pose_spike(
            spike, VIEWS[view] + rng.normal(0, 6), rng.normal(0, 7 * sway), rng.normal(0, 3 * sway)
        )
        x = FRAME_MM * (number - 0.5) / n_spikes + rng.normal(0, 5 * sway)
        y = min(FRAME_MM / 2 + spike.length / 2 + rng.uniform(8, 22), FRAME_MM - 8)
        place = to_canvas @ turning @ np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
        seen = _spikelets(spike, paint_spike(canvas, spike, stage_look(stage, rng), place, rng), view, number)
        grains = np.array([shape.grains for shape in seen], int)
        shapes += seen
        spikes.append(
            {
                "spikelets": len(seen),
                "grains": int(grains.sum()),
                "total_spikelets": len(spike.grains),
                "threshed_grains": int(spike.grains.sum()),
                "sterile_basal": int((grains.cumsum() == 0).sum()),
                "length_mm": round(spike.length, 1),
            }
        )
    image = _expose(canvas, rng, blur=rng.uniform(0.3, 0.7), noise=2.0, gain=rng.normal(1, 0.04))
    corners = _project(homography, (0, 0, FRAME_MM, FRAME_MM)) if framed else None
    return SpikePhoto(image, shapes, spikes, corners, homography)


def spike_close_up(
    seed: int, height: int = 512, named: bool = False, behind: np.ndarray | None = None
) -> tuple[np.ndarray, list[Shape]]:
    """Simulate an upright spike that fills a narrow photo, with random form, light and background.

    This is what the shipped spikelet model learns from. Two in three are side views.

    Parameters
    ----------
    seed : int
    height : int
        Of the photo, in pixels.
    named : bool
        Draw one of paper 2's varieties at one of its stages instead, two in three from the front.
        The spikelets are then labelled with both, such as ``Z618_efs``.
    behind : (H, W, 3) uint8, optional
        A picture, such as a canopy, of which a part takes the place of the plain board.

    Returns
    -------
    image : (height, W, 3) uint8
    shapes : list of Shape
    """
    rng = np.random.default_rng(seed)
    view = "side" if rng.random() < (0.35 if named else 0.65) else "frontal"
    if named:
        variety, stage = str(rng.choice(list(VARIETIES))), str(rng.choice(STAGES))
        form, look = variety_form(variety, stage, rng, rng.normal(0, 0.7)), stage_look(stage, rng)
    else:
        form, look = random_form(rng, frontal=view == "frontal"), random_look(rng)
    spike = grow_spike(form, rng, stem=rng.uniform(3, 15) if rng.random() < 0.12 else 60)
    bend = rng.normal(0, 14 if rng.random() < 0.8 else 35)
    if rng.random() < 0.2:  # A lamp at one side leaves the other row in shade.
        light = (rng.choice((-1, 1)) * rng.uniform(0.6, 1.4), rng.normal(-0.3, 0.4), 0.7)
        look = replace(look, light=light, ambient=rng.uniform(0.2, 0.5))
    spike = pose_spike(
        spike, VIEWS[view] + rng.triangular(-40, 0, 40) * (0.5 if named else 1), bend, -bend / 2
    )
    body = spike.vertices[(spike.owner >= 0) & (spike.organ != AWN)][..., :2].reshape(-1, 2)
    extent = np.ptp(body, axis=0)
    scale = _FINE * height / (1.45 * extent[1])
    shape = np.array([height, round(max(2.2 * extent[0], 0.4 * extent[1]) * scale / _FINE)]) * _FINE
    shift = shape[::-1] * (0.5, 0.48) - scale * (body.min(0) + extent / 2)
    to_canvas = np.array([[scale, 0, shift[0]], [0, scale, shift[1]], [0, 0, 1]])

    colours = [*BACKGROUNDS.values(), (175, 185, 230), tuple(rng.uniform(0, 255, 3))]
    colour = np.array(colours[rng.choice(len(colours), p=(0.2, 0.25, 0.13, 0.1, 0.1, 0.1, 0.12))])
    canvas = _backdrop(tuple(shape), colour * rng.uniform(0.7, 1.15), rng.uniform(0, 0.2), rng)
    if behind is not None:
        canvas = _part_of(behind, tuple(shape), rng)
    for _ in range(rng.poisson(0.7)):  # the edge of a tag, chart, frame or clip
        box = (
            rng.choice((-1, 1)) * rng.uniform(18, 35) - 8,
            rng.uniform(-130, 30),
            *rng.uniform(2, (16, 60)),
        )
        _fill(canvas, to_canvas, box, rng.uniform(0, 255, 3) if rng.random() < 0.5 else (235, 235, 230))
    _add_chaff(canvas, to_canvas, rng.uniform((-25, -120), (25, 25), (rng.integers(25), 2)), rng)
    shapes = _spikelets(spike, paint_spike(canvas, spike, look, to_canvas, rng), view, 1)
    image = _expose(canvas, rng, rng.triangular(0.2, 0.4, 1.5), rng.uniform(0, 5), rng.uniform(0.85, 1.12))
    if named:
        return image, [replace(shape, label=f"{variety}_{stage}") for shape in shapes]
    if rng.random() < 0.5:  # a phone that exposes for a dark board lifts the spike towards white
        level = np.linspace(0, 1, 256)
        curve = level + rng.uniform(0.3, 1.4) * level**1.5 * (1 - level)
        image = cv2.LUT(image, np.clip(curve * 255, 0, 255).astype(np.uint8))
    for radius in (1.5, 8):  # phones sharpen edges and raise local contrast
        amount = max(rng.uniform(-0.6, 0.8), 0)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), radius), -amount, 0)
    return image, shapes


def _spikelets(spike: Spike, outlines: dict[int, np.ndarray], view: str, number: int) -> list[Shape]:
    return [
        Shape(outline / _FINE, grains=int(spike.grains[rank]), spike=number)
        for rank, outline in outlines.items()
        if view == "side" or spike.row[rank] >= 0
    ]


def _camera(size: int, tilt: float, field: float, rng: np.random.Generator) -> np.ndarray:
    """Homography of a pinhole camera that sees ``field`` mm of the board across the photo."""
    heading = rng.uniform(0, 2 * np.pi)
    rotation = cv2.Rodrigues(np.radians(tilt) * np.array([np.cos(heading), np.sin(heading), 0]))[0]
    rotation = rotation @ cv2.Rodrigues(np.array([0, 0, rng.normal(0, 0.035)]))[0]
    focal, distance = 1.2 * size, 1.2 * field * (1 + tilt / 300)
    position = (*rng.normal(0, 2, 2), distance) - rotation @ (FRAME_MM / 2, FRAME_MM / 2, 0)
    return (
        np.array([[focal, 0, size / 2], [0, focal, size / 2], [0, 0, 1]]) @ np.c_[rotation[:, :2], position]
    )


def _backdrop(shape: tuple[int, ...], colour: Any, unevenness: float, rng: np.random.Generator) -> np.ndarray:
    light = cv2.resize(rng.normal(1, unevenness, (3, 3)), (48, 48), interpolation=cv2.INTER_CUBIC)
    return cv2.resize(np.clip(light[..., None] * colour, 0, 255).astype(np.uint8), shape[::-1])


def _part_of(picture: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A random part of a picture, enlarged to `shape`, and often out of focus."""
    zoom = max(np.divide(shape, picture.shape[:2])) * np.exp(rng.uniform(0, 1.4))
    height, width = np.divide(shape, zoom).astype(int)
    top, left = rng.integers(np.subtract(picture.shape[:2], (height, width)) + 1)
    part = picture[top : top + height, left : left + width]
    soft = cv2.GaussianBlur(part, (0, 0), max(rng.uniform(-6, 10) / zoom, 0.3))
    return cv2.convertScaleAbs(cv2.resize(soft, shape[::-1]), alpha=rng.uniform(0.6, 1.3))


def _project(homography: np.ndarray, box: tuple[float, ...]) -> np.ndarray:
    x, y, width, height = box
    corners = np.array([[(x, y), (x + width, y), (x + width, y + height), (x, y + height)]], float)
    return cv2.perspectiveTransform(corners, homography)[0]


def _fill(canvas: np.ndarray, to_canvas: np.ndarray, box: tuple[float, ...], colour: Any) -> None:
    corners = np.round((_project(to_canvas, box) - 0.5) * 16).astype(np.int32)
    cv2.fillConvexPoly(canvas, corners, [float(value) for value in colour], cv2.LINE_8, 4)


def _add_clutter(canvas: np.ndarray, to_canvas: np.ndarray, rng: np.random.Generator) -> None:
    top = rng.uniform(55, 85)
    _fill(canvas, to_canvas, (-52, top, 42, 62), (45, 45, 48))
    for patch in range(24):
        hsv = np.array(
            [[(patch * 53 % 180, rng.uniform(90, 230) * (patch % 4 < 3), rng.uniform(110, 245))]], np.uint8
        )
        box = (-50 + patch % 4 * 10, top + 2 + patch // 4 * 10, 8, 8)
        _fill(canvas, to_canvas, box, cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0])
    _fill(canvas, to_canvas, (-50, 5, 38, 24), (240, 236, 222))
    x, y = _project(to_canvas, (-47, 21, 1, 1))[0].astype(int)
    text, weight = f"P{rng.integers(100, 999)}", len(canvas) / 900
    cv2.putText(
        canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, weight, (30, 30, 60), max(round(2 * weight), 1)
    )
    _fill(canvas, to_canvas, (170, 20, 16, 110), (214, 180, 110))
    for mark in range(21):
        _fill(canvas, to_canvas, (170, 25 + 5 * mark, 4 if mark % 2 else 7, 0.4), (40, 30, 20))
    _add_chaff(canvas, to_canvas, rng.uniform(-40, 190, (25, 2)), rng)


def _add_chaff(
    canvas: np.ndarray, to_canvas: np.ndarray, places: np.ndarray, rng: np.random.Generator
) -> None:
    for x, y in places:
        box = (x, y, *rng.permutation([rng.uniform(0.1, 0.5), rng.exponential(1.2)]))
        _fill(canvas, to_canvas, box, np.array([225, 205, 150]) * rng.uniform(0.4, 1))


def _expose(
    canvas: np.ndarray, rng: np.random.Generator, blur: float, noise: float, gain: float
) -> np.ndarray:
    image = cv2.resize(canvas, None, fx=1 / _FINE, fy=1 / _FINE, interpolation=cv2.INTER_AREA)
    grain = cv2.merge([rng.standard_normal(image.shape[:2], np.float32)] * 3)
    return cv2.addWeighted(cv2.GaussianBlur(image, (0, 0), blur), gain, grain, noise, 0, dtype=cv2.CV_8U)
