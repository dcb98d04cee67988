"""Read a chapter, and run selected cells in the test's own process.

A cell is addressed by name: its `:name:` option, any definition in its `:source:` option,
or the exercise that it checks. Tests are then independent of wording and cell order.

    chapter = Chapter("03-softmax").run_definitions().run("data", "classic-run")
    chapter["history"], chapter.get_output("classic-run")
"""

import ast
import io
import os
import re
from contextlib import redirect_stdout
from functools import cache, partial, wraps
from hashlib import sha256
from inspect import signature
from unittest.mock import patch

import jupytext
import pytensor

from helpers import widgets
from helpers.widgets.pad import render_pad_html
from helpers.widgets.rendering import render_figure
from tools import BOOK
from tools.notebooks.generation import list_chapters
from tools.sphinx.model_cache import get_cache_environment

CHAPTER_NAMES = [path.stem for path in list_chapters()]
LESSON_NAMES = [name for name in CHAPTER_NAMES if re.match(r"(?!00)\d\d", name)]
CHECK_CALL = re.compile(r'^check\("(\w+)", (\w+)\)', re.M)
MODEL_CACHE = get_cache_environment()  # shared with the build


def get_cell_names(cell):
    definitions = cell.metadata.get("source", "").split()
    exercises = [f"exercise {name}" for name, _ in CHECK_CALL.findall(cell.source)]
    names = [dotted_name.rpartition(".")[2] for dotted_name in definitions]
    return {cell.metadata.get("name"), *names, *exercises} - {None}


@cache
def parse_code_cells(text):
    cells = jupytext.reads(text, "md:myst").cells
    return tuple(cell for cell in cells if cell.cell_type == "code")


class Chapter(dict):
    """A chapter's global namespace. Figures and widgets are recorded, not displayed."""

    def __init__(self, name):
        self.name = name
        self.text = (BOOK / f"{name}.md").read_text(encoding="utf-8")
        self.cells = list(parse_code_cells(self.text))
        self.outputs, self.sliders, self.uploads = {}, {}, []
        self._floatX = "float64"  # PyTensor's setting, which a cell may change

    def __repr__(self):
        return f"Chapter({self.name!r})"

    # Reading

    def index(self, name):
        matches = [i for i, c in enumerate(self.cells) if name in get_cell_names(c)]
        assert len(matches) == 1, f"{self.name} has {len(matches)} cells named {name}"
        return matches[0]

    def get_source(self, name):
        return self.cells[self.index(name)].source

    def get_tagged_sources(self, *tags):
        """Return the source of each cell that has any of `tags`."""
        return [c.source for c in self.cells if {*tags} & {*c.metadata.get("tags", [])}]

    def get_folded_blocks(self, summary):
        pattern = rf"<details><summary>{summary}</summary>\n\n(.*?)</details>"
        return re.findall(pattern, self.text, re.S)

    def get_solutions(self):
        """Return the Python blocks of the printed solutions."""
        text = "".join(self.get_folded_blocks("Solution"))
        return re.findall(r"```python\n(.*?)```", text, re.S)

    def list_exercises(self):
        """Return (exercise name, function name) for each call of `check`."""
        return [call for cell in self.cells for call in CHECK_CALL.findall(cell.source)]

    # Execution

    def run_definitions(self):
        """Run only the imports, the function definitions and the `:source:` cells."""
        node_types = ast.Import | ast.ImportFrom | ast.FunctionDef
        statements = [
            ast.unparse(node)
            for cell in self.cells
            for node in ast.parse(cell.source).body
            if isinstance(node, node_types) or "source" in cell.metadata
        ]
        self.execute("\n".join(statements))
        return self

    def run(self, *cells):
        """Run `cells`, each given by name or by index. With no argument, run them all."""
        for cell in cells or range(len(self.cells)):
            index = self.index(cell) if isinstance(cell, str) else cell
            self.outputs[index] = self.execute(self.cells[index].source)
        return self

    def get_output(self, name):
        """Return the text that the cell displayed when it last ran."""
        return self.outputs[self.index(name)]

    def execute(self, code):
        """Run `code` as a cell, and return its output. An image appears as its hash."""
        module = ast.parse(code)
        expression = (
            module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
        )
        recorders = {
            name: wraps(getattr(widgets, name))(
                partial(getattr(self, f"_record_{name}"))
            )
            for name in widgets.__all__
        }
        with (
            patch.multiple(widgets, **recorders),
            patch.dict(os.environ, MODEL_CACHE),
            pytensor.config.change_flags(floatX=self._floatX),
            redirect_stdout(io.StringIO()) as output,
        ):
            exec(compile(module, self.name, "exec"), self)
            self["_"] = value = expression and eval(ast.unparse(expression), self)
            self._floatX = pytensor.config.floatX
            if value is not None:
                print(value.data if hasattr(value, "_repr_markdown_") else value)
        return re.sub(r"\r.*\r", "", output.getvalue())  # remove any progress bar

    def _record_show(self, fig, alt):
        print(sha256(render_figure(fig).webp).hexdigest()[:12], fig.get_label(), alt)

    def _record_explore(self, draw, *, alt, caption="", labels=None, **grid):
        self.sliders[draw.__name__] = {name: list(v) for name, v in grid.items()}
        assert all(name in signature(draw).parameters for name in grid)
        self._record_show(draw(), alt)

    def _record_table(self, head, rows):
        for row in [head, *rows]:
            print(*row, sep=" | ")

    def _record_pad(self, *models, **options):
        print(sha256(render_pad_html(*models, **options).encode()).hexdigest()[:12])

    def _record_upload(self, model, **options):
        self.uploads.append((model, options))

    def _record_quiz(self, question, **options):
        print(question)
