"""Every released name resolves, and accepts its released parameters in the same order."""

import inspect
import re
from pkgutil import resolve_name

from tools import ROOT

RELEASED_API = (ROOT / "tests/expected/public-api.txt").read_text(encoding="utf-8")


def test_released_names_keep_their_parameters(subtests):
    for line in RELEASED_API.splitlines():
        name, _, parameter_list = line.partition("(")
        with subtests.test(name):
            member = resolve_name(name)
            if expected := re.findall(r"\w+", parameter_list):
                actual = inspect.signature(member).parameters
                assert [name for name in actual if name in expected] == expected
