"""The shipped model, from file to traits, beside scikit-image's SLIC alone on a 2560 × 2048 mosaic."""

import time

import numpy as np
import pytest

from wheatnb.canopy import Scene, canopy_traits, load_model, segment
from wheatnb.canopy.fast import fit_strokes, prepare, stroke_samples
from wheatnb.canopy.scores import confusion, pixel_scores
from wheatnb.canopy.superpixels import reference_slic
from wheatnb.data.dataset import open_dataset
from wheatnb.data.images import read_image, write_image

pytestmark = pytest.mark.benchmark


def timed(work, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def test_beside_scikit_image_slic(real_data, tmp_path, capsys):
    data, model = open_dataset(real_data("gwfss/val"), "0=soil,1=ear,2=leaf,3=leaf"), load_model()
    names = np.resize(data.images, (4, 5))
    image, truth = (
        np.vstack([np.hstack(list(map(read, row))) for row in names]) for read in (data.read, data.mask)
    )
    write_image(tmp_path / "mosaic.png", image)

    def measure():
        scene = Scene(read_image(tmp_path / "mosaic.png"))
        mask = segment(scene, model).mask
        canopy_traits(mask, scene)
        return mask

    ours, mask = timed(measure)
    prepared, paint = prepare(Scene(image)), np.where(np.arange(2560) % 200 < 6, truth, 255)
    stroke, _ = timed(lambda: fit_strokes([stroke_samples(prepared, paint)]).probabilities(prepared))
    peer, _ = timed(lambda: reference_slic(image), 1)
    singly = sum(
        confusion(data.mask(name), segment(Scene(data.read(name)), model).mask) for name in names.flat
    )
    joined, apart = (pixel_scores(counts)["ear_f1"] for counts in (confusion(truth, mask), singly))
    with capsys.disabled():
        print(
            f"\n\nShipped canopy model, 2560 × 2048: {ours:.2f} s; SLIC {peer:.2f} s "
            f"({peer / ours:.1f}×); a stroke {stroke:.2f} s; ear F1 {joined:.3f} ({apart:.3f} one by one)"
        )
    assert joined >= apart - 0.02
