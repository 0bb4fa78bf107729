from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheatnb.data.dataset import open_dataset
from wheatnb.data.shapes import Shape
from wheatnb.plots.overlays import outline_overlay
from wheatnb.simulate.scenes import compose_sheet, simulated_cutout
from wheatnb.simulate.spikes.photo import spike_photo
from wheatnb.spikes import find_spikes, load_model, measure, measure_shapes, split_spikes
from wheatnb.spikes.finder import FoundSpike, search_spikes
from wheatnb.spikes.finder.spike import CUT, HIDDEN, TANGLED, reading_order
from wheatnb.spikes.measurement import CANOPY
from wheatnb.spikes.segmenter.doubts import UNCLEAR, spike_status

UNSEEN = 1000  # The finder was trained on lower seeds.


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def cutouts():
    return [simulated_cutout(UNSEEN + seed, roll=0) for seed in range(10)]


def assert_on_their_spikes(found, scene):
    assert len(found) == len(scene.spikes)
    for spike, true in zip(found, scene.spikes, strict=True):
        assert np.linalg.norm(spike.axis[[0, -1]] - true.axis[[0, -1]], axis=1).max() < 0.12 * spike.length


@pytest.mark.parametrize("colour", [(20, 20, 24), (235, 235, 235), (10, 120, 190), (170, 130, 85)])
def test_twenty_spikes_come_in_reading_order(cutouts, colour):
    sheet = compose_sheet(cutouts + cutouts[::-1], gap=0.35, colour=colour)
    assert_on_their_spikes(search_spikes(sheet.image).spikes, sheet)


def test_touching_spikes_are_counted_as_they_are_apart(cutouts, model):
    apart, touching = (compose_sheet(cutouts[:6], gap=gap) for gap in (0.8, 0.19))
    assert cv2.connectedComponents((touching.body > 0.5).view(np.uint8))[0] - 1 < 6
    counts = [[row["spikelets"] for row in measure(s.image, model).spikes] for s in (apart, touching)]
    assert counts[1] == pytest.approx(counts[0], abs=2)
    assert np.abs(np.subtract(counts[1], [cutout.spikelets for cutout in cutouts[:6]])).mean() <= 1.5


def test_a_spike_of_a_twentyfifth_of_the_photo_is_found(cutouts):
    sheet = compose_sheet(cutouts[:1])
    small = cv2.resize(sheet.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    photo = np.full((2400, 3200, 3), sheet.image[0, 0], np.uint8)
    photo[900 : 900 + len(small), 2000 : 2000 + small.shape[1]] = small
    (spike,) = search_spikes(photo).spikes
    assert spike.axis[[0, -1]] == pytest.approx(sheet.spikes[0].axis[[0, -1]] / 2 + (2000, 900), abs=12)


@pytest.fixture(scope="module")
def faulty(cutouts):
    """Four spikes, of which a tag covers the middle of the second, and the edge cuts the last."""
    sheet = compose_sheet(cutouts[:4], gap=0.6)
    x, y = sheet.spikes[1].axis.mean(axis=0).astype(int)
    sheet.image[y - 35 : y + 35, x - 60 : x + 60] = 235
    return sheet.image[:, : int(sheet.spikes[3].axis[:, 0].mean())].copy()


def test_cut_and_hidden_spikes_keep_their_number_and_get_no_values(faulty, model):
    result = measure(faulty, model, spikes_per_photo=4)
    assert [row["spike"] for row in result.spikes] == [1, 2, 3, 4]
    assert [row["status"] for row in result.spikes] == ["ok", HIDDEN, "ok", CUT]
    for row in result.spikes[1::2]:
        assert {name for name, value in row.items() if value is not None} == {"spike", "status", "warning"}
    assert all("2, not the 4 expected" in row["warning"] for row in result.spikes)
    assert {shape.spike for shape in result.shapes} == {row["spike"] for row in result.spikelets} == {1, 3}
    assert len(find_spikes(faulty)) == 2

    corrected = measure_shapes(faulty, split_spikes(faulty, result.shapes[1:]), spikes_per_photo=2)
    assert [row["spike"] for row in corrected.spikes] == [1, 3]
    assert not any("expected" in (row["warning"] or "") for row in corrected.spikes)

    plain, numbered = (outline_overlay(faulty, result.shapes, axes=axes) for axes in (None, result.axes))
    for axis in result.axes.values():
        x, y = axis[0].astype(int)
        assert (plain != numbered)[y + 15 : y + 45, x - 15 : x + 5].mean() > 0.2


@pytest.mark.parametrize("kept", [np.s_[:520], np.s_[370:]])
def test_a_spike_without_its_base_or_its_tip_is_not_counted(cutouts, model, kept):
    (row,) = measure(compose_sheet(cutouts[:1]).image[kept].copy(), model).spikes
    assert (row["status"], row["spikelets"]) == (CUT, None)


@pytest.mark.parametrize("shift", [0, 30, 60])
def test_spikes_that_cross_are_not_counted(cutouts, model, shift):
    one, other = (compose_sheet([cutout]).image[230:630, :400] for cutout in cutouts[2:4])
    rows = measure(np.maximum(one, np.roll(other.transpose(1, 0, 2), shift, axis=0)), model).spikes
    assert len(rows) == 2 and {row["status"] for row in rows} <= {HIDDEN, TANGLED}


@pytest.mark.parametrize("end", [3, 22])
def test_a_spike_with_a_covered_end_is_hidden(cutouts, end):
    sheet = compose_sheet(cutouts[1:2])
    x, y = sheet.spikes[0].axis[end].astype(int)
    sheet.image[y - 35 : y + 35, x - 55 : x + 55] = (200, 140, 110)
    assert [spike.status for spike in search_spikes(sheet.image).spikes] == [HIDDEN]


def test_a_dim_photo_gives_the_count_of_a_bright_one(model):
    photo = spike_photo(3, view="side", stage="ms", background="grey", size=900)
    (row,) = measure((cv2.GaussianBlur(photo.image, (0, 0), 2) * 0.3 + 40).astype(np.uint8), model).spikes
    assert row["spikelets"] == pytest.approx(photo.spikes[0]["spikelets"], abs=2)


def test_outlines_that_cover_part_of_a_spike_give_no_count():
    spike = FoundSpike(np.array([50.0, 250]), np.array([50.0, 150]), np.array([50.0, 50]), 30)
    shapes = [Shape([(40, y - 20), (60, y)], kind="box") for y in range(250, 69, -10)]
    image = np.zeros((300, 100, 3), np.uint8)
    assert spike_status(image, spike, shapes) == "ok"
    assert (
        spike_status(image, spike, shapes[:13])
        == spike_status(image, spike, shapes[:6] + shapes[12:])
        == UNCLEAR
    )


def test_canopy_photos_get_a_status_and_no_count(real_data, model):
    data = open_dataset(real_data("gwhd/val")).sample(6)
    rows = [row for image in data.images for row in measure(data.read(image), model).spikes]
    assert [(row["status"], row["spikelets"]) for row in rows] == [(CANOPY, None)] * 6


@given(st.integers(1, 4), st.integers(1, 8), st.booleans(), st.floats(-0.15, 0.15), st.integers(0, 999))
def test_a_grid_is_read_row_by_row(rows, columns, lying, slope, seed):
    rng = np.random.default_rng(seed)
    half, steps = (np.array([50, 0]), (150, 25)) if lying else (np.array([0, 50]), (25, 150))
    middles = np.mgrid[:rows, :columns].reshape(2, -1).T[:, ::-1] * steps * 1.0
    middles += rng.uniform(-1, 1, middles.shape) * ((15, 2) if lying else (3, 15))
    middles[:, 1] += 0 if lying else slope * middles[:, 0]
    shuffled = rng.permutation(len(middles))
    order = reading_order([np.array([middle + half, middle - half]) for middle in middles[shuffled]])
    assert shuffled[order].tolist() == list(range(len(middles)))


@pytest.fixture(scope="module")
def three():
    return spike_photo(1, n_spikes=3, view="side", size=800)


NUMBERINGS = {
    "none": lambda index, shape: None,
    "one for each spikelet": lambda index, shape: index,
    "some outlines added without": lambda index, shape: shape.spike if index % 5 else None,
    "a spike added without": lambda index, shape: shape.spike if shape.spike < 3 else None,
    "a spike added with its neighbour's": lambda index, shape: min(shape.spike, 2),
}


@pytest.mark.parametrize("seen", [True, False], ids=["found", "missed by the finder"])
@pytest.mark.parametrize("numbering", NUMBERINGS)
def test_hand_drawn_outlines_split_into_their_spikes(three, numbering, seen):
    drawn = [replace(shape, spike=NUMBERINGS[numbering](i, shape)) for i, shape in enumerate(three.shapes)]
    spikes = split_spikes(three.image * np.uint8(seen), drawn[::-1])
    for number, spike in enumerate(spikes, 1):
        own = [shape for shape in three.shapes if shape.spike == number]
        assert sorted(shape.area for shape in spike) == sorted(shape.area for shape in own)
        assert np.array_equal(spike[0].xy, own[0].xy)
    assert len(spikes) == 3
