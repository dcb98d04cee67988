"""Regularised logistic regression, and one-vs-all multiclass classification."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers import optimize, require, whitening
from helpers.backprop import one_hot
from helpers.data.digits import Digits
from helpers.diagnostics import flag_failed_training
from helpers.history import History
from helpers.model import Model
from helpers.parallel import parallelise_cost
from helpers.training_arguments import check_training_set
from helpers.units import sigmoid, softplus


def add_ones(images: NDArray) -> NDArray:
    """Prepend a column of ones to images (m, n), giving X (m, n + 1)."""
    return np.hstack([np.ones_like(images[:, :1]), images])


def cost_and_gradient(
    theta: NDArray, X: NDArray, y: NDArray, lam: float
) -> tuple[float, NDArray]:
    """Return the cost and gradient of theta (n + 1,) on X (m, n + 1) and y (m,).

    If theta and y have K columns, the cost is summed over K classifiers.
    """
    m = len(X)
    z = X @ theta
    # -log h where y is 1, and -log(1 - h) where y is 0
    losses = y * softplus(-z) + (1 - y) * softplus(z)
    penalty = lam / (2 * m) * np.sum(theta[1:] ** 2)
    J = np.sum(losses) / m + penalty
    gradient = X.T @ (sigmoid(z) - y) / m
    gradient[1:] += lam / m * theta[1:]  # the bias theta[0] is not penalised
    return J, gradient


def predict(Theta: NDArray, X: NDArray) -> NDArray:
    """Return the top-scoring column of Theta (n + 1, K) per row of X (m, n + 1)."""
    return np.argmax(X @ Theta, axis=1)


def cost(
    theta: ArrayLike, X: ArrayLike, y: ArrayLike, lam: float
) -> tuple[float, NDArray]:
    """Return one classifier's regularised cost, and its gradient shaped like theta.

    X (m, n + 1) includes the column of ones, y (m,) is 0 or 1, and theta[0] is not
    penalised.
    """
    features = require.check_matrix("X", X).astype(float, copy=False)
    m, n = features.shape
    if np.shape(theta) not in [(n,), (n, 1)]:
        raise ValueError(
            f"theta must have shape ({n},) to match the columns of X, got {np.shape(theta)}"
        )
    vector = require.check_matrix("theta", np.reshape(theta, (n, 1)))[:, 0]
    targets = require.check_labels("y", y, m, classes=2)
    require.check_nonnegative("lam", lam)
    J, gradient = cost_and_gradient(vector.astype(float), features, targets, lam)
    return float(J), gradient.reshape(np.shape(theta))


def train(
    train: Digits,
    *,
    classes: int = 10,
    lam: float = 1.0,
    cg_iterations: int | None = None,
) -> Model:
    """Train one binary classifier per class by minimising their summed cost.

    `model.history` has the convergence status and the summed cost per iteration. With
    `lam=0` there may be no minimum; the status is then "not converged".

    `cg_iterations=50` reproduces the course instead: at most that many conjugate-gradient
    iterations per classifier.
    """
    images, labels, statistics = check_training_set(train, classes)
    require.check_nonnegative("lam", lam)
    X, Y = add_ones(images), one_hot(labels, classes).astype(np.float32)
    if cg_iterations is None:
        Theta, history = _fit_jointly(X, Y, float(lam))
    else:
        require.check_integer("cg_iterations", cg_iterations)
        Theta, history = _fit_separately(X.astype(float), Y, lam, cg_iterations)
    if lam == 0:
        separable_classes = np.flatnonzero(((X @ Theta > 0) == Y).all(axis=0)).tolist()
        if separable_classes:
            history.status = "not converged"
            history.message = (
                f"the cost has no minimum with lam=0, because classes {separable_classes} "
                "are linearly separable from the rest; pass lam > 0"
            )
    model = replace(as_model(Theta, history), scale=statistics)
    return flag_failed_training(model, images, labels)


def as_model(Theta: NDArray, history: History | None = None) -> Model:
    """Return the Model whose K classifiers are the columns of Theta (n + 1, K)."""
    params = [Theta[1:].copy(), Theta[0].copy()]
    return Model(params, output="sigmoid", history=history or History())


def _compute_list_cost(
    params: list[NDArray], *args: Any
) -> tuple[float, list[NDArray]]:
    """Adapt `cost_and_gradient` to the list interface: [theta] -> (J, [gradient])."""
    J, gradient = cost_and_gradient(params[0], *args)
    return J, [gradient]


def _fit_jointly(X: NDArray, Y: NDArray, lam: float) -> tuple[NDArray, History]:
    def compute_cost(Theta: NDArray, *args: Any) -> tuple[float, NDArray]:
        J, [gradient] = compute_parallel_cost([Theta], *args)
        return J, gradient

    with parallelise_cost(_compute_list_cost) as compute_parallel_cost:
        return whitening.converge(compute_cost, X, Y, lam)


def _fit_separately(
    X: NDArray, Y: NDArray, lam: float, iterations: int
) -> tuple[NDArray, History]:
    def fit_classifier(y: NDArray) -> tuple[NDArray, History]:
        def compute_cost(params: list[NDArray]) -> tuple[float, list[NDArray]]:
            return _compute_list_cost(params, X, y, lam)

        initial_params = [np.zeros(X.shape[1])]
        params, history = optimize.minimize(
            compute_cost, initial_params, "CG", iterations
        )
        history.cost = history.cost or [compute_cost(params)[0]]
        return params[0], history

    thetas, histories = zip(*map(fit_classifier, Y.T), strict=True)
    max_length = max(len(h.cost) for h in histories)
    costs = [np.pad(h.cost, (0, max_length - len(h.cost)), "edge") for h in histories]
    converged_count, K = sum(h.converged for h in histories), len(histories)
    return np.column_stack(thetas), History(
        cost=np.sum(costs, axis=0).tolist(),
        status="converged" if converged_count == K else "not converged",
        message=f"{converged_count} of {K} classifiers converged in {iterations} iterations",
    )
