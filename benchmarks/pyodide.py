"""Latency of Python in the browser: exercise checks, the playground, and search."""

import re
import shutil
from collections.abc import Iterator
from statistics import median
from threading import Thread
from time import perf_counter
from typing import Any

from playwright.sync_api import sync_playwright

from tools import SITE
from tools.notebooks import generation
from tools.sphinx import exercises
from tools.sphinx.server import create_server

# Run in the page: count the redraws, and record the longest main-thread task.
INSTALL_OBSERVERS = """() => {
    Object.assign(window, {redrawCount: 0, longestTaskMs: 0});
    new MutationObserver(() => redrawCount++)
        .observe(document.querySelector(".rd-numbers dd") ?? document.head, {childList: true});
    new PerformanceObserver((tasks) => {
        const durations = tasks.getEntries().map((task) => task.duration);
        longestTaskMs = Math.max(longestTaskMs, ...durations);
    }).observe({type: "longtask"});
}"""
TIME_CHECK = """async (editor) => {
    const start = performance.now();
    await editor.querySelector(".rd-check").onclick();
    return (performance.now() - start) / 1000;
}"""
IS_ERROR_BELOW = """([column, threshold]) =>
    parseFloat(document.querySelectorAll(".rd-numbers dd")[column].textContent) < threshold"""
PRESET_TARGETS = {  # preset -> monitored split, and target error in per cent
    "the-spirals": ("training", 0.6),
    "reading-as-it-learns": ("validation", 10),
    "your-own-backpropagation": ("validation", 10),
}


def measure_browser_python() -> Iterator[list[str]]:
    """Time the site built by `make book`. Each page starts with an empty cache."""
    server = create_server(SITE)
    Thread(target=server.serve_forever, daemon=True).start()
    book_url = f"http://127.0.0.1:{server.server_port}/book"
    yield ["metric", "value"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        first_times, later_times, longest_tasks_ms = [], [], []
        solutions: dict[str, str] = {}
        for chapter in filter(
            exercises.list_browser_exercises, generation.list_chapters()
        ):
            blocks = re.findall(
                r"```python\n(.*?)```", chapter.read_text("utf-8"), re.S
            )
            with browser.new_page() as page:
                page.goto(f"{book_url}/{chapter.stem}.html", wait_until="networkidle")
                page.evaluate(INSTALL_OBSERVERS)
                times = []
                for exercise in exercises.list_browser_exercises(chapter):
                    code = next(
                        block
                        for block in blocks
                        if f"def {exercise.function}(" in block
                    )
                    editor = _fill_editor(
                        page, exercise.name, solutions.setdefault(exercise.name, code)
                    )
                    times += [editor.evaluate(TIME_CHECK) for _ in range(2)]
                first_times.append(times[0])
                later_times += times[1:]
                longest_tasks_ms.append(page.evaluate("longestTaskMs"))
        for name, times in [
            ("first verdict", first_times),
            ("later verdicts", later_times),
        ]:
            yield [name, f"median {median(times):.2f} s, worst {max(times):.2f} s"]

        for preset, (split, threshold) in PRESET_TARGETS.items():
            with browser.new_page() as page:
                page.goto(
                    f"{book_url}/playground.html#{preset}", wait_until="networkidle"
                )
                if page.get_by_label("Use my code").is_checked():
                    _fill_editor(page, "backpropagation", solutions["backpropagation"])
                page.evaluate(INSTALL_OBSERVERS)
                start = perf_counter()
                page.get_by_role("button", name="Play").click()
                page.wait_for_function("redrawCount > 0")
                load_seconds = perf_counter() - start
                page.wait_for_function(
                    IS_ERROR_BELOW, arg=[2 + (split == "validation"), threshold]
                )
                target_seconds = perf_counter() - start
                redraw_count = page.evaluate("redrawCount")
                page.wait_for_timeout(3000)
                redraw_rate = (page.evaluate("redrawCount") - redraw_count) / 3
                longest_tasks_ms.append(page.evaluate("longestTaskMs"))
            yield [
                preset,
                f"{split} error under {threshold}% {target_seconds:.1f} s after Play, "
                f"{load_seconds:.1f} s of it loading; then {redraw_rate:.0f} redraws/s",
            ]
        for query in ["vanishing gradient", "network"]:
            with browser.new_page() as page:
                start = perf_counter()
                page.goto(f"{book_url}/../search.html?q={query}", wait_until="commit")
                page.locator("#search-results li").first.wait_for()
                yield [f'a search for "{query}"', f"{perf_counter() - start:.2f} s"]
        yield [
            "the page's longest task, if over 50 ms",
            f"{max(longest_tasks_ms):.0f} ms",
        ]
    server.shutdown()


def _fill_editor(page: Any, name: str, code: str) -> Any:
    editor = page.locator(f'[data-exercise="{name}"]')
    editor.locator("textarea").focus()
    editor.locator(".cm-content").fill(code)
    return editor
