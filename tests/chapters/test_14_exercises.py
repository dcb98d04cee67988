"""Chapter 14's checkers, and the values in its exercises."""

import numpy as np
import pytest
from scipy import signal

from helpers.convolution import convolve, max_pool
from helpers.exercises import catalogue, check


def build_dense_matrix(F, side, get_pixel_index=None, get_unit_index=None):
    k, n = len(F), side - len(F) + 1
    W = np.zeros((side * side, n * n))
    for r, c, i, j in np.ndindex(n, n, k, k):
        row = get_pixel_index(r, c, i, j) if get_pixel_index else (r + i) * side + c + j
        W[row, get_unit_index(r, c, n) if get_unit_index else r * n + c] = F[i, j]
    return W


def build_dense_matrix_with_scipy(F, side, apply_filter=signal.correlate2d):
    impulses = np.eye(side * side).reshape(-1, side, side)
    return np.array([apply_filter(impulse, F, "valid").ravel() for impulse in impulses])


def list_gradient_terms(image, delta, k, s):
    return [
        d * image[r * s : r * s + k, c * s : c * s + k]
        for (r, c), d in np.ndenumerate(delta)
    ]


def compute_filter_gradient(image, delta, k, s):
    h, w = delta.shape
    return [
        [np.sum(image[i::s, j::s][:h, :w] * delta) for j in range(k)] for i in range(k)
    ]


INCORRECT_ANSWERS = {
    "a filter turned upside down": lambda F, n: build_dense_matrix_with_scipy(
        F, n, signal.convolve2d
    ),
    "a filter with its rows and columns swapped": lambda F, n: build_dense_matrix(
        F, n, get_pixel_index=lambda r, c, i, j: (r + j) * n + c + i
    ),
    "a feature map unrolled by columns": lambda F, n: build_dense_matrix(
        F, n, get_unit_index=lambda r, c, output_width: c * output_width + r
    ),
    "a filter laid down in one run": lambda F, n: build_dense_matrix(
        F, n, get_pixel_index=lambda r, c, i, j: r * n + c + i * len(F) + j
    ),
    "a mean over the places": lambda *case: np.mean(list_gradient_terms(*case), axis=0),
    "only the last place counted": lambda *case: list_gradient_terms(*case)[-1],
    "a forgotten stride": lambda x, d, k, s: sum(list_gradient_terms(x, d, k, 1)),
    "a gradient turned upside down": lambda *case: np.flip(
        compute_filter_gradient(*case)
    ),
    "patches added without delta": lambda x, d, k, s: sum(
        list_gradient_terms(x, np.ones_like(d), k, s)
    ),
}
MISTAKE_CASES = [
    (name, mistake.name)
    for name in ["as_dense", "filter_gradient"]
    for mistake in catalogue()[name].mistakes
]


@pytest.mark.parametrize(("exercise", "mistake"), MISTAKE_CASES)
def test_checker_diagnoses_mistake(exercise, mistake):
    assert check(exercise, INCORRECT_ANSWERS[mistake]).mistake == mistake


def test_checkers_accept_equivalent_answers():
    assert check("as_dense", build_dense_matrix).ok
    assert check("as_dense", build_dense_matrix_with_scipy).ok
    assert check("filter_gradient", compute_filter_gradient).ok


def test_shapes_and_receptive_field_match_solution():
    def compute_feature_maps(A):
        A1 = convolve(A, np.ones((5, 5, 3, 6)))
        A2 = convolve(max_pool(A1), np.ones((5, 5, 6, 16)))
        return A1, A2, max_pool(A2)

    shapes = [A.shape[1:] for A in compute_feature_maps(np.ones((1, 32, 32, 3)))]
    assert shapes == [(28, 28, 6), (10, 10, 16), (5, 5, 16)]
    assert (compute_feature_maps(np.ones((1, 64, 64, 3)))[2].size + 1) * 10 == 27_050
    # Image i is nonzero only in column i.
    column_images = np.eye(32)[:, None, :, None] * np.ones((32, 32, 32, 3))
    assert np.count_nonzero(compute_feature_maps(column_images)[1][:, 0, 0, 0]) == 14
