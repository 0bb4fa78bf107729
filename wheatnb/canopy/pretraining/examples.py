"""The labelled images that the canopy network learns from, and the labels that are derived for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit

from wheatnb.canopy.network.inference import Network, balanced
from wheatnb.data.masks import EAR, LEAF, NO_DATA, SOIL

NOT_EAR = 3  # soil or leaf: all that a box label says of the pixels outside every box
CLEAR_MARGIN = 0.4  # between the logits of soil and leaf, for a pixel to be model-labelled as either
EARLESS_SIZES = (40.0, 75.0)  # the ear size assumed for an image without ears: with thin leaves, and at most
_SIZE_PER_DEPTH = 4.7  # an ear's size over the depth that a tenth of its pixels exceed


@dataclass
class Example:
    """One labelled image.

    Attributes
    ----------
    image : (H, W, 3) uint8
    mask : (H, W) uint8
        Soil, ear, leaf, `NOT_EAR` or unlabelled.
    boxes : (N, 4) float
        Left, top, right and bottom of single ears, in pixels.
    counted : bool
        Whether every ear has a box.
    ear_size : float or None
        The root of the area of a usual ear's box, in pixels; None for a picture that shows no field.
    """

    image: np.ndarray
    mask: np.ndarray
    boxes: np.ndarray
    counted: bool
    ear_size: float | None
    name: str = ""
    checksum: str = ""
    _reduced: dict[float, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def painted(self) -> np.ndarray:
        """The mask in wheatnb's usual codes, where `NOT_EAR` is unlabelled."""
        return np.where(self.mask > LEAF, NO_DATA, self.mask).astype(np.uint8)

    def reduced(self, zoom: float) -> np.ndarray:
        """The `balanced` image at the half-octave just above `zoom`, from which a warp does not alias."""
        level = min(1.0, 2 ** (np.ceil(2 * np.log2(zoom)) / 2))
        if level not in self._reduced:
            self._reduced[level] = balanced(
                cv2.resize(self.image, None, fx=level, fy=level, interpolation=cv2.INTER_AREA)
            )
        return self._reduced[level]


def from_mask(image: np.ndarray, mask: np.ndarray) -> Example:
    """An example whose boxes are those of the ears that stand alone in `mask`."""
    is_ear = (mask == EAR).astype(np.uint8)
    if is_ear.mean() < 0.002:
        depths = cv2.distanceTransform((mask == LEAF).astype(np.uint8), cv2.DIST_L2, 3)[mask == LEAF]
        size = np.clip(10 * np.median(depths) if len(depths) else 0, *EARLESS_SIZES)
        return Example(image, mask, np.empty((0, 4)), False, float(size))
    depth = float(np.quantile(cv2.distanceTransform(is_ear, cv2.DIST_L2, 3)[is_ear > 0], 0.9))
    # The parts of an ear that a leaf crosses are joined first.
    joined = cv2.dilate(is_ear, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(depth / 2) + 1,) * 2))
    groups, boxes = ndimage.label(joined)[0] * is_ear, []
    for number, (rows, columns) in enumerate(ndimage.find_objects(groups), 1):
        points = cv2.findNonZero((groups[rows, columns] == number).astype(np.uint8))
        width, length = sorted(cv2.minAreaRect(points)[1])
        solid = len(points) > 0.78 * cv2.contourArea(cv2.convexHull(points))
        if solid and 1.3 * depth < width < 3.8 * depth and 2 * depth < length < 16 * depth:
            boxes.append((columns.start, rows.start, columns.stop, rows.stop))
    return Example(image, mask, np.array(boxes, float).reshape(-1, 4), False, _SIZE_PER_DEPTH * depth)


def from_boxes(image: np.ndarray, boxes: np.ndarray, mask: np.ndarray | None = None) -> Example:
    """An example with a box on every ear. Without `mask`, only the middle of each box is taken as ear."""
    sizes = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
    mask = mask_from_boxes(boxes, image.shape) if mask is None else mask
    return Example(image, mask, boxes, True, float(np.median(sizes)) if len(sizes) else EARLESS_SIZES[1])


def from_picture(image: np.ndarray, shows_wheat: bool = False) -> Example:
    """An example of something that is no field. Its pixels are background, unless it `shows_wheat`."""
    mask = np.full(image.shape[:2], NO_DATA if shows_wheat else SOIL, np.uint8)
    return Example(image, mask, np.empty((0, 4)), False, None)


def mask_from_boxes(
    boxes: np.ndarray, shape: tuple[int, ...], probabilities: np.ndarray | None = None
) -> np.ndarray:
    """Turn ear boxes into a partial mask.

    Outside the boxes nothing is an ear. Inside, only the very middle is taken as ear, unless a model's ear
    `probabilities` (H, W) are given: then its likeliest pixels are, a quarter of each box at least.
    """
    mask = np.full(shape[:2], NOT_EAR, np.uint8)
    ears, unsure = np.zeros((2, *shape[:2]), bool)
    for left, top, right, bottom in np.maximum(boxes, 0).round().astype(int):
        window = np.s_[top:bottom, left:right]
        if not mask[window].size:
            continue
        if probabilities is None:
            unsure[window] = True
            dy, dx = int(0.42 * (bottom - top)), int(0.42 * (right - left))
            ears[top + dy : bottom - dy, left + dx : right - dx] = True
        else:
            likely = probabilities[window]
            level = min(0.5, float(np.quantile(likely, 0.75)))
            ears[window] |= likely >= level
            unsure[window] |= likely >= 0.5 * level
    if probabilities is not None:
        unsure |= probabilities > 0.8  # boxes miss some ears, the blurred ones above all
    mask[unsure] = NO_DATA
    mask[ears] = EAR
    return mask


def model_label(example: Example, hint: np.ndarray | None, network: Network | None) -> None:
    """Redraw the mask of an image with boxes in place, from the opinions of one or two models.

    Parameters
    ----------
    example : Example
    hint : (rows, columns, 3) float32 or None
        From `teacher_hints`.
    network : Network or None
        That of an earlier model. Soil and leaf are labelled only where there is a hint too.
    """
    size, opinions = example.mask.shape[::-1], []
    if hint is not None:
        opinions.append(cv2.resize(hint, size, interpolation=cv2.INTER_CUBIC))
    if network is not None:
        views = [network.view(example.image[::flip, ::flip], zoom) for zoom, flip in ((0.75, 1), (0.56, -1))]
        first, second = (cv2.resize(cv2.merge(list(view.classes)), size) for view in views)
        opinions.append((first + second[::-1, ::-1]) / 2)
    if not opinions:
        return
    soil, ear, leaf = cv2.split(sum(opinions) / len(opinions))
    example.mask = mask_from_boxes(example.boxes, ear.shape, expit(ear - np.maximum(soil, leaf)))
    # Alone, the hint is too coarse for leaves and the network would only repeat itself.
    if len(opinions) == 2:
        clear = (example.mask == NOT_EAR) & (np.abs(leaf - soil) > CLEAR_MARGIN)
        example.mask[clear] = np.where(leaf > soil, LEAF, SOIL)[clear]


def hold_out(examples: Sequence[Example], every: int = 9) -> tuple[list[Example], list[Example]]:
    """Set some examples aside.

    Parameters
    ----------
    examples : sequence of Example
    every : int
        From the third on, one in so many is set aside.

    Returns
    -------
    kept, aside : list of Example
    """
    kept = [example for i, example in enumerate(examples) if i % every != 2 % every]
    return kept, list(examples[2 % every :: every])
