import shutil

import pytest

from wheatnb.simulate import canopy_data, spike_data


@pytest.fixture(autouse=True)
def in_a_work_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def canopies():
    """A cached simulated set with bands."""
    return canopy_data(n_images=3, size=240)


@pytest.fixture(scope="session")
def spikes():
    return spike_data(n_images=2, size=640)


@pytest.fixture
def own_canopies(tmp_path):
    """A user's folder of plain photos, without labels."""
    shutil.copytree(canopy_data(n_images=2, size=400, bands=False) / "images", tmp_path / "own/images")
    return tmp_path / "own"


@pytest.fixture
def own_spikes(spikes, tmp_path):
    """A user's folder of photos with Labelme files."""
    for name in ("images", "labels"):
        shutil.copytree(spikes / name, tmp_path / "own" / name)
    return tmp_path / "own"
