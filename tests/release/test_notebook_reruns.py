"""Each step's notebook at its defaults, and again with one late parameter changed.

The first runs share a cache and go in the order of the papers, as a reader's would.
"""

import pytest
import yaml

from tests.benchmarks.timing import wheatnb
from wheatnb.locations import cache_home

pytestmark = pytest.mark.release
#: The parameter that is changed, and the only cached stages that may be computed again. A notebook with no
#: late parameter is run again as it was.
LATE = {
    "canopy/01_captures": ({}, ""),
    "canopy/02_registration": ({"n_warps": 7}, "_prepare align_bands"),
    "canopy/03_light_and_soil": ({"erosion": 2}, ""),
    "canopy/04_superpixels": ({"iterations": [1, 3, 20]}, "ceiling"),
    "canopy/05_labels_and_features": ({"min_share": 0.2}, "collect_samples"),
    "canopy/06_classifiers": ({"C": 10}, ""),
    "canopy/07_feature_selection": ({"n_features": {"SVM": 13}}, "tune"),
    "canopy/08_evaluation": ({"ear_threshold": 0.2}, ""),
    "canopy/09_pixel_evaluation": ({"n_resamples": 500}, ""),
    "canopy/10_season": ({"index": "ndvi"}, ""),
    "canopy/11_paper_and_default": ({"by": "date"}, ""),
    "spikes/01_rectify": ({"tilts": [0, 10, 20, 25]}, "corner_errors"),
    "spikes/02_crop": ({"hsv_low": [18, 43, 46]}, ""),
    "spikes/03_labels_and_augmentation": ({}, ""),
    "spikes/04_train": ({"save_to": "kept-model"}, ""),
    "spikes/05_evaluate_segmenter": ({"n_worst": 4}, ""),
    "spikes/06_features": ({}, ""),
    "spikes/07_grain_classifiers": ({"classifiers": ["lda", "rf", "svm"]}, ""),
    "spikes/08_feature_selection": ({"threshold": 0.3}, ""),
    "spikes/09_grain_regression": ({"C": 10}, ""),
    "spikes/10_beyond_the_paper": ({"level": 0.8}, ""),
    "spikes/11_paper_and_default": ({"label_counts": [5]}, ""),
}


def stages():
    return set((cache_home() / "stages").glob("*.done"))


@pytest.mark.parametrize("name", LATE)
def test_second_run(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MPLBACKEND")
    change, dependent = LATE[name]
    (tmp_path / "late.yaml").write_text(yaml.safe_dump(change))
    wheatnb("run", name, "--out", "first")
    before = stages()
    wheatnb("run", name, "-f", "late.yaml", "--out", "second")
    assert {path.stem.rpartition("-")[0] for path in stages() - before} <= set(dependent.split())
