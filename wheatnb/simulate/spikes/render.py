"""Paint a three-dimensional spike onto a canvas, and read its spikelets' outlines from the depth buffer."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from wheatnb.simulate.spikes.anatomy import AWN, GLUME, RINGS, SIDES, STEM, Spike

Colour = tuple[float, float, float]
_BOARD_DEPTH = -7.0


@dataclass(frozen=True)
class Look:
    """Colours (RGB, 0 to 1), surface and light of one spike."""

    body: Colour
    pale: Colour  # the bleached belly and tip of a bract
    awn: Colour
    veins: float = 0.1
    wrinkles: float = 0.15
    mottle: float = 0.05
    patchiness: float = 0.04  # how much bracts differ in brightness
    gloss: float = 0.1
    ambient: float = 0.55
    crevices: float = 0.7
    light: tuple[float, float, float] = (-0.3, -0.4, 0.85)


_STAGE_COLOURS = {
    "efs": ((0.42, 0.58, 0.20), (0.74, 0.82, 0.55), (0.50, 0.62, 0.24)),
    "lfs": ((0.66, 0.66, 0.24), (0.86, 0.83, 0.54), (0.74, 0.68, 0.30)),
    "ms": ((0.84, 0.68, 0.36), (0.95, 0.86, 0.62), (0.90, 0.77, 0.48)),
}
_MORE_COLOURS = (
    ((0.90, 0.80, 0.50), (0.98, 0.93, 0.72), (0.95, 0.88, 0.62)),  # bleached straw
    ((0.88, 0.80, 0.42), (0.96, 0.88, 0.68), (0.93, 0.86, 0.58)),  # straw, still yellow at the base
    ((0.74, 0.52, 0.30), (0.90, 0.74, 0.55), (0.76, 0.56, 0.34)),  # red chaff
    ((0.45, 0.36, 0.25), (0.78, 0.66, 0.48), (0.18, 0.15, 0.12)),  # black awns
)


def stage_look(stage: str, rng: np.random.Generator) -> Look:
    """Draw the look of a spike at ``stage`` (efs, lfs or ms) in open daylight."""
    body, pale, awn = np.array(_STAGE_COLOURS[stage]) * rng.normal(1, 0.025, 3)
    light = (rng.normal(0, 0.25), rng.normal(-0.3, 0.2), 0.85)
    return Look(tuple(body), tuple(pale), tuple(awn), wrinkles=0.25 if stage == "ms" else 0.12, light=light)


def random_look(rng: np.random.Generator) -> Look:
    """Draw any colour from green to black chaff, and any surface and light."""
    palettes = np.array([*_STAGE_COLOURS.values(), *_MORE_COLOURS])
    first, second = palettes[rng.choice(len(palettes), 2, p=(0.14, 0.12, 0.18, 0.24, 0.18, 0.1, 0.04))]
    body, pale, awn = (first + rng.uniform(0, 0.5) * (second - first)) * rng.normal(1, 0.03, (3, 3))
    return Look(
        tuple(body),
        tuple(body + rng.uniform(0.2, 1.2) * (pale - body)),
        tuple(awn),
        veins=rng.uniform(0, 0.2),
        wrinkles=rng.uniform(0.05, 0.7),
        mottle=rng.uniform(0.01, 0.1),
        patchiness=rng.uniform(0.01, 0.09),
        gloss=rng.uniform(0, 0.22),
        ambient=rng.uniform(0.4, 0.85),
        crevices=rng.uniform(0.15, 1.0),
        light=(rng.normal(0, 0.45), rng.normal(0, 0.45), 0.85),
    )


def paint_spike(
    canvas: np.ndarray, spike: Spike, look: Look, to_canvas: np.ndarray, rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """Paint a posed spike and its shadow, in place.

    Parameters
    ----------
    canvas : (H, W, 3) uint8
    to_canvas : (3, 3) float
        Homography from the spike's millimetres to the canvas, whose first pixel spans 0 to 1.

    Returns
    -------
    dict
        For each visible spikelet's rank, its (N, 2) outline on the canvas. Awns that cross it do not cut it.
    """
    flat = cv2.perspectiveTransform(spike.vertices[..., :2].reshape(1, -1, 2), to_canvas)
    xy = flat.reshape(*spike.vertices.shape[:3], 2)
    scale = float(np.sqrt(xy[spike.organ == GLUME].var((0, 1, 2)).sum()))
    scale /= np.sqrt(spike.vertices[spike.organ == GLUME][..., :2].var((0, 1, 2)).sum())
    low = np.maximum(flat[0].min(0) - 6 * scale, 0).astype(int)
    high = np.minimum(flat[0].max(0) + 6 * scale, canvas.shape[1::-1]).astype(int)
    if (high <= low).any():
        return {}
    window = canvas[low[1] : high[1], low[0] : high[0]]

    normals = np.cross(np.gradient(spike.vertices, axis=1), np.gradient(spike.vertices, axis=2))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-9
    mesh = np.concatenate([xy - low, spike.vertices[..., 2:], normals], -1).astype(np.float32)
    depth = np.full(window.shape[:2], -np.inf, np.float32)
    tube = np.full(window.shape[:2], -1, np.int16)
    surface = np.empty((*window.shape[:2], 5), np.float32)
    _rasterise(mesh, np.flatnonzero(spike.organ != AWN), depth, tube, surface)
    outlines = _outlines(np.r_[spike.owner + 1, 0].astype(np.uint8)[tube], xy - low, spike, scale)
    _rasterise(mesh, np.flatnonzero(spike.organ == AWN), depth, tube, surface)
    _shade(window, spike, look, np.maximum(depth, np.float32(_BOARD_DEPTH)), tube, surface, scale, rng)
    return {rank: outline + low for rank, outline in outlines.items()}


@numba.njit(cache=True, nogil=True, fastmath={"contract", "arcp"})
def _rasterise(
    mesh: np.ndarray, chosen: np.ndarray, depth: np.ndarray, tube: np.ndarray, surface: np.ndarray
) -> None:
    """Keep, per pixel, the nearest tube, its normal, and the position along and around it."""
    height, width = depth.shape
    for k in chosen:
        for cell in range((RINGS - 1) * SIDES * 2):
            half, i, j = cell % 2, cell // 2 // SIDES, cell // 2 % SIDES
            a, b, c = mesh[k, i + half, j + half], mesh[k, i + 1, j], mesh[k, i, j + 1]
            area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
            if abs(area) < 1e-6:
                continue
            left, right = max(int(min(a[0], b[0], c[0])), 0), min(int(max(a[0], b[0], c[0])) + 1, width)
            for y in range(max(int(min(a[1], b[1], c[1])), 0), min(int(max(a[1], b[1], c[1])) + 1, height)):
                for x in range(left, right):
                    dx, dy = x + 0.5 - a[0], y + 0.5 - a[1]
                    u = (dx * (c[1] - a[1]) - dy * (c[0] - a[0])) / area
                    v = (dy * (b[0] - a[0]) - dx * (b[1] - a[1])) / area
                    w = 1 - u - v
                    z = w * a[2] + u * b[2] + v * c[2]
                    if min(u, v, w) < -1e-4 or z <= depth[y, x]:
                        continue
                    depth[y, x], tube[y, x] = z, k
                    for axis in range(3):
                        surface[y, x, axis] = w * a[3 + axis] + u * b[3 + axis] + v * c[3 + axis]
                    surface[y, x, 3] = (i + u + half * w) / (RINGS - 1)
                    surface[y, x, 4] = (j + v + half * w) / SIDES


def _outlines(owners: np.ndarray, xy: np.ndarray, spike: Spike, scale: float) -> dict[int, np.ndarray]:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(0.4 * scale) * 2 + 1,) * 2)
    outlines = {}
    for rank in range(len(spike.grains)):
        points = xy[(spike.owner == rank) & (spike.organ != AWN)].reshape(-1, 2)
        left, top = np.maximum(points.min(0) - scale, 0).astype(int)
        right, bottom = np.maximum(points.max(0) + scale, 0).astype(int)
        mask = (owners[top:bottom, left:right] == rank + 1).astype(np.uint8)
        if not mask.any():
            continue
        mask = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc), cv2.MORPH_OPEN, disc)
        contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        largest = max(contours, key=cv2.contourArea, default=None)
        if largest is not None and cv2.contourArea(largest) > 2 * scale**2:
            outlines[rank] = cv2.approxPolyDP(largest, 0.1 * scale, True)[:, 0] + (left + 0.5, top + 0.5)
    return outlines


def _shade(
    window: np.ndarray,
    spike: Spike,
    look: Look,
    depth: np.ndarray,
    tube: np.ndarray,
    surface: np.ndarray,
    scale: float,
    rng: np.random.Generator,
) -> None:
    light = np.array(look.light, np.float32) / np.float32(np.linalg.norm(look.light))
    covered = tube >= 0
    offset = np.array([[1, 0, -4 * scale * light[0]], [0, 1, -4 * scale * light[1]]])
    shadow = cv2.warpAffine(covered.view(np.uint8) * np.uint8(rng.uniform(20, 110)), offset, tube.shape[::-1])
    shadow = 255 - _smooth(shadow, rng.uniform(1.5, 4) * scale)
    window[:] = cv2.multiply(window, cv2.merge([shadow] * 3), scale=1 / 255)

    rows, columns = np.nonzero(covered)
    k, here = tube[covered], depth[covered]
    nx, ny, nz, along, around = np.ascontiguousarray(surface[covered].T)

    def per_tube(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, len(spike.organ)).astype(np.float32)[k]

    def noise(millimetres: float) -> np.ndarray:
        coarse = rng.standard_normal([int(n / (millimetres * scale)) + 2 for n in tube.shape], np.float32)
        return cv2.resize(coarse, tube.shape[::-1])[covered]

    phase = np.float32(2 * np.pi) * (around + per_tube(0, 1) + along * per_tube(-0.15, 0.15))
    speckle = noise(0.5)
    ridges = np.sin(phase * per_tube(3, 6) + 0.4 * speckle)
    veins = np.sin(phase * rng.uniform(7, 13))
    nx, ny, nz = nx * np.sign(nz) + look.wrinkles * ridges, ny * np.sign(nz), np.abs(nz)
    facing = np.clip(
        (nx * light[0] + ny * light[1] + nz * light[2]) / np.sqrt(nx**2 + ny**2 + nz**2 + 1e-6), 0, 1
    )

    # Crevices lie below their surroundings, and a bract shades what lies just behind it.
    hidden = np.clip((_smooth(depth, 1.2 * scale)[covered] - here) / 0.7, 0, 1)
    hidden += np.clip((_smooth(depth, 4 * scale)[covered] - here) / 2.5, 0, 1)
    towards = [
        np.clip(index + int(1.2 * scale * step), 0, size - 1)
        for index, step, size in zip((rows, columns), light[1::-1], tube.shape, strict=True)
    ]
    hidden += 0.5 * np.clip(depth[towards[0], towards[1]] - here - 0.8, 0, 1)
    shade = (look.ambient + (1.08 - look.ambient) * facing) * np.exp(-0.6 * look.crevices * hidden)
    shade *= 1 - 0.25 * look.wrinkles * np.clip(ridges, 0, 1) ** 4

    bleach = np.clip(
        np.exp(-(((along - per_tube(0.4, 0.8)) / 0.3) ** 2)) * per_tube(0.3, 1.1) + look.veins * veins, 0, 1
    )
    start = np.where((spike.organ == AWN)[:, None], look.awn, look.body)
    start[spike.organ == GLUME] *= rng.normal(1, look.patchiness) * np.array([1, 1, rng.uniform(0.8, 1.15)])
    start *= rng.normal(1, look.patchiness, (len(start), 1))
    change = (look.pale - start) * np.where(spike.organ >= STEM, 0.3, 1)[:, None]
    colour = start.astype(np.float32)[k] + change.astype(np.float32)[k] * bleach[:, None]
    shade *= 1 + look.mottle * (0.6 * speckle + noise(2.5)) + 0.4 * look.veins * veins
    # Light that reaches a shaded spot has bounced between bracts, so shade is also more saturated.
    tint = np.float32(1 + rng.uniform(0.5, 2) * (max(look.body) - np.array(look.body)))
    colour *= np.clip(shade, 0.02, None)[:, None] ** tint
    colour += (look.gloss * facing**16 * shade)[:, None]
    window[covered] = np.clip(colour * 255, 0, 255).astype(np.uint8)


def _smooth(plane: np.ndarray, width: float) -> np.ndarray:
    box = (int(width / 2) * 2 + 1,) * 2
    return cv2.blur(cv2.blur(plane, box), box)
