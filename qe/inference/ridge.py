"""Ridge regression on sentence vectors, with the penalty that has the least leave-one-out error."""

from typing import NamedTuple

import numpy as np

from qe.evaluation.metrics import Array

PENALTIES = 10 ** np.arange(-1, 7, 0.25)


class Line(NamedTuple):
    weights: Array
    """For the raw inputs, though they are standardised for the fit."""
    bias: float
    left_out: Array
    """Each row's prediction from the other rows."""


def fit_ridge(inputs: Array, labels: Array) -> Line:
    from sklearn.linear_model import RidgeCV  # Slow to import.

    mean, deviation = inputs.mean(0), inputs.std(0).clip(1e-3)
    # Only with a `scoring` does it store predictions instead of errors.
    ridge = RidgeCV(PENALTIES, scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit((inputs - mean) / deviation, labels)
    weights = ridge.coef_ / deviation
    left_out = ridge.cv_results_[:, np.argmin(abs(PENALTIES - ridge.alpha_))]
    return Line(weights, float(ridge.intercept_ - mean @ weights), left_out)
