"""Accuracy on real handwriting. HANDWRITING is the path of pictures.zip."""

import os
from unittest.mock import patch

import numpy as np
import pytest

from helpers import convnet, network
from tests.support.chapter import MODEL_CACHE
from tests.support.handwriting_archive import load_single_digits, transcribe_pages


@pytest.fixture(scope="module")
def dense_model(mnist):
    return network.train(mnist[0])


@pytest.fixture(scope="module")
def single_digits():
    return load_single_digits(os.environ["HANDWRITING"])


def count_correct(model, digits):
    return np.sum(model.predict(digits.images) == digits.labels)


def test_single_digits_are_accepted_and_classified(single_digits, dense_model):
    assert len(single_digits) == 376
    assert single_digits.images.any(axis=1).all()
    assert count_correct(dense_model, single_digits) >= 361


def test_convnet_is_more_accurate_than_dense_network(mnist, single_digits, dense_model):
    """Detects only a large regression: the counts in docs/photos.md vary by seed."""
    with patch.dict(os.environ, MODEL_CACHE):  # the same call as in chapter 14
        model = convnet.train(mnist[0], mnist[1])
    convnet_count = count_correct(model, single_digits)
    assert convnet_count > count_correct(dense_model, single_digits)


def test_pages_are_segmented_into_rows_and_digits(dense_model):
    pairs = transcribe_pages(os.environ["HANDWRITING"], dense_model)
    assert len(pairs) == 3
    for expected, actual in pairs:
        assert list(map(len, actual.split("-"))) == list(map(len, expected.split("-")))
        assert np.sum(np.array([*expected]) != [*actual]) <= 1
