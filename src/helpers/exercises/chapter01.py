"""Checkers for chapter 1: the digit mosaic, and the nearest neighbour."""

from functools import partial
from math import ceil

import numpy as np
from numpy.typing import NDArray

from helpers.data.digits import mosaic, squares
from helpers.exercises.grading import Exercise, Function, Mistake, build_cases
from helpers.exercises.predicates import Arrays, Case, are_close, have_same_shapes


def _build_mosaic_cases() -> list[Case]:
    """Return cases with distinct pixel values, so that any permutation is detected."""
    sizes = [(1, 2, 1, 0), (2, 2, 2, 0), (4, 2, 2, 0), (1, 2, 1, 1), (2, 2, 2, 1)]
    sizes += [(6, 2, 3, 1), (3, 2, 2, 1), (6, 3, 2, 2), (7, 28, 5, 3)]
    rows = [
        (np.linspace(0.1, 0.9, m * side**2).reshape(m, -1), columns, pad)
        for m, side, columns, pad in sizes
    ]
    return build_cases("images columns pad", rows)


def _tile_transposed_images(images: NDArray, columns: int, pad: int) -> NDArray:
    return mosaic(squares(images).mT.reshape(images.shape), columns, pad)


def _tile_column_major(images: NDArray, columns: int, pad: int) -> NDArray:
    return _tile_transposed_images(images, ceil(len(images) / columns), pad).T


def _tile_and_crop(images: NDArray, columns: int, pad: int, factor: int) -> NDArray:
    """Tile with borders `factor * pad` wide, then crop `pad` pixels from each edge."""
    canvas = mosaic(images, columns, factor * pad)
    return canvas[pad : len(canvas) - pad, pad : canvas.shape[1] - pad]


def _matches_flat_reshape(actual: Arrays, expected: Arrays, case: Case) -> bool:
    is_flat_copy = are_close([actual[0].ravel()], [case["images"].ravel()])
    return is_flat_copy and have_same_shapes(actual, expected)


def _has_wrong_fill(actual: Arrays, expected: Arrays, case: Case) -> bool:
    tile_mask = ~np.isnan(mosaic(**case, fill=np.nan))
    return are_close([actual[0][tile_mask]], [expected[0][tile_mask]])


def _tile_full_rows(images: NDArray, columns: int, pad: int) -> NDArray:
    return mosaic(images[: len(images) - len(images) % columns], columns, pad)


def _compute_squared_distances(image: NDArray, X_train: NDArray) -> NDArray:
    return ((X_train - image) ** 2).sum(axis=1)


def _predict_neighbour(
    images: NDArray,
    X_train: NDArray,
    labels: NDArray,
    distance: Function = _compute_squared_distances,
) -> NDArray:
    """Return the label of each image's nearest row of `X_train` under `distance`."""
    return labels[[distance(image, X_train).argmin() for image in images]]


def _bind_distance(distance: Function) -> Function:
    return partial(_predict_neighbour, distance=distance)


def _predict_nearest_mean(images: NDArray, X: NDArray, y: NDArray) -> NDArray:
    classes = np.unique(y)
    means = np.array([X[y == k].mean(axis=0) for k in classes])
    return _predict_neighbour(images, means, classes)


def _build_neighbour_cases() -> list[Case]:
    """Return cases without ties. The last distinguishes all the distance variants."""
    rng = np.random.default_rng(0)
    inputs = [
        ([[0.9, 0.2]], [[0, 0.7], [1, 0]], [7, 4]),
        ([[0.9, 0.2], [0.1, 0.8]], [[0, 0.7], [0.4, 0.5], [1, 0]], [7, 1, 4]),
        ([[0.2, 0.2]], [[0.9, 0.2], [0.6, 0.65]], [3, 8]),
        (rng.random((12, 9)), rng.random((30, 9)), rng.permutation(30) % 10),
    ]
    return build_cases("images known labels", [map(np.array, row) for row in inputs])


NEIGHBOUR_MISTAKES = [
    Mistake(
        "row numbers in place of labels",
        "You found the nearest known image. Which digit is it?",
        variant=lambda x, X, y: _predict_neighbour(x, X, np.arange(len(X))),
    ),
    Mistake(
        "the farthest image",
        "The best match has the smallest distance.",
        variant=_bind_distance(lambda x, X: -_compute_squared_distances(x, X)),
    ),
    Mistake(
        "a search along the wrong axis",
        "You found the nearest new image to each known one. It should be the other way "
        "round, with one answer for each row of `images`.",
        variant=lambda x, X_train, y: _predict_neighbour(X_train, x, y),
    ),
    Mistake(
        "differences that are not squared",
        "Extra ink in one place cancels missing ink in another.",
        variant=_bind_distance(lambda x, X: (x - X).sum(axis=1)),
    ),
    Mistake(
        "differences that are not squared",
        "Missing ink in one place cancels extra ink in another.",
        variant=_bind_distance(lambda x, X: (X - x).sum(axis=1)),
    ),
    Mistake(
        "a square taken after the sum",
        "That compares only the total amounts of ink. Square each pixel's difference.",
        variant=_bind_distance(lambda x, X: (x - X).sum(1) ** 2),
    ),
    Mistake(
        "absolute differences",
        "That is a sound distance too, but the chapter's squares each difference.",
        variant=_bind_distance(lambda x, X: abs(x - X).sum(1)),
    ),
    Mistake(
        "the largest product in place of the smallest distance",
        "A product alone favours known images with much ink. Exercise 1.4 has the term "
        "that is missing.",
        variant=_bind_distance(lambda x, X: -X @ x),
    ),
    Mistake(
        "the nearest mean",
        "Compare with each known image by itself, and average nothing.",
        variant=_predict_nearest_mean,
    ),
]

EXERCISES = {
    "nearest_neighbour": Exercise(
        solution=_predict_neighbour,
        cases=_build_neighbour_cases,
        hint="Work out the distance from the first image to each known one by hand.",
        mistakes=NEIGHBOUR_MISTAKES,
    ),
    "mosaic": Exercise(
        solution=mosaic,
        cases=_build_mosaic_cases,
        hint="Sketch this input on squared paper, and mark where each tile starts.",
        mistakes=[
            Mistake(
                "images read column by column",
                "Each tile is mirrored in its diagonal. A row of `images` holds the "
                "top row of pixels first.",
                variant=_tile_transposed_images,
            ),
            Mistake(
                "one reshape of the whole array",
                "`reshape` keeps the numbers in order, but the picture's top row needs "
                "pixels from several images.",
                predicate=_matches_flat_reshape,
            ),
            Mistake.from_variants(
                "tiles placed down the columns",
                "The second image belongs to the right of the first, not under it.",
                _tile_column_major,
            ),
            Mistake(
                "`columns` taken for the number of rows",
                "`columns` is how many tiles stand side by side.",
                variant=lambda images, columns, pad: mosaic(
                    images, ceil(len(images) / columns), pad
                ),
            ),
            Mistake(
                "no borders at all",
                "The tiles touch. `pad` changes both the canvas's size and the step "
                "from one tile to the next.",
                variant=lambda images, columns, pad: mosaic(images, columns, 0),
            ),
            Mistake(
                "no border round the edge",
                "Three tiles in a row have two gaps between them, but four borders.",
                variant=partial(_tile_and_crop, factor=1),
            ),
            Mistake.from_variants(
                "a border on only two edges",
                "A row of tiles needs one border more than it has tiles.",
                lambda images, columns, pad: mosaic(images, columns, pad)[pad:, pad:],
                lambda images, columns, pad: mosaic(images, columns, pad)[:-pad, :-pad],
            ),
            Mistake(
                "double borders between the tiles",
                "Neighbours share one border, `pad` pixels wide.",
                variant=partial(_tile_and_crop, factor=2),
            ),
            Mistake.from_variants(
                "a dropped last row",
                "The images left over from the full rows need a row too. Which way "
                "does your division round?",
                _tile_full_rows,
            ),
            Mistake(
                "the wrong background",
                "The tiles are in place, but every other pixel should be 0.5.",
                predicate=_has_wrong_fill,
            ),
        ],
    ),
}
