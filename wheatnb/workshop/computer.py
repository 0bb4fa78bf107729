"""Whether a student's computer is fit for the course."""

import os
import shutil

import pandas as pd
import psutil

from wheatnb import __version__
from wheatnb.data.manifest import is_present
from wheatnb.locations import cache_home

MEMORY_GB, DISK_GB = 2, 1
REAL_DATA = ("gwfss/val", "spikes-field")


def check_computer() -> pd.DataFrame:
    """A row for each need of the course: what was ``found``, and ``advice`` where it falls short."""
    cache = cache_home()
    memory = psutil.virtual_memory().available / 1e9
    disk = shutil.disk_usage(next(path for path in (cache, *cache.parents) if path.exists())).free / 1e9
    writable = os.access(".", os.W_OK)
    rows = {
        "wheatnb": (__version__, True, ""),
        "Free memory": (f"{memory:.1f} GB", memory >= MEMORY_GB, "Close other programs and notebooks."),
        "Free disk": (f"{disk:.1f} GB", disk >= DISK_GB, f"Free {DISK_GB} GB on the disk of {cache}."),
        "This folder": ("writable" if writable else "read-only", writable, "Copy it to your own disk."),
    }
    for name in REAL_DATA:
        present = is_present(name)
        rows[f"Real photos: {name}"] = (
            "present" if present else "absent",
            present,
            "Optional; ask the teacher.",
        )
    table = {need: (found, "Fine" if fine else advice) for need, (found, fine, advice) in rows.items()}
    return pd.DataFrame.from_dict(table, orient="index", columns=["found", "advice"])
