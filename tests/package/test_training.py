"""Behaviour common to all trainers: the loop, seeds, divergence and input validation."""

import sys
from functools import partial

import numpy as np
import pytest

from helpers import logistic, metrics, network, optimize, progress, softmax
from helpers.data import Digits

SGD_TRAINERS = {
    "softmax": partial(softmax.train, epochs=2, batch_size=32),
    "network": partial(network.train, epochs=2, batch_size=32, hidden=(8,)),
}
TRAINERS = {
    **SGD_TRAINERS,
    "logistic": logistic.train,
    "scipy": partial(network.train_scipy, iterations=2),
}
parametrize_sgd_trainers = pytest.mark.parametrize(
    "train", SGD_TRAINERS.values(), ids=SGD_TRAINERS
)
parametrize_trainers = pytest.mark.parametrize("train", TRAINERS.values(), ids=TRAINERS)


@pytest.fixture
def digits(small_mnist):
    return small_mnist[1].take(slice(200))


def are_models_equal(a, b):
    return all(map(np.array_equal, a.params, b.params)) and a.history == b.history


def test_minibatches_cover_each_example_once_per_epoch():
    batches = list(optimize.minibatches(10, 4, 2, np.random.default_rng(0)))
    assert [len(b) for b in batches] == [4, 4, 2] * 2
    epoch_1, epoch_2 = np.concatenate(batches).reshape(2, 10).tolist()
    assert sorted(epoch_1) == sorted(epoch_2) == list(range(10)) and epoch_1 != epoch_2


@parametrize_sgd_trainers
def test_seed_determines_model(train, digits):
    assert are_models_equal(train(digits, seed=1), train(digits, seed=1))
    assert not are_models_equal(train(digits, seed=1), train(digits, seed=2))


@parametrize_sgd_trainers
def test_last_iteration_is_always_validated(train, digits):
    model = train(digits, digits, validate_every=4)
    assert model.history.checked_at == [4, 8, 12, 14]
    assert model.history.valid_error[-1] == metrics.error(model, digits)


@parametrize_sgd_trainers
@pytest.mark.parametrize("patience", [1, 30])
def test_early_stopping_restores_best_parameters(train, digits, small_mnist, patience):
    valid = small_mnist[2].take(slice(300))
    model = train(digits, valid, epochs=3000, patience=patience, learning_rate=0.3)
    history = model.history
    assert history.status == "stopped early" and 7 < history.best < len(history.cost)
    assert metrics.error(model, valid) == min(history.valid_error)


@parametrize_sgd_trainers
@pytest.mark.parametrize(
    "settings", [{"lam": 1e5, "learning_rate": 1}, {"learning_rate": 1e60}]
)
def test_divergence_is_reported_without_nan_or_warning(train, digits, settings):
    model = train(digits, digits, **settings)
    assert model.history.diverged and np.isfinite(model.history.cost).all()
    assert all(np.isfinite(p).all() for p in model.params)


@parametrize_trainers
def test_dtype_and_memory_layout_do_not_affect_model(train, digits):
    converted_digits = Digits(
        np.asfortranarray(digits.images, float), digits.labels.astype("u1")[:, None]
    )
    assert are_models_equal(train(digits), train(converted_digits))


@parametrize_trainers
@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda x, y: (x, y + 1), r"train.labels .* 0\.\.9, got 10"),
        (lambda x, y: (x, y - 1), "train.labels .* got -1"),
        (lambda x, y: (x, y + 0.5), "train.labels must be integers"),
        (lambda x, y: (x, y.astype(str)), "train.labels must be numeric"),
        (lambda x, y: (x, np.eye(10)[y]), "train.labels must have one label per"),
        (lambda x, y: (x, y[1:]), "train.labels must have length 200 .* got 199"),
        (lambda x, y: (x, None), "train.labels .* got None"),
        (lambda x, y: (x[:0], y[:0]), "train.images must not be empty"),
        (lambda x, y: (np.where(x > 1, np.nan, x), y), "train.images must be finite"),
        (lambda x, y: (x * 255, y), "train.images .* divide raw pixels by 255"),
        (
            lambda x, y: ((x.clip(0, 1) * 255).astype("u1"), y),
            "divide raw pixels by 255",
        ),
        (lambda x, y: (x.reshape(-1, 20, 20), y), "train.images must be 2-D"),
    ],
)
def test_train_rejects_invalid_data(train, digits, corrupt, message):
    with pytest.raises(ValueError, match=message):
        train(Digits(*corrupt(*digits)))


@parametrize_sgd_trainers
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("learning_rate", -0.1),
        ("learning_rate", np.nan),
        ("lam", -1),
        ("batch_size", 0),
        ("batch_size", 2.5),
        ("epochs", -1),
        ("seed", -1),
        ("patience", 0),
        ("patience", 5),  # with no validation set
        ("validate_every", 0),
    ],
)
def test_train_rejects_invalid_hyperparameters(train, digits, name, value):
    with pytest.raises(ValueError, match=name):
        train(digits, **{name: value})


@parametrize_sgd_trainers
def test_train_rejects_validation_set_with_other_image_size(train, digits, mnist):
    with pytest.raises(ValueError, match="valid.images must have 400 columns, got 784"):
        train(digits, mnist[1])


@parametrize_trainers
def test_predict_accepts_single_image_and_rejects_raw_pixels(train, digits):
    model = train(digits)
    assert model.predict(digits.images[3]) == model.predict(digits.images)[3]
    with pytest.raises(ValueError, match="255"):
        model.predict(digits.images * 255)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_bar_is_enabled_only_in_terminal(monkeypatch, is_terminal):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    with progress.create_progress_bar(10, "batches") as bar:
        bar.update()
        assert getattr(bar, "n", 0) == is_terminal


@parametrize_trainers
def test_sliced_digits_train_and_evaluate_as_sliced_arrays(train, small_mnist):
    dataset = small_mnist[1]
    model = train(dataset[100:300])
    assert are_models_equal(
        model, train(Digits(dataset.images[100:300], dataset.labels[100:300]))
    )
    is_misclassified = model.predict(dataset.images[:7]) != dataset.labels[:7]
    assert metrics.error(model, dataset[:7]) == is_misclassified.mean()


@pytest.mark.parametrize(
    ("train", "options", "max_error"),
    [
        (network.train, {"hidden": (30,), "batch_size": 10}, 0.06),
        (network.train, {"hidden": (30,), "batch_size": 2}, 0.06),
        (network.train, {"hidden": (64,), "momentum": 0.99}, 0.08),
        (softmax.train, {"batch_size": 1}, 0.1),
    ],
)
@pytest.mark.slow
def test_default_learning_rate_adapts_to_batch_size_and_momentum(
    mnist, train, options, max_error
):
    assert metrics.error(train(mnist[0], epochs=1, **options), mnist[1]) < max_error


@pytest.mark.parametrize(("name", "rate"), [("softmax", 0.13), ("network", 0.15)])
def test_explicit_learning_rate_is_not_rescaled(digits, name, rate):
    train = partial(SGD_TRAINERS[name], digits)
    assert are_models_equal(
        train(batch_size=100), train(batch_size=100, learning_rate=rate)
    )
    assert not are_models_equal(
        train(batch_size=5), train(batch_size=5, learning_rate=rate)
    )


@pytest.mark.parametrize(
    "train",
    [
        lambda d: network.train(d, hidden=(32,), epochs=2, learning_rate=5),
        lambda d: network.train(d, d, hidden=(32,), init="zero", patience=50),
        lambda d: softmax.train(d, epochs=0),
        lambda d: softmax.train(
            d, epochs=1, shuffle=False, batch_size=10, learning_rate=1
        ),
        lambda d: network.train_scipy(d, init="zero", activation="relu"),
        lambda d: logistic.train((0 * d.images, d.labels)),
    ],
)
def test_baseline_error_sets_learned_nothing_status(small_mnist, train):
    model = train(small_mnist[0])
    assert model.history.status == "learned nothing" and not model.history.converged
    assert "learned nothing" in repr(model) and "majority-class baseline" in repr(
        model.history
    )


def test_fine_tuning_continues_from_start_without_mutating_it(small_mnist):
    start_model = network.train(
        small_mnist[0], classes=11, hidden=(9,), epochs=2, activation="tanh"
    )
    original_params = [p.copy() for p in start_model.params]
    tuned_model = network.train(small_mnist[0], start=start_model, epochs=3)
    assert (tuned_model.sizes, tuned_model.activation) == ((400, 9, 11), "tanh")
    assert tuned_model.history.cost[0] < start_model.history.cost[0] / 2
    assert all(map(np.array_equal, original_params, start_model.params))
    with pytest.raises(ValueError, match="must have 400 columns, got 784"):
        network.train((np.eye(784), np.arange(784) % 10), start=start_model)
    with pytest.raises(ValueError, match="start must be a Model"):
        network.train(small_mnist[0], start=start_model.params)
