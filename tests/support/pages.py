"""Open pages of the built site in Playwright, and interact with them."""

import re
from contextlib import contextmanager

from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tools import ROOT

PAGES = re.findall(r"book/(\S+)\.md", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
PHONE = {
    "viewport": {"width": 375, "height": 740},
    "has_touch": True,
    "is_mobile": True,
}
LANDSCAPE_VIEWPORT = {"width": 640, "height": 360}
CLIPBOARD_PERMISSIONS = ["clipboard-read", "clipboard-write"]
MATHJAX_URL = "**/mathjax/*.js*"
EXTERNAL_URL = re.compile(r"^(https?|wss?)://(?!127\.0\.0\.1[:/])")
TIMEOUT_MS = 20_000  # long enough for a heavily loaded machine
PYTHON_TIMEOUT_MS = 120_000  # includes starting Pyodide
expect.set_options(timeout=TIMEOUT_MS)


def parse_page(path):
    """Parse the HTML file at `path`."""
    return BeautifulSoup(path.read_bytes(), "html.parser")


def get_file_url(site, page_name):
    """Return the file: URL of a page in the site directory `site`."""
    return (site / "book" / f"{page_name}.html").as_uri()


@contextmanager
def open_page(browser, url, mathjax=True, **options):
    """Yield the page at `url` once MathJax and the fonts have loaded.

    On exit, assert that there was no uncaught exception, console error (such as a
    missing file) or request to an external host. `options` go to `new_page`.
    `mathjax=False` loads much faster, for tests that do not depend on typesetting.
    """
    page, errors = browser.new_page(**options), []

    def block_request(route):
        errors.append(f"external request to {route.request.url}")
        route.abort()

    def record_console_error(message):
        if message.type == "error":
            errors.append((message.text, message.location))

    page.set_default_timeout(TIMEOUT_MS)
    page.set_default_navigation_timeout(3 * TIMEOUT_MS)
    page.route(EXTERNAL_URL, block_request)
    if not mathjax:
        stub_mathjax(page)
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", record_console_error)
    try:
        page.goto(url)
        if options.get("java_script_enabled", True):
            page.evaluate("async () => { await window.MathJax?.startup?.promise; }")
            page.evaluate("async () => { await document.fonts.ready; }")
        yield page
        assert not errors, errors
    finally:
        page.close()


def stub_mathjax(page_or_context):
    """Replace MathJax with an empty script."""
    page_or_context.route(
        MATHJAX_URL, lambda route: route.fulfill(content_type="text/javascript")
    )


def assert_math_is_typeset(page):
    """Assert that MathJax has typeset every formula in the article without an error."""
    formula_count = page.locator("article .math").count()
    assert page.locator(".math mjx-math").count() == formula_count
    # MathJax renders an undefined command as red text.
    errors = page.locator('mjx-merror, mjx-assistive-mml [mathcolor="red"]')
    assert errors.all_text_contents() == []


def find_clipped_elements(page, container_selector, child_selector):
    """Scroll to each container, and return its children that are not fully visible."""
    script = """([containerSelector, childSelector]) =>
    [...document.querySelectorAll(containerSelector)].flatMap((container) => {
        container.scrollIntoView({ behavior: "instant" });
        const header = document.querySelector(".bd-header-article").getBoundingClientRect();
        return [...container.querySelectorAll(childSelector)].filter((child) => {
            const { height, top, bottom, right } = child.getBoundingClientRect();
            const isClipped = top < header.bottom || bottom > innerHeight || right > innerWidth;
            return height && isClipped;
        }).map((child) => `${container.dataset.name}: ${child.name ?? ""} ${child.className}`);
    })"""
    return page.evaluate(script, [container_selector, child_selector])


def expand_details(page):
    """Open every <details> element in the article."""
    page.evaluate(
        "document.querySelectorAll('article details').forEach(d => d.open = true)"
    )


def get_loaded_src(image):
    """Wait until the <img> locator `image` is decoded, and return its currentSrc."""
    image.scroll_into_view_if_needed()
    return image.evaluate("image => image.decode().then(() => image.currentSrc)")


def dispatch_swipe(page, x, y, dx=0, dy=0):
    """Dispatch a one-finger touch gesture from (x, y) to (x + dx, y + dy)."""
    cdp_session = page.context.new_cdp_session(page)
    path = [{"x": x + dx * step / 10, "y": y + dy * step / 10} for step in range(11)]
    moves = [("touchMove", [point]) for point in path[1:]]
    for event_type, points in [("touchStart", path[:1]), *moves, ("touchEnd", [])]:
        event = {"type": event_type, "touchPoints": points}
        cdp_session.send("Input.dispatchTouchEvent", event)


def check_quiz(page, quiz):
    """Select each option of `quiz` by mouse, then by keyboard.

    Assert that only the selected option's explanation is visible and is exposed as an
    accessible description.
    """
    options = quiz.locator(".rd-option").all()
    explanation = quiz.locator(".rd-option p:visible")
    assert len(options) > 1 and explanation.count() == 0
    for option in options:
        expect(option.locator("input")).to_have_accessible_description("")

    def assert_explanation(selected):
        is_correct = "rd-right" in selected.get_attribute("class")
        assert explanation.all_text_contents() == [selected.locator("p").text_content()]
        text = explanation.inner_text()
        assert text.startswith("Right." if is_correct else "Not quite.")
        for option in options:
            expected = text if option is selected else ""
            expect(option.locator("input")).to_have_accessible_description(expected)

    for option in options:
        option.locator("label span").click()
        assert_explanation(option)
    for option in reversed(options[:-1]):
        page.keyboard.press("ArrowUp")
        assert_explanation(option)


def set_editor_code(exercise, code):
    """Replace the text in the editor of the locator `exercise`, as a paste does."""
    exercise.locator("textarea, .cm-content").focus()
    exercise.locator(".cm-content").press("Control+a")
    exercise.page.keyboard.insert_text(code)


def get_exercise(page, name):
    """Return the locator of the exercise whose checker is `name`."""
    return page.locator(f'.rd-exercise[data-exercise="{name}"]')


def get_button(container, name):
    """Return the locator of the button in `container` with exactly this `name`."""
    return container.get_by_role("button", name=name, exact=True)


def submit_code(exercise, code=None):
    """Enter `code` if it is given, click Check, and return the verdict's message."""
    if code is not None:
        set_editor_code(exercise, code)
    get_button(exercise, "Check").click()
    exercise.page.wait_for_function(  # `expect` polls at intervals of up to a second
        "(stopButton) => stopButton.hidden",
        arg=exercise.locator(".rd-stop").element_handle(),
        polling=25,
        timeout=PYTHON_TIMEOUT_MS,
    )
    return exercise.get_by_role("status").inner_text()
