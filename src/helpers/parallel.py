"""Data parallelism over two threads, for costs that multithreaded BLAS does not speed up."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any

from numpy.typing import NDArray

CostFunction = Callable[..., tuple[float, Any]]

MIN_EXAMPLES_PER_THREAD = 32


@cache
def _get_threadpool_controller(is_scipy_loaded: bool) -> Any:
    """Return a controller for the loaded BLAS libraries. The argument is the cache key."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Return a context in which NumPy's and SciPy's BLAS use one thread."""
    controller = _get_threadpool_controller("scipy.linalg" in sys.modules)
    return controller.limit(limits=1, user_api="blas")


@contextmanager
def parallelise_cost(cost: CostFunction) -> Iterator[CostFunction]:
    """Wrap cost(params, X, y, lam, ...) -> (J, gradients): one thread for each half of X.

    J must be a mean loss plus a penalty of lam / (2m). The result does not depend on the
    number of cores.
    """

    def compute_cost(
        params: Any, X: NDArray, y: NDArray, lam: float, *args: Any
    ) -> Any:
        half = len(X) // 2
        if half < MIN_EXAMPLES_PER_THREAD:
            return cost(params, X, y, lam, *args)
        w = half / len(X)  # the first half's weight in the mean
        context = copy_context()  # propagates np.errstate
        future = pool.submit(
            context.run, cost, params, X[:half], y[:half], w * lam, *args
        )
        J2, grads2 = cost(params, X[half:], y[half:], (1 - w) * lam, *args)
        J1, grads1 = future.result()
        grads = [g2 + w * (g1 - g2) for g1, g2 in zip(grads1, grads2, strict=True)]
        return J2 + w * (J1 - J2), grads

    if sys.platform == "emscripten":  # Pyodide has no threads
        yield cost
        return
    with limit_blas_threads(), ThreadPoolExecutor(1) as pool:
        yield compute_cost
