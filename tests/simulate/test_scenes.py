import cv2
import numpy as np
import pytest

from wheatnb.simulate.scenes import (
    Stock,
    bent,
    compose_scene,
    compose_sheet,
    photo_cutout,
    simulated_cutout,
    with_awns,
)
from wheatnb.simulate.scenes.cutouts import LENGTH
from wheatnb.spikes.finder import maps as planes
from wheatnb.spikes.finder.maps import true_maps
from wheatnb.spikes.finder.search import Look
from wheatnb.spikes.segmenter.upright import Crop


@pytest.fixture(scope="module")
def stock():
    return Stock([([simulated_cutout(seed) for seed in range(3)], 1)], variety=15)


@pytest.mark.parametrize("seed", range(4))
def test_a_bent_spike_keeps_its_body_on_its_axis(stock, seed):
    straight = stock.cutouts[seed % 3]
    curved = bent(straight, seed)
    columns, rows = curved.axis[2:-2].astype(int).T
    assert (cv2.dilate(curved.bodies[0], np.ones((9, 9)))[rows, columns] > 127).all()
    # The bent spike is enlarged until its ends lie as far apart as before.
    zoom = np.linalg.norm(np.diff(curved.axis, axis=0), axis=1).sum() / LENGTH
    assert curved.bodies[0].sum() == pytest.approx(straight.bodies[0].sum() * zoom**2, rel=0.2)
    assert np.abs(np.ptp(curved.axis[:, 0]) - np.ptp(straight.axis[:, 0])) > 2


def test_the_truth_of_a_scene_lies_on_its_spikes(stock):
    on_body = []
    for seed in range(30):
        scene, again = (compose_scene(stock, np.random.default_rng(seed)) for _ in range(2))
        assert np.array_equal(scene.image, again.image)
        for spike in scene.spikes:
            columns, rows = spike.axis[spike.inside & ~spike.covered][1:-1].astype(int).T
            on_body += list(scene.body[rows, columns] > 0.5)
    assert len(on_body) > 500 and np.mean(on_body) > 0.95


def test_the_true_maps_read_back_as_the_spikes_that_drew_them(stock):
    checked = 0
    for seed in range(30):
        scene = compose_scene(stock, np.random.default_rng(seed), (192, 256), 90)
        maps, _ = true_maps(scene)
        for plane in (planes.MIDDLE, planes.BASE, planes.TIP):
            maps[plane] = np.log(maps[plane] + 1e-6) - np.log(1 + 1e-6 - maps[plane])
        found = Look(Crop(128, 96, 256, 192), scene.image, maps).spikes()
        for true in scene.spikes:
            if true.inside.all() and not true.covered.any():
                spike = min(found, key=lambda spike: np.abs(spike.axis[[0, -1]] - true.axis[[0, -1]]).max())
                assert spike.axis[[0, -1]] == pytest.approx(true.axis[[0, -1]], abs=4.5)
                checked += 1
    assert checked > 20


@pytest.mark.parametrize("board", [(15, 15, 18), (215, 220, 235)])
def test_a_spike_is_cut_out_of_a_photo(board):
    photo = np.full((1200, 900, 3), board, np.uint8)
    cv2.line(photo, (450, 900), (450, 1150), (200, 170, 80), 10)
    cv2.ellipse(photo, (450, 600), (45, 300), 0, 0, 360, (200, 170, 80), -1)
    cutout = photo_cutout(photo)
    assert cutout.width / LENGTH == pytest.approx(np.pi / 4 * 90 / 600, rel=0.1) and cutout.awns < 0.05
    assert max(with_awns(cutout, seed).awns for seed in range(3)) > 0.2
    sheet = compose_sheet([cutout], colour=(0, 0, 255))
    x, y = sheet.spikes[0].axis.mean(axis=0).astype(int)
    assert sheet.image[y, x] == pytest.approx((200, 170, 80), abs=3)
