"""Checkers for chapter 9: a weight initialiser, and a hidden unit's sign symmetry."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from helpers.exercises.grading import Exercise, Mistake
from helpers.exercises.predicates import Arrays, Case, Predicate, have_same_shapes
from helpers.initialise import initial_weights

# With at least 10,000 weights per case, the sampling error of their mean and standard
# deviation is about 1% of the standard deviation, well inside this relative tolerance.
TOLERANCE = 0.06


def _build_initialiser_cases() -> list[Case]:
    shapes = [(400, 25), (60, 300), (784, 100)]
    return [
        {"n_in": n_in, "n_out": n_out, "rng": np.random.default_rng(seed)}
        for seed, (n_in, n_out) in enumerate(shapes)
    ]


def _has_std(W: NDArray, std: float) -> bool:
    return bool(abs(W.std() / std - 1) < TOLERANCE)


def _is_gaussian(W: NDArray) -> bool:
    """Return whether W has a Gaussian's kurtosis and mean absolute deviation.

    Each tolerance is at least five standard errors for 10,000 weights.
    """
    u = np.abs(W - W.mean()) / W.std()
    return bool(abs(np.mean(u**4) - 3) < 0.3 and abs(u.mean() - 0.798) < 0.012)


def _is_valid_initialisation(actual: Arrays, expected: Arrays, case: Case) -> bool:
    [W] = actual
    return bool(
        _has_std(W, expected[0].std())
        and abs(W.mean()) < TOLERANCE * W.std()
        and np.linalg.matrix_rank(W) == min(W.shape)  # no duplicate units
        and not _is_gaussian(W)
    )


def _match_std(*formulas: Callable[[int, int], float]) -> Predicate:
    """Match weights whose standard deviation is one of `formulas` of (n_in, n_out)."""
    return lambda actual, expected, case: any(
        _has_std(actual[0], f(case["n_in"], case["n_out"])) for f in formulas
    )


def _match_weights(condition: Callable[[NDArray], object]) -> Predicate:
    """Match weights that have the expected shape and satisfy `condition`."""
    return lambda actual, expected, case: (
        have_same_shapes(actual, expected) and bool(condition(actual[0]))
    )


def _flip_unit(
    W1: NDArray,
    b1: NDArray,
    W2: NDArray,
    b2: NDArray,
    j: int,
    *,
    bias_sign: int = -1,
    shift_sign: int = 1,
) -> Arrays:
    """Negate hidden unit `j` and compensate. Only the default signs are correct."""
    mask = np.arange(len(b1)) == j
    return [
        np.where(mask, -W1, W1),
        np.where(mask, bias_sign * b1, b1),
        np.where(mask[:, None], -W2, W2),
        b2 + shift_sign * W2[j],
    ]


def _build_flip_cases() -> list[Case]:
    rng = np.random.default_rng(0)

    def build_case(n: int, h: int, K: int, j: int) -> Case:
        shapes = {"W1": (n, h), "b1": (h,), "W2": (h, K), "b2": (K,)}
        params = {k: rng.uniform(1, 9, shape).round(1) for k, shape in shapes.items()}
        return {**params, "j": j}

    return [build_case(2, 2, 2, 1), build_case(4, 3, 2, 0), build_case(6, 5, 10, 3)]


def _flips_wrong_axis(actual: Arrays, expected: Arrays, case: Case) -> bool:
    j = case["j"]
    is_row_flipped = np.array_equal(actual[0][j], -case["W1"][j])
    return is_row_flipped or np.array_equal(actual[2][:, j], -case["W2"][:, j])


EXERCISES = {
    "initialiser": Exercise(
        solution=lambda n_in, n_out, rng: initial_weights(
            n_in, n_out, "uniform", rng, np.sqrt(6 / n_in)
        ),
        cases=_build_initialiser_cases,
        comparator=_is_valid_initialisation,
        hint="Your numbers need not match those shown. They must be drawn "
        "independently, with mean 0 and variance 2 / n_in: look at W.mean() and W.var().",
        mistakes=[
            Mistake(
                "a transposed matrix",
                "In this book W has a row for each input and a column for each unit.",
                predicate=lambda actual, expected, case: (
                    actual[0].shape == expected[0].T.shape
                ),
            ),
            Mistake(
                "identical columns",
                "Each column is one unit's weights, so these units are all twins. "
                "Every entry needs a draw of its own.",
                predicate=_match_weights(lambda W: (W[:, :1] == W).all()),
            ),
            Mistake(
                "identical rows",
                "Each unit gives all its inputs the same weight, so it sees only their "
                "sum. Every entry needs a draw of its own.",
                predicate=_match_weights(lambda W: (W[:1] == W).all()),
            ),
            Mistake(
                "a one-sided range",
                "All the weights have the same sign, so the terms of a score pile up "
                "and never cancel. `rng.random` draws from 0 to 1.",
                predicate=_match_weights(lambda W: W.min() >= 0 or W.max() <= 0),
            ),
            Mistake(
                "the variance used as the standard deviation",
                "The weights are far too small. A range or a deviation is in the "
                "weights' own units, and a variance is in their square.",
                predicate=_match_std(
                    lambda n_in, n_out: 2 / n_in,
                    lambda n_in, n_out: 2 / n_in / np.sqrt(3),  # uniform in ±2 / n_in
                    lambda n_in, n_out: 6 / n_in / np.sqrt(3),  # uniform in ±6 / n_in
                ),
            ),
            Mistake(
                "fan-out in place of fan-in",
                "The variance follows the number of units. How many terms are added up "
                "to make one unit's score?",
                predicate=_match_std(lambda n_in, n_out: np.sqrt(2 / n_out)),
            ),
            Mistake(
                "the standard deviation used as the range",
                "The variance is a third of what it should be. Numbers spread evenly "
                "over ±ε are typically smaller than ε.",
                predicate=_match_std(lambda n_in, n_out: np.sqrt(2 / n_in / 3)),
            ),
            # Before Glorot's, whose variance is nearly He's in the first case.
            Mistake(
                "a draw from the normal distribution",
                "The weights lie on a bell curve, as those of `rng.normal` and "
                "`rng.standard_normal` do. That is a sound initialiser, but the exercise "
                "asks for the same variance from another distribution.",
                predicate=_match_weights(_is_gaussian),
            ),
            Mistake(
                "Glorot's variance in place of He's",
                "The variance depends on both widths. He's scheme looks at only one.",
                predicate=_match_std(lambda n_in, n_out: np.sqrt(2 / (n_in + n_out))),
            ),
            Mistake(
                "no allowance for ReLU",
                "The variance is half of what it should be. What does ReLU do to half "
                "of the scores?",
                predicate=_match_std(lambda n_in, n_out: np.sqrt(1 / n_in)),
            ),
        ],
    ),
    "flip_unit": Exercise(
        solution=_flip_unit,
        cases=_build_flip_cases,
        hint="Return W1, b1, W2 and b2. Unit j should give 1 - a where it gave a, and "
        "every output score should stay as it was.",
        mistakes=[
            Mistake(
                "an unchanged hidden bias",
                "The whole score must change sign, and the bias is part of it.",
                variant=partial(_flip_unit, bias_sign=1),
            ),
            Mistake(
                "an unchanged output bias",
                "That would do for tanh, where a becomes -a. A sigmoid's a becomes "
                "1 - a, and the 1 reaches the outputs too.",
                variant=partial(_flip_unit, shift_sign=0),
            ),
            Mistake(
                "an output bias moved the wrong way",
                "Multiply out (1 - a) times the new outgoing weight. If you took the "
                "shift from W2, was that before or after you changed its sign?",
                variant=partial(_flip_unit, shift_sign=-1),
            ),
            Mistake(
                "unchanged outgoing weights",
                "The unit now falls where it used to rise, so the outputs must read it "
                "the other way up.",
                predicate=lambda actual, expected, case: np.array_equal(
                    actual[2], case["W2"]
                ),
            ),
            Mistake(
                "every unit flipped",
                "Only unit j should change.",
                predicate=lambda actual, expected, case: np.array_equal(
                    actual[0], -case["W1"]
                ),
            ),
            Mistake(
                "a row for a column",
                "Unit j's incoming weights are a column of W1, and its outgoing weights "
                "are a row of W2.",
                predicate=_flips_wrong_axis,
            ),
        ],
    ),
}
