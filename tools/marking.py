"""Grade a directory of notebooks. This runs the students' code: see docs/teaching.md."""

import argparse
import sys
from pathlib import Path

from tools.grading import gradebook
from tools.grading.process_runner import Limits
from tools.notebooks.workspace import iter_numbered_paths


def parse_limit(text: str) -> float:
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number > 0, got {text!r}")


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m tools.marking", description=__doc__)
    parser.add_argument(
        "directory", type=Path, help="submitted notebooks, searched recursively"
    )
    parser.add_argument(
        "output", type=Path, nargs="?", help="CSV file (default: DIRECTORY-marks.csv)"
    )
    for name, resource in [("seconds", "CPU time"), ("megabytes", "memory")]:
        parser.add_argument(
            f"--{name}",
            type=parse_limit,
            default=getattr(Limits(), name),
            help=f"{resource} limit per answer (default: %(default)s)",
        )
    return parser


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    parser = create_parser()
    options = parser.parse_args()
    directory = options.directory.resolve()
    if not directory.is_dir():
        parser.error(f"argument directory: not a directory: {options.directory}")
    if not gradebook.list_submissions(directory):
        parser.error(f"argument directory: no files in {options.directory}")
    # Never overwrite a gradebook: a teacher may have added grades to it.
    candidates = iter_numbered_paths(options.output or Path(f"{directory}-marks.csv"))
    output_path = next(path for path in candidates if not path.exists())
    try:  # fail before grading, not after
        output_path.touch()
        output_path.unlink()
    except OSError as error:
        parser.error(f"argument output: cannot write {output_path}: {error.strerror}")

    rows, limits = [], Limits(options.seconds, options.megabytes)
    for row in gradebook.grade_submissions(directory, limits):
        rows.append(row)
        summary = row.note or f"{row.correct_count} of {len(row.verdicts)} correct"
        print(gradebook.escape_csv_formula(f"{row.file}: {summary}"), flush=True)
    # Excel needs the byte-order mark to detect UTF-8.
    with output_path.open("x", encoding="utf-8-sig", newline="") as file:
        gradebook.write_csv(rows, file)
    print(f"The grades are in {output_path}")


if __name__ == "__main__":
    main()
