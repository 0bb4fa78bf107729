"""Turn a trained canopy network into a model: export it, and set its thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wheatnb.canopy.adaptation.correction import prepare, remembered_pixels, stroke_samples
from wheatnb.canopy.capture.scene import Scene
from wheatnb.canopy.evaluation.scores import card_scores, confusion
from wheatnb.canopy.model import CanopyModel, new_card
from wheatnb.canopy.network.counting import best_threshold, network_ears, soft_counts
from wheatnb.canopy.network.doubts import MANY_EARS
from wheatnb.canopy.network.inference import WARMTH, Network, balanced, class_mask, resized
from wheatnb.canopy.network.screening import patch_features, sharpness, strangeness
from wheatnb.canopy.network.zoom import best_view, working_zoom
from wheatnb.canopy.pretraining.examples import Example
from wheatnb.canopy.settings import PRESETS

_CANDIDATES = np.linspace(0.1, 0.7, 61)
_MEASURED = 160  # about so many training images say what a canopy looks like


def finish_model(
    net: Any,
    trained: Sequence[Example],
    held: Sequence[Example],
    *,
    sources: Sequence[str],
    simulated: bool,
    gate: bytes | None = None,
    biases: Sequence[float] = (0, 0, 0),
    most_foreign: float = 0.4,
) -> CanopyModel:
    """Export a trained network and measure what its use needs.

    Parameters
    ----------
    net : torch.nn.Module
        From `fit_network`.
    trained : sequence of Example
        They say what a canopy looks like and how sharp it is.
    held : sequence of Example
        Never trained on. Those with boxes set the threshold for counting; those with masks give the scores.
    sources : sequence of str
        The names of the training datasets, for the card.
    simulated : bool
        Whether all of them were simulated.
    gate : bytes, optional
        From `fit_gate`. Without it, the model takes every picture for a canopy.
    biases : (soil, ear, leaf)
        Added to the logits, since a network misses more ears and thin leaves in new images than in those
        that it trained on.
    most_foreign : float
        A picture is refused if the gate is surer than this that it shows no canopy.

    Returns
    -------
    CanopyModel
    """
    from wheatnb.canopy.pretraining.architecture import export_onnx

    fields = [one for one in trained if one.ear_size]
    typical = [
        balanced(resized(one.image, working_zoom(one.ear_size or max(one.image.shape) / 6, one.image.shape)))
        for one in trained[:: len(trained) // 48 or 1]
    ]
    fixed = {"foreign": most_foreign, "warmth": WARMTH}
    network = Network(export_onnx(net, typical, biases), fixed, {})
    measured = [
        one for i, one in enumerate(fields) if not one.counted or i % (len(fields) // _MEASURED + 1) == 0
    ]
    patches, sharp = [], []
    for example in measured:
        view = best_view(network, example.image)
        patches.append(patch_features(view))
        sharp.append(sharpness(view, example.image))
    familiar = _familiar(patches)

    counts, errors, distances = np.zeros((3, 3), int), [], [strangeness(rows, familiar) for rows in patches]
    found_scores = []
    for example in held:
        view = best_view(network, example.image)
        mask = class_mask(view.classes, example.mask.shape)
        distances.append(strangeness(patch_features(view), familiar))
        if example.counted:
            found = network_ears(view, _CANDIDATES[0], mask, np.ones(mask.shape, bool)).scores
            found_scores.append(found)
            errors.append(soft_counts(found, _CANDIDATES) - len(example.boxes))
        else:
            counts += confusion(example.mask, mask)
    thresholds = fixed | {
        "sharpness": 0.9 * np.quantile(sharp, 0.01),
        "strangeness": 1.2 * np.quantile(distances, 0.99),
        "ear": _CANDIDATES[best_threshold(np.array(errors))] if errors else 0.35,
    }
    counted = [scores[scores >= thresholds["ear"]] for scores in found_scores]
    if means := [scores.mean() for scores in counted if len(scores) >= MANY_EARS]:
        thresholds["sureness"] = 0.97 * np.quantile(means, 0.05)
    network = Network(network.graph, {k: round(float(v), 4) for k, v in thresholds.items()}, familiar)
    painted = [one for one in fields if not one.counted and len(one.boxes)] or fields
    drawn = [stroke_samples(prepare(Scene(one.image), network), one.painted) for one in painted]
    network = replace(network, familiar=familiar | remembered_pixels(drawn), gate=gate)

    photos = [one for one in (*trained, *held) if one.checksum]
    card = new_card(
        PRESETS["fast"],
        ", ".join(sources),
        {one.name: one.checksum for one in photos},
        simulated=simulated,
        features=["network"],
        network=replace(network, checksums=tuple(one.checksum for one in photos)),
        sources=list(sources),
    )
    if scored := [example.name for example in held if not example.counted]:
        card["scores"] = card_scores(counts, scored, strokes=False)[0]
    return CanopyModel(card, network=network)


def _familiar(patches: list[np.ndarray]) -> dict[str, np.ndarray]:
    """The mean and whitening of patch features, each image counting alike."""
    rows = np.vstack(patches)
    weights = np.concatenate([np.full(len(part), 1 / len(part)) for part in patches])
    variances, axes = np.linalg.eigh(np.cov(rows.T, aweights=weights))
    whitening = axes / np.sqrt(variances.clip(0) + 0.01 * variances.mean() + 1e-8)
    return {
        "mean": np.average(rows, axis=0, weights=weights).astype(np.float32),
        "whitening": np.ascontiguousarray(whitening, np.float16),
    }
