from pathlib import Path

import numpy as np
import pytest

from wheatnb.canopy import Scene, load_model, segment
from wheatnb.canopy.pretraining import box_examples, finish_model
from wheatnb.data.dataset import open_dataset
from wheatnb.data.files import sha256
from wheatnb.data.images import read_image, write_image


def test_boxes_train_a_network_whose_saved_copy_predicts_the_same(tmp_path):
    pytest.importorskip("timm")
    import torch

    from wheatnb.canopy.network.inference import balanced
    from wheatnb.canopy.pretraining.fitting import fit_network
    from wheatnb.learn.fitting import as_batch

    image = np.random.default_rng(0).integers(0, 90, (96, 128, 3), np.uint8)
    image[20:60, 30:80] += 160
    write_image(tmp_path / "images" / "a.png", image)
    (tmp_path / "boxes.csv").write_text("image,xmin,ymin,xmax,ymax\na,30,20,80,60\n")
    examples = box_examples(open_dataset(tmp_path))
    net, losses = fit_network([(examples, 4)], steps=30, learning_rate=0.01, size=64, pretrained=False)
    assert np.mean(losses[-10:]) < np.mean(losses[:10])

    finished = finish_model(net, examples, examples, sources=["a box"], simulated=True)
    finished.save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    with torch.no_grad():
        expected = net(as_batch([balanced(image)]))[0][0].numpy()
    assert np.abs(model.network.view(image, 1).classes - expected).mean() < 0.05 * expected.std()
    assert "simulated images only" in " ".join(segment(Scene(image), model).warnings)
    assert model.card["training"]["checksums"] == [sha256(tmp_path / "images" / "a.png")]


def test_a_saved_network_is_a_starting_point_and_survives_narrowing():
    pytest.importorskip("timm")
    import torch

    from wheatnb.canopy.pretraining.architecture import CanopyNet
    from wheatnb.canopy.pretraining.pruning import narrow
    from wheatnb.learn.restoring import load_exported

    models = Path(__file__).parent / "models"
    image, network = read_image(models / "photo.png")[:192, :224], load_model(models / "fast-v1").network
    batch, net = torch.from_numpy(image.copy()).permute(2, 0, 1)[None].float(), CanopyNet(pretrained=False)

    def agreement():
        return np.mean(net(batch)[0][0].argmax(0).numpy() == network.view(image, 1).classes.argmax(0))

    load_exported(net, network.graph, batch)
    assert agreement() > 0.98
    before = sum(weights.numel() for weights in net.parameters())
    narrow(net, (32, 64, 160), batch)
    assert agreement() > 0.9 and sum(weights.numel() for weights in net.parameters()) < 0.75 * before
