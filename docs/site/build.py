"""Build the manual, the notebooks with their figures, and the Python reference as one site."""

import argparse
import os
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from wheatnb.locations import PACKAGE
from wheatnb.reports import run_notebooks

TOP = PACKAGE.parent
NOTEBOOKS = {
    "Start here": "00_*",
    "Canopy notebooks": "canopy/*",
    "Spike notebooks": "spikes/*",
    "Grain notebooks": "grains/*",
    "Reports": "reports/*",
    "Workshop": "workshop/*",
    "How the models are made": "models/*",
}


def public_modules() -> list[str]:
    """The modules whose exports are the declared interface."""
    paths = [stub.parent for stub in PACKAGE.rglob("__init__.pyi")]
    paths += [path for path in PACKAGE.rglob("[!_]*.py") if "\n__all__" in path.read_text("utf-8")]
    return sorted(".".join(path.relative_to(TOP).with_suffix("").parts) for path in paths)


def add_notebook(notebook: Path, source: Path, run: bool) -> None:
    """Copy a notebook to the site's sources, after a run at its defaults in an empty folder."""
    content = nbformat.read(notebook, 4)
    if run:
        print(f"Running {notebook.relative_to(TOP)}", flush=True)
        with TemporaryDirectory() as work, chdir(work):
            (done,) = run_notebooks([notebook], "out")
            if done.error:
                sys.exit(f"{notebook.name}: {done.error}")
            content = nbformat.read(done.notebook, 4)
    content.cells = [
        cell for cell in content.cells if "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    content.metadata.pop("widgets", None)
    (source / notebook.relative_to(TOP)).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(content, source / notebook.relative_to(TOP))


def gather(source: Path, only: str) -> None:
    """Lay out the sources as the repository is, so that the links between pages hold."""
    shutil.copytree(TOP / "docs", source / "docs", ignore=shutil.ignore_patterns("site"))
    for name in ("CHANGELOG.md", "CONTRIBUTING.md", "CITATION.cff", "LICENSE"):
        shutil.copy(TOP / name, source)
    for notebook in sorted([*TOP.glob("notebooks/*.ipynb"), *TOP.glob("notebooks/[!.]*/*.ipynb")]):
        # Training a shipped model takes an hour, so those notebooks are shown without results.
        add_notebook(notebook, source, notebook.match(only) and notebook.parent.name != "models")
    (source / "reference").mkdir()
    for name in public_modules():
        page = f"{name}\n{'=' * len(name)}\n\n.. automodule:: {name}\n   :members:\n   :imported-members:\n"
        (source / "reference" / f"{name}.rst").write_text(page, "utf-8")
    sections = {caption: f"notebooks/{pattern}" for caption, pattern in NOTEBOOKS.items()}
    sections = {"Manual": "docs/*", "Measured accuracy": "docs/accuracy/*"} | sections
    sections |= {"Python reference": "reference/*", "Project": "CHANGELOG\nCONTRIBUTING"}
    trees = [
        f"```{{toctree}}\n:hidden:\n:glob:\n:caption: {name}\n\n{pages}\n```"
        for name, pages in sections.items()
    ]
    (source / "index.md").write_text("\n\n".join([(TOP / "README.md").read_text("utf-8"), *trees]), "utf-8")


if __name__ == "__main__":
    from sphinx.cmd.build import build_main  # The tests import this file without Sphinx.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="the folder for the site")
    parser.add_argument(
        "--run", default="*", metavar="PATTERN", help="run only these notebooks: 'canopy/04*'"
    )
    options = parser.parse_args()
    # With no real data in reach, every figure is simulated, and the site shows nobody else's photos.
    os.environ.pop("WHEATNB_DATA", None)
    os.environ["WHEATNB_CACHE"] = str(TOP / "build" / "cache")
    with TemporaryDirectory() as folder:
        gather(Path(folder, "source"), options.run)
        arguments = [
            "-q",
            "-c",
            str(Path(__file__).parent),
            "-d",
            f"{folder}/trees",
            f"{folder}/source",
            options.out,
        ]
        sys.exit(build_main(arguments) or print(f"Open {Path(options.out, 'index.html')}"))
