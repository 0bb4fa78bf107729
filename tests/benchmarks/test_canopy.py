"""Paper 1's image steps beside their peers, on mosaics of real canopies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.benchmarks.peers import paper_2
from tests.benchmarks.timing import timed, wheatnb
from wheatnb.canopy import Scene, canopy_traits, load_model, segment, slic, train
from wheatnb.canopy.evaluation.scores import best_ear_f1, confusion, pixel_scores
from wheatnb.canopy.regions.superpixels import reference_slic
from wheatnb.canopy.registration.bands import register_bands
from wheatnb.data import open_dataset, read_ears
from wheatnb.data.images import read_image, write_image
from wheatnb.learn.runtime import onnx_graph, session
from wheatnb.simulate.canopy.warp import known_warp, warp_error

pytestmark = pytest.mark.benchmark


def size_of(image):
    return f"{image.shape[1]} × {image.shape[0]}"


def ear_f1(truth, mask):
    return pixel_scores(confusion(truth, mask))["ear_f1"]


@pytest.mark.parametrize("tiles", [(2, 2), (13, 15)], ids=str)
def test_slic(mosaic, record, tiles):
    pytest.importorskip("fast_slic.avx2", reason="see the speed page of the manual")
    image, truth = mosaic(*tiles)
    count = 75 * tiles[0] * tiles[1]

    def fast_slic():
        from fast_slic.avx2 import SlicAvx2

        return SlicAvx2(count, compactness=10).iterate(image, 30)

    ours, peer = timed(lambda: slic(image, count), 5), timed(fast_slic, 3)
    quality = [best_ear_f1(side.result.astype(np.int32), truth) for side in (ours, peer)]
    record("SLIC", size_of(image), "Python", ours, peer, 2, "best ear F1 {:.3f}; {:.3f}".format(*quality))
    assert quality[0] >= quality[1] - 0.005


def test_mask_and_count_beside_a_small_yolo(real_data, record):
    """The peer has random weights, which cost the same, and is spared resizing, suppression and its masks."""
    data = open_dataset(real_data("gwhd/val")).sample(10)
    images, truth, model = list(map(data.read, data.images)), read_ears(data), load_model()
    yolo = paper_2.ultralytics().YOLO("yolov8n-seg.yaml").model.eval().fuse(verbose=False)
    yolo.model[-1].export, yolo.model[-1].format = True, "onnx"
    import torch

    graph = onnx_graph(yolo, torch.zeros(1, 3, 1024, 1024), ["boxes", "prototypes"], {})
    batches = [np.ascontiguousarray(image.transpose(2, 0, 1)[None] / 255, np.float32) for image in images]
    ours = timed(lambda: [len(segment(Scene(image), model).ears) for image in images], 3)
    peer = timed(lambda: [len(session(graph).run(None, {"image": batch})) for batch in batches], 3)
    error = np.abs(np.subtract(ours.result, [len(truth[image]) for image in data.images])).mean()
    work = "Mask and count, beside YOLOv8n-seg's forward pass"
    record(work, "10 of 1024 × 1024", "Python", ours, peer, 2, f"count error {error:.1f}")
    assert error < 5


@pytest.mark.parametrize(("count", "route"), [(3, "Python"), (10, "command")])
def test_learning_counts(real_data, record, tmp_path, count, route):
    folder, out = real_data("sorghum/train"), tmp_path / "model"
    if route == "Python":
        ours = timed(lambda: train(open_dataset(folder).sample(count), out=out).card)
    else:
        ours = wheatnb("canopy", "train", folder, "--out", out)
    error = load_model(out).card["counts"]["error"]
    record("Learning counts", f"{count} of 1024 × 1024", route, ours, answers=f"held-out error {error:.1f}")
    assert count < 10 or error < 6


def test_thirty_frames_beside_slic_alone(mosaic, record, tmp_path):
    """The peer is timed on one frame, since it takes as long for each."""
    for index in range(30):
        write_image(tmp_path / "photos" / f"{index}.jpg", image := mosaic(4, 5, index)[0])
    ours, peer = (
        wheatnb("canopy", "segment", tmp_path / "photos", "--out", tmp_path / "out"),
        timed(lambda: reference_slic(image)),
    )
    ours.seconds /= 30
    record("Each frame, beside scikit-image's SLIC alone", "30 of 2560 × 2048", "command", ours, peer, 25)
    assert (pd.read_csv(tmp_path / "out" / "canopy.csv")["status"] == "ok").sum() == 30


def frame_to_traits(path, model):
    scene = Scene(read_image(path))
    mask = segment(scene, model).mask
    canopy_traits(mask, scene)
    return mask


@pytest.mark.parametrize("tiles", [(4, 5), (13, 15)], ids=str)
def test_frame_in_python(mosaic, record, tmp_path, tiles):
    (image, truth), path, model = mosaic(*tiles), tmp_path / "frame.jpg", load_model()
    write_image(path, image)
    ours = timed(lambda: frame_to_traits(path, model), 2)
    score = ear_f1(truth, ours.result)
    record("File to traits", size_of(image), "Python", ours, answers=f"ear F1 {score:.2f}")
    assert score > 0.75


def test_one_frame_by_command_and_notebook(mosaic, record, tmp_path):
    photos, size = tmp_path / "photos", "2560 × 2048"
    write_image(photos / "frame.jpg", mosaic(4, 5)[0])
    record(
        "File to traits", size, "command", wheatnb("canopy", "segment", photos, "--out", tmp_path / "command")
    )
    ours = wheatnb("run", "reports/canopy", "-p", "dataset", photos, "--out", tmp_path)
    record("File to traits and a report", size, "notebook", ours)
    pd.testing.assert_frame_equal(
        *(pd.read_csv(Path(tmp_path, name, "canopy.csv")) for name in ("command", "canopy-results"))
    )


def elastix(reference, band):
    """Where each pixel of the reference lies in the band, by elastix's default affine and B-spline stages."""
    import SimpleITK as sitk

    registration = sitk.ElastixImageFilter()
    registration.LogToConsoleOff()
    registration.SetFixedImage(sitk.GetImageFromArray(reference))
    registration.SetMovingImage(sitk.GetImageFromArray(band))
    stages = [
        sitk.GetDefaultParameterMap("affine"),
        sitk.GetDefaultParameterMap("bspline", 4, len(band) / 16),
    ]
    registration.SetParameterMap(stages)
    registration.Execute()
    return [dict(stage) for stage in registration.GetTransformParameterMaps()]


def elastix_coordinates(stages, shape):
    import SimpleITK as sitk

    maps = [
        {**stage, "FinalBSplineInterpolationOrder": ["1"], "DefaultPixelValue": ["-9"]} for stage in stages
    ]
    planes = np.indices(shape, np.float32)[::-1]
    return np.array(
        [sitk.GetArrayFromImage(sitk.Transformix(sitk.GetImageFromArray(p), maps)) for p in planes]
    )


@pytest.mark.parametrize("shape", [(1024, 1280), (3072, 4096)], ids=str)
def test_registration(mosaic, record, tmp_path, monkeypatch, shape):
    monkeypatch.chdir(tmp_path)  # where elastix leaves its files
    pytest.importorskip("SimpleITK", reason="see the speed page of the manual")
    image = mosaic(6, 8)[0][: shape[0], : shape[1]].astype(np.float32)
    red, green, blue = np.moveaxis(image, 2, 0).copy()
    # Like real bands, these differ from the reference in contrast, and some in its sign.
    planes = (blue, red, 2 * green - red, 255 - red, green / (blue + 30) * 99, 255 - blue)
    wavelengths = (490, 550, 680, 720, 800, 900)
    warped, sources = zip(*(known_warp(plane, 25, seed) for seed, plane in enumerate(planes)), strict=True)

    def error(found):
        return np.mean([np.nanmean(warp_error(*pair)) for pair in zip(found, sources, strict=True)])

    ours = timed(lambda: register_bands(green, dict(zip(wavelengths, warped, strict=True))).alignments, 3)
    errors, peer = [error([ours.result[nm].warp.coordinates(shape, shape) for nm in wavelengths])], None
    if shape[0] <= 1024:
        peer = timed(lambda: [elastix(green, band) for band in warped])
        errors.append(error([elastix_coordinates(stages, shape) for stages in peer.result]))
    answers = "error " + "; ".join(f"{value:.2f} px" for value in errors)
    record("Registering six bands", size_of(image), "Python", ours, peer, 5, answers)
    assert errors[0] <= min([1.0, *errors[1:]])
