"""Backpropagation, initialisation and training of networks."""

import os
from unittest.mock import patch

import numpy as np
import pytensor
import pytensor.tensor as T
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from helpers import gradcheck, metrics, network, optimize
from helpers.backend import MODE
from helpers.backprop import one_hot
from helpers.initialise import initial_params
from tests.support.chapter import MODEL_CACHE


def compute_symbolic_cost(params, X, y, lam, activation, output):
    """Return the cost and gradients from the textbook formulas, using PyTensor."""
    activations = {
        "sigmoid": T.sigmoid,
        "tanh": T.tanh,
        "relu": lambda z: T.maximum(z, 0),
    }
    symbols, a = [pytensor.shared(p) for p in params], X
    for W, b in zip(symbols[::2], symbols[1::2], strict=True):
        z = T.dot(a, W) + b
        a = activations[activation](z)
    Y = np.eye(len(params[-1]))[y]
    if output == "softmax":
        log_likelihood = Y * T.log(T.exp(z) / T.exp(z).sum(1, keepdims=True))
    else:
        log_likelihood = Y * T.log(T.sigmoid(z)) + (1 - Y) * T.log(T.sigmoid(-z))
    J = (
        lam / 2 * sum((W**2).sum() for W in symbols[::2]) - log_likelihood.sum()
    ) / len(X)
    return pytensor.function([], [J, *pytensor.grad(J, symbols)], mode=MODE)()


@settings(max_examples=40)
@given(
    sizes=st.lists(st.integers(1, 6), min_size=2, max_size=5),
    m=st.integers(1, 6),
    activation=st.sampled_from(["sigmoid", "tanh", "relu"]),
    output=st.sampled_from(["sigmoid", "softmax"]),
    lam=st.just(0.0) | st.floats(0.01, 10),
    seed=st.integers(0, 1000),
)
@pytest.mark.slow
def test_gradients_match_pytensor_and_centred_differences(
    sizes, m, activation, output, lam, seed
):
    rng = np.random.default_rng(seed)
    params = [rng.normal(0, 0.7, p.shape) for p in initial_params(sizes)]
    X, y = rng.normal(size=(m, sizes[0])), rng.integers(sizes[-1], size=m)

    def compute_cost(params):
        return network.cost(params, X, y, lam, activation=activation, output=output)

    J, grads = compute_cost(params)
    expected = compute_symbolic_cost(params, X, y, lam, activation, output)
    for actual_value, expected_value in zip([J, *grads], expected, strict=True):
        np.testing.assert_allclose(actual_value, expected_value, rtol=1e-9, atol=1e-12)
    assert gradcheck.check(compute_cost, params).ok


@pytest.mark.parametrize(("output", "J"), [("sigmoid", 2000), ("softmax", 2000)])
def test_cost_is_exact_at_extreme_scores(output, J):
    params = [np.array([[1000.0, -1000.0]]), np.zeros(2)]
    cost, grads = network.cost(params, [[1.0]], [1], 0, output=output)
    assert (cost, grads[1].tolist()) == (J, [1, -1])


@given(st.lists(st.integers(1, 5), min_size=2, max_size=5))
def test_roll_inverts_unroll(sizes):
    params = initial_params(sizes)
    restored_params = optimize.roll(optimize.unroll(params), [p.shape for p in params])
    assert len(restored_params) == len(params) and all(
        map(np.array_equal, restored_params, params)
    )


@pytest.mark.parametrize(
    ("scheme", "variance"),
    [("zero", 0), ("uniform", 0.12**2 / 3), ("glorot", 2 / 500), ("he", 2 / 400)],
)
def test_initial_weights_have_expected_variance(scheme, variance):
    W, b = initial_params((400, 100), scheme)
    assert W.var() == pytest.approx(variance, rel=0.03)
    assert abs(W.mean()) < 0.002 and not b.any()


def test_minibatch_penalty_matches_full_batch_penalty(small_mnist):
    repeated_example = small_mnist[0].take(
        [0] * 8
    )  # all batches have the same mean loss
    options = {"hidden": (4,), "lam": 3, "shift": 0, "decay": False}
    options["learning_rate"] = 0.15
    full_batch_model = network.train(
        repeated_example, batch_size=8, epochs=4, **options
    )
    minibatch_model = network.train(repeated_example, batch_size=2, epochs=1, **options)
    assert minibatch_model.history.cost == pytest.approx(
        full_batch_model.history.cost, rel=1e-5
    )


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.slow
def test_default_test_error_is_at_most_1_2_percent(mnist, seed):
    train, valid, test = mnist
    # Seed 0 has appendix C's cache key.
    options = {"valid": valid, "seed": seed} if seed else {}
    with patch.dict(os.environ, MODEL_CACHE):
        model = network.train(train, **options)
    assert metrics.error(model, test) <= 0.012


@pytest.mark.parametrize("seed", [0, 1])
def test_train_scipy_reaches_course_accuracy(small_mnist, seed):
    model = network.train_scipy(small_mnist[0], seed=seed)
    assert model.sizes == (400, 25, 10) and len(model.history.cost) == 50
    # The course quotes about 95.3% for Octave's optimiser. SciPy's CG does better.
    assert 1 - metrics.error(model, small_mnist[0]) > 0.953


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden", 25),
        ("hidden", (0,)),
        ("activation", "swish"),
        ("output", "tanh"),
        ("init", "ones"),
        ("momentum", 1),
        ("shift", -1),
    ],
)
def test_train_rejects_invalid_options(small_mnist, name, value):
    with pytest.raises(ValueError, match=name):
        network.train(small_mnist[0], **{name: value})


def test_cost_rejects_invalid_arguments():
    params, X = initial_params((3, 2, 4)), np.ones((2, 3))
    with pytest.raises(ValueError, match=r"labels .* 0\.\.3"):
        network.cost(params, X, [0, 4], 0)
    with pytest.raises(ValueError, match="params must be"):
        network.cost([p.T for p in params], X, [0, 1], 0)
    with pytest.raises(ValueError, match="255"):
        network.cost(params, np.full((2, 3), 255, np.uint8), [0, 1], 0)


def test_read_course_weights_converts_layout_and_class_order(small_mnist, tmp_path):
    rng = np.random.default_rng(0)
    Theta1, Theta2 = rng.normal(size=(5, 401)), rng.normal(size=(10, 6))
    savemat(tmp_path / "w.mat", {"Theta1": Theta1, "Theta2": Theta2})
    image = small_mnist[0].images[0]
    hidden = 1 / (1 + np.exp(-Theta1 @ np.r_[1, image.reshape(20, 20).ravel("F")]))
    expected_scores = Theta2 @ np.r_[1, hidden]  # for the digits 1..9, 0
    actual_scores = network.read_course_weights(tmp_path / "w.mat").scores(image)
    assert actual_scores[[*range(1, 10), 0]] == pytest.approx(expected_scores)


def test_read_course_weights_rejects_other_files(tmp_path):
    savemat(tmp_path / "data.mat", {"X": np.ones((2, 2))})
    (tmp_path / "page.mat").write_bytes(b"<html>" * 50)
    for name in ["data.mat", "page.mat"]:
        with pytest.raises(ValueError, match=name):
            network.read_course_weights(tmp_path / name)


def test_one_hot_rejects_invalid_labels():
    assert one_hot(np.array([[2], [0]]), 3).tolist() == [[0, 0, 1], [1, 0, 0]]
    for y in [[1, 10], [-1], [0.5]]:
        with pytest.raises(ValueError, match="labels % 10; if there are more classes"):
            one_hot(np.array(y), 10)
