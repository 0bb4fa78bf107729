"""Selection, tuning and learning curves beside mlxtend and scikit-learn, on simulated superpixels."""

import warnings

import numpy as np
import pytest
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn import model_selection

from tests.benchmarks.timing import timed
from wheatnb import learn
from wheatnb.canopy import collect_samples, open_captures, preset_settings
from wheatnb.simulate import canopy_data

pytestmark = pytest.mark.benchmark
SVM = learn.make_classifier("svm", C=100, gamma=0.1)


@pytest.fixture(scope="module")
def superpixels():
    """Gives so many rows of the 29 features. One label in 25 is flipped, for the paper's accuracy of 0.94."""
    data = open_captures(canopy_data(n_images=24, size=384, seed=1))
    samples, rng = (
        collect_samples(data, preset_settings("paper", slic="wheatnb"), "masks"),
        np.random.default_rng(0),
    )
    order = rng.permutation(len(samples))
    X, y = (
        samples.X.to_numpy()[order],
        np.where(rng.random(len(order)) < 0.04, 3 - samples.y, samples.y)[order],
    )
    return lambda rows: (X[:rows], y[:rows])


def timed_on(work, X, y):
    def start_workers():
        warnings.simplefilter("ignore")  # of MLPs that stop at their limit
        for exact in (False, True):
            learn.tune(SVM, {"classify__C": [1, 2, 3, 4]}, X[:100], y[:100], exact=exact)

    return timed(lambda: work(X, y), warm=start_workers)


@pytest.mark.parametrize("rows", [2000, 6000])
def test_selection(superpixels, record, rows):
    ours, peer = timed_on(lambda X, y: learn.select_backward(SVM, X, y, cv=5), *superpixels(rows)), None
    if rows <= 2000:
        peer = timed_on(
            SequentialFeatureSelector(SVM, "best", forward=False, cv=5, n_jobs=-1).fit, *superpixels(rows)
        )
    scores = [side.result.k_score_ for side in (ours, peer) if side]
    answers = "best subset " + "; ".join(f"{score:.4f}" for score in scores)
    record("Backward selection, SVM", f"{rows} × 29", "Python", ours, peer, 10, answers)
    assert scores[0] >= scores[-1] - 0.005


@pytest.mark.parametrize(
    ("name", "size", "rows"),
    [
        ("svm", "small", 2000),
        ("svm", "full", 4000),
        *((name, size, 2000) for name in ("mlp", "rf") for size in ("small", "full")),
    ],
)
def test_tuning(superpixels, record, name, size, rows):
    estimator, grid = learn.make_classifier(name), learn.grids(name, size)
    ours = timed_on(lambda X, y: learn.tune(estimator, grid, X, y).best_score_, *superpixels(rows))
    search = model_selection.GridSearchCV(estimator, grid, n_jobs=-1)
    peer = timed_on(lambda X, y: search.fit(X, y).best_score_, *superpixels(rows))
    answers = f"best score {ours.result:.4f}; {peer.result:.4f}"
    record(f"Tuning, {name.upper()}, {size} grid", f"{rows} × 29", "Python", ours, peer, 3, answers)
    assert ours.result >= peer.result - 0.005


@pytest.mark.parametrize(("name", "rows"), [("svm", 6000), ("rf", 2000)])
def test_learning_curve(superpixels, record, name, rows):
    estimator, sizes = SVM if name == "svm" else learn.make_classifier(name), (0.1, 0.25, 0.5, 0.75, 1.0)

    def theirs(X, y):
        return model_selection.learning_curve(estimator, X, y, train_sizes=sizes, n_jobs=-1)[2][-1].mean()

    ours = timed_on(lambda X, y: learn.learning_curve(estimator, X, y, sizes=sizes), *superpixels(rows))
    peer, last = timed_on(theirs, *superpixels(rows)), ours.result["validation"][-5:].mean()
    answers = f"last score {last:.4f}; {peer.result:.4f}"
    record(f"Learning curve, {name.upper()}", f"{rows} × 29", "Python", ours, peer, 1, answers)
    assert last == pytest.approx(peer.result, abs=0.005)
