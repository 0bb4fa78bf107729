"""The 52 features as a plain script would compute them, with scikit-image, SciPy and PyWavelets."""

import numpy as np
import pywt
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage import color, feature, measure


def reference_shape(mask):
    contours = measure.find_contours(np.pad(mask, 1), 0.5)
    perimeter = sum(np.linalg.norm(np.diff(contour, axis=0), axis=1).sum() for contour in contours)
    hull = ConvexHull(np.concatenate(contours))
    normals = hull.equations[:, :2]
    sides = np.stack([np.ptp(hull.points @ n.T, axis=0) for n in (normals, normals[:, ::-1] * [1, -1])])
    width, length = np.sort(sides[:, sides.prod(axis=0).argmin()])
    region = measure.regionprops(mask.astype(np.uint8))[0]
    return {
        "WLR": width / length,
        "Are": region.area,
        "Per": perimeter,
        "Rou": 4 * np.pi * region.area / perimeter**2,
        "Rec": region.area / (width * length),
        "CHAR": region.area / hull.volume,
        "CHPR": hull.area / perimeter,
        **{f"H{i}": value for i, value in enumerate(region.moments_hu, 1)},
    }


def reference_colour(pixels):
    r, g, b = pixels.T.astype(float)
    h, s, v = color.rgb2hsv(pixels).T
    hue = (np.round(360 * h, 9) + 120) % 360 - 120
    means = {"Rc": r, "Gc": g, "Bc": b, "Hc": hue, "Sc": s, "Ic": 255 * v, "PDmr": g - r, "PDmb": g - b}
    return {name: x.mean() for name, x in means.items()} | {"PDvr": np.var(g - r), "PDvb": np.var(g - b)}


def reference_texture(grey, mask):
    values = {}
    weights = np.pad(mask, [(0, -n % 8) for n in mask.shape])
    low = np.zeros(weights.shape)
    low[weights] = grey[mask]
    for level in (1, 2, 3):
        means = measure.block_reduce(low, 2, np.sum) / measure.block_reduce(weights > 0, 2, np.sum).clip(1)
        low, details = pywt.dwt2(np.where(weights > 0, low, np.kron(means, np.ones((2, 2)))), "haar")
        weights = measure.block_reduce(weights, 2, np.sum)
        for name, band in zip("AHVD", (low, *details), strict=True):
            values[f"FE{name}{level}"] = np.sqrt(np.average(band**2, weights=weights))
    binned = np.where(mask, grey // 8, 32)
    matrix = feature.graycomatrix(binned, [1], np.arange(4) * np.pi / 4, 33, symmetric=True)[:32, :32]
    for name in ("contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation"):
        values[name[0].upper() + name[1:3]] = feature.graycoprops(matrix, name).mean()
    patterns = feature.local_binary_pattern(grey, 8, 1, "uniform")[
        ndimage.binary_erosion(mask, np.ones((3, 3)))
    ]
    return values | {f"bin{i}": np.mean(patterns == i) for i in range(10)}


def reference(image, mask):
    box = ndimage.find_objects(mask.astype(np.uint8))[0]
    image, mask = image[box], mask[box]
    grey = ((image @ [299, 587, 114] + 500) // 1000).astype(np.uint8)
    return reference_shape(mask) | reference_colour(image[mask]) | reference_texture(grey, mask)
