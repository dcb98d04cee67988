"""The exercise editor: output, errors, cancellation, loading and answer storage."""

import json
import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.chapter import LESSON_NAMES, Chapter
from tests.support.pages import (
    PHONE,
    PYTHON_TIMEOUT_MS,
    get_button,
    get_exercise,
    get_file_url,
    open_page,
    set_editor_code,
    stub_mathjax,
    submit_code,
)
from tools import BOOK
from tools.sphinx.exercises import list_browser_exercises

CHAPTER = "02-losses"
SOLUTION = Chapter(CHAPTER).get_solutions()[0]
OPTIONS = {"mathjax": False, "reduced_motion": "reduce"}


@pytest.fixture
def url(site_url):
    return f"{site_url}book/{CHAPTER}.html"


@pytest.fixture
def page(browser, url):
    with open_page(browser, url, **OPTIONS) as page:
        yield page


def set_storage_entry(page, name, value):
    key = f"reading-digits:answer:{name}"
    page.evaluate("([key, value]) => localStorage.setItem(key, value)", [key, value])


def test_theano_exercise_links_to_notebook(browser, site_url):
    with open_page(browser, f"{site_url}book/03-softmax.html", **OPTIONS) as page:
        notice = page.locator(".rd-elsewhere")
        expect(notice).to_contain_text("needs Theano")
        with page.expect_download() as download:
            notice.get_by_role("link").click()
        assert b"my_updates" in download.value.path().read_bytes()


def test_output_and_errors_are_shown_and_infinite_loops_can_be_stopped(page):
    exercise = get_exercise(page, "softmax")
    output, details = exercise.locator(".rd-output"), exercise.locator(".rd-details")
    submit_code(exercise, "print('<b>η</b>', end='')\nraise KeyError('<i>')")
    expect(output).to_have_text("<b>η</b>")
    expect(details).to_contain_text(re.compile("line 2.*KeyError: '<i>'", re.S))
    assert exercise.locator("b, i").count() == 0
    for code, expected in [
        ("def my_softmax(z:", "SyntaxError"),
        ("x = 1", "must define a function named my_softmax"),
        ("import scipy", "Use the notebook for other packages"),
        ("print(valid)", "only in the chapter's notebook"),
        ("raise SystemExit", "SystemExit"),
        ("input()", "EOFError"),
        ("def my_softmax(z):\n    return my_softmax(z)", "RecursionError"),
        ("np.ones(10**9)", "Error"),
    ]:
        assert expected in submit_code(exercise, code) + details.inner_text(), code
    code = f"{SOLUTION}\nmy_softmax(np.zeros((1, 2)))"
    assert submit_code(exercise, code).startswith("Correct")
    expect(output).to_have_text("array([[0.5, 0.5]])")

    def start_infinite_loop(body, expected_output):
        set_editor_code(exercise, f"print('started')\nwhile True: {body}")
        get_button(exercise, "Check").click()
        expect(output).to_contain_text(expected_output, timeout=PYTHON_TIMEOUT_MS)
        assert len(output.inner_text()) < 21_000

    def stop_infinite_loop():
        get_button(exercise, "Stop").click()
        expect(exercise.get_by_role("status")).to_have_text("Stopped.")
        expect(get_button(exercise, "Check")).to_be_focused()

    start_infinite_loop("print('more ' * 99)", "output truncated")
    stop_infinite_loop()
    page.context.set_offline(True)  # the worker restarts from the cached files
    assert submit_code(exercise, SOLUTION).startswith("Correct")
    page.context.set_offline(False)
    start_infinite_loop("pass", "started")
    stop_infinite_loop()

    # Checking another exercise cancels the current check.
    set_editor_code(exercise, "while True: pass")
    get_button(exercise, "Check").click()
    next_exercise = get_exercise(page, "crossentropy")
    code = "def my_crossentropy(z, y):\n    return -np.log(my_softmax(z)[0, 2])"
    assert "NameError" in submit_code(next_exercise, code)
    expect(exercise.get_by_role("status")).to_have_text("Stopped.")
    set_editor_code(exercise, SOLUTION)
    assert "NameError" not in submit_code(
        next_exercise
    )  # previous answers are in scope


def test_answers_persist_download_reset_and_sync_between_tabs(browser, site_url, url):
    """test_exercise_verdicts.py checks that a correct answer writes this entry."""
    entry = json.dumps({"format": 1, "code": SOLUTION, "solved": True})
    draft = "# η, </textarea> and 'quotes'\ndef my_crossentropy(z, y): ..."
    with browser.new_context(reduced_motion="reduce") as context:
        stub_mathjax(context)
        page = context.new_page()
        page.goto(url)
        set_storage_entry(page, "softmax", entry)
        set_editor_code(get_exercise(page, "crossentropy"), draft)
        page.reload()
        exercise = get_exercise(page, "softmax")
        expect(exercise.locator("textarea")).to_have_value(SOLUTION)
        expect(page.locator("nav.page-toc a:has(.rd-tick)")).to_contain_text("2.2")

        with page.expect_download() as download:
            exercise.get_by_role("link").click()
        notebook = nbformat.read(download.value.path(), 4)
        nbformat.validate(notebook)
        original_cells = nbformat.read(BOOK / f"{CHAPTER}.ipynb", 4).cells
        solution_source, draft_source = (
            cell.source
            for cell, original_cell in zip(notebook.cells, original_cells, strict=True)
            if cell != original_cell
        )
        chapter = Chapter(CHAPTER).run_definitions()
        assert chapter.execute(solution_source).startswith("Correct")
        assert draft_source.startswith(draft)

        second_tab = context.new_page()
        second_tab.goto(f"{site_url}book/05-one-vs-all.html")
        badge = second_tab.locator(".bd-docs-nav .rd-tick")
        expected_badge = f"✓ 1/{len(chapter.list_exercises())}"
        expect(badge).to_have_text(expected_badge)
        get_button(exercise, "Reset").click()
        get_button(exercise, "Reset").click()
        stub_pattern = re.compile("NotImplementedError")
        expect(exercise.locator("textarea")).to_have_value(stub_pattern)
        expect(badge).to_have_count(0)
        get_button(exercise, "Undo").click()
        expect(badge).to_have_text(expected_badge)

        second_tab.goto(url)
        set_editor_code(exercise, "# changed")
        second_textarea = get_exercise(second_tab, "softmax").locator("textarea")
        expect(second_textarea).to_have_value("# changed")


def test_format_1_entry_loads_and_invalid_entry_is_ignored(page):
    entry = json.dumps({"format": 1, "code": "# answer", "solved": True})
    set_storage_entry(page, "softmax", entry)
    set_storage_entry(page, "smooth_l1", "{invalid")
    page.reload()
    exercise = get_exercise(page, "softmax")
    expect(exercise.locator("textarea")).to_have_value("# answer")
    expect(exercise.get_by_text("Solved")).to_be_visible()
    fallback_textarea = get_exercise(page, "smooth_l1").locator("textarea")
    expect(fallback_textarea).to_have_value(re.compile("def"))


def test_released_storage_keys_are_still_exercise_names():
    released_names = """mosaic softmax crossentropy smooth_l1 confusion_matrix early_stopping
    one_vs_all logistic_cost xnor forward backpropagation unroll roll numerical_gradient
    slope_along initialiser momentum centre spans nearest_neighbour soft_loss nudge
    weighted_cost fence pixel_gradient flip_unit look_ahead softplus_operation
    pick_operation softmax_operation unbroadcast running_means dropout_noise batch_norm
    as_dense filter_gradient"""
    current_names = {
        exercise.name
        for name in LESSON_NAMES
        for exercise in list_browser_exercises(BOOK / f"{name}.md")
    }
    assert set(released_names.split()) <= current_names


def test_storage_failure_shows_alert_and_download_has_answer(page):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error(); }; }")
    exercise = get_exercise(page, "softmax")
    set_editor_code(exercise, "# unsaved answer")
    expect(exercise.get_by_role("alert")).to_contain_text("would not store")
    with page.expect_download() as download:
        page.locator(".rd-run > a").first.click()
    assert b"# unsaved answer" in download.value.path().read_bytes()


@pytest.mark.firefox
def test_exercise_works_by_keyboard(page):
    exercise = get_exercise(page, "softmax")
    exercise.locator("textarea").focus()
    expect(exercise.locator(".cm-content")).to_be_focused()
    page.keyboard.press("Control+a")
    page.keyboard.type(  # the editor adds the indentation
        "def my_softmax(z):\ne = np.exp(z - z.max(1, keepdims=True))\n"
        "return e / e.sum(1, keepdims=True)"
    )
    page.keyboard.press("ArrowLeft")  # the theme's shortcut for the previous page
    page.keyboard.press("Shift+Enter")
    status = exercise.get_by_role("status")
    expect(status).to_contain_text("Correct", timeout=PYTHON_TIMEOUT_MS)
    page.keyboard.press("Tab")
    expect(get_button(exercise, "Check")).to_be_focused()


def test_runtime_loads_on_demand_and_failed_download_can_be_retried(browser, url):
    with browser.new_page(reduced_motion="reduce", **PHONE) as page:
        request_urls, pending_routes = [], []
        stub_mathjax(page)
        page.on("request", lambda request: request_urls.append(request.url))
        page.goto(url, wait_until="networkidle")
        filenames = re.findall(r"/_static/web/([^?\s]+)", " ".join(request_urls))
        assert sorted(filenames) == ["page.js", "web.css"]

        exercise = get_exercise(page, "softmax")
        page.route("**/web/editor.js*", lambda route: route.abort())
        page.route("**/*.wasm*", lambda route: pending_routes.append(route))
        exercise.locator("textarea").fill(SOLUTION)
        get_button(exercise, "Check").tap()
        page.wait_for_function("document.querySelector('.rd-progress').value > 0.1")
        expect(exercise.get_by_role("progressbar")).to_be_visible()
        pending_routes[0].fulfill(status=404)
        status = exercise.get_by_role("status")
        expect(status).to_contain_text("asm.wasm (HTTP status 404)")
        page.unroute_all()
        assert submit_code(exercise).startswith("Correct")
        set_editor_code(exercise, "x = '" + "wide " * 40 + "'")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_file_url_stores_answer_and_suggests_make_serve(browser, site):
    with open_page(browser, get_file_url(site, CHAPTER), **OPTIONS) as page:
        exercise = get_exercise(page, "softmax")
        assert "make serve" in submit_code(exercise, SOLUTION)
        page.reload()
        with page.expect_download() as download:
            exercise.get_by_role("link").click()
        cells = nbformat.read(download.value.path(), 4).cells
        code_sources = [cell.source for cell in cells if cell.cell_type == "code"]
        assert any(source.startswith(SOLUTION.rstrip()) for source in code_sources)
