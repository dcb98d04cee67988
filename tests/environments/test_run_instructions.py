"""The commands under "How to run it" work in zsh, and need no compiler."""

import re
import shlex
import sys

import pytest

from tests.support.environments import run_uv
from tools.sphinx.downloads import INSTRUCTIONS_TEMPLATE

COMMANDS = re.search(r"<pre.*?>(.*?)</pre>", INSTRUCTIONS_TEMPLATE, re.S)[1]


def test_commands_have_no_comments():
    assert "pip install" in COMMANDS and "#" not in COMMANDS


@pytest.mark.parametrize(
    ("platform", "python_version"),
    [
        ("x86_64-apple-darwin", "3.13"),
        ("aarch64-apple-darwin", "3.15"),
        ("x86_64-pc-windows-msvc", "3.15"),
        ("x86_64-manylinux_2_28", "3.15"),
    ],
)
def test_pip_install_selects_wheels_only(wheel, platform, python_version):
    # The arguments of `pip install` are also valid as the lines of a requirements file.
    arguments = re.search(r"^pip install (.*)", COMMANDS, re.M)[1]
    lines = re.findall(r"--\S+ \S+|\S+", arguments)
    requirements = "\n".join(lines).format(wheel_name=wheel.as_uri())

    def resolve_versions(*options):
        command = (
            "pip compile - --no-config --no-python-downloads --no-header --no-annotate"
        )
        target = [f"--python-platform={platform}", f"--python-version={python_version}"]
        target.append(f"--python={sys.executable}")
        result = run_uv(*shlex.split(command), *target, *options, input=requirements)
        return result.stdout

    versions = resolve_versions()
    assert "jupyterlab==" in versions and "pytensor==" in versions
    assert versions == resolve_versions("--only-binary=:all:")
