"""Compare the PDF of the whole book with its sources."""

import re
import shutil
from copy import copy

import pytest
from bs4 import BeautifulSoup

from tests.support.pages import PAGES, parse_page
from tests.support.pdf import (
    TEXT_AREA,
    ParsedPdf,
    find_missing_glyphs,
    list_expected_items,
    normalise_prose,
)
from tools import ROOT
from tools.pdf.download_link import PDF_NAME, set_download_link
from tools.pdf.rendering import build_pdf

CHAPTER = "07-backpropagation"
SOURCE_GLOBS = ["_toc.yml", "book/*.md", "tools/pdf/*.*", "src/helpers/**/*.py"]


@pytest.fixture(scope="module")
def pdf(browser, site, tmp_path_factory):
    """The output of `make pdf`, or a new PDF if that is missing or older than a source."""
    path = site / PDF_NAME
    source_mtime = max(p.stat().st_mtime for g in SOURCE_GLOBS for p in ROOT.glob(g))
    if path.exists() and path.stat().st_mtime > source_mtime:
        return ParsedPdf(path.read_bytes())
    build_directory = tmp_path_factory.mktemp("pdf")
    return ParsedPdf(build_pdf(browser, site, ROOT / "_toc.yml", build_directory))


def print_single_page(browser, site, directory, page):
    """Return a PDF of one parsed `page` of `site`, without its links to other pages."""
    (directory / "book").mkdir()
    for name in ["_static", "_images"]:
        (directory / name).symlink_to(site / name)
    for link in page.select("article a.reference"):
        link.unwrap()
    (directory / "book/page.html").write_text(str(page), "utf-8")
    (toc := directory / "toc.yml").write_text("root: book/page.md\nparts: []", "utf-8")
    return ParsedPdf(build_pdf(browser, directory, toc, directory / "pdf"))


@pytest.mark.parametrize("name", PAGES)
def test_pdf_contains_all_source_content(pdf, site, name):
    assert pdf.find_missing_items(list_expected_items(site, name)) == []


def test_pdf_contains_all_formula_glyphs(pdf, site):
    # Back-matter pages are shared, so a count per chapter could include a neighbour's.
    items = [item for name in PAGES for item in list_expected_items(site, name)]
    assert sum(item.kind == "formula" for item in items) > 1000
    assert find_missing_glyphs(items, pdf.text_pages) == []


def test_removed_content_is_detected_and_wide_formula_is_scaled(
    browser, pdf, site, tmp_path
):
    page = parse_page(site / "book" / f"{CHAPTER}.html")
    article = page.article
    article.select_one("div.math")["style"] = "visibility: hidden"
    article.select_one("img.rd-picture").extract()
    article.select_one("#summary h2").string = "Replaced"
    article.select_one("#unrolling-for-an-optimiser .cell_input").extract()
    article.select_one("#wide-layers-and-many-examples .stream pre").clear()
    article.select_one(".rd-right p strong").string = "Not quite."
    article.find_all("summary", string="Solution")[-1].parent.extract()
    wide_formula = copy(article.select("div.math")[-1])
    wide_formula.string = r"\[" + "+" * 200 + r"\]"
    article.select_one("#summary").append(wide_formula)

    mutated_pdf = print_single_page(browser, site, tmp_path, page)
    items = list_expected_items(site, CHAPTER)
    missing_items = mutated_pdf.find_missing_items(items)
    kinds = {"formula", "figure", "heading", "code", "output", "answer", "prose"}
    assert {kind for kind, _ in missing_items} == kinds
    assert len(missing_items) < len(items) / 10
    assert any("def my_pixel_gradient" in text for _, text in missing_items)
    # On overflow, Chromium would scale down every page, including the title page.
    # `make pdf` uses full Chromium, whose glyph positions differ by about 0.01 pt.
    expected_box = pytest.approx(pdf.text_pages[0].get_charbox(0), abs=0.05)
    assert mutated_pdf.text_pages[0].get_charbox(0) == expected_box


@pytest.mark.parametrize(
    ("html", "message"),
    [
        (
            '<a href="99-missing.html">chapter 99</a>',
            "not found in the book: 99-missing",
        ),
        ('<img src="missing.webp">', "failed to load image .*missing.webp"),
        ('<span class="math">\\(x^^2\\)</span>', r"invalid TeX: x\^\^2"),
        ("\U00030000", "no installed font has glyphs for \U00030000"),
    ],
)
def test_build_pdf_rejects_unprintable_content(browser, site, tmp_path, html, message):
    page = parse_page(site / "book/D-troubleshooting.html")
    page.article.p.append(BeautifulSoup(html, "html.parser"))
    with pytest.raises(ValueError, match=message):
        print_single_page(browser, site, tmp_path, page)


def test_chapter_pages_contain_no_answers(pdf, site):
    items = list_expected_items(site, CHAPTER)
    chapter_text = normalise_prose(pdf.get_text(pdf.find_pages(items[0].text)))
    answers = [
        text
        for kind, text, section in items
        if section != "chapter" and kind in ("prose", "answer") and len(text) > 60
    ]
    assert len(answers) > 20
    assert [text for text in answers if normalise_prose(text) in chapter_text] == []


def test_contents_bookmarks_and_headers_match_toc(pdf, site):
    assert normalise_prose(pdf.get_text([0])).startswith("ReadingDigitsFromsoftmax")
    articles = (parse_page(site / "book" / f"{name}.html").article for name in PAGES)
    titles = [article.h1.text.rstrip("#") for article in articles]
    bookmark_titles = [path[-1] for path, _ in pdf.bookmarks if len(path) <= 2]
    assert [title for title in bookmark_titles if title in titles] == titles
    contents = normalise_prose(pdf.get_text(pdf.find_pages("Contents")))
    for title in [*titles, "Hints", "Solutions", "Quiz answers", "Folded code"]:
        indices = pdf.find_pages(title)
        assert f"{normalise_prose(title)}{indices[0] + 1}" in contents
        for index in indices:
            header = pdf.text_pages[index].get_text_bounded(bottom=TEXT_AREA["top"])
            footer = pdf.text_pages[index].get_text_bounded(top=TEXT_AREA["bottom"])
            assert normalise_prose(header).endswith(normalise_prose(title))
            assert normalise_prose(footer) == str(index + 1)
    for path, indices in pdf.bookmarks:
        if "\\" not in path[-1]:  # a bookmark shows a formula as TeX
            page_text = normalise_prose(pdf.get_text(indices[:1]))
            assert normalise_prose(path[-1]) in page_text, path


def test_links_show_target_page_numbers_and_endnotes_link_back(pdf):
    contents_pages, numbered_link_count, targets = pdf.find_pages("Contents"), 0, set()
    for index, page in enumerate(pdf.reader.pages):
        for link in (annotation.get_object() for annotation in page.get("/Annots", [])):
            if "/A" in link:
                assert re.match(r"https?://(?!127\.|localhost)", link["/A"]["/URI"])
                continue
            targets.add(target := link["/Dest"][1:])
            assert target in pdf.destinations
            left, bottom, right, top = map(float, link["/Rect"])
            if top - bottom < 3:  # the edge of a link that overflows onto the next page
                continue
            # Extend to the left, to include the "p." before a number that is its own link.
            bounds = (left - 9, bottom + 4, right - 1, top - 4)
            text = pdf.text_pages[index].get_text_bounded(*bounds)
            pattern = r"\s(\d+)$" if index in contents_pages else r"p\.\s(\d+)\)?$"
            if number := re.search(pattern, text.strip()):
                assert int(number[1]) == pdf.destinations[target] + 1, (index, text)
                numbered_link_count += 1
    endnotes = {t for t in targets if re.search(r"--(fold|quiz)-\d+$", t)}
    assert {f"{t}-from" for t in endnotes} == {
        t for t in targets if t.endswith("-from")
    }
    assert numbered_link_count > 2 * len(endnotes) > 400


def test_site_links_to_pdf_only_if_it_exists(site, tmp_path):
    (tmp_path / "book").mkdir()
    pages = [tmp_path / "search.html", tmp_path / "book" / f"{CHAPTER}.html"]
    for page in pages:
        shutil.copy(site / page.relative_to(tmp_path), page)

    def update_links():
        """Update the pages, and return the paths of the PDFs that they link to."""
        set_download_link(tmp_path)
        links = ((p, a) for p in pages for a in parse_page(p).select('a[href$=".pdf"]'))
        return [(page.parent / link["href"]).resolve() for page, link in links]

    assert update_links() == []
    (path := tmp_path / PDF_NAME).touch()
    assert update_links() == update_links() == [path, path]
    path.unlink()
    assert update_links() == []
    site_links = parse_page(site / "book" / f"{CHAPTER}.html").select(".rd-pdf")
    assert len(site_links) == (site / PDF_NAME).exists()
