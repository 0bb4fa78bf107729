"""Start-up, and batches on two cores beside one."""

import shutil

import pandas as pd
import psutil
import pytest

from tests.benchmarks.timing import python, wheatnb
from wheatnb.data.dataset import open_dataset
from wheatnb.simulate import spike_data

pytestmark = pytest.mark.benchmark


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("`wheatnb --help`", "-m wheatnb --help"), ("`import wheatnb`", "-c __import__('wheatnb')")],
)
def test_start_up(record, name, arguments):
    record(
        name, "", "command", min((python(*arguments.split()) for _ in range(3)), key=lambda run: run.seconds)
    )


@pytest.mark.parametrize(("pipeline", "verb"), [("canopy", "segment"), ("spikes", "measure")])
def test_batch_on_two_cores(real_data, record, tmp_path, monkeypatch, pipeline, verb):
    if not hasattr(psutil.Process, "cpu_affinity") or len(psutil.Process().cpu_affinity()) < 2:
        pytest.skip("two cores cannot be pinned here")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    data = open_dataset(real_data("gwhd/val") if pipeline == "canopy" else spike_data(n_images=10, size=3472))
    photos, count = tmp_path / "photos", 100
    photos.mkdir()
    for index in range(count):
        source = data.path(data.images[index % len(data)])
        shutil.copyfile(source, photos / f"{index}{source.suffix}")
    wheatnb(pipeline, verb, source, "--out", tmp_path / "once")
    one, two = (wheatnb(pipeline, verb, photos, "--out", tmp_path / str(n), cores=n) for n in (1, 2))
    size = f"{count} of {'1 MP' if pipeline == 'canopy' else '12 MP'}"
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / n / f"{pipeline}.csv") for n in "12"))
    record(f"`{pipeline} {verb}`, two cores beside one", size, "command", two, one, 1.8, "the same table")
