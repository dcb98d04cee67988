"""Checks of every page in a phone viewport, from file://. They share one page load."""

import pytest

from tests.support.accessibility import find_violations
from tests.support.chapter import Chapter
from tests.support.pages import (
    LANDSCAPE_VIEWPORT,
    PAGES,
    PHONE,
    assert_math_is_typeset,
    check_quiz,
    expand_details,
    find_clipped_elements,
    get_file_url,
    get_loaded_src,
    open_page,
)

SLIDER_STATE_JS = """async (slider) => {
    const figure = slider.closest("figure"), image = figure.querySelector("img");
    await image.decode();
    const bounds = [...figure.querySelectorAll("input, img")].map(
        (element) => element.getBoundingClientRect());
    const layout = JSON.stringify([scrollY, document.documentElement.scrollHeight, bounds]);
    return { src: image.currentSrc, alt: image.alt, value: slider.ariaValueText, layout };
}"""


def check_radio_group(group, image):
    """Select each radio button in `group`, then restore the initial selection."""
    initial_button, sources = group.locator(":checked").element_handle(), set()
    for label in group.locator("label").all():
        label.locator("input").check()
        sources.add(get_loaded_src(image))
        assert f" = {label.inner_text()}" in image.get_attribute("alt")
    assert len(sources) > 1, f"{group.inner_text()} does not change the image"
    initial_button.check()


def check_slider(slider, image):
    """Step `slider` through its range by keyboard, then restore its initial value."""
    label, initial_value = slider.get_attribute("aria-label"), slider.input_value()
    get_loaded_src(image)
    slider.focus()
    handle = slider.element_handle()
    initial_layout, states = handle.evaluate(SLIDER_STATE_JS)["layout"], []
    for key in ["Home"] + ["ArrowRight"] * int(slider.get_attribute("max")):
        slider.page.keyboard.press(key)
        states.append(state := handle.evaluate(SLIDER_STATE_JS))
        assert f"{label} = {state['value']}" in state["alt"]
        assert state["layout"] == initial_layout, f"{label} caused a layout shift"
    sources = {state["src"] for state in states}
    assert len(sources) > 1, f"{label} does not change the image"
    assert len({state["alt"] for state in states}) == len(states)
    slider.fill(initial_value)


@pytest.mark.parametrize("name", PAGES)
def test_page_fits_viewport_and_controls_work(browser, site, name):
    url = get_file_url(site, name)
    with open_page(browser, url, reduced_motion="reduce", **PHONE) as page:
        assert_math_is_typeset(page)
        figures = page.locator(".rd-explore").all()
        assert len(figures) == Chapter(name).text.count("\nexplore(")
        for figure in figures:
            image = figure.locator("img").first
            for group in figure.get_by_role("radiogroup").all():
                check_radio_group(group, image)
            for slider in figure.get_by_role("slider").all():
                check_slider(slider, image)
        for quiz in page.locator(".rd-quiz").all()[:1]:
            check_quiz(page, quiz)
        expand_details(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert find_violations(page, rule_ids=["scrollable-region-focusable"]) == []
        page.set_viewport_size(LANDSCAPE_VIEWPORT)
        assert find_clipped_elements(page, ".rd-explore", "input, img") == []
