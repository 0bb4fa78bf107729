"""The figures of ``docs/accuracy/spikelets.md``.

A fixed model's count error may rise by two or three spikelets in all, as rounding on another processor may
cause. A model trained here gets the spread between runs, which is about 0.2 on 12 photos.
"""

import numpy as np
import pytest

from wheatnb.data import open_dataset, read_labels
from wheatnb.spikes import load_model, train
from wheatnb.spikes.evaluation import count_matches

pytestmark = pytest.mark.release


def mae_and_f1(model, folder):
    data = open_dataset(folder)
    rows, refused = [], 0
    for image, truth in read_labels(data).items():
        found = [shape for spike in model.predict(data.read(image)) for shape in spike]
        if not found:  # A spike that touches the photo's edge gets no count, and so has no error.
            refused += 1
            continue
        rows.append((len(found) - len(truth), 2 * count_matches(truth, found), len(found) + len(truth)))
    errors, matched, both = np.transpose(rows)
    mae, f1 = np.abs(errors).mean(), matched.sum() / both.sum()
    print(f"{data.name}: count error {mae:.2f}, bias {errors.mean():+.2f}, F1 {f1:.3f}, {refused} refused")
    assert refused <= 0.05 * len(data)
    return mae, f1


@pytest.mark.parametrize(
    ("name", "most", "least"),
    [("spikes-black/train", 0.82, 0.97), ("spikes-black/val", 0.85, 0.96), ("spikes-blue/val", 1.4, 0.93)],
)
def test_the_shipped_model_counts_real_spikes(real_data, name, most, least):
    mae, f1 = mae_and_f1(load_model(), real_data(name))
    assert mae <= most and f1 >= least


@pytest.mark.parametrize(
    ("name", "photos", "most", "least"),
    [("spikes-black", None, 0.8, 0.96), ("spikes-black", 10, 1.0, 0.95), ("spikes-blue", None, 1.0, 0.9)],
)
def test_fine_tuning_on_boxes_or_points(real_data, tmp_path, name, photos, most, least):
    model = train(open_dataset(real_data(f"{name}/train")).sample(photos), tmp_path, progress=False)
    mae, f1 = mae_and_f1(model, real_data(f"{name}/val"))
    assert mae <= most and f1 >= least
