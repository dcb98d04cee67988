"""Validation of each loss's `target` argument, inside the graph."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pytensor as theano
import pytensor.tensor as T
from pytensor.raise_op import CheckAndRaise

from helpers import require
from helpers.backend import MODE

Tensor = Any  # a symbolic variable
Loss = Callable[..., Tensor]


def validate_targets(target_type: str) -> Callable[[Loss], Loss]:
    """Decorate a loss to reject invalid targets, and shapes that would broadcast."""

    def decorate_loss(loss: Loss) -> Loss:
        @wraps(loss)
        def compute_loss(
            output: Tensor, target: Tensor, *args: Any, **kw: Any
        ) -> Tensor:
            output, target = as_tensor("output", output), as_tensor("target", target)
            if output.dtype not in ("float32", "float64"):
                output = output.astype("float64")
            if target_type == "labels":
                return loss(output, _check_labels(output, target), *args, **kw)
            return loss(output, _check_values(output, target, target_type), *args, **kw)

        return compute_loss

    return decorate_loss


def as_tensor(name: str, value: Tensor) -> Tensor:
    """Convert an array of finite numbers to a symbolic variable, unless it is one."""
    if hasattr(value, "owner"):
        return value
    require.check_matrix(name, np.reshape(value, (-1, 1)) if np.size(value) else [])
    return T.as_tensor_variable(np.asarray(value))


def _add_assertion(value: Tensor, condition: Tensor, message: str) -> Tensor:
    """Check `condition` now if it is constant, and otherwise when the graph runs."""
    if list(theano.graph.traversal.explicit_graph_inputs([condition])):
        return CheckAndRaise(ValueError, message)(value, condition)
    if not theano.function([], condition, mode=MODE)():
        raise ValueError(message)
    return value


def _describe_target(target: Tensor) -> str:
    """Return the "got ..." clause of an error message."""
    if not isinstance(target, T.TensorConstant) or not (data := target.data).size:
        return f"got an invalid value for a {target.ndim}-D symbolic variable"
    return f"got shape {data.shape} with minimum {data.min()} and maximum {data.max()}"


def _check_labels(output: Tensor, target: Tensor) -> Tensor:
    if output.ndim != 2 or target.ndim != 1:
        raise ValueError(
            "output must be shaped (m, K) and target (m,), "
            f"got {output.ndim}-D output and {target.ndim}-D target"
        )
    actual = _describe_target(target)
    message = f"target must have one label per row of output, {actual}"
    target = _add_assertion(target, T.eq(target.shape[0], output.shape[0]), message)
    is_valid = (target >= 0) & (target < output.shape[1]) & T.eq(target % 1, 0)
    message = f"target must be integers in 0..K - 1 for output shaped (m, K), {actual}"
    return _add_assertion(target, is_valid.all(), message).astype("int64")


def _check_values(output: Tensor, target: Tensor, target_type: str) -> Tensor:
    actual = _describe_target(target)
    message = f"target must have the same shape as the {output.ndim}-D output, {actual}"
    if output.ndim != target.ndim:
        raise ValueError(message)
    target = target.astype(output.dtype)
    target = _add_assertion(target, T.eq(target.shape, output.shape).all(), message)
    if target_type == "signs":
        is_valid = T.eq(abs(target), 1).all()
        return _add_assertion(target, is_valid, f"target must be -1 or +1, {actual}")
    if target_type == "probabilities":
        is_valid = ((target >= 0) & (target <= 1)).all()
        return _add_assertion(target, is_valid, f"target must be in [0, 1], {actual}")
    return target
