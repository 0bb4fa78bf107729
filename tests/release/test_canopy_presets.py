"""The presets' rows of docs/accuracy/canopy.md."""

import pytest

from wheatnb.canopy import open_captures, train
from wheatnb.canopy.evaluation import pixel_scores, score_images

pytestmark = pytest.mark.release
CLASSES = "0=soil,1=ear,2=leaf,3=leaf"


@pytest.mark.parametrize(
    ("preset", "ear_f1", "plant_iou", "noise"),
    [("paper", 0.474, 0.745, 0.02), ("fast", 0.897, 0.863, 0.006), ("accurate", 0.897, 0.841, 0.01)],
)
def test_masks_on_gwfss(real_data, preset, ear_f1, plant_iou, noise):
    model = train(real_data("gwfss/train"), preset, CLASSES, test_size=0)
    _, counts = score_images(open_captures(real_data("gwfss/val"), classes=CLASSES), model)
    scores = pixel_scores(counts.sum(axis=0))
    print(f"\n{preset}: {scores}")
    assert [scores["ear_f1"], scores["plant_iou"]] == pytest.approx([ear_f1, plant_iou], abs=noise)
