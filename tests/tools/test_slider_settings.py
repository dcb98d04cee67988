"""The `:print:` option, which lists the slider settings to print."""

import pytest
from bs4 import BeautifulSoup

from helpers import plots
from helpers.widgets import explore, sliders
from helpers.widgets.build_mode import BUILD_MODE_VARIABLE
from tools.notebooks.generation import list_chapters
from tools.pdf.slider_settings import insert_panels, list_print_options


def draw_figure(lam=1000, epsilon=1e-5, bug="missing 1/m"):
    return plots.figure(height=0.8)[0]


@pytest.fixture(scope="module")
def figure_html():
    outputs = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(BUILD_MODE_VARIABLE, "1")
        patch.setattr(sliders, "display", outputs.append)
        grid = {"lam": [0, 1000], "epsilon": [1e-5, 1], "bug": ["none", "missing 1/m"]}
        explore(draw_figure, alt="Nothing.", **grid)
    return outputs[0].data


def render_panels(figure_html, directory, option):
    """Return the print panels of a chapter whose only cell has `option`."""
    cell = f"```{{code-cell}} ipython3\n{option}\n\nexplore(draw_figure)\n```\n"
    (chapter := directory / "12-new.md").write_text(cell, "utf-8")
    html = insert_panels(figure_html, chapter)
    return BeautifulSoup(html, "html.parser").select(".rd-panel")


def test_each_setting_gets_panel_with_initial_values_as_defaults(figure_html, tmp_path):
    option = ":print: lam=0; bug=none, epsilon=1.0; lam=1e3"
    panels = render_panels(figure_html, tmp_path, option)
    assert [panel.text for panel in panels] == [
        "penalty λ = 0, ε = 1e-05, bug = missing 1/m",
        "penalty λ = 1,000, ε = 1, bug = none",
        "penalty λ = 1,000, ε = 1e-05, bug = missing 1/m",
    ]
    assert all(f"Shown for {panel.text}." in panel.img["alt"] for panel in panels)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (":tags: [hide-input]", "expected at least one setting"),
        (":print:", "expected at least one setting"),
        (":print: lam=0; lam=10", r"lam must be one of 0 \| 1,000, got '10'"),
        (":print: bug=some", "bug must be one of .*, got 'some'"),
        (":print: lam", "lam must be one of .*, got ''"),
        (":print: eta=1", r"name must be one of lam \| epsilon \| bug, got 'eta'"),
        (":print: lam=0;", "name must be one of .*, got ''"),
    ],
)
def test_missing_or_invalid_setting_is_rejected(figure_html, tmp_path, option, message):
    pattern = rf"12-new.md.*explore\(draw_figure\).*{message}"
    with pytest.raises(ValueError, match=pattern):
        render_panels(figure_html, tmp_path, option)


@pytest.mark.parametrize("chapter", list_chapters(), ids=lambda path: path.stem)
def test_every_slider_cell_has_print_option(chapter):
    text = chapter.read_text("utf-8")
    options = list_print_options(text)
    assert len(options) == text.count("\nexplore(") and all(options)
