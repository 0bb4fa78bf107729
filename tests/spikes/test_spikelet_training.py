import os
import runpy
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wheatnb.data.dataset import open_dataset
from wheatnb.data.labels import accept_label, read_labels, save_label
from wheatnb.data.shapes import Shape, mask_iou
from wheatnb.errors import InputError
from wheatnb.simulate.spikes.folder import write_spikes
from wheatnb.simulate.spikes.photo import spike_photo
from wheatnb.spikes.evaluation import category_table, evaluate, mask_scores
from wheatnb.spikes.segmenter.model import WEIGHTS, load_model
from wheatnb.spikes.segmenter.network import GRAPH
from wheatnb.spikes.settings import preset_settings
from wheatnb.spikes.training import agreed_outlines, fitting, with_awns
from wheatnb.spikes.training import recipe as training
from wheatnb.spikes.training.examples import UNSURE, make_batch, make_example, view_example
from wheatnb.spikes.training.labelled import outline_points, photo_examples
from wheatnb.spikes.training.recipe import CHECKPOINT, starting_weights, train
from wheatnb.spikes.training.thresholds import CONFIDENCES, best_thresholds

TINY = {"imgsz": (128, 64), "batch": 4, "epochs": 1, "progress": False, "device": "cpu"}


@pytest.fixture(scope="module")
def yolo():
    from wheatnb.spikes.segmenter import yolo

    return yolo


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return open_dataset(write_spikes(tmp_path_factory.mktemp("spikes"), 6, size=480, view="side"))


@pytest.fixture(scope="module")
def coco_like(yolo, tmp_path_factory):
    """A file as Ultralytics publishes them: YOLOv8s-seg with 80 classes, pickled in half precision."""
    path = tmp_path_factory.mktemp("weights") / "yolov8s-seg.pt"
    network = yolo.SegmentationModel("yolov8s-seg.yaml", nc=80, verbose=False)
    yolo.torch.save({"model": network.half(), "ema": None, "train_args": {"task": "segment"}}, path)
    return path


def test_training_lowers_the_loss_and_stores_thresholds_from_other_plots(data, tmp_path):
    model = train(data, tmp_path, **TINY | {"epochs": 6})
    held_out = model.card["training"]["held_out"]
    others = [image for image in data.images if image not in held_out]
    assert held_out and set(data.groups(held_out)).isdisjoint(data.groups(others))
    assert model.history["train/box_loss"].iloc[-1] < 0.85 * model.history["train/box_loss"].iloc[0]
    assert model.history["val/seg_loss"].notna().all()
    assert model.card["thresholds"]["confidence"] in CONFIDENCES and model.card["scores"]["spikes"] == 1
    assert model.card["simulated"] and model.card["view"] == "side"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", GRAPH, WEIGHTS]


@pytest.mark.parametrize("optimizer", ["AdamW", "Muon"])
def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one(data, yolo, tmp_path, monkeypatch, optimizer):
    settings = TINY | {"epochs": 2, "val": 0, "optimizer": optimizer}
    whole = train(data, tmp_path / "whole", **settings)
    step, calls = yolo.Learner.step, []

    def interrupted_once(*args):
        calls.append(None)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return step(*args)

    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(yolo.Learner, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path / "broken", **settings)
    checkpoint = (tmp_path / "broken" / CHECKPOINT).read_bytes()
    resumed = train(data, tmp_path / "broken", **settings)
    assert len(calls) == 5
    assert resumed.card["files"] == whole.card["files"] and resumed.history.equals(whole.history)

    (tmp_path / "broken" / CHECKPOINT).write_bytes(checkpoint)
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", np.inf)
    train(data, tmp_path / "broken", **settings, lr0=0.002)
    assert len(calls) == 9, "a checkpoint of other settings must not be resumed"


def test_the_paper_preset_starts_from_a_local_file_with_the_papers_settings(data, yolo, coco_like, tmp_path):
    paper = preset_settings("paper")
    assert (paper.model, paper.weights, paper.epochs, paper.batch) == ("yolov8s-seg", "coco", 100, 8)
    assert (paper.optimizer, paper.lr0, paper.momentum, paper.weight_decay) == ("AdamW", 1e-3, 0.9, 5e-4)
    labels = {
        image: [replace(shape, label=data.metadata["variety"][image]) for shape in shapes]
        for image, shapes in read_labels(data.subset(data.images[:2])).items()
    }
    model = train(data, tmp_path, "paper", labels=labels, weights=coco_like, **TINY)
    before, after = (
        yolo.read_weights(path)[1]["model.4.cv1.conv.weight"] for path in (coco_like, tmp_path / WEIGHTS)
    )
    assert (model.card["model"], model.classes) == ("yolov8s-seg", ["Y19", "Z618"])
    assert 0 < (after - before).abs().max() < 0.005
    assert "4 of 6 photos have no labels" in model.summary()


def test_coco_weights_download_once_and_a_failure_says_what_to_do(coco_like, tmp_path, monkeypatch):
    monkeypatch.setenv("WHEATNB_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=coco_like.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(training, "COCO_WEIGHTS", f"{address}/absent/{coco_like.name}")
        with pytest.raises(InputError, match="give its path"):
            starting_weights("coco")
        monkeypatch.setattr(training, "COCO_WEIGHTS", f"{address}/{coco_like.name}")
        fetched = starting_weights("coco")
        server.shutdown()
    assert fetched.read_bytes() == coco_like.read_bytes() and starting_weights("coco") == fetched


def test_a_weights_file_cannot_run_code(yolo, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    yolo.torch.save({"model": Trap()}, tmp_path / "trap.pt")
    with pytest.raises(InputError, match="trap.pt"):
        yolo.read_weights(tmp_path / "trap.pt")
    assert not (tmp_path / "ran").exists()


def test_training_and_measuring_reach_no_network_and_leave_the_home_folder_alone(data, tmp_path):
    script = f"""
import socket, sys
attempts = []
def refuse(event, args):
    installs = event == "subprocess.Popen" and "install" in str(args[1])
    if installs or event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append((event, args))
        raise OSError("refused by the test")
sys.addaudithook(refuse)
from wheatnb import spikes
from wheatnb.data.images import read_image
assert "torch" not in sys.modules
model = spikes.train(sys.argv[1], sys.argv[2], **{TINY!r})
spikes.measure(read_image(sys.argv[3]), model)
assert not attempts, attempts
try:
    socket.gethostbyname("localhost")
except OSError:
    assert attempts
    print("watched")
"""
    home = tmp_path / "home"
    home.mkdir()
    # Ultralytics keeps quiet under pytest and in CI, so the child must look like a user's session.
    hidden = ("PYTEST", "YOLO", "GITHUB", "CI", "XDG")
    env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    env |= {
        "HOME": str(home),
        "WHEATNB_CACHE": str(tmp_path / "cache"),
        "MPLCONFIGDIR": str(tmp_path / "mpl"),
    }
    command = [sys.executable, "-c", script, data.root, tmp_path / "model", data.path(data.images[0])]
    done = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True)
    assert done.stdout.strip() == "watched", done.stderr
    assert not list(home.rglob("*"))


def test_a_gpu_is_taken_when_there_is_one(yolo, monkeypatch):
    monkeypatch.setattr(yolo.torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(yolo.torch.cuda, "is_available", lambda: True)
    assert (yolo.pick_device().type, yolo.pick_device("cpu").type) == ("cuda", "cpu")
    monkeypatch.setattr(yolo.torch.cuda, "is_available", lambda: False)
    assert yolo.pick_device().type == "cpu"
    with pytest.raises(InputError, match="no device 'cuda'"):
        yolo.pick_device("cuda")


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"epoch": 3}, "Did you mean 'epochs'"),
        ({"epochs": 0}, "at least 1"),
        ({"imgsz": (100, 64)}, "multiples of 32"),
        ({"preset": "best"}, "default, quick, paper"),
        ({"weights": "yolov8s-seg.pt"}, "do not exist"),
        ({"model": "yolov8s-seg"}, "starting weights are yolov8n-seg"),
        ({"labels": {}}, "Label a few spikes"),
        ({"labels": {"spike_000.jpg": [Shape([(9, 9), (90, 300)], kind="box")]}}, "not the whole spike"),
    ],
)
def test_mistakes_are_explained_before_training(data, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        train(data, tmp_path / "model", progress=False, **settings)
    assert not (tmp_path / "model").exists()


def test_training_does_not_write_among_the_photos(data):
    with pytest.raises(InputError, match="left alone"):
        train(data, data.root)


def test_varied_inputs_keep_their_labels_on_the_spike():
    photo = spike_photo(0, view="side", background="blue", stage="ms", turn=140, size=900)
    (example,) = photo_examples(photo.image, photo.shapes, (384, 128), None)
    upright = view_example(example, (384, 128))[1]
    assert upright[0].centre[1] > 300 > 60 > upright[-1].centre[1]
    batch = make_batch([example] * 8, ["spikelet"], (384, 128), np.random.default_rng(0))
    for mask, index, box in zip(batch["masks"], batch["batch_idx"].astype(int), batch["bboxes"], strict=True):
        rows, columns = np.nonzero(mask > 0.7)
        red, _, blue = batch["img"][index, 4 * rows + 2, 4 * columns + 2].T
        assert np.sum(red > blue) >= 0.8 * len(rows)
        assert (np.abs((np.c_[columns, rows] + 0.5) / (32, 96) - box[:2]) <= box[2:] / 2).all()


def test_an_unlabelled_spike_beside_a_labelled_one_is_left_out():
    photo = spike_photo(1, n_spikes=2, size=700)
    labelled = [replace(shape, spike=None) for shape in photo.shapes if shape.spike == 2]
    (example,) = photo_examples(photo.image, labelled, (384, 128), None)
    assert example.jpeg == make_example(photo.image, labelled, (384, 128)).jpeg


def test_every_point_becomes_one_outline_even_where_the_guide_sees_nothing():
    photo = spike_photo(2, view="side", size=900)
    points = [Shape(shape.centre, kind="point") for shape in photo.shapes]
    for image, least in ((photo.image, 0.7), (np.zeros_like(photo.image), 0.4)):
        outlined = outline_points(image, points, np.array([0, -1]), load_model())
        assert np.median(np.diag(mask_iou(outlined, photo.shapes, image.shape))) > least


def test_a_model_is_never_scored_on_its_training_photos_under_any_name(data, tmp_path):
    model = train(data.subset(data.images[:2]), tmp_path / "model", **TINY)
    copy = shutil.copytree(data.root, tmp_path / "copy")
    (copy / "images" / data.images[0]).rename(copy / "images" / "renamed.jpg")
    (copy / "metadata.csv").unlink()
    labels = dict(zip(("renamed.jpg", *data.images[1:3]), read_labels(data).values(), strict=False))
    with pytest.warns(UserWarning, match="leave out 2 photos"):
        assert list(evaluate(model, open_dataset(copy), labels)) == [data.images[2]]
    further = train(data.subset(data.images[2:3]), tmp_path / "further", weights=model.folder, **TINY)
    with pytest.raises(InputError, match="learnt from all"):
        evaluate(further, open_dataset(copy), labels)


def test_a_models_own_guesses_do_not_train_it_until_a_person_accepts_them(data, tmp_path):
    photo = shutil.copy(data.path(data.images[0]), tmp_path)
    file = tmp_path / "labels" / "spike_000.json"
    save_label(file, read_labels(data)[data.images[0]], Path(photo), "spikelets", "model")
    with pytest.raises(InputError):
        train(tmp_path, tmp_path.with_name("guessed"), **TINY)
    accept_label(file, Path(photo))
    assert train(tmp_path, **TINY).card["training"]["spikes"] == 1


def test_one_pass_teaches_the_network_to_name_green_and_ripe_spikes(tmp_path):
    data = open_dataset(write_spikes(tmp_path / "photos", 27, size=480))
    stage = data.metadata["stage"]
    labels = {i: [replace(s, label=stage[i]) for s in shapes] for i, shapes in read_labels(data).items()}
    training, testing = data.subset(data.images[:18]), data.subset(data.images[18:])
    model = train(training, tmp_path / "model", labels=labels, epochs=1, freeze=22, val=0, progress=False)
    results = evaluate(model, testing, labels)
    table = category_table(results)
    assert (table["true"] == table["predicted"]).mean() >= 0.85
    assert mask_scores(results)["recall"] > 0.9


def test_frozen_layers_keep_their_weights_and_statistics(data, yolo, tmp_path):
    model = train(data, tmp_path, freeze=10, val=0, **TINY)
    before, after = (yolo.read_weights(one.folder / WEIGHTS)[1] for one in (load_model(), model))
    changed = {int(name.split(".")[1]) for name in before if not before[name].equal(after[name])}
    assert min(changed) == 12


def test_unsure_outlines_are_learnt_neither_as_spikelets_nor_as_background(yolo):
    photo = spike_photo(0, view="side", stage="ms", size=640)
    weights = yolo.read_weights(load_model().folder / WEIGHTS)[1]

    def spikelets_left(label):
        """The summed score on a spike, after steps in which only two of its spikelets are labelled."""
        shapes = [replace(one, label=label) if i > 1 else one for i, one in enumerate(photo.shapes)]
        example = make_example(photo.image, shapes, (192, 64))
        example = replace(example, shapes=[one for one in example.shapes if one.label != "skipped"])
        batch = make_batch([example] * 2, ["spikelet"], (192, 64))
        learner = yolo.Learner(preset_settings(device="cpu", freeze=22), 1, weights, 8)
        assert len(batch["masks"]) == 4
        for _ in range(8):
            learner.step(batch, 0.002)
        pictures = yolo.torch.from_numpy(batch["img"]).permute(0, 3, 1, 2) / 255
        return float(learner._network(pictures)["scores"].detach().sigmoid().sum())

    assert spikelets_left(UNSURE) > 2 * spikelets_left("skipped")


def test_agreeing_looks_label_a_spike_and_painted_awns_leave_its_outlines_in_place():
    photo, model = spike_photo(4, view="side", stage="ms", background="black", size=900), load_model()
    outlines = agreed_outlines(model, photo.image, model.predict(photo.image)[0], sure=0.55)
    trusted = [one for one in outlines if one.label != UNSURE]
    assert outlines[0].label == UNSURE and len(trusted) >= len(photo.shapes) - 3
    assert mask_iou(trusted, photo.shapes, photo.image.shape).max(axis=1).min() > 0.5
    example = make_example(photo.image, outlines, model.size)
    dressed = with_awns(example, np.random.default_rng(0))
    inside = np.any([one.mask(example.image.shape) for one in dressed.shapes], axis=0)
    changed = np.abs(dressed.image.astype(int) - example.image).max(axis=2) > 40
    assert changed[~inside].mean() > 0.02 and changed[inside].mean() < 0.2


def test_an_old_pytorch_is_named_as_the_reason(yolo, monkeypatch):
    monkeypatch.setattr(yolo.torch, "__version__", type(yolo.torch.__version__)("2.2.2"))
    with pytest.raises(InputError, match="PyTorch 2.6 or newer, not 2.2.2"):
        runpy.run_path(yolo.__file__)


def test_thresholds_take_the_plateau_and_not_a_lucky_dip():
    mae = np.where((CONFIDENCES > 0.4) & (CONFIDENCES < 0.7), 0.3, 1.5)
    mae[3] = 0
    table = pd.DataFrame({"overlap": 0.5, "confidence": CONFIDENCES, "mae": mae, "f1": 0.97})
    assert 0.45 <= best_thresholds(table, 100)["confidence"] <= 0.6
