"""Grid search over grouped folds."""

from __future__ import annotations

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, ParameterGrid

from wheatnb.learn.splits import as_folds


def tune(
    estimator: BaseEstimator,
    grid: dict[str, list[Any]] | list[dict[str, list[Any]]],
    X: ArrayLike,
    y: ArrayLike,
    cv: Any = 5,
    *,
    groups: ArrayLike | None = None,
    scoring: str = "accuracy",
    n_jobs: int | None = -1,
) -> GridSearchCV:
    """Cross-validate every candidate of a grid and refit the best on all rows.

    Parameters
    ----------
    estimator : estimator
        It is cloned, never changed.
    grid : dict or list of dict
        Such as ``grids("svm")``.
    X : (N, F) array or DataFrame
    y : (N,) array
    cv : int, splitter or list of (train, test)
        A number gives grouped folds where `groups` is given.
    groups : (N,) array, optional
        The plot, image or spike of each row.
    scoring : str
        Both papers tune on accuracy.
    n_jobs : int, optional
        Processes; -1 uses every core.

    Returns
    -------
    GridSearchCV
        Fitted; see ``best_estimator_``, ``best_score_``, `best_settings` and `tuning_table`.
    """
    parts = as_folds(cv, y, groups)
    rows = min(len(train) for train, _ in parts)
    # A small data set cannot supply as many neighbours as the grid may ask for.
    candidates = [
        {
            key: [min(value, rows) if key.endswith("n_neighbors") else value]
            for key, value in candidate.items()
        }
        for candidate in ParameterGrid(grid)
    ]
    return GridSearchCV(
        estimator, candidates, scoring=scoring, cv=parts, n_jobs=n_jobs, error_score="raise"
    ).fit(X, y)


def best_settings(search: GridSearchCV) -> dict[str, Any]:
    """Return the winning hyperparameters without their step's name, ready for `make_classifier`."""
    return _short(search.best_params_)


def tuning_table(search: GridSearchCV) -> pd.DataFrame:
    """Tabulate a search, best first: ``settings``, the mean ``score`` over the folds and its ``std``."""
    results = search.cv_results_
    settings = [", ".join(f"{k}={v}" for k, v in _short(params).items()) for params in results["params"]]
    table = pd.DataFrame(
        {"settings": settings, "score": results["mean_test_score"], "std": results["std_test_score"]}
    )
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _short(params: dict[str, Any]) -> dict[str, Any]:
    return {key.rpartition("__")[2]: value for key, value in params.items()}
