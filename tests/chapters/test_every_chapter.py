"""Invariants of every chapter: up-to-date copies, structure, and passing solutions."""

import re
from functools import cache

import nbformat
import pytest

from helpers.exercises import catalogue, check
from tests.support.chapter import CHAPTER_NAMES, LESSON_NAMES, Chapter
from tools.notebooks import generation, sources

EXERCISES = [
    (name, *call) for name in CHAPTER_NAMES for call in Chapter(name).list_exercises()
]

generate_notebook = cache(generation.generate_notebook)


@pytest.mark.parametrize("name", CHAPTER_NAMES)
def test_source_cells_match_package(name):
    text = Chapter(name).text
    assert sources.fill_source_cells(text) == text, "run `make notebooks`"


@pytest.mark.parametrize("name", [page.stem for page in generation.list_pages()])
def test_notebook_matches_markdown_source(name):
    notebook_text = (generation.BOOK / f"{name}.ipynb").read_text(encoding="utf-8")
    assert notebook_text == generate_notebook(generation.BOOK / f"{name}.md"), (
        "run `make notebooks`"
    )


@pytest.mark.parametrize("name", CHAPTER_NAMES)
def test_markdown_is_portable(name):
    directive_or_role = r"```\{(?!code-cell)\w+|(?<![`\w])\{[a-z]+\}`[^`\n]+`|^:::"
    assert re.findall(directive_or_role, Chapter(name).text, re.M) == []


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_lesson_has_sliders_exercises_and_quiz(name):
    text = Chapter(name).text
    exercise_count = len(re.findall(r"^### Exercise ", text, re.M))
    assert exercise_count >= 3
    assert len(Chapter(name).get_folded_blocks("Hint")) == exercise_count
    assert len(Chapter(name).get_folded_blocks("Solution")) == exercise_count
    assert Chapter(name).list_exercises()
    assert len(re.findall(r"^quiz\(", text, re.M)) >= 3
    assert re.search(r"^explore\(", text, re.M)


@pytest.mark.parametrize(("name", "exercise", "function_name"), EXERCISES)
def test_stub_is_not_attempted_and_printed_solution_passes(
    name, exercise, function_name
):
    namespace = Chapter(name).run_definitions()
    assert check(exercise, namespace[function_name]).status == "not attempted"
    for code in Chapter(name).get_solutions():
        if re.search(r"^def my_", code, re.M):
            exec(code, namespace)
    verdict = check(exercise, namespace[function_name])
    assert verdict.ok, verdict


def test_every_checker_belongs_to_one_exercise():
    assert sorted(exercise for _, exercise, _ in EXERCISES) == sorted(catalogue())


@pytest.mark.parametrize("page", generation.list_pages(), ids=lambda page: page.stem)
def test_notebook_links_to_notebooks_and_titles_collapsed_cells(page):
    cells = nbformat.reads(generate_notebook(page), 4).cells
    prose = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert {*links} <= {f"{target.stem}.ipynb" for target in generation.list_pages()}
    collapsed_cells = [
        cell for cell in cells if cell.metadata.get("cellView") == "form"
    ]
    assert all(cell.source.startswith("# @title ") for cell in collapsed_cells)
    assert all(cell in collapsed_cells for cell in cells if "\nquiz(" in cell.source)


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_presentation_code_is_hidden(name):
    chapter = Chapter(name)
    hidden_sources = chapter.get_tagged_sources("hide-input", "remove-input")
    visible_sources = [
        cell.source for cell in chapter.cells if cell.source not in hidden_sources
    ]
    presentation_pattern = (
        r"\balt=|helpers\.(widgets|exercises import|plots)|IPython|\brequire\.|progress"
    )
    assert [
        source for source in visible_sources if re.search(presentation_pattern, source)
    ] == []


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_lesson_has_full_code_exercise(name):
    assert re.search(r"^### Exercise .* \(code\)$", Chapter(name).text, re.M)
