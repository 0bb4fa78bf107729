"""Loose grains beside scikit-image's usual watershed, and the reading of rulers and codes."""

import cv2
import numpy as np
import pytest
import zxingcpp
from scipy import ndimage
from skimage import color, feature, filters, measure, morphology, segmentation

from tests.benchmarks.timing import timed, wheatnb
from wheatnb.data.codes import read_code
from wheatnb.data.images import write_image
from wheatnb.grains import count_grains
from wheatnb.scale import Scale, calibrate
from wheatnb.simulate import grain_photo, props

pytestmark = pytest.mark.benchmark
PX_PER_MM = 14


def watershed_count(image):
    """The recipe of scikit-image's gallery, told the colour of the surface and the size of a grain."""
    yellowness = color.rgb2lab(image)[..., 2]
    mask = morphology.remove_small_objects(
        yellowness > filters.threshold_otsu(yellowness), max_size=4 * PX_PER_MM**2
    )
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=2 * PX_PER_MM, labels=mask)
    markers = np.zeros(mask.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, markers, mask=mask)
    return len(measure.regionprops_table(labels, properties=["area", "axis_major_length"])["area"])


@pytest.mark.parametrize("count", [40, 500])
def test_counting(record, tmp_path, count):
    image, small = (grain_photo(0, n, touching=0.35, px_per_mm=PX_PER_MM).image for n in (count, 5))
    ours = timed(lambda: count_grains(image).row["grains"], 3, warm=lambda: count_grains(small))
    peer = timed(lambda: watershed_count(image), 3 if count < 100 else 1, warm=lambda: watershed_count(small))
    size = f"{count} simulated grains, {image[..., 0].size / 1e6:.0f} MP"
    record("Count loose grains", size, "Python", ours, peer, 2, f"{ours.result} grains; {peer.result}")
    write_image(path := tmp_path / "photos" / "grains.jpg", image)
    record("Count loose grains", size, "command", wheatnb("grains", "count", path, "--out", tmp_path / "out"))


def test_ruler_and_code(record):
    coarse = np.random.default_rng(0).integers(20, 220, (375, 500, 3), np.uint8)
    image = cv2.resize(coarse, (4000, 3000), interpolation=cv2.INTER_CUBIC)
    props.place(image, props.ruler(12), (2000, 2500), 5)
    props.place(image, props.tag(12, "101"), (500, 500), 20)
    ruler = timed(lambda: calibrate(image, Scale(ruler="mm")).resolution((0, 0)), repeats=2)
    record("Read a ruler", "12 MP, simulated", "Python", ruler, answers=f"{ruler.result:.2f} of 12 px/mm")
    ours = timed(lambda: read_code(image).text, repeats=2)
    peer = timed(lambda: zxingcpp.read_barcodes(image)[0].text, repeats=2)
    record("Read a code", "12 MP, simulated", "Python", ours, peer, answers=f"{ours.result}; {peer.result}")
