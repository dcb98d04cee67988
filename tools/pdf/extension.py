"""Sphinx extension that adds the print assets, slider images and PDF link to the site."""

from pathlib import Path
from typing import Any

from tools.pdf import slider_settings
from tools.pdf.download_link import set_download_link


def remove_print_options(app: Any, docname: str, source: list[str]) -> None:
    """Remove the `:print:` options, so that editing one does not invalidate the cache."""
    source[0] = slider_settings.PRINT_OPTION.sub("", source[0])


def add_print_panels(
    app: Any, page: str, template: str, context: Any, doctree: Any
) -> None:
    if doctree is not None:
        chapter = Path(app.env.doc2path(page))
        context["body"] = slider_settings.insert_panels(context["body"], chapter)


def update_download_link(app: Any, error: Exception | None) -> None:
    if not error:
        set_download_link(Path(app.outdir))


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", remove_print_options)
    # Run after the data URIs have been extracted to files.
    app.connect("html-page-context", add_print_panels, priority=900)
    app.connect("build-finished", update_download_link)
    app.add_js_file("print.js")
    app.add_css_file("print.css", priority=900)  # after book.css
    return {"parallel_read_safe": True, "parallel_write_safe": True}
