"""The lock installs without a compiler, and each make target installs only its extras."""

import os
import shutil
import sys

import pytest

from tests.support.environments import create_environment, run_command
from tools import ROOT

PLATFORMS = [
    ("x86_64-apple-darwin", "3.13"),
    ("aarch64-apple-darwin", "3.15"),
    ("x86_64-pc-windows-msvc", "3.15"),
    ("x86_64-manylinux_2_28", "3.15"),
    ("aarch64-manylinux_2_28", "3.15"),
]


def resolve_pins(extras, platform="x86_64-manylinux_2_28", python="3.15"):
    """Return the pins that the lock resolves to on `platform`, using wheels only."""
    result = run_command(
        *[sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml"],
        *["--no-config", "--constraint=constraints.txt"],
        *["--only-binary=:all:", "--no-header", "--no-annotate"],
        *[f"--extra={extra}" for extra in extras],
        *[f"--python-platform={platform}", f"--python-version={python}"],
        cwd=ROOT,
    )
    return result.stdout.split()


@pytest.mark.parametrize(("platform", "python"), PLATFORMS)
def test_every_dependency_is_pinned_and_has_a_wheel(platform, python):
    pins = resolve_pins(["lab", "book", "test"], platform, python)
    locked_pins = (ROOT / "constraints.txt").read_text(encoding="utf-8").split()
    assert len(pins) > 100 and set(pins) <= set(locked_pins)


@pytest.mark.parametrize(
    ("extra", "required", "excluded"),
    [("lab", "jupyterlab", "sphinx"), ("book", "sphinx", "jupyterlab")],
)
def test_extra_excludes_unrelated_packages(extra, required, excluded):
    names = {pin.partition("==")[0] for pin in resolve_pins([extra])}
    assert required in names and not names & {
        excluded,
        "jax",
        "playwright",
        "scikit-learn",
    }


def test_make_recreates_an_outdated_venv_once_with_a_supported_python(tmp_path):
    old_python = create_environment("outdated", "3.11")
    run_command(old_python, "-m", "venv", "--without-pip", tmp_path / ".venv")
    os.utime(tmp_path / ".venv/pyvenv.cfg", (0, 0))
    for name in ["Makefile", ".python-version"]:
        shutil.copy(ROOT / name, tmp_path)

    def run_make(python):
        run_command("make", ".venv/pyvenv.cfg", f"PYTHON={python}", cwd=tmp_path)

    def get_venv_version():
        return run_command(tmp_path / ".venv/bin/python", "--version").stdout

    with pytest.raises(RuntimeError, match="too old. Install Python 3.15"):
        run_make(old_python)
    assert get_venv_version().startswith("Python 3.11.")
    run_make(sys.executable)
    assert get_venv_version() == run_command(sys.executable, "--version").stdout
    (marker_file := tmp_path / ".venv/marker").touch()
    run_make(sys.executable)
    assert marker_file.exists()
