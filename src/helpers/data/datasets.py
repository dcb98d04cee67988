"""The bundled MNIST files, and the 20x20 dataset derived from them.

If the environment variable READING_DIGITS_DATA names a directory, its four files replace
MNIST's. They must have the same names and shapes, as Fashion-MNIST's do.
"""

import gzip
import os
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from helpers import require
from helpers.data.digits import Digits, squares
from helpers.data.readers.idx import parse_idx
from helpers.data.readers.streams import prefix_errors

DATA_DIRECTORY_VARIABLE = "READING_DIGITS_DATA"
MNIST_FILENAMES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


@cache
def mnist_bytes(name: str) -> bytes:
    """Return the uncompressed bytes of one of MNIST's four IDX files."""
    require.check_choice("name", name, MNIST_FILENAMES)
    if directory := os.environ.get(DATA_DIRECTORY_VARIABLE):
        with prefix_errors(
            f"Cannot use {name} from {DATA_DIRECTORY_VARIABLE}={directory}"
        ):
            return _read_replacement_file(Path(directory).expanduser(), name)
    path = files("helpers.data") / "mnist" / f"{name}.gz"
    return gzip.decompress(path.read_bytes())


def load_mnist() -> tuple[Digits, Digits, Digits]:
    """Return `train, valid, test`: 50,000, 10,000 and 10,000 images of 28x28 pixels.

    The data is bundled with the package. Each call returns new arrays.
    """
    train, valid, test = map(_normalise_split, _load_raw_splits())
    return train, valid, test


def load_small() -> tuple[Digits, Digits, Digits]:
    """Return `train, valid, test` at 20x20, as in Andrew Ng's Machine Learning course.

    `train` is the course's 5,000 images: the first 500 of each digit, sorted by digit.
    `valid` and `test` are MNIST's, resized in the same way.
    """
    train, valid, test = _load_raw_splits()
    train = train.take(select_small_rows(np.asarray(train.labels)))
    splits = map(_normalise_split, [train, valid, test])
    train, valid, test = (Digits(shrink(X), y) for X, y in splits)
    return train, valid, test


def select_small_rows(labels: NDArray) -> NDArray:
    """Return the MNIST row indices of the 20x20 training set: 500 per digit."""
    return np.hstack([np.flatnonzero(labels == digit)[:500] for digit in range(10)])


def shrink(images: NDArray, side: int = 20) -> NDArray:
    """Resize (m, n * n) images to float32 (m, side * side), as the course did.

    This is antialiased bicubic resampling with clamped edges. It overshoots slightly
    at sharp edges, so some pixels fall outside 0..1.
    """
    A = squares(images)
    n = A.shape[-1]
    scale = side / n
    centres = (np.arange(side) + 0.5) / scale - 0.5
    positions = np.arange(-2 * n, 3 * n)
    t = np.abs(scale * (centres[:, None] - positions))
    inner, outer = (1.5 * t - 2.5) * t**2 + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2
    weights = np.select([t <= 1, t <= 2], [inner, outer])  # Keys's cubic kernel
    weights /= weights.sum(axis=1, keepdims=True)
    R = weights @ np.eye(n)[positions.clip(0, n - 1)]
    return (R @ A @ R.T).reshape(*images.shape[:-1], -1).astype(np.float32)


def _read_replacement_file(directory: Path, name: str) -> bytes:
    """Return the bytes of an IDX file, gzipped or not, that has MNIST's shape."""
    if (directory / name).is_file():
        raw = (directory / name).read_bytes()
    elif (directory / f"{name}.gz").is_file():
        raw = gzip.decompress((directory / f"{name}.gz").read_bytes())
    else:
        raise ValueError(f"no such file: expected {name} or {name}.gz")
    array, m = parse_idx(raw), 60_000 if name.startswith("train") else 10_000
    shape = (m, 28, 28) if "images" in name else (m,)
    if array.shape != shape:
        raise ValueError(f"array must have MNIST's shape {shape}, got {array.shape}")
    if "labels" in name and (classes := np.unique(array).tolist()) != [*range(10)]:
        raise ValueError(f"labels must be exactly the classes 0 to 9, got {classes}")
    return raw


def _load_raw_splits() -> tuple[Digits, Digits, Digits]:
    """Return `train, valid, test` with uint8 images (m, 28, 28)."""
    X, y, X_test, y_test = (parse_idx(mnist_bytes(name)) for name in MNIST_FILENAMES)
    return Digits(X, y)[:50_000], Digits(X, y)[50_000:], Digits(X_test, y_test)


def _normalise_split(split: Digits) -> Digits:
    """Flatten uint8 images and scale them to float32 in 0..1."""
    images, labels = split
    pixels = np.divide(images.reshape(len(images), -1), 255, dtype=np.float32)
    return Digits(pixels, labels.astype(np.int64))
