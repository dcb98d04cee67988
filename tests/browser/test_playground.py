"""The playground's controls, URL state and user code, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import find_violations
from tests.support.chapter import LESSON_NAMES, Chapter
from tests.support.drawing import draw_strokes
from tests.support.pages import (
    CLIPBOARD_PERMISSIONS,
    PHONE,
    PYTHON_TIMEOUT_MS,
    get_button,
    get_exercise,
    get_file_url,
    open_page,
    parse_page,
    set_editor_code,
)

SOLUTION = next(
    code
    for code in Chapter("07-backpropagation").get_solutions()
    if "my_backprop" in code
)
IS_ERROR_BELOW_JS = """(percent) =>
    parseFloat(document.querySelector(".rd-numbers div:last-child dd").textContent) < percent"""
# toDataURL is not usable: Firefox randomises its result between page loads.
CANVAS_PIXELS_JS = """(canvas) =>
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.join()"""
INVALID_QUERY = (
    "data=<b>&hidden=0,999,x,3,3,3&eta=-5&lam=NaN&seed=1.5&batch=7&constructor=1"
)


@pytest.fixture
def url(site_url):
    return f"{site_url}book/playground.html"


def click_button(page, name):
    get_button(page.locator(".rd-playground form"), name).click()


def wait_for_text(page, selector, expected):
    expect(page.locator(selector)).to_contain_text(expected, timeout=PYTHON_TIMEOUT_MS)


def wait_for_validation_error(page, max_percent):
    page.wait_for_function(
        IS_ERROR_BELOW_JS, arg=max_percent, timeout=PYTHON_TIMEOUT_MS
    )


def run_steps(page, step_count):
    """Reset, run `step_count` single steps, and return the main canvas's hash."""
    click_button(page, "Reset")
    for _ in range(step_count):
        click_button(page, "One step")
    wait_for_text(page, ".rd-state", f"Paused at step {step_count}.")
    return hash(page.locator(".rd-main").evaluate(CANVAS_PIXELS_JS))


def test_invalid_query_is_sanitised_and_preset_trains_with_live_sliders(browser, url):
    with open_page(browser, f"{url}?{INVALID_QUERY}") as page:
        page.get_by_label("initialisation").select_option("uniform")
        assert "data=circles&noise=0.05&hidden=8,64,3,3" in page.url
        assert "eta=0.001&lam=0&momentum=0.9&batch=20&seed=2" in page.url
        urls = page.evaluate("performance.getEntries().map((entry) => entry.name)")
        assert not any("wasm" in resource_url for resource_url in urls)
        run_steps(page, 1)

        page.evaluate("location.hash = 'the-spirals'")
        expect(page.get_by_role("combobox", name="data")).to_have_value("spirals")
        click_button(page, "Play")
        wait_for_validation_error(page, 5)
        assert page.locator(".rd-units canvas").count() == 2
        eta_slider = page.get_by_role("slider", name="learning rate η")
        lam_slider = page.get_by_role("slider", name="penalty λ")
        lam_slider.press("End")
        eta_slider.press("End")
        wait_for_text(page, ".rd-state", re.compile(r"Diverged at step [\d,]{3}"))
        assert "eta=100&lam=10000" in page.url
        lam_slider.press("Home")
        eta_slider.press("Home")
        click_button(page, "Play")
        expect(page.locator(".rd-state")).to_have_text("Training.")
        click_button(page, "Pause")
        expect(page.locator(".rd-state")).to_contain_text("Paused")
        assert find_violations(page) == []


@pytest.mark.firefox
def test_url_and_seed_reproduce_run(browser, url):
    with open_page(browser, url, mathjax=False) as page:
        page.get_by_label("hidden layers").select_option("3")
        page.get_by_label("Width of layer 2").press("Control+a")
        page.keyboard.type("5")
        page.keyboard.press("Tab")
        page.get_by_label("activation").select_option("relu")
        page.get_by_role("slider", name="learning rate η").press("ArrowRight")
        expected_hash, run_url = run_steps(page, 4), page.url
        assert "hidden=8,5,8" in run_url and run_steps(page, 4) == expected_hash
        page.get_by_label("seed").press("ArrowUp")
        page.keyboard.press("Tab")
        assert run_steps(page, 4) != expected_hash
    with open_page(browser, run_url, mathjax=False) as page:
        assert run_steps(page, 4) == expected_hash


def test_back_restores_config_and_link_can_be_copied(browser, url):
    options = {"mathjax": False, "permissions": CLIPBOARD_PERMISSIONS}
    with open_page(browser, f"{url}?lam=10,000", **options) as page:
        lam_slider = page.get_by_role("slider", name="penalty λ")
        expect(lam_slider).to_have_attribute("aria-valuetext", "10000")
        page.locator('.page-toc a[href="#things-to-try"]').click()
        lam_slider.press("Home")
        assert "&lam=0&" in page.url
        page.go_back()
        expect(lam_slider).to_have_attribute("aria-valuetext", "10000")
        page.get_by_role("button", name="Copy a link").click()
        expect(page.locator(".rd-share")).to_contain_text("Copied.")
        assert "&lam=10000&" in page.evaluate("navigator.clipboard.readText()")


def test_user_backprop_trains_network_that_classifies_touch_drawing(browser, site_url):
    url = f"{site_url}book/07-backpropagation.html"
    with open_page(
        browser, url, mathjax=False, reduced_motion="reduce", **PHONE
    ) as page:
        set_editor_code(get_exercise(page, "backpropagation"), SOLUTION)
        page.get_by_role(
            "link", name="train a network to read your handwriting"
        ).click()
        expect(page.get_by_label("Use my code")).to_be_checked()
        click_button(page, "Play")
        wait_for_text(page, ".rd-gradients", "check passes")
        wait_for_validation_error(page, 10)
        click_button(page, "Pause")
        pad = page.locator(".rd-pad")
        for digit in [3, 0]:
            pad.get_by_role("button", name="Clear").click()
            expect(pad.locator("b")).to_have_text("?")
            draw_strokes(pad, digit, "touch")
            expect(pad.get_by_role("status")).to_contain_text(
                f"Your network reads {digit},"
            )
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_missing_incorrect_failing_and_looping_user_code_is_reported(browser, url):
    options = {"mathjax": False, "reduced_motion": "reduce"}
    with open_page(browser, f"{url}?data=blobs", **options) as page:
        page.get_by_label("Use my code").check()
        exercise = get_exercise(page, "backpropagation")
        click_button(page, "Play")
        wait_for_text(page, ".rd-gradients", "my_backprop is not implemented")

        set_editor_code(exercise, SOLUTION.replace("(sigmoid(Z) -", "-(sigmoid(Z) -"))
        get_button(exercise, "Check").click()
        wait_for_text(page, ".rd-gradients", re.compile("check fails.*W1: FAILED"))
        click_button(page, "Play")
        step_selector = ".rd-numbers div:first-child dd"
        wait_for_text(page, step_selector, re.compile(r"[\d,]{3}"))
        assert not page.evaluate(IS_ERROR_BELOW_JS, 40)  # the incorrect code is in use
        click_button(page, "Pause")

        code = SOLUTION.replace(
            "    return grads", "    assert m == 5\n    return grads"
        )
        set_editor_code(exercise, code)
        click_button(page, "Reset")
        click_button(page, "Play")
        wait_for_text(page, ".rd-gradients", "assert m == 5")

        set_editor_code(exercise, "while True: pass")
        click_button(page, "Play")
        wait_for_text(page, ".rd-state", "has not returned")
        click_button(page, "Reset")
        page.get_by_label("Use my code").uncheck()
        click_button(page, "Play")
        wait_for_validation_error(page, 5)


def test_file_url_suggests_make_serve(browser, site):
    with open_page(browser, get_file_url(site, "playground"), mathjax=False) as page:
        click_button(page, "Play")
        expect(page.locator(".rd-state")).to_contain_text("make serve")


def test_every_preset_is_linked_from_a_chapter(site):
    presets = parse_page(site / "book/playground.html").select(".rd-preset")
    anchors = {preset.find_parent("section")["id"] for preset in presets}
    markdown = "".join(Chapter(name).text for name in LESSON_NAMES)
    assert anchors == set(re.findall(r"\(playground\.md#(.*?)\)", markdown))
