"""Checkers for chapter 12: three vector-Jacobian products, and `unbroadcast`."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.autodiff import unbroadcast
from helpers.exercises.grading import Exercise, Function, Mistake
from helpers.exercises.predicates import Arrays, Case, are_close, has_non_finite
from helpers.units import sigmoid, softmax, softplus


def _run_forward_and_backward(
    operation: Function, g: NDArray, **inputs: Any
) -> tuple[Any, Any]:
    """Return an operation's result and its vector-Jacobian product with `g`."""
    pair = operation(*inputs.values())
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and callable(pair[1])):
        raise TypeError(
            f"expected a pair (result, back) with `back` callable, got {type(pair).__name__}; "
            "return the function `back` without calling it"
        )
    result, vjp = pair
    vjp(g.copy())  # grade the second call, to detect state retained between calls
    gradient = vjp(g)
    if gradient is None:
        raise TypeError("`back` must return an array, got None. Is a `return` missing?")
    return result, gradient


_build_operation_exercise = partial(
    Exercise,
    runner=_run_forward_and_backward,
    labellers={"result": lambda i: ("result", "back(g)")[i] if i < 2 else "extra"},
)


def _build_vjp_mistake(name: str, hint: str, *variants: Function) -> Mistake:
    """Return a mistake with the correct result and any gradient `variant(**case)`."""

    def matches_variant(actual: Arrays, expected: Arrays, case: Case) -> bool:
        return any(are_close(actual, [expected[0], f(**case)]) for f in variants)

    return Mistake(name, hint, predicate=matches_variant)


FORWARD_MISTAKE = Mistake(
    "a fault on the way forward",
    "The result itself differs, so mend that before you look at `back`.",
    predicate=lambda actual, expected, case: not are_close(actual[:1], expected[:1]),
)


def _build_softplus_cases() -> list[Case]:
    rows = [
        ([-1, 2], [3, -2]),
        ([[0, 1.5], [-3, 0.5]], [[1, 2], [-4, 0.5]]),
        ([-1000, 0, 1000], [2, 3, 4]),
    ]
    return [{"a": np.array(a, float), "g": np.array(g, float)} for a, g in rows]


SOFTPLUS_MISTAKES = [
    Mistake(
        "overflow at large scores",
        "exp(1000) is infinite. `softplus` and `sigmoid` are arranged to avoid it.",
        predicate=has_non_finite,
    ),
    FORWARD_MISTAKE,
    _build_vjp_mistake(
        "a rate without the gradient",
        "That is the operation's own slope. The chain rule multiplies it by what arrives.",
        lambda a, g: sigmoid(a),
    ),
    _build_vjp_mistake(
        "the slope taken at the wrong place",
        "The slope of softplus is the sigmoid of its input a, not of its result or of g.",
        lambda a, g: g * sigmoid(softplus(a)),
        lambda a, g: sigmoid(g),
        lambda a, g: g * sigmoid(g),
    ),
    _build_vjp_mistake(
        "half of the chain",
        "Softplus is a logarithm of an exponential, and each has a rate.",
        lambda a, g: g * sigmoid(-a),
        lambda a, g: g * np.exp(a),
    ),
    _build_vjp_mistake(
        "the sigmoid's slope",
        "That differentiates once too often. Work out the slope of log(1 + exp(a)).",
        lambda a, g: g * sigmoid(a) * sigmoid(-a),
    ),
]


def _build_gather_cases() -> list[Case]:
    rng = np.random.default_rng(12)
    return [
        {
            "A": rng.normal(size=shape).round(1),
            "rows": np.array(rows),
            "g": rng.uniform(0.5, 3, (len(rows), shape[1])).round(1),
        }
        for shape, rows in [
            ((3, 2), [1, 2, 0]),
            ((3, 2), [2, 0]),
            ((3, 2), [1, 1]),
            ((4, 3), [2, 0, 2, 1, 2, 0]),
        ]
    ]


def _scatter_add(A: NDArray, rows: NDArray, g: NDArray) -> NDArray:
    gradient = np.zeros(A.shape)
    np.add.at(gradient, rows, g)
    return gradient


def _scatter_assign(A: NDArray, rows: NDArray, g: NDArray) -> NDArray:
    gradient = np.zeros(A.shape)
    gradient[rows] = g
    return gradient


GATHER_MISTAKES = [
    FORWARD_MISTAKE,
    _build_vjp_mistake(
        "assigning where you should add",
        "A row that was picked twice has two shares, and only the last survived. Beware: "
        "`share[rows] += g` also writes each row only once.",
        _scatter_assign,
    ),
    _build_vjp_mistake(
        "handing g back as it came",
        "g has a row for each pick. The share needs a row for each row of A, in A's order.",
        lambda A, rows, g: g,
    ),
    _build_vjp_mistake(
        "picking again on the way back",
        "Row i of g belongs to row rows[i] of A. Send it there, and do not fetch from there.",
        lambda A, rows, g: g[rows],
    ),
    _build_vjp_mistake(
        "a share that starts from A",
        "A row that was never picked does not affect the cost. Start from zeros.",
        lambda A, rows, g: A + _scatter_add(A, rows, g),
    ),
    _build_vjp_mistake(
        "a total kept between calls",
        "`back` gives twice as much when it is called again. Make the zeros inside it.",
        lambda A, rows, g: 2 * _scatter_add(A, rows, g),
    ),
]


def _build_softmax_cases() -> list[Case]:
    rng = np.random.default_rng(12)
    cases = [
        {"Z": rng.normal(size=shape).round(1), "g": rng.normal(size=shape).round(1)}
        for shape in [(2, 2), (1, 3), (4, 3)]
    ]
    return [*cases, {"Z": np.array([[1000.0, 999.0]]), "g": np.array([[1.0, -2.0]])}]


def _compute_softmax_vjp(Z: NDArray, g: NDArray, **sum_options: Any) -> NDArray:
    P = softmax(Z)
    return P * (g - (g * P).sum(**{"axis": 1, "keepdims": True} | sum_options))


SOFTMAX_MISTAKES = [
    Mistake(
        "overflow at large scores",
        "exp(1000) is infinite. `softmax` subtracts each row's largest score first.",
        predicate=has_non_finite,
    ),
    FORWARD_MISTAKE,
    _build_vjp_mistake(
        "one path in place of K",
        "A score moves every probability in its row, and not only its own. Add the paths.",
        lambda Z, g: g * softmax(Z) * (1 - softmax(Z)),
        lambda Z, g: g * softmax(Z),
    ),
    _build_vjp_mistake(
        "a sum over the wrong entries",
        "Each row has a sum of its own. Keep it as a column, with `keepdims=True`.",
        lambda Z, g: _compute_softmax_vjp(Z, g, axis=None),
        lambda Z, g: _compute_softmax_vjp(Z, g, axis=0),
        lambda Z, g: _compute_softmax_vjp(Z, g, keepdims=False),
    ),
]


def _build_unbroadcast_cases() -> list[Case]:
    rng = np.random.default_rng(12)
    return [
        {"g": rng.integers(1, 10, broadcast_shape).astype(float), "shape": shape}
        for broadcast_shape, shape in [
            ((2, 3), (2, 3)),
            ((2, 3), (3,)),
            ((2, 3), (2, 1)),
            ((3, 3), (3,)),
            ((2, 3), ()),
            ((2, 3, 2), (1, 3, 1)),
            ((2, 2, 3, 2), (3, 1)),
            ((1, 3), (3,)),
        ]
    ]


UNBROADCAST_MISTAKES = [
    Mistake.from_variants(
        "a mean in place of a sum",
        "Each copy is a path of its own, and across paths we add. If the cost is a mean, "
        "g has its 1/m already.",
        lambda g, shape: unbroadcast(g, shape) * np.prod(shape) / g.size,
    ),
    Mistake.from_variants(
        "keeping one copy's share",
        "Every copy has a gradient, and the original is owed them all.",
        lambda g, shape: g[(0,) * (g.ndim - len(shape))][tuple(map(slice, shape))],
    ),
    Mistake(
        "the right sums in the wrong shape",
        "An axis that broadcasting added must go. One that it stretched must stay, with "
        "length 1.",
        predicate=lambda actual, expected, case: are_close(
            [actual[0].ravel()], [expected[0].ravel()]
        ),
    ),
    Mistake.from_variants(
        "missing an axis that was stretched",
        "Broadcasting does two things. It also stretches any axis of length 1.",
        lambda g, shape: g.sum(axis=tuple(range(g.ndim - len(shape)))),
    ),
    Mistake.from_variants(
        "missing an axis that was added",
        "g still has more axes than `shape`. Broadcasting may have added several.",
        lambda g, shape: g,
        lambda g, shape: g.sum(axis=0),
    ),
    Mistake.from_variants(
        "lining the shapes up from the left",
        "NumPy lines shapes up from the right, so the added axes come first.",
        lambda g, shape: g.sum(axis=-1),
    ),
]

EXERCISES = {
    "softplus_operation": _build_operation_exercise(
        lambda a: (softplus(a), lambda g: g * sigmoid(a)),
        _build_softplus_cases,
        "`back(g)` is g times the slope of log(1 + exp(a)), entry by entry.",
        SOFTPLUS_MISTAKES,
    ),
    "pick_operation": _build_operation_exercise(
        lambda A, rows: (A[rows], lambda g: _scatter_add(A, rows, g)),
        _build_gather_cases,
        "`back(g)` is shaped like A. Where did each row of the result come from?",
        GATHER_MISTAKES,
    ),
    "softmax_operation": _build_operation_exercise(
        lambda Z: (softmax(Z), lambda g: _compute_softmax_vjp(Z, g)),
        _build_softmax_cases,
        "`back(g)` is shaped like Z, and each of its rows should sum to zero.",
        SOFTMAX_MISTAKES,
    ),
    "unbroadcast": Exercise(
        solution=unbroadcast,
        cases=_build_unbroadcast_cases,
        hint="Line the two shapes up from the right, and sum wherever `shape` has a 1 "
        "or nothing.",
        mistakes=UNBROADCAST_MISTAKES,
    ),
}
