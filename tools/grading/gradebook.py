"""Grade every file in a directory, and write the results as CSV."""

import csv
import os
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import NamedTuple, TextIO

from helpers.exercises import Verdict
from tools.grading import answers
from tools.grading.answers import Exercise, Program
from tools.grading.process_runner import Limits, run_in_worker

# Files and directories that editors and operating systems create.
IGNORED_NAME = re.compile(
    r"\.(ipynb_checkpoints|git|venv|DS_Store|_.*)|__(MACOSX|pycache)__|Thumbs\.db|desktop\.ini"
)
MISSING_VERDICT = Verdict("missing", "")


class Row(NamedTuple):
    file: str
    verdicts: dict[Exercise, Verdict]
    note: str  # the error message, if the file could not be graded

    @property
    def correct_count(self) -> int:
        return sum(verdict.ok for verdict in self.verdicts.values())


def list_submissions(directory: Path) -> list[Path]:
    """List files recursively. A symlinked or unreadable directory counts as one file."""
    paths: list[Path] = []

    def record_unreadable_directory(error: OSError) -> None:
        paths.append(Path(error.filename))

    tree = os.walk(directory, onerror=record_unreadable_directory)
    for parent, subdirectories, names in tree:
        subdirectories[:] = [n for n in subdirectories if not IGNORED_NAME.fullmatch(n)]
        names += [name for name in subdirectories if Path(parent, name).is_symlink()]
        paths += [Path(parent, n) for n in names if not IGNORED_NAME.fullmatch(n)]
    return sorted(paths, key=lambda path: (str(path).casefold(), path))


def grade_submissions(directory: Path, limits: Limits) -> Iterator[Row]:
    """Yield a row for each file in sorted order, running one answer per CPU core."""
    cancel_event = Event()

    def grade_answer(name: str, programs: list[Program], path: Path) -> Verdict:
        """Return the first correct verdict, or else that of the first attempted version."""
        verdicts = []
        for program in programs:
            verdict = run_in_worker(name, program, path.parent, limits, cancel_event)
            if verdict.ok:
                return verdict
            verdicts.append(verdict)
        return min(
            verdicts, key=lambda v: v.status == "not attempted", default=MISSING_VERDICT
        )

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs: list[tuple[Path, dict[Exercise, Future[Verdict]], str]] = []
        for path in list_submissions(directory):
            try:
                programs, note = answers.extract_answers(path), ""
            except Exception as error:  # an invalid file must not affect other rows
                programs, note = {}, str(error) or type(error).__name__
            futures = {
                exercise: pool.submit(grade_answer, exercise.name, versions, path)
                for exercise, versions in programs.items()
            }
            jobs.append((path, futures, note))
        for path, futures, note in jobs:
            verdicts = {exercise: f.result() for exercise, f in futures.items()}
            yield Row(path.relative_to(directory).as_posix(), verdicts, note)
    finally:
        cancel_event.set()
        pool.shutdown(cancel_futures=True)


def write_csv(rows: list[Row], file: TextIO) -> None:
    """Write `rows` to `file`, with two columns per exercise of the submitted chapters."""
    exercises = [
        exercise
        for chapter in answers.load_chapters()
        for exercise in chapter.exercises
        if any(exercise in row.verdicts for row in rows)
    ]
    header = ["file", "chapter", "correct", "out of", "note"]
    for exercise in exercises:
        label = f"{exercise.number} {exercise.name}"
        header += [label, f"{label}: mistake"]
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    for row in rows:
        chapters = " ".join(dict.fromkeys(e.chapter for e in row.verdicts))
        score = [row.correct_count, len(row.verdicts)] if row.verdicts else ["", ""]
        cells = [
            text for e in exercises for text in _format_verdict(row.verdicts.get(e))
        ]
        file_name, *cells = map(escape_csv_formula, [row.file, row.note, *cells])
        writer.writerow([file_name, chapters, *score, *cells])


def _format_verdict(verdict: Verdict | None) -> tuple[str, str]:
    """Return the values of an exercise's status and mistake columns."""
    if verdict is None:
        return "", ""
    message = verdict.message if verdict.status in ("wrong", "error") else ""
    return verdict.status, verdict.mistake or message


def escape_csv_formula(text: str) -> str:
    """Escape control characters, and prefix `'` to anything that could start a formula.

    In locales with a decimal comma, Excel also starts a new cell after each semicolon.
    """
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return re.sub(r"""(^|;)(?=[\s"]*[-=+@－＝＋＠])""", r"\1'", text)
