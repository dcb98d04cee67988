"""Time `python -m tools.marking` on the submissions that the tests grade."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from tests.support.submissions import find_mismatches, write_submissions
from tools import ROOT


def benchmark_grading() -> Iterator[list[str]]:
    """Yield the header and the result row of one run with the default limits."""
    yield ["files", "answers", "wrong verdicts", "seconds", "CPU seconds"]
    with TemporaryDirectory() as parent:
        directory = Path(parent, "submissions")
        expectations = write_submissions(directory)
        command = [sys.executable, "-m", "tools.marking", str(directory)]
        start_time, start_cpu_time = perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
        seconds = perf_counter() - start_time
        cpu_seconds = sum(os.times()[2:4]) - start_cpu_time
        mismatches = find_mismatches(Path(f"{directory}-marks.csv"), expectations)
    answer_count = sum(len(e.keys() - {"note"}) for e in expectations.values())
    values = [len(expectations), answer_count, len(mismatches), seconds, cpu_seconds]
    yield [f"{value:.0f}" for value in values]
