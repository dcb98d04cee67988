"""Run one answer in a worker process, with CPU time and memory limits.

This is not a sandbox: the code has all the permissions of the user who runs it.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import monotonic
from typing import NamedTuple

import psutil

from helpers.exercises import Verdict
from tools.grading import worker

WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
}
WALL_TIME_FACTOR = 4  # the wall-clock timeout, as a multiple of the CPU time limit


class Limits(NamedTuple):
    seconds: float = 30  # CPU time, so that system load does not affect a grade
    megabytes: float = 2000


def run_in_worker(
    checker_name: str,
    program: Sequence[str],
    import_directory: Path,
    limits: Limits,
    cancel_event: Event,
) -> Verdict:
    """Return the verdict on `program`, which may import from `import_directory`."""
    job = [checker_name, program, str(import_directory.resolve())]
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        job_path = Path(directory, "job.json")
        verdict_path = Path(directory, "verdict.json")
        job_path.write_text(json.dumps(job), "utf-8")
        process = psutil.Popen(
            [sys.executable, "-B", "-P", worker.__file__, job_path, verdict_path],
            cwd=directory,
            env=os.environ | WORKER_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            exit_reason = _monitor_process(process, limits, cancel_event)
        finally:
            _kill_process_tree(process)
        with suppress(OSError, ValueError, TypeError):
            return Verdict(*json.loads(verdict_path.read_bytes()))
        return Verdict("error", exit_reason)


def _monitor_process(process: psutil.Popen, limits: Limits, cancel_event: Event) -> str:
    """Wait until `process` exits or exceeds `limits`, and return the reason."""
    deadline = monotonic() + WALL_TIME_FACTOR * limits.seconds
    while not cancel_event.wait(0.05) and process.poll() is None:
        seconds = megabytes = 0.0
        with suppress(psutil.Error):
            for member in [process, *process.children(recursive=True)]:
                seconds += sum(member.cpu_times()[:2])
                megabytes += member.memory_info().rss / 1e6
        if megabytes > limits.megabytes:
            return f"memory limit of {limits.megabytes:g} MB exceeded (--megabytes)"
        if seconds > limits.seconds or monotonic() > deadline:
            return f"time limit of {limits.seconds:g} s exceeded (--seconds)"
    return f"worker exited with code {process.returncode} without a verdict"


def _kill_process_tree(process: psutil.Popen) -> None:
    with suppress(psutil.Error, OSError):
        if sys.platform == "win32":
            for member in [*process.children(recursive=True), process]:
                member.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
