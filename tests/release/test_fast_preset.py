"""The ``fast`` preset on real fields. Of each institution's two images, one is painted and the other scored.

A model learns from one painted image, or from all nine. The strokes are generated from the published masks.
The shipped network never trained on these images.
"""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from wheatnb.canopy import Scene, load_model, open_captures, segment, train
from wheatnb.canopy.evaluation.scores import confusion, pixel_scores
from wheatnb.data.images import write_image
from wheatnb.data.masks import NO_DATA, write_mask
from wheatnb.simulate.canopy.labels import brush_strokes

pytestmark = pytest.mark.release
CAMERAS = {
    "unaltered": lambda rgb: rgb,
    "red and green swapped": lambda rgb: rgb[..., [1, 0, 2]].copy(),
    "hazy": lambda rgb: (cv2.GaussianBlur(rgb, (0, 0), 2.2) * [0.35, 0.3, 0.45] + 110).astype(np.uint8),
    "negative": lambda rgb: 255 - rgb,
}


def paint(style, rgb, truth, rng):
    if style == "mistakes":
        wrong = (segment(Scene(rgb)).mask != truth).view(np.uint8)
        return np.where(cv2.morphologyEx(wrong, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)), truth, NO_DATA)
    strokes = brush_strokes(truth, rng)
    count, each = cv2.connectedComponents((strokes != NO_DATA).view(np.uint8))
    return np.where((rng.random(count) < (0.1 if style == "few strokes" else 1))[each], strokes, NO_DATA)


@pytest.mark.parametrize(
    ("camera", "style", "n_painted", "published"),
    [
        *(("unaltered", style, 1, (0.901, 0.859)) for style in ("strokes", "few strokes", "mistakes")),
        ("red and green swapped", "strokes", 9, (0.879, 0.752)),
        ("hazy", "strokes", 9, (0.633, 0.718)),
        ("negative", "strokes", 9, (0.519, 0.707)),
    ],
)
def test_other_images_of_a_painted_field(real_data, tmp_path, camera, style, n_painted, published):
    data = open_captures(real_data("gwfss/val"), classes="0=soil,1=ear,2=leaf,3=leaf")
    counts, rng = np.zeros((2, 3, 3)), np.random.default_rng(0)
    shipped = (
        load_model()
    )  # Its gate would refuse some of the altered photos, leaving nothing to compare with.
    shipped = replace(shipped, network=replace(shipped.network, gate=None))
    for painted in np.arange(18).reshape(9, 2).T.reshape(-1, n_painted):
        folder, any_paint = tmp_path / str(painted[0]), False
        for name in (data.images[index] for index in painted):
            rgb = CAMERAS[camera](data.read(name))
            strokes = paint(style, rgb, data.mask(name), rng).astype(np.uint8)
            write_image(folder / "images" / name, rgb)
            write_mask(folder / "brush" / name, strokes)
            any_paint |= (strokes != NO_DATA).any()
        model = train(folder, test_size=0) if any_paint else None
        for other in (data.images[index ^ 1] for index in painted):
            scene = Scene(CAMERAS[camera](data.read(other)))
            counts += [confusion(data.mask(other), segment(scene, used).mask) for used in (shipped, model)]
    before, after = map(pixel_scores, counts)
    print(
        f"\n{camera}, {style}:", *(f"{k} {before[k]:.3f}, {after[k]:.3f};" for k in ("ear_f1", "plant_iou"))
    )
    noise = 0.006 if camera == "unaltered" else 0.03
    assert (after["ear_f1"], after["plant_iou"]) == pytest.approx(published, abs=noise)
