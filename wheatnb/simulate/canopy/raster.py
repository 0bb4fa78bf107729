"""A depth-buffer rasteriser for a stand. The patch repeats like a tile, so nothing ends at its border."""

import numpy as np
from numba import njit

from wheatnb.data.masks import LEAF
from wheatnb.simulate.canopy.plants import CANOPY_HEIGHT, Stand

#: Planes of the buffer, in order.
HEIGHT, NORMAL, SENESCENCE, WAX, BRIGHTNESS, ACROSS, MATERIAL, CLASS = 0, slice(1, 4), 4, 5, 6, 7, 8, 9
EAR_NUMBER = 10


@njit(cache=True, nogil=True, fastmath=True)
def _triangle(buffer: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    rows, columns, planes = buffer.shape
    area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
    if abs(area) < 1e-6:
        return
    for y in range(int(np.ceil(min(a[1], b[1], c[1]))), int(np.floor(max(a[1], b[1], c[1]))) + 1):
        row = y % rows
        for x in range(int(np.ceil(min(a[0], b[0], c[0]))), int(np.floor(max(a[0], b[0], c[0]))) + 1):
            u = ((x - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (y - a[1])) / area
            v = ((b[0] - a[0]) * (y - a[1]) - (x - a[0]) * (b[1] - a[1])) / area
            if u < 0 or v < 0 or u + v > 1:
                continue
            column = x % columns
            if a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2]) > buffer[row, column, 0]:
                for k in range(2, min(10, planes + 2)):
                    buffer[row, column, k - 2] = a[k] + u * (b[k] - a[k]) + v * (c[k] - a[k])
                for k in range(8, min(10, planes)):
                    buffer[row, column, k] = LEAF


@njit(cache=True, nogil=True, fastmath=True)
def _draw_blades(buffer: np.ndarray, blades: np.ndarray) -> None:
    for blade in blades:
        for i in range(len(blade) - 1):
            for j in range(2):
                _triangle(buffer, blade[i, j], blade[i, j + 1], blade[i + 1, j])
                _triangle(buffer, blade[i + 1, j + 1], blade[i, j + 1], blade[i + 1, j])


@njit(cache=True, nogil=True, fastmath=True)
def _draw_beads(buffer: np.ndarray, beads: np.ndarray, pixel: float) -> None:
    rows, columns, planes = buffer.shape
    for i in range(len(beads)):
        cx, cy, cz, radius = beads[i, 0], beads[i, 1], beads[i, 2], beads[i, 3] / pixel
        for y in range(int(np.ceil(cy - radius)), int(np.floor(cy + radius)) + 1):
            row = y % rows
            for x in range(int(np.ceil(cx - radius)), int(np.floor(cx + radius)) + 1):
                nx, ny = (x - cx) / radius, (y - cy) / radius
                if nx * nx + ny * ny > 1:
                    continue
                nz, column = np.sqrt(max(1 - nx * nx - ny * ny, 0)), x % columns
                z = cz + nz * beads[i, 3]
                if z <= buffer[row, column, 0]:
                    continue
                buffer[row, column, 0] = z
                if planes > 1:
                    buffer[row, column, 1], buffer[row, column, 2], buffer[row, column, 3] = nx, ny, nz
                    for k in range(4, 7):
                        buffer[row, column, k] = beads[i, k]
                    buffer[row, column, 7], buffer[row, column, 8] = 1, abs(beads[i, 7])
                    if beads[i, 7] >= 0:  # an awn leaves the class of what lies under it
                        buffer[row, column, 9], buffer[row, column, 10] = beads[i, 7], beads[i, 8]


def rasterise(
    stand: Stand, shape: tuple[int, int], pixel: float, slope: np.ndarray, height_only: bool = False
) -> np.ndarray:
    """Draw a stand along parallel rays.

    Parameters
    ----------
    stand : Stand
    shape : (rows, columns)
    pixel : float
        Size of a pixel in mm.
    slope : ndarray of shape (2,)
        Direction (x, y) towards the viewer, per unit of height.
    height_only : bool
        Draw the first plane alone, which is all that shadows need.

    Returns
    -------
    ndarray of shape (planes, rows, columns), float32
        What the highest surface holds at each pixel; zeros on soil.
    """
    buffer = np.zeros((*shape, 1 if height_only else 11), np.float32)
    blades, beads = stand.blades.copy(), stand.beads.copy()
    for points in (blades, beads):
        for axis in (0, 1):
            points[..., axis] = (points[..., axis] + (CANOPY_HEIGHT - points[..., 2]) * slope[axis]) / pixel
    _draw_blades(buffer, blades)
    _draw_beads(buffer, beads, pixel)
    return np.ascontiguousarray(buffer.transpose(2, 0, 1))
