"""A trained spikelet model: find each spike, stand it upright, outline its spikelets, and map them back."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wheatnb.cores import side_by_side
from wheatnb.data.shapes import Shape
from wheatnb.errors import InputError
from wheatnb.learn.saved.folder import load_card, model_file, saving_model
from wheatnb.spikes.finder.search import Search, search_spikes
from wheatnb.spikes.finder.spike import OK, FoundSpike, isolate
from wheatnb.spikes.segmenter.crop import FEWEST_SPIKELETS
from wheatnb.spikes.segmenter.detections import LOOKS, Candidates, Predictor, choose, look_at
from wheatnb.spikes.segmenter.network import Network
from wheatnb.spikes.segmenter.upright import Crop, Size, clarified, crop_around
from wheatnb.spikes.settings import SHIPPED

KIND = "spikelets"
WEIGHTS = "weights.safetensors"
_FRAMING_CONFIDENCE = 0.2


@dataclass(frozen=True, repr=False)
class SpikeletModel:
    """A model folder and its card. Made by `load_model` or by training; the network loads on first use."""

    folder: Path
    card: dict[str, Any]

    def __repr__(self) -> str:
        return f"<SpikeletModel {self.card['model']} in {self.folder}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"folder": self.folder, "card": self.card}

    @property
    def classes(self) -> list[str]:
        """The labels that it gives to spikelets."""
        return list(self.card["classes"])

    @property
    def size(self) -> Size:
        """Height and width of the network's input."""
        height, width = self.card["imgsz"]
        return height, width

    @property
    def history(self) -> pd.DataFrame:
        """Learning rate and losses by epoch."""
        return pd.DataFrame(self.card["history"]).set_index("epoch")

    @cached_property
    def _network(self) -> Predictor:
        return Network(model_file(self.folder, WEIGHTS), len(self.classes), self.size)

    def predict(self, image: np.ndarray, confidence: float | None = None) -> list[list[Shape]]:
        """Outline the spikelets of every spike in a photo.

        Parameters
        ----------
        image : (H, W, 3) uint8
            RGB.
        confidence : float, optional
            Replaces the model's own threshold. Average precision needs a low one.

        Returns
        -------
        list of list of Shape
            For each whole spike, in reading order, its spikelets from base to tip, in the photo's
            coordinates, with ``score`` and ``spike``. That number starts at 1, and skips the spikes that
            are cut off or hidden. Empty when the photo holds no whole spike.
        """
        search = search_spikes(image)
        return [shapes for shapes in self.outline(image, search, confidence) if shapes]

    def outline(
        self, image: np.ndarray, search: Search, confidence: float | None = None
    ) -> list[list[Shape]]:
        """`predict` for each spike of `search`; with no spikelets for those that cannot be measured."""
        return side_by_side(lambda spike: self._outline_one(image, search, spike, confidence), search.spikes)

    def _outline_one(
        self, image: np.ndarray, search: Search, spike: FoundSpike, confidence: float | None
    ) -> list[Shape]:
        if spike.status != OK:
            return []
        others = [other for other in search.spikes if other is not spike]
        number = search.spikes.index(spike) + 1
        picture, corner = isolate(image, spike, others)
        crop = replace(spike.crop, x=spike.crop.x - corner[0], y=spike.crop.y - corner[1])
        found, shapes = self._framed(picture, crop)
        if confidence is not None:
            shapes = self.select(found, confidence)
        shapes = [
            replace(shape, xy=np.clip(shape.xy + corner, 0, image.shape[1::-1]).round(2), spike=number)
            for shape in shapes
        ]
        owned = spike.owns(np.array([shape.centre for shape in shapes]).reshape(-1, 2), others)
        return list(compress(shapes, owned)) if owned.sum() >= FEWEST_SPIKELETS else []

    def _framed(self, image: np.ndarray, crop: Crop) -> tuple[Candidates, list[Shape]]:
        """The guesses and the spikelets in the finder's crop. More work is spent only on a weak answer."""
        # Where one look gives a clear answer, more looks do not improve the count.
        found = self.look(image, _with_base(crop), LOOKS[:1])
        shapes = self.select(found)
        if not _is_weak(shapes) and not _cut_short(found.crop, shapes):
            return found, shapes
        found = self.candidates(image, crop)
        shapes = self.select(found)
        if _is_weak(shapes):
            again = self.candidates(clarified(image, crop), crop)
            if _weight(clearer := self.select(again)) > 1.2 * _weight(shapes):
                return again, clearer
        return found, shapes

    def candidates(self, image: np.ndarray, crop: Crop) -> Candidates:
        """Settle the framing of one spike from a rough ``crop``, then gather the network's guesses there."""
        shapes = self._glance(image, crop)
        if _is_weak(shapes):
            # The network knows spikes only with the tip up, so a weak answer may mean that this one is not.
            other = self._glance(image, crop.reversed())
            if _weight(other) > 1.3 * _weight(shapes):
                crop, shapes = crop.reversed(), other
        for _ in range(3):
            if len(shapes) < FEWEST_SPIKELETS:
                break
            cut_short = _cut_short(crop, shapes)
            crop = crop_around(np.vstack([shape.xy for shape in shapes]), crop.up)
            if not cut_short:
                break
            crop = crop.scaled(1.1, 1.25)
            shapes = self._glance(image, crop)
        return self.look(image, _with_base(crop))

    def look(self, image: np.ndarray, crop: Crop, looks: Sequence[tuple[float, float]] = LOOKS) -> Candidates:
        """The network's guesses in exactly this crop, once for each stretch in ``looks``."""
        return look_at(self._network, image, crop, self.size, looks)

    def select(self, found: Candidates, confidence: float | None = None) -> list[Shape]:
        """The spikelets among ``found`` under the card's thresholds, less any apart from the spike."""
        return choose(found, self.classes, self.card["thresholds"], confidence)

    def _glance(self, image: np.ndarray, crop: Crop) -> list[Shape]:
        return self.select(self.look(image, crop, LOOKS[:1]), _FRAMING_CONFIDENCE)

    def save(self, folder: str | Path) -> None:
        """Copy the model to a folder that is new, empty, or holds an earlier spikelet model."""
        with saving_model(folder, KIND, self.card) as scratch:
            for name in self.card["files"]:
                shutil.copyfile(model_file(self.folder, name), scratch / name)

    def summary(self) -> str:
        """What the model learnt from and how it scored, in a few lines."""
        data, scores = self.card["training"], self.card["scores"]
        origin = "simulated" if self.card["simulated"] else "real"
        source = "" if self.card["simulated"] else f" from {data['data']}"
        learnt = f"{self.card['model']} trained on {data['spikes']} {origin} spikes{source}."
        lines = [data.get("description", learnt)]
        if scores:
            lines.append(
                f"On the {scores['spikes']} spikes held out to choose its thresholds: "
                f"count MAE {scores['mae']:.2f}, F1 {scores['f1']:.3f}."
            )
        return "\n".join(lines + self.card["notes"])


def _weight(shapes: list[Shape]) -> float:
    return sum(shape.score or 0 for shape in shapes)


def _is_weak(shapes: list[Shape]) -> bool:
    return _weight(shapes) < 0.6 * max(len(shapes), 12)


def _cut_short(crop: Crop, shapes: list[Shape]) -> bool:
    return not crop.scaled(1, 0.93).contains(np.vstack([shape.xy for shape in shapes])).all()


def _with_base(crop: Crop) -> Crop:
    """More room at the base, where small sterile spikelets may lie well below the others."""
    return crop.raised(-0.05).scaled(1, 1.12)


def load_model(folder: str | Path | None = None) -> SpikeletModel:
    """Open a spikelet model.

    Parameters
    ----------
    folder : path, optional
        A folder that training wrote. By default the model that is shipped with wheatnb.

    Returns
    -------
    SpikeletModel
    """
    folder = SHIPPED if folder is None else Path(folder).resolve()
    if folder.suffix == ".pt":
        raise InputError(
            f"{folder} is a weights file, not a model folder. Train from it with weights={folder.name}."
        )
    card = load_card(folder, KIND)
    missing = [key for key in ("model", "classes", "imgsz", "thresholds") if key not in card]
    if missing:
        raise InputError(
            f"The model.json in {folder} lacks {', '.join(missing)}. Copy the whole folder again."
        )
    return SpikeletModel(folder, card)
