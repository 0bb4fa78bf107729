"""The figures of docs/accuracy/finder.md. Run with -s to print them."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from wheatnb.data import open_dataset, read_labels
from wheatnb.simulate import scenes
from wheatnb.spikes import load_model, measure
from wheatnb.spikes.finder import search_spikes
from wheatnb.spikes.measurement import CANOPY

pytestmark = pytest.mark.release
UNSEEN = 3000  # No seed from here on trained the finder or chose one of its settings.


@pytest.fixture(scope="module")
def model():
    return load_model()


def lies_on(axis, row):
    base, tip = np.array([(row.x_base, row.y_base), (row.x_tip, row.y_tip)])
    return np.linalg.norm(axis.mean(axis=0) - (base + tip) / 2) < 0.15 * np.linalg.norm(tip - base)


@pytest.mark.parametrize("name, least, most", [("sheets", 0.98, 0.85), ("spikes-labs", 1, 0.7)])
def test_photos_from_other_labs(real_data, model, name, least, most):
    data, found, errors, given = open_dataset(real_data(name)), 0, [], 0
    truth = pd.read_csv(data.root / "axes.csv").query("whole == 1")
    for image in data.images:
        result = measure(data.read(image), model)
        for row in (row for row in result.spikes if row["status"] == "ok"):
            given += 1
            for true in truth[truth.image == image].itertuples():
                length = np.hypot(true.x_tip - true.x_base, true.y_tip - true.y_base)
                if lies_on(result.axes[row["spike"]], true) and abs(row["length_px"] / length - 1) <= 0.12:
                    found += 1
                    errors.append(abs(row["spikelets"] - true.spikelets))
                    break
    print(name, f"found {found} of {len(truth)}, extra {given - found}, error {np.nanmean(errors):.2f}")
    assert found >= least * len(truth) and given == found and np.nanmean(errors) <= most


@pytest.mark.parametrize("name", ["spikes-black/train", "spikes-black/val", "spikes-blue/val"])
def test_one_spike_a_photo(real_data, name):
    data, right = open_dataset(real_data(name)), 0
    for image, shapes in read_labels(data).items():
        found = [spike for spike in search_spikes(data.read(image)).spikes if spike.status == "ok"]
        middle = np.mean([shape.centre for shape in shapes], axis=0)[None]
        right += len(found) == 1 and found[0].distance(middle)[0] < 1 and found[0].crop.up[1] < 0
    print(name, f"{right} of {len(data)}")
    assert right >= 0.92 * len(data)


@pytest.mark.parametrize("name", ["gwfss/val", "gwhd/val", "quadrats"])
def test_canopies_get_no_count(real_data, model, name):
    data = open_dataset(real_data(name))
    statuses = [[row["status"] for row in measure(data.read(image), model).spikes] for image in data.images]
    counted = sum("ok" in own for own in statuses)
    print(name, f"of {len(data)}, {statuses.count([CANOPY])} are called a canopy and {counted} get a count")
    assert counted <= 1


def test_composed_photos():
    cutouts = [scenes.simulated_cutout(UNSEEN + seed) for seed in range(60)]
    stock = scenes.Stock([(cutouts, 1)], variety=90, first_seed=UNSEEN)
    scores = scenes.score_finder(scenes.compose_photos(stock, 100))
    print(scores.round(3).to_dict())
    assert scores["found"] >= 0.76 and scores["right way up"] >= 0.98
    assert scores["wrongly whole"] <= 0.18 and scores["extra"] <= 16


def test_spikes_held_against_a_field(real_data, model):
    first = UNSEEN + 1000  # Failures on the seeds from UNSEEN on led to the rule for crowded spikes.
    cutouts = [scenes.simulated_cutout(first + seed, roll=0) for seed in range(100)]
    fields = scenes.canopies_of(open_dataset(real_data("gwhd/val")))
    stock, outcomes = scenes.Stock([(cutouts, 1)], fields, variety=30, first_seed=first), Counter()
    for scene in scenes.compose_photos(stock, 120, hand_held=True):
        (true,) = scene.spikes
        counts = [row["spikelets"] for row in measure(scene.image, model).spikes if row["spikelets"]]
        close = all(abs(count - true.spikelets) <= 2 for count in counts)
        whole = "whole" if (true.inside & ~true.covered).all() else "covered"
        outcomes[whole, "refused" if not counts else "within 2" if close else "wrong"] += 1
    print(dict(outcomes))
    assert outcomes["whole", "within 2"] >= 57
    assert outcomes["whole", "wrong"] + outcomes["covered", "wrong"] <= 5


@pytest.mark.parametrize("gap", [1.2, 0.35])
def test_awns(model, gap):
    cutouts = [scenes.simulated_cutout(UNSEEN + seed, roll=0) for seed in range(40)]
    rows, truth = [], []
    for first, colour in enumerate([(20, 20, 24), (235, 235, 235), (10, 120, 190), (110, 110, 110)]):
        sheet = scenes.compose_sheet(cutouts[first::4], gap, colour=colour)
        result = measure(sheet.image, model)
        for row in (row for row in result.spikes if row["status"] == "ok"):
            middle = result.axes[row["spike"]].mean(axis=0)
            true = min(sheet.spikes, key=lambda true: np.linalg.norm(true.axis.mean(axis=0) - middle))
            rows.append(row)
            truth.append(true.awns)
    table = pd.DataFrame(rows).assign(true=truth)
    errors = (table.awn_length_px / table.length_px - table.true).abs().dropna()
    told = table.dropna(subset="awned")
    right = ((told.awned == "yes") == (told.true >= 0.15)).sum()
    print(f"gap {gap}: {len(table)} spikes, {len(errors)} lengths, median error {errors.median():.3f},")
    print(f"90% within {errors.quantile(0.9):.2f}, awned right for {right} of {len(told)}")
    assert len(errors) >= 16 and errors.median() <= 0.03 and right >= 0.95 * len(told)
