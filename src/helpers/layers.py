"""Network layers and a forward pass. `autodiff` computes their gradients.

`params` is [F1, b1, ..., W, b]: a convolution for each of `strides`, then dense layers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.autodiff import Node, activate, grad, value
from helpers.backprop import output_loss
from helpers.convolution import convolve
from helpers.data.digits import squares

DropoutFunction = Callable[[Node], Node]


def dropout(A: Any, rate: float, rng: np.random.Generator) -> Any:
    """Zero each element of A with probability `rate`, and rescale the rest."""
    mask = rng.random(value(A).shape, np.float32) >= rate
    return A * (mask / np.float32(1 - rate))


def normalise(Z: Any) -> Any:
    """Standardise each row of Z (m, n) to mean 0 and standard deviation 1."""
    n = value(Z).shape[1]
    centred = Z - Z.sum(axis=1, keepdims=True) / n
    variance = (centred**2).sum(axis=1, keepdims=True) / n
    return centred / (variance + 1e-5) ** 0.5


def forward(
    params: Sequence[Any],
    X: NDArray,
    activation: str = "relu",
    strides: Sequence[int] = (),
    drop: DropoutFunction | None = None,
) -> tuple[list[Node], Any]:
    """Return each convolution's feature maps and the scores Z (m, K) for X (m, n).

    `drop` is applied to each dense hidden layer's activations.
    """
    *hidden_layers, (W_out, b_out) = zip(params[::2], params[1::2], strict=True)
    A: Any = squares(X)[..., None] if strides else X
    feature_maps = []
    for (F, b), stride in zip(hidden_layers, strides, strict=False):
        A = activate(convolve(A, F, stride) + b, activation)
        feature_maps.append(A)
    A = A.reshape(len(X), -1)
    for W, b in hidden_layers[len(strides) :]:
        A = activate(A @ W + b, activation)
        A = drop(A) if drop else A
    return feature_maps, A @ W_out + b_out


def cost_and_gradients(
    params: list[NDArray],
    X: NDArray,
    y: NDArray,
    lam: float = 0.0,
    activation: str = "relu",
    output: str = "softmax",
    strides: Sequence[int] = (),
    drop: DropoutFunction | None = None,
) -> tuple[float, list[NDArray]]:
    """Compute the cost and gradients as `backprop` does, using `autodiff.grad`."""
    nodes = [Node(p) for p in params]
    _, Z = forward(nodes, X, activation, strides, drop)
    loss, delta = output_loss(Z.value, y, output)
    J = Node(loss, (Z, lambda g: g * delta))
    if lam > 0:
        J = J + lam / (2 * len(X)) * sum((W * W).sum() for W in nodes[::2])
    return float(J.value), grad(J, nodes)
