"""Checkers for the exercises: ``check("softmax", my_softmax)``."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from helpers import require
from helpers.exercises.delegation import detect_delegation
from helpers.exercises.grading import Exercise, Verdict, grade_answer

__all__ = ["Verdict", "catalogue", "check"]


def catalogue() -> dict[str, Exercise]:
    """Return every exercise by name, from the `EXERCISES` of each chapter module."""
    chapters = [m.name for m in iter_modules(__path__) if m.name.startswith("chapter")]
    modules = [import_module(f"{__name__}.{name}") for name in chapters]
    return {name: e for module in modules for name, e in module.EXERCISES.items()}


def check(name: str, answer: Callable[..., Any]) -> Verdict:
    """Grade the function `answer` on the cases of exercise `name`.

    The verdict names the mistake if it is a known one. An answer that delegates to a
    reference solution is rejected.
    """
    exercises = catalogue()
    require.check_choice("name", name, exercises)
    if not callable(answer):
        raise ValueError(
            f"answer must be callable, got {type(answer).__name__}; "
            "pass the function itself, without calling it"
        )
    verdict = grade_answer(exercises[name], answer)
    rejection = detect_delegation(exercises[name], answer) if verdict.ok else None
    return verdict if rejection is None else rejection
