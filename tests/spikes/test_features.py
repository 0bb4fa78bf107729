"""Each of the 52 features against scikit-image, SciPy and PyWavelets, and against known values."""

import numpy as np
import pytest
import pywt
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage import color, draw, feature, measure

from wheatnb.spikes.features import FEATURE_GROUPS, FEATURE_NAMES, spikelet_features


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
