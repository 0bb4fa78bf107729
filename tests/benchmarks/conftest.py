"""Collect each benchmark's row, and print them as one Markdown table. No time is ever asserted."""

import platform

import joblib
import numpy as np
import psutil
import pytest

from wheatnb.data.dataset import open_dataset

ROWS = pytest.StashKey[list]()
HEAD = ("Work", "Input", "Route", "wheatnb", "Peer", "Ratio", "Aim", "Answers: ours; the peer's")


def _cell(timing):
    return f"{timing.seconds:.3g} s, {timing.peak_mb / 1000:.1f} GB" if timing else ""


@pytest.fixture
def record(request):
    def add(work, size, route, ours, peer=None, aim=None, answers="", at_least=False):
        ratio = peer and peer.seconds / ours.seconds
        shown = f"{'over ' * bool(at_least)}{ratio:.{1 if ratio < 20 else 0}f}" if peer else ""
        short = " **short**" if peer and aim and round(ratio, 1) < aim else ""
        row = (work, size, route, _cell(ours), _cell(peer), shown + short, f"{aim:g}" if aim else "", answers)
        request.config.stash.setdefault(ROWS, []).append(row)
        print("\n", *row, sep=" | ", flush=True)

    return add


def pytest_terminal_summary(terminalreporter, config):
    if rows := config.stash.get(ROWS, []):
        memory = psutil.virtual_memory().total / 2**30
        terminalreporter.section(f"{platform.machine()}, {joblib.cpu_count()} cores, {memory:.0f} GB")
        for row in (HEAD, ["---"] * len(HEAD), *rows):
            terminalreporter.line(f"| {' | '.join(row)} |")


@pytest.fixture(scope="session")
def gwfss(real_data):
    return lambda part: open_dataset(real_data(f"gwfss/{part}"), "0=soil,1=ear,2=leaf,3=leaf")


@pytest.fixture(scope="session")
def mosaic(gwfss):
    """Join real canopies of 512 px, which no shipped model trained on, into an image and its mask."""
    data = gwfss("val")

    def join(rows, columns, first=0):
        names = np.resize(np.roll(data.images, -first), (rows, columns))
        return [
            np.vstack([np.hstack(list(map(read, row))) for row in names]) for read in (data.read, data.mask)
        ]

    return join
