"""Inline static files and binary data, so that an output is self-contained.

The book's build extracts each data URL into a file.
"""

from base64 import b64encode
from importlib.resources import files


def read_static_file(name: str) -> str:
    """Return the text of a script or style sheet in widgets/static."""
    return (files("helpers.widgets") / "static" / name).read_text(encoding="utf-8")


def encode_data_url(mime_type: str, content: bytes) -> str:
    """Return `content` as a base64 `data:` URL."""
    return f"data:{mime_type};base64,{b64encode(content).decode()}"
