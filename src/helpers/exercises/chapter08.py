"""Checkers for chapter 8: a numerical gradient and a directional derivative."""

import numpy as np
from numpy.typing import NDArray

from helpers.exercises.grading import Exercise, Function, Mistake, build_cases
from helpers.exercises.predicates import Arrays, Case, Predicate, are_close
from helpers.gradcheck import numerical_gradient


def _sum_cubes(theta: NDArray) -> float:
    """the sum of the cubes of theta's entries"""
    return float(np.sum(theta**3))


def _sum_cubes_and_product(theta: NDArray) -> float:
    """the sum of the cubes of theta's entries, plus their product"""
    return _sum_cubes(theta) + float(np.prod(theta))


def _build_gradient_cases() -> list[Case]:
    """Return cases with a large `epsilon` first, which distinguishes the formulas."""
    matrix = np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]])
    rows = [
        (_sum_cubes, np.array([2.0]), 0.25),
        (_sum_cubes_and_product, np.array([1.0, -2.0, 0.5]), 0.25),
        (_sum_cubes_and_product, matrix, 1e-3),
        (_sum_cubes_and_product, np.array([1, 2, 3]), 0.25),
        (_sum_cubes_and_product, np.array([0.7, -1.3], np.float32), 1e-6),
    ]
    return build_cases("J theta epsilon", rows)


def _build_direction_cases() -> list[Case]:
    rng = np.random.default_rng(8)
    theta, v = rng.normal(size=(2, 2, 3)).round(1)
    J = _sum_cubes_and_product
    rows = [(J, np.array([1.0, 2.0]), np.array([2.0, -0.5]), 0.25), (J, theta, v, 1e-4)]
    return build_cases("J theta v epsilon", rows)


def _estimate_derivative(
    J: Function, theta: NDArray, v: NDArray, epsilon: float
) -> float:
    """Estimate the derivative of J along `v` by a centred difference."""
    return float(numerical_gradient(lambda t: J(theta + t * v), np.zeros(()), epsilon))


def _build_difference(upper: float, lower: float, divisor: float) -> Function:
    """Return the estimator (J(theta + upper ε) - J(theta + lower ε)) / (divisor ε).

    It perturbs theta along `v` if that is given, otherwise along each basis vector.
    """

    def estimate_gradient(
        J: Function, theta: NDArray, epsilon: float, v: NDArray | None = None
    ) -> NDArray:
        def compute_quotient(v: NDArray) -> float:
            difference = J(theta + upper * epsilon * v) - J(theta + lower * epsilon * v)
            return difference / (divisor * epsilon)

        if v is not None:
            return np.array(compute_quotient(v))
        basis = np.eye(theta.size).reshape(-1, *theta.shape)
        return np.reshape([compute_quotient(e) for e in basis], theta.shape)

    return estimate_gradient


def _estimate_without_reset(J: Function, theta: NDArray, epsilon: float) -> NDArray:
    """Estimate the gradient, leaving each perturbed element at its value minus ε."""
    theta, gradient = theta.astype(float), np.zeros(theta.shape)
    for i in range(theta.size):
        gradient += numerical_gradient(J, theta, epsilon, [i])
        theta.flat[i] -= epsilon
    return gradient


def _match_theta_dtype(dtype: type) -> Predicate:
    return lambda actual, expected, case: np.issubdtype(case["theta"].dtype, dtype)


def _perturbs_all_elements(actual: Arrays, expected: Arrays, case: Case) -> bool:
    total = _estimate_derivative(**case, v=np.ones(case["theta"].shape))
    return case["theta"].size > 1 and np.allclose(actual[0], total)


def _perturbs_rows(actual: Arrays, expected: Arrays, case: Case) -> bool:
    sums = expected[0].sum(axis=1, keepdims=True)
    return np.allclose(actual[0].reshape(len(sums), -1), sums, rtol=1e-3)


FORMULA_MISTAKES = [
    Mistake.from_variants(
        "a one-sided difference",
        "One of your two costs is taken at theta itself. Step to both sides of it. If you "
        "subtract ε from an entry that you have just raised, it only gets back to the start.",
        *(_build_difference(1, 0, divisor) for divisor in (1, 2)),
        *(_build_difference(0, -1, divisor) for divisor in (1, 2)),
    ),
    Mistake.from_variants(
        "dividing by ε alone",
        "Your slopes are twice too steep. How far apart are the two points?",
        _build_difference(1, -1, 1),
    ),
    Mistake(
        "missing brackets",
        "Python reads `a / 2 * epsilon` as `(a / 2) * epsilon`.",
        predicate=lambda actual, expected, case: are_close(
            actual, [expected[0] * case["epsilon"] ** 2]
        ),
    ),
    Mistake.from_variants(
        "a step of another size",
        "That is a good estimate, but not the one asked for: step by the given epsilon.",
        _build_difference(0.5, -0.5, 1),
        _build_difference(1e-4, -1e-4, 2e-4),
    ),
    Mistake(
        "two names for one array",
        "Both of your costs are the same. `up = theta` makes no copy, so nudging one array "
        "nudges the other.",
        predicate=lambda actual, expected, case: not actual[0].any(),
    ),
]

EXERCISES = {
    "numerical_gradient": Exercise(
        solution=numerical_gradient,
        forbidden_functions=["centred_differences", "numerical_gradient"],
        cases=_build_gradient_cases,
        hint="Return an array shaped like theta. For each entry, move only that entry up "
        "and down by epsilon, and divide the change in J by the distance between the two.",
        mistakes=[
            Mistake(
                "nudging an array of integers",
                "Such an array cannot hold 1.25, and nor can one made by `zeros_like` or "
                "`copy` from it. Convert it first.",
                predicate=_match_theta_dtype(np.integer),
            ),
            Mistake(
                "working in float32",
                "With seven digits, most of so small a step is lost. Convert theta first.",
                predicate=_match_theta_dtype(np.float32),
            ),
            *FORMULA_MISTAKES,
            Mistake(
                "nudging every entry at once",
                "That measures the sum of the derivatives. Move one entry at a time.",
                predicate=_perturbs_all_elements,
            ),
            Mistake(
                "nudging a whole row",
                "For a matrix, `theta[i]` is a row, and `len(theta)` counts rows. Visit "
                "every entry.",
                predicate=_perturbs_rows,
            ),
            Mistake.from_variants(
                "a nudge that is never undone",
                "The first entry is right, and later ones are measured at a point that has "
                "drifted. Start each entry from the original theta.",
                _estimate_without_reset,
            ),
        ],
    ),
    "slope_along": Exercise(
        solution=_estimate_derivative,
        cases=_build_direction_cases,
        hint="Return one number, from two values of J. Use v as it is, without rescaling it.",
        mistakes=[
            *FORMULA_MISTAKES,
            Mistake(
                "a step that leaves out v",
                "You moved every entry by the same amount. When t moves by ε, how far does "
                "each entry of theta + t v move?",
                variant=lambda J, theta, v, epsilon: _estimate_derivative(
                    J, theta, np.ones(v.shape), epsilon
                ),
            ),
        ],
    ),
}
