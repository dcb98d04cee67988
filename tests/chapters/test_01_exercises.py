"""Chapter 1's checkers diagnose each incorrect answer and accept correct ones."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from helpers.exercises import check
from helpers.exercises.chapter01 import EXERCISES


def build_mosaic(
    images,
    columns,
    pad,
    *,
    order="C",
    column_major=False,
    leading_pad=1,
    trailing_pad=1,
    gap=1,
    fill=0.5,
    keep_partial_row=True,
):
    """Build a mosaic pixel by pixel. Each keyword argument injects one fault."""
    side = round(images.shape[1] ** 0.5)
    row_count = len(images) // columns + (
        keep_partial_row and len(images) % columns > 0
    )

    def compute_extent(tile_count):
        return (
            tile_count * side
            + (leading_pad + trailing_pad + gap * (tile_count - 1)) * pad
        )

    canvas = np.full((compute_extent(row_count), compute_extent(columns)), fill)
    for i, image in enumerate(images[: row_count * columns]):
        grid_position = (
            divmod(i, row_count)[::-1] if column_major else divmod(i, columns)
        )
        top, left = (leading_pad * pad + k * (side + gap * pad) for k in grid_position)
        for (r, c), value in np.ndenumerate(image.reshape(side, side, order=order)):
            canvas[top + r, left + c] = value
    return canvas


def make_faulty_mosaic(**fault):
    return lambda images, columns, pad: build_mosaic(images, columns, pad, **fault)


def build_mosaic_mutating_input(images, columns, pad):
    mosaic = build_mosaic(images, columns, pad)
    images *= 255
    return mosaic


def build_mosaic_from_blocks(images, columns, pad):
    side = int(np.sqrt(images.shape[1]))
    tiles = [np.full((side + pad, side + pad), 0.5, np.float32) for _ in images]
    for tile, image in zip(tiles, images, strict=True):
        tile[:side, :side] = image.reshape(side, side)
    while len(tiles) % columns:
        tiles.append(np.full_like(tiles[0], 0.5))
    mosaic = np.block([tiles[i : i + columns] for i in range(0, len(tiles), columns)])
    return np.pad(mosaic, (pad, 0), constant_values=0.5)


INCORRECT_MOSAICS = [
    ("images read column by column", make_faulty_mosaic(order="F")),
    (
        "one reshape of the whole array",
        lambda x, columns, pad: x.reshape(-1, 2 * columns),
    ),
    ("tiles placed down the columns", make_faulty_mosaic(column_major=True)),
    (
        "`columns` taken for the number of rows",
        lambda x, columns, pad: build_mosaic(x, -(-len(x) // columns), pad),
    ),
    ("no borders at all", make_faulty_mosaic(leading_pad=0, trailing_pad=0, gap=0)),
    ("no border round the edge", make_faulty_mosaic(leading_pad=0, trailing_pad=0)),
    ("a border on only two edges", make_faulty_mosaic(leading_pad=0)),
    ("a border on only two edges", make_faulty_mosaic(trailing_pad=0)),
    ("double borders between the tiles", make_faulty_mosaic(gap=2)),
    ("a dropped last row", make_faulty_mosaic(keep_partial_row=False)),
    ("the wrong background", make_faulty_mosaic(fill=0.0)),
    ("the wrong background", make_faulty_mosaic(fill=1.0)),
    ("changing the input in place", build_mosaic_mutating_input),
]


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_MOSAICS)
def test_mosaic_checker_diagnoses_mistake(mistake, answer):
    assert check("mosaic", answer).mistake == mistake


def test_every_mosaic_mistake_is_covered():
    assert {m.name for m in EXERCISES["mosaic"].mistakes} <= {
        name for name, _ in INCORRECT_MOSAICS
    }


@pytest.mark.parametrize("answer", [build_mosaic, build_mosaic_from_blocks])
def test_mosaic_checker_accepts_correct_answer(answer):
    verdict = check("mosaic", answer)
    assert verdict.ok, verdict


def subtract_pairwise(x, train_images):
    return x[:, None] - train_images[None]


def predict_nearest_mean(x, train_images, y):
    classes = sorted(set(y))
    means = [train_images[y == k].mean(axis=0) for k in classes]
    return [classes[k] for k in cdist(x, means).argmin(1)]


INCORRECT_NEAREST_NEIGHBOURS = [
    ("row numbers in place of labels", lambda x, k, y: cdist(x, k).argmin(1)),
    ("the farthest image", lambda x, k, y: y[cdist(x, k).argmax(1)]),
    ("a search along the wrong axis", lambda x, k, y: y[cdist(x, k).argmin(0)]),
    (
        "differences that are not squared",
        lambda x, k, y: y[subtract_pairwise(x, k).sum(2).argmin(1)],
    ),
    (
        "differences that are not squared",
        lambda x, k, y: y[subtract_pairwise(k, x).sum(2).argmin(0)],
    ),
    (
        "a square taken after the sum",
        lambda x, k, y: y[(subtract_pairwise(x, k).sum(2) ** 2).argmin(1)],
    ),
    ("absolute differences", lambda x, k, y: y[cdist(x, k, "cityblock").argmin(1)]),
    (
        "the largest product in place of the smallest distance",
        lambda x, k, y: y[(x @ k.T).argmax(1)],
    ),
    ("the nearest mean", predict_nearest_mean),
]


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_NEAREST_NEIGHBOURS)
def test_nearest_neighbour_checker_diagnoses_mistake(mistake, answer):
    assert check("nearest_neighbour", answer).mistake == mistake


def test_every_nearest_neighbour_mistake_is_covered():
    mistake_names = {m.name for m in EXERCISES["nearest_neighbour"].mistakes}
    assert mistake_names == {name for name, _ in INCORRECT_NEAREST_NEIGHBOURS}


@pytest.mark.parametrize(
    "answer",
    [
        lambda x, k, y: [y[row] for row in KDTree(k).query(x)[1]],
        lambda x, k, y: y[(2 * x @ k.T - (k**2).sum(1)).argmax(1)],
    ],
)
def test_nearest_neighbour_checker_accepts_correct_answer(answer):
    verdict = check("nearest_neighbour", answer)
    assert verdict.ok, verdict
