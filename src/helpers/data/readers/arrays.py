"""Conversion of stored arrays to `Digits`: shape, orientation and pixel scale."""

from math import isqrt

import numpy as np
from numpy.typing import NDArray

from helpers import require
from helpers.data.digits import Digits, squares
from helpers.data.readers import image_validation
from helpers.data.readers.labels import encode_labels
from helpers.data.readers.records import RawDataset, ReadOptions
from helpers.data.readers.selection import parse_split

COMMON_PIXEL_COUNTS = (64, 256, 400, 784, 1024)


def convert_to_digits(dataset: RawDataset, options: ReadOptions) -> Digits:
    """Validate, scale and flatten the images, and encode the labels."""
    X, y = dataset.images, dataset.labels
    if options.split not in ("train", parse_split(dataset.source)):
        raise ValueError(f"split={options.split!r} is not in the file; omit split=")
    if X.size == 0 or X.ndim < 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"expected numeric images, got {X.dtype} of shape {X.shape}")
    y = y.ravel() if y is not None and y.size in y.shape else y
    X = _reshape_images(X, y, dataset.axis if options.axis is None else options.axis)
    y = None if options.labels is False else y
    if y is not None:
        if y.shape != (len(X),):
            raise ValueError(f"labels must have shape ({len(X)},), got {y.shape}")
        y = encode_labels(y, options.classes, dataset.line_numbers)

    if dataset.sideways if options.sideways is None else options.sideways:
        X = X.mT
    X = np.divide(X, _get_pixel_scale(X), dtype=np.float32, order="C")
    X = 1 - X if options.invert else X
    if options.invert is None:
        image_validation.check_background(X)
    if options.sideways is None and dataset.sideways is not False:
        image_validation.check_orientation(X, dataset.source)
    return Digits(X.reshape(len(X), -1), y)


def _reshape_images(X: NDArray, y: NDArray | None, axis: int | None) -> NDArray:
    """Return a view of the images as (m, side, side)."""
    if axis is None and _is_axis_ambiguous(X.shape, y):
        raise ValueError(
            f"ambiguous shape {X.shape}; pass axis=0 if the first axis indexes the "
            "images, or axis=-1 if the last does"
        )
    X = np.moveaxis(X, axis or 0, 0)
    if X.ndim == 4 and 1 in (X.shape[1], X.shape[3]):  # a single channel
        X = X[:, 0] if X.shape[1] == 1 else X[..., 0]
    X = squares(X) if X.ndim == 2 else X
    if X.ndim != 3 or X.shape[1] != X.shape[2]:
        raise ValueError(f"images must have shape (m, side, side), got {X.shape}")
    return X


def _is_axis_ambiguous(shape: tuple[int, ...], y: NDArray | None) -> bool:
    """Return whether the last axis, rather than the first, could index the images."""
    if len(shape) > 2:
        return 1 < shape[0] == shape[1] != shape[2]  # (side, side, m)
    m, n = shape
    if y is not None:
        return isqrt(m) ** 2 == m > 1 and len(y) == n
    if m in (*COMMON_PIXEL_COUNTS, 785) and n not in COMMON_PIXEL_COUNTS:
        return True  # 785 is a row of labels above 784 rows of pixels
    return isqrt(m) ** 2 == m > 1 and m in (n, 784)


def _get_pixel_scale(X: NDArray) -> int:
    """Return the divisor that maps the images (m, side, side) to 0..1."""
    low, high = float(X.min()), float(X.max())  # NaN fails every comparison below
    # Resampling overshoots 0..1 slightly; mean subtraction shifts the whole background.
    if low >= -0.5 and high <= 1.5 and np.mean(X[:2000] < -0.05) < 0.2:
        return 1
    if low >= 0 and high <= 16 and X.shape[1] == 8:  # scikit-learn's 8x8 digits
        return 16
    if low >= 0 and require.MAX_PIXEL_VALUE < high <= 255:
        return 255
    raise ValueError(
        f"pixels must span 0..1 or 0..255 with the background at 0, got {low:g}..{high:g}"
        "; rescale them"
    )
