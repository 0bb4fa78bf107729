"""What a new site costs: short trainings that each leave out whole institutions of ``gwfss``.

Two networks start from ImageNet, and each learns from the masks of half of the institutions. Every test image
is therefore scored once by a network that knows its institution, and once by one that does not. ``gwhd`` and
the shipped weights take no part, because they have seen most of these institutions.
"""

import numpy as np
import pytest

from wheatnb.canopy import Scene, open_captures, pretraining, segment
from wheatnb.canopy.evaluation import confusion, pixel_scores

pytestmark = pytest.mark.release
STEPS = 700


def test_known_and_new_institutions(real_data):
    pytest.importorskip("timm")
    train, val = (
        open_captures(real_data(f"gwfss/{part}"), classes="0=soil,1=ear,2=leaf,3=leaf")
        for part in ("train", "val")
    )
    institutions, counts = sorted(set(train.metadata["institution"])), np.zeros((2, 3, 3))
    for known in (institutions[::2], institutions[1::2]):
        examples = pretraining.mask_examples(
            train.subset(train.metadata.index[train.metadata["institution"].isin(known)])
        )
        net, _ = pretraining.fit_network([(examples, 8)], steps=STEPS, size=192, learning_rate=0.004)
        model = pretraining.finish_model(net, examples, [], sources=known, simulated=False)
        for image in val.images:
            is_new = val.metadata.loc[image, "institution"] not in known
            counts[int(is_new)] += confusion(val.mask(image), segment(Scene(val.read(image)), model).mask)
    scores = [pixel_scores(part)[name] for name in ("ear_f1", "plant_iou") for part in counts]
    print("\near F1 {:.3f} known, {:.3f} new; plant IoU {:.3f} known, {:.3f} new".format(*scores))
    assert scores == pytest.approx([0.799, 0.773, 0.804, 0.775], abs=0.03)
