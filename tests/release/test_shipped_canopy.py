import numpy as np
import pytest

from wheatnb.canopy import load_model, load_scene, open_captures, segment
from wheatnb.canopy.comparison import pooled_scores, run_trial
from wheatnb.canopy.network_training import read_boxes

pytestmark = pytest.mark.release


def test_masks_on_gwfss(real_data):
    test = open_captures(real_data("gwfss/val"), classes="0=soil,1=ear,2=leaf,3=leaf")
    ear_f1, plant_iou, ratio_error = pooled_scores(run_trial(test).counts)
    assert ear_f1 >= 0.84 and plant_iou >= 0.83 and ratio_error <= 0.015


def test_counts_on_gwhd(real_data):
    data, model = open_captures(real_data("gwhd/val")), load_model()
    errors = [
        len(segment(load_scene(data, image), model).ears) - len(boxes)
        for image, boxes in read_boxes(data).items()
    ]
    assert np.abs(errors).mean() <= 4
