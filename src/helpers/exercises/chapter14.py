"""Checkers for chapter 14: a convolution as a dense layer, and a filter's gradient."""

import numpy as np
from numpy.typing import NDArray

from helpers.convolution import convolve, cut_patches
from helpers.exercises.grading import Exercise, Mistake
from helpers.exercises.predicates import Case


def _build_dense_weights(F: NDArray, side: int) -> NDArray:
    """Return W, whose row j is the filter's response to a unit impulse at pixel j."""
    basis_images = np.eye(side * side).reshape(-1, side, side, 1)
    return convolve(basis_images, F[:, :, None, None]).reshape(side * side, -1)


def _build_filter_cases() -> list[Case]:
    return [
        {"F": np.arange(1.0, k * k + 1).reshape(k, k), "side": side}
        for k, side in [(2, 3), (3, 3), (1, 2), (2, 5), (3, 6)]
    ]


def _build_column_major_weights(F: NDArray, side: int) -> NDArray:
    n = side - len(F) + 1
    W = _build_dense_weights(F, side)
    return W.reshape(-1, n, n).transpose(0, 2, 1).reshape(W.shape)


def _build_contiguous_weights(F: NDArray, side: int) -> NDArray:
    W = np.zeros_like(_build_dense_weights(F, side))
    for unit, (r, c) in enumerate(np.ndindex(side - len(F) + 1, side - len(F) + 1)):
        offset = r * side + c
        W[offset : offset + F.size, unit] = F.ravel()
    return W


def _compute_contributions(
    image: NDArray, delta: NDArray, k: int, stride: int
) -> NDArray:
    """Return each output position's term of the filter gradient (rows, columns, k, k)."""
    rows, columns = delta.shape
    P = cut_patches(image[None, :, :, None], k, stride)[0, :rows, :columns, :, :, 0]
    return delta[:, :, None, None] * P


def _compute_gradient(image: NDArray, delta: NDArray, k: int, stride: int) -> NDArray:
    return _compute_contributions(image, delta, k, stride).sum(axis=(0, 1))


def _build_gradient_cases() -> list[Case]:
    rng = np.random.default_rng(0)

    def build_case(h: int, w: int, k: int, stride: int) -> Case:
        shape = (h - k) // stride + 1, (w - k) // stride + 1
        image = rng.permutation(h * w).reshape(h, w) * 1.0
        delta = rng.choice([-2.0, -1.0, 1.0, 2.0, 3.0], shape)
        return {"image": image, "delta": delta, "k": k, "stride": stride}

    sizes = [(3, 3, 2, 1), (4, 4, 2, 2), (4, 6, 3, 1), (8, 11, 3, 2)]
    return [build_case(*size) for size in sizes]


EXERCISES = {
    "as_dense": Exercise(
        solution=_build_dense_weights,
        cases=_build_filter_cases,
        hint="Reshape one column of W into a picture. Is it the filter, in the right place?",
        mistakes=[
            Mistake(
                "a filter turned upside down",
                "F[0, 0] meets the patch's top left pixel. The book's filters are not flipped.",
                variant=lambda F, side: _build_dense_weights(F[::-1, ::-1], side),
            ),
            Mistake(
                "a filter with its rows and columns swapped",
                "F[i, j] meets the pixel i rows down and j columns across from the corner.",
                variant=lambda F, side: _build_dense_weights(F.T, side),
            ),
            Mistake(
                "a feature map unrolled by columns",
                "Unit 1 is to the right of unit 0, not below it.",
                variant=_build_column_major_weights,
            ),
            Mistake(
                "a filter laid down in one run",
                "In the flat image, a patch's second row starts `side` pixels after its first.",
                variant=_build_contiguous_weights,
            ),
        ],
    ),
    "filter_gradient": Exercise(
        solution=_compute_gradient,
        cases=_build_gradient_cases,
        hint="Which pixel did F[i, j] multiply, on the way to Z[r, c]?",
        mistakes=[
            Mistake(
                "a mean over the places",
                "The chain rule adds over paths. Any averaging is already in delta.",
                variant=lambda *args: _compute_contributions(*args).mean(axis=(0, 1)),
            ),
            Mistake(
                "only the last place counted",
                "Every place uses the same weights, so each must add to the total.",
                variant=lambda *args: _compute_contributions(*args)[-1, -1],
            ),
            Mistake(
                "a forgotten stride",
                "The patch behind delta[r, c] does not start at row r unless the stride is 1.",
                variant=lambda image, delta, k, stride: _compute_gradient(
                    image, delta, k, 1
                ),
            ),
            Mistake(
                "a gradient turned upside down",
                "The book's filters are not flipped, so neither is their gradient.",
                variant=lambda *args: _compute_gradient(*args)[::-1, ::-1],
            ),
            Mistake(
                "patches added without delta",
                "A patch counts for as much as its score matters to the cost.",
                variant=lambda image, delta, *args: _compute_gradient(
                    image, delta * 0 + 1, *args
                ),
            ),
        ],
    ),
}
