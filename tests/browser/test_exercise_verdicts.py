"""Every exercise gives the same verdicts in the browser as in the notebook."""

import json

import pytest
from playwright.sync_api import expect

from helpers.exercises import catalogue, check
from tests.support.chapter import LESSON_NAMES, Chapter
from tests.support.pages import get_exercise, open_page, submit_code
from tools import BOOK
from tools.sphinx.exercises import list_browser_exercises

PERTURBED_SOLUTION = """{solution}
reference = {function}

def {function}(*arguments):
    result = reference(*arguments)
    if type(result) in (list, tuple):
        return type(result)(item if callable(item) else item / 30 + 1 for item in result)
    return result / 30 + 1
"""
KNOWN_MISTAKE = """from helpers.exercises import catalogue
{function} = catalogue()[{name!r}].mistakes[{index}].variant"""
DELEGATING_BACKPROP = """{imports}def my_backprop(params, X, y, lam):
    return {function}(params, X, y, lam)[1]"""


def check_exercise(page, chapter, exercise):
    """Submit the stub, the known mistakes, a perturbed solution and the solution."""
    name, function = exercise.name, exercise.function
    element = get_exercise(page, name)
    assert submit_code(element) == "Not attempted yet."
    solution = next(
        code for code in chapter.get_solutions() if f"def {function}(" in code
    )
    incorrect_answers = [
        KNOWN_MISTAKE.format(function=function, name=name, index=index)
        for index, mistake in enumerate(catalogue()[name].mistakes)
        if mistake.variant
    ]
    incorrect_answers += [
        PERTURBED_SOLUTION.format(solution=solution, function=function)
    ]
    for code in [*incorrect_answers, solution]:
        exec(code, chapter)
        expected = check(name, chapter[function])
        assert expected.ok == (code == solution)
        assert submit_code(element, code) == expected.message, code
    expect(element.get_by_text("Solved")).to_be_visible()
    entry = page.evaluate(f"localStorage.getItem('reading-digits:answer:{name}')")
    assert json.loads(entry) == {"format": 1, "code": solution, "solved": True}
    if name == "backpropagation":
        check_delegation_is_rejected(element, solution)


def check_delegation_is_rejected(element, solution):
    """Submit calls of the chapter's and the package's function, then the solution."""
    rejection = "the book's own `cost_and_gradients` did the work"
    alias_import = "from helpers.backprop import cost_and_gradients as alias\n"
    for code, expected in [
        (
            DELEGATING_BACKPROP.format(imports="", function="cost_and_gradients"),
            rejection,
        ),
        (DELEGATING_BACKPROP.format(imports=alias_import, function="alias"), rejection),
        (solution, "Correct"),
    ]:
        assert expected in submit_code(element, code)


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_verdicts_match_notebook(browser, site_url, name):
    chapter, url = Chapter(name).run_definitions(), f"{site_url}book/{name}.html"
    with open_page(browser, url, mathjax=False, reduced_motion="reduce") as page:
        elements = page.locator(".rd-exercise, .rd-elsewhere")
        assert elements.count() == len(chapter.list_exercises())
        for exercise in list_browser_exercises(BOOK / f"{name}.md"):
            check_exercise(page, chapter, exercise)
