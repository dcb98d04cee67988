"""The bundled datasets and the `Digits` container."""

import hashlib

import numpy as np
import pytest

from helpers import data

SHA256 = {
    "train-images": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


@pytest.mark.parametrize("prefix", SHA256)
def test_bundled_files_match_published_checksums(prefix):
    raw = data.mnist_bytes(f"{prefix}-idx{3 if 'images' in prefix else 1}-ubyte")
    assert hashlib.sha256(raw).hexdigest() == SHA256[prefix]


def test_load_mnist_returns_standard_splits(mnist):
    assert [split.images.shape for split in mnist] == [
        (50_000, 784),
        (10_000, 784),
        (10_000, 784),
    ]
    assert [split.labels[:3].tolist() for split in mnist] == [
        [5, 0, 4],
        [3, 8, 6],
        [7, 2, 1],
    ]
    for images, _ in mnist:
        assert (images.dtype, images.min(), images.max()) == (np.float32, 0, 1)


def test_load_small_matches_course_dataset(small_mnist, mnist):
    train, valid, test = small_mnist
    assert train.images.dtype == np.float32
    assert train.labels.tolist() == np.repeat(range(10), 500).tolist()
    assert train.images.min() == pytest.approx(-0.131963, abs=1e-6)
    assert train.images.max() == pytest.approx(1.127688, abs=1e-6)
    assert train.images.sum(dtype=float) == pytest.approx(262678.26, abs=0.02)
    assert valid.images.shape == test.images.shape == (10_000, 400)
    assert np.array_equal(test.labels, mnist[2].labels)


@pytest.mark.parametrize("load", [data.load_mnist, data.load_small])
def test_loaders_return_independent_arrays(load):
    for images, labels in load():
        images[:], labels[:] = 0, 0
    assert all(images.any() and labels.any() for images, labels in load())


def test_digits_supports_length_and_indexing(mnist):
    test = mnist[2]
    X, y = test
    assert len(test) == 10_000 and X is test.images and y is test.labels
    for rows in [slice(5, 9), slice(-3, None), [4, 1], y == 3]:
        assert np.array_equal(test[rows].images, X[rows])
        assert np.array_equal(test[rows].labels, y[rows])
    image, label = test[0]
    assert (image.shape, label) == ((784,), 7)
    assert data.Digits(X)[:2].labels is None
    with pytest.raises(ValueError, match="use digits.images"):
        test[:5, :9]
