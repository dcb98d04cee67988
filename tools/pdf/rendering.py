"""Print the combined document in Chromium, with page references and bookmarks."""

from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from playwright.sync_api import Browser, Page
from pypdf import PdfReader, PdfWriter
from pypdf.generic import Fit

from tools.pdf.document import build_document
from tools.pdf.screenshots import capture_widgets

DRAFT_PASSES = 2  # these only determine page numbers, so they omit images and tags
MAX_PASSES = 8


def _read_destinations(pdf: bytes) -> dict[str, tuple[int, float]]:
    """Map each link target to its 1-based page number and its y coordinate."""
    reader = PdfReader(BytesIO(pdf))
    return {
        unquote(name[1:]): (
            (reader.get_destination_page_number(destination) or 0) + 1,
            destination.top or 0,
        )
        for name, destination in reader.named_destinations.items()
    }


def _print_until_stable(page: Page) -> bytes:
    """Print until the page references converge: filling them in can reflow the text."""
    previous_numbers: dict[str, int] = {}
    for pass_index in range(MAX_PASSES):
        is_draft = pass_index < DRAFT_PASSES
        page.evaluate("isDraft => layout.setDraftMode(isDraft)", is_draft)
        pdf = page.pdf(
            prefer_css_page_size=True, print_background=True, tagged=not is_draft
        )
        numbers = {name: n for name, (n, _) in _read_destinations(pdf).items()}
        targets = set(page.evaluate("layout.getLinkTargets()"))
        if missing_targets := sorted(targets - numbers.keys()):
            raise ValueError(
                f"link targets not found in the book: {', '.join(missing_targets)}"
            )
        if numbers == previous_numbers and not is_draft:
            return pdf
        page.evaluate("numbers => layout.setPageNumbers(numbers)", numbers)
        previous_numbers = numbers
    raise RuntimeError(f"page numbers did not converge in {MAX_PASSES} passes")


def _add_bookmarks(pdf: bytes, headings: list[tuple[str, int, str]]) -> bytes:
    """Add a bookmark for each (id, level, title) in `headings`.

    Chromium's own outline drops spaces, and duplicates a heading at the top of a page.
    """
    writer = PdfWriter(BytesIO(pdf), incremental=True)
    destinations = _read_destinations(pdf)
    ancestors: list[Any] = [None]
    for target, level, title in headings:
        page_number, top = destinations[target]
        del ancestors[level + 1 :]
        bookmark = writer.add_outline_item(
            title=title,
            page_number=page_number - 1,
            parent=ancestors[-1],
            fit=Fit.xyz(top=top),
            is_open=level == 0,
        )
        ancestors.append(bookmark)
    writer.page_mode = "/UseOutlines"
    writer.write(buffer := BytesIO())
    return buffer.getvalue()


def build_pdf(browser: Browser, site: Path, toc: Path, build_directory: Path) -> bytes:
    """Return a PDF of the pages in `toc`. Intermediate files go in `build_directory`."""
    build_directory.mkdir(exist_ok=True)
    capture = partial(capture_widgets, browser, site, build_directory)
    path = build_directory / "book.html"
    path.write_text(build_document(site, toc, capture), "utf-8")
    with browser.new_page() as page:
        page.goto(path.as_uri(), timeout=0)
        if errors := page.evaluate("layout.prepareDocument()"):
            raise ValueError("; ".join(errors))
        headings = page.evaluate("layout.linkHeadings()")
        return _add_bookmarks(_print_until_stable(page), headings)
