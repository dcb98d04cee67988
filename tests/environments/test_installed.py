"""The installed package, with no compiler, no `fork` and an ASCII locale, as on Windows."""

from pathlib import Path

import pytest

from tests.support.environments import create_environment, run_command
from tools import ROOT


@pytest.mark.parametrize(
    ("version", "source", "resolution"),
    [
        ("3.11", "wheel", "highest"),
        ("3.13", "wheel", "lowest-direct"),
        ("3.15", "git", "highest"),
    ],
)
def test_package_trains_and_displays_widgets_without_warnings(
    version, source, resolution, wheel, tmp_path
):
    requirements = [wheel if source == "wheel" else f"git+{ROOT.as_uri()}"]
    env = {
        "HOME": str(tmp_path),  # no settings and no caches
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
    }
    if resolution == "lowest-direct":
        requirements += [f"--resolution={resolution}", "-r", ROOT / "pyproject.toml"]
        # PyTensor 2 warns of a missing compiler, and ipywidgets 7 imports ipykernel,
        # which enables the progress bar.
        env |= {"PYTENSOR_FLAGS": "cxx=", "TQDM_DISABLE": "1"}
    python = create_environment(f"python-{version}", version, *requirements)
    assert run_command(python, "--version").stdout.startswith(f"Python {version}.")
    env["PATH"] = str(python.parent)  # no compiler
    script = Path(__file__).with_name("smoke_script.py")
    result = run_command(python, "-P", script, env=env, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("ok\n", "")
