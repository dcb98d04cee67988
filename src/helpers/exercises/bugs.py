"""Backpropagation for a sigmoid network, with common bugs.

Each function takes (params, X, y, lam) and returns [dW1, db1, dW2, db2, ...]. Chapter 8
injects these bugs, and chapter 7's checker diagnoses them.
"""

from collections.abc import Callable

from numpy.typing import NDArray

from helpers import require
from helpers.backprop import backward, cost_and_gradients, forward, output_loss
from helpers.exercises.predicates import Arrays

GradientFunction = Callable[[Arrays, NDArray, NDArray, float], Arrays]


def compute_gradients(params: Arrays, X: NDArray, y: NDArray, lam: float) -> Arrays:
    """Return the correct gradients."""
    return cost_and_gradients(params, X, y, lam)[1]


def scale_gradients(
    params: Arrays,
    X: NDArray,
    y: NDArray,
    lam: float,
    weight_factor: float = 1,
    bias_factor: float = 1,
) -> Arrays:
    """Scale the loss's weight and bias gradients, then add the penalty's gradient."""
    grads = compute_gradients(params, X, y, 0)
    grads = [g * (weight_factor if g.ndim == 2 else bias_factor) for g in grads]
    return _add_penalty(grads, params, lam / len(X))


def build_backprop(
    propagate_delta: Callable[[NDArray, NDArray, NDArray], NDArray],
    adjust_delta: Callable[[NDArray, NDArray], NDArray] = lambda delta, Z: delta,
) -> GradientFunction:
    """Return backpropagation with hidden deltas `propagate_delta(delta, W, A)`.

    `adjust_delta(delta, Z)` replaces the output delta.
    """

    def backpropagate(params: Arrays, X: NDArray, y: NDArray, lam: float) -> Arrays:
        A, Z = forward(params, X)
        delta = adjust_delta(output_loss(Z, y)[1], Z)
        grads: Arrays = []
        for layer in reversed(range(len(A))):
            grads = backward([], [A[layer]], delta) + grads  # this layer only
            if layer > 0:
                delta = propagate_delta(delta, params[2 * layer], A[layer])
        return _add_penalty(grads, params, lam / len(X))

    return backpropagate


def penalise_biases(params: Arrays, X: NDArray, y: NDArray, lam: float) -> Arrays:
    """Add the penalty's gradient to the biases as well as the weights."""
    grads = compute_gradients(params, X, y, 0)
    return [g + lam / len(X) * p for g, p in zip(grads, params, strict=True)]


def scale_by_batch_size(weight_power: int, bias_power: int) -> GradientFunction:
    """Return backpropagation whose loss gradients are multiplied by these powers of m."""
    return lambda params, X, y, lam: scale_gradients(
        params, X, y, lam, len(X) ** weight_power, len(X) ** bias_power
    )


def negate_delta(params: Arrays, X: NDArray, y: NDArray, lam: float) -> Arrays:
    """Use (Y - P) / m as the output delta."""
    return scale_gradients(params, X, y, lam, -1, -1)


def transpose_square_blocks(
    params: Arrays, X: NDArray, y: NDArray, lam: float
) -> Arrays:
    """Transpose the gradient of each square weight matrix."""
    grads = [
        g.T if g.shape == g.T.shape else g for g in compute_gradients(params, X, y, 0)
    ]
    return _add_penalty(grads, params, lam / len(X))


def perturb_first_bias(params: Arrays, X: NDArray, y: NDArray, lam: float) -> Arrays:
    """Scale the first bias vector's gradient by 1.01."""
    dW1, db1, *other_grads = compute_gradients(params, X, y, lam)
    return [dW1, 1.01 * db1, *other_grads]


omit_derivative = build_backprop(lambda delta, W, A: delta @ W.T)

BUGS: dict[str, GradientFunction] = {
    "none": compute_gradients,
    "penalised bias": penalise_biases,
    "missing 1/m": scale_by_batch_size(1, 1),
    "missing slope": omit_derivative,
    "flipped sign": negate_delta,
    "transposed block": transpose_square_blocks,
    "1% in one bias": perturb_first_bias,
}


def planted(bug: str) -> Callable[..., tuple[float, Arrays]]:
    """Return a `cost_and_gradients(params, X, y, lam)` with `bug` in its gradients.

    `bug` is a key of `BUGS`. The cost is always correct.
    """
    require.check_choice("bug", bug, BUGS)

    def compute_cost_and_gradients(
        params: Arrays, X: NDArray, y: NDArray, lam: float = 0.0
    ) -> tuple[float, Arrays]:
        return cost_and_gradients(params, X, y, lam)[0], BUGS[bug](params, X, y, lam)

    return compute_cost_and_gradients


def _add_penalty(grads: Arrays, params: Arrays, coefficient: float) -> Arrays:
    pairs = zip(grads, params, strict=True)
    return [g + coefficient * p if p.ndim == 2 else g for g, p in pairs]
