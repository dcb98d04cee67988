"""Optimisation: minibatch descent, early stopping, momentum, Adam and SciPy's methods."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from math import ceil, inf

import numpy as np
from numpy.typing import NDArray

from helpers import require
from helpers.history import History
from helpers.metrics import Validator
from helpers.parallel import limit_blas_threads
from helpers.progress import create_progress_bar

Objective = Callable[[list[NDArray]], tuple[float, list[NDArray]]]

DIVERGENCE_THRESHOLD = 1e6  # for comparison, a random classifier's cost is about 2


def minibatches(
    m: int, batch_size: int, epochs: int = 1, rng: np.random.Generator | None = None
) -> Iterator[NDArray]:
    """Yield each batch's row indices. With `rng`, reshuffle at every epoch."""
    for _ in range(epochs):
        order = np.arange(m) if rng is None else rng.permutation(m)
        for start in range(0, m, batch_size):
            yield order[start : start + batch_size]  # the last may be smaller


def extend_patience(patience: float, t: int, error: float, best_error: float) -> float:
    """Raise patience to 2t if the error at iteration t improves by over 0.5%."""
    return max(patience, 2 * t) if error < 0.995 * best_error else patience


def keep_best(
    step: Callable[[NDArray], object],
    batches: Iterable[NDArray],
    get_params: Callable[[], list[NDArray]],
    error_of: Callable[[list[NDArray]], float],
    every: int,
    patience: float,
) -> list[NDArray]:
    """Run `step` on batches until t reaches `patience`. Return the best parameters."""
    best_params, best_error = get_params(), np.inf
    for t, rows in enumerate(batches, start=1):
        step(rows)
        if t >= patience:
            break
        if t % every == 0:
            error = error_of(get_params())
            patience = extend_patience(patience, t, error, best_error)
            if error < best_error:
                best_params, best_error = get_params(), error
    return best_params


def descend(
    step: Callable[[NDArray, int], float],
    get_params: Callable[[], list[NDArray]],
    m: int,
    *,
    epochs: int,
    batch_size: int,
    rng: np.random.Generator | None = None,
    validate: Validator | None = None,
    every: int | None = None,
    patience: int | None = None,
    ahead: Callable[[list[NDArray], int], None] | None = None,
) -> tuple[list[NDArray], History]:
    """Call `step(rows, t)` on every minibatch t = 1, 2, ... of m examples.

    This wraps `keep_best` with a history, a progress bar and divergence detection.

    `step` updates the parameters and returns the batch's cost. `get_params` returns a
    copy of them. `validate(params)` returns (loss, error), and is called once per epoch,
    or at intervals of `every` iterations. Returns the final parameters, or with
    `patience` the best, and the history.

    `ahead(batches, t)` receives the batches from t up to the next validation or the end of
    the epoch. The parameters are not read in between, so it may run those steps at once.
    """
    history = History(batches_per_epoch=ceil(m / batch_size))
    step_count = epochs * history.batches_per_epoch
    every = every or history.batches_per_epoch
    last_params = get_params()

    def take_step(rows: NDArray) -> None:
        t = len(history.cost) + 1
        J = float(step(rows, t))
        if blown_up(J, get_params() if t % every == 0 or t == step_count else []):
            history.status = "diverged"
        else:
            history.cost.append(J)
            bar.update()

    def compute_error(params: list[NDArray]) -> float:
        nonlocal last_params
        if history.diverged:
            return inf
        last_params = params
        if validate:
            history.record(len(history.cost), *validate(params))
        return history.valid_error[-1] if validate else inf

    def iterate_batches() -> Iterator[NDArray]:
        """Yield batches until divergence, passing each chunk to `ahead` first."""
        batches = minibatches(m, batch_size, epochs, rng)
        while not history.diverged and (t := len(history.cost)) < step_count:
            chunk_size = min(n - t % n for n in (every, history.batches_per_epoch))
            chunk = list(islice(batches, chunk_size))
            if ahead:
                ahead(chunk, t + 1)
            yield from takewhile(lambda _: not history.diverged, chunk)

    min_steps = max(patience, 2 * every + 1) if patience else inf  # >= 2 validations
    with create_progress_bar(step_count, "batches") as bar, np.errstate(all="ignore"):
        best_params = keep_best(
            take_step, iterate_batches(), get_params, compute_error, every, min_steps
        )
        if len(history.cost) == step_count and step_count % every:
            compute_error(get_params())  # the final step is always validated
    if not (patience and history.checked_at):
        return last_params, history
    history.best = history.checked_at[np.argmin(history.valid_error)]
    if history.checked_at[-1] < step_count and not history.diverged:
        history.status = "stopped early"
    return last_params if history.best == step_count else best_params, history


def blown_up(J: float, params: list[NDArray]) -> bool:
    """Return whether the cost or any parameter's magnitude is NaN or at least 1e6."""
    limit = DIVERGENCE_THRESHOLD
    return not (limit > J and all(np.abs(p).max() < limit for p in params))


def check_settings(
    learning_rate: float,
    lam: float,
    epochs: int,
    batch_size: int,
    patience: int | None,
    every: int | None,
    validating: bool,
) -> None:
    """Raise ValueError for hyperparameters that are invalid for `descend`."""
    require.check_nonnegative("learning_rate", learning_rate)
    require.check_nonnegative("lam", lam)
    require.check_integer("epochs", epochs, minimum=0)
    require.check_integer("batch_size", batch_size)
    if every is not None:
        require.check_integer("validate_every", every)
    if patience is not None:
        require.check_integer("patience", patience)
        if not validating:
            raise ValueError(
                f"patience={patience} requires a validation set; pass valid"
            )


def momentum_update(p: NDArray, v: NDArray, g: NDArray, eta: float, mu: float) -> None:
    """Update velocity v with gradient g, then parameter p with v, in place."""
    v *= mu
    v += g
    p -= eta * v


def adam_update(
    p: NDArray, v: NDArray, s: NDArray, g: NDArray, eta: float, t: int
) -> None:
    """Update the moments v and s, then p, in place, for step t = 1, 2, ..."""
    beta1, beta2 = 0.9, 0.999
    v += (1 - beta1) * (g - v)  # moving average of g
    s += (1 - beta2) * (g * g - s)  # moving average of g squared
    v_hat = v / (1 - beta1**t)  # correct the bias from starting at zero
    s_hat = s / (1 - beta2**t)
    p -= eta * v_hat / (np.sqrt(s_hat) + 1e-8)


def decay_weights(W: NDArray, eta: float, weight_decay: float) -> None:
    """Scale W towards zero in place, independently of its gradient."""
    W *= 1 - eta * weight_decay


def unroll(params: list[NDArray]) -> NDArray:
    """Flatten a list of arrays and concatenate them into one vector."""
    return np.concatenate([p.ravel() for p in params])


def roll(theta: NDArray, shapes: list[tuple[int, ...]]) -> list[NDArray]:
    """Invert `unroll`: split the vector theta into arrays of the given shapes."""
    offsets = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
    chunks = np.split(theta, offsets[:-1])
    return [p.reshape(shape) for p, shape in zip(chunks, shapes, strict=True)]


def minimize(
    f: Objective,
    params: list[NDArray],
    method: str = "L-BFGS-B",
    iterations: int = 100,
    **options: float,
) -> tuple[list[NDArray], History]:
    """Minimise f(params) -> (cost, gradients) with `scipy.optimize.minimize`."""
    import scipy.optimize

    require.check_choice("method", method, ("CG", "L-BFGS-B"))
    require.check_integer("iterations", iterations)
    shapes = [p.shape for p in params]
    history = History()

    def compute_flat_cost(theta: NDArray) -> tuple[float, NDArray]:
        J, grads = f(roll(theta, shapes))
        return J, unroll(grads)

    def record_cost(intermediate_result: scipy.optimize.OptimizeResult) -> None:
        history.cost.append(float(intermediate_result.fun))
        bar.update()

    # NumPy's and SciPy's thread pools contend here: one thread is faster than two.
    with create_progress_bar(iterations, "iterations") as bar, limit_blas_threads():
        result = scipy.optimize.minimize(
            compute_flat_cost,
            unroll(params),
            jac=True,
            method=method,
            callback=record_cost,
            options={"maxiter": iterations, **options},
        )
    history.status = "converged" if result.success else "not converged"
    history.message = result.message
    return roll(result.x, shapes), history
