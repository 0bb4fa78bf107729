"""Compiled loops behind the spikelet features. Each takes a patch cut tight to its non-empty 0/1 mask."""

import numpy as np
from numba import njit

_DIAGONAL = 0.70711  # rounded as in scikit-image, so that ties between neighbours fall the same way
_HALF_DIAGONAL = 0.5**0.5
# Marching squares: the length of outline in a 2 x 2 cell, by which of its pixels are set.
_CELL_LENGTH = np.array(
    [
        1.0 if code in (3, 5, 10, 12) else _HALF_DIAGONAL * (0, 1, 2, 1, 0)[code.bit_count()]
        for code in range(16)
    ]
)
# A pattern with at most two changes around the circle goes to the bin of its number of ones; others to 9.
_PATTERN_BIN = np.array(
    [
        code.bit_count() if (code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 else 9
        for code in range(256)
    ]
)


@njit(cache=True, nogil=True)
def outline(mask: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the outline's length, and (x, y) points on it that include its convex hull."""
    height, width = mask.shape
    padded = np.zeros((height + 2, width + 2), np.uint8)
    padded[1:-1, 1:-1] = mask
    length = 0.0
    for r in range(height + 1):
        above, below = padded[r], padded[r + 1]
        for c in range(width + 1):
            code = above[c] + 2 * above[c + 1] + 4 * below[c] + 8 * below[c + 1]
            if code != 0 and code != 15:
                length += _CELL_LENGTH[code]
    rim = np.empty((6 * height, 2), np.float32)
    n = 0
    for r in range(height):
        first, last = 0, width - 1
        while first < width and not mask[r, first]:
            first += 1
        if first == width:
            continue
        while not mask[r, last]:
            last -= 1
        for c, side in ((first, -0.5), (last, 0.5)):
            for dx, dy in ((side, 0.0), (0.0, -0.5), (0.0, 0.5)):
                rim[n, 0], rim[n, 1] = c + dx, r + dy
                n += 1
    return length, rim[:n]


@njit(cache=True, nogil=True, error_model="numpy")
def colour(image: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ten colour features, and the patch in grey (0 outside the mask)."""
    grey = np.zeros(mask.shape, np.uint8)
    n = red = green = blue = value = green_red = green_blue = np.int64(0)
    hue = saturation = 0.0
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if not mask[y, x]:
                continue
            r, g, b = np.int64(image[y, x, 0]), np.int64(image[y, x, 1]), np.int64(image[y, x, 2])
            grey[y, x] = (299 * r + 587 * g + 114 * b + 500) // 1000
            top = max(r, g, b)
            span = top - min(r, g, b)
            n, red, green, blue, value = n + 1, red + r, green + g, blue + b, value + top
            green_red += (g - r) ** 2
            green_blue += (g - b) ** 2
            if span:
                # Hue runs from -120 to 240 degrees, so that red-brown glumes do not straddle the wrap.
                turn = g - b if top == r else b - r + 2 * span if top == g else r - g + 4 * span
                hue += (turn - 6 * span if turn >= 4 * span else turn) / span
                saturation += span / top
    mean_r, mean_b = (green - red) / n, (green - blue) / n
    means = [red / n, green / n, blue / n, 60 * hue / n, saturation / n, value / n, mean_r, mean_b]
    return np.array([*means, green_red / n - mean_r**2, green_blue / n - mean_b**2]), grey


@njit(cache=True, nogil=True, error_model="numpy")
def wavelet(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the root mean square of the A, D, H and V Haar sub-bands at three levels.

    In a 2 x 2 block that the outline cuts, the cells outside take the mean of those inside, so the outline
    itself adds no texture. Each coefficient is weighted by the number of mask pixels under it.
    """
    height, width = mask.shape
    area = mask.sum()
    rows, columns = -(-height // 8) * 8, -(-width // 8) * 8
    values = np.zeros((rows, columns))
    weights = np.zeros((rows, columns), np.uint8)
    for r in range(height):
        for c in range(width):
            if mask[r, c]:
                values[r, c], weights[r, c] = grey[r, c], 1
    energy = np.zeros((4, 3))
    for level in range(3):
        rows, columns = rows // 2, columns // 2
        low = diagonal = horizontal = vertical = 0.0
        for r in range(rows):
            for c in range(columns):
                y, x = 2 * r, 2 * c
                p, q, s, t = values[y, x], values[y, x + 1], values[y + 1, x], values[y + 1, x + 1]
                wp, wq, ws, wt = weights[y, x], weights[y, x + 1], weights[y + 1, x], weights[y + 1, x + 1]
                weight = wp + wq + ws + wt
                if weight and not (wp and wq and ws and wt):
                    mean = (p + q + s + t) / ((wp > 0) + (wq > 0) + (ws > 0) + (wt > 0))
                    p, q, s, t = p if wp else mean, q if wq else mean, s if ws else mean, t if wt else mean
                values[r, c], weights[r, c] = (p + q + s + t) / 2, weight
                low += weight * (p + q + s + t) ** 2
                diagonal += weight * (p - q - s + t) ** 2
                horizontal += weight * (p + q - s - t) ** 2
                vertical += weight * (p - q + s - t) ** 2
        for band, total in enumerate((low, diagonal, horizontal, vertical)):
            energy[band, level] = np.sqrt(total / (4 * area))
    return energy.ravel()


@njit(cache=True, nogil=True, error_model="numpy")
def cooccurrence(grey: np.ndarray, mask: np.ndarray, levels: int) -> np.ndarray:
    """Return six properties of the symmetric co-occurrence matrix, averaged over four directions."""
    height, width = mask.shape
    # Level `levels` stands for everything outside the mask, and is left out of the sums.
    binned = np.full((height + 1, width + 2), levels, np.uint16)
    for r in range(height):
        for c in range(width):
            if mask[r, c]:
                binned[r, c + 1] = (grey[r, c] * levels) >> 8
    counts = np.zeros((4, levels + 1, levels + 1), np.int32)
    for r in range(height):
        row, below = binned[r], binned[r + 1]
        for c in range(width):
            i = row[c + 1]
            if i < levels:
                counts[0, i, row[c + 2]] += 1
                counts[1, i, below[c + 2]] += 1
                counts[2, i, below[c + 1]] += 1
                counts[3, i, below[c]] += 1
    result = np.zeros(6)
    for direction in range(4):
        pairs = counts[direction, :levels, :levels]
        total = 2 * pairs.sum()
        if total == 0:
            return np.full(6, np.nan)
        contrast = dissimilarity = homogeneity = second_moment = mean = square = 0.0
        for i in range(levels):
            for j in range(levels):
                if pairs[i, j] or pairs[j, i]:
                    p = (pairs[i, j] + pairs[j, i]) / total
                    contrast += p * (i - j) ** 2
                    dissimilarity += p * abs(i - j)
                    homogeneity += p / (1 + (i - j) ** 2)
                    second_moment += p * p
                    mean += p * i
                    square += p * i * i
        variance = square - mean**2
        correlation = 1 - contrast / (2 * variance) if variance > 1e-9 else 1.0
        energy = np.sqrt(second_moment)
        result += np.array([contrast, dissimilarity, homogeneity, second_moment, energy, correlation])
    return result / 4


@njit(cache=True, nogil=True, error_model="numpy")
def binary_patterns(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the shares of the ten uniform patterns, over pixels whose neighbours are all in the mask."""
    height, width = mask.shape
    counts = np.zeros(10)
    # Each row interpolated a little to the left and to the right of every column.
    left, right = np.zeros((height, width)), np.zeros((height, width))
    for r in range(height):
        for c in range(1, width - 1):
            to_left, to_right = (c - _DIAGONAL) - (c - 1), (c + _DIAGONAL) - c
            left[r, c] = (1 - to_left) * grey[r, c - 1] + to_left * grey[r, c]
            right[r, c] = (1 - to_right) * grey[r, c] + to_right * grey[r, c + 1]
    for r in range(1, height - 1):
        up, down = (r - _DIAGONAL) - (r - 1), (r + _DIAGONAL) - r
        solid = mask[r - 1] & mask[r] & mask[r + 1]
        for c in range(1, width - 1):
            if solid[c - 1] & solid[c] & solid[c + 1]:
                centre = grey[r, c]
                code = (
                    (grey[r, c + 1] >= centre)
                    + 2 * ((1 - up) * right[r - 1, c] + up * right[r, c] >= centre)
                    + 4 * (grey[r - 1, c] >= centre)
                    + 8 * ((1 - up) * left[r - 1, c] + up * left[r, c] >= centre)
                    + 16 * (grey[r, c - 1] >= centre)
                    + 32 * ((1 - down) * left[r, c] + down * left[r + 1, c] >= centre)
                    + 64 * (grey[r + 1, c] >= centre)
                    + 128 * ((1 - down) * right[r, c] + down * right[r + 1, c] >= centre)
                )
                counts[_PATTERN_BIN[code]] += 1
    return counts / counts.sum()
