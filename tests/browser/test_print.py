"""Printing a single page from the browser."""

import numpy as np
import pypdfium2
import pytest

from tests.support.pages import get_file_url, open_page, set_editor_code
from tests.support.pdf import (
    count_images,
    find_missing_glyphs,
    find_missing_text,
    list_expected_items,
    normalise_code,
)

CHAPTER = "07-backpropagation"
A4_VIEWPORT = {"width": 680, "height": 900}  # inside print.css's margins
FIND_CLIPPED_ELEMENTS_JS = """() =>
    [...document.querySelectorAll("article :is(mjx-math, td, th, .highlight pre)")]
    .filter((e) => !e.closest(".rd-pad"))
    .filter((e) => !e.checkVisibility() || e.getBoundingClientRect().right > innerWidth + 1)
    .map((e) => e.outerHTML.slice(0, 200))"""
GET_PAGE_STATE_JS = """() => [document.documentElement.dataset.theme, ...["details[open]",
    "pre", ".rd-untouched"].map((s) => document.querySelectorAll(s).length)]"""


def print_page(page):
    """Print `page` to A4, and return the PDF's pages and their texts."""
    pdf_pages = list(pypdfium2.PdfDocument(page.pdf(format="A4")))
    return pdf_pages, [p.get_textpage().get_text_bounded() for p in pdf_pages]


def get_printed_text(page):
    return "\f".join(print_page(page)[1])


def emulate_printing(page):
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")


@pytest.mark.parametrize("name", [CHAPTER, "B-theano"])  # B has the widest tables
def test_dark_page_prints_all_content_in_light_theme(browser, site, name):
    url = get_file_url(site, name)
    with open_page(browser, url, color_scheme="dark", viewport=A4_VIEWPORT) as page:
        initial_state = page.evaluate(GET_PAGE_STATE_JS)
        dark_pages, texts = print_page(page)
        assert page.evaluate(GET_PAGE_STATE_JS) == initial_state
        assert initial_state[0] == "dark"
        emulate_printing(page)
        assert page.evaluate(FIND_CLIPPED_ELEMENTS_JS) == []
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        page.emulate_media(color_scheme="light")
        page.locator('html[data-theme="light"]').wait_for(state="attached")
        light_pages, _ = print_page(page)
    items = list_expected_items(site, name)
    text_items = [item for item in items if item.kind not in ("formula", "figure")]
    assert find_missing_text(text_items, texts) == []
    assert find_missing_glyphs(items, [p.get_textpage() for p in dark_pages]) == []
    printed_lines = {
        normalise_code(line) for text in texts for line in text.splitlines()
    }
    code_lines = {normalise_code(item.text) for item in items if item.kind == "code"}
    assert code_lines - printed_lines == set()
    figure_count = sum(item.kind == "figure" for item in items)
    assert sum(map(count_images, dark_pages)) == figure_count
    for pair in zip(dark_pages, light_pages, strict=True):
        assert np.array_equal(*(p.render(scale=0.4).to_numpy() for p in pair))


def test_print_includes_current_slider_setting_and_editor_code(browser, site):
    code = "\n".join(f"line_{n} = {n}" for n in range(150))
    with open_page(browser, get_file_url(site, CHAPTER), viewport=A4_VIEWPORT) as page:
        figure = page.locator(".rd-explore")
        panel_labels = page.locator(".rd-panel > div:visible")
        assert panel_labels.count() == 0
        set_editor_code(page.locator(".rd-exercise").first, code)
        page.locator(".rd-exercise textarea").last.evaluate(
            "(area, code) => (area.value = code)", code.replace("line", "area")
        )
        text = get_printed_text(page)
        for prefix in ["line", "area"]:
            assert all(f"{prefix}_{n} = {n}" in text for n in range(150))
        for value, is_custom_setting in [("0", False), ("9", False), ("3", True)]:
            figure.get_by_role("slider").fill(value)
            emulate_printing(page)
            assert figure.is_visible() == is_custom_setting
            assert {"step = 9", "step = 10"} <= set(panel_labels.all_inner_texts())
            page.evaluate("dispatchEvent(new Event('afterprint'))")
            page.emulate_media(media="screen")


def test_unused_pad_and_playground_print_placeholder(browser, site):
    with open_page(browser, get_file_url(site, "playground")) as page:
        text = get_printed_text(page)
        assert "a network trains here" in text and "Press Play" not in text
    with open_page(browser, get_file_url(site, "00-welcome")) as page:
        text = get_printed_text(page)
        assert "here is a pad" in text and "28×28 input" not in text
        page.get_by_role("button", name="Sample 7").click()
        page.locator(".rd-best").first.wait_for()
        text = get_printed_text(page)
        assert "here is a pad" not in text and "28×28 input" in text
