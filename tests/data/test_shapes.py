import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import binary_fill_holes
from skimage.measure import points_in_poly

from wheatnb.data.shapes import Shape, join_parts, mask_iou


def test_geometry_by_hand():
    triangle = Shape([(0, 0), (6, 0), (0, 3)])
    assert (triangle.area, triangle.centre.tolist(), triangle.bounds.tolist()) == (9, [2, 1], [0, 0, 6, 3])
    box = Shape([(5, 4), (1, 2)], kind="box")
    assert np.argwhere(box.mask((9, 9))).tolist() == [[r, c] for r in (2, 3) for c in (1, 2, 3, 4)]
    point = Shape([3.7, 1.2], kind="point")
    assert np.argwhere(point.mask((5, 5))).tolist() == [[1, 3]] and point.centre.tolist() == [3.7, 1.2]
    assert not box.moved(lambda xy: xy - 20).mask((9, 9)).any()


@given(st.integers(0, 1000))
def test_mask_holds_the_pixel_centres_inside(seed):
    rng = np.random.default_rng(seed)
    angle = (np.arange(9) + rng.random(9)) * 2 * np.pi / 9
    xy = rng.uniform(0, 20, 2) + rng.uniform(2, 14, (9, 1)) * np.column_stack([np.cos(angle), np.sin(angle)])
    centres = np.argwhere(np.ones((20, 25)))[:, ::-1] + 0.5
    np.testing.assert_array_equal(Shape(xy).mask((20, 25)).ravel(), points_in_poly(centres, xy))


@given(arrays(bool, (7, 9)).filter(np.any))
def test_a_traced_mask_draws_the_same_pixels(mask):
    np.testing.assert_array_equal(Shape.from_mask(mask).mask(mask.shape), binary_fill_holes(mask))


def test_joined_parts_add_up_whichever_way_they_wind():
    square = np.array([(0, 0), (2, 0), (2, 2), (0, 2)])
    joined = Shape(join_parts([square, square[::-1] + 5]))
    assert joined.area == joined.mask((9, 9)).sum() == 8


def test_iou():
    boxes = [Shape([(x, 0), (x + 4, 4)], kind="box") for x in (0, 2, 10)]
    assert mask_iou(boxes[:1], boxes, (20, 20))[0] == pytest.approx([1, 1 / 3, 0])


def test_clipping_keeps_the_part_inside():
    diamond = Shape([(-4, 5), (0, 1), (4, 5), (0, 9)], grains=2)
    assert (diamond.clipped((20, 20)).area, diamond.clipped((5, 20)).area) == (16, 8)
    assert diamond.moved(lambda xy: xy - 9).clipped((20, 20)) is None
