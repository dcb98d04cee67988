"""Render each cell that ends in `check("name", function)` as an editor on the site."""

import ast
import json
import re
import subprocess
import sys
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from tools.notebooks.cells import CHECK_CALL, CODE_CELL
from tools.notebooks.sources import fill_source_cells

NUMPY_ONLY_PRELUDE = """
import json, sys

class NumPyOnlyFinder:
    def find_spec(self, name, path=None, target=None):
        if name.split(".")[0] not in {*sys.stdlib_module_names, "numpy", "helpers"}:
            raise ModuleNotFoundError(name=name.split(".")[0])

sys.meta_path.insert(0, NumPyOnlyFinder())
"""
DEPENDENCY_PROBE = """
from helpers.exercises import catalogue, check
dependencies = {}
for name, exercise in catalogue().items():
    try:
        check(name, exercise.solution)
    except ModuleNotFoundError as error:
        dependencies[name] = "Theano" if error.name == "pytensor" else error.name
print(json.dumps(dependencies))
"""
EDITOR_TEMPLATE = """<div class="rd-exercise" data-exercise="{name}" data-stub="{stub}">
<textarea aria-label="Your code for {function}" rows="{rows}" spellcheck="false"
 autocapitalize="off" autocorrect="off" autocomplete="off">{stub}</textarea>
<div class="rd-bar"><button type="button" class="rd-check rd-first" disabled>Check</button>
<button type="button" class="rd-stop" hidden>Stop</button>
<button type="button" class="rd-reset" disabled>Reset</button>
<button type="button" class="rd-undo" hidden>Undo</button>
<span class="rd-solved" hidden>✓ Solved</span>
<a href="{notebook_url}" download>Notebook with my answers</a></div>
<noscript><p>Checking an answer here needs JavaScript.</p></noscript>
<p class="rd-unsaved" role="alert" hidden>This browser would not store your answer. Download
the notebook before you leave.</p>
<progress class="rd-progress" aria-label="Loading" hidden></progress>
<div class="rd-verdict"><p class="rd-message" role="status"></p>
<pre class="rd-details" tabindex="0"></pre></div>
<pre class="rd-output" tabindex="0"></pre>
<p class="rd-keys">Shift+Enter checks. Ctrl+] and Ctrl+[ indent (⌘ on a Mac). Tab moves on.</p>
</div>"""
UNSUPPORTED_TEMPLATE = """\
<p class="rd-elsewhere">This exercise needs {library} itself, which cannot run
in a page. <a href="{notebook_url}" download>Download the notebook</a> to do it.</p>"""


class Exercise(NamedTuple):
    page: str
    stub: str  # the cell's code before `call`
    call: str  # the final `check(...)` line
    name: str
    function: str

    @property
    def notebook_url(self) -> str:
        return f"../notebooks/{self.page}.ipynb"

    def render_editor(self) -> str:
        stub = escape(self.stub).replace("\n", "&#10;").replace("`", "&#96;")
        fields = self._asdict() | {"stub": stub, "rows": self.stub.count("\n") + 2}
        return EDITOR_TEMPLATE.format(**fields, notebook_url=self.notebook_url)


@cache
def get_extra_dependencies() -> dict[str, str]:
    """Map each checker that needs more than NumPy to the library that it needs."""
    command = [sys.executable, "-c", NUMPY_ONLY_PRELUDE + DEPENDENCY_PROBE]
    return json.loads(subprocess.check_output(command))


def _parse_exercise(page: str, code: str) -> Exercise | None:
    call = CHECK_CALL.search(code)
    return call and Exercise(page, code[: call.start()].strip(), **call.groupdict())


def list_browser_exercises(chapter: Path) -> list[Exercise]:
    """Return the exercises of `chapter` that can run in the browser."""
    return [
        exercise
        for cell in CODE_CELL.finditer(chapter.read_text("utf-8"))
        if (exercise := _parse_exercise(chapter.stem, cell["code"]))
        and exercise.name not in get_extra_dependencies()
    ]


def insert_editors(page: str, text: str) -> str:
    """Return a chapter's `text` with each exercise cell replaced by HTML."""

    def replace_cell(cell: re.Match[str]) -> str:
        if not (exercise := _parse_exercise(page, cell["code"])):
            return cell[0]
        if library := get_extra_dependencies().get(exercise.name):
            url = exercise.notebook_url
            note = UNSUPPORTED_TEMPLATE.format(library=library, notebook_url=url)
            return f"```python\n{exercise.stub}\n```\n\n```{{raw}} html\n{note}\n```"
        return f"```{{raw}} html\n{exercise.render_editor()}\n```"

    return CODE_CELL.sub(replace_cell, text)


def build_contexts(chapter: Path) -> dict[str, Any]:
    """Map each browser exercise to its function name, and the chapter's global names.

    `definitions` is the code that the page runs before an answer. `names` lists the
    chapter's imports and variables, which may be unavailable in the page.
    """
    definitions: list[str] = []
    names: set[str] = set()
    for cell in CODE_CELL.finditer(fill_source_cells(chapter.read_text("utf-8"))):
        if CHECK_CALL.search(cell["code"]):
            continue
        for node in ast.parse(cell["code"]).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in list(
                    node.names
                ):  # split, so that each can fail separately
                    node.names = [alias]
                    definitions.append(ast.unparse(node))
                    names.add(alias.asname or alias.name.partition(".")[0])
            elif isinstance(node, ast.FunctionDef) or ":source:" in cell["options"]:
                definitions.append(ast.unparse(node))
            elif isinstance(node, ast.Assign):
                targets = (n for target in node.targets for n in ast.walk(target))
                names |= {n.id for n in targets if isinstance(n, ast.Name)}
    chapter_context = {"definitions": definitions, "names": sorted(names)}
    return {
        exercise.name: {"function": exercise.function, **chapter_context}
        for exercise in list_browser_exercises(chapter)
    }
