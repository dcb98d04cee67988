"""Detect the book's HTML build, in which outputs cannot use a kernel."""

import os

BUILD_MODE_VARIABLE = "READING_DIGITS_BUILD"


def is_build_mode() -> bool:
    """Return whether this process is executing a chapter for the HTML build."""
    return bool(os.environ.get(BUILD_MODE_VARIABLE))
