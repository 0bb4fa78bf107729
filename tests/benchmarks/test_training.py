"""Spikelet training beside Ultralytics' trainer with its defaults, on the real photos of ``spikes-black``.

The peer starts from the same shipped weights and is given upright crops of the spikes. Its clock stops at
the first epoch whose count error is as low as ours, which lets it profit from a lucky one.
"""

import shutil
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import yaml

from tests.benchmarks.peers.paper_2 import ultralytics
from tests.benchmarks.timing import OLDER_PROCESSOR, timed, wheatnb
from wheatnb import spikes
from wheatnb.data.dataset import open_dataset
from wheatnb.data.images import write_image
from wheatnb.data.labels.folder import read_labels
from wheatnb.data.labels.yolo import write_yolo
from wheatnb.spikes.segmenter.model import WEIGHTS
from wheatnb.spikes.segmenter.upright import crop_around
from wheatnb.spikes.settings import SHIPPED

pytestmark = pytest.mark.benchmark
PATIENCE = 3.3  # times our run, after which the peer is stopped


def write_crops(data, folder):
    labels, sizes = {}, {}
    for name, shapes in read_labels(data).items():
        photo, stem = data.read(name), data.stem(name)
        (spike,) = spikes.split_spikes(photo, shapes)
        crop = crop_around(np.vstack([s.xy for s in spike]), spike[-1].centre - spike[0].centre).scaled(
            1.15, 1.1
        )
        sizes[stem] = size = crop.scaled(640 / crop.height, 640 / crop.height).size
        write_image(folder / "images" / f"{stem}.jpg", crop.cut(photo, size))
        labels[stem] = [shape.moved(partial(crop.to_crop, size=size)) for shape in spike]
    write_yolo(folder, labels, sizes)
    return {str(folder / "images" / f"{stem}.jpg"): len(shapes) for stem, shapes in labels.items()}


def stock_training(folder, counts, goal, limit):
    """The seconds trained and the count error after each epoch, until `goal` or `limit` is reached."""
    library = ultralytics()
    import torch
    from safetensors.torch import load_file
    from ultralytics.nn.tasks import SegmentationModel

    font = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    shutil.copy(font, library.utils.USER_CONFIG_DIR / "Arial.ttf")  # It would download one.
    network = SegmentationModel("yolov8n-seg.yaml", nc=1, verbose=False)
    network.load_state_dict(load_file(SHIPPED / WEIGHTS))
    network.task = "segment"
    torch.save({"model": network, "train_args": {"task": "segment"}}, folder / "start.pt")
    model, curve, start = library.YOLO(folder / "start.pt"), [], time.perf_counter()

    def score(trainer):
        nonlocal start
        paused = time.perf_counter()
        found = library.YOLO(trainer.last).predict(list(counts), verbose=False)
        errors = [len(one.boxes) - count for one, count in zip(found, counts.values(), strict=True)]
        curve.append((paused - start, np.abs(errors).mean()))
        start += time.perf_counter() - paused
        if curve[-1][1] <= goal or curve[-1][0] > limit:
            raise StopIteration

    model.add_callback("on_model_save", score)
    with suppress(StopIteration):
        model.train(data=folder / "data.yaml", device="cpu", project=folder)
    return curve


def count_error(model, data):
    pairs = [(model.predict(data.read(name)), shapes) for name, shapes in read_labels(data).items()]
    return np.mean([abs(sum(map(len, found)) - len(shapes)) for found, shapes in pairs])


def test_training_without_bfloat16(real_data, record, tmp_path, monkeypatch):
    for name, value in OLDER_PROCESSOR.items():
        monkeypatch.setenv(name, value)
    run = wheatnb("spikes", "train", real_data("spikes-black/train"), "--out", tmp_path / "model")
    error = count_error(spikes.load_model(tmp_path / "model"), open_dataset(real_data("spikes-black/val")))
    record(
        "Spikelet training, without bfloat16", "44 photos", "command", run, answers=f"count error {error:.2f}"
    )


def test_training_to_equal_count_error(real_data, record, tmp_path):
    train, val = (open_dataset(real_data(f"spikes-black/{part}")) for part in ("train", "val"))
    ours = timed(partial(spikes.train, train, tmp_path / "model", progress=False))
    error = count_error(ours.result, val)
    held = ours.result.card["training"]["held_out"]
    write_crops(train.subset(set(train.images) - set(held)), tmp_path / "train")
    write_crops(train.subset(held), tmp_path / "val")
    layout = {"path": str(tmp_path), "train": "train/images", "val": "val/images", "names": ["spikelet"]}
    (tmp_path / "data.yaml").write_text(yaml.safe_dump(layout))
    counts = write_crops(val, tmp_path / "test")
    peer = timed(lambda: stock_training(tmp_path, counts, error, PATIENCE * ours.seconds))
    peer.seconds, best = peer.result[-1][0], min(mae for _, mae in peer.result)
    answers = f"count error {error:.2f}; {best:.2f} at best in {len(peer.result)} epochs"
    record("Spikelet training", "44 photos", "Python", ours, peer, 3, answers, at_least=best > error)
    assert error <= 0.8
