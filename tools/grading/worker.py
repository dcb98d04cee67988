"""The worker process: read a job file, run one answer, and write a verdict file."""

import json
import linecache
import os
import sys
from pathlib import Path
from typing import Any

from helpers.exercises import Verdict, check

SYNTAX_ERROR_FUNCTION = "__syntax_error__"  # called by the stub of an invalid statement
MAX_MESSAGE_LENGTH = 300


def run_submission(checker_name: str, program: list[str]) -> Verdict:
    """Run the statements of `program`, and check the value of its final expression."""

    def raise_syntax_error(message: str) -> None:
        raise SyntaxError(message)

    namespace = {"__name__": "__main__", SYNTAX_ERROR_FUNCTION: raise_syntax_error}
    *statements, answer = program
    pending_indices = list(range(len(statements)))
    while True:  # retry failures, which may depend on a name that is bound later
        errors = {
            index: statement_error
            for index in pending_indices
            if (statement_error := _run_statement(index, statements[index], namespace))
        }
        if not 0 < len(errors) < len(pending_indices):
            break
        pending_indices = list(errors)
    try:
        verdict = check(checker_name, eval(answer, namespace))
    except BaseException as error:  # including SystemExit
        verdict = _create_error_verdict(error)
    if verdict.status == "error" and errors:  # the first error is the likely cause
        return _create_error_verdict(errors[min(errors)])
    return verdict


def _run_statement(
    index: int, code: str, namespace: dict[str, Any]
) -> BaseException | None:
    """Execute `code` in `namespace`, and return the exception that it raises, if any."""
    name = f"statement {index}"  # cached so that a verdict can quote the failing line
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    try:
        exec(compile(code, name, "exec"), namespace)
    except BaseException as error:
        return error
    return None


def _create_error_verdict(error: BaseException) -> Verdict:
    return Verdict("error", f"{type(error).__name__}: {error}")


def main() -> None:
    job_path, verdict_path = map(Path, sys.argv[1:])
    checker_name, program, import_directory = json.loads(job_path.read_bytes())
    sys.path.append(import_directory)  # for modules submitted with the notebook
    verdict = run_submission(checker_name, program)
    fields = [verdict.status, verdict.message[:MAX_MESSAGE_LENGTH], verdict.mistake]
    verdict_path.write_text(json.dumps(fields), "utf-8")
    os._exit(0)  # do not wait for threads that the answer started


if __name__ == "__main__":
    main()
