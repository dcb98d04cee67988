"""Execute and check an exercise answer in the browser, with notebook cell semantics."""

import ast
import json
import linecache
import re
import traceback
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from helpers.exercises import Verdict, check

FILENAME = "your code"  # shown in tracebacks
# For each exercise: its function's name, and its chapter's definitions and global names.
CONTEXTS_PATH = Path(__file__).with_name("contexts.json")


def check_answer(
    exercise: str, code: str, previous_answers: list[str]
) -> dict[str, Any]:
    """Execute `code`, check the function that it defines, and return the verdict."""
    context = _load_contexts(CONTEXTS_PATH)[exercise]
    try:
        verdict = check(exercise, load_function(exercise, code, previous_answers))
    except BaseException as error:  # SystemExit must not stop the interpreter
        details = format_traceback(error)
        verdict = Verdict("error", "Your code did not run.", details=details)
    feedback = f"{verdict.message}\n{verdict.details}"
    undefined_names = set(re.findall(r"name '(\w+)' is not defined", feedback))
    hint = ""
    if "ModuleNotFoundError" in feedback:
        hint = (
            "This page has only NumPy and the standard library. "
            "Use the notebook for other packages."
        )
    elif undefined_names.intersection(context["names"]):
        hint = (
            "That name is defined by a cell that runs only in the chapter's notebook."
        )
    message = f"{verdict.message.rstrip('.')}. {hint}" if hint else verdict.message
    return vars(verdict) | {"message": message}


def load_function(exercise: str, code: str, previous_answers: list[str]) -> Any:
    """Execute `code` after the chapter's definitions, and return the answer function."""
    context = _load_contexts(CONTEXTS_PATH)[exercise]
    function_name = context["function"]
    namespace: dict[str, Any] = {"__name__": "__main__"}
    for statement in [*context["definitions"], *_extract_definitions(previous_answers)]:
        with suppress(Exception):  # skip those that need matplotlib or Theano
            exec(statement, namespace)
    namespace.pop(function_name, None)

    lines = code.splitlines(keepends=True)
    linecache.cache[FILENAME] = (len(code), None, lines, FILENAME)
    body: list[Any] = ast.parse(code, FILENAME).body
    expression = body.pop().value if body and isinstance(body[-1], ast.Expr) else None
    exec(compile(ast.Module(body, []), FILENAME, "exec"), namespace)
    if expression:  # a cell displays the value of its final expression
        value = eval(compile(ast.Expression(expression), FILENAME, "eval"), namespace)
        if value is not None and not isinstance(value, Verdict):
            print(repr(value))
    if not callable(namespace.get(function_name)):
        raise NameError(f"the code must define a function named {function_name}")
    return namespace[function_name]


def format_traceback(error: BaseException) -> str:
    """Format `error` with the last three stack frames that are in the user's code."""
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if frame.filename == FILENAME]
    summary = traceback.format_exception_only(error)
    if isinstance(error, ModuleNotFoundError):  # omit Pyodide's installation advice
        summary = [f"ModuleNotFoundError: No module named {error.name!r}"]
    return "".join(traceback.format_list(frames[-3:]) + summary).rstrip()


@cache
def _load_contexts(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def _extract_definitions(answers: list[str]) -> list[str]:
    """Return the imports and function definitions. Other statements may not terminate."""
    definitions = []
    for answer in answers:
        with suppress(SyntaxError):
            definitions += [
                ast.unparse(node)
                for node in ast.parse(answer).body
                if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)
            ]
    return definitions
