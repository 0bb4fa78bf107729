"""A trained canopy model, and the folder that it is saved as."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheatnb.canopy.settings import Settings
from wheatnb.errors import InputError
from wheatnb.learn.saved import SavedEstimator, load_estimator
from wheatnb.learn.store import load_card, model_file, saving_model

KIND = "canopy"


@dataclass(frozen=True, eq=False)
class CanopyModel:
    """Classifiers of regions, with all that is needed to cut and describe a new image as in training.

    Attributes
    ----------
    card : dict
        ``settings``, ``classes``, ``features``, ``needs`` (bands, calibration and the range of conditions),
        ``training``, ``scores`` on held-out images or None, ``notes`` and ``simulated``.
    classifiers : tuple of SavedEstimator
        One for each zoom.
    """

    card: dict[str, Any]
    classifiers: tuple[SavedEstimator, ...]

    @property
    def settings(self) -> Settings:
        """The pipeline's settings, as training fixed them."""
        return Settings(**self.card["settings"])

    def save(self, folder: str | Path) -> None:
        """Write ``model.json`` and the weights to a folder that is new, empty, or holds an earlier model."""
        with saving_model(folder, KIND, self.card) as scratch:
            for index, classifier in enumerate(self.classifiers):
                classifier.save(scratch / _weights(index))

    def summary(self) -> str:
        """Describe the training, the held-out scores and what was left out, in a few lines of plain text."""
        training, scores = self.card["training"], self.card["scores"]
        regions = ", ".join(f"{count} {name}" for name, count in training["regions"].items())
        kind = "simulated" if self.card["simulated"] else "real"
        lines = [f"Trained on {len(training['images'])} {kind} images (regions: {regions})."]
        if scores:
            values = ", ".join(
                f"{text} {scores[key]:.3f}"
                for key, text in {"ear_f1": "ear F1", "plant_iou": "plant IoU"}.items()
                if scores[key] is not None
            )
            lines.append(f"On the labelled pixels of {len(scores['images'])} held-out images: {values}.")
        return "\n".join(lines + self.card["notes"])


def load_model(folder: str | Path) -> CanopyModel:
    """Read a folder written by `CanopyModel.save`. It holds numbers and text only, so no code is run."""
    card = load_card(folder, KIND)
    try:
        zooms = Settings(**card["settings"]).zooms
    except (KeyError, TypeError) as error:
        raise InputError(
            f"The model.json of {folder} is not understood ({error}). It may need a newer wheatnb."
        ) from error
    return CanopyModel(
        card, tuple(load_estimator(model_file(folder, _weights(i))) for i in range(len(zooms)))
    )


def _weights(index: int) -> str:
    return f"classifier-{index}.safetensors"
