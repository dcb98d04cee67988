"""Checkpoint round trips, format compatibility and error handling."""

import json
from pathlib import Path

import numpy as np
import pytest

from helpers import checkpoint, logistic, network, softmax
from helpers.history import History
from helpers.initialise import initial_params
from helpers.input_statistics import InputStatistics
from helpers.model import Model

EXPECTED_DIRECTORY = Path(__file__).parents[1] / "expected"


@pytest.fixture
def checkpoint_path(tmp_path):
    checkpoint.save(Model(initial_params((4, 3, 10))), tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize(
    "train",
    [
        lambda d: softmax.train(
            d, d, epochs=3, patience=np.int64(99), batch_size=np.int64(50)
        ),
        lambda d: softmax.train(d, learning_rate=1e30),
        lambda d: logistic.train(d, lam=0),
        lambda d: network.train(d, d, hidden=(5, 4), epochs=1, activation="tanh"),
    ],
)
def test_round_trip_preserves_history_and_predictions(train, small_mnist, tmp_path):
    digits, path = small_mnist[1].take(slice(100)), tmp_path / "new directory" / "模型"
    model = train(digits)
    checkpoint.save(model, str(path))
    loaded_model = checkpoint.load(path)
    assert loaded_model.history == model.history
    assert np.array_equal(
        *(m.probabilities(digits.images) for m in [loaded_model, model])
    )
    assert list(path.parent.iterdir()) == [path]


def test_load_reads_format_1():
    model = checkpoint.load(EXPECTED_DIRECTORY / "format-1.checkpoint")
    assert model.sizes == (2, 3, 10)
    assert (model.activation, model.output) == ("tanh", "sigmoid")
    assert model.params[0].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert model.history == History(
        [2.5, 1.5], [2], [1.25], [0.5], 2, 2, "stopped early", "é"
    )


def test_load_reads_format_2():
    """The 2x2 filter is [[0, 1], [2, 3]], and the dense layer is the identity."""
    model = checkpoint.load(EXPECTED_DIRECTORY / "format-2.checkpoint")
    assert (model.strides, model.side, model.history.cost) == ((2,), 4, [2.5, 1.5])
    assert model.scores(np.arange(16) / 16).tolist() == [1.5, 2.25, 4.5, 5.25]


def read_metadata(path):
    with np.load(path) as archive:
        return json.loads(archive["about"].item())


def test_scale_keeps_the_stored_keys_of_version_0_2(tmp_path):
    released_path = EXPECTED_DIRECTORY / "format-1-with-scale.checkpoint"
    model = checkpoint.load(released_path)
    assert model.scale == InputStatistics(
        background=0.03125, contrast=0.875, max_magnitude=1.25, is_centred=False
    )
    checkpoint.save(model, tmp_path / "model.npz")
    assert read_metadata(tmp_path / "model.npz") == read_metadata(released_path)


def test_interrupted_save_preserves_existing_file(checkpoint_path, monkeypatch):
    def interrupt_savez(file, **arrays):
        file.write(b"partial")
        raise KeyboardInterrupt

    original_bytes = checkpoint_path.read_bytes()
    monkeypatch.setattr(np, "savez", interrupt_savez)
    with pytest.raises(KeyboardInterrupt):
        checkpoint.save(Model(initial_params((4, 10))), checkpoint_path)
    assert checkpoint_path.read_bytes() == original_bytes and list(
        checkpoint_path.parent.iterdir()
    ) == [checkpoint_path]


def test_save_rejects_nan_and_preserves_existing_file(checkpoint_path):
    with pytest.raises(ValueError, match="NaN"):
        checkpoint.save(
            Model([np.full((4, 10), np.nan), np.zeros(10)]), checkpoint_path
        )
    assert checkpoint.load(checkpoint_path).sizes == (4, 3, 10)


def flip_weight_bit(content):
    offset = content.index(initial_params((4, 3, 10))[0].tobytes())
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]


@pytest.mark.parametrize(
    "corrupt", [lambda b: b"", lambda b: b[:-40], lambda b: b"<html>", flip_weight_bit]
)
def test_load_rejects_corrupt_file(checkpoint_path, corrupt):
    checkpoint_path.write_bytes(corrupt(checkpoint_path.read_bytes()))
    with pytest.raises(ValueError, match="model.npz is corrupt"):
        checkpoint.load(checkpoint_path)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"format_version": 3}, "model.npz must have format_version <= 2, got 3"),
        ({"param_0": np.array([{}], object)}, "model.npz is corrupt.*allow_pickle"),
        ({"param_1": np.zeros(7)}, "model.npz is corrupt.*shapes"),
    ],
)
def test_load_rejects_newer_or_invalid_archive(checkpoint_path, overrides, message):
    with np.load(checkpoint_path) as archive:
        arrays = {**archive, **overrides}
    np.savez(checkpoint_path, **arrays)
    with pytest.raises(ValueError, match=message):
        checkpoint.load(checkpoint_path)


def test_tilde_expands_to_home_directory(checkpoint_path, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    checkpoint.save(checkpoint.load(checkpoint_path), "~/m.npz")
    assert (tmp_path / "home/m.npz").exists() and not (tmp_path / "~").exists()
    assert checkpoint.load("~/m.npz").sizes == (4, 3, 10)


def test_save_error_reports_target_path(checkpoint_path):
    for target in [checkpoint_path.parent, checkpoint_path / "inside a file.npz"]:
        with pytest.raises(OSError, match="cannot write checkpoint") as error:
            checkpoint.save(checkpoint.load(checkpoint_path), target)
        assert error.value.filename == str(target) and ".saving" not in str(error.value)
