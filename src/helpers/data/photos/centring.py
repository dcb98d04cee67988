"""MNIST's two preprocessing steps: size normalisation and centring by mass."""

import numpy as np
from numpy.typing import NDArray


def fit_in_box(ink: NDArray, side: int = 20) -> NDArray:
    """Crop `ink` (h, w) to its bounding box, and resize the longer side to `side`."""
    rows, columns = np.nonzero(ink > 0)
    if len(rows) == 0:
        raise ValueError(f"ink must have a pixel > 0, got a blank {ink.shape} array")
    crop = ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]

    def compute_weights(size: int) -> NDArray:
        """Return the area overlap (new_size, size) of output and input pixels."""
        new_size = max(1, int(size * side / max(crop.shape) + 0.5))
        edges = np.arange(size + 1) * new_size / size  # in output coordinates
        return np.diff(np.clip(edges - np.arange(new_size)[:, None], 0, 1))

    return compute_weights(crop.shape[0]) @ crop @ compute_weights(crop.shape[1]).T


def centre_by_mass(box: NDArray, side: int = 28) -> NDArray:
    """Zero-pad `box` (h, w) to (side, side), with its centre of mass at the centre."""
    if max(box.shape) > side or not box.sum() > 0:
        actual = f"shape {box.shape} and sum {box.sum()}"
        raise ValueError(f"box must fit in {side}x{side} with sum > 0, got {actual}")
    centre = np.indices(box.shape).reshape(2, -1) @ box.ravel() / box.sum()
    corner = np.floor(side / 2 - centre + 0.5)  # within half a pixel of (14, 14)
    top, left = np.clip(corner, 0, side - np.array(box.shape)).astype(int)
    image = np.zeros((side, side), np.float32)
    image[top : top + box.shape[0], left : left + box.shape[1]] = box
    return image
