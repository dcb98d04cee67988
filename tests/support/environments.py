"""Create the Python environments of the tests and the benchmarks, under .envs/."""

import json
import os
import subprocess
import sys
from uuid import uuid4

from filelock import FileLock

from helpers.widgets.build_mode import BUILD_MODE_VARIABLE
from tools import ROOT

ENVIRONMENTS_DIRECTORY = ROOT / ".envs"
COLAB_VERSIONS = ROOT / "tests/environments/colab-versions.txt"
RUN_ID = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid4().hex


def get_isolated_variables():
    """Return os.environ without the variables that refer to this checkout or its build."""
    excluded = {"PYTHONPATH", "VIRTUAL_ENV", BUILD_MODE_VARIABLE}
    return {name: value for name, value in os.environ.items() if name not in excluded}


def run_command(*command, env=None, **options):
    """Run a command with isolated variables plus `env`. Raise RuntimeError if it fails."""
    env = get_isolated_variables() | (env or {})
    result = subprocess.run(
        command, env=env, capture_output=True, encoding="utf-8", **options
    )
    if result.returncode:
        raise RuntimeError(
            f"{command[0]} exited with code {result.returncode}:\n"
            f"{result.stdout[-3000:]}{result.stderr[-6000:]}"
        )
    return result


def run_uv(*arguments, **options):
    return run_command(sys.executable, "-m", "uv", "--quiet", *arguments, **options)


def run_pip(python, *arguments, **options):
    return run_command(python, "-m", "pip", *arguments, **options)


def create_environment(name, version, *requirements):
    """Return the interpreter of an environment that has pip and `requirements`.

    It is created once per run, and shared by all pytest-xdist workers. uv finds that
    `version` of Python on PATH, or through pyenv, or else downloads it.
    """
    directory = ENVIRONMENTS_DIRECTORY / name
    python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    ENVIRONMENTS_DIRECTORY.mkdir(exist_ok=True)
    with FileLock(f"{directory}.lock"):
        if not (directory / RUN_ID).exists():
            options = ["--clear", "--seed", "--no-project", "--python", version]
            run_uv("venv", *options, directory, env={"PYENV_VERSION": version})
            if requirements:
                run_uv("pip", "install", "--python", python, *requirements)
            (directory / RUN_ID).touch()
    return python


def get_package_versions(python):
    packages = json.loads(run_pip(python, "list", "--format=json").stdout)
    return {p["name"].lower().replace("_", "-"): p["version"] for p in packages}
