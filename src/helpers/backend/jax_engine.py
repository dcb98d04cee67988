"""`softmax.train` on JAX's device.

A GPU finishes a step faster than Python can dispatch the next. So all steps up to the
next validation run as one `jax.lax.scan`, and only their costs are copied to the host.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from pytensor.compile.mode import get_mode
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.tensor.basic import ARange
from pytensor.tensor.math import Sum

from helpers.metrics import Validator

# By default a GPU multiplies with 10-bit mantissas, and would disagree with the CPU.
MATMUL_PRECISION = "float32"
# Autotuning selects kernels by timing, which makes rounding nondeterministic.
_compile_jit = cache(partial(jax.jit, compiler_options={"xla_gpu_autotune_level": 0}))


@node_rewriter([ARange])
def _widen_arange(_: Any, node: Any) -> list[Any] | None:
    """Cast int8 bounds to int64: JAX cannot subtract an int8 zero from a large stop."""
    if all(bound.dtype != "int8" for bound in node.inputs):
        return None
    bounds = (np.int64(b.data) if b.dtype == "int8" else b for b in node.inputs)
    return [node.op(*bounds)]


@node_rewriter([Sum])
def _sum_in_float32(_: Any, node: Any) -> list[Any] | None:
    """Accumulate in float32: in JAX, a float64 accumulator propagates downstream."""
    if (node.out.dtype, node.op.acc_dtype) != ("float32", "float64"):
        return None
    return [node.inputs[0].sum(node.op.axis, acc_dtype="float32")]


MODE = (
    get_mode("JAX")
    .including("local_remove_all_assert")  # JAX ignores them, with a warning
    .excluding("local_usmm")
    .register((in2out(_widen_arange, _sum_in_float32), 100))
)


def make_update(
    graph_step: Callable[..., Any], params: list, X: NDArray, y: NDArray, scalars: list
) -> Callable[[list[NDArray]], list[float]]:
    """Return update(batches) -> costs, for graph_step(W, b, x, y, *scalars) -> (J, W, b).

    The entries of `params` are replaced by device arrays.
    """
    params[:], *constants = jax.device_put((params, X, y, scalars))

    def update_params(batches: list[NDArray]) -> list[float]:
        costs = []
        with jax.default_matmul_precision(MATMUL_PRECISION):
            for rows in _stack_batches(batches, len(y)):
                params[:], J = _compile_scan(graph_step)(params, rows, *constants)
                costs.append(J)
        costs, _ = jax.device_get((costs, params))  # also prefetches params to the host
        return np.concatenate(costs).tolist()

    return update_params


def make_validator(evaluate: Callable[..., Any], X: NDArray, y: NDArray) -> Validator:
    """Return a validator for the graph evaluate(W, b, x, y) -> (loss, error count)."""
    dataset = jax.device_put((X, y))

    def validate_params(params: list[NDArray]) -> tuple[float, float]:
        with jax.default_matmul_precision(MATMUL_PRECISION):
            loss, error_count = jax.device_get(
                _compile_jit(evaluate)(*params, *dataset)
            )
        return float(loss), int(error_count) / len(y)

    return validate_params


@cache
def _compile_scan(graph_step: Callable[..., Any]) -> Callable[..., Any]:
    def scan_batches(params: Any, batches: Any, X: Any, y: Any, scalars: Any) -> Any:
        def take_step(params: Any, rows: Any) -> Any:
            J, *new_params = graph_step(*params, X[rows], y[rows], *scalars)
            return new_params, J

        return jax.lax.scan(take_step, params, batches)

    return _compile_jit(scan_batches)


def _stack_batches(batches: list[NDArray], m: int) -> Iterator[NDArray]:
    """Yield arrays (batch count, batch size) of few distinct shapes: JAX compiles each.

    The batch count is an epoch's number of full batches, or else a power of two.
    """
    for batch_size, group in groupby(batches, len):
        rows = np.array([*group], np.int32)
        while batch_count := len(rows):
            if batch_count != m // batch_size:
                batch_count = 2 ** (batch_count.bit_length() - 1)
            yield rows[:batch_count]
            rows = rows[batch_count:]
