"""IPython's tracebacks are readable with the installed Pygments."""

import re

from jupyter_client.manager import run_kernel

ANSI_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # JupyterLab renders these as colours


def test_traceback_shows_source_without_raw_escape_codes():
    with run_kernel() as client:
        code = "def get_length(x):\n    return len(x)\nget_length(3)"
        reply = client.execute_interactive(code, timeout=120, output_hook=id)
    traceback = ANSI_COLOUR.sub("", "\n".join(reply["content"]["traceback"]))
    assert "return len(x)" in traceback and "TypeError" in traceback
    assert "^[" not in traceback and "\x1b" not in traceback
