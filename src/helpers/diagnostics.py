"""Detection of a training run whose model is close to the majority-class baseline."""

import numpy as np
from numpy.typing import NDArray

from helpers.model import Model, unchecked_scores

SAMPLE_SIZE = 2000
MAX_ERROR_RATIO = 0.85  # training error divided by the majority-class baseline's error


def flag_failed_training(model: Model, X: NDArray, y: NDArray) -> Model:
    """Set the status to "learned nothing" if the error on X and y is near the baseline."""
    rows = np.random.default_rng(0).permutation(len(X))[:SAMPLE_SIZE]
    Z = unchecked_scores(model.params, X[rows], model.activation, model.strides)
    error = np.mean(Z.argmax(axis=1) != y[rows])
    baseline_error = 1 - np.bincount(y[rows]).max() / len(rows)
    if error > MAX_ERROR_RATIO * baseline_error and not model.history.diverged:
        model.history.status = "learned nothing"
        model.history.message = (
            f"training error is {error:.0%}, against {baseline_error:.0%} for the "
            "majority-class baseline; try another learning_rate, a smaller lam or more "
            "iterations, and check the labels"
        )
    return model
