"""Appendix F's NumPy code. tests/environments runs its other two versions."""

import re

import numpy as np
import pytest

from helpers import layers
from tests.support.claims import UnrenderedChapter

pytestmark = pytest.mark.slow  # the `chapter` fixture runs every cell


@pytest.fixture(scope="module")
def chapter():
    return UnrenderedChapter("F-frameworks").run()


@pytest.mark.parametrize(("name", "strides"), [("dense", ()), ("conv", (2, 2))])
def test_printed_networks_match_package(chapter, name, strides):
    params, X, y = chapter[name], chapter["X"], chapter["y"]
    J, grads = chapter["cost_and_gradients"](chapter[f"{name}_scores"], params, X, y)
    expected_cost, expected_grads = layers.cost_and_gradients(
        params, X, y, strides=strides
    )
    assert pytest.approx(expected_cost) == J
    assert all(map(np.allclose, grads, expected_grads))


def test_wrong_flattening_order_ruins_accuracy(chapter):
    original_error, reordered_error = map(
        float, re.findall(r"([\d.]+)%", chapter.get_output("flattened"))
    )
    assert original_error < 6 and reordered_error > 60
