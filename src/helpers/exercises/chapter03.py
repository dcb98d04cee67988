"""Checkers for chapter 3: a Theano update rule, and a gradient step on the pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.exercises.grading import Exercise, Function, Mistake
from helpers.exercises.predicates import Case, has_non_finite
from helpers.units import softmax

# PyTensor is imported inside functions, so that this module loads with NumPy alone.
Tensor = Any


def _compute_quadratic(W: Tensor, b: Tensor) -> Tensor:
    """sum((W + b) ** 2) / 2"""
    return ((W + b) ** 2).sum() / 2


def _compute_crossentropy(W: Tensor, b: Tensor) -> Tensor:
    """softmax regression's mean loss on three small images"""
    from helpers.losses import softmax_crossentropy
    from helpers.softmax import scores

    x, y = np.array([[1.0, 0.0], [0.5, 1.0], [0.0, 0.25]]), np.array([2, 0, 1])
    return softmax_crossentropy(scores(x, W, b), y)


def _build_update_cases() -> list[Case]:
    rng = np.random.default_rng(3)
    scalar_params = {"W": np.array([[1.0]]), "b": np.array([3.0])}
    matrix_params = {"W": rng.normal(size=(2, 3)), "b": rng.normal(size=3)}
    return [
        {"L": _compute_quadratic, **scalar_params, "eta": 0.1, "lam": 0.0, "m": 10},
        {"L": _compute_quadratic, **scalar_params, "eta": 0.1, "lam": 5.0, "m": 10},
        {"L": _compute_crossentropy, **matrix_params, "eta": 0.4, "lam": 3.0, "m": 7},
    ]


def _run_two_steps(
    answer: Function, L: Function, W: NDArray, b: NDArray, **options: float
) -> tuple[NDArray, ...]:
    """Return W and b after two steps: one step would not expose stale values."""
    import pytensor as theano

    from helpers.backend import MODE

    params = [theano.shared(W, name="W"), theano.shared(b, name="b")]
    loss = L(*params)
    updates = answer(loss, *params, *options.values())
    run_step = theano.function([], loss, updates=updates, mode=MODE)
    run_step()
    run_step()
    return tuple(p.get_value() for p in params)


def _build_updates(
    L: Tensor, W: Tensor, b: Tensor, eta: float, lam: float, m: int
) -> list[tuple[Tensor, Tensor]]:
    from helpers.softmax import descent_updates

    return descent_updates(L + lam / (2 * m) * (W * W).sum(), [W, b], eta)


def _scale_penalty(factor: float) -> Function:
    return lambda L, W, b, eta, lam, m: _build_updates(L, W, b, eta, factor * lam, m)


def _build_pixel_step(compute_delta: Function) -> Function:
    """Return a gradient step on the pixels with dL/dz = `compute_delta(z, Y)`."""
    return lambda x, y, W, b, eta: (
        x - eta * compute_delta(x @ W + b, np.eye(len(b))[y]) @ W.T
    )


_step_pixels = _build_pixel_step(lambda z, Y: softmax(z) - Y)


def _build_pixel_cases() -> list[Case]:
    rng = np.random.default_rng(5)
    W, b = np.array([[1.0, 0.0, -1.0], [0.5, 2.0, 0.0]]), np.array([0.0, -1.0, 0.5])
    batch = {"x": rng.random((4, 5)), "y": np.array([2, 0, 1, 2])}
    W_wide = rng.normal(size=(5, 3))
    return [
        {"x": np.array([[0.5, 0.25]]), "y": np.array([1]), "W": W, "b": b, "eta": 0.1},
        {**batch, "W": W_wide, "b": b, "eta": 0.7},
        {**batch, "W": 1000 * W_wide, "b": b, "eta": 0.001},
    ]


EXERCISES = {
    "update_rule": Exercise(
        solution=_build_updates,
        forbidden_functions=["descent_updates"],
        cases=_build_update_cases,
        runner=_run_two_steps,
        hint="These are W and b after two steps. Work the first step out on paper.",
        mistakes=[
            Mistake(
                "a step uphill",
                "The gradient points the way in which the cost rises.",
                predicate=lambda actual, expected, case: bool(
                    _compute_quadratic(*actual)
                    > _compute_quadratic(case["W"], case["b"])
                    and case["lam"] == 0
                ),
            ),
            Mistake(
                "a missing penalty",
                "Your result does not depend on lam. L has no penalty in it.",
                variant=_scale_penalty(0),
            ),
            Mistake(
                "a penalised bias",
                "The penalty is a sum over the weights alone.",
                variant=lambda L, W, b, eta, lam, m: _build_updates(
                    L + lam / (2 * m) * (b * b).sum(), W, b, eta, lam, m
                ),
            ),
            Mistake(
                "half the decay",
                "What does differentiating a square do to the 2 in λ/(2m)?",
                variant=_scale_penalty(0.5),
            ),
            Mistake(
                "twice the decay",
                "The penalty has λ/(2m) in front of it, not λ/m.",
                variant=_scale_penalty(2),
            ),
            Mistake(
                "a missing 1/m",
                "The penalty counts for less when the training set is larger.",
                variant=lambda L, W, b, eta, lam, m: _build_updates(
                    L, W, b, eta, lam, 1
                ),
            ),
            Mistake(
                "decay without the learning rate",
                "The penalty's gradient is part of the step, like the loss's.",
                variant=lambda L, W, b, eta, lam, m: _build_updates(
                    L, W, b, eta, lam / eta, m
                ),
            ),
            Mistake(
                "growth instead of decay",
                "The penalty should pull each weight towards zero. Check its sign.",
                variant=_scale_penalty(-1),
            ),
            Mistake(
                "a bias that is never updated",
                "A shared variable changes only if it has a pair of its own.",
                variant=lambda *args: _build_updates(*args)[:1],
            ),
            Mistake(
                "a rule built from the starting values",
                "`get_value()` gives today's numbers, which the graph then keeps for "
                "ever. The second step must start where the first one ended.",
                variant=lambda *args: [
                    (p, update - p + p.get_value())
                    for p, update in _build_updates(*args)
                ],
            ),
            Mistake(
                "decay of the starting weights",
                "The first step is right, but `get_value()` fixes today's numbers in "
                "the graph. Use `W` itself in the penalty's gradient.",
                variant=lambda L, W, b, eta, lam, m: _build_updates(
                    L + lam / m * (W * W.get_value()).sum(), W, b, eta, 0, m
                ),
            ),
        ],
    ),
    "nudge": Exercise(
        solution=_step_pixels,
        cases=_build_pixel_cases,
        hint="Find the slopes of the scores first. How fast does a pixel move each score?",
        mistakes=[
            Mistake(
                "a step uphill",
                "That makes class y less likely. Check the step's sign, and p − Y's.",
                variant=lambda x, y, W, b, eta: _step_pixels(x, y, W, b, -eta),
            ),
            Mistake(
                "a mean over the images",
                "Each image has a loss of its own, so nothing is divided by B.",
                variant=lambda x, y, W, b, eta: _step_pixels(x, y, W, b, eta / len(x)),
            ),
            Mistake(
                "a missing learning rate",
                "Your result does not depend on eta.",
                variant=lambda x, y, W, b, eta: _step_pixels(x, y, W, b, 1),
            ),
            Mistake(
                "the gradient in place of the images",
                "The slopes are right. Now take the step.",
                variant=lambda x, y, W, b, eta: x - _step_pixels(x, y, W, b, 1),
            ),
            Mistake(
                "a missing bias",
                "The biases have no part in the last product, but they do change p.",
                variant=lambda x, y, W, b, eta: _step_pixels(x, y, W, 0 * b, eta),
            ),
            Mistake(
                "scores in place of probabilities",
                "The slopes of the scores are p − Y, and p comes from the softmax.",
                variant=_build_pixel_step(lambda z, Y: z - Y),
            ),
            Mistake(
                "a step that raises one score and ignores its rivals",
                "The loss depends on every score, through the softmax's total.",
                variant=_build_pixel_step(lambda z, Y: -Y),
            ),
            Mistake(
                "a single road from the pixel to the loss",
                "A pixel moves all K scores, not only that of class y. Add their effects.",
                variant=_build_pixel_step(lambda z, Y: (softmax(z) - Y) * Y),
            ),
            Mistake(
                "labels in place of one-hot rows",
                "Y has a row for each image, with a 1 in column y and 0 elsewhere.",
                variant=_build_pixel_step(
                    lambda z, Y: softmax(z) - Y.argmax(1)[:, None]
                ),
            ),
            Mistake(
                "overflow at large scores",
                "Shift each row of scores before `np.exp`, or call `softmax`.",
                predicate=has_non_finite,
            ),
            Mistake(
                "clipped pixels",
                "This exercise lets the pixels leave the range 0 to 1.",
                variant=lambda *args: _step_pixels(*args).clip(0, 1),
            ),
        ],
    ),
}
