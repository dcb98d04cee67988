"""Run git and the project's commands from tests."""

import runpy
import subprocess
import sys
from unittest.mock import patch

GITHUB_URL = "https://github.com/owner/name"
GITHUB_VARIABLES = ["GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_SHA"]


def run_checked(directory, *command):
    """Run `command` in `directory`, assert that it succeeds, and return its stdout."""
    result = subprocess.run(
        command, cwd=directory, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_git(directory, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email="]
    return run_checked(directory, "git", *identity, *arguments)


def init_repository(directory, remote_url):
    """Make `directory` a git repository whose origin is `remote_url`, and return it."""
    run_git(directory, "init")
    run_git(directory, "remote", "add", "origin", remote_url)
    return directory


def run_module(module, *arguments):
    """Run `python -m module arguments` in this process."""
    with patch.object(sys, "argv", [module, *map(str, arguments)]):
        runpy.run_module(module, run_name="__main__")
