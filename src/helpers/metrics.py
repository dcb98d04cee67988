"""Evaluation metrics for classifiers."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers import require
from helpers.backprop import output_loss
from helpers.data.digits import Digits
from helpers.model import Model, unchecked_scores

Validator = Callable[[list[NDArray]], tuple[float, float]]


def error_rate(
    predicted: ArrayLike, labels: ArrayLike, classes: int | None = None
) -> float:
    """Return the fraction of predictions (m,) that differ from their labels (m,)."""
    y_pred, y_true, _ = _check_label_pair(predicted, labels, classes)
    return float(np.mean(y_pred != y_true))


def accuracy(
    predicted: ArrayLike, labels: ArrayLike, classes: int | None = None
) -> float:
    """Return the fraction of predictions (m,) that equal their labels (m,)."""
    return 1 - error_rate(predicted, labels, classes)


def confusion_matrix(
    predicted: ArrayLike, labels: ArrayLike, classes: int | None = None
) -> NDArray:
    """Return counts (K, K), where [i, j] counts images of class i predicted as j.

    K is `classes`. By default it is the largest label + 1, and at least 10.
    """
    y_pred, y_true, K = _check_label_pair(predicted, labels, classes)
    return np.bincount(K * y_true + y_pred, minlength=K * K).reshape(K, K)


def error(model: Model, digits: Digits) -> float:
    """Return the fraction of `digits` that `model` misclassifies."""
    images, labels = require.check_dataset("digits", digits, classes=model.classes)
    return float(np.mean(model.predict(images) != labels))


def loss(model: Model, digits: Digits) -> float:
    """Return the model's mean cross-entropy on `digits`, without any penalty."""
    images, labels = require.check_dataset("digits", digits, classes=model.classes)
    return float(output_loss(model.scores(images), labels, model.output)[0])


def worst_mistakes(model: Model, digits: Digits, count: int = 9) -> NDArray:
    """Return the indices of the `count` misclassified rows with the largest score margin."""
    require.check_integer("count", count)
    images, labels = require.check_dataset("digits", digits, classes=model.classes)
    Z = model.scores(images)
    margins = Z.max(axis=1) - Z[np.arange(len(Z)), labels]
    error_rows = np.flatnonzero(Z.argmax(axis=1) != labels)
    return error_rows[np.argsort(-margins[error_rows], kind="stable")][:count]


def confidence_interval(rate: float, m: int, z: float = 1.96) -> tuple[float, float]:
    """Return Wilson's interval for a rate measured on m examples; z = 1.96 gives 95%."""
    require.check_integer("m", m)
    if not 0 <= rate <= 1:
        raise ValueError(f"rate must be in [0, 1], got {rate!r}")
    low, high = wilson(rate, m, z)
    return max(low, 0.0), min(high, 1.0)  # rounding may push a bound outside [0, 1]


def wilson(rate: float, m: int, z: float = 1.96) -> tuple[float, float]:
    """Return the two true rates that are z standard deviations from `rate`."""
    k = z**2 / m
    centre = rate + k / 2
    margin = (k * rate * (1 - rate) + k**2 / 4) ** 0.5
    return (centre - margin) / (1 + k), (centre + margin) / (1 + k)


def validator(
    X: NDArray,
    y: NDArray,
    activation: str = "sigmoid",
    output: str = "softmax",
    strides: Sequence[int] = (),
) -> Validator:
    """Return a function params -> (loss, error) on images X (m, n) and labels y (m,)."""

    def validate_params(params: list[NDArray]) -> tuple[float, float]:
        Z = unchecked_scores(params, X, activation, strides)
        return loss_and_error(Z, y, output)

    return validate_params


def loss_and_error(Z: NDArray, y: NDArray, output: str) -> tuple[float, float]:
    """Return the mean loss and the error rate of scores Z (m, K) for labels y (m,)."""
    Z = np.asfortranarray(Z)  # row-wise reductions are faster in column-major order
    return float(output_loss(Z, y, output)[0]), float(np.mean(Z.argmax(1) != y))


def _check_label_pair(
    predicted: ArrayLike, labels: ArrayLike, classes: int | None
) -> tuple[NDArray, NDArray, int]:
    y_pred = require.check_labels("predicted", predicted, classes=classes)
    y_true = require.check_labels("labels", labels, len(y_pred), classes)
    if classes is None:
        low, high = sorted([int(y_pred.max()), int(y_true.max())])
        # A 10 in only one array is probably the course's encoding of 0, so reject it.
        classes = 10 if low < high == 10 else max(10, high + 1)
        return _check_label_pair(y_pred, y_true, classes)
    return y_pred, y_true, classes
