import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ.setdefault("MPLBACKEND", "agg")
if os.environ.get("WHEATNB_DATA"):
    os.environ["WHEATNB_DATA"] = str(Path(os.environ["WHEATNB_DATA"]).resolve())


@pytest.fixture(scope="session", autouse=True)
def stage_cache(tmp_path_factory):
    """One cache for the whole run, shared by its workers and apart from the user's own."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ.setdefault("WHEATNB_CACHE", str(shared / "cache"))


def _present(name):
    path = Path(os.environ.get("WHEATNB_DATA", ""), name)
    if not os.environ.get("WHEATNB_DATA") or not path.exists():
        pytest.skip(f"real data not found: $WHEATNB_DATA/{name}")
    return path.resolve()


@pytest.fixture(scope="session")
def real_data():
    """Gives the folder of a real dataset, or skips the test by that name."""
    return _present


@pytest.fixture(scope="session")
def formats():
    """Label and image files as real tools save them."""
    return _present("../formats")
