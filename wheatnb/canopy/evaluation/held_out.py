"""Give each plot a model that has not learnt from it."""

from sklearn.base import BaseEstimator

from wheatnb.cache import cached
from wheatnb.canopy.model import CanopyModel
from wheatnb.canopy.regions.samples import Samples
from wheatnb.canopy.training import fit_model
from wheatnb.data.dataset import Dataset
from wheatnb.learn.splits import folds


def models_by_plot(
    samples: Samples, dataset: Dataset, estimator: BaseEstimator, n_folds: int = 4, seed: int = 0
) -> dict[str, CanopyModel]:
    """Cut the labelled plots into folds, and train a model for each fold on the other folds.

    Parameters
    ----------
    samples : Samples
        From `collect_samples`.
    dataset : Dataset
        The one that they come from.
    estimator : scikit-learn classifier
    n_folds, seed : int

    Returns
    -------
    dict
        The model of each of ``dataset.groups()``. A plot without labels gets the model of all the folds.
    """
    models: dict[str, CanopyModel] = {}
    for kept, held in folds(samples.groups, samples.y, n_folds, seed):
        models |= dict.fromkeys(
            samples.groups[held], cached(fit_model, samples.take(kept), dataset, estimator)
        )
    if unlabelled := set(dataset.groups()) - models.keys():
        models |= dict.fromkeys(unlabelled, cached(fit_model, samples, dataset, estimator))
    return models
