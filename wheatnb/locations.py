"""Where wheatnb keeps and finds its own files."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent


def shipped(name: str) -> Path:
    """A file or folder that lies at the top of a checkout, and inside the package in a wheel."""
    top = PACKAGE / "shipped"
    return (top if top.is_dir() else PACKAGE.parent) / name


def cache_home() -> Path:
    """The folder for downloads and cached stages: ``$WHEATNB_CACHE``, else the user's cache."""
    return Path(os.environ.get("WHEATNB_CACHE") or user_cache_path("wheatnb")).resolve()
