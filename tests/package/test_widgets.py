"""Sliders, figures, tables and quizzes, without a browser."""

import json
import re
from types import SimpleNamespace

import pytest

from helpers import plots, softmax
from helpers.widgets import explore, quiz, quizzes, rendering, show, sliders, tables
from helpers.widgets.build_mode import BUILD_MODE_VARIABLE


@pytest.fixture
def outputs(monkeypatch):
    outputs = []
    for module in [sliders, rendering, quizzes, tables]:
        monkeypatch.setattr(module, "display", outputs.append)
    return outputs


@pytest.fixture
def line_plotter():
    def draw_line(slope=2, lam=0):
        draw_line.calls.append((slope, lam))
        fig, ax = plots.figure(height=1)
        ax.plot([0, 1], [lam, 6 / slope])
        return fig

    draw_line.calls = []
    return draw_line


def test_explore_caches_frames_and_updates_on_release(outputs, line_plotter):
    explore(line_plotter, alt="A line.", slope=[1, 2, 3], lam=[0, 1])
    slope, _, image, _ = outputs[0].children
    first = bytes(image.value)
    slope.index = 2
    assert bytes(image.value) != first
    slope.index = 1
    assert bytes(image.value) == first
    assert line_plotter.calls == [(2, 0), (3, 0)] and not slope.continuous_update


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ZeroDivisionError, "failed. ZeroDivisionError"),
        (KeyboardInterrupt, "Interrupted"),
    ],
)
def test_explore_reports_exception_and_hides_stale_image(
    outputs, line_plotter, error, message
):
    errors = [error]

    def draw_or_raise(slope=2):
        if slope == 1 and errors:
            raise errors.pop()
        return line_plotter(slope)

    explore(draw_or_raise, alt="A line.", slope=[1, 2])
    slope, image, status = outputs[0].children
    slope.index = 0
    assert message in status.value and image.layout.visibility == "hidden"
    slope.index = 1
    slope.index = 0
    assert "slope = 1" in status.value and image.layout.visibility == "visible"


def test_explore_invalidates_cache_after_cell_execution(
    outputs, line_plotter, monkeypatch
):
    shell = SimpleNamespace(execution_count=1)
    monkeypatch.setattr(sliders, "get_ipython", lambda: shell)
    explore(line_plotter, alt="A line.", slope=[1, 2])
    slope = outputs[0].children[0]
    slope.index = 0
    shell.execution_count += 1
    slope.index = 1
    assert line_plotter.calls == [(2, 0), (1, 0), (2, 0)]


def test_table_aligns_columns_and_escapes_pipes(outputs):
    tables.table(["a", "b"], [("|x|", 2)])
    assert outputs[0].data == "| a | b |\n| :-- | --: |\n| \\|x\\| | 2 |"


def test_explore_in_build_mode_renders_grid_and_escapes_html(
    outputs, line_plotter, monkeypatch
):
    monkeypatch.setenv(BUILD_MODE_VARIABLE, "1")
    markup = '"></script><b>'
    explore(
        line_plotter,
        alt=markup,
        caption=markup,
        labels={"lam": markup},
        slope=[1, 2],
        lam=[0, 1, 5],
    )
    html = outputs[0].data
    frames = json.loads(re.search(r'json">(.*?)</script>', html)[1])
    assert line_plotter.calls == [(s, lam) for s in [1, 2] for lam in [0, 1, 5]]
    assert len({url for url, _ in frames}) == 6
    assert f'src="{frames[3][0]}"' in html and "<b>" not in html


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "at least one"),
        ({"speed": [1]}, "no parameter 'speed'"),
        ({"slope": []}, "distinct values"),
        ({"slope": [1, 3]}, "default"),
    ],
)
def test_explore_rejects_invalid_grid(line_plotter, grid, message):
    with pytest.raises(ValueError, match=message):
        explore(line_plotter, alt="", **grid)


def test_training_curves_labels_divergence_and_show_escapes_alt(outputs, small_mnist):
    history = softmax.train(
        small_mnist[0], small_mnist[1], learning_rate=100, lam=1e4
    ).history
    fig = plots.training_curves(history, epochs=10, losses=(0.1, 10), errors=(0, 100))
    show(fig, alt="<b>")
    assert fig.get_label().startswith("Diverged at iteration")
    assert all(ax.texts[-1].get_text() == "diverged" for ax in fig.axes)
    assert 'alt="&lt;b&gt;"' in outputs[0].data


def test_quiz_renders_explanations_and_escapes_html(outputs):
    quiz("Is `a<b`?", right={"<i>yes": "since"}, wrong={"no": "<u>because"})
    html = outputs[0].data
    assert "<code>a&lt;b</code>" in html and "<i>" not in html and "<u>" not in html
    assert re.search(r"yes.{0,80}Right\.</strong> since", html)
    assert "Not quite.</strong> &lt;u&gt;because" in html


def test_explore_uses_buttons_for_strings_and_slider_for_numbers(outputs, line_plotter):
    def draw_variant(kind="b", slope=2):
        return line_plotter(slope, "ab".index(kind))

    explore(draw_variant, alt="A line.", kind=["a", "b"], slope=[1, 2])
    kind, slope, *_ = outputs[0].children
    assert type(kind).__name__ == "ToggleButtons"
    assert type(slope).__name__ == "SelectionSlider"
    kind.index = 0
    assert line_plotter.calls == [(2, 1), (2, 0)]
