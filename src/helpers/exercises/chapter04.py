"""Checkers for chapter 4: the confusion matrix and early stopping."""

from functools import partial
from math import inf

import numpy as np

from helpers import metrics, optimize
from helpers.exercises.grading import Exercise, Mistake
from helpers.exercises.predicates import Arrays, Case


def _build_confusion_cases() -> list[Case]:
    rng = np.random.default_rng(4)
    pairs = [
        (np.array([9, 3]), np.array([9, 5])),
        (np.array([9, 3, 3]), np.array([9, 5, 5])),
        (np.array([1, 0]), np.array([1, 2])),
        tuple(rng.integers(10, size=(2, 300))),
    ]
    return [{"predicted": predicted, "labels": labels} for predicted, labels in pairs]


def _build_stopping_cases() -> list[Case]:
    rng = np.random.default_rng(4)
    noisy_errors = 0.08 + 0.3 / np.arange(1, 81) + rng.normal(0, 0.01, 80)
    curves = [
        ([0.5, 0.4], 5),
        ([0.5, 0.4, 0.45, 0.1], 3),
        ([0.5, 0.4, 0.4, 0.6, 0.6], 9),
        ([0.5, 0.4, 0.399, 0.5, 0.5, 0.5, 0.5], 3),
        ([0.5, 0.4, 0.6, 0.5, 0.6, 0.6, 0.6, 0.6, 0.6], 5),
        ([0.5, 0.4, 0.3, 0.35, 0.2, 0.3, 0.3, 0.3, 0.3, 0.3, 0.1], 3),
        ([0.5, 0.498, 0.496, 0.494, 0.492, 0.49, 0.488, 0.486], 4),
        (noisy_errors.round(3).tolist(), 10),
    ]
    return [{"errors": errors, "patience": patience} for errors, patience in curves]


def _replay_early_stopping(
    errors: list[float], patience: int
) -> tuple[int, int | None]:
    """Run `optimize.descend` on a stub model whose validation returns `errors`."""
    error_iterator = iter(errors)
    _, history = optimize.descend(
        lambda indices, t: 0.0,
        list,
        m=1,
        epochs=len(errors),
        batch_size=1,
        validate=lambda params: (0.0, next(error_iterator)),
        patience=patience,
    )
    return len(history.cost), history.best


def _simulate_faulty_stopping(
    errors: list[float], patience: int, *, fault: str
) -> tuple[int, int]:
    """Return the stop and best iterations of early stopping with the bug `fault`."""
    best_error, previous_error, significant_error, best_iteration = inf, inf, inf, 0
    for t, error in enumerate(errors, start=1):
        if t >= patience + (fault == "exclusive_limit") and fault != "extra_validation":
            break
        baseline = {
            "constant_patience": 0.0,
            "previous_baseline": previous_error,
            "no_threshold": best_error / 0.995,
            "significant_baseline": significant_error,
        }.get(fault, best_error)
        if error < 0.995 * significant_error:
            significant_error = error
        is_significant = error < 0.995 * best_error
        if fault == "decreasing_patience" and is_significant:
            patience = 0
        patience = int(optimize.extend_patience(patience, t, error, baseline))
        criteria = {"significant_only": is_significant, "last_tie": error <= best_error}
        if criteria.get(fault, error < best_error):
            best_error, best_iteration = error, t
        if t >= patience and fault != "exclusive_limit":
            break
        previous_error = error
    return t, best_iteration


def _has_too_few_classes(actual: Arrays, expected: Arrays, case: Case) -> bool:
    return actual[0].ndim == 2 and actual[0].size < 100


def _is_zero_based(actual: Arrays, expected: Arrays, case: Case) -> bool:
    """Detect an off-by-one best iteration when the last error is the minimum."""
    return bool(expected[1] == len(case["errors"]) and actual[1] == expected[1] - 1)


def _returns_last_iteration(actual: Arrays, expected: Arrays, case: Case) -> bool:
    stop_iteration, best_iteration = actual
    return bool(stop_iteration == expected[0] and best_iteration >= stop_iteration - 1)


EXERCISES = {
    "confusion_matrix": Exercise(
        solution=metrics.confusion_matrix,
        cases=_build_confusion_cases,
        hint="Each image adds 1 to one entry, so the entries should sum to m.",
        mistakes=[
            Mistake(
                "repeats counted only once",
                "`a[i, j] += 1` with arrays i and j adds 1 to each entry named, "
                "however often it is named.",
                variant=lambda *args: metrics.confusion_matrix(*args) > 0,
            ),
            Mistake(
                "a matrix sized by the data",
                "There are ten digits, even when some are missing from the labels.",
                predicate=_has_too_few_classes,
            ),
        ],
    ),
    "early_stopping": Exercise(
        solution=_replay_early_stopping,
        forbidden_functions=["keep_best", "descend"],
        cases=_build_stopping_cases,
        runner=lambda answer, **case: tuple(np.ravel(answer(*case.values()))),
        hint="Trace this input on paper, with a column for t, patience and the lowest.",
        mistakes=[
            Mistake(
                "a run that never stops early",
                "You looked at every error. Those after the stop are never measured.",
                variant=lambda errors, patience: _replay_early_stopping(
                    errors, len(errors) + 1
                ),
            ),
            Mistake(
                "patience that never grows",
                "Is rule 2 there? If so, does it see the lowest error from before "
                "this check, or one that you have just updated?",
                variant=partial(_simulate_faulty_stopping, fault="constant_patience"),
            ),
            Mistake(
                "patience that can shrink",
                "An early improvement must not bring the stop forward.",
                variant=partial(_simulate_faulty_stopping, fault="decreasing_patience"),
            ),
            Mistake(
                "waiting longer after any improvement",
                "Only a clear improvement earns more patience.",
                variant=partial(_simulate_faulty_stopping, fault="no_threshold"),
            ),
            Mistake(
                "keeping only clear improvements",
                "The 0.995 decides how long to wait, not what to keep.",
                variant=partial(_simulate_faulty_stopping, fault="significant_only"),
            ),
            Mistake(
                "comparing with the previous error",
                "Recovering from a bad check is no improvement on the lowest so far.",
                variant=partial(_simulate_faulty_stopping, fault="previous_baseline"),
            ),
            Mistake(
                "comparing with the last clear improvement",
                "Rule 2 compares with the lowest error so far, even if that one was only "
                "a narrow improvement. Many narrow ones do not add up to a clear one.",
                variant=partial(
                    _simulate_faulty_stopping, fault="significant_baseline"
                ),
            ),
            Mistake(
                "keeping the last of equal errors",
                "An error that only equals the lowest does not replace it.",
                variant=partial(_simulate_faulty_stopping, fault="last_tie"),
            ),
            Mistake(
                "one check too many",
                "Rule 1 comes first: when patience runs out, that error is never seen.",
                variant=partial(_simulate_faulty_stopping, fault="extra_validation"),
            ),
            Mistake(
                "stopping one iteration late",
                "The run stops on reaching `patience`, not on passing it.",
                variant=partial(_simulate_faulty_stopping, fault="exclusive_limit"),
            ),
            Mistake(
                "counting from 0",
                "The first error in the list belongs to iteration 1.",
                predicate=_is_zero_based,
            ),
            Mistake(
                "keeping the last parameters",
                "The point of waiting is to go back to the best check afterwards.",
                predicate=_returns_last_iteration,
            ),
        ],
    ),
}
