"""Adam, weight decay, dropout and layer normalisation."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import zscore
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer

from helpers.autodiff import Node, grad
from helpers.layers import dropout, normalise
from helpers.optimize import adam_update, decay_weights


def run_adam(gradients, eta=0.01):
    p, v, s = np.zeros((3, *gradients.shape[1:]), gradients.dtype)
    trajectory = []
    for t, g in enumerate(gradients, start=1):
        adam_update(p, v, s, g, eta, t)
        trajectory.append(p.copy())
    return np.array(trajectory)


@pytest.fixture
def gradients():
    return np.random.default_rng(0).normal(0.3, 1, (60, 4, 3))


def test_adam_step_uses_weighted_means_of_past_gradients(gradients):
    gradients = gradients * [1, 1e3, 1e-8]  # the last column is as small as epsilon
    steps = np.diff(run_adam(gradients), axis=0, prepend=0)
    for t, step in enumerate(steps, start=1):
        past_gradients, age = gradients[:t], np.arange(t)[::-1]
        mean = np.average(past_gradients, axis=0, weights=0.9**age)
        mean_square = np.average(past_gradients**2, axis=0, weights=0.999**age)
        assert step == pytest.approx(-0.01 * mean / (mean_square**0.5 + 1e-8), rel=1e-8)


def test_adam_matches_scikit_learn(gradients):
    expected = [np.zeros((4, 3))]
    optimiser = AdamOptimizer(expected, learning_rate_init=0.01)
    for g, actual in zip(gradients, run_adam(gradients), strict=True):
        optimiser.update_params(expected, [g])
        assert actual == pytest.approx(
            expected[0], abs=1e-6
        )  # epsilon's position differs


def test_adam_does_not_modify_gradient_or_zero_gradient_parameter():
    gradients = np.tile(np.float32([0, 0.01, -100]), (5, 1))
    gradients.flags.writeable = False
    assert run_adam(gradients)[-1] == pytest.approx([0, -0.05, 0.05], rel=1e-4)


def test_weight_decay_equals_l2_penalty_under_gradient_descent(gradients):
    W, g = gradients[:2]
    eta, lam, m = 0.3, 5, 20
    penalised = W - eta * (g + lam / m * W)
    decay_weights(W, eta, lam / m)
    assert W - eta * g == pytest.approx(penalised)


@pytest.mark.parametrize("rate", [0, 0.2, 0.5, 0.9])
def test_dropout_zeroes_elements_independently_and_preserves_mean(rate):
    A = np.tile(np.float32([1, -2, 3]), (200_000, 1))
    A.flags.writeable = False
    output = dropout(A, rate, np.random.default_rng(0))
    is_dropped = output == 0
    assert output.dtype == np.float32
    assert is_dropped.mean(axis=0) == pytest.approx([rate] * 3, abs=0.005)
    assert is_dropped.all(axis=1).mean() == pytest.approx(rate**3, abs=0.005)
    assert output.mean(axis=0, dtype=float) == pytest.approx(A[0], rel=0.03)
    assert np.allclose(output[~is_dropped], A[~is_dropped] / (1 - rate))


def test_dropout_gradient_is_zero_at_dropped_elements():
    A, rng = Node(np.full((20, 8), 3.0)), np.random.default_rng(0)
    output = dropout(A, 0.75, rng)
    assert np.array_equal(grad(output.sum(), [A])[0], np.where(output.value, 4, 0))
    assert not np.array_equal(output.value, dropout(A, 0.75, rng).value)


def test_normalise_standardises_each_row_independently():
    Z = np.random.default_rng(0).normal(2, 3, (5, 7))
    assert normalise(Z) == pytest.approx(zscore(Z, axis=1), abs=1e-4)
    assert normalise(10 * Z[:1] - 4) == pytest.approx(normalise(Z)[:1], abs=1e-4)
    assert normalise(Node(Z)).value == pytest.approx(normalise(Z))
    assert normalise(Node(Z.astype(np.float32))).value.dtype == np.float32


def test_normalise_gradient_matches_finite_differences():
    Z, weights = np.random.default_rng(0).normal(size=(2, 3, 5))
    node = Node(Z)
    (actual,) = grad((normalise(node) * weights).sum(), [node])
    expected = approx_fprime(
        Z.ravel(), lambda z: np.vdot(normalise(z.reshape(Z.shape)), weights)
    )
    assert actual.ravel() == pytest.approx(expected, abs=1e-5)


def test_normalise_is_finite_for_constant_row():
    Z = Node(np.full((1, 4), 2.0))
    output = normalise(Z)
    assert not output.value.any()
    assert np.isfinite(grad((output * np.arange(4)).sum(), [Z])[0]).all()
