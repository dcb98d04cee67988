"""The first cell of each notebook, which installs the package on Colab."""

import os
import subprocess
import sys
from importlib import util
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.commands import GITHUB_URL
from tools.notebooks.generation import get_setup_cell

REQUIREMENT = f"git+{GITHUB_URL}"


@pytest.fixture
def mock_pip(monkeypatch, tmp_path):
    """A recorder of pip commands, in an empty directory with `helpers` not installed."""
    mock = SimpleNamespace(commands=[], returncode=0, stderr="no space left")

    def record_command(command, **options):
        mock.commands.append(command[1:])
        return mock

    find_spec = util.find_spec
    monkeypatch.setattr(
        util, "find_spec", lambda name: None if name == "helpers" else find_spec(name)
    )
    monkeypatch.setattr(subprocess, "run", record_command)
    monkeypatch.chdir(tmp_path)
    return mock


@pytest.fixture
def mock_colab(monkeypatch):
    """A `google.colab` module in which every upload is cancelled."""
    module = SimpleNamespace(files=SimpleNamespace(upload=dict))
    monkeypatch.setitem(sys.modules, "google.colab", module)


def test_setup_does_nothing_outside_colab(mock_pip, capsys):
    exec(get_setup_cell(REQUIREMENT), {})
    assert (mock_pip.commands, capsys.readouterr().out) == ([], "")


def test_setup_prefers_newest_wheel_to_repository(mock_pip, mock_colab, tmp_path):
    exec(get_setup_cell(REQUIREMENT), {})
    assert mock_pip.commands == [["-m", "pip", "install", "--no-deps", REQUIREMENT]]
    # The suffixes that browsers add to repeated downloads.
    for mtime, suffix in enumerate(["", " (1)", "(2)", "-3"]):
        wheel = tmp_path / f"reading_digits-1-py3-none-any{suffix}.whl"
        wheel.write_text(suffix, "utf-8")
        os.utime(wheel, (mtime, mtime))
        exec(get_setup_cell(REQUIREMENT), {})
        installed_wheel = Path(mock_pip.commands[-1][-1])
        assert installed_wheel.name == "reading_digits-1-py3-none-any.whl"
        assert installed_wheel.read_bytes() == wheel.read_bytes()


def test_setup_prompts_for_wheel_and_raises_if_cancelled(mock_pip, mock_colab, capsys):
    with pytest.raises(RuntimeError, match="no uploaded file matches reading_digits"):
        exec(get_setup_cell(""), {})
    assert "under the title" in capsys.readouterr().out and not mock_pip.commands


def test_setup_reports_pip_error(mock_pip, mock_colab):
    mock_pip.returncode = 1
    with pytest.raises(RuntimeError, match="no space left"):
        exec(get_setup_cell(REQUIREMENT), {})
