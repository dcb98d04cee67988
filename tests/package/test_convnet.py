"""The convolutional network, and the features that it shares with dense networks."""

import os
from functools import partial
from threading import get_ident
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import (
    backprop,
    checkpoint,
    convnet,
    gradcheck,
    layers,
    metrics,
    network,
    parallel,
)
from helpers.data import Digits
from helpers.initialise import initial_params
from helpers.model import Model
from tests.support.chapter import MODEL_CACHE

SMALL_ARCHITECTURE = {"convolutions": [(4, 2, 6), (3, 2, 8)], "hidden": (16,)}


@pytest.fixture(scope="module")
def model(small_mnist):
    return convnet.train(
        small_mnist[0], small_mnist[1][:1000], epochs=3, **SMALL_ARCHITECTURE
    )


@settings(max_examples=15)
@given(
    st.lists(st.tuples(*[st.integers(1, 3)] * 3), min_size=1, max_size=2),
    st.lists(st.integers(1, 4), max_size=2),
    st.sampled_from([0, 2]),
)
def test_gradients_match_centred_differences(convolutions, hidden, lam):
    start = convnet.initial_model(9, convolutions, hidden, classes=3)
    rng = np.random.default_rng(0)
    X, y = rng.random((4, 81)), rng.integers(3, size=4)

    def compute_cost(params):
        return layers.cost_and_gradients(
            params, X, y, lam, "tanh", strides=start.strides
        )

    assert gradcheck.check(compute_cost, start.params).ok


@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_dense_autodiff_gradients_match_backprop(small_mnist, output):
    arguments = (
        initial_params((400, 7, 5, 10)),
        *small_mnist[1][:9],
        3,
        "sigmoid",
        output,
    )
    J, grads = layers.cost_and_gradients(*arguments)
    expected_cost, expected = backprop.cost_and_gradients(*arguments)
    assert pytest.approx(expected_cost) == J and all(map(np.allclose, grads, expected))


def test_train_reduces_error_and_history_matches_metrics(model, small_mnist):
    valid, history = small_mnist[1][:1000], model.history
    assert history.status == "finished" and history.checked_at == [40, 80, 120]
    assert history.valid_error[-1] == metrics.error(model, valid) < 0.3
    assert history.valid_loss[-1] == pytest.approx(metrics.loss(model, valid))
    assert {p.dtype for p in model.params} == {np.dtype("float32")}
    assert repr(model).startswith("Model(20x20x1-9x9x6-4x4x8-16-10, relu")
    assert model.sizes == (400, 486, 128, 16, 10)


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.slow
def test_default_test_error_is_at_most_0_7_percent(mnist, seed):
    train, valid, test = mnist
    options = {"seed": seed} if seed else {}  # seed 0 has chapter 14's cache key
    with patch.dict(os.environ, MODEL_CACHE):
        model = convnet.train(train, valid, **options)
    assert metrics.error(model, test) <= 0.007


def test_single_image_scores_match_batch_scores(model, small_mnist):
    X = small_mnist[1].images[:300]
    assert np.allclose(model.scores(X[299]), model.scores(X)[299], atol=1e-5)
    assert [A.shape for A in model.feature_maps(X[0])] == [(9, 9, 6), (4, 4, 8)]
    assert np.allclose(
        model.feature_maps(X[1])[1], model.feature_maps(X)[1][1], atol=1e-5
    )


@pytest.mark.parametrize("dropout", [0, 0.2])
def test_seed_determines_weights(small_mnist, dropout):
    a, b, c = (
        convnet.train(
            small_mnist[1][:200],
            epochs=1,
            dropout=dropout,
            seed=seed,
            **SMALL_ARCHITECTURE,
        ).params[0]
        for seed in [0, 0, 1]
    )
    assert np.array_equal(a, b) and not np.allclose(a, c)


@pytest.mark.parametrize("classes", [2, 26])
def test_train_supports_class_count(small_mnist, classes):
    X, y = small_mnist[1][:1000]
    digits = Digits(X, y % 2 * (classes - 1))
    model = convnet.train(
        digits, classes=classes, epochs=3, batch_size=32, **SMALL_ARCHITECTURE
    )
    assert model.probabilities(X).shape == (1000, classes)
    assert metrics.error(model, digits) < 0.25


@pytest.mark.parametrize("train", [convnet.train, network.train])
def test_fine_tuning_reduces_loss_without_mutating_start(model, small_mnist, train):
    original_params, digits = [p.copy() for p in model.params], small_mnist[1][:300]
    tuned_model = train(digits, start=model, epochs=10, learning_rate=0.004)
    assert tuned_model.strides == model.strides
    assert metrics.loss(tuned_model, digits) < metrics.loss(model, digits)
    assert all(map(np.array_equal, original_params, model.params))


def test_status_reports_failed_training(small_mnist):
    digits = small_mnist[1][:500]
    assert convnet.train(
        digits, learning_rate=1e7, **SMALL_ARCHITECTURE
    ).history.diverged
    untrained_model = convnet.train(
        digits, learning_rate=0, epochs=1, **SMALL_ARCHITECTURE
    )
    assert untrained_model.history.status == "learned nothing"


def test_checkpoint_round_trip_preserves_model(model, small_mnist, tmp_path):
    checkpoint.save(model, tmp_path / "conv")
    loaded_model, X = checkpoint.load(tmp_path / "conv"), small_mnist[1].images[:50]
    assert (loaded_model.history, loaded_model.scale) == (model.history, model.scale)
    assert np.array_equal(loaded_model.scores(X), model.scores(X))


def test_only_convolutional_model_is_saved_in_format_2(model, tmp_path):
    for version, saved_model in enumerate(
        [Model(initial_params((4, 2))), model], start=1
    ):
        checkpoint.save(saved_model, tmp_path / "model")
        with np.load(tmp_path / "model") as archive:
            assert archive["format_version"] == version


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"convolutions": ()}, "convolutions must be"),
        ({"convolutions": (5, 1, 8)}, "convolutions must be"),
        ({"convolutions": [(5, 1, 8), (5, 8)]}, "convolutions must be"),
        ({"convolutions": [(0, 1, 8)]}, r"size in convolutions\[0\]"),
        ({"convolutions": [(5, 0, 8)]}, "stride of convolution 1"),
        ({"convolutions": [(5, 1, 2.5)]}, r"channels in convolutions\[0\]"),
        (
            {"convolutions": [(9, 3, 2), (5, 1, 2)]},
            "convolution 2 .* 4x4 input, got 5x5",
        ),
        ({"hidden": 30}, "hidden"),
        ({"dropout": 1}, "dropout"),
        ({"distort": -1}, "distort"),
        ({"weight_decay": -1}, "weight_decay"),
        ({"patience": 5}, "patience=5 requires"),
        ({"start": "model.npz"}, "start must be a Model"),
        ({"classes": 4}, "classes=10"),
    ],
)
def test_train_rejects_invalid_options(small_mnist, options, message):
    with pytest.raises(ValueError, match=message):
        convnet.train(small_mnist[1][:50], **options)


def test_train_and_predict_reject_invalid_images(model, small_mnist, mnist):
    X, y = small_mnist[1][:200]
    for images, message in [
        (X * 255, "divide raw pixels"),
        (1 - X, "must have background 0"),
        (X[:, :399], "must be square"),
    ]:
        with pytest.raises(ValueError, match=message):
            convnet.train(Digits(images, y))
    for images, message in [
        (1 - X, "inverted"),
        (mnist[1].images[:5], "must have 400 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(images)


def test_model_rejects_mismatched_parameter_shapes(model):
    F, *other_params = model.params
    for params, strides, side, message in [
        (model.params, (), None, "params must be"),
        (model.params, (2, 2), None, "side must be"),
        (model.params, (2, 1), 20, "must have 392 inputs .* got 128"),
        (
            [F.transpose(3, 2, 0, 1), *other_params],
            (2, 2),
            20,
            "convolution 1 must have filters",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            Model(params, "relu", strides=strides, side=side)


@pytest.mark.parametrize("batch_size", [10, 128])
def test_dense_network_supports_adam_dropout_and_weight_decay(small_mnist, batch_size):
    train, valid = small_mnist[0], small_mnist[1][:1000]
    train_model = partial(
        network.train, train, valid, hidden=(64,), epochs=3, batch_size=batch_size
    )
    baseline_model = train_model()
    for options in [{"optimiser": "adam"}, {"dropout": 0.3}, {"weight_decay": 0.002}]:
        model = train_model(**options)
        assert not np.allclose(baseline_model.params[0], model.params[0]), options
        error = metrics.error(model, valid)
        assert model.history.valid_error[-1] == error < 0.15, options


@pytest.mark.parametrize("options", [{"optimiser": "sgd"}, {"momentum": 0.5}])
def test_train_rejects_unknown_optimiser_and_momentum_with_adam(small_mnist, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        network.train(small_mnist[0], **{"optimiser": "adam"} | options)


@pytest.mark.parametrize("m", [64, 101])
def test_parallel_cost_matches_serial_cost(small_mnist, m):
    params = convnet.initial_model(20, **SMALL_ARCHITECTURE).params
    cost = partial(layers.cost_and_gradients, strides=(2, 2))
    thread_states = []

    def record_thread_state(params, X, *args):
        thread_states.append((get_ident(), np.geterr()["over"]))
        return cost(params, X, *args)

    with (
        parallel.parallelise_cost(record_thread_state) as parallel_cost,
        np.errstate(over="ignore"),
    ):
        J, grads = parallel_cost(params, *small_mnist[1][:m], 30, "tanh")
    expected_cost, expected = cost(params, *small_mnist[1][:m], 30, "tanh")
    assert pytest.approx(expected_cost) == J and all(map(np.allclose, grads, expected))
    assert len(set(thread_states)) == 2 and {
        overflow_mode for _, overflow_mode in thread_states
    } == {"ignore"}
