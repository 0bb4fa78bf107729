"""The figures of docs/accuracy/captures.md. Run with -s to see them."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from wheatnb.canopy import Scene, canopy_traits, load_model, load_scene, open_captures, segment
from wheatnb.canopy.capture import find_quadrat
from wheatnb.canopy.capture.region import inside
from wheatnb.data import open_dataset, read_image
from wheatnb.simulate.canopy.quadrat import FRAME_COLOURS, add_quadrat

pytestmark = pytest.mark.release

# Model-labelled from thumbnails, before the rule was run on them. Canopies in between are left out.
GREEN = {
    "gwfss/val": "domain1_00008 domain2_00003 domain2_00008 domain3_00008 domain4_00003 domain6_00003 "
    "domain6_00008 domain7_00008 domain9_00003 domain9_00008",
    "gwhd/val": "02d662fa8 044078e70 04981ca30 04fe56fd3 0d82ef017 1d554c619 1d7a82a04 1e6d99635 233494bf0 "
    "2e71d8f9c 3ee6fd90a 4413c8a73 4789e5c97 5b558a4c7 5fab819b3 5fdc74081 6639b23df 6e7c6ce51 769847044 "
    "7939edac8 7bca11467",
    "gwhd-2021": "0ae2b602",
    "quadrats": "22XXG030 22XXG036 22XXG043 22XXG046",
}
RIPE = {
    "gwfss/val": "domain3_00003 domain4_00008",
    "gwhd/val": "1f2b1a759 2d93cee57 3cfbeabfc 3dd22103f 5f3d068f1 652903094 6e6f7dd89 77683d1a4 7ccd0f00c",
}
BALANCES = [(1, 1, 1), (1.06, 1, 0.94), (0.94, 1, 1.06), (1.06, 1, 1.06), (0.94, 1, 0.94)]


def jpeg(pixels):
    Image.fromarray(np.asarray(pixels)).save(file := io.BytesIO(), "JPEG", quality=92)
    return np.array(Image.open(file))


def tinted(photo, gains, offset=0):
    return (photo * np.float32(gains) + offset).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def canopies(real_data):
    data = open_dataset(real_data("gwhd/val"))
    return [data.read(image) for image in data.images]


@pytest.mark.parametrize("kind", ["green", "ripe"])
def test_senescence_under_a_change_of_white_balance(real_data, kind):
    model, shares = load_model(), []
    for name, stems in (GREEN if kind == "green" else RIPE).items():
        for stem in stems.split():
            scene = Scene(read_image(next((real_data(name) / "images").glob(f"{stem}.*"))))
            mask = segment(scene, model).mask
            scenes = (replace(scene, rgb=tinted(scene.rgb, gains)) for gains in BALANCES)
            shares.append([canopy_traits(mask, one)["senescent_leaf"] for one in scenes])
    shares = np.array(shares, float)
    print(
        kind,
        len(shares),
        "as taken",
        np.quantile(shares[:, 0], [0, 0.5, 1]),
        "any",
        shares.min(),
        shares.max(),
    )
    wrong = shares >= 0.25 if kind == "green" else shares <= 0.8
    print("past the aim under some balance:", wrong.any(axis=1).sum(), "last five:", shares[-5:].round(2))
    # At full size, the "ripe" domain4_00008 shows some green leaves. Other misses need the strongest tint.
    assert wrong[:, 0].sum() <= (kind == "ripe") and wrong.any(axis=1).sum() <= 2 * (kind == "ripe")
    assert shares.max() < 0.35 if kind == "green" else shares.min() > 0.5


def test_shade_and_highlights_stay_valid(canopies):
    lost = [
        1 - Scene(jpeg(tinted(photo, *change))).valid.mean()
        for photo in canopies
        for change in ((1, 0), (1.5, -135), (2.5, 0))
    ]
    print(len(lost), "photos,", np.count_nonzero(lost), "lose pixels, at most", max(lost))
    assert max(lost) < 0.01


def test_a_turned_plot_keeps_its_numbers(canopies):
    model, changes = load_model(), []

    def measure(photo):
        found = segment(scene := Scene(jpeg(photo)), model)
        traits = canopy_traits(found.mask, scene, found.ears)
        return np.array([traits[name] for name in ("ear_ratio", "plant_cover", "ear_count")])

    for number, photo in enumerate(canopies[::3]):
        colour = ("white", "black")[number % 2]
        turned = Image.fromarray(photo).rotate(5 + 3 * number, Image.BICUBIC, expand=True, fillcolor=colour)
        before, after = measure(photo), measure(turned)
        changes.append((after - before) / (1, 1, max(before[2], 1)))
    print(
        len(changes), "mean", np.mean(changes, 0), "absolute", np.abs(changes).mean(0), np.abs(changes).max(0)
    )
    assert (np.abs(changes).mean(axis=0) < (0.01, 0.01, 0.05)).all()


def test_simulated_quadrats_in_real_canopies(canopies):
    rng, found, errors = np.random.default_rng(0), {colour: [] for colour in FRAME_COLOURS}, []
    for seed in range(80):
        colour, sides = list(FRAME_COLOURS)[seed % 8], (1, 0.5) if seed % 5 == 4 else (0.5, 0.5)
        look = {
            "thickness": rng.choice([0.005, 0.01, 0.02, 0.03, 0.06, 0.15]),
            "hidden": rng.uniform(0.1, 0.6),
        }
        photo, corners = add_quadrat(canopies[seed // 2][:820], colour, sides=sides, seed=seed, **look)
        outline = find_quadrat(jpeg(photo), sides)
        found[colour].append(outline is not None)
        if outline is not None:
            ours, true = inside(outline, photo.shape), inside(corners, photo.shape)
            errors.append((abs(ours.sum() / true.sum() - 1), (ours & true).sum() / (ours | true).sum()))
    area, overlap = np.transpose(errors)
    print(
        {c: sum(hits) for c, hits in found.items()},
        "area",
        np.quantile(area, [0.5, 0.95, 1]),
        np.sort(overlap)[:4],
    )
    assert len(errors) >= 64 and np.median(area) < 0.02 and overlap.min() > 0.85


def test_no_quadrat_is_found_where_there_is_none(canopies, real_data):
    others = [open_dataset(real_data(name)) for name in ("gwfss/val", "ews/val")]
    photos = canopies + [data.read(image) for data in others for image in data.images]
    assert [number for number, photo in enumerate(photos) if find_quadrat(photo) is not None] == []


def test_real_quadrats_leave_their_red_cloth_outside(real_data):
    data = open_captures(real_data("quadrats"), region={"quadrat": "50x50cm"})
    for image in data.images:
        scene = load_scene(data, image)
        red, green, _ = scene.rgb.astype(int).transpose(2, 0, 1)
        cloth = (red > 150) & (red > green + 30)  # The sun bleaches it to a pale pink.
        print(image, "cloth inside", cloth[scene.valid].mean(), "cloth outside", cloth[~scene.valid].mean())
        assert cloth[scene.valid].mean() < 0.02 and cloth[~scene.valid].mean() > 0.75
