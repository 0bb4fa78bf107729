"""From one photo to its rows: one for each spike and one for each spikelet."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from wheatnb.cores import side_by_side
from wheatnb.data.shapes import Shape
from wheatnb.scale.board import inside, transform
from wheatnb.scale.units import Calibration, Scale, calibrate
from wheatnb.spikes.awns import trace_awns
from wheatnb.spikes.finder.search import search_spikes
from wheatnb.spikes.finder.spike import OK
from wheatnb.spikes.grains.model import GrainCount, GrainModel
from wheatnb.spikes.segmenter.crop import FEWEST_SPIKELETS
from wheatnb.spikes.segmenter.doubts import clutter, spike_doubts, spike_status
from wheatnb.spikes.traits import SpikeLayout, lay_out, sterile_basal
from wheatnb.spikes.views import SCOPES, parse_view

_AWN_COLUMNS = ("awned", "awn_length_mm", "awn_length_px")
SPIKE_COLUMNS = (
    *("spike", "status", "warning", "view", "spikelets", "grains", "grains_low", "grains_high"),
    *("length_mm", "width_mm", "spikelets_per_cm", "length_px", "width_px", "spikelets_per_100px"),
    *("sterile_basal", "sterile_method", "spikelets_scope", "grains_scope", "scale", "px_per_mm"),
    *_AWN_COLUMNS,
)
SPIKELET_COLUMNS = (
    *("spike", "position", "row", "grains", "score", "x", "y"),
    *("distance_mm", "length_mm", "width_mm", "area_mm2", "distance_px", "length_px", "width_px", "area_px2"),
)
NO_SPIKE = "no spike found"
CANOPY = "this is a photo of a canopy: photograph single spikes, or use `wheatnb canopy segment`"

_DENSITY = {"mm": ("spikelets_per_cm", 10), "px": ("spikelets_per_100px", 100)}
_USUAL_LENGTH_MM = (25, 220)
_ZIGZAG = (0.12, 0.25)  # under the first there is surely one row, over the second surely two


@dataclass(frozen=True)
class Measurement:
    """The results for one photo.

    Attributes
    ----------
    spikes, spikelets : list of dict
        Rows with the keys `SPIKE_COLUMNS` and `SPIKELET_COLUMNS`; unknown values are None. A spike that is
        not measured, and a photo with no spike, have one row in `spikes`, whose ``status`` says why.
    shapes : list of Shape
        The spikelets in the photo's coordinates, in the order of `spikelets`.
    axes : dict
        For each spike's number, (N, 2) points along it from base to tip, also if it was not measured.
    """

    spikes: list[dict[str, Any]]
    spikelets: list[dict[str, Any]]
    shapes: list[Shape]
    axes: dict[int, np.ndarray] = field(default_factory=dict)


def measure(
    image: np.ndarray,
    model: Any,
    grain_model: GrainModel | None = None,
    *,
    view: str | None = None,
    simulated: bool = False,
    scale: Scale | None = None,
    spikes_per_photo: int | None = None,
) -> Measurement:
    """Find the spikes in a photo, outline their spikelets and measure them.

    Parameters
    ----------
    image : (H, W, 3) uint8 ndarray
    model : SpikeletModel
    grain_model : GrainModel, optional
        Used only on the view and unit that it was trained on, and on real photos only if it was trained on
        real ones. Otherwise ``grains`` stays empty and ``warning`` says why.
    view : {"frontal", "side"}, optional
        By default that of `model`, if it was trained on one.
    simulated : bool
        Whether the simulator made the photo.
    scale : Scale, optional
        Without one, lengths are in pixels.
    spikes_per_photo : int, optional
        If another number of spikes is measured, each row of the photo gets a warning.

    Returns
    -------
    Measurement

    Examples
    --------
    >>> from wheatnb.simulate import spike_photo
    >>> from wheatnb.spikes import load_model
    >>> photo = spike_photo(n_spikes=2, view="side", size=900)
    >>> result = measure(photo.image, load_model(), view="side", scale=Scale(frame_mm=150))
    >>> [(row["spike"], row["status"], row["scale"]) for row in result.spikes]
    [(1, 'ok', 'frame'), (2, 'ok', 'frame')]
    """
    view = parse_view(view) or model.card.get("view")
    search = search_spikes(image)
    if search.canopy:
        return _expecting(Measurement([_no_numbers(None, CANOPY, view)], [], []), spikes_per_photo)
    outlines = model.outline(image, search)
    statuses = [spike_status(image, *pair) for pair in zip(search.spikes, outlines, strict=True)]
    spikes = [shapes for shapes, status in zip(outlines, statuses, strict=True) if status == OK]
    result = measure_shapes(image, spikes, grain_model, view=view, simulated=simulated, scale=scale)
    busy = clutter(image)
    other = grain_model and grain_model.card.get("segmenter") not in (None, model.card.get("files"))
    checks = partial(spike_doubts, image, confidence=model.card["thresholds"]["confidence"], busy=busy)
    for row, doubts in zip(result.spikes, side_by_side(checks, spikes), strict=False):
        if other and row["grains"] is not None:
            doubts.append("the grain model was trained with another spikelet model")
        row["warning"] = join_warnings(*doubts, row["warning"])
        if search.spikes[row["spike"] - 1].in_field:  # The crop's stems and awns look like the spike's own.
            row |= dict.fromkeys(_AWN_COLUMNS)
            row["warning"] = join_warnings("the spike is against a field: check the outlines", row["warning"])
    measured = {row["spike"]: row for row in result.spikes}
    rows = [measured.get(number) or _no_numbers(number, why, view) for number, why in enumerate(statuses, 1)]
    axes = {number: result.axes.get(number, spike.axis) for number, spike in enumerate(search.spikes, 1)}
    return _expecting(replace(result, spikes=rows or result.spikes, axes=axes), spikes_per_photo)


def _no_numbers(number: int | None, status: str, view: str | None) -> dict[str, Any]:
    return dict.fromkeys(SPIKE_COLUMNS) | {"spike": number, "status": status, "view": view}


def measure_shapes(
    image: np.ndarray,
    spikes: Sequence[Sequence[Shape]],
    grain_model: GrainModel | None = None,
    *,
    view: str | None = None,
    simulated: bool = False,
    scale: Scale | None = None,
    spikes_per_photo: int | None = None,
) -> Measurement:
    """Measure spikes that are already outlined, such as corrected labels.

    Parameters
    ----------
    image, grain_model, view, simulated, scale, spikes_per_photo
        As in `measure`.
    spikes : sequence of sequences of Shape
        The spikelets of each spike from base to tip, as `split_spikes` returns them. Their grains and
        their spike's number are kept.

    Returns
    -------
    Measurement
    """
    view = parse_view(view)
    spikes = [shapes for shapes in spikes if shapes]
    if not spikes:
        return _expecting(Measurement([_no_numbers(None, NO_SPIKE, view)], [], []), spikes_per_photo)
    calibration = calibrate(image, scale, np.array([shape.centre for shapes in spikes for shape in shapes]))
    result = Measurement([], [], [])
    layouts = [lay_out(shapes, calibration.matrix) for shapes in spikes]
    awns = side_by_side(lambda layout: _awn_traits(image, layout, calibration), layouts)
    for number, layout, awn_traits in zip(_spike_numbers(spikes), layouts, awns, strict=True):
        count, scope, doubts = _count(image, layout, calibration, grain_model, view, simulated)
        grains = None if count is None else count.per_spikelet
        row = {
            "spike": number,
            "status": OK,
            "warning": join_warnings(
                calibration.warning, *_doubts(image, layout, calibration, view), *doubts
            ),
            "view": view,
            "spikelets": len(layout.shapes),
            "spikelets_scope": SCOPES.get(view or ""),
            "grains_scope": scope,
            **_traits(layout, calibration, grains),
            **awn_traits,
            **({"grains": count.total, "grains_low": count.low, "grains_high": count.high} if count else {}),
        }
        numbered = [
            replace(shape, spike=number, grains=shape.grains if grains is None else int(grains[i]))
            for i, shape in enumerate(layout.shapes)
        ]
        result.spikes.append(dict.fromkeys(SPIKE_COLUMNS) | row)
        result.spikelets.extend(_spikelet_rows(numbered, layout, calibration.unit, view))
        result.shapes.extend(numbered)
        result.axes[number] = transform(np.linalg.inv(layout.matrix), layout.rachis)
    return _expecting(result, spikes_per_photo)


def _spike_numbers(spikes: Sequence[Sequence[Shape]]) -> list[int]:
    """The numbers that the spikes carry, so that a correction changes none of them; or else 1, 2, 3."""
    own = [shapes[0].spike or 0 for shapes in spikes]
    return own if min(own) > 0 and len(set(own)) == len(own) else list(range(1, len(spikes) + 1))


def _expecting(result: Measurement, expected: int | None) -> Measurement:
    measured = sum(row["status"] == OK for row in result.spikes)
    if expected is not None and measured != expected:
        warning = f"spikes measured in this photo: {measured}, not the {expected} expected"
        for row in result.spikes:
            row["warning"] = join_warnings(row["warning"], warning)
    return result


def _awn_traits(image: np.ndarray, layout: SpikeLayout, calibration: Calibration) -> dict[str, Any]:
    if len(layout.shapes) < FEWEST_SPIKELETS or not layout.areas.all():
        return {}
    awns = trace_awns(image, layout.shapes)
    traits: dict[str, Any] = {"awned": {True: "yes", False: "no", None: None}[awns.awned]}
    if awns.reach is not None:
        tip, end = transform(calibration.matrix, awns.reach)
        traits[f"awn_length_{calibration.unit}"] = round(float(np.linalg.norm(end - tip)), 1)
    return traits


def _count(
    image: np.ndarray,
    layout: SpikeLayout,
    calibration: Calibration,
    model: GrainModel | None,
    view: str | None,
    simulated: bool,
) -> tuple[GrainCount | None, str | None, list[str]]:
    """Return a spike's grains, what they cover, and any doubts or the reason for having none."""
    labelled = np.array([shape.grains for shape in layout.shapes], float)
    if not np.isnan(labelled).any():
        return GrainCount(int(labelled.sum()), None, None, labelled.astype(int)), SCOPES.get(view or ""), []
    if model is None:
        return None, None, []
    if not _outlined(layout):
        return None, None, ["no grain count: the spikelets are not all outlined"]
    if reason := model.refusal(view, calibration.unit, simulated):
        return None, None, [f"no grain count: {reason}"]
    if not model.knows_size(layout.areas):
        return None, None, ["no grain count: the spikelets are far from the size that the grain model knows"]
    features = layout.features(image, model.card["px_per_unit"])
    doubts = model.doubts(features, calibration.resolution(layout.shapes[0].centre))
    return model.count(features, labelled), model.scope, doubts


def _outlined(layout: SpikeLayout) -> bool:
    return all(shape.kind == "polygon" for shape in layout.shapes)


def _traits(layout: SpikeLayout, calibration: Calibration, grains: np.ndarray | None) -> dict[str, Any]:
    unit, (density, per) = calibration.unit, _DENSITY[calibration.unit]
    traits: dict[str, Any] = {"scale": calibration.source}
    if unit == "mm":
        traits["px_per_mm"] = round(calibration.resolution(layout.shapes[len(layout.shapes) // 2].centre), 3)
    if layout.areas.all():  # points have no extent
        traits |= {
            f"length_{unit}": round(layout.length, 1),
            f"width_{unit}": round(layout.width, 1),
            density: round(per * len(layout.shapes) / layout.length, 3),
        }
    if grains is not None or layout.areas.all():
        method = "size" if grains is None else "grains"
        traits |= {"sterile_basal": sterile_basal(layout, grains), "sterile_method": method}
    return traits


def _doubts(image: np.ndarray, layout: SpikeLayout, calibration: Calibration, view: str | None) -> list[str]:
    points = np.concatenate([shape.xy for shape in layout.shapes])
    centres = np.array([shape.centre for shape in layout.shapes])
    shortest, longest = _USUAL_LENGTH_MM
    checks = {
        "the spike touches the photo's edge and may be cut off": (
            (points < 2).any() or (points > np.subtract(image.shape[1::-1], 2)).any()
        ),
        "the spike lies partly outside the frame": (
            calibration.frame is not None and not inside(calibration.frame.corners, centres).all()
        ),
        "the length is unusual for wheat: check the scale": (
            calibration.unit == "mm" and not shortest <= layout.length <= longest
        ),
        "the spikelets lie in two rows, unlike a frontal view": view == "frontal"
        and layout.zigzag > _ZIGZAG[1],
        "the spikelets lie in one row, unlike a side view": view == "side" and layout.zigzag < _ZIGZAG[0],
    }
    return [message for message, failed in checks.items() if failed]


def _spikelet_rows(
    shapes: list[Shape], layout: SpikeLayout, unit: str, view: str | None
) -> list[dict[str, Any]]:
    rows = []
    for i, (shape, (length, width), area) in enumerate(
        zip(shapes, layout.sizes(), layout.areas, strict=True)
    ):
        x, y = shape.centre
        lengths = {"x": x, "y": y, f"distance_{unit}": layout.distance[i]}
        if area:
            lengths |= {f"length_{unit}": length, f"width_{unit}": width, f"area_{unit}2": area}
        row = {
            "spike": shape.spike,
            "position": i + 1,
            "row": ("right" if layout.offset[i] > 0 else "left") if view == "side" else None,
            "grains": shape.grains,
            "score": None if shape.score is None else round(shape.score, 3),
        }
        rows.append(
            dict.fromkeys(SPIKELET_COLUMNS) | row | {k: round(float(v), 2) for k, v in lengths.items()}
        )
    return rows


def join_warnings(*warnings: str | None) -> str | None:
    """One cell of a table from several warnings; None if there are none."""
    return "; ".join(filter(None, warnings)) or None
