"""`autodiff` against PyTensor, centred differences and `backprop`, and its edge cases."""

from itertools import pairwise
from runpy import run_path
from types import SimpleNamespace

import numpy as np
import pytensor
import pytensor.tensor as T
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from numpy.testing import assert_allclose, assert_array_equal

from helpers import autodiff, backprop, layers
from helpers.autodiff import Node, activate, exp, grad, log, unbroadcast, value
from helpers.backend import MODE
from helpers.gradcheck import numerical_gradient
from helpers.units import ACTIVATIONS

NUMPY = SimpleNamespace(
    exp=np.exp, log=np.log, activate=lambda z, name: ACTIVATIONS[name][0](z)
)
PYTENSOR_ACTIVATIONS = {
    "sigmoid": T.sigmoid,
    "tanh": T.tanh,
    "relu": lambda z: z * (z > 0),
}
PYTENSOR = SimpleNamespace(
    exp=T.exp, log=T.log, activate=lambda z, name: PYTENSOR_ACTIVATIONS[name](z)
)

# Each computes a value from x and y, which may be identical, with library f. s is the
# shape of x, and c a constant that broadcasts with it. All are defined for any real input.
OPERATIONS = {
    "add": lambda f, x, y, s, c: x + y,
    "subtract": lambda f, x, y, s, c: x - y,
    "multiply": lambda f, x, y, s, c: x * f.activate(y, "tanh"),
    "divide": lambda f, x, y, s, c: x / (y * y + 1),
    "constants on the left": lambda f, x, y, s, c: c - c * x + c / (2 + y**2),
    "constants on the right": lambda f, x, y, s, c: (x * c - c) / 3 + -y,
    "powers": lambda f, x, y, s, c: (x**2 + 1) ** -0.5 + y**0 + y**1,
    "exp": lambda f, x, y, s, c: f.exp(f.activate(x, "sigmoid")),
    "log": lambda f, x, y, s, c: f.log(x * x + 1),
    "relu": lambda f, x, y, s, c: f.activate(x + 0.1, "relu"),
    "sum": lambda f, x, y, s, c: x.sum() * 0.3,
    "sum first": lambda f, x, y, s, c: x.sum(axis=0, keepdims=True) if s else x,
    "sum last": lambda f, x, y, s, c: x.sum(axis=-1) if s else x,
    "reshape": lambda f, x, y, s, c: x.reshape(s[::-1]),
    "matmul": lambda f, x, y, s, c: (
        f.activate(x, "tanh").reshape((-1, s[-1])) @ (x * x + 1).reshape((s[-1], -1))
        if s
        else x
    ),
}


@st.composite
def generate_graph(draw):
    """Draw input arrays and a `compute_cost(library, inputs)` that depends on them all."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    shapes = draw(mutually_broadcastable_shapes(num_shapes=3, max_dims=3, max_side=3))
    arrays = [np.asarray(rng.normal(size=shape)) for shape in shapes.input_shapes]
    values, program = list(arrays), []
    for name in draw(
        st.lists(st.sampled_from(list(OPERATIONS)), min_size=3, max_size=8)
    ):
        i = len(values) - 1 - draw(st.integers(0, len(values) - 1))
        s = values[i].shape
        compatible_indices = [
            j
            for j, other in enumerate(values)
            if all(
                a == b or 1 in (a, b)
                for a, b in zip(s[::-1], other.shape[::-1], strict=False)
            )
        ]
        j, c = (
            draw(st.sampled_from(compatible_indices)),
            np.asarray(rng.normal(size=s[-1:])),
        )
        program.append((OPERATIONS[name], i, j, s, c))
        values.append(OPERATIONS[name](NUMPY, values[i], values[j], s, c))
    weights = [np.asarray(rng.normal(size=v.shape)) for v in values]

    def compute_cost(library, inputs):
        intermediates = list(inputs)
        for operation, i, j, s, c in program:
            intermediates.append(
                operation(library, intermediates[i], intermediates[j], s, c)
            )
        return sum((v * w).sum() for v, w in zip(intermediates, weights, strict=True))

    return arrays, compute_cost


def compute_gradients(cost, arrays):
    nodes = [Node(a) for a in arrays]
    J = cost(autodiff, nodes)
    grads = grad(J, nodes)
    assert [g.shape for g in grads] == [a.shape for a in arrays]
    return J.value, grads


@settings(max_examples=15)
@given(generate_graph())
def test_random_graph_matches_pytensor(graph):
    arrays, cost = graph
    inputs = [T.tensor(dtype="float64", shape=a.shape) for a in arrays]
    J = cost(PYTENSOR, inputs)
    run_pytensor = pytensor.function(inputs, [J, *pytensor.grad(J, inputs)], mode=MODE)
    actual, grads = compute_gradients(cost, arrays)
    for a, b in zip([actual, *grads], run_pytensor(*arrays), strict=True):
        assert_allclose(a, b, rtol=1e-6, atol=1e-6)  # its constants may be float32


@settings(max_examples=150)
@given(generate_graph())
def test_random_graph_matches_centred_differences(graph):
    arrays, cost = graph
    J, grads = compute_gradients(cost, arrays)
    assert_allclose(J, cost(NUMPY, arrays), rtol=1e-12)
    for i, gradient in enumerate(grads):
        numeric = numerical_gradient(
            lambda a, i=i: cost(NUMPY, [*arrays[:i], a, *arrays[i + 1 :]]),
            arrays[i],
            1e-6,
        )
        assert_allclose(gradient, numeric, rtol=1e-5, atol=1e-6 * (1 + abs(J)))


@given(
    sizes=st.lists(st.integers(1, 5), min_size=2, max_size=7),
    m=st.integers(1, 5),
    activation=st.sampled_from(list(ACTIVATIONS)),
    output=st.sampled_from(["sigmoid", "softmax"]),
    lam=st.sampled_from([0, 0.7]),
    seed=st.integers(0, 2**16),
)
def test_network_gradients_match_backprop(sizes, m, activation, output, lam, seed):
    rng = np.random.default_rng(seed)
    params = [rng.normal(0, 0.6, s) for p in pairwise(sizes) for s in (p, p[1:])]
    X, y = rng.normal(size=(m, sizes[0])), rng.integers(sizes[-1], size=m)
    Y = backprop.one_hot(y, sizes[-1])

    def compute_cost(_, nodes):  # primitive operations only, independent of backprop
        Z = X @ nodes[0] + nodes[1]
        for W, b in zip(nodes[2::2], nodes[3::2], strict=True):
            Z = activate(Z, activation) @ W + b
        E = exp(Z).sum(axis=1) if output == "softmax" else exp(Z) + 1
        penalty = lam / 2 * sum((W**2).sum() for W in nodes[::2])
        return (log(E).sum() - (Y * Z).sum() + penalty) / m

    arguments = params, X, y, lam, activation, output
    J, grads = backprop.cost_and_gradients(*arguments)
    for actual in (
        compute_gradients(compute_cost, params),
        layers.cost_and_gradients(*arguments),
    ):
        for a, b in zip([actual[0], *actual[1]], [J, *grads], strict=True):
            assert_allclose(a, b, rtol=1e-9, atol=1e-11)


@given(mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_dims=4, max_side=3))
def test_unbroadcast_sums_over_broadcast_copies(shapes):
    shape, broadcast_shape = shapes.input_shapes[0], shapes.result_shape
    g = np.asarray(np.random.default_rng(0).normal(size=broadcast_shape))
    size = np.prod(shape, dtype=int)
    source_indices = np.broadcast_to(np.arange(size).reshape(shape), broadcast_shape)
    expected = np.bincount(source_indices.ravel(), g.ravel(), size).reshape(shape)
    assert unbroadcast(g, shape).shape == shape
    assert_allclose(unbroadcast(g, shape), expected, atol=1e-12)


def test_grad_handles_graph_of_depth_50000():
    x = y = Node(2.0)
    for _ in range(25_000):
        y = y * 1.0001 + x
    growth = 1.0001**25_000
    assert y.depth == 50_000
    assert grad(y, [x]) == [pytest.approx(growth + (growth - 1) / 0.0001)]
    del y  # deallocation must not overflow the stack


def test_grad_calls_each_vjp_once():
    calls = []
    x = Node(1.0)
    y = Node(1.0, (x, lambda g: calls.append(g) or g))
    for _ in range(100):
        y = y + y
    assert grad(y, [x]) == calls == [2.0**100]


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_preserves_float32(name):
    x, y = Node(np.ones((2, 3), np.float32)), Node(np.ones(3, np.float32))
    result = OPERATIONS[name](autodiff, x, y, (2, 3), np.ones(3, np.float32))
    J = (result - np.ones(result.value.shape, bool)).sum() / 2
    assert {a.dtype for a in [J.value, *grad(J, [x, y])]} == {np.dtype("float32")}


def test_constant_has_no_link_or_gradient():
    W = Node(np.ones((2, 2)))
    assert [parent for parent, _ in (np.eye(2) @ W).links] == [W]
    J = Node(1.0, (np.ones(2), pytest.fail), (W, lambda g: g * np.eye(2)))
    assert_array_equal(grad(J, [W])[0], np.eye(2))


@pytest.mark.parametrize(
    ("initial_value", "f", "result", "derivative"),
    [
        (3, lambda x: x * x, 9, 6),
        (2, lambda x: x**-1, 0.5, -0.25),
        (10, lambda x: x**30, 1e30, 3e30),
        (np.uint8(200), lambda x: x * x - 201, 39_799, 400),
        (True, lambda x: -x, -1, -1),
        (np.array(3.0), lambda x: x.sum().reshape(1, 1), 3, 1),
        (3, lambda x: x, 3, 1),
        (0, lambda x: x**0, 1, 0),
        (0, lambda x: x**1, 0, 1),
        (0, lambda x: (x ** np.arange(3)).sum(), 1, 1),
        (-2, lambda x: x**3, -8, 12),
        (0, lambda x: activate(x, "relu"), 0, 0),
        (3, lambda x: exp(x * np.log(2)), 8, 8 * np.log(2)),
        (3, lambda x: np.float64(6) / x - np.float32(2) * x, -4, -8 / 3),
        (3, lambda x: ([1, 2] * x - [1, 1]).sum(), 7, 3),
        (3, lambda x: [[1, 2]] @ (x * np.ones((2, 1))), 9, 3),
        (3, lambda x: x * x.value, 9, 3),
        (0, lambda x: 2 * x if x else 3 * x, 0, 3),
    ],
)
def test_edge_case_has_expected_value_and_derivative(
    initial_value, f, result, derivative
):
    x = Node(initial_value)
    assert_allclose(f(x).value, result)
    assert_allclose(grad(f(x), [x])[0], derivative)


@pytest.mark.parametrize(
    ("operation", "error", "message"),
    [
        (lambda v: np.eye(2) @ v, ValueError, r"2-D, got shapes \(2, 2\), \(2,\)"),
        (lambda v: v @ v, ValueError, "must be 2-D"),
        (np.exp, TypeError, "NumPy got a Node"),
        (np.mean, TypeError, "NumPy got a Node"),
        (lambda v: np.dot(v, v), TypeError, "NumPy got a Node"),
        (lambda v: np.where([True, False], v, 0), TypeError, "NumPy got a Node"),
        (lambda v: Node([v, v]), TypeError, "NumPy got a Node"),
        (lambda v: 2**v, TypeError, r"unsupported operand.*\*\*.*Node"),
        (lambda v: v**v, TypeError, "unsupported operand.*Node"),
        (lambda v: grad(v, [v]), ValueError, r"a scalar, got shape \(2,\)"),
        (lambda v: grad(v.sum(), [v.value]), TypeError, "must be Nodes"),
        (lambda v: grad(v.sum().value, [v]), TypeError, "must be Nodes"),
        (lambda v: grad(v.sum(), v), TypeError, "iterable"),
        (
            lambda v: grad(Node(1, (v, lambda g: np.ones(3))), [v]),
            ValueError,
            r"must return shape \(2,\), got \(3,\)",
        ),
        (lambda v: grad(Node(1, (v, lambda g: g)), [v]), ValueError, r"got \(\)"),
    ],
)
def test_unsupported_operation_raises(operation, error, message):
    with pytest.raises(error, match=message):
        operation(Node([1.0, 2.0]))


def test_node_repr_and_value_of_constant():
    assert [repr(Node(3)), str(Node([1, 2]))] == ["Node(3.0)", "Node([1. 2.])"]
    assert value(Node(3)) == value(3) == 3


def test_grad_is_repeatable_and_returns_independent_arrays():
    x, y, unused = Node([1.0, 2.0]), Node([3.0, 4.0]), Node([5.0, 6.0])
    intermediate = x + y
    J, wrt = intermediate.sum(), [x, y, intermediate, unused]
    for _ in range(2):
        grads = grad(J, wrt)
        grads[0] *= 7
        assert_array_equal(grads, [[7, 7], [1, 1], [1, 1], [0, 0]])


def test_grad_accepts_nodes_of_redefined_class():
    reloaded = run_path(autodiff.__file__)
    old, new = Node(3.0), reloaded["Node"](4.0)
    assert type(old) is not type(new)
    for compute_grad in grad, reloaded["grad"]:
        assert compute_grad(old * new + new * old, [old, new]) == [8, 6]
