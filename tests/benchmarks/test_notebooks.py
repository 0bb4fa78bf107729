"""Each step's notebook at its defaults, from an empty cache."""

import time
from datetime import datetime

import nbformat
import pytest

from tests.benchmarks.timing import OLDER_PROCESSOR, wheatnb
from wheatnb.locations import shipped

pytestmark = pytest.mark.benchmark
STEPS = [
    f"{folder}/{path.stem}"
    for folder in ("canopy", "spikes", "grains")
    for path in sorted((shipped("notebooks") / folder).glob("[0-9]*.ipynb"))
]
TRAINING = ["spikes/04_train", "spikes/05_evaluate_segmenter", "spikes/11_paper_and_default"]


@pytest.mark.parametrize(
    ("name", "older"), [*((name, False) for name in STEPS), *((name, True) for name in TRAINING)]
)
def test_first_run(record, tmp_path, monkeypatch, name, older):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MPLBACKEND")
    for key, value in {
        "WHEATNB_CACHE": str(tmp_path / "cache"),
        **(OLDER_PROCESSOR if older else {}),
    }.items():
        monkeypatch.setenv(key, value)
    start, run = time.time(), wheatnb("run", name, "--out", "out")
    cells = nbformat.read(next(tmp_path.glob("out/*.ipynb")), 4).cells
    drawing = [c for c in cells if any("image/png" in out.get("data", {}) for out in c.get("outputs", ()))]
    first = datetime.fromisoformat(drawing[0].metadata.papermill.end_time).timestamp() - start
    work = f"`{name}`" + ", without bfloat16" * older
    record(work, "defaults", "notebook", run, answers=f"first figure at {first:.0f} s")
    for cell in cells:
        if (seconds := cell.metadata.papermill.duration or 0) > 2:
            print(f"{seconds:.1f} s: {cell.source[:70]!r}")
