"""Checkers for chapter 5: one-vs-all prediction, and two logistic costs."""

import numpy as np
from numpy.typing import NDArray

from helpers import logistic
from helpers.exercises.grading import Exercise, Function, Mistake, build_cases
from helpers.exercises.predicates import (
    Arrays,
    Case,
    Predicate,
    are_close,
    has_non_finite,
    match_non_finite,
)
from helpers.units import sigmoid, softplus

Result = tuple[float, NDArray]  # (cost, gradient)


def _predict_labels(Theta: NDArray, images: NDArray) -> NDArray:
    return logistic.predict(Theta, logistic.add_ones(images))


def _compute_scores(Theta: NDArray, images: NDArray) -> NDArray:
    return logistic.add_ones(images) @ Theta


def _build_prediction_cases() -> list[Case]:
    rng = np.random.default_rng(0)
    rows = [
        (np.array([[-3.0, -1.0, -2.0], [5.0, 0.0, 3.5]]), np.array([[0.0], [1.0]])),
        (rng.normal(size=(4, 3)).round(1), rng.random((8, 3)).round(1)),
        (rng.normal(size=(17, 10)), rng.random((200, 16)) - 0.3),
    ]
    return build_cases("Theta images", rows)


def _build_cost_cases() -> list[Case]:
    """Return cases without and with a penalty, then with log(0) and exp overflow."""
    rng = np.random.default_rng(0)
    X, y = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]), np.array([0.0, 1.0, 1.0])
    X_wide = logistic.add_ones(rng.normal(size=(12, 4)))
    rows = [
        (np.array([-1.0, 2.0]), X, y, 0.0),
        # Two weights distinguish skipping the first from omitting the penalty.
        (np.array([-1.0, 2.0, 0.5]), np.c_[X, [2.0, -1.0, 0.0]], y, 5.0),
        (rng.normal(size=5) / 2, X_wide, rng.integers(0, 2, 12).astype(float), 0.7),
        (np.array([50.0, -50.0]), X, y, 0.0),
        (np.array([1000.0, -1000.0]), X, y, 0.0),
    ]
    return build_cases("theta X y lam", rows)


def _match_output(variant: Function) -> Predicate:
    """Match a cost or a gradient that is wrong and equals that of `variant`."""

    def matches_variant(actual: Arrays, expected: Arrays, case: Case) -> bool:
        outputs = zip(actual, expected, map(np.asarray, variant(**case)), strict=True)
        return any(
            are_close([a], [v]) and not are_close([a], [e]) for a, e, v in outputs
        )

    return matches_variant


def _match_penalty(
    cost_factor: float = 1, gradient_factor: float = 1, start: int = 1, power: int = -1
) -> Predicate:
    """Match a scaled penalty on theta[start:], with coefficient lam * m ** power."""

    def compute_cost(theta: NDArray, X: NDArray, y: NDArray, lam: float) -> Result:
        J, gradient = logistic.cost(theta, X, y, 0)
        w = np.r_[np.zeros(start), theta[start:]]
        penalty_gradient = lam * len(X) ** power * w
        J += cost_factor * (penalty_gradient @ w) / 2
        return J, gradient + gradient_factor * penalty_gradient

    return _match_output(compute_cost)


def _compute_summed_cost(theta: NDArray, X: NDArray, y: NDArray, lam: float) -> Result:
    J, gradient = logistic.cost(theta, X, y, lam)
    return len(X) * J, len(X) * gradient


def _omit_sigmoid(theta: NDArray, X: NDArray, y: NDArray, lam: float) -> Result:
    J, gradient = logistic.cost(theta, X, y, lam)
    return J, gradient + X.T @ (X @ theta - sigmoid(X @ theta)) / len(X)


def _has_broadcast_labels(actual: Arrays, expected: Arrays, case: Case) -> bool:
    """Detect (m, 1) scores broadcast against (m,) labels, in the cost or gradient."""
    z, y = (case["X"] @ case["theta"])[:, None], case["y"]
    losses = softplus(z) - y * z
    costs = (losses.mean(), losses.sum() / len(y))
    has_matrix_gradient = sorted(actual[1].shape) == sorted(case["X"].shape)
    return has_matrix_gradient or any(np.allclose(actual[0], J, 1e-4) for J in costs)


def _has_clipped_probability(actual: Arrays, expected: Arrays, case: Case) -> bool:
    return _compute_max_score(case) >= 50 and bool(0 < actual[0] < 0.999 * expected[0])


def _compute_max_score(case: Case) -> float:
    return np.abs(case["X"] @ case["theta"]).max()


def _compute_weighted_cost(
    theta: NDArray, X: NDArray, y: NDArray, w1: float, w0: float = 1
) -> Result:
    """Compute the mean loss and its gradient, with class weights `w1` and `w0`."""
    z, weights = X @ theta, np.where(y == 1, w1, w0)
    J = np.mean(weights * (softplus(z) - y * z))
    return float(J), X.T @ (weights * (sigmoid(z) - y)) / len(X)


def _build_weighted_cases() -> list[Case]:
    """Return cases starting with r = 1, which isolates bugs in the unweighted cost."""
    pairs = zip(_build_cost_cases(), [1.0, 4.0, 0.3, 9.0, 9.0], strict=True)
    return [{k: case[k] for k in ("theta", "X", "y")} | {"r": r} for case, r in pairs]


def _match_weights(formula: Function) -> Predicate:
    """Match a cost or a gradient whose class weights are `formula(r, y)`."""
    return _match_output(
        lambda theta, X, y, r: _compute_weighted_cost(theta, X, y, *formula(r, y))
    )


def _scale_targets(theta: NDArray, X: NDArray, y: NDArray, r: float) -> Result:
    z = X @ theta
    return float(np.mean(softplus(z) - r * y * z)), X.T @ (sigmoid(z) - r * y) / len(X)


EXERCISES = {
    "one_vs_all": Exercise(
        solution=_predict_labels,
        forbidden_functions=["predict"],
        cases=_build_prediction_cases,
        hint="Each image needs K scores, and the answer is the position of the highest.",
        mistakes=[
            Mistake(
                "an argmax over the wrong axis",
                "You found the best image for each class. You need the best class for "
                "each image.",
                variant=lambda *args: _compute_scores(*args).argmax(axis=0),
            ),
            Mistake(
                "an argmax with no axis",
                "NumPy searched the whole matrix at once. Each row needs its own answer.",
                variant=lambda *args: _compute_scores(*args).argmax(),
            ),
            Mistake.from_variants(
                "max for argmax",
                "You returned how high the winner scored, and not which class it was.",
                lambda **case: _compute_scores(**case).max(axis=1),
                lambda **case: sigmoid(_compute_scores(**case)).max(axis=1),
            ),
            Mistake(
                "a missing bias",
                "The first row of Theta never reaches your scores.",
                variant=lambda Theta, X: _predict_labels(
                    np.r_[0 * Theta[:1], Theta[1:]], X
                ),
            ),
            Mistake(
                "the bias taken from the last row",
                "The biases are the first row of Theta.",
                variant=lambda Theta, X: _predict_labels(np.roll(Theta, 1, axis=0), X),
            ),
            Mistake(
                "a threshold at one half",
                "Several classifiers may say yes, or none. Compare them with each other.",
                variant=lambda *args: (_compute_scores(*args) > 0).argmax(axis=1),
            ),
            Mistake(
                "classes counted from 1",
                "Column 0 is the classifier for the digit 0.",
                variant=lambda *args: _predict_labels(*args) + 1,
            ),
        ],
    ),
    "logistic_cost": Exercise(
        solution=logistic.cost,
        cases=_build_cost_cases,
        hint="Return the cost, then the gradient. Get them right for lam = 0 first.",
        mistakes=[
            Mistake(
                "log(0)",
                "At a large score h rounds to exactly 1, and 1 - h to 0. Compute the loss "
                "from z, without passing through h.",
                predicate=match_non_finite(lambda case: _compute_max_score(case) == 50),
            ),
            Mistake(
                "overflow at large scores",
                "exp(1000) is too large for a float, and exp(-1000) rounds to 0. The "
                "chapter has a function that survives both.",
                predicate=match_non_finite(lambda case: _compute_max_score(case) > 50),
            ),
            Mistake(
                "a clipped probability",
                "Keeping h away from 0 and 1 hides log(0), but caps the loss of the worst "
                "mistakes. Compute the loss from z.",
                predicate=_has_clipped_probability,
            ),
            Mistake(
                "an (m, 1) array broadcast against (m,)",
                "Together they make an (m, m) array, which pairs every score with every "
                "label. Print the shapes of z and y: both should be (m,).",
                predicate=_has_broadcast_labels,
            ),
            Mistake(
                "a sum for a mean",
                "The cost or the gradient is m times too large.",
                predicate=_match_output(_compute_summed_cost),
            ),
            Mistake(
                "yes and no swapped",
                "A high score should cost little when y is 1. Check which term y switches on.",
                predicate=_match_output(
                    lambda theta, X, y, lam: logistic.cost(theta, X, 1 - y, lam)
                ),
            ),
            Mistake(
                "a missing sigmoid",
                "The gradient compares y with the probability, not with the score.",
                predicate=_match_output(_omit_sigmoid),
            ),
            Mistake(
                "a penalised bias",
                "theta[0] should add nothing to the penalty, in the cost or in the gradient.",
                predicate=_match_penalty(start=0),
            ),
            Mistake(
                "a penalty that skips the first weight",
                "theta[1] goes free, as well as the bias. Octave counts from 1, so its "
                "theta(2:end) starts at the second entry. Python counts from 0.",
                predicate=_match_penalty(start=2),
            ),
            Mistake(
                "a penalty multiplied by m",
                "Python reads lam / 2 * m from left to right, as (lam / 2) * m. All that "
                "you divide by needs to be inside brackets.",
                predicate=_match_penalty(power=1),
            ),
            Mistake(
                "λ/m for λ/(2m)",
                "The penalty is twice too strong. The cost has a half in it, which cancels "
                "the 2 that comes from differentiating a square.",
                predicate=_match_penalty(cost_factor=2, gradient_factor=2),
            ),
            Mistake(
                "λ/(2m) for λ/m in the gradient",
                "The penalty's gradient is half what it should be. Differentiate the square.",
                predicate=_match_penalty(gradient_factor=0.5),
            ),
            Mistake(
                "a missing penalty",
                "lam should appear in both the cost and the gradient.",
                predicate=_match_penalty(cost_factor=0, gradient_factor=0),
            ),
            Mistake(
                "a penalty that is not divided by m",
                "The penalty is shared among the m examples, as the losses are.",
                predicate=_match_penalty(power=0),
            ),
        ],
    ),
    "weighted_cost": Exercise(
        solution=_compute_weighted_cost,
        cases=_build_weighted_cases,
        hint="Return the cost, then the gradient. Find the slope of a yes's loss and of "
        "a no's separately.",
        mistakes=[
            Mistake(
                "log(0) or an overflow",
                "Compute the loss from z, with softplus, and never from h.",
                predicate=has_non_finite,
            ),
            Mistake(
                "r left out of the cost or the gradient",
                "One of them treats a yes and a no alike. A loss that is r times as "
                "large is also r times as steep.",
                predicate=_match_weights(lambda r, y: (1, 1)),
            ),
            Mistake(
                "r applied to every example",
                "That only scales the cost, and leaves its minimum where it was. A no "
                "still counts once.",
                predicate=_match_weights(lambda r, y: (r, r)),
            ),
            Mistake(
                "r applied to the noes",
                "It is the examples with y = 1 that count r times.",
                predicate=_match_weights(lambda r, y: (1, r)),
            ),
            Mistake(
                "r times the target",
                "With h - r * y, a yes is still pushed upwards when h has reached 1. "
                "Multiply its whole loss by r, and then differentiate.",
                predicate=_match_output(_scale_targets),
            ),
            Mistake(
                "a division by the total count",
                "That is a fair convention too, but here the sum is divided by m.",
                predicate=_match_weights(lambda r, y: [r, 1] / np.mean(r * y + 1 - y)),
            ),
            Mistake(
                "a sum for a mean",
                "The cost or the gradient is m times too large.",
                predicate=_match_weights(lambda r, y: (r * len(y), len(y))),
            ),
        ],
    ),
}
