"""The project's own rules: layers, light imports, and files that must stay in step."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import wheatnb
from wheatnb.locations import PACKAGE

TOP = PACKAGE.parent
PROJECT = tomllib.loads((TOP / "pyproject.toml").read_text("utf-8"))["project"]
LAYERS = [
    {"errors", "locations", "kernel", "cores"},
    {"data"},
    {"cache"},
    {"learn", "scale"},
    {"canopy", "spikes", "grains"},
    {"simulate"},
    {"trial"},
    {"validation"},
    {"plots"},
    {"notebook"},
    {"batch"},
    {"reports"},
    {"widgets"},
    {"workshop"},
    {"cli"},
    {"__main__", "__init__"},
]


def test_imports_point_one_way():
    level = {name: index for index, names in enumerate(LAYERS) for name in names}
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("wheatnb."):
                other = node.module.split(".")[1]
                if other != own and level[other] >= level[own]:
                    wrong.append(f"{path.relative_to(TOP)} imports {node.module}")
    assert wrong == []


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import wheatnb.cli; wheatnb.cli.build_parser()", {"numpy", "pandas"}),
        (
            "from wheatnb.batch import measure_spikes, segment_canopies",
            {"torch", "ultralytics", "matplotlib"},
        ),
    ],
)
def test_imports_are_light(code, heavy):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert "wheatnb" in loaded.split()
    assert heavy.isdisjoint(loaded.split())


def test_conda_installs_what_pip_does():
    *conda, pip = yaml.safe_load((TOP / "environment.yml").read_text("utf-8"))["dependencies"]
    extras = [name for name in PROJECT["optional-dependencies"] if name not in ("dev", "docs")]
    assert pip == {"pip": [f".[{','.join(extras)}]"]}
    assert PROJECT["requires-python"].replace(">=", "python=") in conda


def test_every_imported_library_is_declared():
    requirements = [*PROJECT["dependencies"], *sum(PROJECT["optional-dependencies"].values(), [])]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    providers, imported = packages_distributions(), set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    libraries = imported - {"wheatnb", *sys.stdlib_module_names}
    assert "numpy" in libraries
    assert {
        n for n in libraries if declared.isdisjoint(map(canonicalize_name, providers.get(n, [n])))
    } == set()


def test_one_version_everywhere():
    assert yaml.safe_load((TOP / "CITATION.cff").read_text("utf-8"))["version"] == wheatnb.__version__
    assert f"## {wheatnb.__version__}" in (TOP / "CHANGELOG.md").read_text("utf-8")


def test_shipped_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in (PACKAGE / "models").rglob("*")) < 25_000_000


def test_numba_compiles_nothing_in_a_second_process(tmp_path):
    code = """
import numpy as np
from numba.core.event import install_recorder
from wheatnb import canopy, learn, spikes
from wheatnb.canopy.regions.features import region_features
from wheatnb.canopy.registration.bands import register_bands
from wheatnb.simulate.canopy.folder import write_canopies
from wheatnb.simulate.spikes.photo import spike_photo

with install_recorder("numba:compile") as compiled:
    write_canopies("field", 1, 160)
    image = spike_photo(0, size=320).image
    features = region_features(canopy.slic(image, 50), image)
    register_bands(image, {800: image[..., 0]})
    spikes.spikelet_features(image, image[..., 0] > 99)
    learn.select_backward(learn.make_classifier("svm"), features, features.index % 2, 2)
print(len(compiled.buffer))
"""
    for _ in range(2):
        compilations = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert int(compilations) == 0
