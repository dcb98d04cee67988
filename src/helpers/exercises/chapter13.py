"""Checkers for chapter 13: bias correction, dropout variance and batch normalisation."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from helpers.exercises.grading import Exercise, Mistake
from helpers.exercises.predicates import Arrays, Case, has_non_finite


def _compute_running_means(
    values: NDArray,
    betas: NDArray,
    initial_weight: Callable[[NDArray], float] = np.prod,
    feed_back: bool = False,
) -> NDArray:
    """Compute bias-corrected moving averages. Only the default options are correct.

    `initial_weight(betas)` is the weight that remains on the initial value, zero.
    """
    v, means = 0.0, []
    for t, (g, beta) in enumerate(zip(values, betas, strict=True), start=1):
        v += (1 - beta) * (g - v)
        means.append(v / (1 - initial_weight(betas[:t])))
        v = means[-1] if feed_back else v
    return np.array(means)


def _build_running_mean_cases() -> list[Case]:
    rows = [
        ([4.0], [0.75]),
        ([4.0, 11.0], [0.75, 0.75]),
        ([4.0, 4.0, 4.0], [0.5, 0.8, 0.9]),
        ([3.0, -1.0, 0.0, 7.0, 2.0], [0.9, 0.6, 0.99, 0.0, 0.7]),
    ]
    return [{"values": np.array(g), "betas": np.array(betas)} for g, betas in rows]


RUNNING_MEAN_MISTAKES = [
    Mistake(
        "a running mean with no correction",
        "It is pulled towards the zero that it began from. Equal values should give "
        "that same value at every step.",
        variant=partial(_compute_running_means, initial_weight=lambda betas: 0),
    ),
    Mistake(
        "the correction for a constant β",
        "1 - β**t holds only if every step used the same β. What does each step do to "
        "the distance that is left?",
        variant=partial(
            _compute_running_means, initial_weight=lambda betas: betas[-1] ** len(betas)
        ),
    ),
    Mistake(
        "a correction by the latest β alone",
        "Every step so far has shrunk the share of the starting zero, not just this one.",
        variant=partial(_compute_running_means, initial_weight=lambda betas: betas[-1]),
    ),
    Mistake(
        "a correction that is fed back",
        "The corrected value is only for reporting. The next step goes on from the "
        "uncorrected one, or it would be corrected twice.",
        variant=partial(_compute_running_means, feed_back=True),
    ),
    Mistake(
        "β and 1 - β swapped",
        "β is the share of the old mean that is kept. The new value gets the rest.",
        variant=lambda values, betas: _compute_running_means(values, 1 - betas),
    ),
    Mistake(
        "a correction that is one step behind",
        "The first step divides by zero. Bring the correction up to date before you use it.",
        predicate=has_non_finite,
    ),
]


def _compute_variance(
    A: NDArray,
    W: NDArray,
    rate: float,
    mask_variance: Callable[[float], float] = lambda r: r / (1 - r),
) -> NDArray:
    """Compute the variance of dropout(A) @ W. The default `mask_variance` is correct."""
    return mask_variance(rate) * (A**2 @ W**2)


def _build_dropout_cases() -> list[Case]:
    rng = np.random.default_rng(13)
    A, W = rng.uniform(0, 2, (2, 4)).round(1), rng.normal(size=(4, 3)).round(1)
    return [
        {"A": np.array([[1.0]]), "W": np.array([[1.0]]), "rate": 0.2},
        {"A": np.array([[1.0, 2.0]]), "W": np.array([[3.0], [-1.0]]), "rate": 0.5},
        {"A": A, "W": W, "rate": 0.75},
        {"A": A, "W": W, "rate": 0.0},
    ]


DROPOUT_MISTAKES = [
    Mistake(
        "survivors that are not scaled up",
        "A unit is multiplied by 0 or by 1 / (1 - rate), not by 0 or 1.",
        variant=partial(_compute_variance, mask_variance=lambda r: r * (1 - r)),
    ),
    Mistake(
        "a scale that is not squared",
        "Multiplying a number by c multiplies its variance by c².",
        variant=partial(_compute_variance, mask_variance=lambda r: r),
    ),
    Mistake(
        "a variance measured from zero",
        "Dropout's factor has a mean of 1, so square its distance from 1.",
        variant=partial(_compute_variance, mask_variance=lambda r: 1 / (1 - r)),
    ),
    Mistake(
        "the rate taken as the chance of being kept",
        "It is the chance of being silenced. At a rate of 0 there is no noise.",
        variant=partial(_compute_variance, mask_variance=lambda r: np.divide(1 - r, r)),
    ),
    Mistake(
        "one coin for the whole layer",
        "Each unit is dropped on its own, so square the terms before you add them.",
        variant=lambda A, W, rate: rate / (1 - rate) * (A @ W) ** 2,
    ),
    Mistake(
        "terms that are not squared",
        "Multiplying a number by a × w multiplies its variance by the square of that.",
        variant=lambda A, W, rate: rate / (1 - rate) * (A @ W),
    ),
    Mistake(
        "the standard deviation",
        "The variance is its square.",
        variant=lambda A, W, rate: np.sqrt(_compute_variance(A, W, rate)),
    ),
]


def _normalise_batch(
    Z: NDArray,
    mean: NDArray,
    variance: NDArray,
    training: bool,
    use_batch_stats: bool | None = None,
    update_stats: bool | None = None,
    beta: float = 0.9,
    ddof: int = 0,
    power: float = 0.5,
) -> tuple[NDArray, NDArray, NDArray]:
    """Apply batch normalisation. Only the default options are correct.

    `use_batch_stats` and `update_stats` each override one effect of `training`.
    """
    batch_stats = Z.mean(axis=0), Z.var(axis=0, ddof=ddof)
    use_batch_stats = training if use_batch_stats is None else use_batch_stats
    Z_mean, Z_variance = batch_stats if use_batch_stats else (mean, variance)
    if training if update_stats is None else update_stats:
        mean = mean + (1 - beta) * (batch_stats[0] - mean)
        variance = variance + (1 - beta) * (batch_stats[1] - variance)
    return (Z - Z_mean) / (Z_variance + 1e-5) ** power, mean, variance


def _build_batch_norm_cases() -> list[Case]:
    Z = np.array([[1.0, 10.0], [5.0, 20.0], [0.0, 60.0]])
    Z_zero_variance = np.array([[2.0, -1.0], [2.0, 3.0], [2.0, 7.0]])
    rows = [(Z, True), (Z, False), (Z[:1], False), (Z_zero_variance, True)]
    running_stats = {"mean": np.array([1.0, 20.0]), "variance": np.array([4.0, 100.0])}
    return [{"Z": batch, **running_stats, "training": flag} for batch, flag in rows]


def _has_normalised_rows(actual: Arrays, expected: Arrays, case: Case) -> bool:
    Z = actual[0]
    return np.allclose(Z.mean(axis=1), 0) and np.allclose(Z.std(axis=1), 1)


BATCH_NORM_MISTAKES = [
    Mistake(
        "the batch's own statistics after training",
        "Then an image's answer depends on its company, and one alone becomes all zeros.",
        variant=partial(_normalise_batch, use_batch_stats=True),
    ),
    Mistake(
        "the stored statistics during training",
        "They are for afterwards. A training batch is normalised by its own.",
        variant=partial(_normalise_batch, use_batch_stats=False),
    ),
    Mistake(
        "running means that move after training",
        "Reading an image should not change the network.",
        variant=partial(_normalise_batch, update_stats=True),
    ),
    Mistake(
        "running means that never move",
        "Each training batch should move both of them towards its own statistics.",
        variant=partial(_normalise_batch, update_stats=False),
    ),
    Mistake(
        "running means that forget too fast",
        "β = 0.9 is the share of the old value that is kept.",
        variant=partial(_normalise_batch, beta=0.1),
    ),
    Mistake(
        "a variance divided by m - 1",
        "Here it is the plain mean of the squared distances from the mean.",
        variant=partial(_normalise_batch, ddof=1),
    ),
    Mistake(
        "a division by the variance",
        "That is a mean square. Its root is in the same units as Z.",
        variant=partial(_normalise_batch, power=1),
    ),
    Mistake(
        "normalised rows",
        "That is the chapter's layer normalisation. Here each unit has its own statistics.",
        predicate=_has_normalised_rows,
    ),
    Mistake(
        "a division by zero",
        "A unit may give every image the same score. Add 1e-5 under the root.",
        predicate=has_non_finite,
    ),
]

EXERCISES = {
    "running_means": Exercise(
        solution=_compute_running_means,
        cases=_build_running_mean_cases,
        hint="Run the same rule on values that are all 1. What must you divide by?",
        mistakes=RUNNING_MEAN_MISTAKES,
    ),
    "dropout_noise": Exercise(
        solution=_compute_variance,
        cases=_build_dropout_cases,
        hint="Begin with one unit whose activation and weight are 1. Its score can take "
        "only two values: how far is each from the mean, and how likely?",
        mistakes=DROPOUT_MISTAKES,
    ),
    "batch_norm": Exercise(
        solution=_normalise_batch,
        cases=_build_batch_norm_cases,
        hint="In training, normalise by this batch's own mean and variance. Return the "
        "normalised Z, then the two running means, changed or not.",
        mistakes=BATCH_NORM_MISTAKES,
        labellers={"result": ["Z", "mean", "variance"].__getitem__},
    ),
}
