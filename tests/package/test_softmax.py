"""Softmax regression, compared with Theano 1.0.5 and the Theano tutorial."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytensor
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import augment, metrics, network, optimize, softmax
from helpers.backend import MODE, sparse
from helpers.data import Digits

THEANO_RESULTS = json.loads(
    (Path(__file__).parents[1] / "expected/theano-1.0.5.json").read_bytes()
)


@pytest.mark.parametrize(
    "run", THEANO_RESULTS["softmax"], ids=["classic", "partial last batch"]
)
def test_run_matches_theano(mnist, run):
    train, valid, test = mnist
    hyperparameters = {
        key: run[key] for key in ["learning_rate", "batch_size", "epochs"]
    }
    subset = train.take(slice(run["train_images"]))
    model = softmax.train(subset, valid, shuffle=False, **hyperparameters)
    history = model.history
    assert history.cost[:5] == pytest.approx(run["first_batch_losses"], rel=1e-5)
    assert history.cost[-1] == pytest.approx(run["last_batch_loss"], rel=1e-5)
    assert history.valid_loss[-1] == pytest.approx(run["valid_loss"], rel=1e-5)
    assert metrics.loss(model, test) == pytest.approx(run["test_loss"], rel=1e-5)
    assert history.valid_error[-1] == pytest.approx(run["valid_error"])
    assert metrics.error(model, test) == pytest.approx(run["test_error"])
    assert model.params[1] == pytest.approx(run["bias"], abs=1e-4)


def test_early_stopping_matches_theano_tutorial(mnist):
    train, valid, test = (
        Digits(np.round(split.images[:m] * 255) / 256, split.labels[:m])
        for split, m in zip(mnist, [49_800, 9_600, 9_600], strict=True)
    )
    model = softmax.train(train, valid, epochs=1000, shuffle=False, patience=5000)
    history = model.history
    assert history.status == "stopped early"
    assert (history.best, len(history.cost)) == (73 * 83, 74 * 83)
    assert metrics.error(model, valid) == pytest.approx(0.07500000)
    assert metrics.error(model, test) == pytest.approx(0.07489583)


def test_step_matches_backprop_gradient_with_penalty(mnist):
    digits, eta, lam = mnist[0].take(slice(300)), 0.5, 40.0
    params = [np.zeros((784, 10)), np.zeros(10)]
    for _ in range(3):
        J, grads = network.cost(params, *digits, lam, output="softmax")
        params = [p - eta * g for p, g in zip(params, grads, strict=True)]
    model = softmax.train(digits, learning_rate=eta, lam=lam, epochs=3, batch_size=1000)
    assert model.history.cost[-1] == pytest.approx(J, rel=1e-5)
    for actual, expected in zip(model.params, params, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)


@settings(max_examples=40)
@given(
    m=st.integers(1, 60),
    n=st.integers(1, 40),
    classes=st.integers(2, 20),
    batch_size=st.integers(1, 70),
    density=st.floats(0, 0.35),
    eta=st.floats(0.01, 1),
    lam=st.sampled_from([0, 0.1, 1]),
    seed=st.integers(0, 99),
)
def test_sparse_kernels_match_pytensor(
    m, n, classes, batch_size, density, eta, lam, seed
):
    rng = np.random.default_rng(seed)
    X = np.float32(rng.normal(size=(m, n)) * (rng.random((m, n)) < density))
    y = rng.integers(classes, size=m)
    options = {"learning_rate": eta, "lam": lam, "batch_size": batch_size}
    with patch.multiple(sparse, MIN_ENTRY_COUNT=0, MAX_DENSITY=1):
        model = softmax.train((X, y), classes=classes, epochs=2, seed=seed, **options)

    values = np.zeros((n, classes), "f"), np.zeros(classes, "f"), X, y
    shared_variables = [pytensor.shared(value) for value in values]
    step = softmax.compile_step(*shared_variables, MODE)
    batches = optimize.minibatches(m, batch_size, 2, np.random.default_rng(seed))
    costs = [step(rows, eta, lam) for rows in batches]
    np.testing.assert_allclose(model.history.cost, costs, rtol=1e-3, atol=1e-5)
    for actual, variable in zip(model.params, shared_variables, strict=False):
        np.testing.assert_allclose(actual, variable.get_value(), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("floatX", ["float32", "float64"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_compile_step_matches_make_step_for_any_dtype(mnist, floatX, dtype):
    X, y = mnist[0][:50]
    values = np.zeros((784, 10), dtype), np.zeros(10, dtype), X, y
    shared_variables = [pytensor.shared(value) for value in values]
    with pytensor.config.change_flags(floatX=floatX):
        step = softmax.compile_step(*shared_variables, MODE)
    reference_variables = [
        pytensor.shared(np.float64(v)) for v in values[:2]
    ] + shared_variables[2:]
    for rows, eta, lam in [
        ([0, 3, 4], 0.1, 0),
        (np.arange(9, dtype=np.int32), np.float64(0.3), np.int64(20)),
        (range(20, 50), 1, 0.7),
    ]:
        expected = softmax.make_step(*reference_variables, eta, lam, 50, MODE)(
            list(rows)
        )
        assert step(rows, eta=eta, lam=lam) == pytest.approx(expected, rel=1e-5)
    assert shared_variables[0].get_value().dtype == dtype
    np.testing.assert_allclose(
        shared_variables[0].get_value(), reference_variables[0].get_value(), atol=1e-6
    )


def test_pack_if_sparse_requires_sparse_images_and_at_most_16_classes(mnist):
    X = mnist[1].images
    assert isinstance(sparse.pack_if_sparse(X, 16), sparse.PackedImages)
    assert sparse.pack_if_sparse(X, 17) is None
    assert sparse.pack_if_sparse(X + 1, 10) is None


def test_mutated_images_are_repacked_on_next_run(mnist):
    X, y = (part[:2000].copy() for part in mnist[1])
    softmax.train((X, y), epochs=1)
    X[:, 392:] = 0
    assert not softmax.train((X, y), epochs=1).params[0][392:].any()


def test_weights_persist_across_packed_and_dense_epochs(mnist):
    def train_weights():
        offsets = iter([0, 0.01, 0])  # the offset makes the second epoch's images dense
        options = {"epochs": 3, "augment": lambda X, rng: X + next(offsets)}
        return softmax.train(mnist[1][:1500], **options).params[0]

    with patch.object(sparse, "MAX_DENSITY", 0):
        expected = train_weights()
    np.testing.assert_allclose(train_weights(), expected, atol=1e-6)


CACHE_FAULTS = {
    "no directory": "caching._CacheLocator.ensure_cache_path = raise_disk_full",
    "disk full": "caching.IndexDataCacheFile._open_for_write = raise_disk_full",
}


@pytest.mark.parametrize("fault", CACHE_FAULTS)
@pytest.mark.slow
def test_train_succeeds_without_writable_numba_cache(fault, tmp_path):
    code = f"""
from numba.core import caching
def raise_disk_full(*args): raise OSError(28, "No space left on device")
{CACHE_FAULTS[fault]}
from helpers import data, metrics, softmax
train, valid, _ = data.load_mnist()
assert metrics.error(softmax.train(train, epochs=1), valid) < 0.15
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    assert not list(tmp_path.rglob("*.nbi"))


def test_compiled_graph_is_reused_across_shapes(mnist, small_mnist, monkeypatch):
    softmax.train(mnist[0][:50], epochs=1, mode="JAX")
    monkeypatch.delattr(pytensor, "function")
    model = softmax.train(small_mnist[0][::9], classes=12, lam=2, epochs=1, mode="JAX")
    assert model.sizes == (400, 12)


@pytest.mark.parametrize("mode", ["NUMPY", "JAX"])
def test_concurrent_runs_match_sequential_runs(small_mnist, mode):
    def train_weights(eta):
        return softmax.train(
            small_mnist[0], learning_rate=eta, epochs=3, mode=mode
        ).params[0]

    with ThreadPoolExecutor(2) as pool:
        concurrent_weights = list(pool.map(train_weights, [0.1, 0.5]))
    assert np.array_equal(concurrent_weights, [train_weights(0.1), train_weights(0.5)])


def test_augment_is_called_once_per_epoch(small_mnist):
    epoch_images = []

    def shift_and_record(images, rng):
        epoch_images.append(augment.shift(images, rng, 3))
        return epoch_images[-1]

    baseline_model, augmented_model = (
        softmax.train(small_mnist[0], epochs=3, augment=a)
        for a in [None, shift_and_record]
    )
    assert len(epoch_images) == 3 and not np.array_equal(
        epoch_images[0], epoch_images[1]
    )
    assert augmented_model.history.cost[-1] > baseline_model.history.cost[-1]


@pytest.mark.parametrize("mode", ["JAX", "NUMBA"])
@pytest.mark.slow
def test_compiled_modes_match_numpy_mode(mnist, mode):
    train, valid = mnist[0].take(slice(2000)), mnist[1]
    expected, actual = (
        softmax.train(train, valid, epochs=2, lam=5, mode=m) for m in ["NUMPY", mode]
    )
    assert actual.history.cost == pytest.approx(expected.history.cost, rel=1e-5)
    assert type(actual.params[0]) is np.ndarray
    np.testing.assert_allclose(actual.params[0], expected.params[0], atol=1e-6)


RUN_OPTIONS = {
    "partial last batch": {"batch_size": 130},
    "one batch": {"batch_size": 5000},
    "validation across epochs": {"validate_every": 7, "lam": 3},
    "final validation only": {"validate_every": 10**6},
    "early stopping": {"epochs": 200, "patience": 25, "validate_every": 4},
    "augmentation": {"augment": augment.shift, "validate_every": 3},
    "divergence inside a scan": {"lam": 20_000, "epochs": 5},
    "zero epochs": {"epochs": 0},
}


@pytest.mark.parametrize("run", RUN_OPTIONS)
def test_jax_history_matches_numpy_mode(mnist, run):
    options = {"epochs": 3, "batch_size": 100, "seed": 1} | RUN_OPTIONS[run]
    expected, actual = (
        softmax.train(mnist[0][:1000], mnist[1][:300], mode=mode, **options)
        for mode in ["NUMPY", "JAX"]
    )
    expected_statuses = {
        "early stopping": "stopped early",
        "divergence inside a scan": "diverged",
    }
    assert expected.history.status == expected_statuses.get(run, actual.history.status)
    for name in ["status", "best", "checked_at", "valid_error"]:
        assert getattr(actual.history, name) == getattr(expected.history, name)
    assert actual.history.cost == pytest.approx(expected.history.cost, rel=1e-4)
    assert actual.history.valid_loss == pytest.approx(
        expected.history.valid_loss, rel=1e-4
    )
    np.testing.assert_allclose(
        actual.params[0], expected.params[0], rtol=1e-4, atol=1e-5
    )


def test_jax_dispatches_once_per_epoch_with_data_on_device(small_mnist, monkeypatch):
    import jax

    from helpers.backend import jax_engine

    compile_scan, scan_shapes = jax_engine._compile_scan, []

    def record_scan(params, rows, *constants):
        assert all(
            isinstance(a, jax.Array) for a in jax.tree.leaves((params, constants))
        )
        scan_shapes.append(rows.shape)
        return compile_scan(softmax._compile_step_graph(jax_engine.MODE))(
            params, rows, *constants
        )

    monkeypatch.setattr(jax_engine, "_compile_scan", lambda step: record_scan)
    digits, options = small_mnist[0][:2300], {"batch_size": 100, "mode": "JAX"}
    softmax.train(digits, small_mnist[1], epochs=2, **options)
    assert scan_shapes == [(23, 100)] * 2
    softmax.train(digits, small_mnist[1], epochs=10, validate_every=10, **options)
    assert {count for count, _ in scan_shapes[2:]} == {
        1,
        2,
        4,
        8,
    }  # one compilation each


@pytest.mark.slow
def test_jax_mode_is_deterministic_across_processes_without_warnings(small_mnist):
    code = (
        "from helpers import data, softmax;"
        "model = softmax.train(*data.load_small()[:2], epochs=3, mode='JAX');"
        "print([model.params[0].tolist(), model.history.valid_loss])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    model = softmax.train(*small_mnist[:2], epochs=3, mode="JAX")
    weights, valid_loss = json.loads(result.stdout)
    assert np.array_equal(weights, model.params[0])
    assert valid_loss == model.history.valid_loss


def test_missing_jax_error_gives_install_command(small_mnist, monkeypatch):
    monkeypatch.setattr(softmax, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match="pip install jax"):
        softmax.train(small_mnist[1], mode="JAX")


def test_jax_step_has_no_float64_operations():
    import jax

    from helpers.backend import jax_engine

    W, b, x = (np.zeros(shape, np.float32) for shape in [(7, 3), 3, (5, 7)])
    step = softmax._compile_step_graph(jax_engine.MODE)
    program = str(jax.make_jaxpr(step)(W, b, x, np.zeros(5, int), *np.ones(3, "f")))
    assert "f32[" in program and "f64[" not in program
