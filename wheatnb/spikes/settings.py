"""How a spikelet model is trained. The names are those of Ultralytics wherever it has the setting."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from wheatnb.errors import InputError, refuse_unknown
from wheatnb.locations import PACKAGE

SHIPPED = PACKAGE / "models" / "spikelets"
MODELS = tuple(f"yolov8{scale}-seg" for scale in "nsmlx")
COCO_WEIGHTS = "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolov8s-seg.pt"


@dataclass(frozen=True)
class Settings:
    """Settings of one training run.

    Attributes
    ----------
    model : str
        The network, ``yolov8n-seg`` to ``yolov8x-seg``. Starting weights bring their own.
    weights : str, Path or None
        Where to start: "shipped", "coco" (downloads YOLOv8s-seg), a model folder, a YOLOv8-seg ``.pt`` file,
        or None for random weights.
    epochs : int or None
        Passes over the training spikes. None takes as many as show the network ``crops`` pictures.
    imgsz : (int, int)
        Height and width to which each upright crop is stretched; multiples of 32.
    optimizer : {"AdamW", "SGD", "Muon"}
        Muon learns more from each step of a long run. It needs PyTorch 2.9, and a CPU or CUDA.
    lr0, lrf : float
        The first learning rate, and the share of it left at the end.
    warmup : float
        Share of the run over which the learning rate rises from zero.
    box, cls, dfl : float
        Weights of the losses. The mask loss shares ``box``.
    freeze : int
        How many of the network's 23 layers keep their starting weights; the first ten are the backbone.
        A network that starts from random weights learns in every layer.
    augment : {"random", "paper", "none"}
        New framing, colour and blur at every pass; the paper's three fixed copies of each spike; or neither.
    val : float
        Share of the plots (or photos) held out to choose the thresholds.
    device : str or None
        Such as "cpu" or "cuda:1". None takes a GPU when there is one.
    """

    model: str = "yolov8n-seg"
    weights: str | Path | None = "shipped"
    epochs: int | None = None
    crops: int = 2800
    batch: int = 8
    imgsz: tuple[int, int] = (384, 128)
    optimizer: str = "AdamW"
    lr0: float = 0.001
    lrf: float = 0.02
    momentum: float = 0.9
    weight_decay: float = 0.0005
    warmup: float = 0.05
    box: float = 7.5
    cls: float = 1.0
    dfl: float = 1.5
    freeze: int = 5
    augment: str = "random"
    val: float = 0.15
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        sides = (self.imgsz,) * 2 if isinstance(self.imgsz, int) else tuple(self.imgsz)
        object.__setattr__(self, "imgsz", sides)
        rules = {
            "model": (self.model in MODELS, f"one of {', '.join(MODELS)}"),
            "epochs": (self.epochs is None or self.epochs >= 1, "at least 1"),
            "crops": (self.crops >= 1, "at least 1"),
            "freeze": (0 <= self.freeze <= 22, "from 0 to 22"),
            "batch": (self.batch >= 1, "at least 1"),
            "imgsz": (
                len(sides) == 2 and all(n >= 64 and n % 32 == 0 for n in sides),
                "multiples of 32 from 64",
            ),
            "optimizer": (self.optimizer in ("AdamW", "SGD", "Muon"), "AdamW, SGD or Muon"),
            "lr0": (self.lr0 > 0, "above 0"),
            "momentum": (0 < self.momentum < 1, "between 0 and 1"),
            "augment": (self.augment in ("random", "paper", "none"), "random, paper or none"),
            "val": (0 <= self.val < 1, "a share from 0 to below 1"),
        }
        for name, (holds, wanted) in rules.items():
            if not holds:
                raise InputError(f"The setting {name} is {getattr(self, name)!r}, but must be {wanted}.")


PRESETS = {
    "default": Settings(),
    "quick": Settings(crops=480, freeze=10),
    "paper": Settings(
        model="yolov8s-seg",
        weights="coco",
        epochs=100,
        batch=8,
        imgsz=(640, 224),
        lr0=0.001,
        lrf=0.01,
        momentum=0.9,
        weight_decay=0.0005,
        warmup=0.03,
        cls=0.5,
        freeze=0,
        augment="paper",
        val=0.2,
    ),
}


def preset_settings(preset: str = "default", **changes: Any) -> Settings:
    """Return a preset with some of its settings changed.

    Parameters
    ----------
    preset : {"default", "quick", "paper"}
    **changes
        Fields of `Settings`.

    Returns
    -------
    Settings

    Examples
    --------
    >>> settings = preset_settings("paper", epochs=50)
    >>> settings.model, settings.epochs
    ('yolov8s-seg', 50)
    """
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    refuse_unknown(changes, (field.name for field in fields(Settings)), "training setting")
    return replace(PRESETS[preset], **changes)
