"""The site's sliders: URL state, history, preloading, and network failures."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.chapter import LESSON_NAMES
from tests.support.pages import (
    CLIPBOARD_PERMISSIONS,
    get_file_url,
    get_loaded_src,
    open_page,
    stub_mathjax,
)
from tests.support.slider_figure import CHAPTER, SliderFigure

LOADED_URLS_JS = "performance.getEntriesByType('resource').map((entry) => entry.name)"
BROKEN_IMAGES_JS = """[...document.querySelectorAll("article img")]
    .filter((image) => !image.naturalWidth)"""


@pytest.fixture
def url(site_url):
    return f"{site_url}book/{CHAPTER}.html"


def test_url_stores_values_without_adding_history_entries(browser, base_url):
    with open_page(browser, f"{base_url}book/{CHAPTER}.html", mathjax=False) as page:
        figure = SliderFigure(page)
        default_src = get_loaded_src(figure.image)
        history_length = page.evaluate("history.length")
        figure.eta.press("ArrowRight")
        figure.lam.press("End")
        selected_src = get_loaded_src(figure.image)
        values = figure.readouts.all_inner_texts()
        assert selected_src != default_src
        query_values = list(parse_qs(urlsplit(page.url).query).values())
        assert query_values == [[value.replace(",", "")] for value in values]
        assert page.evaluate("history.length") == history_length

        selected_url = page.url
        page.goto(selected_url.replace("=", "=invalid"))
        assert get_loaded_src(figure.image) == default_src
        page.goto(selected_url)
        assert get_loaded_src(figure.image) == selected_src
        assert figure.readouts.all_inner_texts() == values


def test_wide_figure_fills_desktop_column(browser, url):
    with open_page(browser, url, mathjax=False) as page:
        figure = SliderFigure(page)
        column_width = page.locator("#summary h2").bounding_box()["width"]
        assert figure.image.bounding_box()["width"] >= 0.95 * column_width > 600
        assert figure.root.locator("img:visible").count() == 1


def test_only_adjacent_frames_are_preloaded(browser, url):
    with open_page(browser, url, mathjax=False) as page:
        figure = SliderFigure(page)
        frame_urls, expected_urls = figure.list_frame_urls(), set()
        row_count = int(figure.eta.get_attribute("max")) + 1
        column_count = int(figure.lam.get_attribute("max")) + 1
        assert row_count >= 7 and column_count >= 5
        assert not set(frame_urls) & set(page.evaluate(LOADED_URLS_JS))

        def expect_adjacent_frames():
            row, column = int(figure.eta.input_value()), int(figure.lam.input_value())
            for index, frame_url in enumerate(frame_urls):
                frame_row, frame_column = divmod(index, column_count)
                if abs(frame_row - row) + abs(frame_column - column) <= 1:
                    expected_urls.add(frame_url)
            page.wait_for_function(
                f"(urls) => urls.every((url) => {LOADED_URLS_JS}.includes(url))",
                arg=[*expected_urls],
            )
            assert set(frame_urls) & set(page.evaluate(LOADED_URLS_JS)) == expected_urls

        get_loaded_src(figure.image)
        expect_adjacent_frames()
        figure.eta.press("ArrowLeft")
        expect_adjacent_frames()


def test_copied_link_opens_with_figure_in_viewport(browser, url):
    options = {"mathjax": False, "permissions": CLIPBOARD_PERMISSIONS}
    with open_page(browser, f"{url}#summary", **options) as page:
        page.locator(".rd-explore [type=range]").first.press("End")  # another figure
        figure = SliderFigure(page)
        copy_button = figure.root.get_by_role("button", name="Copy a link")
        figure.eta.press("Home")
        copy_button.click()
        expect(figure.root).to_contain_text("Copied.")
        copied_url = page.evaluate("navigator.clipboard.readText()")
        figure.lam.press("End")
        expect(figure.root).not_to_contain_text("Copied.")
        page.evaluate(
            "delete Navigator.prototype.clipboard"
        )  # as in an insecure context
        copy_button.click()
        expect(figure.root).to_contain_text("Copy it from the address bar.")
    with open_page(browser, copied_url) as page:
        figure = SliderFigure(page)
        figure.expect_values("0.003", "0")
        for element in [figure.image, figure.eta, figure.lam]:
            expect(element).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize(
    ("query", "eta", "lam", "expected_notice"),
    [
        ("descent.learning_rate=3&descent.lam=10%2C000", "3", "10,000", ""),
        ("lam=10000&learning_rate=1e-2", "0.01", "10,000", ""),
        ("descent.lam=900", "0.1", "1,000", "λ = 900, so this shows 1,000."),
        ("descent.lam=<b>", "0.1", "0", "λ = <b>, so this shows 0."),
    ],
)
@pytest.mark.firefox
def test_query_is_parsed_and_normalised(browser, url, query, eta, lam, expected_notice):
    # One case is enough to check the scroll position after typesetting.
    with open_page(browser, f"{url}?{query}", mathjax=query.startswith("lam")) as page:
        figure = SliderFigure(page)
        figure.expect_values(eta, lam)
        expect(figure.image).to_be_in_viewport(ratio=0.99)
        notice = figure.root.locator(".rd-share span").inner_text()
        assert notice.endswith(expected_notice) and bool(notice) == bool(
            expected_notice
        )
        normalised_query = page.evaluate("location.search")
        assert f"descent.lam={lam.replace(',', '')}&" in f"{normalised_query}&"


@pytest.mark.firefox
def test_back_forward_and_reload_restore_values(browser, url):
    with open_page(browser, url, mathjax=False, reduced_motion="reduce") as page:
        figure = SliderFigure(page)
        summary_link = page.locator('.page-toc a[href="#summary"]')
        summary_link.click()
        figure.lam.press("ArrowRight")
        summary_link.click()
        figure.lam.press("End")
        for method, lam in [("back", "10"), ("back", "0"), ("forward", "10")]:
            page.evaluate(f"history.{method}()")
            figure.expect_values("0.1", lam)
        page.reload()
        figure.expect_values("0.1", "10")


@pytest.mark.firefox
def test_url_stores_radio_selection(browser, site_url):
    url = f"{site_url}book/08-gradient-checking.html"
    with open_page(browser, url, mathjax=False) as page:
        page.get_by_role("radio", name="float64").press("ArrowRight")
        page.reload()
        expect(page.get_by_role("radio", name="float32")).to_be_checked()
        expect(page.locator('img[alt*="precision = float32"]:visible')).to_have_count(1)


@pytest.mark.firefox
def test_pending_image_shows_loading_indicator(browser, url):
    with open_page(browser, url, mathjax=False) as page:
        figure, pending_routes = SliderFigure(page), []
        get_loaded_src(figure.image)
        frame_url = figure.list_frame_urls()[-5]  # the first of the last row
        page.route(frame_url, lambda route: pending_routes.append(route))
        with page.expect_request(frame_url):
            figure.eta.press("End")
        indicator = figure.root.locator(".rd-image-status")
        indicator_text_js = "element => getComputedStyle(element, '::after').content"
        expect(figure.image).to_have_css("opacity", "0.25")
        assert "Loading" in indicator.evaluate(indicator_text_js)
        pending_routes[0].continue_()
        expect(figure.image).to_have_css("opacity", "1")
        assert "Loading" not in indicator.evaluate(indicator_text_js)


def test_failed_images_reload_on_reconnection_or_retry(browser, url):
    with browser.new_page(reduced_motion="reduce") as page:
        stub_mathjax(page)
        page.goto(f"{url}#figure-descent")
        figure = SliderFigure(page)
        get_loaded_src(figure.image)
        height = figure.root.bounding_box()["height"]
        page.context.set_offline(True)
        figure.eta.press("End")
        expect(figure.root).to_contain_text("This picture did not load.")
        assert figure.root.bounding_box()["height"] == pytest.approx(height, abs=1)
        page.evaluate("for (const image of document.images) image.loading = 'eager'")
        page.wait_for_function("[...document.images].every((image) => image.complete)")
        assert page.evaluate(
            f"{BROKEN_IMAGES_JS}.some((image) => !image.closest('.rd-explore'))"
        )
        page.context.set_offline(False)
        page.wait_for_function(f"{BROKEN_IMAGES_JS}.length === 0")
        expect(figure.image).to_be_visible()
        expect(figure.root).not_to_contain_text("did not load")

        # No "online" event fires when it is the server that recovers.
        page.route("**/*.webp", lambda route: route.abort())
        figure.lam.press("End")
        expect(figure.root).to_contain_text("did not load")
        page.unroute("**/*.webp")
        figure.root.get_by_role("button", name="Try again").click()
        expect(figure.root).to_have_attribute("data-state", "ready")
        assert figure.image.evaluate("image => image.naturalWidth") > 0


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_default_frame_is_shown_without_javascript(browser, site, name):
    with open_page(
        browser, get_file_url(site, name), java_script_enabled=False
    ) as page:
        for figure in page.locator(".rd-explore").all():
            image = figure.locator("img").first
            assert image.is_visible()
            assert image.evaluate("image => image.naturalWidth") > 0
            for control in figure.locator("[data-key]").all():
                label = control.locator("span").first.inner_text()
                value = control.locator(".rd-value, :checked + span").inner_text()
                assert f"{label} = {value}" in image.get_attribute("alt")
                assert control.locator("input:enabled").count() == 0
