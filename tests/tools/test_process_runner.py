"""The worker process that runs one answer."""

from contextlib import suppress
from threading import Event
from time import sleep

import psutil

from tests.support.submissions import Submission
from tools.grading import process_runner
from tools.grading.process_runner import Limits, run_in_worker


def test_sleeping_answer_reaches_wall_clock_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr(process_runner, "WALL_TIME_FACTOR", 0.01)
    program = ["import time", "time.sleep(9999)", "time"]
    verdict = run_in_worker("softmax", program, tmp_path, Limits(), Event())
    assert "time limit" in verdict.message


def test_submitted_module_is_importable_and_its_child_process_is_killed(tmp_path):
    solution = Submission(2).get_solution("my_softmax")
    (tmp_path / "solution.py").write_text(
        "import pathlib, subprocess\n"
        "import numpy as np\n"
        "child = subprocess.Popen(['sleep', '999'])\n"
        "pathlib.Path(__file__).with_name('pid').write_text(str(child.pid))\n"
        + solution,
        "utf-8",
    )
    program = ["import solution", "solution.my_softmax"]
    assert run_in_worker("softmax", program, tmp_path, Limits(), Event()).ok
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pid", "solution.py"]
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((tmp_path / "pid").read_bytes()))
        assert any(child.status() == "zombie" or sleep(0.1) for _ in range(600))
