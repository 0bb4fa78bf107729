"""SLIC beside scikit-image and fast-slic, on a 2560 × 2048 mosaic of real canopies at 1500 / 10 / 30.

fast-slic is compared where it is installed:

    pip install Cython wheel && pip install --no-build-isolation fast-slic
"""

import time

import numpy as np
import pandas as pd
import pytest

from wheatnb.canopy import slic
from wheatnb.canopy.scores import best_ear_f1
from wheatnb.canopy.superpixels import reference_slic
from wheatnb.data.dataset import open_dataset

pytestmark = pytest.mark.benchmark


@pytest.fixture(scope="module")
def mosaic(real_data):
    data = open_dataset(real_data("gwfss/train"), "0=soil,1=ear,2=leaf,3=leaf").sample(20)

    def join(read):
        return np.vstack(
            [np.hstack([read(name) for name in data.images[i : i + 5]]) for i in range(0, 20, 5)]
        )

    return join(data.read), join(data.mask)


def measure(method, mosaic, repeats):
    image, truth = mosaic
    method(np.ascontiguousarray(image[:256, :256]))
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        labels = method(image)
        seconds.append(time.perf_counter() - start)
    quality = best_ear_f1(labels.astype(np.int32), truth)
    return {"seconds": min(seconds), "segments": len(np.unique(labels)), "best ear F1": quality}


def compare(name, peer, repeats, mosaic, capsys):
    table = pd.DataFrame({"wheatnb": measure(slic, mosaic, 9), name: measure(peer, mosaic, repeats)}).T
    table["times wheatnb's"] = table["seconds"] / table.loc["wheatnb", "seconds"]
    with capsys.disabled():
        print(f"\n\nSLIC, 2560 × 2048\n{table.astype({'segments': int}).round(3)}")
    assert table.loc["wheatnb", "best ear F1"] >= table.loc[name, "best ear F1"]


def test_beside_scikit_image(mosaic, capsys):
    compare("scikit-image", reference_slic, 1, mosaic, capsys)


def test_beside_fast_slic(mosaic, capsys):
    peer = pytest.importorskip("fast_slic.avx2").SlicAvx2
    compare("fast-slic", lambda image: peer(1500, compactness=10).iterate(image, 30), 5, mosaic, capsys)
