"""Features common to all pages: navigation, downloads, quizzes, dark mode and printing."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import (
    MATHJAX_URL,
    PAGES,
    check_quiz,
    get_file_url,
    get_loaded_src,
    open_page,
    parse_page,
)
from tests.support.slider_figure import CHAPTER, SliderFigure


@pytest.mark.firefox
def test_quizzes_work_by_mouse_and_keyboard(browser, site_url):
    """test_pages_mobile.py checks quizzes from file://."""
    url = f"{site_url}book/{CHAPTER}.html"
    with open_page(browser, url, reduced_motion="reduce") as page:
        for quiz in page.locator(".rd-quiz").all():
            check_quiz(page, quiz)
        assert page.locator(".rd-option p:visible").count() >= 3  # one per quiz


def test_accessibility_tree_has_explanation_only_after_selection(browser, site):
    url = get_file_url(site, CHAPTER)
    with open_page(browser, url, mathjax=False, reduced_motion="reduce") as page:
        cdp_session = page.context.new_cdp_session(page)

        def list_explanations():
            nodes = cdp_session.send("Accessibility.getFullAXTree")["nodes"]
            texts = [node.get("description", {}).get("value", "") for node in nodes]
            return [text for text in texts if text.startswith(("Right.", "Not quite."))]

        assert list_explanations() == []
        page.locator(".rd-right input").first.check()
        expected = page.locator("[aria-live] > p:visible").inner_text()
        assert list_explanations() == [expected]


def test_search_button_leads_to_matching_chapter(browser, base_url):
    with open_page(browser, f"{base_url}book/{CHAPTER}.html", mathjax=False) as page:
        page.locator(".search-button-field:visible").click()  # fails if there are two
        page.unroute(MATHJAX_URL)  # the search page requires MathJax
        page.locator("input[type=search]:visible").fill("givens")
        page.keyboard.press("Enter")
        page.locator(f'#search-results a[href*="{CHAPTER}"]').first.click()
        expect(page.locator("article h1")).to_contain_text("Softmax regression")


def test_index_redirects_to_welcome_page_with_themed_logo(browser, base_url):
    with open_page(browser, "about:blank") as page:
        page.goto(f"{base_url}index.html")
        page.wait_for_url(f"**/{PAGES[0]}.html")
        for scheme in ["light", "dark"]:
            page.emulate_media(color_scheme=scheme)
            page.locator(f'html[data-theme="{scheme}"]').wait_for()
            logo = page.locator(".navbar-brand img:visible")
            assert get_loaded_src(logo).endswith(f"logo-{scheme}.svg")
        assert page.locator("link[rel=icon]").get_attribute("href").endswith(".svg")


def test_both_notebook_links_download_notebook(browser, site, base_url):
    notebook_path = site / "notebooks" / f"{CHAPTER}.ipynb"
    with open_page(browser, f"{base_url}book/{CHAPTER}.html", mathjax=False) as page:
        for link_name in ["Download the notebook", ".ipynb"]:
            page.get_by_label("Download this page").hover()
            with page.expect_download() as download:
                page.get_by_role("link", name=link_name).first.click()
            assert download.value.suggested_filename == notebook_path.name
            assert download.value.path().read_bytes() == notebook_path.read_bytes()


def test_dark_mode_preserves_figure_colours(browser, site):
    url = get_file_url(site, CHAPTER)
    with open_page(browser, url, mathjax=False, color_scheme="dark") as page:
        images = page.locator(
            "article img:not(.rd-panel img)"
        ).all()  # not print panels
        assert images
        for image in images:
            expect(image).to_have_css("filter", "none")
            expect(image).to_have_css("background-color", "rgb(255, 255, 255)")


def test_print_includes_lazy_loaded_images(browser, site):
    images = parse_page(site / "book" / f"{CHAPTER}.html").select("article img")
    sources = {image["src"] for image in images}
    with open_page(browser, get_file_url(site, CHAPTER), mathjax=False) as page:
        assert page.pdf().count(b"/Subtype /Image") >= len(sources) > 0
        page.emulate_media(media="print")
        image = SliderFigure(page).image
        assert image.is_visible()
        assert image.get_attribute("src") in sources
