"""Grade an answer against its reference solution, and diagnose known mistakes."""

import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from html import escape
from io import StringIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.exercises.predicates import (
    Arrays,
    Case,
    Predicate,
    are_close,
    has_non_finite,
    have_same_shapes,
    match_transform,
)

Function = Callable[..., Any]


@dataclass(frozen=True)
class Mistake:
    """A known mistake, with a hint that does not reveal the solution.

    An answer has the mistake if it agrees on every case with `variant`, a faulty
    implementation, or if `predicate` is true for the first failing case.
    """

    name: str
    hint: str
    variant: Function | None = None
    predicate: Predicate | None = None

    @classmethod
    def from_variants(cls, name: str, hint: str, *variants: Function) -> "Mistake":
        """Return a mistake that matches the result of any `variant(**case)`.

        Only the first failing case is compared, so two bugs are diagnosed one at a time.
        """

        def matches_variant(actual: Arrays, expected: Arrays, case: Case) -> bool:
            return any(are_close(actual, _flatten_result(f(**case))) for f in variants)

        return cls(name, hint, predicate=matches_variant)


@dataclass(frozen=True)
class Exercise:
    """The specification of a checker.

    - `solution` is the reference function, and `cases()` lists inputs, smallest first.
    - `hint` is shown for a wrong answer that matches none of the `mistakes`.
    - `runner(function, **case)` replaces the direct call, to convert a result to arrays.
    - `comparator` replaces the numerical comparison, if the result is not unique.
    - `labellers` maps a list-valued argument, or "result", to a function from an index
      in that list to the label of that array in the verdict.
    - `forbidden_functions` names reference functions that an answer may not call. See
      `delegation`, which also rejects any that maps the inputs to the entire result.
    """

    solution: Function
    cases: Callable[[], list[Case]]
    hint: str
    mistakes: Sequence[Mistake] = ()
    runner: Function | None = None
    comparator: Predicate | None = None
    rtol: float = 1e-4  # allows for float32 rounding
    atol: float = 1e-6
    labellers: Mapping[str, Callable[[int], str]] = field(default_factory=dict)
    forbidden_functions: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of `check`. It is truthy if the answer is correct.

    `status` is "correct", "not attempted", "wrong" or "error". `mistake` is the name of
    the diagnosed mistake, if any, and `details` shows the first failing input.
    """

    status: str
    message: str
    mistake: str | None = None
    details: str = ""

    @property
    def ok(self) -> bool:
        return self.status == "correct"

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"{self.message}\n{self.details}".strip()

    def _repr_html_(self) -> str:
        colours = {"correct": "#009e73", "not attempted": "#888888"}
        style = f"border-left:4px solid {colours.get(self.status, '#d55e00')}"
        details = self.details and f"<pre>{escape(self.details)}</pre>"
        return (
            f'<div class="rd-verdict" style="{style};padding:0.3em 0.8em">'
            f"{escape(self.message)}{details}</div>"
        )


def build_cases(names: str, rows: Iterable[Iterable[Any]]) -> list[Case]:
    """Return a case for each row of arguments, keyed by the space-separated `names`."""
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


MISSING_MINUS = Mistake(
    "a missing minus sign",
    "The size is right and the sign is not. Check each minus, and each subtraction's order.",
    predicate=match_transform(np.negative),
)
TRANSPOSED_RESULT = Mistake(
    "a transposed result",
    "The numbers are right, with rows and columns swapped. Write down each array's shape.",
    predicate=match_transform(np.transpose),
)
MUTATED_INPUT = Mistake(
    "changing the input in place",
    "The caller's array is different afterwards. `x -= ...` and `x[i] = ...` write into it: "
    "make a new array, or work on a copy.",
)


def grade_answer(exercise: Exercise, answer: Function) -> Verdict:
    """Run `answer` on each case in order, and report the first failure."""
    cases = exercise.cases()
    for index, case in enumerate(cases):
        expected, _ = run_case(exercise, exercise.solution, case)
        inputs = {key: _label_arrays(exercise, key, case[key]) for key in case}
        try:
            actual, mutated_names = run_case(exercise, answer, case)
        except NotImplementedError:
            if index == 0:
                return Verdict("not attempted", "Not attempted yet.")
            message = "Your function is not finished for this input."
            return Verdict("error", message, details=_format_details(inputs))
        except Exception as error:
            message = _format_error(error, answer)
            return Verdict("error", message, details=_format_details(inputs))
        if mutated_names:
            details = _format_details(inputs, changed=mutated_names)
            return _report_mistake(MUTATED_INPUT, details)
        if _is_correct(exercise, actual, expected, case):
            continue
        results = {"returned": actual}
        if len(actual) == len(expected):  # otherwise the labels are ambiguous
            results["returned"] = _label_arrays(exercise, "result", actual)
        results["expected"] = _label_arrays(exercise, "result", expected)
        details = _format_details(inputs, **results)
        for mistake in [*exercise.mistakes, MISSING_MINUS, TRANSPOSED_RESULT]:
            if _has_mistake(exercise, answer, mistake, cases, (actual, expected, case)):
                return _report_mistake(mistake, details)
        message = "The numbers differ."
        if not have_same_shapes(actual, expected):
            shapes = _format_shapes(actual), _format_shapes(expected)
            message = f"Your result is {shapes[0]}, but should be {shapes[1]}."
        return Verdict("wrong", f"{message} {exercise.hint}", details=details)
    suffix = f" on all {len(cases)} inputs" if len(cases) > 1 else ""
    return Verdict("correct", f"Correct{suffix}.")


def _is_correct(
    exercise: Exercise, actual: Arrays, expected: Arrays, case: Case
) -> bool:
    if comparator := exercise.comparator:
        return have_same_shapes(actual, expected) and comparator(actual, expected, case)
    return are_close(actual, expected, exercise.rtol, exercise.atol)


def _has_mistake(
    exercise: Exercise,
    answer: Function,
    mistake: Mistake,
    cases: list[Case],
    failure: tuple[Arrays, Arrays, Case],
) -> bool:
    def try_case(function: Function, case: Case) -> Arrays | None:
        try:
            with redirect_stdout(StringIO()):  # grading already showed the output
                return run_case(exercise, function, case)[0]
        except Exception:
            return None

    if mistake.variant is None:
        if mistake.predicate and len(failure[0]) == len(failure[1]):
            # A predicate may raise on shapes that it does not support.
            with np.errstate(all="ignore"), suppress(ValueError, IndexError):
                return bool(mistake.predicate(*failure))
        return False
    # On any other case, an exception or an overflow is a separate bug: skip that case.
    for case in cases:
        actual, expected = try_case(answer, case), try_case(mistake.variant, case)
        if actual is None or expected is None:
            if case is failure[2]:
                return False
        elif case is not failure[2] and has_non_finite(actual + expected):
            continue
        elif not are_close(actual, expected, exercise.rtol, exercise.atol):
            return False
    return True


def run_case(exercise: Exercise, function: Function, case: Case) -> tuple[Arrays, str]:
    """Return the result as a flat list of arrays, and the names of mutated arguments."""
    arguments = deepcopy(case)

    def call_function(*args: Any) -> Any:
        result = function(*args)
        if result is None or result is ...:
            raise TypeError(f"expected a result, got {result}. Is a `return` missing?")
        return result

    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        if exercise.runner:
            result = exercise.runner(call_function, **arguments)
        else:
            result = call_function(*arguments.values())
    mutated_names = [key for key in case if not _are_equal(case[key], arguments[key])]
    return _flatten_result(result), ", ".join(mutated_names)


def _are_equal(a: Any, b: Any) -> bool:
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_are_equal, a, b))
    return not isinstance(a, np.ndarray) or np.array_equal(a, b)


def _flatten_result(result: Any) -> Arrays:
    """Convert `result` to float arrays: one per item of a tuple or a list of arrays."""
    if isinstance(result, tuple) or (
        isinstance(result, list) and any(isinstance(r, np.ndarray) for r in result)
    ):
        return [array for item in result for array in _flatten_result(item)]
    try:
        return [np.array(result, dtype=float)]
    except (TypeError, ValueError):
        message = f"result must be a number or an array, got {type(result).__name__}"
        raise TypeError(message) from None


def _format_shapes(arrays: Arrays) -> str:
    if len(arrays) == 1:
        return f"shaped {arrays[0].shape}" if arrays[0].ndim else "a number"
    shapes = ", ".join(str(a.shape) if a.ndim else "a number" for a in arrays)
    return f"{len(arrays)} parts ({shapes})"


def _format_error(error: Exception, answer: Function) -> str:
    filename = getattr(getattr(answer, "__code__", None), "co_filename", None)
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if frame.filename == filename]
    location = f" at `{frames[-1].line}`" if frames and frames[-1].line else ""
    reason = str(error).strip().partition("\n")[0]
    return f"Your function failed{location} with {type(error).__name__}: {reason}"


class _LabelledArrays(dict[str, NDArray]):
    """Arrays by label, which `_format_value` prints on separate lines."""


def _label_arrays(exercise: Exercise, key: str, value: Any) -> Any:
    if labeller := exercise.labellers.get(key):
        return _LabelledArrays({labeller(i): array for i, array in enumerate(value)})
    return value


def _report_mistake(mistake: Mistake, details: str) -> Verdict:
    message = f"This looks like {mistake.name}. {mistake.hint}"
    return Verdict("wrong", message, mistake.name, details)


def _format_details(case: Case, **results: Any) -> str:
    lines = ["The smallest input that fails:"] if case else []
    lines += [f"  {name} = {_format_value(value)}" for name, value in case.items()]
    for name, value in results.items():
        is_singleton = isinstance(value, list) and len(value) == 1
        lines.append(f"{name}: {_format_value(value[0] if is_singleton else value)}")
    return "\n".join(lines).replace(" \n", "\n")


def _format_value(value: Any) -> str:
    if isinstance(value, _LabelledArrays):
        return "".join(
            f"\n    {name} = " + _format_value(a).replace("\n", "\n " + " " * len(name))
            for name, a in value.items()
        )
    if isinstance(value, np.ndarray):
        text = np.array2string(value, precision=5, threshold=100, separator=", ")
        return text.replace("\n", "\n      ")
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    if isinstance(value, np.random.Generator):
        return "a random generator"
    if callable(value):  # the docstring of a callable input is shown to the learner
        return value.__doc__ or value.__name__
    return str(value)
