"""Parse appendix B's porting steps from the page, and apply them literally to a script."""

import re

from tests.support.chapter import Chapter
from tools import ROOT

CLASSIC_SCRIPT = (ROOT / "tests/expected/classic_script.py2").read_text(
    encoding="utf-8"
)
PUBLISHED_OUTPUT = [
    "validation error 7.500000%",
    "test error 7.489583%",
    "best epoch 73",
    "epochs run 74",
]
PORTING_SECTION = Chapter("B-theano").text.split("\n## Porting")[1].split("\n## ")[0]
STEP_TEXTS = dict(enumerate(re.split(r"\n\*\*Step \d\.", PORTING_SECTION)))

# The lines that steps 1 and 4 describe in prose.
LINE_PATTERNS = {
    1: r"^()import theano\nimport theano\.tensor as T\n",
    4: r"^( *).*open\('mnist\.pkl\.gz'.*\n.*\n.*\.close\(\)\n",
}
PLACEHOLDER = r"\b([ApyY])\b"
EXPRESSION = r"(?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))+"  # with balanced parentheses


def get_replacements(step):
    """Return the (old, new) pairs in a step's table."""
    return re.findall(r"^\| `(.+?)` \| `(.+?)` \|$", STEP_TEXTS[step], re.M)


def apply_replacement(script, old, new):
    """Apply one table row, in which A, p, y and Y match any expression."""
    pattern = re.sub(
        PLACEHOLDER, lambda name: f"(?P<{name[0]}>{EXPRESSION})", re.escape(old)
    )
    return re.sub(pattern, re.sub(PLACEHOLDER, r"\\g<\1>", new), script)


def port_script(script, steps=(1, 2, 3, 4)):
    """Return `script` with the given steps applied."""
    for step in steps:
        for old, new in get_replacements(step):
            script = apply_replacement(script, old, new)
        for code in re.findall(r"```python\n(.*?)```", STEP_TEXTS[step], re.S):
            replacement = re.sub(r"^(?=.)", r"\\1", code, flags=re.M)
            script, count = re.subn(
                LINE_PATTERNS[step], replacement, script, flags=re.M
            )
            assert count == 1
    return script
