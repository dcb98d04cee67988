"""The `Digits` dataset container, and operations on flattened square images."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# With fewer features, noise can resemble an image or a change of scale.
MIN_IMAGE_FEATURES = 20


@dataclass(frozen=True, eq=False)
class Digits:
    """Images and their labels.

    `images` is float32 (m, pixels): each row is one upright image in row-major order,
    with background 0 and foreground 1. `labels` is integer (m,), zero-based, or None.

    `len(digits)` is m, `digits[a:b]` selects examples, and `digits[i]` is one image with
    its label. `X, y = digits` gives the two arrays.
    """

    images: NDArray
    labels: NDArray | None = None

    def take(self, rows: slice | ArrayLike) -> "Digits":
        """Select examples by a slice, an array of row indices or a Boolean mask."""
        return Digits(*self._select_rows(rows))

    def __getitem__(self, rows: slice | ArrayLike) -> Any:
        if isinstance(rows, tuple):
            raise ValueError(
                f"index must select examples, got {rows}; use digits.images for pixels"
            )
        is_scalar = not isinstance(rows, slice) and np.ndim(rows) == 0
        return self._select_rows(rows) if is_scalar else self.take(rows)

    def __len__(self) -> int:
        return len(self.images)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __repr__(self) -> str:
        images, labels = (getattr(array, "shape", array) for array in self)
        return f"Digits(images: {images}, labels: {labels})"

    def _select_rows(self, rows: Any) -> tuple[Any, Any]:
        return self.images[rows], None if self.labels is None else self.labels[rows]


def squares(images: NDArray) -> NDArray:
    """View flat images (..., side * side) as (..., side, side)."""
    side = isqrt(n := images.shape[-1])
    if side * side != n:
        raise ValueError(f"images must be square, got {n} pixels per image")
    return images.reshape(*images.shape[:-1], side, side)


def is_image_data(X: NDArray) -> bool:
    """Return whether the rows of `X` (m, n) are square and spatially correlated."""
    n = X.shape[1]
    if n < MIN_IMAGE_FEATURES or isqrt(n) ** 2 != n:
        return False
    X = X[:: len(X) // 250 + 1].astype(float)
    X -= X.mean(axis=0 if len(X) > 1 else None)
    return bool(np.sum(X[:, 1:] * X[:, :-1]) > 0.25 * np.sum(X**2))


def mosaic(images: NDArray, columns: int, pad: int = 1, fill: float = 0.5) -> NDArray:
    """Tile images (m, side * side) row by row into one image.

    A border `pad` pixels wide, of value `fill`, surrounds every tile.
    """
    side = squares(images).shape[-1]
    stride = side + pad  # from one tile to the next
    rows = ceil(len(images) / columns)
    height, width = pad + rows * stride, pad + columns * stride
    canvas = np.full((height, width), float(fill))
    for i, image in enumerate(images):
        row, column = divmod(i, columns)
        top, left = pad + row * stride, pad + column * stride
        tile = image.reshape(side, side)
        canvas[top : top + side, left : left + side] = tile
    return canvas
