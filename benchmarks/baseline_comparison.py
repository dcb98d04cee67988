"""Compare the package with baseline libraries on identical tasks, one process each."""

import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from tests.support.environments import create_environment, run_command, run_pip
from tools import ROOT

# Each task's baselines, and the tolerance on their result. A result is the validation
# error, or for one-vs-all the cost. The networks start from different random weights.
TASKS = {
    "softmax": (["jax", "sklearn", "torch", "theano", "jax_mode"], 2e-4),
    "one_vs_all": (["sklearn"], 4e-6),
    "network": (["jax", "torch", "sklearn"], 5e-3),
    "convnet": (["jax", "torch"], 5e-3),
    "first_epoch": (["theano"], 2e-4),
}
THEANO_REQUIREMENTS = [
    "theano==1.0.5",
    "numpy==1.23.5",
    "scipy<1.11",
    "setuptools<70",
    "threadpoolctl",
    "tqdm",
]
COLAB_REQUIREMENTS = ROOT / "tests" / "environments" / "colab-versions.txt"
ROUND_COUNT, REPEAT_COUNT = 3, 2  # rounds interleave, to average out load


def run_worker(
    python: Any, name: str, task: str, repeat_count: int = REPEAT_COUNT
) -> dict[str, Any]:
    with TemporaryDirectory() as cache_directory:  # empty compilation caches
        env = {
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "src")]),
            "NUMBA_CACHE_DIR": cache_directory,
            "PYTENSOR_FLAGS": f"base_compiledir={cache_directory}",
            "THEANO_FLAGS": f"base_compiledir={cache_directory},floatX=float32,blas.ldflags=",
        }
        process = run_command(
            python, "-m", "benchmarks.worker", name, task, str(repeat_count), env=env
        )
    return json.loads(process.stdout.splitlines()[-1])


@cache
def create_baseline_environment() -> Path:
    python = create_environment("baselines", "3.15", "jax", "scikit-learn", "tqdm")
    run_pip(python, "install", "torch==2.16.0")
    return python


def compare_baselines() -> Iterator[list[str]]:
    baseline_python = create_baseline_environment()
    pythons: dict[str, Any] = dict.fromkeys(["helpers", "jax_mode"], sys.executable)
    pythons["theano"] = create_environment("old", "3.11", *THEANO_REQUIREMENTS)
    yield ["task", "implementation", "median s", "relative time", "result", "peak MB"]
    for task, (baselines, tolerance) in TASKS.items():
        runs: dict[str, list[Any]] = {name: [] for name in ["helpers", *baselines]}
        for _ in range(ROUND_COUNT):
            for name in runs:
                runs[name].append(
                    run_worker(pythons.get(name, baseline_python), name, task)
                )
        seconds = {
            name: median(duration for run in runs[name] for duration in run["seconds"])
            for name in runs
        }
        reference_result = runs["helpers"][0]["result"]
        for name in sorted(runs, key=seconds.__getitem__):
            result = runs[name][0]["result"]
            peak_mb = max(run["peak_mb"] for run in runs[name])
            if abs(result - reference_result) > tolerance:
                sys.exit(
                    f"{task}: expected {reference_result} ± {tolerance}, {name} got {result}"
                )
            ratio = seconds[name] / seconds["helpers"]
            cells = f"{seconds[name]:.2f} {ratio:.1f} {result:.6g} {peak_mb:.0f}"
            yield [task, name, *cells.split()]


def measure_time_to_one_percent() -> Iterator[list[str]]:
    """Time whole processes up to a test error <= 1%: the package 3 times, PyTorch once."""
    yield ["implementation", "s", "test error", "peak MB"]
    package_run = "helpers", Path(sys.executable)
    torch_run = "torch", create_baseline_environment()
    for name, python in package_run, torch_run, package_run, package_run:
        start = perf_counter()
        run = run_worker(python, name, "one_percent")
        seconds = perf_counter() - start
        yield [name, f"{seconds:.1f}", f"{run['result']:.2%}", f"{run['peak_mb']:.0f}"]


def compare_pytensor_versions() -> Iterator[list[str]]:
    """Time the softmax task on each supported PyTensor, in modes NUMPY and NUMBA."""
    pythons = [
        Path(sys.executable),
        create_environment("colab", "3.13", "-r", COLAB_REQUIREMENTS),
    ]
    yield ["PyTensor", "mode", "first epoch s", "100 epochs s"]
    for python in pythons:
        version = run_command(
            python, "-c", "import pytensor; print(pytensor.__version__)"
        )
        for mode, name in [("NUMPY", "helpers"), ("NUMBA", "numba")]:
            times = [
                run_worker(python, name, task, 3)["seconds"]
                for task in ["first_epoch", "softmax"]
            ]
            yield [version.stdout.strip(), mode, *(f"{median(t):.2f}" for t in times)]
