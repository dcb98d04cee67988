"""Two-class data sets in about [-1, 1]², and the grid on which the playground plots."""

import numpy as np
from numpy.typing import NDArray

from helpers.data import Digits

AXIS_LIMIT = 1.3  # the plot covers [-AXIS_LIMIT, AXIS_LIMIT] on both axes
GRID_SIZE = 48  # pixels per side


def generate_points(
    dataset_name: str, m: int, noise: float, rng: np.random.Generator
) -> Digits:
    """Return points (m, 2) and labels (m,). `noise` is a Gaussian standard deviation."""
    y = np.arange(m) % 2
    sign, t = 2 * y - 1, rng.random(m)
    if dataset_name == "blobs":
        X = 0.45 * sign[:, None] + rng.normal(0, 0.2, (m, 2))
    elif dataset_name == "xor":
        quadrant = rng.choice([-1, 1], m)
        X = rng.uniform(0.05, 1, (m, 2)) * np.column_stack([quadrant, -quadrant * sign])
    elif dataset_name == "circles":
        radius = np.where(y, 0.45 * t**0.5, 0.7 + 0.3 * t)
        X = _convert_to_cartesian(radius, rng.uniform(0, 2 * np.pi, m))
    else:  # two spirals of 1.5 turns
        X = _convert_to_cartesian(0.1 + t**0.7, 3 * np.pi * t**0.7 + np.pi * y)
    return Digits((X + rng.normal(0, noise, (m, 2))).astype(np.float32), y)


def create_grid() -> NDArray:
    """Return the pixel centres (GRID_SIZE², 2), in row-major order from the top left."""
    indices = np.arange(GRID_SIZE, dtype=np.float32)
    centres = AXIS_LIMIT * (2 * indices + 1 - GRID_SIZE) / GRID_SIZE
    return np.stack(np.meshgrid(centres, -centres), axis=-1).reshape(-1, 2)


def upsample_grid(values: NDArray, factor: int = 4) -> NDArray:
    """Interpolate `values` (GRID_SIZE²,) bilinearly, by `factor` along each axis."""
    indices = np.arange(GRID_SIZE * factor)
    centres = ((indices + 0.5) / factor - 0.5).clip(0, GRID_SIZE - 1)
    weights = np.maximum(1 - np.abs(centres[:, None] - np.arange(GRID_SIZE)), 0)
    return (weights @ values.reshape(GRID_SIZE, GRID_SIZE) @ weights.T).ravel()


def _convert_to_cartesian(radius: NDArray, angle: NDArray) -> NDArray:
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
