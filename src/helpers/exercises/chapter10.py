"""Checkers for chapter 10: momentum with learning rate decay, and Nesterov momentum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.exercises.grading import Exercise, Function, Mistake, build_cases
from helpers.exercises.predicates import Case
from helpers.optimize import momentum_update


def _run_momentum(
    gradient: Callable[[NDArray], NDArray],
    start: NDArray,
    eta: float,
    mu: float,
    steps: int,
    *,
    update: Function = momentum_update,
    offset: Callable[[float, float], float] = lambda eta, mu: 0,
    schedule: Callable[[int, int], float] = lambda t, T: 1 - (t - 1) / T,
) -> NDArray:
    """Run momentum descent, with the gradient evaluated at p - offset(eta, mu) * v."""
    p, v = start.copy(), np.zeros_like(start)
    for t in range(1, steps + 1):
        update(p, v, gradient(p - offset(eta, mu) * v), eta * schedule(t, steps), mu)
    return p


def _remap_update(remap: Function) -> Function:
    """Return `_run_momentum` with an update that receives `remap(g, eta, mu)`."""
    return partial(
        _run_momentum, update=lambda p, v, *args: momentum_update(p, v, *remap(*args))
    )


def _update_with_stale_velocity(
    p: NDArray, v: NDArray, g: NDArray, eta: float, mu: float
) -> None:
    p -= eta * v
    momentum_update(p, v, g, 0, mu)


def _build_momentum_cases() -> list[Case]:
    def get_constant_gradient(p: NDArray) -> NDArray:
        """a constant slope of 1"""
        return np.ones_like(p)

    def get_quadratic_gradient(p: NDArray) -> NDArray:
        """[1, 25] * p"""
        return np.array([1, 25]) * p

    def get_sine_gradient(p: NDArray) -> NDArray:
        """sin(p)"""
        return np.sin(p)

    rows = [
        (get_constant_gradient, np.zeros(1), 1.0, 0.5, 1),
        (get_constant_gradient, np.zeros(1), 1.0, 0.5, 2),
        (get_quadratic_gradient, np.array([-10.0, 1.0]), 0.05, 0.9, 8),
        (get_sine_gradient, np.linspace(-3, 2, 6).reshape(2, 3), 0.3, 0.8, 12),
    ]
    return build_cases("gradient start eta mu steps", rows)


def _run_nesterov(*args: Any, **options: Any) -> NDArray:
    """Run Nesterov momentum at a constant learning rate. `options` inject a bug."""
    options.setdefault("offset", lambda eta, mu: eta * mu)
    return _run_momentum(*args, schedule=lambda t, T: 1, **options)


def _update_from_lookahead(
    p: NDArray, v: NDArray, g: NDArray, eta: float, mu: float
) -> None:
    p -= eta * mu * v
    momentum_update(p, v, g, eta, mu)


def _build_nesterov_cases() -> list[Case]:
    def get_identity_gradient(p: NDArray) -> NDArray:
        """p"""
        return 1.0 * p

    rows = [(get_identity_gradient, np.ones(1), 0.1, 0.5, steps) for steps in (1, 2)]
    short_cases = build_cases("gradient start eta mu steps", rows)
    *_, quadratic_case, sine_case = _build_momentum_cases()
    return [*short_cases, quadratic_case | {"eta": 0.03}, sine_case]


NESTEROV_MISTAKES = [
    Mistake(
        "ordinary momentum",
        "Your gradient is measured where you stand. Where is the velocity taking you?",
        variant=partial(_run_nesterov, offset=lambda eta, mu: 0),
    ),
    Mistake(
        "a look behind",
        "The velocity is a sum of gradients, so the parameters move against it.",
        variant=partial(_run_nesterov, offset=lambda eta, mu: -eta * mu),
    ),
    Mistake(
        "a look ahead without η",
        "The velocity is not yet a distance. What multiplies it in the rule for θ?",
        variant=partial(_run_nesterov, offset=lambda eta, mu: mu),
    ),
    Mistake(
        "a look ahead without η, and backwards",
        "That formula is for books whose velocity already holds -η. Ours holds gradients "
        "alone, so derive the point from the chapter's two rules.",
        variant=partial(_run_nesterov, offset=lambda eta, mu: -mu),
    ),
    Mistake(
        "a look ahead without μ",
        "Only part of the old velocity survives into this step.",
        variant=partial(_run_nesterov, offset=lambda eta, mu: eta),
    ),
    Mistake(
        "a step that starts from the point ahead",
        "The old velocity moves you twice. Look from there, but step from where you were.",
        variant=partial(_run_nesterov, update=_update_from_lookahead),
    ),
    Mistake(
        "a move along the old velocity",
        "Your first step goes nowhere. Which of the two updates comes first?",
        variant=partial(_run_nesterov, update=_update_with_stale_velocity),
    ),
]

EXERCISES = {
    "look_ahead": Exercise(
        solution=_run_nesterov,
        cases=_build_nesterov_cases,
        hint="Follow two steps by hand, at a constant η. The first is a plain step, "
        "since there is no velocity yet.",
        mistakes=NESTEROV_MISTAKES,
    ),
    "momentum": Exercise(
        solution=_run_momentum,
        cases=_build_momentum_cases,
        hint="Follow the smallest input by hand. Each step needs the gradient at the "
        "current point, then the new velocity, then the move.",
        mistakes=[
            Mistake(
                "a velocity that is forgotten after each step",
                "This is plain descent. The velocity must last from one step to the next.",
                variant=_remap_update(lambda g, eta, mu: (g, eta, 0)),
            ),
            Mistake(
                "a move along the old velocity",
                "Your first step goes nowhere. Which of the two updates comes first?",
                variant=partial(_run_momentum, update=_update_with_stale_velocity),
            ),
            Mistake(
                "a velocity that averages the gradients",
                "Some books scale the gradient by 1 - μ. Here it is added in full.",
                variant=_remap_update(lambda g, eta, mu: ((1 - mu) * g, eta, mu)),
            ),
            Mistake(
                "the learning rate inside the velocity",
                "That is the same only while η is constant. Here the velocity holds "
                "gradients alone, and the current η scales all of it.",
                variant=_remap_update(lambda g, eta, mu: (eta * g, 1, mu)),
            ),
            Mistake(
                "a step uphill",
                "The velocity is a sum of gradients, and gradients point up the slope.",
                variant=_remap_update(lambda g, eta, mu: (g, -eta, mu)),
            ),
            Mistake(
                "a learning rate that never falls",
                "The momentum is right. Each step needs a rate of its own.",
                variant=partial(_run_momentum, schedule=lambda t, T: 1),
            ),
            Mistake(
                "a schedule that runs one step ahead",
                "The first step should use exactly η, and yours uses less.",
                variant=partial(_run_momentum, schedule=lambda t, T: 1 - t / T),
            ),
            Mistake(
                "a schedule that runs one step behind",
                "Your first step uses more than η. Does your t start at 0 or at 1?",
                variant=partial(_run_momentum, schedule=lambda t, T: 1 - (t - 2) / T),
            ),
            Mistake(
                "a schedule applied to its own result",
                "The rate falls too fast. Is `eta` overwritten inside the loop?",
                variant=partial(
                    _run_momentum, schedule=lambda t, T: np.prod(1 - np.arange(t) / T)
                ),
            ),
        ],
    ),
}
