"""Real Fashion-MNIST, from Debian's package dataset-fashion-mnist."""

import os
from pathlib import Path

import numpy as np
import pytest

from helpers import checkpoint, convnet, data, metrics, network, softmax

DATA_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")


@pytest.fixture(scope="module")
def fashion():
    if not DATA_DIRECTORY.is_dir():
        abort = pytest.fail if os.environ.get("CI") else pytest.skip
        abort("dataset-fashion-mnist is not installed")
    return data.read(DATA_DIRECTORY), data.read(DATA_DIRECTORY, "test")


def test_dataset_matches_published_statistics(fashion):
    train, test = fashion
    assert train.images.shape == (60_000, 784) and test.images.shape == (10_000, 784)
    assert np.bincount(train.labels).tolist() == [6000] * 10
    assert np.bincount(test.labels).tolist() == [1000] * 10
    assert train.images.mean() == pytest.approx(0.286, abs=0.001)
    trousers = data.squares(train.images[train.labels == 1]).mean(axis=0) > 0.3
    assert trousers.any(axis=1).sum() > 2 * trousers.any(axis=0).sum()  # upright


@pytest.mark.parametrize(
    ("train", "options", "max_error"),
    [
        (softmax.train, {}, 0.25),
        (network.train, {"hidden": (64,)}, 0.2),
        (convnet.train, {}, 0.2),
    ],
    ids=["softmax", "network", "convnet"],
)
def test_model_trains_and_round_trips_through_a_checkpoint(
    fashion, tmp_path, train, options, max_error
):
    model = train(fashion[0], epochs=3, **options)
    assert metrics.error(model, fashion[1]) < max_error
    checkpoint.save(model, tmp_path / "fashion.npz")
    loaded_model, images = checkpoint.load(tmp_path / "fashion.npz"), fashion[1].images
    np.testing.assert_array_equal(loaded_model.predict(images), model.predict(images))
