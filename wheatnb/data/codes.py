"""The QR code or barcode on a tag in a photo, which names the plot or the sample."""

from dataclasses import dataclass

import cv2
import numpy as np
import zxingcpp

# ITF, Codabar, EAN-8, UPC-E and DataBar have so little checking that a ruler's marks can pass for them.
_LINEAR = ("Code128", "Code39", "Code93", "EAN13")
_TILE = 16  # pixels of the reduced photo in which stripes are looked for
_MOST_PATCHES = 4


@dataclass(frozen=True)
class Code:
    """What the codes in one photo say.

    Attributes
    ----------
    text : str or None
        None if the photo has no code, or several that differ.
    warning : str
        Why there is no text although codes were read.
    outlines : tuple of (4, 2) ndarray
        The corners (x, y) of each code that was read.
    """

    text: str | None = None
    warning: str = ""
    outlines: tuple[np.ndarray, ...] = ()


def read_code(image: np.ndarray) -> Code:
    """Read the QR code, Data Matrix or barcode (Code 128, 39, 93 or EAN-13) in a photo, at any angle.

    Parameters
    ----------
    image : (H, W, 3) uint8 ndarray
        RGB.

    Returns
    -------
    Code
        A shop's EAN-13, as on a ruler or a bag, counts only if the photo has no other code.
    """
    grey = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2GRAY)
    found = _read(grey, ("QRCode", *_LINEAR), np.eye(2, 3))
    halve = grey.size > 3e6  # the search for a Data Matrix is by far the slowest
    found += _read(cv2.pyrDown(grey) if halve else grey, ("DataMatrix",), (1 + halve) * np.eye(2, 3))
    for matrix, side in _striped_patches(grey):
        patch = cv2.warpAffine(grey, matrix, (side, side), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
        found += _read(patch, _LINEAR, matrix)
    texts = sorted({text for text, shop, _ in found if not shop} or {text for text, _, _ in found})
    outlines = tuple(outline for _, _, outline in found)
    if len(texts) > 1:
        return Code(None, f"the photo has different codes ({', '.join(texts)}), so none is used", outlines)
    return Code(texts[0] if texts else None, "", outlines)


def _read(grey: np.ndarray, names: tuple[str, ...], matrix: np.ndarray) -> list[tuple[str, bool, np.ndarray]]:
    """Return each code's text, whether it is a shop's, and its corners moved by the (2, 3) matrix."""
    formats = zxingcpp.barcode_formats_from_str(",".join(names))
    found = []
    for code in zxingcpp.read_barcodes(grey, formats, text_mode=zxingcpp.TextMode.Plain):
        at = code.position
        corners = np.array(
            [(p.x, p.y, 1) for p in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)]
        )
        if text := " ".join(code.text.split()):
            found.append((text, code.format == zxingcpp.BarcodeFormat.EAN13, corners @ matrix.T))
    return found


def _striped_patches(grey: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Find the strongest patches of parallel stripes, since ZXing scans only along rows and columns.

    Each is a (2, 3) matrix from a square patch with upright stripes to the photo, and the patch's side.
    """
    factor = max(1, round(max(grey.shape) / 2000))
    step = factor * _TILE
    rows, columns = grey.shape[0] // step, grey.shape[1] // step
    if min(rows, columns) < 3:
        return []
    whole = grey[: rows * step, : columns * step]
    small = cv2.resize(whole, (columns * _TILE, rows * _TILE), interpolation=cv2.INTER_AREA)
    # Slanted stripes cross every row, so one row in four is enough.
    dx, dy = (cv2.Scharr(small, cv2.CV_16S, x, 1 - x)[1::4] * np.float32(1 / 32) for x in (1, 0))
    xx, yy, xy = (
        cv2.blur(cv2.resize(product, (columns, rows), interpolation=cv2.INTER_AREA), (3, 3))
        for product in (dx * dx, dy * dy, dx * dy)
    )
    direction = xx - yy + 2j * xy  # its angle is twice that of the gradient
    striped = (np.abs(direction) > 0.75 * (xx + yy)) & (xx + yy > 100)
    _, labels, boxes, centres = cv2.connectedComponentsWithStats(striped.astype(np.uint8))
    strength = np.bincount(labels.ravel(), (np.abs(direction) * striped).ravel())
    patches = []
    for label in np.argsort(-strength[1:])[:_MOST_PATCHES] + 1:
        angle = np.angle(direction[labels == label].sum()) / 2
        side = min(int(np.hypot(*boxes[label, 2:4]) + 8) * step, max(grey.shape))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        origin = (centres[label] + 0.5) * step - turn @ (side / 2, side / 2)
        if boxes[label, 4] >= 6 and abs(np.sin(2 * angle)) > 0.1:
            patches.append((np.column_stack([turn, origin]), side))
    return patches
