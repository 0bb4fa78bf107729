"""Each of the 52 features against scikit-image, SciPy and PyWavelets, and against known values."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

from tests.spikes.reference_features import reference
from wheatnb.spikes.features import FEATURE_GROUPS, FEATURE_NAMES, spikelet_features


def blob(seed, size=90):
    rng = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, 11, endpoint=False)
    radius = size * rng.uniform(0.2, 0.48, 11)
    outline = size / 2 + np.column_stack([radius * np.sin(angle), 0.7 * radius * np.cos(angle)])
    texture = ndimage.gaussian_filter(rng.normal(0, 200, (size, size, 3)), (2, 1, 0))
    image = (texture + np.array([150, 140, 80])).clip(0, 255).astype(np.uint8)
    return image, draw.polygon2mask((size, size), outline)


def named(image, mask, **options):
    return dict(zip(FEATURE_NAMES, spikelet_features(image, mask, **options), strict=True))


@pytest.fixture(scope="module")
def both():
    return [(named(*blob(seed)), reference(*blob(seed))) for seed in range(6)]


@pytest.mark.parametrize("name", FEATURE_NAMES)
def test_feature_matches_an_independent_value(both, name):
    # A pattern whose neighbour ties with its centre may round either way on another processor.
    tolerance = {"abs": 0.005} if name.startswith("bin") else {"rel": 1e-5, "abs": 0}
    for ours, theirs in both:
        assert ours[name] == pytest.approx(theirs[name], **tolerance)


def test_groups_are_the_papers():
    assert [len(names) for names in FEATURE_GROUPS.values()] == [14, 10, 28]
    assert len(set(FEATURE_NAMES)) == 52


def test_pixels_outside_the_mask_and_position_change_nothing():
    image, mask = blob(0)
    other = np.where(mask[..., None], image, 255 - image)
    moved = spikelet_features(np.pad(other, [(3, 0), (5, 0), (0, 0)]), np.pad(mask, [(3, 0), (5, 0)]))
    np.testing.assert_array_equal(moved, spikelet_features(image, mask))


def test_striped_rectangle_has_known_values():
    image = np.full((80, 40, 3), (200, 100, 50), np.uint8)
    image[::2] = (100, 50, 25)
    values = named(image, np.ones((80, 40), bool), px_per_unit=4)
    assert (values["WLR"], values["Are"], values["Rec"]) == pytest.approx((0.5, 200, 1))
    assert values["Per"] == pytest.approx(60, rel=0.01)
    assert (values["PDmr"], values["PDvr"], values["Hc"]) == pytest.approx((-75, 625, 20))  # no uint8 wrap
    assert (values["FEH1"], values["FEV1"], values["FED1"]) == pytest.approx((62, 0, 0))


def test_outline_adds_no_texture():
    _, mask = blob(0)
    ramp = np.broadcast_to(np.arange(90, dtype=np.uint8)[:, None, None], (90, 90, 3))
    values = named(ramp, mask)
    assert values["FEH1"] == pytest.approx(1, abs=0.05)
    assert values["FEV1"] < 0.1


def test_too_small_a_mask_gives_unknown_not_zero():
    image, mask = blob(0)
    assert np.isnan(spikelet_features(image, np.zeros_like(mask))).all()
    dot = np.zeros_like(mask)
    dot[4, 4] = True
    values = named(image, dot)
    assert values["Are"] == 1
    assert np.isnan([values["Con"], values["bin0"]]).all()


def test_float_image_is_refused():
    image, mask = blob(0)
    with pytest.raises(ValueError, match="uint8"):
        spikelet_features(image / 255, mask)
