"""Train a spikelet model on a folder of labelled photos."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pooch
from tqdm import tqdm

from wheatnb.cache import cached_folder, fingerprint
from wheatnb.data.dataset import Dataset, open_dataset
from wheatnb.data.files import sha256
from wheatnb.data.labels.folder import read_labels
from wheatnb.data.shapes import Shape
from wheatnb.errors import InputError
from wheatnb.learn.rounding import halved_graph
from wheatnb.learn.saved.folder import CARD, check_model_folder, model_file, saving_model
from wheatnb.learn.splits import split
from wheatnb.locations import cache_home, find_path
from wheatnb.spikes.augment import augment
from wheatnb.spikes.segmenter.crop import FEWEST_SPIKELETS
from wheatnb.spikes.segmenter.model import KIND, WEIGHTS, SpikeletModel, load_model
from wheatnb.spikes.segmenter.network import GRAPH
from wheatnb.spikes.settings import COCO_WEIGHTS, SHIPPED, Settings, preset_settings
from wheatnb.spikes.training.examples import UNSURE, Example, make_example
from wheatnb.spikes.training.fitting import fit
from wheatnb.spikes.training.labelled import photo_examples
from wheatnb.spikes.training.thresholds import ALTERNATION, USUAL, best_thresholds, threshold_table
from wheatnb.spikes.views import view_of

CHECKPOINT = "checkpoint.safetensors"
Labels = Mapping[str, Sequence[Shape]]
_FEWEST_GROUPS = 5  # with fewer, none can be spared to choose thresholds
_MOST_HELD_OUT = 150


def train(
    data: str | Path | Dataset,
    out: str | Path | None = None,
    preset: str = "default",
    *,
    labels: Labels | None = None,
    progress: bool = True,
    **settings: Any,
) -> SpikeletModel:
    """Train YOLOv8-seg on the labelled spikes of a dataset.

    After an interrupt, the same call carries on from its last checkpoint.

    Parameters
    ----------
    data : path, manifest name or Dataset
        Photos with an outline, box or point on every spikelet of each labelled spike.
    out : path, optional
        The model's folder. Without it, the model stays in the cache until you call its ``save``, and is
        trained again only when photos, labels, settings or code change.
    preset : {"default", "quick", "paper"}
        The first two fine-tune the shipped YOLOv8n-seg; ``paper`` downloads YOLOv8s-seg's COCO weights.
    labels : dict, optional
        Shapes by image, in place of the dataset's label files. Each distinct ``Shape.label`` is a class.
    progress : bool
        Show progress bars.
    **settings
        Changes to the preset; see `wheatnb.spikes.training.Settings`.

    Returns
    -------
    SpikeletModel
    """
    dataset, chosen = open_dataset(data), preset_settings(preset, **settings)
    if out is None:
        start = starting_weights(chosen.weights)
        return load_model(cached_folder(_train_into, dataset, preset, labels, progress, settings, start))
    _check_folder(out, chosen)
    labels = _usable_labels(dataset, read_labels(dataset, required=True) if labels is None else labels)
    if (model := _start(chosen)[0]) != chosen.model and "model" in settings:
        raise InputError(
            f"The starting weights are {model}, not {chosen.model}. Give others, or weights=None."
        )
    examples, notes = _cut_examples(dataset, labels, chosen, progress)
    learning, held_out = _split(dataset, list(examples), chosen)
    learn, check = ([one for image in part for one in examples[image]] for part in (learning, held_out))
    views = {view_of(dataset, image) for image in examples}
    card = {
        "classes": sorted({shape.label for one in learn + check for shape in one.shapes} - {UNSURE}),
        "simulated": dataset.simulated,
        "view": views.pop() if len(views) == 1 else None,
        "preset": preset,
        "training": {
            "data": dataset.name,
            "photos": len(learning),
            "labels": sorted({shape.kind for shapes in labels.values() for shape in shapes}),
            "held_out": held_out,
            "checksums": [sha256(dataset.path(image)) for image in examples],
        },
        "notes": notes,
    }
    return train_examples(learn, check, out, chosen, card, progress=progress)


def _train_into(
    folder: Path,
    dataset: Dataset,
    preset: str,
    labels: Labels | None,
    progress: bool,
    settings: dict[str, Any],
    _: Path | None,
) -> None:
    """The last argument, the starting weights, is there to count in the cache's key."""
    train(dataset, folder, preset, labels=labels, progress=progress, **settings)


def train_examples(
    learn: Sequence[Example],
    held_out: Sequence[Example],
    out: str | Path,
    settings: Settings,
    card: Mapping[str, Any],
    *,
    practice: Sequence[str] = (),
    progress: bool = True,
) -> SpikeletModel:
    """Train on spikes that are already cut out, choose the thresholds, and save the model.

    Parameters
    ----------
    learn, held_out : sequence of Example
        The network learns from the first. The second gives the held-out losses and the thresholds.
    out : path
        The model's folder.
    settings : Settings
    card : mapping
        What ``model.json`` says of the data: ``classes``, ``simulated``, and ``training`` with ``data``
        and the photos' ``checksums``.
    practice : sequence of str
        For a model of one class: labels that the network also learns to tell apart, but never gives.
    progress : bool

    Returns
    -------
    SpikeletModel
    """
    from wheatnb.spikes.segmenter import yolo

    out = _check_folder(out, settings)
    model, weights, file = _start(settings)
    settings = replace(settings, model=model)
    origin = {"weights": settings.weights and Path(settings.weights).name}
    seen = {*card["training"]["checksums"], *_earlier_photos(file)}
    facts = {
        "model": model,
        "imgsz": settings.imgsz,
        "thresholds": USUAL | {"alternation": ALTERNATION},
        "view": None,
        "notes": [],
        **card,
        "settings": asdict(settings) | origin | {"device": str(yolo.pick_device(settings.device))},
        "start_sha256": file and sha256(file),
        "training": card["training"] | {"spikes": len(learn), "checksums": sorted(seen)},
        "scores": None,
    }
    if settings.augment == "paper":
        learn = [*learn, *_paper_copies(learn, settings)]
    run = fingerprint(facts, [(one.jpeg, [(s.label, s.xy.tobytes()) for s in one.shapes]) for one in learn])
    classes = practice or card["classes"]
    weights, history = fit(learn, held_out, classes, settings, weights, out / CHECKPOINT, run, progress)

    with saving_model(out, KIND, facts, ignore=[CHECKPOINT]) as scratch:
        yolo.write_weights(scratch / WEIGHTS, yolo.with_classes(weights, 1) if practice else weights, True)
        stored = yolo.read_weights(scratch / WEIGHTS)[1]
        (scratch / GRAPH).write_bytes(halved_graph(yolo.export(stored, len(card["classes"]), settings.imgsz)))
        facts |= _tune(SpikeletModel(scratch, facts), held_out) | {"history": history}
    (out / CHECKPOINT).unlink(missing_ok=True)
    return load_model(out)


def _check_folder(out: str | Path, settings: Settings) -> Path:
    out = Path(out).resolve()
    if out == SHIPPED.resolve() and settings.weights == "shipped":
        raise InputError(f"{out} holds the shipped model, from which training starts. Choose another folder.")
    check_model_folder(out, KIND, ignore=[CHECKPOINT])
    return out


def _start(settings: Settings) -> tuple[str, dict[str, Any], Path | None]:
    """The name of the network to train, its starting weights and their file."""
    from wheatnb.spikes.segmenter import yolo

    yolo.pick_device(settings.device)
    file = starting_weights(settings.weights)
    return (*yolo.read_weights(file), file) if file else (settings.model, {}, None)


def _earlier_photos(weights: Path | None) -> list[str]:
    """The checksums of the photos that a starting model learnt from, which the new one knows too."""
    if weights is None or weights.name != WEIGHTS or not weights.with_name(CARD).exists():
        return []
    return load_model(weights.parent).card.get("training", {}).get("checksums", [])


def starting_weights(weights: str | Path | None) -> Path | None:
    """The file that `Settings.weights` stands for. Only "coco" downloads anything, and only once."""
    if weights is None:
        return None
    if weights == "coco":
        try:
            return Path(pooch.retrieve(COCO_WEIGHTS, None, Path(COCO_WEIGHTS).name, cache_home() / "weights"))
        except OSError as error:
            raise InputError(
                f"The COCO weights could not be downloaded from {COCO_WEIGHTS}. "
                "Fetch that file on another computer and give its path as weights."
            ) from error
    path = SHIPPED if weights == "shipped" else find_path(weights)
    if not path.exists():
        raise InputError(f"The weights {weights} do not exist. Give a model folder or a YOLOv8-seg .pt file.")
    return model_file(load_model(path).folder, WEIGHTS) if path.is_dir() else path


def _usable_labels(dataset: Dataset, labels: Labels) -> Labels:
    usable = {image: labels[image] for image in dataset.images if labels.get(image)}
    if not usable:
        raise InputError(f"No photo of {dataset.name} has a labelled spikelet. Label a few spikes first.")
    return usable


def _cut_examples(
    dataset: Dataset, labels: Labels, settings: Settings, progress: bool
) -> tuple[dict[str, list[Example]], list[str]]:
    points = any(shape.kind == "point" for shapes in labels.values() for shape in shapes)
    guide, upright = load_model() if points else None, bool(dataset.settings.get("upright"))
    examples = {
        image: photo_examples(dataset.read(image), labels[image], settings.imgsz, guide, upright)
        for image in tqdm(labels, "Cropping", unit="photo", mininterval=2, disable=not progress)
    }
    partial = [
        image for image in labels if sum(len(one.shapes) for one in examples[image]) < len(labels[image])
    ]
    examples = {image: spikes for image, spikes in examples.items() if spikes}
    if not examples:
        raise InputError(
            f"No spike in {dataset.name} has {FEWEST_SPIKELETS} labels. "
            "Label each spikelet, not the whole spike."
        )
    notes = []
    if len(labels) < len(dataset):
        notes.append(
            f"{len(dataset) - len(labels)} of {len(dataset)} photos have no labels and were not used."
        )
    if partial:
        notes.append(
            f"Labels too few to make a spike were left out in {len(partial)} photos, such as {partial[0]}."
        )
    if points:
        notes.append(
            "Points were turned into outlines by the shipped model, so the outlines are model-labelled."
        )
    return examples, notes


def _split(dataset: Dataset, images: list[str], settings: Settings) -> tuple[list[str], list[str]]:
    groups = dataset.groups(images)
    if not settings.val or len(set(groups)) < _FEWEST_GROUPS:
        return images, []
    learning, held_out = split(groups, None, min(settings.val, _MOST_HELD_OUT / len(images)), settings.seed)
    return [images[i] for i in learning], [images[i] for i in held_out]


def _paper_copies(examples: Sequence[Example], settings: Settings) -> list[Example]:
    """Three augmented copies of each spike, made after the split so that no held-out spike is learnt."""
    rng = np.random.default_rng(settings.seed)
    copies = (augment(example.image, example.shapes, rng) for example in examples for _ in range(3))
    return [
        make_example(image, shapes, settings.imgsz)
        for image, shapes in copies
        if len(shapes) >= FEWEST_SPIKELETS
    ]


def _tune(model: SpikeletModel, held_out: Sequence[Example]) -> dict[str, Any]:
    if not held_out:
        note = f"Nothing was held out (that takes {_FEWEST_GROUPS} plots or photos), so there are no scores."
        return {"notes": [*model.card["notes"], note]}
    table = threshold_table(model, held_out)
    best = best_thresholds(table, len(held_out))
    curve = table[table["overlap"] == best["overlap"]].drop(columns="overlap")
    return {
        "thresholds": model.card["thresholds"] | best[list(USUAL)].to_dict(),
        "scores": {"spikes": len(held_out), **best[["mae", "bias", "f1"]].to_dict()},
        "threshold_curve": curve.to_dict("list"),
    }
