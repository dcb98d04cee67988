"""Seven losses as Theano expressions, and two cross-entropies of logits for training.

Each takes `(output, target)`, as symbolic variables or arrays, and returns a symbolic
scalar. `evaluate` computes its value and gradient.
"""

import numpy as np
import pytensor as theano
import pytensor.tensor as T
from numpy.typing import ArrayLike, NDArray

from helpers.backend import MODE
from helpers.backend.target_validation import Loss, Tensor, as_tensor, validate_targets


@validate_targets("labels")
def categorical_crossentropy(output: Tensor, target: Tensor) -> Tensor:
    """Return the mean cross-entropy of probabilities (m, K) and labels (m,)."""
    return -T.mean(T.log(output[T.arange(target.shape[0]), target]))


@validate_targets("probabilities")
def binary_crossentropy(output: Tensor, target: Tensor) -> Tensor:
    """Return the mean cross-entropy of outputs in (0, 1) and targets 0 or 1."""
    return -T.mean(target * T.log(output) + (1 - target) * T.log(1 - output))


@validate_targets("numbers")
def mean_squared_error(output: Tensor, target: Tensor) -> Tensor:
    """Return the mean squared difference of two arrays of the same shape."""
    return T.mean((output - target) ** 2)


@validate_targets("numbers")
def mean_absolute_error(output: Tensor, target: Tensor) -> Tensor:
    """Return the mean absolute difference of two arrays of the same shape."""
    return T.mean(abs(output - target))


@validate_targets("numbers")
def smooth_l1(output: Tensor, target: Tensor, sigma: float = 1.0) -> Tensor:
    """Return the smooth L1 loss of (m, K) arrays: the mean of the row sums."""
    if not sigma > 0:
        raise ValueError(f"sigma must be > 0, got {sigma}")
    d = abs(output - target)
    losses = T.switch(d < 1 / sigma, 0.5 * sigma * d**2, d - 0.5 / sigma)
    return T.sum(losses) / output.shape[0]


@validate_targets("signs")
def hinge(output: Tensor, target: Tensor) -> Tensor:
    """Return the mean hinge loss of raw scores and targets -1 or +1."""
    return T.mean(T.maximum(0, 1 - target * output))


@validate_targets("signs")
def squared_hinge(output: Tensor, target: Tensor) -> Tensor:
    """Return the mean squared hinge loss of raw scores and targets -1 or +1."""
    return T.mean(T.maximum(0, 1 - target * output) ** 2)


@validate_targets("labels")
def softmax_crossentropy(z: Tensor, y: Tensor) -> Tensor:
    """Return the mean cross-entropy of scores z (B, K) and labels y (B,)."""
    z = z - z.max(axis=1, keepdims=True)  # prevents overflow in exp
    label_scores = z[T.arange(y.shape[0]), y]
    return T.mean(T.log(T.exp(z).sum(axis=1)) - label_scores)


@validate_targets("probabilities")
def sigmoid_crossentropy(z: Tensor, y: Tensor) -> Tensor:
    """Return the mean binary cross-entropy of scores z and targets y of 0 or 1."""
    return T.mean(y * T.softplus(-z) + (1 - y) * T.softplus(z))


def evaluate(
    loss: Loss, output: ArrayLike, target: ArrayLike, **options: float
) -> tuple[float, NDArray]:
    """Compute `loss` and its gradient with respect to `output`, in float64."""
    array = as_tensor("output", np.asarray(output, float)).data
    output_variable = T.tensor("output", dtype="float64", shape=(None,) * array.ndim)
    loss_graph = loss(output_variable, target, **options)
    outputs = [loss_graph, theano.grad(loss_graph, output_variable)]
    compute_loss = theano.function([output_variable], outputs, mode=MODE)
    try:
        loss_value, gradient = compute_loss(array)
    except ValueError as error:  # omit the graph dump that Theano appends
        raise ValueError(str(error).splitlines()[0]) from None
    return float(loss_value), np.array(gradient)
