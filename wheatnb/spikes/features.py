"""The paper's 52 shape, colour and texture features of a spikelet.

No pixel outside the mask affects any value. What the paper leaves open is ours: HSV for hue, saturation and
brightness; the Haar wavelet and the root mean square of each sub-band; co-occurrence at distance 1 in four
directions on 32 grey levels; local binary patterns of 8 neighbours at radius 1.
"""

import cv2
import numpy as np

SHAPE = ("WLR", "Are", "Per", "Rou", "Rec", "CHAR", "CHPR", *(f"H{i}" for i in range(1, 8)))
COLOUR = ("Rc", "Gc", "Bc", "Hc", "Sc", "Ic", "PDmr", "PDmb", "PDvr", "PDvb")
WAVELET = tuple(f"FE{band}{level}" for band in "ADHV" for level in (1, 2, 3))
GLCM = ("Con", "Dis", "Hom", "ASM", "Ene", "Cor")
LBP = tuple(f"bin{i}" for i in range(10))
FEATURE_GROUPS = {"shape": SHAPE, "colour": COLOUR, "texture": WAVELET + GLCM + LBP}
FEATURE_NAMES = [name for names in FEATURE_GROUPS.values() for name in names]
FEATURE_VERSION = 1  # saved with grain models; any change to a definition needs a new one

GLCM_LEVELS = 32


def spikelet_features(
    image: np.ndarray, mask: np.ndarray, px_per_unit: float = 1.0, glcm_levels: int = GLCM_LEVELS
) -> np.ndarray:
    """Compute the 52 features of one spikelet.

    Parameters
    ----------
    image : (H, W, 3) uint8 ndarray
        RGB, with the spike upright: horizontal and vertical textures depend on it.
    mask : (H, W) bool ndarray
    px_per_unit : float
        Pixels per millimetre, which puts ``Are`` in mm² and ``Per`` in mm. With 1 they are in pixels.
    glcm_levels : int
        Grey levels of the co-occurrence matrices.

    Returns
    -------
    (52,) ndarray
        In the order of `FEATURE_NAMES`. A feature is NaN if the mask is too small to have it.
    """
    from wheatnb.spikes import feature_kernels as kernels  # Photos without grain counts need no Numba.

    if image.dtype != np.uint8 or image.shape != (*mask.shape, 3):
        raise ValueError(
            f"image must be uint8 RGB of the mask's size {mask.shape}, not {image.dtype} {image.shape}"
        )
    if not 2 <= glcm_levels <= 256:
        raise ValueError(f"glcm_levels must be from 2 to 256, not {glcm_levels}")
    mask = np.ascontiguousarray(mask, bool).view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    if width == 0:
        return np.full(len(FEATURE_NAMES), np.nan)
    mask = mask[y : y + height, x : x + width].copy()
    colour, grey = kernels.colour(image[y : y + height, x : x + width].copy(), mask)
    perimeter, rim = kernels.outline(mask)
    return np.concatenate(
        [
            _shape(mask, perimeter, rim, px_per_unit),
            colour,
            kernels.wavelet(grey, mask),
            kernels.cooccurrence(grey, mask, glcm_levels),
            kernels.binary_patterns(grey, mask),
        ]
    )


def _shape(mask: np.ndarray, perimeter: float, rim: np.ndarray, px_per_unit: float) -> list[float]:
    """Measure the outline that runs midway between the mask's pixels and their neighbours."""
    moments = cv2.moments(mask, binaryImage=True)
    area = moments["m00"]
    hull = cv2.convexHull(rim)
    width, length = sorted(cv2.minAreaRect(hull)[1])
    hu = cv2.HuMoments(moments).ravel()
    hu[6] = -hu[6]  # scikit-image's sign: it takes (row, column) where OpenCV takes (x, y)
    return [
        width / length,
        area / px_per_unit**2,
        perimeter / px_per_unit,
        4 * np.pi * area / perimeter**2,
        area / (width * length),
        area / cv2.contourArea(hull),
        cv2.arcLength(hull, True) / perimeter,
        *hu,
    ]
