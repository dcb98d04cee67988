"""MODE matches unoptimised PyTensor, is numerically stable and is vectorised."""

import numpy as np
import pytensor
import pytensor.tensor as T
import pytest
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.ifelse import ifelse
from pytensor.tensor.elemwise import Elemwise

from helpers.backend import MODE

UNOPTIMISED_MODE = Mode("py", None)
GRAPHS = {
    "clip": lambda x, i: T.clip(x, -0.5, x[:1].max()) + T.clip(x, 1, -1),
    "casts": lambda x, i: x * (x > 0).astype(x.dtype) + (3 * x).astype("int8"),
    "softplus": lambda x, i: T.softplus(x) - T.log(T.sigmoid(x)),
    "ifelse": lambda x, i: ifelse(x.sum() > 0, x, 2 * x),
    "product": lambda x, i: T.dot(x, x.T),
    "vector product": lambda x, i: T.dot(x, x[0]),
    "rows": lambda x, i: T.dot(x[i], x.T),
    "rows, transposed": lambda x, i: T.dot(x[i].T, x[i]),
    "columns": lambda x, i: x[:, i],
    "pairs": lambda x, i: x[i, i],
    "entry": lambda x, i: x[1, 2] + x[i[0], 0] * x[-1][i[1]],
    "slices": lambda x, i: x[1:, ::2],
    "mask": lambda x, i: x[x[:, 0] > 0],
    "increment": lambda x, i: T.inc_subtensor(x[i, i], x[0, 0]),
    "set": lambda x, i: T.set_subtensor(x[i[1:], i[1:]], 0),
    "mixed types": lambda x, i: x[i, 0] * i / (i + 1) + T.exp(i),
    "reductions": lambda x, i: (
        x.max(0).sum() + x.min() + x.prod(1).mean() + (x > 0).sum()
    ),
    "dimshuffle": lambda x, i: (
        x.dimshuffle(1, "x", 0) + x[:1].squeeze(0)[:, None, None]
    ),
    "elementwise functions": lambda x, i: (
        T.tanh(x) + T.sigmoid(x) * T.maximum(x, 0) - abs(x) ** 1.5
    ),
    "softmax": lambda x, i: T.exp(x) / T.exp(x).sum(1, keepdims=True) * T.add(x, x, x),
    "fill": lambda x, i: T.fill(x[0], x) + T.zeros_like(x) + T.arange(x.shape[1]),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", GRAPHS)
def test_mode_matches_unoptimised_values_and_gradients(name, dtype):
    x, i = T.matrix(dtype=dtype), T.lvector()
    out = GRAPHS[name](x, i)
    outputs = [out, pytensor.grad(T.sum(out**2), x)]
    inputs = np.random.default_rng(0).normal(size=(4, 3)).astype(dtype), [2, 2, 0]
    actual, expected = (
        pytensor.function([x, i], outputs, mode=mode, on_unused_input="ignore")(*inputs)
        for mode in [MODE, UNOPTIMISED_MODE]
    )
    for a, b, symbol in zip(actual, expected, outputs, strict=True):
        assert (a.dtype, a.shape) == (symbol.dtype, b.shape)
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", [*GRAPHS, "special"])
def test_mode_vectorises_elemwise_ops_and_inlines_graphs(name):
    x, i = T.fmatrix(), T.lvector()
    out = GRAPHS.get(name, lambda x, i: T.special.softmax(x, axis=1))(x, i)
    outputs = [out, pytensor.grad(T.sum(out**2), x)]
    f = pytensor.function([x, i], outputs, mode=MODE, on_unused_input="ignore")
    for node in f.maker.fgraph.apply_nodes:
        assert not isinstance(node.op, OpFromGraph)
        if isinstance(node.op, Elemwise) and node.out.ndim:
            assert node.op.nfunc_spec[1] == len(node.inputs), node


def test_mode_rejects_runtime_broadcast_of_shared_bias():
    x, b = T.dmatrix(), pytensor.shared(np.zeros((1, 10)))
    J = T.sum((x + b) ** 2)
    step = pytensor.function([x], J, updates=[(b, b - T.grad(J, b))], mode=MODE)
    with pytest.raises(ValueError, match="broadcast"):
        step(np.ones((600, 10)))
    assert b.get_value().shape == (1, 10)


def test_mode_rejects_runtime_broadcast_in_three_term_sum():
    a, b = T.dmatrices("a", "b")
    f = pytensor.function([a, b], a + b + a * a, mode=MODE)
    with pytest.raises(ValueError, match="broadcast"):
        f(np.ones((3, 1)), np.ones((1, 3)))


def test_mode_stabilises_cross_entropies():
    z, y = T.fmatrix(), T.lvector()
    p, h = T.special.softmax(z, axis=1), T.sigmoid(z[0, 1])
    for J, gradient in [
        (-T.mean(T.log(p)[T.arange(y.shape[0]), y]), [[-1, 1]]),
        (-T.log(1 - h), [[0, 1]]),
    ]:
        outputs = [J, pytensor.grad(J, z)]
        f = pytensor.function([z, y], outputs, mode=MODE, on_unused_input="ignore")
        assert [v.tolist() for v in f([[0, 1000]], [0])] == [1000, gradient]


def test_int8_factors_are_upcast_before_multiplication():
    a, x = T.bvector(), T.dvector()
    assert pytensor.function([a, x], T.mul(a, a, x), mode=MODE)([100], [2]) == [20_000]


def test_float32_sum_does_not_accumulate_rounding_error():
    a = T.fmatrix()
    total = pytensor.function([a], a.sum(0), mode=MODE)(np.full((10**6, 2), 0.1, "f"))
    assert total == pytest.approx(10**5, rel=1e-6)


def test_random_stream_draws_new_mask_per_call():
    x = T.dvector()
    mask = T.random.RandomStream(0).binomial(1, 0.5, size=x.shape)
    apply_dropout = pytensor.function([x], x * mask, mode=MODE)
    first_output, second_output = (
        apply_dropout(np.ones(1000)),
        apply_dropout(np.ones(1000)),
    )
    assert 400 < first_output.sum() < 600 and not np.array_equal(
        first_output, second_output
    )


def test_function_reads_mutated_shared_matrix(mnist):
    images = mnist[1].images.copy()
    images.flags.writeable = False
    X, rows = pytensor.shared(images, borrow=True), T.lvector()
    f = pytensor.function([rows], T.dot(X[rows], np.ones((784, 2), "f")), mode=MODE)
    f([0])
    images.flags.writeable = True
    images[0] = 1
    images.flags.writeable = False
    assert f([0]).tolist() == [[784, 784]]
