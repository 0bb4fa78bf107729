"""Labels for a simulated canopy: boxes, brush strokes, and operators who judge single pixels."""

import cv2
import numpy as np
import pandas as pd

from wheatnb.data.masks import EAR, LEAF, NO_DATA, SOIL

#: By operator: how far the eye strays (pixels), the rate of slips, and the readiness to say "uncertain".
OPERATORS = {"A": (0.9, 0.01, 0.25), "B": (1.3, 0.02, 0.15), "C": (1.1, 0.015, 0.35)}
_PIXELS_PER_STROKE = {SOIL: 12_000, LEAF: 3_200, EAR: 3_200}


def ear_boxes(ears: np.ndarray, fewest_pixels: int = 60) -> pd.DataFrame:
    """The ``xmin, ymin, xmax, ymax`` of what shows of each ear in an (H, W) array of their numbers."""
    y, x = np.nonzero(ears)
    pixels = pd.DataFrame({"ear": ears[y, x], "x": x, "y": y})
    for axis, length in zip("yx", ears.shape, strict=True):
        # The patch wraps round, so an ear that leaves it at one edge shows again at the other.
        each = pixels.groupby("ear")[axis]
        wraps = each.transform("max") - each.transform("min") > 0.75 * length
        pixels[f"far {axis}"] = wraps & (pixels[axis] > length / 2)
    parts = pixels.groupby(["ear", "far x", "far y"])
    boxes = parts.min().add_suffix("min").join(parts.max().add_suffix("max") + 1)
    return boxes[parts.size() >= fewest_pixels].reset_index(drop=True)


def brush_strokes(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Paint short strokes along the middle of organs, now and then spilling over an edge.

    Returns a mask like `mask` that is 255 wherever nothing was painted.
    """
    brush = np.full_like(mask, NO_DATA)
    last = np.array(mask.shape) - 1
    onwards, all_round = np.linspace(-0.6, 0.6, 5), np.arange(8) * np.pi / 4
    for code, area in _PIXELS_PER_STROKE.items():
        inside = cv2.distanceTransform((mask == code).view(np.uint8), cv2.DIST_L2, 3)
        starts = np.argwhere(inside > 4)
        for start in starts[rng.permutation(len(starts))[: min(mask.size // area, len(starts) // 40)]]:
            path, heading = [start], rng.uniform(0, 2 * np.pi)
            for _ in range(rng.integers(3, 9)):
                turns = heading + (onwards if len(path) > 1 else all_round)
                ahead = (path[-1] + 5 * np.array([np.sin(turns), np.cos(turns)]).T).clip(0, last).astype(int)
                best = np.argmax(inside[ahead[:, 0], ahead[:, 1]])
                if inside[tuple(ahead[best])] < 3:
                    break
                path.append(ahead[best])
                heading = turns[best]
            shaky = np.array([*path, path[-1]])[:, ::-1] + rng.normal(0, 0.7, 2)
            cv2.polylines(brush, [shaky.round().astype(np.int32)], False, code, thickness=5)
    return brush


def judge_points(
    mask: np.ndarray, image: np.ndarray, points: np.ndarray, operator: str, rng: np.random.Generator
) -> np.ndarray:
    """Label (row, column) points as one of `OPERATORS` would: least reliably at edges and in deep shade."""
    stray, slips, caution = OPERATORS[operator]
    seen = np.clip(points + rng.normal(0, stray, points.shape).round(), 0, np.array(mask.shape) - 1)
    rows, columns = seen.astype(int).T
    ear = (mask[rows, columns] == EAR) ^ (rng.random(len(points)) < slips)
    nearby = cv2.blur((mask == EAR).astype(np.float32), (3, 3))[rows, columns]
    doubt = caution * ((np.abs(nearby - 0.5) < 0.45) + 0.25 * (image[rows, columns].max(axis=1) < 45))
    return np.where(rng.random(len(points)) < doubt, "uncertain", np.where(ear, "ear", "background"))
