"""Grain models and `measure`, on simulated spikes."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from wheatnb.data.dataset import open_dataset
from wheatnb.data.labels.folder import read_labels
from wheatnb.data.shapes import Shape
from wheatnb.errors import InputError
from wheatnb.learn.classifiers import make_classifier
from wheatnb.scale.units import Scale
from wheatnb.simulate.spikes.folder import spike_data
from wheatnb.simulate.spikes.photo import spike_photo
from wheatnb.spikes.features import FEATURE_NAMES
from wheatnb.spikes.grains.intervals import count_scores, interval_reach
from wheatnb.spikes.grains.model import load_grain_model
from wheatnb.spikes.grains.samples import THRESHED, collect_spikes, threshed_totals
from wheatnb.spikes.grains.totals import validate_totals
from wheatnb.spikes.grains.training import (
    fit_spikelet_grains,
    fit_threshed_totals,
    held_out_intervals,
    train_grain_model,
)
from wheatnb.spikes.measurement import SPIKE_COLUMNS, SPIKELET_COLUMNS, measure, measure_shapes
from wheatnb.spikes.segmenter.model import load_model
from wheatnb.spikes.views import view_of

BOARD = {"view": "frontal", "simulated": True, "scale": Scale(150)}


@pytest.fixture(scope="module")
def folder():
    return spike_data(n_images=18, size=640)


@pytest.fixture(scope="module")
def spikes(folder):
    return collect_spikes(folder)


@pytest.fixture(scope="module")
def models(spikes):
    return {
        "spikelets": fit_spikelet_grains(spikes, make_classifier("svm")),
        "totals": fit_threshed_totals(spikes),
    }


@pytest.fixture(scope="module")
def photo():
    return spike_photo(99, size=640)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "trial")


def outlines(photo):
    return [[replace(shape, grains=None) for shape in photo.shapes]]


def edit_metadata(folder, change):
    change(pd.read_csv(folder / "metadata.csv")).to_csv(folder / "metadata.csv", index=False)


def test_count_scores_by_hand():
    scores = count_scores([10, 20, 0], [12, 19, 1])
    assert scores == pytest.approx({"r2": 0.97, "mse": 2, "mae": 4 / 3, "mape": 12.5, "bias": 2 / 3})


def test_intervals_cover_their_level_even_from_few_skewed_errors():
    errors = np.round(np.random.default_rng(0).exponential(30, (2000, 20)))
    held = [new <= interval_reach(seen, 0.9) for new, *seen in errors]
    assert 0.88 <= np.mean(held) <= 0.93


def test_too_few_errors_give_no_interval():
    assert interval_reach(np.ones(8), 0.9) is None
    assert interval_reach(np.ones(9), 0.9) == 1


def test_collected_spikes_carry_their_labels(spikes, folder):
    truth = pd.read_csv(folder / "metadata.csv")
    for column in ("spikelets", "grains", THRESHED):
        assert spikes.spikes[column].tolist() == truth[column].tolist()
    assert (spikes.source["unit"], spikes.source["view"]) == ("mm", "frontal")


def test_predicted_outlines_take_the_grains_of_the_label_under_them(folder, monkeypatch):
    data = open_dataset(folder).sample(1)
    drawn = read_labels(data)[data.images[0]]
    step = drawn[-1].centre - drawn[-2].centre
    found = [*drawn[1:], drawn[-1].moved(lambda xy: xy + 2 * step)]  # one missed, one invented
    found = [replace(shape, xy=shape.xy + 1, grains=None) for shape in found]
    monkeypatch.setattr("wheatnb.spikes.grains.samples._predicted", lambda *_: ([found], []))
    collected = collect_spikes(data, SimpleNamespace(card={}))
    assert collected.spikelets["grains"].tolist() == [shape.grains for shape in drawn[1:]] + [0]
    assert collected.spikes["grains"].tolist() == [sum(shape.grains for shape in drawn)]


def test_classifier_beats_the_commonest_count_on_other_plots(spikes, models):
    commonest = spikes.spikelets["grains"].value_counts(normalize=True).max()
    assert models["spikelets"].card["spikelet_accuracy"] > commonest + 0.1


def test_classes_come_from_the_labels(spikes):
    more = replace(spikes, spikelets=spikes.spikelets.replace({"grains": {2: 4, 3: 5}}))
    model = fit_spikelet_grains(more, make_classifier("lda"))
    assert set(model.count(more.spikelets[FEATURE_NAMES].to_numpy()).per_spikelet) == {0, 1, 4, 5}


def test_totals_model_finds_what_spikelet_number_cannot(spikes):
    area = spikes.spikelets.groupby("spike")["Are"].sum()
    table = validate_totals(replace(spikes, spikes=spikes.spikes.assign(**{THRESHED: (area / 15).round()})))
    model, baseline = (count_scores(table[THRESHED], table[key])["mae"] for key in ("predicted", "baseline"))
    assert model < 0.5 * baseline


@pytest.mark.parametrize("by", ["group", "variety"])
def test_validation_never_sees_the_totals_that_it_predicts(spikes, by):
    own = spikes.spikes[by] == spikes.spikes[by].iloc[0]
    shifted = replace(spikes, spikes=spikes.spikes.assign(**{THRESHED: spikes.spikes[THRESHED] + 500 * own}))
    samples, answers = spikes.spikes["sample"][own], ["predicted", "baseline", "mean"]
    pd.testing.assert_frame_equal(*(validate_totals(d, by).loc[samples, answers] for d in (spikes, shifted)))


def test_intervals_hold_on_plots_left_out(spikes):
    table = held_out_intervals(
        spikes, lambda part: fit_spikelet_grains(part, make_classifier("lda")), "grains", 4
    )
    assert len(table) >= 15
    assert table["grains"].between(table["low"], table["high"]).mean() >= 0.75


@pytest.mark.parametrize("method", ["spikelets", "totals"])
def test_saved_model_counts_the_same(models, spikes, tmp_path, method):
    loaded = load_grain_model(models[method].save(tmp_path / "model"))
    pd.testing.assert_frame_equal(loaded.predict(spikes), models[method].predict(spikes))
    assert loaded.summary() == models[method].summary()
    assert "simulated" in loaded.summary()


@pytest.mark.parametrize(("name", "count"), [("totals-v1", (34, 28, 40)), ("spikelets-v1", (14, 9, 19))])
def test_model_stored_by_the_first_release_counts_as_it_did(name, count):
    model = load_grain_model(Path(__file__).parent / "grain-models" / name)
    found = model.count(np.linspace(*np.transpose([model.card["typical"][one] for one in FEATURE_NAMES]), 9))
    assert (found.total, found.low, found.high) == count
    assert "from 12 simulated spikes" in model.summary()


@pytest.mark.parametrize("method", ["spikelets", "totals"])
def test_summary_compares_with_the_spikelet_count_and_the_mean(models, method):
    assert "the number of spikelets alone: " in models[method].summary()
    assert "always answering the mean: " in models[method].summary()


def test_classifier_that_is_worse_than_the_mean_says_so(spikes):
    guessing = KNeighborsClassifier(1)
    totals = spikes.spikes.assign(grains=np.arange(18) % 2 + 20)
    summary = fit_spikelet_grains(replace(spikes, spikes=totals), guessing, features=["H7"]).summary()
    assert "no better than the number of spikelets alone or always answering the mean" in summary


def test_model_of_chosen_features_ignores_the_others_also_when_saved(spikes, tmp_path):
    model = fit_spikelet_grains(spikes, make_classifier("lda"), features=["Are", "WLR"])
    model, features = load_grain_model(model.save(tmp_path / "model")), spikes.spikelets[FEATURE_NAMES]
    counted = model.count(features.to_numpy()).per_spikelet
    assert len(set(counted)) > 1
    assert (model.count(features.assign(Per=0, Rc=0).to_numpy()).per_spikelet == counted).all()
    with pytest.raises(InputError, match="Did you mean 'Are'"):
        fit_spikelet_grains(spikes, make_classifier("lda"), features=["Area"])


def test_model_with_other_features_is_refused(models, tmp_path):
    card = models["totals"].save(tmp_path / "model") / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"feature_version": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        load_grain_model(card.parent)


def test_measure_gives_traits_grains_and_a_row_per_spikelet(photo, models):
    result = measure_shapes(photo.image, outlines(photo), models["spikelets"], **BOARD)
    (row,), truth = result.spikes, photo.spikes[0]
    assert (tuple(row), tuple(result.spikelets[0])) == (SPIKE_COLUMNS, SPIKELET_COLUMNS)
    assert (row["status"], row["warning"], row["spikelets"]) == ("ok", None, truth["spikelets"])
    assert row["length_mm"] == pytest.approx(truth["length_mm"], rel=0.1)
    assert row["length_px"] is None
    assert row["grains_low"] <= truth["grains"] <= row["grains_high"]
    assert row["grains"] == sum(s["grains"] for s in result.spikelets) == sum(s.grains for s in result.shapes)
    assert (row["spikelets_scope"], row["grains_scope"]) == ("row", "row")
    assert np.all(np.diff([s["distance_mm"] for s in result.spikelets]) > 0)
    assert json.loads(json.dumps(result.spikes + result.spikelets, allow_nan=False))[0] == row


def test_totals_model_counts_the_whole_spike_and_no_spikelet(photo, models):
    result = measure_shapes(photo.image, outlines(photo), models["totals"], **BOARD)
    (row,) = result.spikes
    assert (row["spikelets_scope"], row["grains_scope"]) == ("row", "spike")
    assert row["grains"] == pytest.approx(photo.spikes[0][THRESHED], rel=0.25)
    assert {s["grains"] for s in result.spikelets} == {None}


@pytest.mark.parametrize("method", ["spikelets", "totals"])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"simulated": False}, "trained on simulation"),
        ({"view": "side"}, "is a side view"),
        ({"view": None}, "unknown view"),
        ({"scale": None}, "this photo in px"),
        ({"scale": Scale(75)}, "far from the size"),
    ],
)
def test_grain_model_is_not_used_outside_its_training(photo, models, method, change, reason):
    result = measure_shapes(photo.image, outlines(photo), models[method], **BOARD | change)
    (row,) = result.spikes
    assert (row["status"], row["grains"], row["grains_low"], row["grains_scope"]) == ("ok", None, None, None)
    assert reason in row["warning"]
    assert {shape.grains for shape in result.shapes} == {None}


def test_unfamiliar_colours_get_a_warning(photo, models):
    swapped = np.ascontiguousarray(photo.image[..., ::-1])
    (row,) = measure_shapes(swapped, outlines(photo), models["spikelets"], **BOARD).spikes
    assert "look unlike" in row["warning"]


def test_without_a_scale_lengths_are_named_pixels(photo):
    (row,) = measure_shapes(photo.image, outlines(photo)).spikes
    assert row["length_px"] > 100
    assert [row[key] for key in ("length_mm", "grains", "view", "spikelets_scope", "warning")] == [None] * 5


def test_wrong_view_gets_a_warning(photo):
    assert "one row" in measure_shapes(photo.image, outlines(photo), view="side").spikes[0]["warning"]


def test_labelled_points_keep_their_grains_and_have_no_size(photo):
    points = [Shape(shape.centre, kind="point", grains=shape.grains) for shape in photo.shapes]
    (row,) = measure_shapes(photo.image, [points], **BOARD).spikes
    assert (row["grains"], row["length_mm"]) == (photo.spikes[0]["grains"], None)


def test_no_spike_is_a_status_not_a_zero():
    result = measure(spike_photo(0, size=640, n_spikes=0).image, load_model(), **BOARD)
    (row,) = result.spikes
    assert (row["status"], row["spikelets"], row["grains"], result.shapes) == (
        "no spike found",
        None,
        None,
        [],
    )


def test_each_spike_of_a_photo_gets_a_row():
    photo = spike_photo(3, size=900, n_spikes=2, view="side")
    result = measure(photo.image, load_model(), view="side", scale=Scale(150))
    assert [row["spike"] for row in result.spikes] == [1, 2]
    sides = [{shape.centre[0] > 450 for shape in result.shapes if shape.spike == n} for n in (1, 2)]
    assert sides in ([{False}, {True}], [{True}, {False}])
    assert [row["spikelets"] for row in result.spikes] == np.bincount([s.spike for s in result.shapes])[
        1:
    ].tolist()


def test_training_from_labels_then_measuring(folder, photo):
    model = train_grain_model(folder)
    assert model.card["method"] == "spikelets"
    photos, segmenter = [photo, *(spike_photo(seed, size=640) for seed in range(100, 109))], load_model()
    rows = [measure(one.image, segmenter, model, **BOARD).spikes[0] for one in photos]
    errors = [row["grains"] - one.spikes[0]["grains"] for row, one in zip(rows, photos, strict=True)]
    assert np.abs(errors).mean() <= 3


def test_training_from_totals_needs_no_labels_and_lists_bad_photos(copy):
    shutil.rmtree(copy / "labels")
    (copy / "images" / "spike_000.jpg").write_bytes(b"")
    model = train_grain_model(copy)
    assert (model.card["method"], model.card["training"]["spikes"]) == ("totals", 17)
    assert set(model.card["scores"]) == {"by plot", "by variety"}
    assert "spike_000.jpg" in model.summary()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns=THRESHED), "no grains per spikelet in labels/ and no 'threshed"),
        (lambda table: table.drop(columns="view"), "holds for one view"),
        (lambda table: table.assign(view=["side", "frontal"] * 9), "Choose the view"),
        (lambda table: table.assign(view="top"), "view is 'top'"),
        (lambda table: table.assign(**{THRESHED: 31.5}), "whole number"),
    ],
)
def test_training_names_what_is_missing(copy, change, message):
    shutil.rmtree(copy / "labels")
    edit_metadata(copy, change)
    with pytest.raises(InputError, match=message):
        train_grain_model(copy)


def test_choosing_a_view_leaves_out_the_other(copy):
    edit_metadata(copy, lambda table: table.assign(view=["side"] * 15 + ["frontal"] * 3))
    assert len(collect_spikes(copy, view="frontal").spikes) == 3


def test_sheet_with_semicolons_gives_view_scale_and_totals(copy):
    sheet = "Image;View;px per mm;Threshed grains\nspike_000.jpg;Side ;12,5;41\nspike_001.jpg;;n/a;NA\n"
    (copy / "metadata.csv").write_text(sheet)
    data = open_dataset(copy)
    first, second = data.images[:2]
    assert (view_of(data, first), view_of(data, second)) == ("side", None)
    assert (Scale.for_image(data, first), Scale.for_image(data, second)) == (
        Scale(px_per_mm=12.5),
        Scale(150),
    )
    assert threshed_totals(data).dropna().tolist() == [41]
