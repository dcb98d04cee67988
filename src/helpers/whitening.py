"""Preconditioned L-BFGS for logistic regression.

Neighbouring pixels are strongly correlated, so the cost is ill-conditioned and L-BFGS
needs thousands of iterations. With the Cholesky factorisation H = L Lᵀ of the Hessian, the
cost is well-conditioned in the coordinates u = Lᵀ theta. H depends on theta, so it is
recomputed between short rounds of L-BFGS.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from helpers import optimize
from helpers.history import History
from helpers.parallel import limit_blas_threads
from helpers.progress import create_progress_bar
from helpers.units import sigmoid

CostFunction = Callable[[NDArray, NDArray, NDArray, float], tuple[float, NDArray]]

MAX_ROUNDS = 30
ITERATIONS_PER_ROUND = 12
DAMPING = 1e-10  # added to the Hessian's diagonal if lam = 0, to bound the step size
TOLERANCE = 5e-8  # on the estimated optimality gap, relative to the cost


def converge(
    cost: CostFunction, X: NDArray, Y: NDArray, lam: float
) -> tuple[NDArray, History]:
    """Minimise cost(Theta, X, Y, lam) over Theta (n + 1, K)."""
    import scipy.linalg  # noqa: F401  (loads the BLAS that `limit_blas_threads` limits)

    # With a weak penalty, the smallest curvatures are below float32's resolution.
    dtype = np.float32 if lam / len(X) >= 1e-6 else np.float64
    X, Y = X.astype(dtype, copy=False), Y.astype(dtype, copy=False)
    Theta = np.zeros((X.shape[1], Y.shape[1]))
    history = History(status="not converged", message="iteration limit reached")
    with limit_blas_threads(), create_progress_bar(None, "rounds") as bar:
        for _ in range(MAX_ROUNDS):
            Theta, costs, gap = _run_round(cost, Theta, X, Y, lam)
            history.cost += costs
            bar.update()
            # `gap` relies on the round's initial Hessian, so it needs a small decrease.
            if gap < TOLERANCE * costs[-1] and costs[0] < 1.01 * costs[-1]:
                history.status = "converged"
                history.message = f"estimated relative optimality gap < {TOLERANCE:g}"
                break
    return Theta, history


def _run_round(
    cost: CostFunction, initial_Theta: NDArray, X: NDArray, Y: NDArray, lam: float
) -> tuple[NDArray, list[float], float]:
    """Return the new Theta, the cost per iteration, and Newton's optimality gap estimate."""
    from scipy.linalg import get_blas_funcs

    if initial_Theta.any():
        h = sigmoid(X @ initial_Theta.astype(X.dtype))
        factors = [_factorise_hessian(X, weights, lam) for weights in (h * (1 - h)).T]
    else:  # all classifiers share one Hessian; h(1 - h) soon drops from 1/4 to about 0.03
        weights = np.full(len(X), 0.03, X.dtype)
        factors = [_factorise_hessian(X, weights, lam)] * Y.shape[1]
    trsv = get_blas_funcs("trsv", [X])

    def solve_triangular(rows: NDArray, transpose: bool) -> NDArray:
        pairs = zip(factors, rows.astype(X.dtype), strict=True)
        return np.array([trsv(L, v, lower=True, trans=transpose) for L, v in pairs])

    best_Theta, best_gradient = initial_Theta, np.zeros_like(initial_Theta)
    best_cost = gap = np.inf
    rounding_error = 8 * float(np.finfo(X.dtype).eps)

    def compute_whitened_cost(params: list[NDArray]) -> tuple[float, list[NDArray]]:
        nonlocal best_Theta, best_gradient, best_cost, gap
        Theta = initial_Theta + solve_triangular(params[0], transpose=True).T
        J, gradient = cost(Theta.astype(X.dtype, order="C"), X, Y, lam)
        J = float(J)
        # Near the minimum, changes in J are below its rounding error. Integrate the
        # gradient along the step by the trapezoidal rule instead.
        if abs(J - best_cost) < rounding_error * J:
            J = (
                best_cost
                + float(np.vdot(Theta - best_Theta, gradient + best_gradient)) / 2
            )
        u_gradient = solve_triangular(gradient.T, transpose=False).astype(float)
        if best_cost > J:
            best_Theta, best_gradient = Theta, gradient
            best_cost, gap = J, np.vdot(u_gradient, u_gradient) / 2
        if gap < TOLERANCE * best_cost:
            u_gradient *= 0  # a zero gradient terminates L-BFGS
        return J, [u_gradient]

    u = [np.zeros(initial_Theta.T.shape)]
    _, history = optimize.minimize(
        compute_whitened_cost, u, iterations=ITERATIONS_PER_ROUND, ftol=0, gtol=0
    )
    return best_Theta, history.cost or [best_cost], gap


def _factorise_hessian(X: NDArray, weights: NDArray, lam: float) -> NDArray:
    """Return the Cholesky factor of one classifier's Hessian, given weights h(1 - h)."""
    from scipy.linalg import cholesky, get_blas_funcs

    m, n = X.shape
    rows = np.flatnonzero(weights > 0.1 * weights.mean())  # the others are negligible
    A = X[rows]
    A *= np.sqrt(weights[rows, None] / m)
    H = get_blas_funcs("syrk", [A])(1, A.T, lower=True)
    eps = np.finfo(X.dtype).eps
    diagonal = np.einsum("ii->i", H)
    diagonal += n * eps * diagonal + eps**2  # keeps H positive definite after rounding
    diagonal[1:] += lam / m
    diagonal += 0 if lam else DAMPING
    return cholesky(H, lower=True, overwrite_a=True, check_finite=False)
