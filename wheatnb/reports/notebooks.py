"""Finding, copying and running notebooks."""

import logging
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheatnb.data.files import PathLike, is_hidden
from wheatnb.errors import InputError
from wheatnb.locations import shipped
from wheatnb.reports.parameters import check_names, declared, values_for

WORKSHOP = "workshop"


@dataclass(frozen=True)
class Run:
    """One notebook's run: the executed copy, its page, and why it stopped if it did."""

    notebook: Path
    page: Path | None
    error: str = ""
    refused: bool = False
    """Whether the error lies in the user's input rather than in the code."""


def _notebooks_at(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(p for p in path.rglob("*.ipynb") if not any(map(is_hidden, p.relative_to(path).parts)))
    return [p for p in (path, Path(f"{path}.ipynb")) if p.suffix == ".ipynb" and p.is_file()]


def find_notebooks(name: PathLike) -> list[Path]:
    """The notebooks that a path, or the name of a shipped notebook or folder, means."""
    top = shipped("notebooks")
    found = _notebooks_at(Path(name)) or _notebooks_at(top / name)
    if not found:
        found = [path for path in _notebooks_at(top) if path.stem == str(name)]
        if len(found) != 1:
            names = (path.relative_to(top).with_suffix("").as_posix() for path in found or _notebooks_at(top))
            raise InputError(f"'{name}' names no one notebook. Give a path, or one of: {', '.join(names)}.")
    return found


def _execute(source: Path, copy: Path, parameters: dict[str, Any], progress: bool) -> Run:
    import papermill
    from nbclient.exceptions import DeadKernelError

    from wheatnb.reports.page import write_page

    logging.getLogger("papermill").setLevel(logging.ERROR)
    page = copy.with_suffix(".html")
    page.unlink(missing_ok=True)
    try:
        executed = papermill.execute_notebook(
            source,
            copy,
            parameters,
            kernel_name="python3",
            request_save_on_cell_execute=False,
            progress_bar=progress and {"desc": copy.stem, "leave": False},
            extra_arguments=["--log-level=CRITICAL", "--ext=wheatnb.kernel"],
        )
    except papermill.PapermillExecutionError as error:
        refused = error.ename == InputError.__name__
        return Run(
            copy, None, error.evalue if refused else f"{error.ename}: {error.evalue} (see {copy})", refused
        )
    except DeadKernelError:
        return Run(copy, None, "The kernel died, perhaps for want of memory. Try fewer or smaller images.")
    write_page(executed, page)
    return Run(copy, page)


def run_notebooks(
    notebooks: Iterable[PathLike],
    out: PathLike,
    parameters: Mapping[str, Any] | None = None,
    *,
    progress: bool = False,
) -> list[Run]:
    """Run notebooks through papermill, saving each in `out` with its outputs and as one HTML page.

    Each notebook gets those `parameters` that it declares; one that none declares is an error.
    A notebook with a parameter ``results`` writes its files to ``out/<notebook>-results`` by default.
    """
    out, given = Path(out), dict(parameters or {})
    sources = list(dict.fromkeys(path.resolve() for name in notebooks for path in find_notebooks(name)))
    defaults = {source: declared(source) for source in sources}
    check_names(given, (name for names in defaults.values() for name in names))
    stems = Counter(source.stem for source in sources)
    plans = {}
    for source in sources:
        stem = source.stem if stems[source.stem] == 1 else f"{source.parent.name}-{source.stem}"
        copy = out / f"{stem}.ipynb"
        if copy.resolve() in sources:
            raise InputError(f"{copy} would be overwritten by its own results. Choose another --out folder.")
        results = {"results": str(out / f"{stem}-results")}
        plans[source] = copy, values_for(defaults[source], results | given)
    out.mkdir(parents=True, exist_ok=True)
    return [_execute(source, *plan, progress) for source, plan in plans.items()]


def init_folder(folder: PathLike) -> tuple[list[Path], list[Path]]:
    """Copy the manifest and the notebooks, except the workshop's solutions, into a work folder.

    Returns the new files and those left alone.
    """
    top, manifest = shipped("notebooks"), shipped("data_manifest.yaml")
    notebooks = [path for path in _notebooks_at(top) if path.parent != top / WORKSHOP]
    targets = {Path(folder, "notebooks", path.relative_to(top)): path for path in notebooks}
    targets[Path(folder, manifest.name)] = manifest
    kept = [target for target in targets if target.exists()]
    new = [target for target in targets if target not in kept]
    for target in new:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(targets[target], target)
    return new, kept
