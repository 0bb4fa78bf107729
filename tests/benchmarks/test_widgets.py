"""How long the kernel takes to answer a stroke or a slider, at the papers' image sizes. Simulated data."""

import time
from statistics import median

import cv2
import numpy as np
import pandas as pd
import pytest

from wheatnb import widgets
from wheatnb.canopy.capture.captures import open_captures
from wheatnb.canopy.capture.scene import cached_scene
from wheatnb.canopy.capture.soil import SoilSettings
from wheatnb.canopy.regions.samples import collect_samples
from wheatnb.canopy.registration.bands import register_bands
from wheatnb.canopy.settings import preset_settings
from wheatnb.data.dataset import open_dataset
from wheatnb.data.labels.folder import read_labels
from wheatnb.learn import folds, importance_scores, make_classifier, select_backward
from wheatnb.simulate import canopy_data, spike_data
from wheatnb.spikes.augment import PAPER
from wheatnb.spikes.segmenter.crop import PAPER_HSV
from wheatnb.spikes.segmenter.model import load_model
from wheatnb.spikes.training.augmented_set import close_up

pytestmark = pytest.mark.benchmark


def report(name, action, values):
    wall, cpu = [], []
    for value in values:
        start = time.perf_counter(), time.process_time()
        action(value)
        wall.append(time.perf_counter() - start[0])
        cpu.append(time.process_time() - start[1])
    print(
        f"\n{name:28} median {median(wall):.3f} s, slowest {max(wall):.3f} s; "
        f"CPU {median(cpu):.3f}, {max(cpu):.3f} s"
    )


@pytest.fixture(scope="module")
def frame():
    return open_captures(canopy_data(n_images=1, size=2560))


@pytest.fixture(autouse=True)
def live(monkeypatch):
    monkeypatch.setattr("wheatnb.widgets.panel.unattended", lambda: False)


@pytest.mark.parametrize("overlay", ["Prediction", "Uncertainty"])
def test_stroke(frame, tmp_path, overlay):
    brush, rng = widgets.Brush(frame, tmp_path), np.random.default_rng(0)
    brush.receive({"type": "choice", "overlay": overlay})
    brush.wait()
    # As in a long sitting: the fit also takes the paint of 42 other images.
    brush.prediction.update(frame.images[0], frame.mask(frame.images[0], "brush"))
    others = [brush.prediction._samples[frame.images[0]][1]] * 42
    brush.prediction._others = lambda image: others

    def stroke(code):
        shown, points = brush.canvas.overlay, rng.uniform(300, 1700, 2) + rng.normal(0, 20, (30, 2)).cumsum(0)
        event = {"type": "stroke", "points": points.tolist(), "size": 17, "paint": code % 3}
        brush.receive(event | {"frame": brush.state.image})
        brush.wait()
        assert brush.canvas.overlay != shown

    report(f"stroke, {overlay.lower()}", stroke, range(9))


@pytest.mark.parametrize("size", [480, 2560])
def test_click_on_an_ear(frame, tmp_path, size):
    data = frame if size == 2560 else open_captures(canopy_data(n_images=1, size=size))
    tool = widgets.EarTool(data, folder=tmp_path)

    def click(x):
        count = len(tool.canvas.dots)
        tool.receive({"type": "add", "xy": [x, 7], "frame": tool.state.image})
        assert len(tool.canvas.dots) == count + 1

    report(f"click on an ear, {size} px", click, range(size // 10, size, size // 10))


def slide(explorer, control, values):
    def move(value):
        explorer.controls[control].value = value
        explorer.wait()
        assert "wheatnb-problem" not in explorer.status.value, explorer.status.value

    explorer.wait()
    report(f"{explorer.name}, {control}", move, values)


def test_canopy_sliders(frame):
    (image,) = frame.images
    scene = cached_scene(frame, image)
    bands = {800: cv2.resize(scene.bands[800], (1280, 1024))}
    registered = widgets.explore_registration(
        frame, scene.rgb, bands, register_bands(scene.rgb, bands).alignments, 0.7, 0.03
    )
    slide(registered, "stage", ["as saved", "global", "B-spline"])
    slide(registered, "blur", [0, 0.5, 1, 2, 3])
    slide(widgets.explore_soil(frame, image, SoilSettings()), "threshold", [0.05, 0.1, 0.15, 0.2, 0.25])
    slide(widgets.explore_slic(frame, image, 1500, 10, 30), "n_segments", [100, 500, 1000, 3000, 8000])
    samples = collect_samples(frame, preset_settings("paper", slic="wheatnb", n_segments=4000), "masks")
    X, y, cv = samples.X, samples.y, folds(None, samples.y, 5)
    svm = make_classifier("svm").fit(X, y)
    slide(widgets.explore_threshold(frame, svm, samples, image), "ear_threshold", [-1, -0.5, 0.2, 0.5, 1])
    slide(widgets.explore_svm(frame, svm, X, y, cv, 100, 0.1), "gamma", [1e-4, 1e-3, 0.01, 1, 10])
    selector = select_backward(make_classifier("nb"), X.iloc[::10], y[::10], 2)
    selectors = dict.fromkeys(("SVM", "MLP", "RF"), selector)
    slide(widgets.explore_selection(frame, selectors, dict.fromkeys(selectors, 9)), "SVM", range(1, 6))
    importance = pd.concat([importance_scores(X.iloc[::10], y[::10])] * 2).reset_index(drop=True).rename(str)
    slide(
        widgets.explore_importance(frame, importance, 0.2, svm, X, y, cv),
        "threshold",
        [0, 0.1, 0.3, 0.5, 0.9],
    )


def test_spike_sliders():
    data = open_dataset(spike_data(n_images=1, size=3472))
    (image,), labels = data.images, read_labels(data)
    photo = data.read(image)
    slide(widgets.explore_hsv(data, photo, *PAPER_HSV), "hue", [(low, 77) for low in range(5)])
    slide(widgets.explore_augmentation(data, *close_up(photo, labels[image], 400), PAPER), "rotate", range(5))
    slide(widgets.explore_detection(data, load_model(), labels, image), "overlap", [0.1, 0.3, 0.6, 0.8, 0.95])
