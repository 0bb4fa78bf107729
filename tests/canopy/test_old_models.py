"""Models saved by earlier releases must go on giving the same masks. Never regenerate these folders."""

from pathlib import Path

import numpy as np

from wheatnb.canopy import Scene, load_model, segment


def test_a_version_1_superpixel_model():
    truth = np.kron(np.arange(12).reshape(3, 4) % 3, np.ones((24, 24), int))
    image = np.uint8([[90, 60, 40], [210, 190, 110], [50, 130, 50]])[truth]
    model = load_model(Path(__file__).parent / "models" / "paper-v1")
    assert np.array_equal(segment(Scene(image), model).mask, truth)
