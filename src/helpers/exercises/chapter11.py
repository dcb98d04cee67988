"""Checkers for chapter 11: centring by mass, and segmenting a row of digits."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from helpers.data.photos.centring import centre_by_mass
from helpers.exercises.grading import Exercise, Mistake
from helpers.exercises.predicates import Arrays, Case, are_close, have_same_shapes


def _crop_to_foreground(image: NDArray) -> NDArray:
    rows, columns = np.nonzero(image)
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def _centre_image(image: NDArray) -> NDArray:
    return centre_by_mass(_crop_to_foreground(image), len(image))


def _build_centring_cases() -> list[Case]:
    """Return asymmetric, off-centre glyphs whose centroids have no rounding ties."""

    def build_case(side: int, top: int, left: int, glyph: NDArray | list) -> Case:
        h, w = np.shape(glyph)
        padding = (top, side - top - h), (left, side - left - w)
        return {"image": np.pad(np.array(glyph, float), padding)}

    glyph = np.zeros((14, 11))  # a 7
    glyph[:3], glyph[3:, -2:] = 1, 0.4
    return [
        build_case(4, 0, 1, [[1]]),
        build_case(6, 0, 3, [[1, 1, 1], [0, 0, 0.1], [0, 0, 0.1]]),
        build_case(6, 4, 0, [[0.5, 0], [1, 0.5]]),
        build_case(28, 1, 15, glyph),
        build_case(28, 12, 2, glyph[::-1, ::-1]),
    ]


def _compute_centroid(image: NDArray) -> NDArray:
    return np.tensordot(np.indices(image.shape), image) / image.sum()


def _build_shift_mistake(
    name: str,
    hint: str,
    compute_shift: Callable[[NDArray, float], NDArray],
    round_shift: Callable = np.rint,
) -> Mistake:
    """Return the mistake of shifting by `compute_shift(image, centre)` (rows, columns)."""

    def shift_image(image: NDArray) -> NDArray:
        offsets = round_shift(compute_shift(image, len(image) / 2)).astype(int)
        return np.roll(image, tuple(offsets), axis=(0, 1))

    return Mistake(name, hint, variant=shift_image)


def _has_centred_box(actual: Arrays, expected: Arrays, case: Case) -> bool:
    """Return whether the intact bounding box is centred, with either rounding."""
    points = np.argwhere(actual[0])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    is_centred = np.abs(centre - len(actual[0]) / 2).max() <= 0.5
    glyph, expected_glyph = map(_crop_to_foreground, [actual[0], expected[0]])
    return is_centred and len(points) > 1 and are_close([glyph], [expected_glyph])


def _has_subpixel_shift(actual: Arrays, expected: Arrays, case: Case) -> bool:
    if not have_same_shapes(actual, expected):
        return False
    centroids = _compute_centroid(actual[0]), _compute_centroid(expected[0])
    is_centred = np.allclose(*centroids, atol=0.6)
    return is_centred and (actual[0] != 0).sum() > (expected[0] != 0).sum()


ROUNDING_HINT = (
    "The ink can end up almost a pixel out. Move by the nearest whole number."
)


def _find_spans(image: NDArray, gap: int) -> NDArray:
    indices = np.flatnonzero(image.any(axis=0))
    groups = np.split(indices, np.flatnonzero(np.diff(indices) > gap) + 1)
    return np.array([[columns[0], columns[-1] + 1] for columns in groups])


def _build_span_cases() -> list[Case]:
    rows = [
        ([[0, 1, 1, 0, 0], [0, 0, 1, 0, 0]], 1),
        ([[1, 0, 0, 0, 1, 1, 0], [1, 0, 0, 0, 0, 1, 0]], 2),
        ([[0, 1, 0, 0, 0, 1], [0, 0, 0, 0, 0, 1]], 2),
        ([[1, 0, 0, 0, 0, 0, 1, 0], [0, 0, 1, 0, 0, 0, 1, 0]], 2),
        ([[1, 0, 0, 1, 0]], 2),
        ([[0.2, 1, 0, 0, 0, 0, 0.1, 0, 0, 1, 0, 0, 0, 1]], 3),
    ]
    return [{"ink": np.array(image, float), "gap": gap} for image, gap in rows]


EXERCISES = {
    "spans": Exercise(
        solution=_find_spans,
        cases=_build_span_cases,
        runner=lambda answer, **case: np.array(answer(*case.values()), float),
        hint="List the inked columns of this input, and count the blanks between them.",
        mistakes=[
            Mistake(
                "an end that is the last inked column",
                "A slice stops before its end, so the end is one further on.",
                variant=lambda image, gap: _find_spans(image, gap) - [0, 1],
            ),
            Mistake(
                "rows in place of columns",
                "Each column must be looked at from top to bottom. Which axis is that?",
                variant=lambda image, gap: _find_spans(image.T, gap),
            ),
            Mistake(
                "a cut at every blank column",
                "A broken stroke leaves fewer than `gap` of them, and is still one digit.",
                variant=lambda image, gap: _find_spans(image, 1),
            ),
            Mistake(
                "a gap counted one too narrow",
                "Exactly `gap` blank columns are enough to part two digits.",
                variant=lambda image, gap: _find_spans(image, gap + 1),
            ),
            Mistake(
                "a gap counted one too wide",
                "Between inked columns 4 and 7 there are two blank ones, not three.",
                variant=lambda image, gap: _find_spans(image, gap - 1),
            ),
            Mistake(
                "faint ink taken for paper",
                "Any value above 0 is ink.",
                variant=lambda image, gap: _find_spans(image > 0.5, gap),
            ),
        ],
    ),
    "centre": Exercise(
        solution=_centre_image,
        forbidden_functions=["centre_by_mass"],
        cases=_build_centring_cases,
        hint="Find the centre of mass of your result. Is it within half a pixel of side / 2?",
        mistakes=[
            _build_shift_mistake(
                "a move in the wrong direction",
                "Ink above the middle has to go down. Check the order of your subtraction.",
                lambda image, centre: _compute_centroid(image) - centre,
            ),
            _build_shift_mistake(
                "rows and columns mixed up",
                "Summing over an axis removes it. Which sum leaves one number per row?",
                lambda image, centre: centre - _compute_centroid(image)[::-1],
            ),
            _build_shift_mistake(
                "counting faint pixels as full ones",
                "A pixel should pull on the centre in proportion to its ink.",
                lambda image, centre: centre - _compute_centroid(image > 0),
            ),
            _build_shift_mistake(
                "dividing by the number of pixels",
                "A weighted mean divides by the sum of its weights.",
                lambda image, centre: centre - _compute_centroid(image) * image.mean(),
            ),
            _build_shift_mistake(
                "aiming at (side - 1) / 2",
                "That is the true middle, but MNIST's digits sit half a pixel further on.",
                lambda image, centre: centre - 0.5 - _compute_centroid(image),
            ),
            _build_shift_mistake(
                "cutting off the move's fraction",
                ROUNDING_HINT,
                lambda image, centre: centre - _compute_centroid(image),
                np.trunc,
            ),
            _build_shift_mistake(
                "cutting off the centre's fraction",
                ROUNDING_HINT,
                lambda image, centre: centre - np.floor(_compute_centroid(image)),
            ),
            Mistake(
                "centring the bounding box",
                "The outline is in the middle, but most of the ink is to one side of it.",
                predicate=_has_centred_box,
            ),
            Mistake(
                "a move by a fraction of a pixel",
                "That spreads each pixel's ink over its neighbours. Move by whole pixels.",
                predicate=_has_subpixel_shift,
            ),
        ],
    ),
}
