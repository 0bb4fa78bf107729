"""A simulated nitrogen trial, from heading to maturity, written as a user's folder would be."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import tifffile
import yaml

from wheatnb.cache import cached_folder
from wheatnb.canopy.evaluation.point_grid import point_grid
from wheatnb.cores import side_by_side
from wheatnb.data.files import PathLike
from wheatnb.data.images import write_image
from wheatnb.data.masks import write_mask
from wheatnb.data.tables import write_table
from wheatnb.errors import InputError
from wheatnb.simulate.canopy import camera
from wheatnb.simulate.canopy.labels import OPERATORS, brush_strokes, ear_boxes, judge_points
from wheatnb.simulate.canopy.plants import Crop
from wheatnb.simulate.canopy.render import PIXEL_MM, WAVELENGTHS, Sky, render

Data = TypeVar("Data")

LATITUDE, LONGITUDE, TIMEZONE, UTC_OFFSET = 50.544, 4.749, "Europe/Brussels", 2
NITROGEN = (0, 80, 160, 240)
#: Sowing date, heading date and whether it has awns.
CULTIVARS = {
    "Awnless": (date(2019, 11, 7), date(2020, 5, 31), False),
    "Awned": (date(2019, 11, 5), date(2020, 5, 29), True),
}
#: Each day of imaging, with its chance of sunshine.
DATES = {
    date(2020, 6, 2): 0.7,
    date(2020, 6, 9): 0.5,
    date(2020, 6, 18): 0.0,
    date(2020, 6, 29): 0.3,
    date(2020, 7, 13): 0.8,
    date(2020, 7, 29): 0.4,
}
_PLOTS = len(NITROGEN) * len(CULTIVARS)
_SPECTRUM_NM = np.arange(350, 1001, 10)


@dataclass(frozen=True)
class _Visit:
    plot: str
    place: dict[str, int]
    cultivar: str
    crop: Crop
    sky: Sky
    when: datetime
    spectrum: np.ndarray


def _sun(when: datetime) -> tuple[float, float]:
    """Zenith and azimuth in degrees at the site, to about a degree, for a time on the local clock."""
    declination = np.radians(-23.44) * np.cos(2 * np.pi * (when.timetuple().tm_yday + 10) / 365)
    angle = np.radians(15 * (when.hour + when.minute / 60 - UTC_OFFSET - 12) + LONGITUDE)
    sine, cosine = np.sin(np.radians(LATITUDE)), np.cos(np.radians(LATITUDE))
    zenith = np.arccos(sine * np.sin(declination) + cosine * np.cos(declination) * np.cos(angle))
    azimuth = np.pi + np.arctan2(np.sin(angle), sine * np.cos(angle) - cosine * np.tan(declination))
    return float(np.degrees(zenith)), float(np.degrees(azimuth))


def _daylight(sky: Sky, rng: np.random.Generator) -> np.ndarray:
    """Irradiance in W/m²/nm: a 5800 K body seen through air and cloud."""
    nm = _SPECTRUM_NM.astype(float)
    shape = nm**-5 / np.expm1(1.4388e7 / (5800 * nm)) * np.exp(-0.06 * (nm / 500) ** -4)
    shape *= 1 - 0.3 * np.exp(-(((nm - 762) / 7) ** 2)) - 0.55 * np.exp(-(((nm - 940) / 25) ** 2))
    clearness = 0.1 + 0.55 * sky.direct if sky.direct else rng.uniform(0.04, 0.09)
    return shape / np.trapezoid(shape, nm) * clearness * 1360 * np.cos(np.radians(sky.zenith))


def _visit(index: int, rng: np.random.Generator) -> _Visit:
    """The plot and day of a capture, in an order in which even a few span plots and dates."""
    replicate, turn = divmod(index, _PLOTS * len(DATES))
    position = turn % _PLOTS
    day = list(DATES)[(position + turn // _PLOTS) % len(DATES)]
    cultivar = list(CULTIVARS)[position // len(NITROGEN)]
    _, heading, awned = CULTIVARS[cultivar]
    when = datetime.combine(day, time(11)) + timedelta(minutes=int(rng.integers(280)))
    sky = Sky(rng.uniform(0.45, 0.78) * (rng.random() < DATES[day]), *_sun(when))
    crop = Crop((day - heading).days, NITROGEN[position % len(NITROGEN)], awned)
    strip = replicate * len(CULTIVARS) + position // len(NITROGEN) + 1  # all nitrogen levels of one cultivar
    column = int(np.random.default_rng(strip).permutation(len(NITROGEN))[position % len(NITROGEN)]) + 1
    plot, place = f"P{replicate * _PLOTS + position + 1:02}", {"block": strip, "row": strip, "column": column}
    return _Visit(plot, place, cultivar, crop, sky, when, _daylight(sky, rng))


def _write_site(folder: Path, bands: bool, rng: np.random.Generator) -> None:
    site = {"latitude": LATITUDE, "longitude": LONGITUDE, "timezone": TIMEZONE, "mm_per_px": PIXEL_MM}
    (folder / "dataset.yaml").write_text(yaml.safe_dump({"simulated": True, **site}), "utf-8")
    days = pd.date_range("2019-11-01", "2020-08-15")
    mean = 10.8 - 7.5 * np.cos(2 * np.pi * (days.day_of_year - 20) / 365) + rng.normal(0, 2.5, len(days))
    weather = pd.DataFrame({"date": days.strftime("%Y-%m-%d"), "tmin": mean - 4, "tmax": mean + 4})
    write_table(folder / "weather.csv", weather.round(1))
    if bands:
        lens = {"black_level": camera.BLACK_LEVEL, "vignetting": [camera.VIGNETTING]}
        described = [{"wavelength": nm, "sensitivity": k, **lens} for nm, k in camera.SENSITIVITY.items()]
        description = {"based_on": "micro-mca", "name": "Simulated Micro-MCA rig", "bands": described}
        (folder / "camera.yaml").write_text(yaml.safe_dump(description, sort_keys=False), "utf-8")


def _write_capture(
    folder: Path, visit: _Visit, shape: tuple[int, int], bands: bool, rng: np.random.Generator
) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
    """Write one capture with its masks; return its row of metadata, its operators' points and its boxes."""
    stem = f"{visit.plot}_{visit.when:%Y%m%d}"
    view = render(visit.crop, visit.sky, shape, rng)
    image = camera.photograph(view, rng)
    write_image(folder / "images" / f"{stem}.png", image)
    write_mask(folder / "masks" / f"{stem}.png", view.mask)
    write_mask(folder / "brush" / f"{stem}.png", brush_strokes(view.mask, rng))
    grid = point_grid(shape)
    place = {"image": f"{stem}.png", "x": grid[:, 1], "y": grid[:, 0]}
    points = pd.concat(
        pd.DataFrame({**place, "operator": name, "label": judge_points(view.mask, image, grid, name, rng)})
        for name in OPERATORS
    )
    boxes = ear_boxes(view.ears).assign(image=f"{stem}.png")
    sowing, heading, _ = CULTIVARS[visit.cultivar]
    row = {
        "image": f"{stem}.png",
        "plot": visit.plot,
        **visit.place,
        "time": f"{visit.when:%Y-%m-%d %H:%M}",
        "cultivar": visit.cultivar,
        "nitrogen": visit.crop.nitrogen,
        "sowing_date": sowing.isoformat(),
        "heading_date": heading.isoformat(),
    }
    if not bands:
        return (
            row | {"irradiance": round(float(np.trapezoid(visit.spectrum, _SPECTRUM_NM)), 1)},
            points,
            boxes,
        )
    spectrum = pd.DataFrame({"wavelength": _SPECTRUM_NM, "irradiance": visit.spectrum.round(5)})
    write_table(folder / "spectra" / f"{stem}.csv", spectrum)
    wind = rng.exponential(0.3)
    with tifffile.TiffWriter(folder / "images" / f"{stem}_mca.tif") as stack:
        for nm in WAVELENGTHS:
            shot = camera.shoot_band(view, nm, float(np.interp(nm, _SPECTRUM_NM, visit.spectrum)), rng, wind)
            stack.write(shot.counts, metadata=None)
            row[f"exposure_{nm}"] = shot.exposure
    return row, points, boxes


def write_canopies(
    folder: PathLike, n_images: int = 48, size: int = 480, seed: int = 0, bands: bool = True
) -> Path:
    """Write a simulated trial: images, exact masks and ear boxes, brush labels, operators' points and tables.

    Parameters
    ----------
    folder : path
    n_images : int
        Every 48 make one replicate: 4 nitrogen levels × 2 cultivars × 6 dates.
    size : int
        Width of the colour images in pixels of 0.8 mm; the height is 0.8 of it.
    seed : int
        The same seed gives the same files, and a larger set begins with the smaller one.
    bands : bool
        Whether each capture has six raw, misaligned bands and a spectrum of the incident light.

    Returns
    -------
    Path
        The folder.
    """
    if n_images < 1 or size < 160:
        raise InputError(f"{n_images} images of {size} pixels cannot be simulated. Ask for 1 of 160 or more.")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    _write_site(folder, bands, np.random.default_rng(seed))

    def write_one(index: int) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
        rng = np.random.default_rng([seed, index + 1])
        return _write_capture(folder, _visit(index, rng), (round(0.8 * size), size), bands, rng)

    rows, points, boxes = zip(*side_by_side(write_one, range(n_images)), strict=True)
    write_table(folder / "metadata.csv", pd.DataFrame(rows))
    write_table(folder / "points.csv", pd.concat(points))
    write_table(folder / "boxes.csv", pd.concat(boxes).set_index("image").reset_index())
    return folder


def canopy_data(
    dataset: Data | str = "simulated", n_images: int = 48, size: int = 480, seed: int = 0, bands: bool = True
) -> Data | str | Path:
    """Simulate a trial's canopies if a notebook was given no data of its own.

    Parameters
    ----------
    dataset : str, path or Dataset
    n_images, size, seed, bands
        As in `write_canopies`.

    Returns
    -------
    Path, or the type of `dataset`
        The cached folder of `write_canopies` for ``"simulated"``, and any other `dataset` as it is.
    """
    return cached_folder(write_canopies, n_images, size, seed, bands) if dataset == "simulated" else dataset
