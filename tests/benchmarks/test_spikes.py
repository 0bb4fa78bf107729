"""Paper 2's features and measurements beside their peers, on simulated photos."""

import cv2
import numpy as np
import pandas as pd
import pytest

from tests.benchmarks.peers import paper_2
from tests.benchmarks.timing import python, timed, wheatnb
from tests.spikes.reference_features import reference
from wheatnb import spikes
from wheatnb.data.dataset import open_dataset
from wheatnb.data.images import read_image, write_image
from wheatnb.data.labels.folder import read_labels
from wheatnb.simulate import spike_data
from wheatnb.simulate.scenes import compose_sheet, simulated_cutout
from wheatnb.simulate.spikes.photo import FRAME_MM

pytestmark = pytest.mark.benchmark


@pytest.fixture(scope="module")
def spikelets():
    data, found = open_dataset(spike_data(n_images=10, size=3472)), []
    for name, shapes in read_labels(data).items():
        photo = data.read(name)
        for shape in shapes:
            left, top, right, bottom = shape.bounds.astype(int)
            window = np.s_[top : bottom + 1, left : right + 1]
            found.append((photo[window].copy(), shape.mask(photo.shape[:2])[window].copy()))
    return found


@pytest.mark.parametrize("count", [400, 10_000])
def test_features(spikelets, record, count):
    def each(function, count=count):
        return np.array([function(*spikelets[i % len(spikelets)]) for i in range(count)])

    def theirs(image, mask):
        return list(map(reference(image, mask).get, spikes.FEATURE_NAMES))

    ours = timed(lambda: each(spikes.spikelet_features), warm=lambda: each(spikes.spikelet_features, 1))
    peer, answers = None, ""
    if count <= 400:
        peer = timed(lambda: each(theirs), warm=lambda: each(theirs, 1))
        apart = np.abs(ours.result - peer.result).max(axis=0) / np.abs(peer.result).max(axis=0)
        answers = f"at most {apart.max():.0e} of a feature's range apart"
        assert apart.max() < 0.01
    record("52 features", f"{count} spikelets", "Python", ours, peer, 5, answers)


@pytest.mark.parametrize("side", [1200, 3472])
def test_photo_in_python(record, side):
    data, state = open_dataset(spike_data(n_images=10 if side == 3472 else 1, size=side)), {}
    path, model = data.path(data.images[0]), spikes.load_model()
    ours = timed(lambda: spikes.measure(read_image(path), model, scale=spikes.Scale(FRAME_MM)).spikes[0], 5)
    peer = timed(lambda: paper_2.measure(path, state["model"]), 3, lambda: state.update(model=paper_2.load()))
    truth = len(read_labels(data)[data.images[0]])
    answers = f"{ours.result['spikelets']} of {truth} spikelets; untrained"
    record("Photo to its row", f"{side**2 / 1e6:.0f} MP", "Python", ours, peer, 3, answers)
    assert abs(ours.result["spikelets"] - truth) <= 1 and ours.result["scale"] == "frame"
    assert peer.result["spikelets"] == paper_2.SPIKELETS


@pytest.mark.parametrize("count", [10, 20])
def test_sheet(record, tmp_path, count):
    """The peer is given each spike ready cropped, and only outlines it."""
    cutouts, state = [simulated_cutout(1000 + seed, roll=0) for seed in range(count)], {}
    photo, model = cv2.resize(compose_sheet(cutouts).image, None, fx=2.5, fy=2.5), spikes.load_model()
    crops = [crop.cut(photo) for crop in spikes.find_spikes(photo)]

    def theirs(crops=crops):
        options = {"imgsz": 640, "retina_masks": True, "conf": 1e-6, "max_det": 20, "verbose": False}
        return [len(state["model"].predict(crop, **options)[0].masks.xy) for crop in crops]

    ours = timed(lambda: [row["spikelets"] for row in spikes.measure(photo, model).spikes], 5)
    peer = timed(theirs, 3, lambda: state.update(model=paper_2.load()))
    error = np.abs(np.subtract(ours.result, [cutout.spikelets for cutout in cutouts])).mean()
    size = f"{count} spikes, {photo[..., 0].size / 1e6:.0f} MP"
    record("Sheet to its rows", size, "Python", ours, peer, 3, f"count error {error:.1f}; untrained")
    assert error <= 1.5 and peer.result == [20] * count
    record("Find the spikes of a sheet", size, "Python", timed(lambda: spikes.find_spikes(photo), 3))
    write_image(path := tmp_path / "photos" / "sheet.jpg", photo)
    record(
        "Sheet to its rows", size, "command", wheatnb("spikes", "measure", path, "--out", tmp_path / "out")
    )


def test_photos_by_command_and_notebook(record, tmp_path):
    folder, size = spike_data(n_images=10, size=3472), "10 of 12 MP"
    peer = python(paper_2.__file__, tmp_path / "peer", *(folder / "images").iterdir())
    ours = wheatnb("spikes", "measure", folder, "--out", tmp_path / "command")
    record("Photo to its row", size, "command", ours, peer, 3)
    ours = wheatnb("run", "reports/spikes", "-p", "dataset", folder, "--out", tmp_path)
    record("Photo to its row and a report", size, "notebook", ours, peer)
    pd.testing.assert_frame_equal(
        *(pd.read_csv(tmp_path / name / "spikes.csv") for name in ("command", "spikes-results"))
    )
