"""The one place that touches Ultralytics and torch. Import it only to train or export a network.

The network, its losses and its weight averaging are Ultralytics'. The loop around them is ours, because the
stock trainer pads a narrow spike to a square, has no bfloat16 on a CPU, and keeps its checkpoints as pickles.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch.nn.functional import avg_pool2d, cross_entropy

from wheatnb.data.files import atomic_path
from wheatnb.errors import InputError
from wheatnb.learn.fitting import Optimiser, has_bfloat16, muon
from wheatnb.learn.runtime import onnx_graph
from wheatnb.locations import cache_home
from wheatnb.spikes.settings import MODELS, Settings

if torch.__version__ < "2.6":  # torch compares its version as a version, not as text
    raise InputError(
        f"Training or converting a spikelet model needs PyTorch 2.6 or newer, not {torch.__version__}. "
        "Upgrade it. On an Intel Mac, which has no newer PyTorch, train on another computer and copy the "
        "model's folder: measuring needs no PyTorch."
    )

# Ultralytics reads these on import. Without them it reports usage, installs packages and writes to ~/.config.
_CONFIG = cache_home() / "ultralytics"
_CONFIG.mkdir(parents=True, exist_ok=True)
os.environ.update(
    YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(_CONFIG)
)
_THREADS = os.environ.get("OMP_NUM_THREADS")

from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.nn.tasks import SegmentationModel, torch_safe_load  # noqa: E402
from ultralytics.utils.torch_utils import ModelEMA  # noqa: E402

if _THREADS is None:  # it also limits every process started later to one thread
    os.environ.pop("OMP_NUM_THREADS", None)

LOSSES = ("box_loss", "seg_loss", "cls_loss", "dfl_loss", "name_loss")
_SCORES = {f"model.22.cv3.{grid}.2.{part}" for grid in range(3) for part in ("weight", "bias")}
SHORTCUT = "shortcut"  # (grids, classes, channels) weights from early layers straight to the classes
Weights = dict[str, torch.Tensor]


def pick_device(name: str | None = None) -> torch.device:
    """The named device; else a CUDA or Apple GPU when there is one; else the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    name = name or next(kind for kind, there in present.items() if there)
    if not present.get(name.partition(":")[0]):
        usable = ", ".join(kind for kind, there in present.items() if there)
        raise InputError(f"There is no device {name!r} on this computer. Choose from {usable}.")
    return torch.device(name)


def read_weights(path: Path) -> tuple[str, Weights]:
    """The network's name and tensors from a safetensors file or an Ultralytics ``.pt``, running no code."""
    try:
        if path.suffix == ".safetensors":
            weights = load_file(path)
        else:
            checkpoint = torch_safe_load(path.resolve(strict=True), safe_only=True)[0]
            weights = (checkpoint.get("ema") or checkpoint["model"]).state_dict()
    except Exception as error:
        raise InputError(
            f"{path} is missing, damaged, or holds more than a network. "
            "Give a model folder, or a YOLOv8-seg .pt file as Ultralytics saves it."
        ) from error
    if "model.22.proto.upsample.weight" not in weights:
        raise InputError(f"{path} is not a YOLOv8 segmentation network. Use one such as yolov8s-seg.pt.")
    return _model_name(weights), weights


def _model_name(weights: Weights) -> str:
    return MODELS[len(weights["model.0.conv.weight"]) // 16 - 1]


def write_weights(
    path: Path, weights: Weights, half: bool = False, notes: Mapping[str, Any] | None = None
) -> None:
    """Save tensors atomically as safetensors."""
    plain = {
        name: (t.half() if half and t.is_floating_point() else t).cpu().contiguous()
        for name, t in weights.items()
    }
    with atomic_path(path) as temporary:
        save_file(plain, temporary, {"notes": json.dumps(notes or {})})


def _build(model: str, n_scores: int, weights: Weights) -> SegmentationModel:
    network = SegmentationModel(f"{model}.yaml", nc=n_scores, verbose=False)
    own = network.state_dict()
    fitting = {name: t for name, t in weights.items() if name in own and own[name].shape == t.shape}
    network.load_state_dict(fitting, strict=False)
    return network


def with_classes(weights: Weights, n_classes: int) -> Weights:
    """The same weights with their first score, that of any spikelet, followed by blank ones for classes."""
    changed = {name: tensor for name, tensor in weights.items() if name != SHORTCUT}
    for name in _SCORES & weights.keys():
        first = weights[name][:1]
        changed[name] = torch.cat([first, first.new_zeros(_n_scores(n_classes) - 1, *first.shape[1:])])
    return changed


def _n_scores(n_classes: int) -> int:
    return 1 if n_classes == 1 else 1 + n_classes


def _early_features(network: SegmentationModel, pictures: torch.Tensor) -> list[torch.Tensor]:
    """What the classes read besides the last layer, as (N, channels, cells) for each of the three grids.

    A network that has learnt to find any spikelet passes little of its colour or awns on to the last layer.
    So each cell also gets the first layer's mean there, and the first and fifth layers' means over the spike.
    """
    first = network.model[0](pictures)
    whole = torch.cat([first.mean((2, 3)), network.model[1:5](first).mean((2, 3))], 1)[..., None]
    cells = [avg_pool2d(first, int(stride) // 2).flatten(2) for stride in network.stride]
    return [torch.cat([own, whole.expand(-1, -1, own.shape[2])], 1) for own in cells]


class _Exported(torch.nn.Module):
    """A network with the input and outputs of `wheatnb.spikes.segmenter.network.Network`."""

    def __init__(self, network: SegmentationModel, shortcut: torch.Tensor | None) -> None:
        super().__init__()
        self.shortcut = shortcut
        self.network = network.eval().fuse(verbose=False)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pictures = pictures.permute(0, 3, 1, 2).float() / 255
        (candidates, prototypes), raw = self.network(pictures)
        if self.shortcut is not None:  # the classes share out the spikelet's score
            early = zip(self.shortcut, _early_features(self.network, pictures), strict=True)
            names = raw["scores"][:, 1:] + torch.cat([weight @ seen for weight, seen in early], 2)
            scores = candidates[:, 4:5] * names.softmax(1)
            candidates = torch.cat([candidates[:, :4], scores, candidates[:, 5 + len(self.shortcut[0]) :]], 1)
        return candidates.transpose(1, 2), prototypes


def export(weights: Weights, n_classes: int, size: tuple[int, int]) -> bytes:
    """Turn a model's weights into an ONNX graph for one picture of `size`."""
    shortcut = weights[SHORTCUT].float() if SHORTCUT in weights else None
    weights = {name: tensor for name, tensor in weights.items() if name != SHORTCUT}
    n_scores = len(weights["model.22.cv3.0.2.bias"])  # version 0.1 stored one for each class, and no other
    network = _build(_model_name(weights), n_scores, weights)
    shapes = [{name: t.shape for name, t in state.items()} for state in (network.state_dict(), weights)]
    if shapes[0] != shapes[1] or n_scores != n_classes + (shortcut is not None):
        raise InputError(
            "The weights file does not belong to the model.json beside it. Copy the whole folder again."
        )
    example = torch.zeros(1, *size, 3, dtype=torch.uint8)
    return onnx_graph(_Exported(network, shortcut), example, ["candidates", "prototypes"], {})


def _optimiser(network: torch.nn.Module, settings: Settings) -> Optimiser:
    if settings.optimizer == "Muon":
        return muon(network, weight_decay=settings.weight_decay)
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in learnt if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in learnt if p.ndim <= 1], "weight_decay": 0.0},
    ]
    if settings.optimizer == "AdamW":
        return Optimiser({"adamw": torch.optim.AdamW(groups, betas=(settings.momentum, 0.999), fused=True)})
    return Optimiser({"sgd": torch.optim.SGD(groups, momentum=settings.momentum, nesterov=True)})


class Learner:
    """A network being trained, with its optimiser and the running average of its weights."""

    def __init__(self, settings: Settings, n_classes: int, weights: Weights, steps: int) -> None:
        self.device = pick_device(settings.device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            network = _build(settings.model, _n_scores(n_classes), with_classes(weights, n_classes))
        # On Apple's GPUs, the faster layout has given wrong gradients (pytorch issues 181411 and 188371).
        self._layout = torch.contiguous_format if self.device.type == "mps" else torch.channels_last
        self._network = network.to(self.device, memory_format=self._layout).train()
        network.model[: settings.freeze if weights else 0].requires_grad_(False).eval()
        gains = {"box": settings.box, "cls": settings.cls, "dfl": settings.dfl}
        network.args = get_cfg(overrides={**gains, "overlap_mask": False})
        self._criterion = network.init_criterion()
        self._criterion.nc = self._criterion.assigner.num_classes = 1
        self._criterion.assigner.register_forward_hook(self._keep_assignment)
        self._average = ModelEMA(network, decay=1 - min(10 / steps, 1), tau=max(steps / 2, 1))
        self._optimiser = _optimiser(network, settings)
        if self.device.type == "cuda":
            self._bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            self._bfloat16 = self.device.type == "cpu" and has_bfloat16()

    def step(self, batch: Mapping[str, np.ndarray], rate: float) -> np.ndarray:
        """Learn from one batch at a learning rate; returns its `LOSSES`."""
        total, parts = self._losses(self._network, batch)
        self._network.zero_grad()
        total.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 10.0, foreach=self.device.type != "mps")
        self._optimiser.step(rate)
        self._average.update(self._network)
        return parts

    def check(self, batch: Mapping[str, np.ndarray]) -> np.ndarray:
        """The `LOSSES` of the averaged network on a batch, without learning from it."""
        with torch.no_grad():
            return self._losses(self._average.ema, batch)[1]

    @torch.no_grad()
    def solve_classes(self, batches: Iterable[Mapping[str, np.ndarray]]) -> Weights:
        """The averaged weights, with the class scores solved for all that the network now sees.

        The weights of those scores start from zero, and gradient steps take thousands of batches to grow
        them. Linear discriminant analysis of each grid's features gives them in a moment.
        """
        network, inputs, rows = self._average.ema, list[torch.Tensor](), []
        layers = [branch[-1] for branch in network.model[-1].cv3]
        hooks = [layer.register_forward_pre_hook(lambda _, given: inputs.extend(given)) for layer in layers]
        for batch in batches:
            inputs.clear()
            self.check(batch)
            picture, guess, wanted = self._assigned
            early = _early_features(network, self._pictures(batch))
            grid = torch.cat([torch.full_like(seen[:, :1], index) for index, seen in enumerate(early)], 2)
            late = torch.cat([seen.flatten(2) for seen in inputs], 2).float()
            features = torch.cat([grid, late, torch.cat(early, 2)], 1)[picture, :, guess]
            rows.append(np.c_[wanted.cpu().numpy(), features.cpu().numpy()])
        table, shortcut = np.vstack(rows), []
        for index, (layer, hook) in enumerate(zip(layers, hooks, strict=True)):
            hook.remove()
            own = table[(table[:, 0] >= 0) & (table[:, 1] == index)]
            solved = torch.from_numpy(_discriminants(own[:, 2:], own[:, 0].astype(int), len(layer.bias) - 1))
            layer.weight[1:, :, 0, 0], layer.bias[1:] = solved[:, : layer.in_channels], solved[:, -1]
            shortcut.append(solved[:, layer.in_channels : -1])
        return self.weights | {SHORTCUT: torch.stack(shortcut).float()}

    def _pictures(self, batch: Mapping[str, np.ndarray]) -> torch.Tensor:
        pictures = torch.from_numpy(batch["img"]).to(self.device).permute(0, 3, 1, 2)
        return pictures.contiguous(memory_format=self._layout) / 255

    def _losses(self, network: Any, batch: Mapping[str, np.ndarray]) -> tuple[torch.Tensor, np.ndarray]:
        """Ultralytics' losses on the score of any spikelet, and the cross-entropy of the known classes."""
        targets = {name: torch.from_numpy(array).to(self.device) for name, array in batch.items()}
        pictures = self._pictures(batch)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16):
            raw = self._criterion.parse_output(network(pictures))
        raw = {name: value if name == "feats" else value.float().contiguous() for name, value in raw.items()}
        there, names = raw["scores"][:, :1], raw["scores"][:, 1:]
        raw["scores"] = torch.where(targets["unsure"][:, None], there.detach(), there)
        total, parts = self._criterion(raw, targets)

        chosen, spikelet = self._assignment[3:]
        picture, guess = chosen.nonzero(as_tuple=True)
        counts = torch.bincount(targets["batch_idx"].long(), minlength=len(pictures))
        wanted = targets["names"][(counts.cumsum(0) - counts)[picture] + spikelet[picture, guess].long()]
        self._assigned = picture, guess, wanted
        naming = names.sum() * 0
        if names.shape[1] and len(wanted):
            naming = cross_entropy(names[picture, :, guess], wanted, ignore_index=-1, reduction="sum")
            naming = naming / len(wanted)
        parts["name_loss"] = naming.detach()
        return total.sum() + naming * len(pictures), np.array([float(parts[name]) for name in LOSSES])

    def _keep_assignment(self, _module: Any, _inputs: Any, outputs: tuple[torch.Tensor, ...]) -> None:
        self._assignment = outputs

    @property
    def weights(self) -> Weights:
        """The averaged weights, which are the ones to keep."""
        return self._average.ema.state_dict()

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        """Write all that is needed to carry on, with ``notes`` for `checkpoint_notes`."""
        tensors = {f"network/{name}": tensor for name, tensor in self._network.state_dict().items()}
        tensors |= {f"average/{name}": tensor for name, tensor in self.weights.items()}
        for kind, optimiser in self._optimiser.parts.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{kind}.{index}/{name}": tensor for name, tensor in state.items()}
        write_weights(path, tensors | {"updates/count": torch.tensor(self._average.updates)}, notes=notes)

    def restore(self, path: Path) -> None:
        """Carry on from what `save` wrote."""
        parts: dict[str, Weights] = {}
        for key, tensor in load_file(path).items():
            part, name = key.split("/")
            layout = self._layout if tensor.ndim == 4 else torch.contiguous_format
            parts.setdefault(part, {})[name] = tensor.clone(memory_format=layout)
        self._network.load_state_dict(parts.pop("network"))
        self._average.ema.load_state_dict(parts.pop("average"))
        self._average.updates = int(parts.pop("updates")["count"])
        for kind, optimiser in self._optimiser.parts.items():
            state = {int(part.split(".")[1]): own for part, own in parts.items() if part.startswith(kind)}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})


def _discriminants(features: np.ndarray, wanted: np.ndarray, n_classes: int) -> np.ndarray:
    """(classes, features + 1) weights and bias. A grid that has hardly met some class favours none."""
    if np.bincount(wanted, minlength=n_classes).min() < 10:
        return np.zeros((n_classes, features.shape[1] + 1))
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.001
    fitted = LinearDiscriminantAnalysis("lsqr", shrinkage=0.05, priors=np.full(n_classes, 1 / n_classes))
    fitted.fit((features - mean) / spread, wanted)
    solved = np.c_[fitted.coef_ / spread, fitted.intercept_ - fitted.coef_ @ (mean / spread)]
    return np.vstack([-solved, solved]) / 2 if n_classes == 2 else solved


def checkpoint_notes(path: Path) -> dict[str, Any]:
    """The notes of a checkpoint; empty if there is none or it is damaged."""
    try:
        with safe_open(path, "pt") as file:
            return json.loads(file.metadata()["notes"])
    except (OSError, SafetensorError):
        return {}
