"""An explorer's settings as a papermill parameter file."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from IPython import get_ipython

from wheatnb.data.files import PathLike
from wheatnb.reports.parameters import literals


def parameters_as_run(names: Iterable[str], cells: Iterable[str] | None = None) -> dict[str, Any]:
    """All the values of the last cell run that holds only literals and sets each of `names`.

    The cells are read rather than the variables, because a notebook may reuse a parameter's name for its
    result. A later cell that only overrides some of them, as papermill's does, counts too.
    """
    if cells is None:
        cells = shell.history_manager.input_hist_raw if (shell := get_ipython()) else []
    wanted, found = set(names), dict[str, Any]()
    for cell in cells:
        with suppress(SyntaxError, ValueError):
            values = literals(cell)
            if values.keys() <= found.keys():
                found |= values
            elif wanted <= values.keys():
                found = values
    return found


def write_parameters(settings: Mapping[str, Any], name: str, folder: PathLike = ".") -> Path:
    """Write `settings` and the notebook's other parameters to the first free ``<name>-<number>.yaml``."""
    values = parameters_as_run(settings) | dict(settings)
    text = yaml.safe_dump(json.loads(json.dumps(values)), sort_keys=False, allow_unicode=True)
    paths = (Path(folder, f"{name}-{number}.yaml") for number in count(1))
    path = next(path for path in paths if not path.exists())
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return path


def rerun_command(path: Path) -> str:
    """The command that runs this notebook with a parameter file."""
    notebook = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    return (
        f'wheatnb run "{notebook if notebook.endswith(".ipynb") else "NOTEBOOK"}" -f {path} --out {path.stem}'
    )
