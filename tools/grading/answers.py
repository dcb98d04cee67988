"""Extract the answers from a submitted notebook, without executing any of its code."""

import ast
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tools.grading.statements import Statement, parse_cell, select_dependencies
from tools.notebooks import generation
from tools.notebooks.cells import CHECK_CALL, CODE_CELL

MAX_FILE_BYTES = 200_000_000
MAX_ANSWER_VERSIONS = 6
EXERCISE_HEADING = re.compile(r"^### Exercise (\S+):", re.M)
CHAPTER_TITLE = re.compile(r"^# \w+\. (.+)", re.M)


class Exercise(NamedTuple):
    chapter: str
    number: str
    name: str
    function: str


class Chapter(NamedTuple):
    title: str
    exercises: list[Exercise]
    statements: list[Statement]  # excluding the exercise cells


Program = tuple[str, ...]  # statements, then an expression that evaluates to the answer


@cache
def load_chapters() -> list[Chapter]:
    """Return the chapters that have code exercises."""
    chapters = []
    for page in generation.list_chapters():
        text = page.read_text("utf-8")
        exercises, statements = [], []
        for cell in CODE_CELL.finditer(text):
            if call := CHECK_CALL.search(cell["code"]):
                number = EXERCISE_HEADING.findall(text, 0, cell.start())[-1]
                name, function = call.group("name", "function")
                exercises.append(Exercise(page.stem, number, name, function))
            else:
                statements += parse_cell(cell["code"])
        if exercises:
            title = CHAPTER_TITLE.findall(text)[0]
            chapters.append(Chapter(title, exercises, statements))
    return chapters


def extract_answers(path: Path) -> dict[Exercise, list[Program]]:
    """Map each exercise of the notebook's chapters to one program per answer version.

    Raise ValueError if `path` is not a notebook that has exercises from the book.
    """
    markdown, cells = _read_notebook(path)
    statements = [statement for cell in cells for statement in cell]
    checker_names = {name for s in statements for name, _ in _find_check_calls(s.code)}
    titles = {title.strip() for title in CHAPTER_TITLE.findall(markdown)}
    chapters = [
        chapter
        for chapter in load_chapters()
        if chapter.title in titles
        or checker_names & {e.name for e in chapter.exercises}
    ]
    if not titles & {chapter.title for chapter in chapters}:  # match function names too
        unmatched_names = {name for s in statements for name in s.bound_names}
        unmatched_names -= {e.function for c in chapters for e in c.exercises}
        chapters += [
            chapter
            for chapter in load_chapters()
            if unmatched_names & {e.function for e in chapter.exercises}
        ]
    if not chapters:
        raise ValueError(
            "expected a chapter title, check() call or exercise function, found none"
        )
    # The chapter's statements are a prelude, which replaces any deleted cells.
    return {
        exercise: _build_programs(exercise, chapter.statements, cells)
        for chapter in chapters
        for exercise in chapter.exercises
    }


def _read_notebook(path: Path) -> tuple[str, list[list[Statement]]]:
    """Return a notebook's Markdown, and the statements of each code cell."""
    if not path.is_file():
        raise ValueError("expected a readable regular file")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(f"expected at most {MAX_FILE_BYTES} bytes, got {size}")
    if path.suffix.lower() == ".zip":
        raise ValueError("expected a notebook, got a zip archive; extract it and rerun")
    try:
        cells = json.loads(path.read_bytes())["cells"]
        sources = [(c["cell_type"], "".join(c.get("source") or "")) for c in cells]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(
            f"expected notebook JSON, got invalid content ({type(error).__name__})"
        ) from None
    markdown = "\n".join(text for kind, text in sources if kind == "markdown")
    return markdown, [parse_cell(text) for kind, text in sources if kind == "code"]


def _build_programs(
    exercise: Exercise, prelude: list[Statement], cells: list[list[Statement]]
) -> list[Program]:
    """Return a program for each point where the answer is defined or checked, last first.

    A final program uses the state at the end of the notebook, because a student may fix
    a helper function in a later cell and then rerun an earlier one.
    """
    # One notebook may combine two chapters whose exercises have the same function name.
    conflicting_checkers = {
        other.name
        for chapter in load_chapters()
        for other in chapter.exercises
        if other != exercise and other.function == exercise.function
    }
    statements = list(prelude)
    versions: list[tuple[str, int]] = []  # (answer expression, statement index)
    has_conflict = False
    for cell in cells:
        calls = []
        for statement in cell:
            index = len(statements)
            calls += [(*call, index) for call in _find_check_calls(statement.code)]
            statements.append(statement)
        checkers = {name for name, answer, _ in calls if answer == exercise.function}
        if checkers & conflicting_checkers:
            has_conflict = True
        elif any(exercise.function in statement.bound_names for statement in cell):
            versions.append((exercise.function, len(statements)))
        versions += [(answer, i) for name, answer, i in calls if name == exercise.name]
    versions.reverse()
    if versions and not has_conflict:
        versions.append((versions[0][0], len(statements)))
    programs = []
    for answer, index in versions:
        code = select_dependencies(statements, parse_cell(answer)[0].read_names, index)
        if code or not answer.isidentifier():  # skip a name that is never defined
            programs.append((*code, answer))
    return list(dict.fromkeys(programs))[:MAX_ANSWER_VERSIONS]


def _find_check_calls(code: str) -> Iterator[tuple[str, str]]:
    """Yield the checker name and answer expression of each `check("name", answer)`."""
    if "check(" not in code or code.startswith("def "):
        return
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("check"):
            match [*node.args, *(keyword.value for keyword in node.keywords)]:
                case [ast.Constant(str(name)), ast.Name() | ast.Lambda() as answer]:
                    yield name, ast.unparse(answer)
