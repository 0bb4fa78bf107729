"""The shipped model's figures in docs/accuracy/canopy.md. ``pytest -m release -s`` prints them."""

import cv2
import numpy as np
import pandas as pd
import pytest
from skimage import data as pictures
from sklearn.datasets import load_sample_images

from wheatnb.canopy import Scene, load_model, load_scene, open_captures, segment, train
from wheatnb.canopy.evaluation import confusion, pixel_scores
from wheatnb.data import EAR, SOIL, read_ears, write_image
from wheatnb.errors import InputError

pytestmark = pytest.mark.release
CLASSES = {"gwfss/val": "0=soil,1=ear,2=leaf,3=leaf"}
CHANGES = {
    "warmer": lambda rgb: cv2.multiply(rgb, (1.06, 1, 0.94, 0)),
    "cooler": lambda rgb: cv2.multiply(rgb, (0.94, 1, 1.06, 0)),
    "doubled": lambda rgb: cv2.resize(rgb, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
}
SPOILT = {
    "blurred": lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 4),
    "overexposed": lambda rgb: cv2.multiply(rgb, (3,) * 4),
    "dark": lambda rgb: cv2.multiply(rgb, (0.12,) * 4),
    "coarse": lambda rgb: cv2.resize(rgb, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA),
}


def measure(data, model=None, change=None):
    """A row of results and errors for each image of a dataset with masks or boxes."""
    model, rows, boxes = model or load_model(), [], read_ears(data)
    for image in data.images:
        scene = load_scene(data, image)
        found = segment(Scene(change(scene.rgb)) if change else scene, model)
        row = {"ear_ratio": np.mean(found.mask == EAR), "cover": np.mean(found.mask != SOIL)}
        row |= {"count": len(found.ears), "warned": bool(found.warnings)}
        if image in boxes:
            bounds = np.array([box.bounds for box in boxes[image]])
            row["error"] = len(found.ears) - len(bounds)
            row["touching"] = ((bounds[:, :2] <= 1) | (bounds[:, 2:] >= len(scene.rgb) - 1)).any(axis=1).sum()
            row["cut"] = found.ears.cut(found.mask != 255, found.mask).sum()
        elif not change:
            truth = data.mask(image)
            row["confusion"], row["error"] = (
                confusion(truth, found.mask),
                row["cover"] - np.mean(truth != SOIL),
            )
        rows.append(row)
    return pd.DataFrame(rows)


def holds(found, **published):
    """Compare figures with their published value and noise."""
    print("\n" + ", ".join(f"{name} {value:.3f}" for name, value in found.items()))
    assert {name: found[name] for name in published} == {
        name: pytest.approx(value, abs=noise) for name, (value, noise) in published.items()
    }


@pytest.fixture(scope="module")
def sets(real_data):
    return lambda name: open_captures(real_data(name), classes=CLASSES.get(name))


@pytest.fixture(scope="module")
def plain(sets):
    return {name: measure(sets(name)) for name in ("gwfss/val", "ews/val", "gwhd/val")}


def summary(table):
    scores = pixel_scores(table["confusion"].sum()) if "confusion" in table else {}
    return scores | {
        "error": table["error"].abs().mean(),
        "bias": table["error"].mean(),
        "warned": table["warned"].mean(),
    }


def test_masks_after_heading(plain):
    holds(summary(plain["gwfss/val"]), ear_f1=(0.901, 0.004), plant_iou=(0.860, 0.004), warned=(0.17, 0.06))


def test_cover_of_young_wheat(plain):
    holds(summary(plain["ews/val"]), plant_iou=(0.813, 0.004), error=(0.023, 0.002), warned=(0, 0.05))


def test_counts_and_ears_on_the_border(plain):
    table = plain["gwhd/val"]
    holds(
        summary(table) | table[["cut", "touching"]].sum().to_dict(),
        error=(2.85, 0.25),
        bias=(-0.7, 0.4),
        cut=(425, 15),
    )


def test_counts_from_other_sources(sets):
    holds(summary(measure(sets("gwhd-2021"))), error=(9.3, 1.5))


@pytest.mark.parametrize("change", CHANGES)
def test_white_balance_and_size_hardly_matter(sets, plain, change):
    before = pd.concat(plain)
    moved = (
        pd.concat({name: measure(sets(name), change=CHANGES[change]) for name in plain})[
            ["ear_ratio", "cover", "count"]
        ]
        - before[["ear_ratio", "cover", "count"]]
    ).abs()
    ratios, counts = moved[["ear_ratio", "cover"]].max(axis=1), (moved["count"] / before["count"])["gwhd/val"]
    found = {"ratio": ratios.mean(), "most_ratio": ratios.max(), "ratios_over": (ratios > 0.015).sum()}
    found |= {"count": counts.mean(), "most_count": counts.max(), "counts_over": (counts > 0.05).sum()}
    holds(found, ratio=(0.001, 0.001), ratios_over=(0, 0), count=(0.005, 0.004), counts_over=(0, 1))


def test_warned_images_have_larger_errors(sets, plain):
    data = sets("gwhd/val")
    spoilt = [measure(data.sample(12, seed), change=change) for seed, change in enumerate(SPOILT.values())]
    table = pd.concat([plain["gwhd/val"], *spoilt])
    errors = table["error"].abs().groupby(table["warned"]).mean()
    found = {"warned": errors[True], "unwarned": errors[False], "n_warned": table["warned"].sum()}
    holds(
        found | {"ordinary": pd.concat(plain)["warned"].mean()},
        warned=(7.6, 1),
        unwarned=(2.9, 0.4),
        ordinary=(0.05, 0.03),
    )


def refused(image):
    try:
        segment(Scene(np.ascontiguousarray(image if image.ndim == 3 else np.dstack([image] * 3))))
    except InputError:
        return True
    return False


def test_other_pictures_are_refused_and_canopies_are_not(sets):
    def count(*names):
        some = [sets(name).sample(12) for name in names]
        return np.mean([refused(data.read(image)) for data in some for image in data.images])

    things = [pictures.chelsea(), pictures.stereo_motorcycle()[0], pictures.page(), pictures.text()]
    things += [pictures.moon(), pictures.clock(), *load_sample_images().images]
    found = {"things": sum(map(refused, things)), "canopies": count("quadrats", "sorghum/val", "gwhd-2021")}
    holds(
        found | {"spikes": count("spikes-black/val", "spikes-blue/val", "spikes-labs", "sheets", "grains")},
        things=(8, 1),
        canopies=(0, 0),
        spikes=(0.976, 0.03),
    )


def test_ears_ten_times_larger_at_24_megapixels(sets):
    data, counts = sets("gwfss/val"), np.zeros((2, 3, 3))
    for name in data.images[1::3]:
        rgb, truth = data.read(name)[:341], data.mask(name)[:341]
        large = segment(Scene(cv2.resize(rgb, (6000, 4000), interpolation=cv2.INTER_CUBIC))).mask
        reduced = cv2.resize(large, truth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        counts += confusion(truth, segment(Scene(rgb)).mask), confusion(truth, reduced)
    holds(
        dict(zip(["plain", "enlarged"], (pixel_scores(part)["ear_f1"] for part in counts), strict=True)),
        plain=(0.898, 0.006),
        enlarged=(0.898, 0.006),
    )


def as_points(data, folder):
    for image in data.images:
        write_image(folder / "images" / image, data.read(image))
    rows = [(image, *ear.centre) for image, ears in read_ears(data).items() for ear in ears]
    pd.DataFrame(rows, columns=["image", "x", "y"]).to_csv(folder / "ears.csv", index=False)
    return folder


def test_counts_learnt_from_points_on_sorghum(sets, tmp_path):
    model = train(as_points(sets("sorghum/train"), tmp_path))
    before, after = (measure(sets("sorghum/val"), used)["error"].abs().mean() for used in (None, model))
    holds(
        {"before": before, "after": after, "held_out": model.card["counts"]["error"]},
        before=(14.9, 0.7),
        after=(4.4, 0.8),
    )


def test_learning_does_not_spoil_counts_that_were_good(sets, plain, tmp_path):
    model = train(as_points(sets("gwhd/train").sample(10), tmp_path))
    before, after = (
        table["error"].abs().mean() for table in (plain["gwhd/val"], measure(sets("gwhd/val"), model))
    )
    print(f"\n{model.summary()}\ngwhd/val: {before:.2f}, then {after:.2f}")
    assert after <= before + 0.2
