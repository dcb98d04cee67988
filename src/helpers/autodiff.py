"""Reverse-mode automatic differentiation of NumPy arrays, as printed in chapter 12."""
# ruff: noqa: E731  (Node's operators are defined as lambdas)

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers.units import ACTIVATIONS


class Node:
    """An array in a computational graph, with a link (parent, back) per input."""

    def __init__(self, array: ArrayLike, *links: tuple[Any, Callable]) -> None:
        a = np.asarray(array)  # cast integers to float; preserve float32
        self.value: NDArray = a if a.dtype.kind == "f" else a.astype(float)
        self.links = [(x, back) for x, back in links if hasattr(x, "links")]
        self.depth: int = max((x.depth + 1 for x, _ in self.links), default=0)

    # Python evaluates x + y as x.__add__(y), and 2 + y as y.__radd__(2).
    __add__ = __radd__ = lambda x, y: add(x, y)
    __mul__ = __rmul__ = lambda x, y: multiply(x, y)
    __sub__ = lambda x, y: subtract(x, y)
    __rsub__ = lambda y, x: subtract(x, y)
    __truediv__ = lambda x, y: divide(x, y)
    __rtruediv__ = lambda y, x: divide(x, y)
    __matmul__ = lambda x, y: matmul(x, y)
    __rmatmul__ = lambda y, x: matmul(x, y)
    __pow__ = lambda x, n: power(x, n)
    __neg__ = lambda x: multiply(x, -1)
    sum = lambda x, axis=None, keepdims=False: total(x, axis, keepdims)
    reshape = lambda x, *shape: reshape(x, *shape)
    __bool__ = lambda x: bool(x.value)

    def __repr__(self) -> str:
        return f"Node({self.value})"

    __array_priority__ = 1  # NumPy defers to the Node in `array * node`

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("NumPy got a Node; use an autodiff operation, or .value")


def value(x: Any) -> Any:
    """Return the array of a Node, or x itself if it is a constant."""
    return getattr(x, "value", x)


def add(x: Any, y: Any) -> Node:
    return Node(value(x) + value(y), (x, lambda g: g), (y, lambda g: g))


def subtract(x: Any, y: Any) -> Node:
    return Node(value(x) - value(y), (x, lambda g: g), (y, lambda g: -g))


def multiply(x: Any, y: Any) -> Node:
    a, b = value(x), value(y)
    return Node(a * b, (x, lambda g: g * b), (y, lambda g: g * a))


def divide(x: Any, y: Any) -> Node:
    a, b = value(x), value(y)
    return Node(a / b, (x, lambda g: g / b), (y, lambda g: -g * (a / b) / b))


def power(x: Any, n: Any) -> Node:
    a = value(x)
    exponent = n - (n != 0)  # n - 1, but 0 if n is 0: 0**-1 is infinite
    return Node(a**n, (x, lambda g: g * n * a**exponent))


def exp(x: Any) -> Node:
    e = np.exp(value(x))
    return Node(e, (x, lambda g: g * e))


def log(x: Any) -> Node:
    a = value(x)
    return Node(np.log(a), (x, lambda g: g / a))


def activate(z: Any, name: str) -> Node:
    """Apply "sigmoid", "tanh" or "relu" to z, elementwise."""
    function, derivative = ACTIVATIONS[name]
    a = function(value(z))
    return Node(a, (z, lambda g: g * derivative(a)))


def matmul(x: Any, y: Any) -> Node:
    A, B = np.asarray(value(x)), np.asarray(value(y))
    if A.ndim != 2 or B.ndim != 2:
        raise ValueError(f"x and y must be 2-D, got shapes {A.shape}, {B.shape}")
    return Node(A @ B, (x, lambda g: g @ B.T), (y, lambda g: A.T @ g))


def total(x: Any, axis: Any, keepdims: bool) -> Node:
    a = value(x)
    sums = a.sum(axis, keepdims=True)
    back = lambda g: np.broadcast_to(g.reshape(sums.shape), a.shape)
    return Node(sums if keepdims else sums.squeeze(axis), (x, back))


def reshape(x: Any, *shape: Any) -> Node:
    a = value(x)
    return Node(a.reshape(*shape), (x, lambda g: g.reshape(a.shape)))


def unbroadcast(g: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Sum g over the axes that broadcasting added to `shape`, or expanded."""
    while g.ndim > len(shape):
        g = g.sum(axis=0)
    for axis in range(g.ndim):
        if shape[axis] == 1:
            g = g.sum(axis=axis, keepdims=True)
    if g.shape != shape:
        raise ValueError(f"back must return shape {shape}, got {g.shape}")
    return g


def walk_back(cost: Node) -> list[Node]:
    """Return `cost` and its ancestors in reverse topological order."""
    depths, stack = {}, [cost]
    while stack:
        node = stack.pop()
        if node not in depths:
            depths[node] = node.depth
            stack += [parent for parent, _ in node.links]
    return sorted(depths, key=lambda node: -depths[node])


def grad(cost: Node, wrt: list[Node]) -> list[NDArray]:
    """Return the gradient of the scalar `cost` for each Node in `wrt`."""
    for x in [cost, *wrt]:
        if not hasattr(x, "links"):
            raise TypeError(f"cost and wrt must be Nodes, got {type(x)}")
    if cost.value.size != 1:
        raise ValueError(f"cost must be a scalar, got shape {cost.value.shape}")
    grads = {cost: np.ones_like(cost.value)}
    for node in walk_back(cost):
        for parent, back in node.links:
            term = unbroadcast(back(grads[node]), parent.value.shape)
            grads[parent] = grads[parent] + term if parent in grads else term
    return [np.zeros_like(x.value) + grads.get(x, 0) for x in wrt]
