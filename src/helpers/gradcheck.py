"""Gradient checking by centred differences."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from helpers import require
from helpers.optimize import Objective
from helpers.report import Block, Report

# A block that fails at the first step size may have crossed a non-differentiable point.
STEP_SIZES = (1e-5, 1e-7)
MAX_EXHAUSTIVE_SIZE = 1000  # larger models are checked on a sample of elements


def centred_differences(
    J: Callable[[NDArray], float], theta: NDArray, epsilon: float = 1e-5
) -> NDArray:
    """Estimate dJ/dtheta for a vector theta, one element at a time."""
    gradient = np.zeros(len(theta))
    for i in range(len(theta)):
        step = np.zeros(len(theta))
        step[i] = epsilon
        gradient[i] = (J(theta + step) - J(theta - step)) / (2 * epsilon)
    return gradient


def numerical_gradient(
    J: Callable[[NDArray], float],
    theta: NDArray,
    epsilon: float = 1e-5,
    entries: Iterable[int] | None = None,
) -> NDArray:
    """Estimate dJ/dtheta, with theta's shape, at the flat indices `entries` or at all."""
    theta = np.array(theta, dtype=np.float64)  # a double-precision copy
    shape, flat_theta = theta.shape, theta.ravel()
    indices: slice | NDArray = slice(None)
    if entries is not None:  # normalise negative and duplicate indices
        indices = np.array(sorted({range(theta.size)[i] for i in entries}), int)

    def evaluate_cost(values: NDArray) -> float:
        point = flat_theta.copy()
        point[indices] = values
        return J(point.reshape(shape))

    gradient = np.zeros(theta.size)
    gradient[indices] = centred_differences(evaluate_cost, flat_theta[indices], epsilon)
    return gradient.reshape(shape)


def relative_error(a: NDArray, b: NDArray) -> float:
    """Return ‖a - b‖ / (‖a‖ + ‖b‖): 0 for equal arrays, and at most 1."""
    scale = np.linalg.norm(a) + np.linalg.norm(b)
    return float(np.linalg.norm(a - b) / scale) if scale != 0 else 0.0


def check(
    f: Objective,
    params: Sequence[NDArray],
    *,
    epsilon: float | None = None,
    tolerance: float = 1e-5,
    samples: int = 40,
    seed: int = 0,
    names: Sequence[str] | None = None,
) -> Report:
    """Compare the gradients of f(params) -> (cost, gradients) with centred differences.

    `f` receives float64 copies, so `params` is not modified. A block passes if its
    relative error is below `tolerance`, or its differences are within rounding error.

    With over 1,000 parameters in total, `samples` elements of each block are checked, and
    a directional derivative along a random direction covers the rest. If `epsilon` is
    None, the step size is 1e-5, and a block that fails is retried at 1e-7.
    """
    if isinstance(params, np.ndarray) or len(params) == 0:
        raise ValueError(
            f"params must be a non-empty list of arrays, got {type(params).__name__} of "
            f"shape {np.shape(params)}; for one array, pass [theta]"
        )
    if epsilon is not None and not 0 < epsilon < np.inf:
        raise ValueError(f"epsilon must be a finite number > 0, got {epsilon!r}")
    require.check_nonnegative("tolerance", tolerance)
    require.check_integer("samples", samples)
    base_params = [np.array(p, np.float64) for p in params]
    names = _infer_block_names(base_params) if names is None else names
    if len(names) != len(base_params):
        raise ValueError(f"names must have length {len(base_params)}, got {len(names)}")
    blocks = [Block(name, p.shape) for name, p in zip(names, base_params, strict=True)]
    cost, raw_grads = f([p.copy() for p in base_params])
    grads = [np.array(g, np.float64) for g in raw_grads]
    rng = np.random.default_rng(seed)
    is_exhaustive = sum(p.size for p in base_params) <= MAX_EXHAUSTIVE_SIZE

    for k, (block, p) in enumerate(zip(blocks, base_params, strict=True)):

        def J(value: NDArray, k: int = k) -> float:
            copies = [value if i == k else q.copy() for i, q in enumerate(base_params)]
            return f(copies)[0]

        if len(grads) != len(base_params):
            block.note = f"f must return {len(base_params)} gradients, got {len(grads)}"
        elif grads[k].shape != p.shape:
            block.note = f"gradient must have shape {p.shape}, got {grads[k].shape}"
        elif not (np.isfinite(cost) and np.isfinite(grads[k]).all()):
            block.note = "cost and gradient must be finite, got NaN or infinity"
        elif p.size == 0:
            block.ok = True
        else:
            sample_count = p.size if is_exhaustive else samples
            indices = _sample_indices(grads[k], sample_count, rng)
            for step in STEP_SIZES if epsilon is None else [epsilon]:
                numeric = numerical_gradient(J, p, step, indices)
                _update_block(block, grads[k], numeric, indices, cost, tolerance)
                if block.ok and len(indices) < p.size:
                    index = _locate_mismatch(J, p, grads[k], step, cost, tolerance, rng)
                    if index is not None:
                        # Compare it alone: large sampled elements could mask its error.
                        numeric = numerical_gradient(J, p, step, index)
                        _update_block(block, grads[k], numeric, index, cost, tolerance)
                        block.checked += len(indices)
                if block.ok:
                    break
    return Report(blocks)


def _infer_block_names(params: list[NDArray]) -> list[str]:
    if [p.ndim for p in params] == [2, 1] * (len(params) // 2):
        return [f"{'Wb'[i % 2]}{i // 2 + 1}" for i in range(len(params))]
    return [f"params[{i}]" for i in range(len(params))]


def _sample_indices(
    gradient: NDArray, samples: int, rng: np.random.Generator
) -> NDArray:
    """Return random flat indices, plus the largest elements', since most may be zero."""
    if gradient.size <= samples:
        return np.arange(gradient.size)
    top_count = samples // 4
    order = np.argpartition(-np.abs(gradient.ravel()), top_count)
    random_indices = rng.choice(order[top_count:], samples - top_count, replace=False)
    return np.concatenate([order[:top_count], random_indices])


def _locate_mismatch(
    J: Callable[[NDArray], float],
    p: NDArray,
    gradient: NDArray,
    step: float,
    cost: float,
    tolerance: float,
    rng: np.random.Generator,
) -> NDArray | None:
    """Return a mismatched index (1,) if a random directional derivative is wrong."""
    direction = rng.choice([-1, 1], p.size) * rng.uniform(0.5, 1, p.size)

    def compute_discrepancy(indices: NDArray) -> float:
        v = np.zeros(p.shape)
        v.flat[indices] = direction[indices]
        derivative = (J(p + step * v) - J(p - step * v)) / (2 * step)
        return abs(derivative - np.vdot(gradient, v))

    indices = np.arange(p.size)
    atol = tolerance * np.linalg.norm(gradient) + _estimate_rounding_error(cost)
    if compute_discrepancy(indices) <= atol:
        return None
    while len(indices) > 1:  # bisect towards the larger discrepancy
        indices = max(np.array_split(indices, 2), key=compute_discrepancy)
    return indices


def _estimate_rounding_error(J: float) -> float:
    """Return the error that rounding the cost `J` causes in a difference quotient."""
    # The upper bound prevents a very large cost from masking a wrong gradient.
    return min(8 * float(np.finfo(float).eps) * abs(J) / STEP_SIZES[0], 1e-6)


def _update_block(
    block: Block,
    analytic: NDArray,
    numeric: NDArray,
    indices: NDArray,
    J: float,
    tolerance: float,
) -> None:
    """Record in `block` the comparison of the two gradients at the flat `indices`."""
    a, b = analytic.flat[indices], numeric.flat[indices]
    block.checked = len(indices)
    if not np.isfinite(b).all():
        block.note = "cost must be finite near params, got NaN or infinity"
        return
    differences = np.abs(a - b)
    block.error = relative_error(a, b)
    is_close = block.error < tolerance
    atol = _estimate_rounding_error(J) + 1e-12 * (not a.any())
    block.ok = is_close or bool(differences.max() <= atol)
    block.note = "within rounding error" if block.ok and not is_close else ""
    i = differences.argmax()
    block.worst = tuple(map(int, np.unravel_index(indices[i], block.shape)))
    block.analytic, block.numeric = float(a[i]), float(b[i])
