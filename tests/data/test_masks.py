import numpy as np
import pytest
from PIL import Image

from wheatnb.data.masks import parse_classes, read_mask
from wheatnb.errors import InputError

MASK = np.array([[0, 1, 2], [2, 255, 1]], np.uint8)


@pytest.fixture
def saved(tmp_path):
    def save(picture, name="m.png"):
        (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(tmp_path / name)
        return tmp_path / name

    return save


def test_palette_is_read_by_index_or_by_colour(saved):
    picture = Image.fromarray(MASK)
    picture.putpalette([9, 9, 9, 255, 0, 0, 0, 255, 0] + [255] * 759)
    np.testing.assert_array_equal(read_mask(saved(picture), MASK.shape), MASK)
    colours = "#090909=soil, #FF0000=Ear, #00ff00=stem, #ffffff=unlabelled"
    for file in (picture, picture.convert("RGB")):
        np.testing.assert_array_equal(read_mask(saved(file), MASK.shape, colours), MASK)


@pytest.mark.parametrize("array", [MASK, np.dstack([MASK] * 3), MASK.astype(np.uint16)])
def test_our_coding_in_any_container(saved, array):
    np.testing.assert_array_equal(read_mask(saved(array), MASK.shape), MASK)


def test_two_level_masks_need_classes(saved):
    path = saved((MASK == 1).astype(np.uint8) * 255)
    with pytest.raises(InputError, match="m.png holds only 0 and 255"):
        read_mask(path, MASK.shape)
    np.testing.assert_array_equal(read_mask(path, MASK.shape, "0=soil,255=ear"), MASK == 1)


def test_wrong_masks_are_refused(saved):
    with pytest.raises(InputError, match="is 3 × 2 pixels but its image is 2 × 3"):
        read_mask(saved(MASK), (3, 2))
    with pytest.raises(InputError, match=r"unknown values \(3\)"):
        read_mask(saved(MASK + (MASK == 2)), MASK.shape)
    with pytest.raises(InputError, match="#ff0000"):
        read_mask(saved(np.full((2, 3, 3), (255, 0, 0), np.uint8)), MASK.shape)
    with pytest.raises(InputError, match="is a JPEG"):
        read_mask(saved(MASK, "m.jpg"), MASK.shape)


@pytest.mark.parametrize("text", ["0=weed", "ear", "x=ear", "1=ear,1=leaf"])
def test_wrong_classes_are_refused(text):
    with pytest.raises(InputError, match="class"):
        parse_classes(text)
