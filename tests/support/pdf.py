"""Derive a page's expected printed content from its source, and look for it in a PDF."""

import ast
import ctypes
import re
import unicodedata
from collections import Counter, defaultdict
from functools import cache, cached_property
from html.entities import name2codepoint
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

import jupytext
import pypdfium2
import pypdfium2.raw as pdfium
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pypdf import PdfReader

from tests.support.pages import parse_page
from tools import BOOK
from tools.notebooks.sources import fill_source_cells

MARKDOWN_PARSER = MarkdownIt().enable("table").use(dollarmath_plugin)
ENDNOTE_SECTIONS = {"Hint": "Hints", "Solution": "Solutions"}
TEX_OPERATOR_NAMES = {"log", "exp", "max", "min", "tanh", "sin", "cos", "lim"}
INVISIBLE_TEX = (  # environment names, column specifications, spacing and colours
    r"\\(begin|end|\w*space|\w*phantom|\w*color)\{[^{}]*\}(\{[lcr|]+\})?"
    r"|\[[-\d.]+(pt|e[mx])\]"
)
TEXT_AREA = {"bottom": 62, "top": 778}  # in points, between the footer and the header
WIDGET_SELECTOR = ".rd-quiz, .rd-explore, .rd-pad, .rd-printed, .headerlink"


class Item(NamedTuple):
    kind: str  # heading, prose, formula, code, output, figure or answer
    text: str
    section: str = "chapter"  # or the title of a back-matter chapter


def normalise_prose(text):
    """Retain letters and digits only: typesetting changes spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text))


def normalise_code(text):
    """Remove whitespace, and hyphens, which PDFium treats as hyphenation at a line end."""
    return re.sub(r"[\s\x02\ufffe-]", "", unicodedata.normalize("NFKC", text))


def _find_string_literals(node):
    values = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
    return [value for value in values if isinstance(value, str)]


def _extract_markdown_items(text):
    section = "chapter"
    for token in (tokens := MARKDOWN_PARSER.parse(text)):
        if token.type == "html_block":
            summary = re.search(r"<summary>(.*?)<", token.content)
            if summary or "</details>" in token.content:
                section = ENDNOTE_SECTIONS.get(summary and summary[1], "chapter")
        elif token.type == "fence":
            yield from (Item("code", s, section) for s in token.content.splitlines())
        elif token.type == "heading_open":
            children = tokens[tokens.index(token) + 1].children
            yield Item("heading", "".join(child.content for child in children), section)
        for child in token.children or [token]:
            if child.type.startswith("math_"):
                yield Item("formula", child.content, section)
            elif child.type in ("text", "code_inline"):
                yield Item("prose", child.content, section)


def _extract_quiz_items(question, keywords):
    yield from (Item("prose", text) for text in _find_string_literals(question))
    for keyword, verdict in [("right", "Right."), ("wrong", "Not quite.")]:
        options = keywords[keyword]
        for label, explanation in zip(options.keys, options.values, strict=True):
            yield from (Item("prose", text) for text in _find_string_literals(label))
            if isinstance(label, ast.Constant) and isinstance(
                explanation, ast.Constant
            ):
                texts = [f"{label.value} {verdict} {explanation.value}"]
            else:
                texts = _find_string_literals(explanation)
            yield from (Item("answer", text, "Quiz answers") for text in texts)


def _extract_code_items(cell):
    tags = cell.metadata.get("tags", [])
    if not {"remove-input", "remove-cell"} & {*tags}:
        section = "Folded code" if "hide-input" in tags else "chapter"
        code = re.sub(r"\ncheck\(.*\)\s*\Z", "", cell.source)  # replaced by a button
        yield from (Item("code", line, section) for line in code.splitlines())
    for node in ast.walk(ast.parse(cell.source)):
        name = isinstance(node, ast.Call) and ast.unparse(node.func)
        keywords = {k.arg: k.value for k in node.keywords} if name else {}
        if name in ("show", "explore"):
            alt_texts = _find_string_literals(keywords.get("alt") or node.args[1])
            count = len(cell.metadata["print"].split(";")) if name == "explore" else 1
            yield from [Item("figure", max(alt_texts, key=len, default=""))] * count
            if caption := keywords.get("caption"):
                yield from (Item("prose", s) for s in _find_string_literals(caption))
        elif name == "pad":
            yield Item("figure", "The drawing pad")
        elif name == "quiz":
            yield from _extract_quiz_items(node.args[0], keywords)


@cache
def list_expected_items(site, name):
    """Return the items of the page `name`, title first. Only outputs come from `site`."""
    text, items = fill_source_cells((BOOK / f"{name}.md").read_text("utf-8")), []
    for cell in jupytext.reads(text, "md:myst").cells:
        if cell.cell_type == "code":
            items += _extract_code_items(cell)
        else:
            items += _extract_markdown_items(cell.source)
    if "<!-- playground -->" in text:
        items.append(Item("figure", "The playground"))
    for output in parse_page(site / "book" / f"{name}.html").select(".cell_output"):
        for widget in output.select(WIDGET_SELECTOR):
            widget.extract()
        for formula in output.select(".math"):
            items.append(Item("formula", formula.extract().text.strip()[2:-2]))
        lines = (line for string in output.strings for line in string.splitlines())
        items += (Item("output", line) for line in lines)
    return [item for item in items if item.text.strip() or item.kind == "figure"]


def find_missing_text(items, page_texts):
    """Return each (kind, text) that occurs less often in `page_texts` than in `items`."""
    normalised_pages = {
        normalise: [*map(normalise, page_texts)]
        for normalise in (normalise_prose, normalise_code)
    }
    missing_items = []
    for (kind, text), count in Counter((i.kind, i.text) for i in items).items():
        normalise = normalise_code if kind == "code" else normalise_prose
        expected, pages = normalise(text), normalised_pages[normalise]
        count -= sum(page.count(expected) for page in pages)
        if count > 0 and kind not in ("code", "figure"):  # prose may span a page break
            splits = [(expected[:n], expected[n:]) for n in range(1, len(expected))]
            for page, next_page in pairwise(pages):
                count -= any(
                    start in page and end in next_page for start, end in splits
                )
        if count > 0:
            missing_items.append((kind, text))
    return missing_items


def find_missing_glyphs(items, text_pages):
    """Return the letters and digits of the formulas that `text_pages` lack in maths fonts.

    Glyphs are only counted, because a PDF stores a formula's parts in no fixed order.
    """

    def expand_command(command):
        name = command[1].removeprefix("var")
        return name if name in TEX_OPERATOR_NAMES else chr(name2codepoint.get(name, 32))

    tex = " ".join(item.text for item in items if item.kind == "formula")
    tex = re.sub(r"\\([A-Za-z]+|.)", expand_command, re.sub(INVISIBLE_TEX, "", tex))
    counts, font = Counter(normalise_prose(tex)), ctypes.c_buffer(99)
    for page in text_pages:
        for index in range(page.count_chars()):
            pdfium.FPDFText_GetFontInfo(page, index, font, len(font), None)
            if font.value == b"" or b"MathJax" in font.value or b"MJX" in font.value:
                character = chr(pdfium.FPDFText_GetUnicode(page, index))
                counts.subtract(normalise_prose(character))
    return [("formula", f"{count} of {glyph}") for glyph, count in (+counts).items()]


def count_images(page):
    return len(list(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE])))


class ParsedPdf:
    """The text, links and bookmarks of a PDF. Page indices start at 0."""

    def __init__(self, content):
        self.reader = PdfReader(BytesIO(content))
        self.pages = list(pypdfium2.PdfDocument(content))
        self.text_pages = [page.get_textpage() for page in self.pages]
        self.index_by_object_id = {
            page.indirect_reference.idnum: i for i, page in enumerate(self.reader.pages)
        }
        self.destinations = {  # link target -> page index
            name[1:]: self.index_by_object_id[destination[0].idnum]
            for name, destination in self.reader.trailer["/Root"]["/Dests"].items()
        }

    def get_text(self, indices):
        texts = (self.text_pages[i].get_text_bounded(**TEXT_AREA) for i in indices)
        return "\n".join(texts)

    @cached_property
    def bookmarks(self):
        """Each bookmark's path of titles, and its page indices up to the next one's page."""

        def flatten_outline(entries, parent_path):
            path = parent_path
            for entry in entries:
                if isinstance(entry, list):
                    yield from flatten_outline(entry, path)
                else:
                    path = (*parent_path, entry.title)
                    yield path, self.index_by_object_id[entry.page.idnum]

        outline, bookmarks = list(flatten_outline(self.reader.outline, ())), []
        for index, (path, start) in enumerate(outline):
            ends = (i for other, i in outline[index + 1 :] if len(other) <= len(path))
            bookmarks.append((path, range(start, next(ends, len(self.pages) - 1) + 1)))
        return bookmarks

    @cached_property
    def alt_texts(self):
        """The alternative texts of the elements that are painted, by page index."""
        alt_texts = defaultdict(list)

        def visit_node(node, page=None):
            """Record the texts under `node`, and return the pages that it paints on."""
            node = node.get_object()
            if isinstance(node, list):
                return [index for child in node for index in visit_node(child, page)]
            if isinstance(node, int):
                return [self.index_by_object_id[page.idnum]]
            page = node.raw_get("/Pg") if "/Pg" in node else page
            content = node.get("/MCID", node.get("/K"))
            indices = [] if content is None else visit_node(content, page)
            if indices and "/Alt" in node:
                alt_texts[indices[0]].append(node["/Alt"])
            return indices

        visit_node(self.reader.trailer["/Root"]["/StructTreeRoot"])
        return alt_texts

    def find_pages(self, title, section="chapter"):
        """Return the page indices of a chapter, or of its part of a back-matter section."""
        for path, indices in self.bookmarks:
            if normalise_prose(path[-1]) != normalise_prose(title):
                continue
            if section == "chapter" and len(path) <= 2:
                return indices[:-1]  # the next chapter starts on a new page
            if path[1:2] == (section,):
                return indices
        return []

    def find_missing_items(self, items):
        """Return the (kind, text) of each of a page's `items` that its section lacks."""
        missing_items = []
        for section in {item.section for item in items}:
            indices = self.find_pages(items[0].text, section)
            by_kind = defaultdict(list)
            for item in items:
                if item.section == section:
                    by_kind[item.kind].append(item)
            titles = [path[-1] for path, pages in self.bookmarks if pages[0] in indices]
            headings = Counter(
                normalise_prose(h.text) for h in by_kind.pop("heading", [])
            )
            headings -= Counter(map(normalise_prose, titles))
            missing_items += (("heading", text) for text in headings)
            text_pages = [self.text_pages[i] for i in indices]
            missing_items += find_missing_glyphs(by_kind.pop("formula", []), text_pages)
            figures = by_kind.pop("figure", [])
            alt_texts = [text for i in indices for text in self.alt_texts[i]]
            missing_items += find_missing_text(figures, alt_texts)
            if sum(count_images(self.pages[i]) for i in indices) < len(figures):
                missing_items.append(("figure", "fewer images than alternative texts"))
            text_items = [item for group in by_kind.values() for item in group]
            page_texts = [self.get_text([i]) for i in indices]
            missing_items += find_missing_text(text_items, page_texts)
        return missing_items
