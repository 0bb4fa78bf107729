"""Correcting spikelet outlines and counting their grains. Every action is on disk before it returns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakSet

import cv2
import numpy as np

from wheatnb.data.dataset import Dataset, open_dataset
from wheatnb.data.files import PathLike
from wheatnb.data.labels.fields import split_name
from wheatnb.data.labels.folder import read_labels, sort_out_spikelets
from wheatnb.data.labels.labelme import parse_labelme
from wheatnb.data.shapes import Shape
from wheatnb.errors import InputError
from wheatnb.spikes.segmenter.crop import FEWEST_SPIKELETS, split_spikes
from wheatnb.spikes.segmenter.model import SpikeletModel
from wheatnb.spikes.training.labelled import outline_points
from wheatnb.widgets.shape_list import Document, ShapeList, Version
from wheatnb.widgets.spike_order import numbered, placed, spike_at, twin_of

Outline = Sequence[Sequence[float]] | np.ndarray
_OUR_NOTES = re.compile(r"\b(?:grains|spike)\s*[=:]\s*\S*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class _Noted(Shape):
    """A spikelet with the remarks that a person gave it in Labelme."""

    note: str = ""
    flags: dict[str, bool] = field(default_factory=dict)


def _noted(one: Shape, entry: dict[str, Any]) -> _Noted:
    note = _OUR_NOTES.sub("", str(entry.get("description") or "")).strip()
    flags = {name: on for name, on in (entry.get("flags") or {}).items() if split_name(name)[1] is None}
    return _Noted(**one.__getstate__(), note=note if split_name(note)[1] is None else "", flags=flags)


class SpikeletState(ShapeList):
    """The spikelets of a dataset, with their grain counts.

    Parameters
    ----------
    data : Dataset, path or name
    model : SpikeletModel, optional
        Without one, photos start empty and a click adds a point.
    folder : path, optional
        As for `Workspace`.

    Attributes
    ----------
    image : str
    rgb : (H, W, 3) uint8 array
    shapes : list of Shape
        Spike by spike, from base to tip.
    selected : int or None
    """

    kind = "spikelets"

    def __init__(
        self, data: Dataset | PathLike, model: SpikeletModel | None = None, folder: PathLike | None = None
    ) -> None:
        super().__init__(open_dataset(data), folder)
        self.model = model
        self._clicked: set[Shape] = set()  # Points that await their outline.
        self._counted: WeakSet[Version] = WeakSet()  # The steps that gave a grain count.
        self.resume()

    @cached_property
    def _all_given(self) -> dict[str, list[Shape]]:
        return read_labels(self.data)

    def _given(self, image: str) -> list[Shape] | None:
        return self._all_given.get(image)

    def _predict(self, image: str, rgb: np.ndarray) -> list[Shape]:
        if not (spikes := self.model.predict(rgb) if self.model else []) and self.model:
            raise InputError("It finds no spike.")
        return numbered(spikes)

    def _load(self, image: str) -> None:
        super()._load(image)
        self.shapes = numbered(split_spikes(self.rgb, self.shapes))
        self.selected: int | None = next((i for i, one in enumerate(self.shapes) if one.grains is None), None)

    def _sort_out(self, document: Document, path: Path, size: Sequence[int]) -> tuple[list[Shape], list[Any]]:
        shapes, other_names = sort_out_spikelets(parse_labelme(document, path, size), self.data)
        rest, entries = [], dict[bytes, Any]()
        for entry in document["shapes"]:
            own = [one for one in parse_labelme({"shapes": [entry]}, path) if one.label not in other_names]
            entries |= {one.xy.tobytes(): entry for one in own}
            rest += [] if own else [entry]
        return [_noted(one, entries.get(one.xy.tobytes(), {})) for one in shapes], rest

    def _entries(self, shapes: list[Shape], entries: list[Document]) -> list[Document]:
        for entry, one in zip(entries, shapes, strict=True):
            if isinstance(one, _Noted):
                entry |= {"description": f"{entry['description']} {one.note}".strip(), "flags": one.flags}
        return entries

    def _change(self, shapes: list[Shape], selected: int | None) -> None:
        self._save(shapes)
        self.selected = selected if selected is not None and 0 <= selected < len(shapes) else None

    def _revert(self, step: Version) -> Version:
        before = super()._revert(step)
        self.selected = next((i for i, one in enumerate(step.shapes) if one not in before.shapes), None)
        return before

    def start_again(self) -> None:
        """Replace the photo's spikelets by the model's. It can be undone."""
        if self.model:
            self._change(self._predict(self.image, self.rgb), 0)

    def select(self, index: int | None) -> None:
        """Select a spikelet; the numbers wrap round."""
        self.selected = None if index is None or not self.shapes else index % len(self.shapes)

    def at(self, x: float, y: float) -> int | None:
        """The smallest spikelet under a point."""
        reach = max(self.rgb.shape) / 150
        hits = [
            index
            for index, one in enumerate(self.shapes)
            if cv2.pointPolygonTest(one.xy.astype(np.float32), (float(x), float(y)), True)
            >= (-reach if one.kind == "point" else 0)
        ]
        return min(hits, key=lambda index: self.shapes[index].area, default=None)

    def _inside(self, xy: Outline) -> np.ndarray:
        return np.clip(np.reshape(xy, (-1, 2)), 0, self.rgb.shape[1::-1]).round(2)

    def _polygon(self, xy: Outline) -> np.ndarray:
        if Shape(inside := self._inside(xy)).area < 1:
            raise InputError("An outline needs three or more corners inside the photo, not in one line.")
        return inside

    def add_polygon(self, xy: Outline) -> None:
        """Add a spikelet with the (N, 2) outline `xy`, at its place in the spike that it lies on."""
        new = Shape(self._polygon(xy))
        self._change(*placed(self.shapes, new, spike_at(self.shapes, new.centre)))

    def add_click(self, x: float, y: float) -> None:
        """Add a spikelet at a point, with the model's outline there or else an ellipse like its neighbours.

        While the spike has too few spikelets to judge by, its clicks stay points.
        """
        if not (0 <= x <= self.rgb.shape[1] and 0 <= y <= self.rgb.shape[0]):
            return
        new = Shape(self._inside([(x, y)]), kind="point")
        if (twin := twin_of(self.shapes, new)) is not None:
            self.selected = twin
            raise InputError("Not added: there is a spikelet here already, which is now selected.")
        shapes, index = placed(self.shapes, new, spike_at(self.shapes, new.centre))
        self._clicked.add(shapes[index])
        own = [i for i, one in enumerate(shapes) if one.spike == shapes[index].spike]
        if self.model and len(own) > FEWEST_SPIKELETS:
            spike = [shapes[i] for i in own]
            outlines = outline_points(self.rgb, spike, spike[-1].centre - spike[0].centre, self.model)
            for i, outline in zip(own, outlines, strict=True):
                shapes[i] = outline.moved(self._inside) if shapes[i] in self._clicked else shapes[i]
        self._change(shapes, index)

    def change_spike(self) -> None:
        """Move the selected spikelet to the next spike; after the last one comes a spike of its own."""
        moved = self.shapes[self._selection()]
        rest = [one for one in self.shapes if one is not moved]
        numbers = [*dict.fromkeys(one.spike for one in rest), None]
        following = numbers.index(moved.spike) + 1 if moved.spike in numbers else 0
        self._change(*placed(rest, moved, numbers[following % len(numbers)]))

    def _selection(self) -> int:
        if self.selected is None:
            raise InputError("No spikelet is selected. Click one first.")
        return self.selected

    def _replace(self, index: int, selected: int, **fields: Any) -> None:
        changed = replace(self.shapes[index], **fields)
        self._change([changed if i == index else one for i, one in enumerate(self.shapes)], selected)

    def reshape(self, index: int, xy: Outline) -> None:
        """Give a spikelet new (N, 2) vertices. A box becomes an outline."""
        if self.shapes[index].kind == "point":
            self._replace(index, index, xy=self._inside(xy))
        else:
            self._replace(index, index, xy=self._polygon(xy), kind="polygon", score=None)

    def delete(self) -> None:
        """Remove the selected spikelet."""
        if self.selected is not None:
            self._change([one for i, one in enumerate(self.shapes) if i != self.selected], None)

    def set_grains(self, grains: int | None) -> None:
        """Give the selected spikelet its grain count, or None for unknown, and select the next."""
        index = self._selection()
        self._replace(index, index + 1, grains=grains)
        self._counted.add(self._done[self.image][-1])

    def take_back_grains(self) -> None:
        """Undo the last action if it gave a grain count, and select that spikelet again."""
        if not (done := self._done[self.image]) or done[-1] not in self._counted:
            raise InputError("Backspace takes back a grain count. To remove a spikelet, press Delete or x.")
        self.undo()
