"""Parameter initialisation."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from helpers import require

SCHEMES = ("zero", "uniform", "glorot", "he")


def initial_weights(
    n_in: int, n_out: int, scheme: str, rng: np.random.Generator, epsilon: float = 0.12
) -> NDArray:
    """Sample one layer's weights, with shape (n_in, n_out)."""
    shape = (n_in, n_out)
    if scheme == "zero":
        return np.zeros(shape)
    if scheme == "he":  # variance 2 / n_in
        return rng.normal(0, np.sqrt(2 / n_in), shape)
    if scheme == "glorot":  # variance 2 / (n_in + n_out)
        limit = np.sqrt(6 / (n_in + n_out))
        return rng.uniform(-limit, limit, shape)
    if scheme == "uniform":
        return rng.uniform(-epsilon, epsilon, shape)
    raise ValueError(f"scheme must be zero, uniform, glorot or he, got {scheme!r}")


def draw_params(
    sizes: Sequence[int], scheme: str, seed: int = 0, epsilon: float = 0.12
) -> list[NDArray]:
    """Return [W1, b1, W2, b2, ...], with sampled weights and zero biases."""
    rng = np.random.default_rng(seed)
    params = []
    for n_in, n_out in pairwise(sizes):
        W = initial_weights(n_in, n_out, scheme, rng, epsilon)
        params += [W, np.zeros(n_out)]
    return params


def initial_params(
    sizes: Sequence[int], scheme: str = "uniform", seed: int = 0, epsilon: float = 0.12
) -> list[NDArray]:
    """Return [W1, b1, W2, b2, ...] for layer widths such as (400, 25, 10).

    Equivalent to `draw_params`, but validates `epsilon`.
    """
    require.check_nonnegative("epsilon", epsilon)
    return draw_params(sizes, scheme, seed, epsilon)
