"""The opt-in disk cache of trained models."""

import numpy as np
import pytest

from helpers import network, softmax
from helpers.model_cache import CACHE_DIRECTORY_VARIABLE, cache_model


@pytest.fixture
def calls():
    return []


@pytest.fixture
def train(calls, monkeypatch):
    monkeypatch.delenv(CACHE_DIRECTORY_VARIABLE, raising=False)

    @cache_model
    def record_and_train(digits, **options):
        calls.append(options)
        return network.train.__wrapped__(digits, hidden=(4,), epochs=1, **options)

    return record_and_train


def test_cache_is_disabled_by_default(train, calls, small_mnist):
    for _ in range(2):
        train(small_mnist[1][:200])
    assert len(calls) == 2


def test_cache_hit_equals_the_trained_model(
    train, calls, small_mnist, tmp_path, monkeypatch
):
    digits = small_mnist[1][:200]
    expected = train(digits, valid=digits)
    monkeypatch.setenv(CACHE_DIRECTORY_VARIABLE, str(tmp_path))
    train(digits, valid=digits)
    actual = train(digits, valid=digits)
    assert len(calls) == 2
    np.testing.assert_equal(actual.params, expected.params)
    np.testing.assert_equal(vars(actual.history), vars(expected.history))


def test_other_data_or_options_miss_the_cache(
    train, calls, small_mnist, tmp_path, monkeypatch
):
    monkeypatch.setenv(CACHE_DIRECTORY_VARIABLE, str(tmp_path))
    train(small_mnist[1][:200])
    train(small_mnist[1][200:400])
    train(small_mnist[1][:200], seed=1)
    assert len(calls) == len(list(tmp_path.iterdir())) == 3


def test_call_with_a_callback_is_not_cached(small_mnist, tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_DIRECTORY_VARIABLE, str(tmp_path))
    digits = small_mnist[1][:200]
    softmax.train(digits, epochs=1, augment=lambda images, rng: images)
    assert list(tmp_path.iterdir()) == []
    softmax.train(digits, epochs=1)
    assert len(list(tmp_path.iterdir())) == 1
