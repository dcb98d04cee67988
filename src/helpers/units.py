"""Activation functions and softmax, in NumPy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Function = Callable[[NDArray], NDArray]


def sigmoid(z: NDArray) -> NDArray:
    """Compute 1 / (1 + exp(-z)) elementwise, without overflow."""
    return np.exp(np.minimum(z, 0)) / (1 + np.exp(-np.abs(z)))


def softplus(z: NDArray) -> NDArray:
    """Compute log(1 + exp(z)) elementwise, without overflow."""
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def relu(z: NDArray) -> NDArray:
    """Compute max(z, 0) elementwise."""
    return np.maximum(z, 0)


def softmax(z: NDArray) -> NDArray:
    """Convert scores (m, K) to probabilities (m, K) whose rows sum to one."""
    e = np.exp(z - z.max(axis=-1, keepdims=True))  # the largest exponent is now 0
    return e / e.sum(axis=-1, keepdims=True)


def log_softmax(z: NDArray) -> NDArray:
    """Compute log(softmax(z)), finite even where a probability underflows to 0."""
    z = z - z.max(axis=-1, keepdims=True)
    return z - np.log(np.exp(z).sum(axis=-1, keepdims=True))


# Each activation g, with its derivative g'(z) written in terms of a = g(z).
ACTIVATIONS: dict[str, tuple[Function, Function]] = {
    "sigmoid": (sigmoid, lambda a: a * (1 - a)),
    "tanh": (np.tanh, lambda a: 1 - a**2),
    "relu": (relu, lambda a: a > 0),
}
