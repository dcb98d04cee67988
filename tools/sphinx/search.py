"""Sphinx extension that writes the passages that web/src/search.js indexes.

Sphinx's own search returns whole pages only, and Pagefind does not work under file://.
"""

import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag

from tools.sphinx import node, web

PASSAGE_START_TAG = re.compile(
    r"<script\b.*?</script>"  # matched so that its content is skipped
    r'|(<(?:p|tr|h[1-4]|figcaption|legend|div class="highlight"))(?=[\s>])(?![^>]*\sid=)',
    re.S,
)
PASSAGE_SELECTOR = '[id^="passage-"]'
# Controls, and quiz options, which are either false statements or the answers.
EXCLUDED_SELECTOR = (
    "script, style, summary, .headerlink, "
    ".rd-run, .rd-exercise, .rd-playground, .rd-pad, .rd-option"
)
FORMULA_DELIMITER = "\0"  # the delimiter on each side of a formula's TeX


def add_element_ids(html: str) -> str:
    """Add an id to each heading, paragraph, table row and code block."""
    numbers = count(1)
    return PASSAGE_START_TAG.sub(
        lambda m: f'{m[1]} id="passage-{next(numbers)}"' if m[1] else m[0], html
    )


def _get_text(element: Tag) -> str:
    return " ".join(element.get_text().split())


def _classify_passage(passage: Tag) -> str:
    if passage.name.startswith("h"):
        return "heading"
    if passage.name == "div":
        return "code"
    if passage.name != "p" or passage.find_parent(["details", "blockquote"]):
        return "aside"
    return "prose"


def extract_passages(page: str, html: str) -> Iterator[dict[str, Any]]:
    """Yield a search record for each element to which `add_element_ids` gave an id."""
    body = BeautifulSoup(html, "html.parser")
    for element in body.select(EXCLUDED_SELECTOR):
        element.extract()
    for formula in body.select("span.math"):
        formula.string = (
            FORMULA_DELIMITER + formula.get_text()[2:-2] + FORMULA_DELIMITER
        )
    for element in body.select("br, td + td"):
        element.insert_before(" · ")
    headings: list[str] = []
    for passage in body.select(PASSAGE_SELECTOR):
        text, kind = _get_text(passage), _classify_passage(passage)
        if not text or passage.find_parent(["tr", "thead"]):
            continue
        if kind == "heading":
            headings[1:] = []  # retain the page title
            headings.append(text)
        yield {
            "page": page,
            "anchor": str(passage["id"]),
            "under": " › ".join(headings),
            "kind": kind,
            "text": text,
            "bold": [_get_text(b) for b in passage.select("strong") if not b.code],
        }


def _get_cache_path(app: Any, page: str) -> Path:
    """Return the file that stores the passages of `page` between incremental builds."""
    return Path(app.doctreedir, f"{page}.passages.json")


def index_page(app: Any, page: str, template: str, context: Any, doctree: Any) -> None:
    if doctree is not None:
        context["body"] = add_element_ids(context["body"])
        passages = list(extract_passages(page, context["body"]))
        _get_cache_path(app, page).write_text(json.dumps(passages), "utf-8")


def write_index(app: Any, error: Exception | None) -> None:
    if error:
        return
    paths = (_get_cache_path(app, page) for page in sorted(app.env.found_docs))
    passages = [passage for path in paths for passage in json.loads(path.read_bytes())]
    static_directory = Path(app.outdir, "_static")
    # A script instead of JSON, since fetch() fails under file://.
    script = f"const PASSAGES = {json.dumps(passages, separators=(',', ':'))};"
    (static_directory / "passages.js").write_text(script, "utf-8")
    node.bundle_scripts(["search.js"], static_directory / web.ASSET_DIRECTORY)


def setup(app: Any) -> dict[str, bool]:
    app.connect("html-page-context", index_page, priority=900)  # on the final HTML
    app.connect("build-finished", write_index)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
