"""Folders of simulated spike photos, laid out as a user's own would be."""

from pathlib import Path

import numpy as np
import pandas as pd

from wheatnb.cache import cached_folder
from wheatnb.cores import side_by_side
from wheatnb.data.images import write_image
from wheatnb.data.labels.labelme import write_labelme
from wheatnb.data.shapes import Shape
from wheatnb.data.tables import write_table
from wheatnb.errors import InputError
from wheatnb.simulate.spikes.anatomy import STAGES, VARIETIES
from wheatnb.simulate.spikes.photo import BACKGROUNDS, FRAME_MM, FRAMED, VIEWS, spike_photo

_PLOTS_PER_VARIETY = 4


def spike_data(
    dataset: str | Path = "simulated",
    n_images: int = 72,
    seed: int = 0,
    *,
    view: str = "frontal",
    background: str = "board",
    size: int = 1200,
) -> Path | str:
    """Return a cached folder from `write_spikes` when ``dataset`` is "simulated", else ``dataset``.

    Parameters
    ----------
    dataset : str or Path
    n_images, seed, view, background, size
        As in `write_spikes`.

    Returns
    -------
    Path or str
        What `open_dataset` takes.
    """
    if dataset != "simulated":
        return dataset
    return cached_folder(write_spikes, n_images, seed, view=view, background=background, size=size)


def write_spikes(
    folder: str | Path,
    n_images: int = 72,
    seed: int = 0,
    *,
    view: str = "frontal",
    background: str = "board",
    size: int = 1200,
) -> Path:
    """Write a simulated trial with one spike per photo: ``images/``, ``labels/`` and ``metadata.csv``.

    Every nine photos cover the three varieties and three stages, and each variety has four plots. The labels
    are Labelme polygons with grains per spikelet. The metadata holds plot, variety, stage, view, the plot's
    block, row and column, and the truth listed in `SpikePhoto`.

    Parameters
    ----------
    folder : path
    n_images, seed : int
    view : {"frontal", "side", "both"}
    background : {"board", "black", "blue", "grey", "white", "mixed"}
        Photos without a frame also hold a tag, a colour chart and a ruler.
    size : int
        Side of each photo in pixels. The paper's have 3472.

    Returns
    -------
    Path
        The folder.
    """
    if n_images < 1:
        raise InputError(f"n_images is {n_images}: simulate at least one photo.")
    folder = Path(folder)
    rng = np.random.default_rng(seed)
    vigour = rng.normal(0, 0.7, (len(VARIETIES), _PLOTS_PER_VARIETY))
    draws = [(int(rng.integers(2**63)), rng.uniform(0, 15)) for _ in range(n_images)]

    def write_one(index: int) -> dict[str, object]:
        kind, plot = index % 3, index // 3 % _PLOTS_PER_VARIETY
        variety, stage = list(VARIETIES)[kind], STAGES[(index // 3 + kind) % 3]
        seen = list(VIEWS)[index % len(VIEWS)] if view == "both" else view
        behind = list(BACKGROUNDS)[index % len(BACKGROUNDS)] if background == "mixed" else background
        photo = spike_photo(
            draws[index][0],
            variety=variety,
            stage=stage,
            view=seen,
            background=behind,
            size=size,
            tilt=draws[index][1],
            clutter=behind not in FRAMED,
            vigour=vigour[kind, plot],
        )
        path = _write_photo(folder, f"spike_{index:03}", photo.image, photo.shapes)
        facts = {"plot": f"{variety}-{plot + 1}", "variety": variety, "stage": stage, "view": seen}
        place = {"block": plot + 1, "row": plot + 1, "column": (kind + plot) % len(VARIETIES) + 1}
        return {"image": path.name, **facts, **place, "background": behind, **photo.spikes[0]}

    write_table(folder / "metadata.csv", pd.DataFrame(side_by_side(write_one, range(n_images))))
    frame = f"frame_mm: {FRAME_MM:g}\n" if background in FRAMED else ""
    (folder / "dataset.yaml").write_text(f"simulated: true\n{frame}", encoding="utf-8")
    return folder


def _write_photo(folder: Path, stem: str, image: np.ndarray, shapes: list[Shape]) -> Path:
    path = folder / "images" / f"{stem}.jpg"
    write_image(path, image)
    write_labelme(folder / "labels" / f"{stem}.json", shapes, path, image.shape[:2])
    return path
