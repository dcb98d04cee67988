"""Detect delegation to reference solutions.

A profiler records the answer's calls, so imports and aliases make no difference. A
reference function is one defined in the package, or a chapter's printed copy of one. An
answer delegates if, on every case, it calls a reference function that

- receives only the exercise's inputs and returns the entire result; or
- is one of the exercise's `forbidden_functions`.
"""

import dis
import inspect
import os
import re
import sys
from collections.abc import Hashable
from contextlib import redirect_stdout, suppress
from difflib import SequenceMatcher
from functools import cache
from io import StringIO
from pathlib import Path
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from helpers.exercises.grading import Exercise, Function, Verdict, run_case

PACKAGE = Path(__file__).parents[1]
DELEGATION_MISTAKE = "calling the book's own solution"
MIN_SIMILARITY = 0.8  # between the fingerprints of a function and its edited copy
FINGERPRINT_OPNAMES = re.compile("GLOBAL|ATTR|METHOD|CONST|SMALL_INT|KW_NAMES|_OP$")


class Call(NamedTuple):
    name: str
    uses_only_inputs: bool
    result_keys: set[Hashable]
    result: Any  # a live reference, which prevents reuse of its id()


def detect_delegation(exercise: Exercise, answer: Function) -> Verdict | None:
    """Return a "wrong" verdict if the correct `answer` delegates, otherwise None."""
    delegate_names: list[str | None] = []

    def run_traced(*inputs: Any) -> Any:
        result, calls = _trace_calls(answer, inputs)
        result_keys = _get_value_keys(result)
        names = (
            call.name
            for call in calls
            if call.name in exercise.forbidden_functions
            or (call.uses_only_inputs and result_keys <= call.result_keys)
        )
        delegate_names.append(next(names, None))
        return result

    for case in exercise.cases():
        try:
            with redirect_stdout(StringIO()):  # grading already showed the output
                run_case(exercise, run_traced, case)
        except Exception:  # a stateful answer: reference functions are repeatable
            return None
        if None in delegate_names:
            return None
    message = (
        f"The numbers are right, but the book's own `{delegate_names[0]}` did the work, so "
        "this is not accepted. The exercise is to write those steps yourself. If you call "
        "it only to compare, do that outside your function."
    )
    return Verdict("wrong", message, DELEGATION_MISTAKE)


def is_reference_code(code: CodeType) -> bool:
    """Return whether `code` is a function of the package or a printed copy of one."""
    return code.co_filename.startswith(f"{PACKAGE}{os.sep}") or any(
        _is_copy(code, original) for original in _find_definitions(code.co_name)
    )


def _is_copy(code: CodeType, original: CodeType) -> bool:
    """Return whether `code` has the parameters of `original` and a similar body.

    A short independent solution can have the same body, so a copy must also have a
    docstring, of any wording, if `original` has one.
    """
    parameters = original.co_varnames[: original.co_argcount]
    if code.co_varnames[: len(parameters)] != parameters:
        return False
    if _has_docstring(original) and not _has_docstring(code):
        return False
    fingerprints = _get_fingerprint(code), _get_fingerprint(original)
    return SequenceMatcher(None, *fingerprints).ratio() >= MIN_SIMILARITY


def _has_docstring(code: CodeType) -> bool:
    closure = tuple(CellType() for _ in code.co_freevars)
    return FunctionType(code, {}, closure=closure).__doc__ is not None


@cache
def _get_fingerprint(code: CodeType) -> list[Hashable]:
    """Return the globals, attributes, operators and constants of `code`, in order.

    Local names and string literals are omitted, so rewording has no effect. Bytecode is
    used because a function defined by `exec` has no source.
    """
    fingerprint: list[Hashable] = []
    for instruction in dis.get_instructions(code):
        operand = instruction.argval
        is_literal = instruction.opcode in dis.hasconst and isinstance(operand, str)
        if isinstance(operand, CodeType):
            fingerprint += _get_fingerprint(operand)
        elif FINGERPRINT_OPNAMES.search(instruction.opname) and not is_literal:
            fingerprint.append(operand)
    return fingerprint


@cache
def _find_definitions(name: str) -> list[CodeType]:
    """Compile the package's top-level functions called `name`, without importing them."""
    sources = [source for source in _read_sources() if f"\ndef {name}(" in source]
    constants = [c for source in sources for c in compile(source, "", "exec").co_consts]
    return [c for c in constants if isinstance(c, CodeType) and c.co_name == name]


@cache
def _read_sources() -> list[str]:
    return [path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")]


def _trace_calls(answer: Function, inputs: tuple[Any, ...]) -> tuple[Any, list[Call]]:
    """Return the result of `answer` and its outermost calls to reference functions."""
    input_keys = _get_value_keys(inputs)
    callbacks = [f.__code__ for f in inputs if inspect.isfunction(f)]
    calls: list[Call] = []
    active_frame, uses_only_inputs = None, False

    def record_event(frame: FrameType, event: str, result: Any) -> None:
        nonlocal active_frame, uses_only_inputs
        code = frame.f_code
        if event == "call" and active_frame is None and is_reference_code(code):
            active_frame = frame
            uses_only_inputs = _get_argument_keys(frame) <= input_keys
        elif event == "return" and frame is active_frame:
            active_frame = None
            if code not in callbacks:
                result_keys = _get_value_keys(result)
                calls.append(Call(code.co_name, uses_only_inputs, result_keys, result))

    previous_profiler = sys.getprofile()
    sys.setprofile(record_event)
    try:
        return answer(*inputs), calls
    finally:
        sys.setprofile(previous_profiler if callable(previous_profiler) else None)


def _get_argument_keys(frame: FrameType) -> set[Hashable]:
    """Return the value keys of a call's arguments, excluding default values."""
    names, varargs, keywords, values = inspect.getargvalues(frame)
    arguments = tuple(values.get(name) for name in [*names, varargs, keywords] if name)
    function = frame.f_globals.get(frame.f_code.co_name)
    defaults = [getattr(function, f"__{kind}defaults__", None) for kind in ("", "kw")]
    return _get_value_keys(arguments) - _get_value_keys(defaults)


def _get_value_keys(value: Any) -> set[Hashable]:
    """Return a key for each array or other object in `value`, ignoring array shapes.

    Strings, None and reference functions have no key: they are not computed results.
    """
    if value is None or isinstance(value, str):
        return set()
    if inspect.isfunction(value) and is_reference_code(value.__code__):
        return set()
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple | list) and not _is_numeric(value):
        return set().union(*map(_get_value_keys, value))
    if isinstance(value, np.ndarray | np.generic | list | int | float):
        with suppress(TypeError, ValueError, OverflowError):
            return {np.asarray(value, np.float32).tobytes()}
    return {id(value)}


def _is_numeric(value: Any) -> bool:
    """Return whether `value` is a scalar or a nested list of scalars."""
    if isinstance(value, list):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float | np.number)
