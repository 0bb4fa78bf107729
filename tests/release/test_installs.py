"""Each way of installing must work outside the checkout, with no real data."""

import os
import shutil
import subprocess
import sys

import pytest

from wheatnb.locations import PACKAGE

pytestmark = pytest.mark.release


def run(*command, **options):
    subprocess.run([str(part) for part in command], check=True, **options)


def pip_install(prefix, requirement):
    run(sys.executable, "-m", "venv", prefix)
    run(prefix / "bin/python", "-m", "pip", "install", "--quiet", requirement)


def from_wheel(clone, prefix):
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", prefix.parent, clone)
    pip_install(prefix, *prefix.parent.glob("*.whl"))


def from_git(clone, prefix):
    pip_install(prefix, f"git+{clone.as_uri()}")


def from_conda(clone, prefix):
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    run(
        "micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--file", "environment.yml", cwd=clone
    )


@pytest.mark.parametrize("install", [from_wheel, from_git, from_conda])
def test_install(install, tmp_path):
    clone, prefix, work = tmp_path / "clone", tmp_path / "environment", tmp_path / "work"
    run("git", "clone", "--quiet", PACKAGE.parent, clone)
    install(clone, prefix)
    shutil.rmtree(clone)
    work.mkdir()
    environment = {
        name: value for name, value in os.environ.items() if name not in ("WHEATNB_DATA", "MPLBACKEND")
    }
    environment |= {
        "WHEATNB_CACHE": str(tmp_path / "cache"),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.defpath}",
    }

    for command in ("demo --out demo", "init .", "run notebooks/canopy/label_brush.ipynb --out pages"):
        run(prefix / "bin/wheatnb", *command.split(), cwd=work, env=environment)
    for name in ("canopy", "spikes"):
        assert "Simulated data" in (work / f"demo/{name}.html").read_text("utf-8")
    assert "data:image/" in (work / "pages/label_brush.html").read_text("utf-8")
    extensions = {path.name for path in (prefix / "share/jupyter/labextensions").iterdir()}
    assert {"anywidget", "@jupyter-widgets"} <= extensions
    shutil.rmtree(prefix)
