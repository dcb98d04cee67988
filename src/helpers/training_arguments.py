"""Validation and defaults for the arguments that the trainers share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from helpers import require
from helpers.data.digits import Digits
from helpers.initialise import SCHEMES
from helpers.input_statistics import InputStatistics, compute_input_statistics
from helpers.model import Model


class DefaultRate(float):
    """A default learning rate. Trainers detect it by identity, and may rescale it."""


def scale_adam_rate(rate: float, batch_size: int) -> float:
    """Reduce a default Adam learning rate for batch_size < 100, which is noisier."""
    return rate * min(1, batch_size / 100) ** 0.5


def check_training_set(
    train: Digits, classes: int
) -> tuple[NDArray, NDArray, InputStatistics | None]:
    """Return the validated images X (m, n), labels y (m,) and statistics of X."""
    require.check_integer("classes", classes, minimum=2)
    if classes > require.MAX_CLASSES:
        raise ValueError(f"classes must be <= {require.MAX_CLASSES}, got {classes}")
    X, y = require.check_dataset("train", train, classes=classes)
    return X, y, compute_input_statistics("train.images", X)


def check_validation_set(
    valid: Digits | None, n: int, classes: int, statistics: InputStatistics | None
) -> tuple[NDArray, NDArray] | None:
    """Return the images (m, n) and labels (m,), checked against the training set."""
    if valid is None:
        return None
    X, y = require.check_dataset("valid", valid, n, classes)
    if statistics:
        statistics.check_images("valid.images", X)
    return X, y


def check_dense_layers(hidden: Sequence[int], init: str, seed: int) -> None:
    """Validate the arguments from which dense layers are initialised."""
    if np.ndim(hidden) != 1:
        raise ValueError(
            f"hidden must be a sequence of layer widths, such as (25,), got {hidden!r}"
        )
    for index, width in enumerate(hidden):
        require.check_integer(f"hidden[{index}]", width)
    require.check_choice("init", init, SCHEMES)
    require.check_integer("seed", seed, minimum=0)


def get_class_count(start: Model | None, classes: int) -> int:
    """Return `start.classes`, or `classes` if `start` is None."""
    if start is not None and not isinstance(start, Model):
        raise ValueError(f"start must be a Model, got {type(start).__name__}")
    return start.classes if start else classes
