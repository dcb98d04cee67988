"""The slider, quiz and upload widgets in JupyterLab."""

import json
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.chapter import Chapter
from tests.support.jupyterlab import SLIDER_HANDLE_SELECTOR, get_errors
from tests.support.lab_scenarios import (
    UPLOAD_CELL,
    move_chapter_3_sliders,
    upload_photos,
)
from tests.support.pages import check_quiz

BLOCKING_SLIDER_CELL = """import time
from helpers import plots, widgets
def draw_slowly(seconds=0):
    time.sleep(seconds)
    return plots.figure()[0]
widgets.explore(draw_slowly, alt="Empty axes.", seconds=[0, 600])"""


@pytest.fixture(scope="module")
def notebook_page(lab):
    """One notebook with a blocking slider, two quizzes and an upload widget."""
    quiz_cells = [cell.source for cell in Chapter("03-softmax").cells[-2:]]
    quiz_import = "from helpers.widgets import quiz"
    return lab.run_cells([BLOCKING_SLIDER_CELL, quiz_import, *quiz_cells, UPLOAD_CELL])


def test_chapter_3_sliders_retrain_model(lab):
    move_chapter_3_sliders(lab)


def test_quizzes_work_by_mouse_and_keyboard(notebook_page):
    for index in range(2):
        check_quiz(notebook_page, notebook_page.locator(".rd-quiz").nth(index))


def test_upload_reads_large_photo_and_clears_result_on_error(
    notebook_page, mnist, tmp_path
):
    upload_photos(notebook_page, mnist[2], tmp_path)
    assert get_errors(notebook_page) == []


def test_interrupted_slider_shows_status_and_hides_image(notebook_page):
    widget = notebook_page.locator(".widget-vbox").first
    expect(widget.locator("img")).to_be_visible()
    widget.locator(SLIDER_HANDLE_SELECTOR).press("ArrowRight")
    expect(widget).to_contain_text("Working…", timeout=60_000)
    notebook_page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
    expect(widget).to_contain_text("Interrupted.", timeout=60_000)
    expect(widget.locator("img")).to_be_hidden()


def test_upload_works_through_colab_callback(browser, mnist, tmp_path, monkeypatch):
    """A mock of google.colab.output passes JSON from the page to the callback."""
    callbacks, outputs = {}, []
    colab = SimpleNamespace(
        output=SimpleNamespace(register_callback=callbacks.__setitem__)
    )
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    monkeypatch.setattr(
        sys.modules["helpers.widgets.upload"], "display", outputs.append
    )
    exec(UPLOAD_CELL, {})

    def invoke_callback(name, args, kwargs):
        assert len(json.dumps(args)) < 500_000
        result = callbacks[name](*args, **kwargs)
        return {"data": {"application/json": result.data}}

    with browser.new_page() as page:
        page.expose_function("invokeFunction", invoke_callback)
        page.evaluate("window.google = {colab: {kernel: {invokeFunction}}}")
        page.set_content(outputs[0].data)
        upload_photos(page, mnist[2], tmp_path)
