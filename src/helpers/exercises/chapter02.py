"""Checkers for chapter 2: a stable softmax, cross-entropy, smooth L1 and soft targets."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from helpers.backprop import output_loss
from helpers.exercises.grading import Exercise, Function, Mistake, build_cases
from helpers.exercises.predicates import (
    Arrays,
    Case,
    Predicate,
    are_close,
    has_non_finite,
    have_same_shapes,
    match_non_finite,
)
from helpers.units import log_softmax, softmax


def _build_score_cases() -> list[Case]:
    """Return one case per edge condition, so that the first failure identifies it."""
    rng = np.random.default_rng(0)
    rows = [
        ([[1, 2, 4]], [1]),
        ([[1, 3], [0.5, -1]], [1, 1]),  # square: omitting keepdims raises no error
        ([[2, 1, -1], [0, 3, 1.5]], [2, 1]),
        ([[1000, 1001, 1003]], [0]),
        ([[-1000, -1001, -1003]], [2]),
        ([[1000, 1002], [1, 0]], [0, 1]),
        ([[0, -1000]], [1]),
        ([[0, -1000]], [0]),
        (rng.normal(0, 3, (6, 10)), rng.integers(10, size=6)),
    ]
    return [{"z": np.array(z, float), "y": np.array(y)} for z, y in rows]


def _uses_global_maximum(actual: Arrays, expected: Arrays, case: Case) -> bool:
    return np.ptp(case["z"].max(axis=1)) >= 1000 and have_same_shapes(actual, expected)


def _has_clipped_scores(actual: Arrays, expected: Arrays, case: Case) -> bool:
    return np.abs(case["z"]).min() >= 1000 and have_same_shapes(actual, expected)


def _list_keepdims_variants(z: NDArray) -> Arrays:
    """Return softmax of a square `z` without keepdims in the max, the sum or both."""
    numerators = np.exp([z - z.max(axis=1, keepdims=True), z - z.max(axis=1), z])
    return [softmax(z - z.max(axis=1)), *(a / a.sum(1) for a in numerators)]


def _build_softmax_mistakes(postprocess: Function) -> list[Mistake]:
    """Return mistakes in softmax `p`, for a result of `postprocess(p, *args)`."""

    def lacks_keepdims(actual: Arrays, expected: Arrays, case: Case) -> bool:
        z, *args = case.values()
        if len(z) != z.shape[1] or has_non_finite(actual):
            return False
        results = (postprocess(p, *args) for p in _list_keepdims_variants(z))
        return any(are_close(actual, [np.array(result)]) for result in results)

    return [
        Mistake(
            "softmax over the wrong axis",
            "Your columns sum to one. Each row is one example: which axis runs along it?",
            variant=lambda z, *args: postprocess(softmax(z.T).T, *args),
        ),
        Mistake(
            "softmax over the whole matrix",
            "All the examples share one total. Each row needs a sum of its own.",
            variant=lambda z, *args: postprocess(
                softmax(z.ravel()).reshape(z.shape), *args
            ),
        ),
        Mistake(
            "the maximum taken over the wrong axis",
            "Only a shift that is the same all along a row leaves its probabilities alone.",
            variant=lambda z, *args: postprocess(softmax(z - z.max(axis=0)), *args),
        ),
        Mistake(
            "a missing `keepdims`",
            "One number for each row has shape (m,), and NumPy lines that up with the "
            "columns. What shape would line up with the rows?",
            predicate=lacks_keepdims,
        ),
        Mistake(
            "overflow at large scores",
            "exp(1000) is infinite in floating point. What can you do to a row of scores "
            "without changing its probabilities?",
            predicate=match_non_finite(lambda case: case["z"].min() >= 1000),
        ),
        Mistake(
            "underflow at very negative scores",
            "Every exponential in the row rounded to 0. Shift a row whether its scores "
            "are high or low.",
            predicate=match_non_finite(lambda case: case["z"].max() <= -1000),
        ),
        Mistake(
            "one maximum for the whole matrix",
            "A row far below the others rounds to all zeros. Each row needs its own shift.",
            predicate=_uses_global_maximum,
        ),
        Mistake(
            "clipped scores",
            "Capping the scores stops the overflow, but loses the differences between "
            "them, which are all that softmax looks at.",
            predicate=_has_clipped_scores,
        ),
    ]


def _compute_crossentropy(z: NDArray, y: NDArray) -> float:
    return output_loss(z, y, "softmax")[0]


def _select_labels(a: NDArray, y: NDArray) -> NDArray:
    return a[np.arange(len(y)), y]


def _compute_losses(z: NDArray, y: NDArray) -> NDArray:
    return -_select_labels(log_softmax(z), y)


def _has_zero_probability(case: Case) -> bool:
    scores, _ = case.values()
    return softmax(scores).min() == 0


def _has_probability_floor(actual: Arrays, expected: Arrays, case: Case) -> bool:
    return _has_zero_probability(case) and 0 < actual[0].item() < expected[0].item()


CROSSENTROPY_MISTAKES = [
    Mistake(
        "a sum for a mean",
        "Your loss grows with the number of examples.",
        variant=lambda z, y: _compute_losses(z, y).sum(),
    ),
    Mistake(
        "a shift in only one of the two terms",
        "The shift cancels only if the sum and the label's score both have it.",
        variant=lambda z, y: _compute_losses(z, y).mean() - z.max(axis=1).mean(),
    ),
    Mistake(
        "a mean over all m × K entries",
        "Your loss is K times too small. There is one loss for each example.",
        variant=lambda z, y: _compute_losses(z, y).sum() / z.size,
    ),
    Mistake(
        "a missing mean",
        "These are the examples' separate losses. The result should be one number.",
        variant=_compute_losses,
    ),
    Mistake(
        "whole columns picked by `[:, y]`",
        "That pairs every row with every label, and has shape (m, m). Each row should "
        "meet only its own label.",
        variant=lambda z, y: -log_softmax(z)[:, y].mean(),
    ),
    Mistake(
        "scores taken for probabilities",
        "z holds raw scores, which need not be positive or sum to one.",
        variant=lambda z, y: -np.log(_select_labels(z, y)).mean(),
    ),
    Mistake.from_variants(
        "a logarithm to another base",
        "The book's logarithm is the natural one.",
        lambda z, y: _compute_crossentropy(z, y) / np.log(2),
        lambda z, y: _compute_crossentropy(z, y) / np.log(10),
    ),
    *_build_softmax_mistakes(lambda p, y: -np.log(_select_labels(p, y)).mean()),
    Mistake(
        "log(0)",
        "A probability rounded to 0 before you took its logarithm. Simplify "
        "log(softmax) on paper, so that the probability is never formed.",
        predicate=match_non_finite(_has_zero_probability),
    ),
    Mistake(
        "a small number added to hide log(0)",
        "A floor under the probabilities caps the loss, and so removes the slope from "
        "the worst mistakes. The exact answer is finite without one.",
        predicate=_has_probability_floor,
    ),
]


def _compute_smooth_l1(
    output: NDArray, target: NDArray, sigma: float
) -> tuple[float, NDArray]:
    """Compute `losses.smooth_l1` and its gradient in NumPy."""
    d = output - target
    derivative = np.clip(sigma * d, -1, 1)
    loss = np.sum(derivative * d - derivative**2 / (2 * sigma))
    return loss / len(d), derivative / len(d)


def _build_smooth_l1_cases() -> list[Case]:
    """Return single-element cases for each branch of the formula, then matrices."""
    rng = np.random.default_rng(0)
    inputs = [
        ([[1.6]], [[1]], 1.0),
        ([[4]], [[1]], 1.0),
        ([[-2]], [[1]], 1.0),
        ([[1.1]], [[1]], 2.0),
        ([[4]], [[1]], 2.0),
        ([[1.3]], [[1]], 2.0),
        ([[1.7]], [[1]], 2.0),
        ([[2.5]], [[1]], 0.5),
        ([[1]], [[1]], 1.0),
        ([[1.6, -2]], [[1, 1]], 1.0),
        ([[1.6, -2], [3, 0.2]], [[1, 1], [-1, 0.5]], 1.0),
        (rng.normal(size=(5, 3)), rng.normal(size=(5, 3)), 1.5),
    ]
    rows = [(np.array(o, float), np.array(t, float), sigma) for o, t, sigma in inputs]
    return build_cases("output target sigma", rows)


def _match_value(*formulas: Callable[[NDArray, float, NDArray], NDArray]) -> Predicate:
    """Match a wrong loss that equals one of `formulas` of (d, sigma, expected loss)."""

    def matches_formula(actual: Arrays, expected: Arrays, case: Case) -> bool:
        d = case["output"] - case["target"]
        variants = [np.array(f(d, case["sigma"], expected[0]).sum()) for f in formulas]
        is_wrong = not are_close(actual[:1], expected[:1])
        return is_wrong and any(are_close(actual[:1], [loss]) for loss in variants)

    return matches_formula


def _match_gradient(formula: Callable[[NDArray], NDArray]) -> Predicate:
    """Match a correct loss with the gradient `formula(expected gradient)`."""
    return lambda actual, expected, case: are_close(
        actual, [expected[0], formula(expected[1])]
    )


SUMMED_GRADIENT = Mistake(
    "a gradient without the mean's 1/m",
    "The value is right. Whatever divides the loss divides its gradient too.",
    predicate=_match_gradient(lambda g: g * len(g)),
)
SMOOTH_L1_MISTAKES = [
    Mistake(
        "a sum for a mean",
        "Sum along each row, but then average the m rows.",
        predicate=_match_value(lambda d, s, loss: loss * len(d)),
    ),
    Mistake(
        "a mean over all m × K entries",
        "This loss sums along each row, and averages only over the rows.",
        predicate=_match_value(lambda d, s, loss: loss / d.shape[1]),
    ),
    Mistake(
        "a missing absolute value",
        "A miss of -3 should cost what a miss of +3 does. Check both the test that "
        "picks the piece and the straight piece itself.",
        predicate=_match_value(
            lambda d, s, loss: np.where(d < 0, s * d**2 / 2, np.nan),
            lambda d, s, loss: np.where(d < 0, d - 0.5 / s, np.nan),
        ),
    ),
    Mistake(
        "a switch at the wrong place",
        "You used the wrong piece for this miss. At what |d| does the parabola's slope "
        "reach 1?",
        predicate=_match_value(
            lambda d, s, loss: s * d**2 / 2,
            lambda d, s, loss: np.abs(d) - 0.5 / s,
        ),
    ),
    Mistake(
        "two pieces that do not meet",
        "The straight piece must be lowered to join the parabola at the switch, by an "
        "amount that depends on σ.",
        predicate=_match_value(
            lambda d, s, loss: np.abs(d),
            lambda d, s, loss: np.abs(d) - 0.5,
            lambda d, s, loss: np.abs(d) - 0.5 * s,
            lambda d, s, loss: np.abs(d) - 0.5 / s**2,
        ),
    ),
    Mistake(
        "a parabola of the wrong steepness",
        "Check the half, and what σ does: it multiplies, and is not squared.",
        predicate=_match_value(
            lambda d, s, loss: s * d**2,
            lambda d, s, loss: (s * d) ** 2 / 2,
            lambda d, s, loss: d**2 / (2 * s),
            lambda d, s, loss: d**2 / 2,
        ),
    ),
    Mistake(
        "a gradient that has lost its sign",
        "The value is right. Where the output is too low, raising it lowers the loss.",
        predicate=_match_gradient(np.abs),
    ),
    SUMMED_GRADIENT,
    Mistake(
        "a gradient with the wrong power of σ",
        "The value is right. Differentiate each piece again, with σ as a constant.",
        predicate=lambda actual, expected, case: any(
            are_close(actual, [expected[0], expected[1] / case["sigma"] ** power])
            for power in (1, -1)
        ),
    ),
    Mistake(
        "0/0 at a miss of zero",
        "An exact output has a loss of 0 and a slope of 0. Do not divide by |d| there.",
        predicate=lambda actual, expected, case: (
            has_non_finite(actual) and expected[0] == 0
        ),
    ),
]


def _compute_soft_loss(Z: NDArray, Q: NDArray) -> tuple[float, NDArray]:
    return -(Q * log_softmax(Z)).sum() / len(Z), (softmax(Z) - Q) / len(Z)


def _build_soft_loss_cases() -> list[Case]:
    rng = np.random.default_rng(0)
    inputs = [
        ([[1, 2]], [[0.7, 0.3]]),
        ([[2, 1, -1], [0, 3, 1.5]], [[0.2, 0.5, 0.3], [0.1, 0.1, 0.8]]),
        ([[2, 1, -1]], [[0, 1, 0]]),
        ([[0, -1000]], [[0.9, 0.1]]),
        ([[1000, 1002], [1, 0]], [[0.5, 0.5], [1, 0]]),
        (rng.normal(0, 3, (6, 10)), rng.dirichlet(np.ones(10), 6)),
    ]
    return [{"Z": np.array(Z, float), "Q": np.array(Q, float)} for Z, Q in inputs]


def _match_soft_loss(formula: Callable[[NDArray, NDArray], NDArray]) -> Predicate:
    """Match a finite, wrong loss that equals the sum of `formula(Z, Q)`."""
    return lambda actual, expected, case: (
        bool(np.isfinite(actual[0]))
        and not are_close(actual[:1], expected[:1])
        and are_close(actual[:1], [formula(case["Z"], case["Q"]).sum()])
    )


def _match_soft_gradient(formula: Callable[[NDArray, NDArray], NDArray]) -> Predicate:
    """Match a correct loss with the gradient `formula(Z, Q)`, with or without 1/m."""
    return lambda actual, expected, case: any(
        are_close(actual, [expected[0], formula(case["Z"], case["Q"]) / m])
        for m in (1, len(case["Z"]))
    )


def _round_to_one_hot(Q: NDArray) -> NDArray:
    return np.eye(Q.shape[1])[Q.argmax(axis=1)]


SOFT_LOSS_MISTAKES = [
    Mistake(
        "a target cut down to its likeliest class",
        "Every class counts in the loss, in proportion to its q.",
        predicate=_match_soft_loss(
            lambda Z, Q: -_round_to_one_hot(Q) * log_softmax(Z) / len(Z)
        ),
    ),
    Mistake(
        "p and q exchanged",
        "The logarithm is of the prediction, and the target weighs it.",
        predicate=_match_soft_loss(lambda Z, Q: -softmax(Z) * np.log(Q) / len(Z)),
    ),
    Mistake(
        "a sum for a mean",
        "Sum over the classes, but then average the m examples.",
        predicate=_match_soft_loss(lambda Z, Q: -Q * log_softmax(Z)),
    ),
    Mistake(
        "a mean over all m × K entries",
        "Your loss is K times too small. An example's K terms add up to its loss.",
        predicate=_match_soft_loss(lambda Z, Q: -Q * log_softmax(Z) / Z.size),
    ),
    SUMMED_GRADIENT,
    Mistake(
        "a gradient that still uses a one-hot row",
        "The value is right. What stands in this loss where Y stood in the chapter's?",
        predicate=_match_soft_gradient(lambda Z, Q: softmax(Z) - _round_to_one_hot(Q)),
    ),
    Mistake(
        "a gradient with respect to the probabilities",
        "The value is right, but the slopes should be against the scores. Write log p "
        "in terms of z before you differentiate.",
        predicate=_match_soft_gradient(lambda Z, Q: -Q / softmax(Z)),
    ),
    Mistake(
        "scores in place of probabilities in the gradient",
        "The value is right. What is the derivative of log S?",
        predicate=_match_soft_gradient(lambda Z, Q: Z - Q),
    ),
    Mistake(
        "a gradient that forgets the other classes",
        "The value is right. Each score is in the total S, so it moves every log p in "
        "its row, and not only its own.",
        predicate=_match_soft_gradient(lambda Z, Q: Q * (softmax(Z) - 1)),
    ),
    Mistake(
        "log(0)",
        "A probability rounded to 0 before you took its logarithm. Get log p straight "
        "from the scores.",
        predicate=match_non_finite(_has_zero_probability),
    ),
    Mistake(
        "a small number added to hide log(0)",
        "A floor under the probabilities caps the loss. The exact answer is finite "
        "without one.",
        predicate=_has_probability_floor,
    ),
    Mistake(
        "overflow at large scores",
        "exp(1000) is infinite in floating point. Shift each row first.",
        predicate=match_non_finite(lambda case: case["Z"].max() >= 1000),
    ),
]

EXERCISES = {
    "softmax": Exercise(
        solution=softmax,
        forbidden_functions=["log_softmax"],
        cases=lambda: [{"z": case["z"]} for case in _build_score_cases()],
        hint="Each row should be positive, sum to one and keep the scores' order.",
        mistakes=[
            *_build_softmax_mistakes(lambda p: p),
            Mistake(
                "a missing exponential",
                "Dividing scores by their sum fails as soon as one is negative.",
                variant=lambda z: z / z.sum(axis=1, keepdims=True),
            ),
            Mistake(
                "a missing division",
                "Your rows are in the right proportions, but do not sum to one. "
                "Each needs dividing by its own total.",
                predicate=lambda actual, expected, case: are_close(
                    [actual[0] / actual[0].sum(axis=1, keepdims=True)], expected
                ),
            ),
            Mistake(
                "a subtraction the wrong way round",
                "Your lowest score gets the highest probability.",
                variant=lambda z: softmax(-z),
            ),
        ],
    ),
    "crossentropy": Exercise(
        solution=_compute_crossentropy,
        forbidden_functions=["log_softmax", "output_loss", "softmax_crossentropy"],
        cases=_build_score_cases,
        hint="Work out -log p for the label of each row by hand, and compare.",
        mistakes=CROSSENTROPY_MISTAKES,
    ),
    "smooth_l1": Exercise(
        solution=_compute_smooth_l1,
        forbidden_functions=["smooth_l1"],
        cases=_build_smooth_l1_cases,
        hint="Return the value, then the gradient. Work this input out by hand.",
        mistakes=SMOOTH_L1_MISTAKES,
    ),
    "soft_loss": Exercise(
        solution=_compute_soft_loss,
        cases=_build_soft_loss_cases,
        hint="Return the mean loss, then its gradient. With a one-hot Q, both should "
        "be the chapter's.",
        mistakes=SOFT_LOSS_MISTAKES,
    ),
}
