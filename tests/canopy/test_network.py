from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data as pictures

from wheatnb.canopy import Scene, load_model, load_scene, open_captures, segment, train
from wheatnb.canopy.adaptation.correction import prepare, stroke_samples
from wheatnb.canopy.adaptation.stroke_fitting import fit_strokes
from wheatnb.canopy.capture.scene import cached_scene
from wheatnb.canopy.evaluation.scores import confusion, pixel_scores
from wheatnb.canopy.network import inference as network
from wheatnb.canopy.network.inference import balanced
from wheatnb.data.images import write_image
from wheatnb.data.masks import EAR, LEAF, NO_DATA, SOIL, write_mask
from wheatnb.errors import InputError
from wheatnb.simulate import canopy_data, spike_photo


@pytest.fixture(scope="module")
def field():
    return open_captures(canopy_data("simulated", n_images=16, size=240))


@pytest.fixture(scope="module")
def eared(field):
    """The images, those with the most ears first."""
    return sorted(field.images, key=lambda image: -np.mean(field.mask(image) == EAR))


@pytest.fixture(scope="module")
def photo(real_data):
    data = open_captures(real_data("gwfss/val"), classes="0=soil,1=ear,2=leaf,3=leaf")
    image = next(name for name in data.images if name.startswith("domain6"))
    return load_scene(data, image).rgb, data.mask(image)


def f1(truths, masks):
    return pixel_scores(sum(map(confusion, truths, masks)))["ear_f1"]


def ungated():
    """The shipped model, but taking any picture for a canopy."""
    model = load_model()
    return replace(model, network=replace(model.network, gate=None))


def false_colour(rgb):
    return 255 - rgb[..., [1, 2, 0]]


def test_the_shipped_model_finds_ears_and_marks_them(field, eared):
    found = [segment(Scene(field.read(image))) for image in eared[:4]]
    assert f1(map(field.mask, eared[:4]), [one.mask for one in found]) > 0.7
    on_ears = [
        field.mask(image)[tuple(one.ears.centres.round().astype(int).T)] == EAR
        for image, one in zip(eared, found, strict=False)
    ]
    assert np.concatenate(on_ears).mean() > 0.7


def test_there_are_no_ears_before_heading(real_data):
    data = open_captures(real_data("gwfss/val"), classes="0=soil,1=ear,2=leaf,3=leaf")
    earless = [name for name in data.images if not (data.mask(name) == EAR).any()]
    found = {name: segment(load_scene(data, name)) for name in earless}
    weedy = found.pop("domain2_00003.png")
    assert found and all(np.mean(one.mask == EAR) < 0.001 and not len(one.ears) for one in found.values())
    # A stated fault: broad-leaved weeds pass for ears. It may not grow, or go unwarned.
    assert np.mean(weedy.mask == EAR) < 0.02 and len(weedy.ears) <= 4
    assert "weeds or leaves may have been taken for ears" in " ".join(weedy.warnings)


def test_tiles_join_without_a_seam(field, eared, monkeypatch):
    strip = np.hstack([field.read(image)[:64] for image in eared[:4]])
    whole = network.shipped_network().view(strip, 1)
    monkeypatch.setattr(network, "TILE", 2 * network.HALO + 128)
    tiled = network.shipped_network().view(strip, 1)
    for name in ("classes", "ears", "decoder", "encoder", "scene"):
        np.testing.assert_allclose(getattr(tiled, name), getattr(whole, name), atol=1e-3)


@pytest.mark.parametrize("shape", [(3, 3), (9, 200), (191, 33)])
def test_any_shape_gets_a_mask_of_that_shape(shape):
    image = np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)
    assert segment(Scene(image), ungated()).mask.shape == shape


def test_no_ear_is_counted_where_there_is_no_data(field, eared):
    scene = Scene(field.read(eared[0]))
    valid = scene.valid.copy()
    valid[:, :120] = False
    found = segment(replace(scene, valid=valid))
    assert np.array_equal(found.mask == NO_DATA, ~valid)
    assert 0 < len(found.ears) < len(segment(scene).ears) and found.ears.centres[:, 1].min() >= 119.5


def test_ears_ten_times_larger_give_the_same_result(photo):
    rgb = photo[0][:400]
    small, large = segment(Scene(rgb)), segment(Scene(cv2.resize(rgb, None, fx=10, fy=10)))
    assert f1([small.mask], [large.mask[5::10, 5::10]]) > 0.85
    assert abs(len(large.ears) - len(small.ears)) <= 0.2 * len(small.ears) + 1


@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 4), "blurred"),
        (lambda rgb: cv2.convertScaleAbs(rgb, alpha=160 / np.median(rgb), beta=90), "overexposed"),
        (lambda rgb: (rgb * (28 / np.percentile(rgb, 99.5))).astype(np.uint8), "very dark"),
    ],
)
def test_a_spoilt_photo_gets_a_warning(photo, spoil, word):
    assert not segment(Scene(photo[0])).warnings
    assert word in " ".join(segment(Scene(spoil(photo[0]))).warnings)


def test_a_photo_that_is_burnt_out_altogether_gets_no_numbers(photo):
    with pytest.raises(InputError):
        segment(Scene(cv2.add(photo[0], (230,) * 3)))


def label():
    paper = np.full((300, 500, 3), (236, 230, 205), np.uint8)
    return cv2.putText(paper, "Plot 117", (30, 170), cv2.FONT_HERSHEY_SIMPLEX, 3, (30, 30, 90), 6)


@pytest.mark.parametrize("picture", [pictures.chelsea, label, lambda: spike_photo(0, size=320).image])
def test_a_picture_that_is_no_canopy_gets_no_numbers(picture):
    """None of these took part in training."""
    with pytest.raises(InputError, match="not look like a crop canopy"):
        segment(Scene(picture()))


def test_a_refused_picture_can_be_painted_and_its_model_accepts_it(tmp_path):
    picture = pictures.chelsea()
    paint = np.full(picture.shape[:2], NO_DATA, np.uint8)
    paint[100:130, 150:190], paint[200:230, 50:90] = EAR, LEAF
    write_image(tmp_path / "images" / "a.png", picture)
    write_mask(tmp_path / "brush" / "a.png", paint)
    assert segment(Scene(picture), train(tmp_path)).warnings


def test_a_frame_in_the_picture_is_not_plant(field, eared):
    image = cv2.resize(field.read(eared[0]), None, fx=2, fy=2)
    frame = cv2.rectangle(np.zeros(image.shape[:2], np.uint8), (60, 50), (410, 330), 1, 16) > 0
    image[frame] = 205, 50, 60
    assert np.mean(segment(Scene(image)).mask[frame] == SOIL) > 0.8


@pytest.mark.parametrize(
    "change",
    [lambda rgb: cv2.multiply(rgb, (1.06, 1, 0.94, 0)), lambda rgb: cv2.resize(rgb, None, fx=2, fy=2)],
)
def test_white_balance_and_size_leave_the_numbers_alone(photo, change):
    before, after = segment(Scene(photo[0])), segment(Scene(change(photo[0])))
    for code in (SOIL, EAR):
        assert np.mean(after.mask == code) == pytest.approx(np.mean(before.mask == code), abs=0.015)
    assert abs(len(after.ears) - len(before.ears)) <= 1


def test_balancing_undoes_the_colour_of_the_light():
    rgb = np.random.default_rng(0).integers(20, 180, (64, 64, 3), np.uint8)
    warm = cv2.multiply(rgb, (1.2, 1, 1 / 1.2, 0))
    assert np.abs(balanced(warm).astype(int) - balanced(rgb)).max() <= 2
    assert np.array_equal(balanced(warm)[..., 1], rgb[..., 1])


def test_strokes_teach_a_camera_that_the_network_cannot_read(field, eared, tmp_path):
    for image in eared[:6:2]:
        write_image(tmp_path / "images" / f"{field.stem(image)}.png", false_colour(field.read(image)))
        write_mask(tmp_path / "brush" / f"{field.stem(image)}.png", field.mask(image, "brush"))
    model, others = train(tmp_path), eared[1:6:2]
    scenes, truths = (
        [Scene(false_colour(field.read(image))) for image in others],
        list(map(field.mask, others)),
    )
    before, after = (
        f1(truths, [segment(scene, used).mask for scene in scenes]) for used in (ungated(), model)
    )
    assert after > before + 0.1
    assert model.card["preset"] == "fast" and "shipped model alone" in model.summary()


def test_a_fast_model_uses_bands_and_keeps_its_own_network(field, eared, tmp_path):
    model = train(field.subset(eared[:3]), labels="brush", load=cached_scene, test_size=0)
    model.save(tmp_path)
    loaded, scene = load_model(tmp_path), cached_scene(field, eared[3])
    assert (tmp_path / "network.onnx").read_bytes() == network.shipped_network().graph
    assert np.array_equal(segment(scene, loaded).mask, segment(scene, model).mask)
    with pytest.raises(InputError, match="lacks: 490, 550"):
        segment(Scene(scene.rgb), loaded)


@pytest.mark.parametrize("painted", [(), (EAR,), (SOIL,), (EAR, LEAF)])
def test_classes_without_paint_survive(field, eared, painted):
    prepared, brush = prepare(Scene(field.read(eared[0]))), field.mask(eared[0], "brush")
    head = fit_strokes([stroke_samples(prepared, np.where(np.isin(brush, painted), brush, NO_DATA))])
    assert np.mean(head.predict(prepared) == segment(Scene(field.read(eared[0]))).mask) > (
        0.85 if painted else 0.99
    )
    np.testing.assert_allclose(head.probabilities(prepared).sum(axis=2), 1, atol=1e-5)


def test_a_stroke_overrules_the_network(field, eared):
    prepared, truth = prepare(Scene(field.read(eared[0]))), field.mask(eared[0])
    head = fit_strokes([stroke_samples(prepared, np.where(truth == EAR, LEAF, truth).astype(np.uint8))])
    assert np.mean(head.predict(prepared) == EAR) < 0.1 * np.mean(truth == EAR)


def test_painting_only_the_mistakes_does_not_spoil_the_rest(photo):
    rgb, truth = photo
    before, prepared = segment(Scene(rgb)).mask, prepare(Scene(rgb))
    wrong = cv2.morphologyEx((before != truth).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    wrong[:, 256:] = 0
    assert wrong.sum() > 200
    head = fit_strokes([stroke_samples(prepared, np.where(wrong, truth, NO_DATA).astype(np.uint8))])
    right = [np.mean((mask == truth)[:, 256:]) for mask in (before, head.predict(prepared))]
    assert right[1] > right[0] - 0.015


def test_strokes_on_a_crop_before_heading_do_not_erase_ears(real_data):
    data = open_captures(real_data("gwfss/val"), classes="0=soil,1=ear,2=leaf,3=leaf")
    young, headed = data.subset(["domain2_00003.png"]), "domain2_00008.png"
    model = train(young)
    assert "Nothing is labelled as ear" in model.summary()
    assert f1([data.mask(headed)], [segment(load_scene(data, headed), model).mask]) > 0.8
