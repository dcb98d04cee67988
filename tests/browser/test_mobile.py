"""Touch input, menus and figure layout in a phone viewport."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import (
    LANDSCAPE_VIEWPORT,
    PHONE,
    dispatch_swipe,
    find_clipped_elements,
    get_file_url,
    get_loaded_src,
    open_page,
)
from tests.support.slider_figure import CHAPTER, SliderFigure

OPTIONS = PHONE | {"mathjax": False, "reduced_motion": "reduce"}
IS_TOPMOST_JS = """(slider) => {
    const { x, y } = slider.getBoundingClientRect();
    return document.elementFromPoint(x + 20, y + 2) === slider;
}"""


@pytest.mark.parametrize("name", [CHAPTER, "playground"])
def test_touch_on_slider_either_scrolls_or_sets_value(browser, site, name):
    with open_page(browser, get_file_url(site, name), **OPTIONS) as page:
        slider = page.get_by_role("slider", name="penalty λ")

        def get_track_point(fraction):
            slider.evaluate("slider => slider.scrollIntoView({ block: 'center' })")
            box = slider.bounding_box()
            return box["x"] + fraction * box["width"], box["y"] + box["height"] / 2

        page.evaluate(
            "document.addEventListener('input', () => (window.hasInput = true))"
        )
        x, y = get_track_point(0.9)
        initial_state = slider.input_value(), page.url
        page.evaluate("addEventListener('scrollend', () => (window.endY = scrollY))")
        start_y = page.evaluate("scrollY")
        dispatch_swipe(page, x, y, dx=-8, dy=-150)
        page.wait_for_function("startY => window.endY > startY + 100", arg=start_y)
        assert (slider.input_value(), page.url) == initial_state
        assert not page.evaluate("window.hasInput")

        dispatch_swipe(page, *get_track_point(0.5), dx=200)
        expect(slider).to_have_value(slider.get_attribute("max"))
        assert "lam=10000" in page.url
        page.touchscreen.tap(*get_track_point(0.01))
        expect(slider).to_have_attribute("aria-valuetext", "0")
        assert "lam=0" in page.url


def test_touch_drag_changes_image_without_layout_shift(browser, base_url):
    with open_page(browser, f"{base_url}book/{CHAPTER}.html", **OPTIONS) as page:
        figure = SliderFigure(page)
        default_src = get_loaded_src(figure.image)
        figure.lam.scroll_into_view_if_needed()
        box = figure.lam.bounding_box()
        assert box["height"] >= 44
        dispatch_swipe(page, box["x"] + 8, box["y"] + 22, dx=box["width"] - 16)
        expect(figure.lam).to_have_value(figure.lam.get_attribute("max"))
        assert figure.lam.bounding_box() == box
        assert get_loaded_src(figure.image) != default_src and "lam=10000" in page.url


def test_wide_figure_stacks_under_sticky_sliders(browser, base_url):
    with open_page(browser, f"{base_url}book/{CHAPTER}.html", **OPTIONS) as page:
        figure = SliderFigure(page)
        figure.eta.press("End")
        upper_image, lower_image = figure.root.locator("img").all()
        upper_box, lower_box = upper_image.bounding_box(), lower_image.bounding_box()
        assert lower_box["y"] > upper_box["y"]
        assert get_loaded_src(upper_image) == get_loaded_src(lower_image)
        # Each half of the image is scaled to the column's width.
        column_width = page.locator("#summary h2").bounding_box()["width"]
        scale = column_width / (int(upper_image.get_attribute("width")) / 2)
        expected_height = scale * int(upper_image.get_attribute("height"))
        assert upper_box["height"] == pytest.approx(expected_height, rel=0.05)

        lower_image.evaluate("image => image.scrollIntoView({ block: 'end' })")
        assert figure.eta.evaluate(IS_TOPMOST_JS) and figure.lam.evaluate(IS_TOPMOST_JS)
        expect(lower_image).to_be_in_viewport(ratio=0.99)


def test_menu_links_navigate_and_close_menu(browser, base_url):
    url = f"{base_url}book/{CHAPTER}.html"
    with open_page(browser, url, mathjax=False, **PHONE) as page:
        page.locator(".secondary-toggle:visible").tap()
        page.locator('.page-toc a[href="#summary"]').tap()
        expect(page.locator("dialog[open]")).to_have_count(0)
        expect(page.locator("#summary h2")).to_be_in_viewport()
        page.locator(".primary-toggle:visible").tap()
        page.locator('.bd-docs-nav a[href^="B-theano"]').tap()
        expect(page.locator("article h1")).to_contain_text("Octave")


def test_playground_fits_landscape_viewport(browser, site):
    options = OPTIONS | {"viewport": LANDSCAPE_VIEWPORT}
    with open_page(browser, get_file_url(site, "playground"), **options) as page:
        selector = ".rd-play, .rd-square, .rd-curves, .rd-rates input"
        assert find_clipped_elements(page, ".rd-playground", selector) == []
