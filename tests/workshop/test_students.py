"""The students' copies. The solutions run in ``tests/notebooks``, and assert that they pass each check."""

import re
from pathlib import Path

import nbformat
import pytest

from wheatnb.cli import main
from wheatnb.data.files import read_yaml
from wheatnb.reports import run_notebooks
from wheatnb.reports.notebooks import find_notebooks
from wheatnb.workshop.exercises import EXERCISES

SOLUTIONS = {path.stem: path for path in find_notebooks("workshop")}
SMALL = Path(__file__).parents[1] / "notebooks/small/workshop"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    assert main(["init", str(folder), "--workshop"]) == 0
    return folder / "notebooks/workshop"


def text_of(path):
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells)


def numbers_of(name):
    return [number for number in EXERCISES if number.startswith(f"{int(name[:2])}.")]


@pytest.mark.parametrize("name", SOLUTIONS)
def test_each_exercise_has_a_hint_a_gap_and_a_check(course, name):
    text, numbers = text_of(course / f"{name}.ipynb"), numbers_of(name)
    assert re.findall(r"### Exercise (\S+)", text) == numbers
    assert re.findall(r'= \.\.\.  # replace the dots\ncheck\("(.+?)"', text) == numbers
    assert text.count("<summary>Hint") == len(numbers)
    assert "Take-home points" in text
    assert name == "00_setup" or ("## Checkpoint" in text and "## Closing question" in text)
    assert not any(secret in text for secret in ("# solution", "**Answer", "assert "))
    assert "assert not check.unsolved" in text_of(SOLUTIONS[name])


@pytest.mark.parametrize("name", SOLUTIONS)
def test_an_unsolved_copy_runs_alone_with_friendly_feedback(course, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MPLBACKEND")
    (run,) = run_notebooks([course / name], "out", read_yaml(SMALL / f"{name}.yaml"))
    assert not run.error
    shown = [o for cell in nbformat.read(run.notebook, 4).cells for o in cell.get("outputs", [])]
    texts = [output.get("data", {}).get("text/plain", "") for output in shown]
    assert sum("Replace the three dots" in text for text in texts) == len(numbers_of(name))
    assert not any(text.startswith("Right.") for text in texts)
    assert name != "05_photos_to_report" or list(Path("out").glob("*-results/*/canopy.html"))


def test_the_guide_is_one_page(course):
    guide = (course / "labelling-guide.pdf").read_bytes()
    assert guide.startswith(b"%PDF")
    assert b"/Count 1" in guide


def test_a_students_work_is_never_replaced(tmp_path):
    begun = [tmp_path / "notebooks/workshop" / name for name in ("00_setup.ipynb", "labelling-guide.pdf")]
    assert main(["init", str(tmp_path)]) == 0
    assert not begun[0].parent.exists()
    begun[0].parent.mkdir()
    for path in begun:
        path.write_text("mine")
    assert main(["init", str(tmp_path), "--workshop"]) == 0
    assert [path.read_text() for path in begun] == ["mine", "mine"]
    assert {path.stem for path in begun[0].parent.glob("*.ipynb")} == set(SOLUTIONS)
