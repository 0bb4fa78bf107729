import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheatnb.data import open_dataset, write_image
from wheatnb.data.names import fold, match_images, name_fields, output_stems
from wheatnb.errors import InputError


def fill(root, *names):
    for name in names:
        write_image(root / name, np.ones((4, 6), np.uint8))
    return root


def test_only_photos_are_listed(tmp_path):
    fill(
        tmp_path,
        "a.JPG",
        "b/a.jpg",
        "._a.jpg",
        ".ipynb_checkpoints/a.jpg",
        "masks/a.png",
        "out/overlays/a.jpg",
    )
    (tmp_path / "Thumbs.db").touch()
    (tmp_path / "out/wheatnb-run.json").write_text("{}")
    assert open_dataset(tmp_path).images == ("a.JPG", "b/a.jpg")


@pytest.mark.parametrize("part", ["", "images", "images/a.jpg"])
def test_masks_and_metadata_are_found_beside_images(tmp_path, part):
    fill(tmp_path, "images/a.jpg", "Masks/A.PNG", "stray.png")
    (tmp_path / "Metadata.CSV").write_text("File name;Plot\nC:\\photos\\A.JPG;007\nother.jpg;8\n")
    data = open_dataset(tmp_path / part)
    assert data.images == ("a.jpg",)
    assert data.mask("a.jpg").tolist() == [[1] * 6] * 4
    assert data.metadata.loc["a.jpg", "plot"] == "007"


def test_one_mask_never_serves_two_images(tmp_path):
    data = open_dataset(fill(tmp_path, "images/a.jpg", "images/a.png", "masks/a.png"))
    with pytest.raises(InputError, match="fits several images"):
        data.mask("a.jpg")


def test_groups_are_plots_where_known(tmp_path):
    fill(tmp_path, "P07_a.jpg", "p7_b.jpg", "P8_a.jpg", "x.jpg")
    (tmp_path / "dataset.yaml").write_text("name_pattern: '{plot}_*'")
    (tmp_path / "metadata.csv").write_text("plot,nitrogen\nP7,60\nP8,0\n")
    data = open_dataset(tmp_path)
    assert data.groups().tolist() == ["plot p7", "plot p8", "plot p7", "x.jpg"]
    assert data.metadata["nitrogen"].fillna("").tolist() == ["60", "0", "60", ""]


def test_conflicting_rows_are_refused(tmp_path):
    fill(tmp_path, "a.jpg")
    (tmp_path / "metadata.csv").write_text("image,plot\na.jpg,1\nA.jpg,2\n")
    with pytest.raises(InputError, match="two different rows for the image"):
        open_dataset(tmp_path)


def test_nothing_to_open(tmp_path):
    with pytest.raises(InputError, match="holds no image"):
        open_dataset(tmp_path)
    with pytest.raises(InputError, match="is not a folder"):
        open_dataset(tmp_path / "absent")


@given(
    st.sets(st.from_regex(r"(d/)?[aA](\.jpg|\.png){1,3}", fullmatch=True), min_size=1).map(
        lambda names: list({fold(n): n for n in sorted(names)}.values())
    )
)
def test_output_names_never_collide(images):
    assert len({fold(stem) for stem in output_stems(images).values()}) == len(images)


def test_names_in_tables():
    images = ["d1/a.jpg", "d2/a.jpg", "d2/b.jpg"]
    assert match_images(["D1\\A", "b.JPG", "c.jpg"], images, "t") == {
        "D1\\A": "d1/a.jpg",
        "b.JPG": "d2/b.jpg",
    }
    with pytest.raises(InputError, match="may mean d1/a.jpg or d2/a.jpg"):
        match_images(["a.jpg"], images, "t")
    assert name_fields(["x/2020-06-03/12_1.jpg"], "{date}/{plot}_*.JPG").iloc[0].tolist() == [
        "2020-06-03",
        "12",
    ]


def test_named_datasets_bring_their_classes(real_data):
    for data in (open_dataset(real_data("gwfss/val")), open_dataset("gwfss/val")):
        assert (data.name, len(data), data.simulated) == ("gwfss/val", 18, False)
        assert set(np.unique(data.mask(data.images[0]))) <= {0, 1, 2}
