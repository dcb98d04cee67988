"""Combine the site's pages into one HTML document, in the order of _toc.yml."""

import json
import re
import tomllib
from collections.abc import Callable
from html import escape
from pathlib import Path
from posixpath import dirname, join, normpath
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import matplotlib
import yaml
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from tools import ROOT
from tools.pdf import endnotes
from tools.pdf.markup import parse_html, render_page_number
from tools.pdf.screenshots import WIDGET_SELECTOR

TEMPLATE_PATH = Path(__file__).with_suffix(".html")  # beside its .css and .js
SCREEN_ONLY_SELECTOR = (
    ".rd-run, .headerlink, .toctree-wrapper, .rd-explore, script, style"
)
MAX_UNBROKEN_LINES = 14  # a longer code block may have a page break at a blank line
BLANK_LINE = re.compile(r'(?<=\n\n)(?!\n|<span class="sd">)')  # outside docstrings
# matplotlib's fonts, so that the layout is the same on every machine.
FONT_FILES = {
    "Text": ["STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic", "STIXGeneralBolIta"],
    "Code": [f"DejaVuSansMono{s}" for s in ["", "-Bold", "-Oblique", "-BoldOblique"]],
    "Label": [f"DejaVuSans{s}" for s in ["", "-Bold", "-Oblique", "-BoldOblique"]],
}
FONT_STYLES = [
    "",
    "font-weight: bold",
    "font-style: italic",
    "font-weight: bold; font-style: italic",
]

CaptureFunction = Callable[[str], list[tuple[Path, str]]]  # docname -> (path, caption)


def _read_toc(toc: Path) -> list[tuple[str, list[str]]]:
    """Return each part's caption and docnames. The root page is a part with no caption."""
    config = yaml.safe_load(toc.read_bytes())
    parts = [("", [config["root"]])]
    for part in config["parts"]:
        parts.append((part["caption"], [entry["file"] for entry in part["chapters"]]))
    return [
        (caption, [name.removesuffix(".md") for name in names])
        for caption, names in parts
    ]


def _qualify_id(docname: str, fragment: str = "") -> str:
    """Prefix `fragment` with its page's name, to make it unique in the document."""
    return f"{Path(docname).name}--{fragment}".removesuffix("--")


def _read_chapter(site: Path, docname: str) -> Any:
    """Return a page's top section, with ids, links and images adapted to the document."""
    article = parse_html((site / f"{docname}.html").read_text("utf-8")).article
    for element in article.select(SCREEN_ONLY_SELECTOR):
        element.extract()
    chapter = article.section.extract()
    for element in chapter.select("[id]"):
        element["id"] = _qualify_id(docname, element["id"])
    anchor = f'<span id="{_qualify_id(docname, chapter["id"])}"></span>'
    chapter.insert(0, parse_html(anchor))
    chapter.attrs = {"id": _qualify_id(docname), "class": "chapter"}
    for image in chapter.select("img"):
        image["src"] = (site / dirname(docname) / image["src"]).resolve().as_uri()
        del image["loading"]
    for duplicate_image in chapter.select(".rd-halves > img + img"):
        duplicate_image.extract()
    for token in chapter.select("pre span:is(.n, .p, .o, .w, :empty)"):
        token.unwrap()  # unstyled, and each span would be a separate PDF object
    for code in chapter.select("pre"):
        html = code.decode_contents()
        is_long = html.count("\n") > MAX_UNBROKEN_LINES
        blocks = BLANK_LINE.split(html) if is_long else [html]
        html = "".join(f"<div>{block}</div>" for block in blocks)
        code.replace_with(parse_html(f"<pre>{html}</pre>"))
    for element in chapter.select("p > strong:only-child"):
        if element.text == element.parent.text:  # a bold paragraph acts as a heading
            element.parent["class"] = "rubric"
    for link in chapter.select("a[href]"):
        _rewrite_link(link, docname)
    for formula in chapter.select(".math"):  # the TeX source is the alternative text
        tex = formula.text.strip()[2:-2].strip()
        formula.attrs |= {"role": "img", "aria-label": tex}
    return chapter


def _rewrite_link(link: Any, docname: str) -> None:
    """Point a link to its target in the document, and append the page number if useful."""
    url = urlsplit(link["href"])
    if url.scheme:
        return
    path = normpath(join(dirname(docname), url.path)) if url.path else f"{docname}.html"
    if not path.endswith(".html"):  # downloads exist on the site only
        link.unwrap()
        return
    target = _qualify_id(path.removesuffix(".html"), unquote(url.fragment))
    link["href"] = f"#{target}"
    if re.fullmatch(r"\w+ \w{1,2}", link.text):
        link["class"] = "rd-together"
    if url.fragment or not re.search(r"(?i)chapter|appendix|^\w+\. ", link.text):
        number = render_page_number(target)
        link.append(parse_html(f'<span class="page-number"> (p.&nbsp;{number})</span>'))


def _replace_widgets(chapter: Any, docname: str, capture: CaptureFunction) -> None:
    """Replace each interactive element of `chapter` with a static equivalent."""
    if widgets := chapter.select(WIDGET_SELECTOR):
        for widget, (path, caption) in zip(widgets, capture(docname), strict=True):
            html = f'<img src="{path.as_uri()}" alt="{caption}">'
            html += f'<div class="rd-caption">{caption}</div>'
            widget.replace_with(parse_html(f'<div class="screenshot">{html}</div>'))
    for editor in chapter.select(".rd-exercise"):
        code = highlight(editor["data-stub"], PythonLexer(), HtmlFormatter())
        editor.replace_with(parse_html(f'<div class="cell_input stub">{code}</div>'))
    for preset in chapter.select(".rd-preset"):
        setting = parse_qsl(preset["data-setting"], keep_blank_values=True)
        label = "; ".join(f"{key} = {value or 'none'}" for key, value in setting)
        preset.string = f"Setting: {label}"


def _render_toc_entry(level: str, title: str, target: str) -> str:
    content = f"<span>{title}</span>{render_page_number(target)}"
    return f'<a class="toc-entry toc-{level}" href="#{target}">{content}</a>'


def _render_chapter_toc(chapter: Any, include_sections: bool) -> str:
    html = _render_toc_entry("chapter", chapter.h1.decode_contents(), chapter["id"])
    if include_sections and "back-matter" not in chapter["class"]:
        for heading in chapter.select("h2"):
            title = heading.decode_contents()
            html += _render_toc_entry("section", title, heading.parent["id"])
    return f"<div>{html}</div>"


def _render_page_header(chapter: Any, part_title: str) -> str:
    """Return CSS for a chapter's running header: a named page, as Chromium lacks string()."""
    titles = [part_title, chapter.h1.text]
    left, right = (json.dumps(title, ensure_ascii=False) for title in titles)
    chapter_id = chapter["id"]
    return (
        f'[id="{chapter_id}"] {{ page: in-{chapter_id}; }} @page in-{chapter_id} '
        f"{{ @top-left {{ content: {left}; }} @top-right {{ content: {right}; }} }}\n"
    )


def _render_font_faces() -> str:
    directory_url = Path(matplotlib.get_data_path(), "fonts", "ttf").as_uri()
    return "\n".join(
        f'@font-face {{ font-family: "Book {family}"; '
        f'src: url("{directory_url}/{name}.ttf"); {style} }}'
        for family, names in FONT_FILES.items()
        for name, style in zip(names, FONT_STYLES, strict=True)
    )


def build_document(site: Path, toc: Path, capture: CaptureFunction) -> str:
    """Return the whole book as HTML, with a placeholder for each page number."""
    parts, chapter_notes = [], []
    for caption, docnames in _read_toc(toc):
        chapters = [_read_chapter(site, docname) for docname in docnames]
        parts.append((caption, chapters))
        for docname, chapter in zip(docnames, chapters, strict=True):
            _replace_widgets(chapter, docname, capture)
            notes = endnotes.extract_details(chapter)
            notes += endnotes.extract_quiz_answers(chapter)
            chapter_notes.append((chapter, notes))
    parts.append(("Answers and folded code", endnotes.build_back_matter(chapter_notes)))

    body, contents = "", ""
    style = _render_font_faces() + TEMPLATE_PATH.with_suffix(".css").read_text("utf-8")
    for index, (caption, chapters) in enumerate(parts):
        if caption:
            caption = escape(re.sub(r"^(?=[IVX]+\. )", "Part ", caption))
            entries = (_render_chapter_toc(c, include_sections=False) for c in chapters)
            body += f'<section class="part" id="part-{index}"><h1>{caption}</h1>'
            body += f"{''.join(entries)}</section>"
            contents += _render_toc_entry("part", caption, f"part-{index}")
        for chapter in chapters:
            contents += _render_chapter_toc(chapter, include_sections=True)
            style += _render_page_header(chapter, parse_html(caption).text)
            body += str(chapter)
    config = yaml.safe_load((ROOT / "_config.yml").read_bytes())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return TEMPLATE_PATH.read_text("utf-8").format(
        **{key: config[key] for key in ["title", "author", "copyright"]},
        version=project["version"],
        script=TEMPLATE_PATH.with_suffix(".js").as_uri(),
        static=(site / "_static").as_uri(),
        style=style,
        contents=contents,
        body=body,
    )
