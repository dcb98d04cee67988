"""The gradient checker passes correct gradients and detects injected bugs."""

import numpy as np
import pytest

from helpers import backprop, gradcheck, network
from helpers.initialise import initial_params

LAM = 1.0


def omit_activation_derivative(params, grads, X, y):
    A, Z = backprop.forward(params, X)
    delta = backprop.output_loss(Z, y)[1] @ params[4].T
    return delta.sum(axis=0)


# Each bug replaces one block's gradient.
BUGS = {
    "penalised bias": ("b1", 1, lambda p, g, X, y: g[1] + LAM / len(X) * p[1]),
    "missing 1/m": ("W3", 4, lambda p, g, X, y: g[4] * len(X)),
    "missing activation derivative": ("b2", 3, omit_activation_derivative),
    "flipped sign": ("W1", 0, lambda p, g, X, y: -g[0]),
    "transposed square block": ("W2", 2, lambda p, g, X, y: g[2].T),
    "1% in a small bias": ("b1", 1, lambda p, g, X, y: g[1] * 1.01),
    "zero block": ("W1", 0, lambda p, g, X, y: 0 * g[0]),
}


@pytest.fixture(params=[(4, 3, 3, 10), (400, 20, 20, 10)], ids=["small", "sampled"])
def problem(request):
    rng = np.random.default_rng(0)
    params = [
        rng.normal(0, 0.2, p.shape).astype("f") for p in initial_params(request.param)
    ]
    return (
        params,
        rng.random((7, request.param[0]), np.float32),
        rng.integers(10, size=7),
    )


def test_check_passes_float32_gradient_without_modifying_params(problem):
    params, X, y = problem
    original_params = [p.copy() for p in params]
    report = gradcheck.check(lambda p: network.cost(p, X, y, LAM), params)
    assert report.ok and "agree" in repr(report)
    assert all(map(np.array_equal, params, original_params))


@pytest.mark.parametrize("bug", BUGS)
def test_check_fails_only_block_with_injected_bug(problem, bug):
    (params, X, y), (name, k, inject_bug) = problem, BUGS[bug]

    def f(p):
        J, grads = network.cost(p, X, y, LAM)
        grads[k] = inject_bug(p, grads, X, y)
        return J, grads

    report = gradcheck.check(f, params)
    assert not report.ok and not report
    assert [block.name for block in report.blocks if not block.ok] == [name]


def test_report_shows_worst_element_and_escapes_names():
    perturbation = np.zeros((2, 3))
    perturbation[1, 2] = 0.5
    report = gradcheck.check(
        lambda p: (np.sum(p[0] ** 2), [2 * p[0] + perturbation]),
        [np.ones((2, 3), int)],
        names=["<i>"],
    )
    worst = report.worst
    assert (worst.worst, worst.analytic) == ((1, 2), 2.5)
    assert worst.numeric == pytest.approx(2)
    assert "failed at <i>[1, 2]" in repr(report)
    assert "<table" in report._repr_html_() and "<i>" not in report._repr_html_()


@pytest.mark.parametrize(
    "cost",
    [lambda x: 3.0, lambda x: 0.0, lambda x: np.sum(x**3), lambda x: np.cos(x).sum()],
)
def test_check_passes_correct_zero_gradient(cost):
    assert gradcheck.check(lambda p: (cost(p[0]), [np.zeros(3)]), [np.zeros(3)]).ok


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (0, 1e9), (1e12, 1)])
def test_check_fails_wrong_gradient_at_any_scale(offset, scale):
    def f(p):
        return offset + scale * np.sum(p[0] ** 2), [scale * 3 * p[0]]

    assert not gradcheck.check(f, [np.ones(3)]).ok


@pytest.mark.parametrize(
    ("f", "note"),
    [
        (lambda p: (np.nan, [np.ones(2)]), "NaN"),
        (lambda p: (p[0].sum(), [np.array([1, np.nan])]), "NaN"),
        (lambda p: (np.nan if p[0].min() < 1 else 0, [np.zeros(2)]), "NaN"),
        (lambda p: (p[0].sum(), [np.ones((2, 1))]), "shape (2,), got (2, 1)"),
        (lambda p: (p[0].sum(), []), "1 gradients, got 0"),
    ],
)
def test_check_fails_nan_and_wrong_shapes(f, note):
    report = gradcheck.check(f, [np.ones(2)])
    assert not report.ok and note in repr(report)


def test_check_tolerates_mutated_arguments_and_reused_buffers():
    buffer = np.zeros(2)

    def f(p):
        J, buffer[:] = np.sum(p[0] ** 3), 3 * p[0] ** 2
        p[0][:] = 0
        return J, [buffer]

    assert gradcheck.check(f, [np.array([1.0, 2.0])]).ok


def test_check_retries_smaller_step_near_non_differentiable_point():
    def f(p):
        return np.maximum(p[0], 0).sum(), [(p[0] > 0) * 1.0]

    assert gradcheck.check(f, [np.array([3e-6, 1])]).ok
    assert not gradcheck.check(f, [np.array([3e-6, 1])], epsilon=1e-5).ok


def test_check_samples_large_network(mnist):
    calls = []

    def f(p):
        calls.append(1)
        return network.cost(p, *mnist[0].take(slice(20)), 1, activation="relu")

    assert gradcheck.check(f, initial_params((784, 512, 10), "he")).ok
    assert len(calls) < 600


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("block", "index"),
    [(2, np.s_[-1]), (0, np.s_[400]), (0, np.s_[:, 3]), (0, np.s_[350, 7])],
    ids=["a row of W2", "a row of W1", "a column", "one entry"],
)
def test_check_locates_error_outside_sample(mnist, block, index, seed):
    def f(params):
        J, grads = network.cost(params, *mnist[0][:60], 1.0)
        grads[block][index] = 0
        return J, grads

    params = initial_params((784, 25, 10), seed=seed)
    report = gradcheck.check(f, params, seed=seed)
    assert [b.ok for b in report.blocks] == [k != block for k in range(4)]
    assert f(params)[1][block][report.worst.worst] == 0 != report.worst.numeric


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.slow
def test_directional_check_has_no_false_positive(mnist, activation, seed):
    def f(params):
        return network.cost(params, *mnist[0][:200], seed, activation=activation)

    params = initial_params((784, 60, 30, 10), "he", seed)
    # The directional derivative covers every element, so a small sample is enough.
    assert gradcheck.check(f, params, samples=8, seed=seed)
