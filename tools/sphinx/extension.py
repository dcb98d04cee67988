"""Sphinx extension that fills the `:source:` cells and post-processes each page's HTML."""

import re
from base64 import b64decode
from hashlib import sha256
from pathlib import Path
from typing import Any

from tools import PACKAGE
from tools.notebooks.sources import fill_source_cells

DATA_URI = re.compile(r"data:(image/webp|text/javascript);base64,([A-Za-z0-9+/=]+)")
MIME_SUFFIXES = {"image/webp": ".webp", "text/javascript": ".js"}
PUNCTUATED_FORMULA = re.compile(r'<span class="math [^>]*>[^<]*</span>[.,;:?)]+')


def add_widget_assets(app: Any, config: Any) -> None:
    config.html_static_path.append(str(PACKAGE / "widgets" / "static"))


def fill_sources(app: Any, docname: str, source: list[str]) -> None:
    source[0] = fill_source_cells(source[0])


def extract_data_uris(
    app: Any, page: str, template: str, context: Any, doctree: Any
) -> None:
    """Move each embedded image or script to a file, so that it loads on demand."""

    def write_asset(match: re.Match[str]) -> str:
        content = b64decode(match[2])
        name = f"_images/{sha256(content).hexdigest()[:16]}{MIME_SUFFIXES[match[1]]}"
        path = Path(app.outdir, name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return context["pathto"](name, 1)

    if "body" in context:
        context["body"] = DATA_URI.sub(write_asset, context["body"])


def prevent_punctuation_breaks(
    app: Any, page: str, template: str, context: Any, doctree: Any
) -> None:
    """Prevent a line break between a formula and the punctuation that follows it."""
    if "body" in context:
        replacement = r'<span class="rd-together">\g<0></span>'
        context["body"] = PUNCTUATED_FORMULA.sub(replacement, context["body"])


def remove_toggle_labels(
    app: Any, page: str, template: str, context: Any, doctree: Any
) -> None:
    """Remove MyST-NB's aria-label, which overrides "Show the code" for screen readers."""
    if "body" in context:
        start_tag = '<summary aria-label="Toggle hidden content">'
        context["body"] = context["body"].replace(start_tag, "<summary>")


def setup(app: Any) -> dict[str, bool]:
    app.connect("config-inited", add_widget_assets)
    app.connect("source-read", fill_sources)
    app.connect("html-page-context", extract_data_uris)
    app.connect("html-page-context", prevent_punctuation_breaks)
    app.connect("html-page-context", remove_toggle_labels)
    app.add_js_file("sliders.js")
    app.add_css_file("sliders.css")
    return {"parallel_read_safe": True, "parallel_write_safe": True}
