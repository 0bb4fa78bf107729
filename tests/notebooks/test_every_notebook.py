"""Every shipped notebook, through papermill, with the small parameters in ``small/``."""

from pathlib import Path

import nbformat
import pytest

from wheatnb.data.files import read_yaml
from wheatnb.locations import shipped
from wheatnb.reports import run_notebooks
from wheatnb.reports.notebooks import find_notebooks
from wheatnb.reports.parameters import declared

TOP = shipped("notebooks")
NAMES = [path.relative_to(TOP).with_suffix("").as_posix() for path in find_notebooks(TOP)]


@pytest.mark.parametrize("name", NAMES)
def test_is_parameterised_and_stores_no_output(name):
    assert declared(TOP / f"{name}.ipynb")
    assert not any(cell.get("outputs") for cell in nbformat.read(TOP / f"{name}.ipynb", 4).cells)


@pytest.mark.parametrize("name", NAMES)
def test_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (run,) = run_notebooks([TOP / name], "out", read_yaml(Path(__file__).parent / "small" / f"{name}.yaml"))
    assert not run.error
    page = run.page.read_text("utf-8")
    assert "data:image/" in page
    assert "Simulated data" in page or "Real data" in page
