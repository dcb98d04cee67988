"""Handouts: the notebooks without solutions and quiz answers."""

import json
import re

import nbformat
import pytest
from markdown_it import MarkdownIt

from helpers.widgets.quizzes import shuffle_options
from tests.support.chapter import Chapter
from tests.support.commands import run_module
from tests.support.pages import PAGES
from tools import BOOK
from tools.notebooks.generation import generate_notebook
from tools.notebooks.handouts import strip_answers, write_handouts

PAGE_TEMPLATE = """---
jupytext:
  text_representation:
    format_name: myst
---

# 1. A page

{}
"""
EDITS = {
    "text": lambda notebook: notebook["cells"][0].update(source=["Due on Friday."]),
    "tag": lambda notebook: notebook["cells"][0]["metadata"].update(editable=False),
    "metadata": lambda notebook: notebook["metadata"].update(course="Learning"),
    "corruption": lambda notebook: notebook.clear(),
}


@pytest.fixture(scope="module")
def handout_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("handouts")
    run_module("tools.handouts", directory)
    return directory


def get_line_set(text):
    return {line.strip() for line in text.splitlines()}


@pytest.mark.parametrize("name", PAGES)
def test_handout_omits_answers_and_retains_other_content(handout_directory, name):
    chapter = Chapter(name)
    nbformat.validate(handout := nbformat.read(handout_directory / f"{name}.ipynb", 4))
    text = "\n".join(cell.source for cell in handout.cells)
    assert not re.search(r"<summary>\W*(Solution|Answer)|\bquiz\(", text)
    assert text.count("<details") == text.count("</details>")

    quizzes = []
    for cell in chapter.cells:
        if "quiz(" in cell.source:
            exec(
                cell.source, {"quiz": lambda q, **options: quizzes.append((q, options))}
            )
        else:
            assert cell.source in text
    unescaped_text = re.sub(r"\\(\W|_)", r"\1", text)
    for question, options in quizzes:
        explanations = options["right"] | options["wrong"]
        labels = shuffle_options(question, list(explanations))
        pairs = zip("abcdefgh", labels, strict=False)
        option_list = "\n".join(f"- ({letter}) {label}" for letter, label in pairs)
        assert f"{question}\n\n{option_list}\n" in unescaped_text
        assert not [
            e for e in explanations.values() if len(e) > 30 and e in unescaped_text
        ]

    solutions, remainder = chapter.get_folded_blocks("Solution"), chapter.text
    for solution in solutions:
        remainder = remainder.replace(solution, "", 1)
    solution_lines = get_line_set("".join(solutions)) - get_line_set(remainder)
    assert solution_lines & get_line_set(text) == set()

    notebook = nbformat.reads(generate_notebook(BOOK / f"{name}.md"), 4)
    markdown = "\n".join(c.source for c in notebook.cells if c.cell_type == "markdown")
    markdown = re.sub(r"(?s)<details><summary>Solution.*?</details>", "", markdown)
    assert get_line_set(markdown) - {""} <= get_line_set(text)


def test_strip_answers_removes_nested_details_and_cells():
    details = "<details><summary>Why</summary>\n\nsecret\n\n</details>"
    cell = "```{code-cell} ipython3\nsecret\n```"
    solution = (
        f"<details><summary>Solution</summary>\n{details}\n{cell}\nsecret</details>"
    )
    text = strip_answers(f"a\n{solution}\nb")
    assert " ".join(text.split()) == "a +++ *Your answer:* +++ b"


def test_strip_answers_escapes_markdown_in_quizzes():
    quiz = 'quiz("<b>2*3*4, `a*b`", right={"[x](y)": "yes"}, wrong={"_z_": "no"})'
    html = MarkdownIt().render(strip_answers(f"```{{code-cell}} ipython3\n{quiz}\n```"))
    assert all(s in html for s in ["&lt;b&gt;2*3*4, <code>a*b</code>", "[x](y)", "_z_"])


@pytest.mark.parametrize("edit", EDITS)
def test_write_handouts_updates_only_unedited_files(tmp_path, capsys, edit):
    pages = [tmp_path / "a.md", tmp_path / "b.md"]

    def write_version(text):
        for page in pages:
            page.write_text(PAGE_TEMPLATE.format(text), "utf-8")
        write_handouts(tmp_path / "out", pages)

    write_version("Old text.")
    edited_path, unedited_path = tmp_path / "out/a.ipynb", tmp_path / "out/b.ipynb"
    EDITS[edit](notebook := json.loads(edited_path.read_bytes()))
    edited_path.write_bytes(content := json.dumps(notebook).encode())
    for text in ["Old text.", "New text."]:
        write_version(text)
        assert edited_path.read_bytes() == content
        assert text.encode() in unedited_path.read_bytes()
    assert "Skipped a.ipynb" in capsys.readouterr().out
