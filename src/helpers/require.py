"""Argument validation. Each check raises a ValueError that names the argument."""

from collections.abc import Collection
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Principal components stay well below this; raw 0..255 pixels exceed it.
MAX_PIXEL_VALUE = 32
MAX_CLASSES = 10_000


def check_integer(name: str, value: object, minimum: int = 1) -> None:
    """Require an integer >= `minimum`. A bool is rejected."""
    if type(value) is bool or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer >= {minimum}, got {value!r}")


def check_nonnegative(name: str, value: object) -> None:
    """Require a finite number >= 0."""
    if not isinstance(value, Real) or not isfinite(value) or value < 0:
        raise ValueError(f"{name} must be a finite number >= 0, got {value!r}")


def check_fraction(name: str, value: object) -> None:
    """Require a number in the interval [0, 1)."""
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(f"{name} must be a number >= 0 and < 1, got {value!r}")


def check_choice(name: str, value: object, options: Collection[str]) -> None:
    """Require one of the strings in `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(options)}, got {value!r}")


def check_matrix(name: str, value: ArrayLike, columns: int | None = None) -> NDArray:
    """Return `value` as an (m, columns) array of finite numbers, with m > 0."""
    return _check_matrix_and_get_max(name, value, columns)[0]


def _check_matrix_and_get_max(
    name: str, value: ArrayLike, columns: int | None
) -> tuple[NDArray, float]:
    X = _convert_to_numeric_array(name, value)
    if X.size == 0:
        raise ValueError(f"{name} must not be empty, got shape {X.shape}")
    if X.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D with one row per example, got shape {X.shape}; "
            "use .reshape(m, -1), where m is the number of examples"
        )
    if columns is not None and X.shape[1] != columns:
        raise ValueError(f"{name} must have {columns} columns, got {X.shape[1]}")
    # The extrema are non-finite if any entry is, and need no temporary array.
    max_value = float(X.max())
    if not (isfinite(X.min()) and isfinite(max_value)):
        row = np.flatnonzero(~np.isfinite(X).all(axis=1))[0]
        raise ValueError(f"{name} must be finite, got NaN or infinity in row {row}")
    return X, max_value


def check_images(name: str, value: ArrayLike, pixels: int | None = None) -> NDArray:
    """Return `value` as float32 (m, pixels). Raw 0..255 pixels are rejected."""
    X, max_value = _check_matrix_and_get_max(name, value, pixels)
    limit = MAX_PIXEL_VALUE if X.dtype.kind == "f" else 1
    # Standardised data passes: its outliers are large, but its mean magnitude is small.
    if max_value > limit and (X.min() >= 0 or np.abs(X).mean() > 2):
        divisor = 255 if max_value > MAX_PIXEL_VALUE else max_value
        raise ValueError(
            f"{name} must have pixel values in [0, 1], got a maximum of {max_value:g}; "
            f"divide raw pixels by {divisor:g}"
        )
    return np.ascontiguousarray(X, np.float32)


def check_labels(
    name: str, value: ArrayLike | None, m: int | None = None, classes: int | None = 10
) -> NDArray:
    """Return `value`, shaped (m,) or (m, 1), as int64 (m,) in 0..classes - 1."""
    if value is None:
        raise ValueError(f"{name} must be an array of labels, got None")
    y = _convert_to_numeric_array(name, value)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"{name} must have one label per example, got shape {y.shape}")
    if m is not None and len(y) != m:
        raise ValueError(f"{name} must have length {m} (one per example), got {len(y)}")
    if len(y) == 0:
        raise ValueError(f"{name} must not be empty, got shape {y.shape}")
    classes = MAX_CLASSES if classes is None else classes
    is_valid = (y >= 0) & (y < classes) & (y == np.round(y * 1))  # * 1 converts bools
    if not is_valid.all():
        row = np.argmin(is_valid)
        raise ValueError(
            f"{name} must be integers in 0..{classes - 1}, "
            f"got {y[row]} in row {row}{get_label_hint(y, classes)}"
        )
    return y.astype(np.int64, copy=False)


def get_label_hint(y: NDArray, classes: int) -> str:
    """Return an error-message suffix with the remedy for integer labels >= `classes`."""
    if not np.isfinite(y).all() or (y % 1).any() or y.min() < 0:
        return ""
    max_label = int(y.max())
    hint = f"pass classes={max_label + 1} if there are more than {classes} classes"
    if max_label > classes:
        return f"; {hint}"
    if classes == 10:
        return f"; use labels % 10 if 10 encodes 0 (Andrew Ng's course), or {hint}"
    return f"; use labels - 1 if the labels are 1-based, or {hint}"


def check_dataset(
    name: str, digits: Any, pixels: int | None = None, classes: int = 10
) -> tuple[NDArray, NDArray]:
    """Return the float32 images (m, pixels) and int64 labels (m,) of `digits`."""
    is_pair = isinstance(digits, tuple) and len(digits) == 2
    if not is_pair and not hasattr(digits, "labels"):
        raise ValueError(
            f"{name} must be a Digits(images, labels), got {type(digits).__name__}"
        )
    X, y = digits
    X = check_images(f"{name}.images", X, pixels)
    return X, check_labels(f"{name}.labels", y, len(X), classes)


def _convert_to_numeric_array(name: str, value: ArrayLike) -> NDArray:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"{name} must have rows of equal length, got a ragged sequence"
        ) from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numeric, got dtype {array.dtype}")
    return array
