import shutil

import numpy as np
import pytest

from wheatnb.data.files import folder_checksums
from wheatnb.data.masks import NO_DATA
from wheatnb.errors import InputError
from wheatnb.widgets.brush_state import BrushState
from wheatnb.workshop import check_computer, checkpoints


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return checkpoints.canopy_photos("simulated", 16, 240, 0)


def test_practice_has_strokes_but_no_masks_and_no_test_plot(photos):
    practice, test = checkpoints.practice_photos(photos, 0)
    assert not set(practice.groups()) & set(test.groups())
    assert practice.simulated
    assert all(practice.mask(image) is None for image in practice.images)
    painted = BrushState(practice).painted()
    assert len(painted) == checkpoints.READY < len(practice)
    for image in painted:
        paint = practice.mask(image, "brush")
        assert (paint == photos.mask(image))[paint != NO_DATA].mean() > 0.95


def test_a_rerun_keeps_the_students_paint(photos):
    state = BrushState(checkpoints.practice_photos(photos, 0)[0])
    before = state.mask
    state.stroke([(10, 10), (90, 90)], 9, 1)
    again, _ = checkpoints.practice_photos(photos, 0)
    assert (state.mask != before).any()
    assert np.array_equal(again.mask(state.image, "brush"), state.mask)


def test_another_seed_never_trains_on_its_test_photos(photos):
    checkpoints.practice_photos(photos, 0)
    practice, test = checkpoints.practice_photos(photos, 1)
    assert not set(practice.groups()) & set(test.groups())


def test_a_users_folder_is_not_written_to(photos, tmp_path):
    own = shutil.copytree(photos.root, tmp_path / "own", ignore=shutil.ignore_patterns("brush"))
    before = folder_checksums(own)
    checkpoints.practice_photos(checkpoints.canopy_photos(own, 16, 240, 0), 0)
    assert folder_checksums(own) == before


def test_photos_without_masks_are_explained(photos, tmp_path):
    with pytest.raises(InputError, match="add masks/"):
        checkpoints.canopy_photos(shutil.copytree(photos.image_dir, tmp_path / "own"), 16, 240, 0)


def test_real_photos_are_found_on_a_stick(real_data, tmp_path, monkeypatch):
    shutil.copytree(real_data("gwfss/val"), tmp_path / "stick/data/gwfss/val")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHEATNB_DATA", str(tmp_path / "stick/data"))
    assert check_computer()["found"]["Real photos: gwfss/val"] == "present"
    practice, test = checkpoints.practice_photos(checkpoints.canopy_photos("gwfss/val", 48, 480, 0), 0)
    assert not practice.simulated
    assert not set(practice.images) & set(test.images)
    assert len(BrushState(practice).painted()) == checkpoints.READY
