"""Latency of Run All, notebook sliders, scripts, the build and the site's sliders."""

import ast
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

from tests.support.environments import run_command
from tests.support.porting import CLASSIC_SCRIPT, port_script
from tools import ROOT
from tools.notebooks.generation import list_chapters

# Run in the chapter's kernel: step each slider through its values, twice.
TIME_NOTEBOOK_SLIDERS = """
import gc, resource, time, ipywidgets
_uncached, _cached = [], []
_widget_types = ipywidgets.SelectionSlider, ipywidgets.ToggleButtons
for _slider in [w for w in gc.get_objects() if type(w) in _widget_types]:
    _default = _slider.index
    for _times in (_uncached, _cached):
        for _i in set(range(len(_slider.options))) - {_default}:
            _start = time.perf_counter()
            _slider.index = _i
            _times.append(time.perf_counter() - _start)
        _slider.index = _default
(_uncached, _cached, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
"""

# Run in the page: the time from each step of each slider to its decoded image.
TIME_SITE_SLIDERS = """async () => {
    const times = [];
    for (const input of document.querySelectorAll(".rd-explore [type=range]")) {
        const image = input.closest("figure").querySelector("img");
        input.scrollIntoView({behavior: "instant"});
        for (let i = 0; i <= input.max; i++) {
            await new Promise((resolve) => setTimeout(resolve, 100));
            const start = performance.now();
            input.value = i;
            input.dispatchEvent(new Event("input", {bubbles: true}));
            await image.decode();
            times.push(performance.now() - start);
        }
    }
    return times;
}"""


def measure_notebooks() -> Iterator[list[str]]:
    yield [
        "notebook",
        "Run All s",
        "peak MB",
        "uncached s: median, worst",
        "cached s: worst",
    ]
    for chapter in list_chapters():
        notebook = nbformat.read(chapter.with_suffix(".ipynb"), 4)
        client, start = NotebookClient(notebook, timeout=600), perf_counter()
        with client.setup_kernel():
            for i, cell in enumerate(notebook.cells):
                client.execute_cell(cell, i)
            seconds = perf_counter() - start
            notebook.cells.append(nbformat.v4.new_code_cell(TIME_NOTEBOOK_SLIDERS))
            result = client.execute_cell(
                notebook.cells[-1], len(notebook.cells) - 1
            ).outputs[-1]
        uncached, cached, peak_mb = ast.literal_eval(result.data["text/plain"])
        slider_cells = (
            [f"{median(uncached):.2f}, {max(uncached):.2f}", f"{max(cached):.3f}"]
            if uncached
            else ["", ""]
        )
        yield [chapter.stem, f"{seconds:.0f}", f"{peak_mb:.0f}", *slider_cells]


def measure_scripts() -> Iterator[list[str]]:
    """Time the book's Theano scripts, from process start to exit."""
    chapter = (ROOT / "book" / "03-softmax.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", chapter, re.S)
    scripts = {
        "chapter 3's whole program": blocks[0],
        "the tutorial's script, ported by appendix B": port_script(CLASSIC_SCRIPT),
    }
    yield ["program", "s"]
    for name, script in scripts.items():
        start = perf_counter()
        run_command(sys.executable, "-c", script)
        yield [name, f"{perf_counter() - start:.1f}"]


def measure_build() -> Iterator[list[str]]:
    """Time builds of a copy, and save its site in _build/bench for the slider timings."""
    yield ["command", "s", "pages run"]
    with TemporaryDirectory() as directory:
        project_copy = Path(directory, "book")
        shutil.copytree(
            ROOT, project_copy, ignore=shutil.ignore_patterns(".*", "_build")
        )
        jupyter_book = Path(sys.executable).with_name("jupyter-book")
        build_command = [jupyter_book, "build", ".", "-W"]

        def time_command(name: str, *command: Any) -> list[str]:
            start = perf_counter()
            output = run_command(
                *command,
                cwd=project_copy,
                env={"PYTHONPATH": str(project_copy / "src")},
            ).stdout
            pages = re.findall(r"^ran (\w+)", output, re.M)
            return [name, f"{perf_counter() - start:.0f}", ", ".join(sorted(pages))]

        yield time_command("`make book`, cold", *build_command)
        for name in [
            "book/03-softmax.md",
            "src/helpers/plots/gates.py",
            "src/helpers/logistic.py",
        ]:
            with (project_copy / name).open("a", encoding="utf-8") as file:
                file.write("\n## One more line\n")
            yield time_command(f"after a change to `{name}`", *build_command)
        yield time_command("`make pdf`, after that", sys.executable, "-m", "tools.pdf")
        yield time_command("`make handouts`", sys.executable, "-m", "tools.handouts")
        shutil.copytree(
            project_copy / "_build/html", ROOT / "_build/bench", dirs_exist_ok=True
        )


def measure_site_sliders() -> Iterator[list[str]]:
    yield ["page", "slider ms: median, worst"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium")
        ).new_page()
        for path in sorted(ROOT.glob("_build/bench/book/*.html")):
            page.goto(path.as_uri(), wait_until="networkidle")
            if times := page.evaluate(TIME_SITE_SLIDERS):
                yield [path.stem, f"{median(times):.0f}, {max(times):.0f}"]
