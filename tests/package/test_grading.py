"""Exercise-independent grading, and detection of delegation to reference solutions."""

import ast
import json
import re
import sys
from dataclasses import replace
from functools import cache, partial
from inspect import iscode, signature
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from scipy import special

from helpers import backprop, losses, units
from helpers.exercises import catalogue, chapter02, check
from helpers.exercises.delegation import DELEGATION_MISTAKE, PACKAGE, is_reference_code
from helpers.exercises.grading import Exercise, Mistake, grade_answer
from tests.support.chapter import LESSON_NAMES, Chapter

DOUBLING_EXERCISE = Exercise(
    solution=lambda x: 2 * x,
    cases=lambda: [{"x": np.array([[1.0]])}, {"x": np.array([[1.0, 2.0], [3.0, 4.0]])}],
    hint="Double it.",
    mistakes=[Mistake("adding one", "Multiply.", variant=lambda x: x + 1)],
)


def raise_not_implemented(x):
    raise NotImplementedError


def raise_index_error(x):
    return x[5, 5]


def double_in_place(x):
    x *= 2
    return x


@pytest.mark.parametrize(
    ("answer", "status", "message"),
    [
        (lambda x: (x + x).astype(np.float32).tolist(), "correct", "all 2 inputs"),
        (raise_not_implemented, "not attempted", "Not attempted"),
        (raise_index_error, "error", "at `return x[5, 5]` with IndexError"),
        (lambda x: None, "error", "`return` missing"),
        (lambda x: "two", "error", "a number or an array, got str"),
        (lambda: 1, "error", "positional argument"),
        (lambda x: 2 * x.ravel(), "wrong", "shaped (1,), but should be shaped (1, 1)"),
        (lambda x: x * np.nan, "wrong", "The numbers differ. Double it."),
        (lambda x: x + 1, "wrong", "looks like adding one"),
        (lambda x: -2 * x, "wrong", "missing minus sign"),
        (lambda x: 2 * x.T, "wrong", "transposed"),
        (double_in_place, "wrong", "in place"),
    ],
)
def test_grade_answer_returns_status_and_message(answer, status, message):
    verdict = grade_answer(DOUBLING_EXERCISE, answer)
    assert verdict.status == status and message in verdict.message


def test_verdict_shows_smallest_failing_input():
    assert "x = [[1.]]" in repr(grade_answer(DOUBLING_EXERCISE, lambda x: 3 * x))
    assert "x = [[1., 2.]," in repr(grade_answer(DOUBLING_EXERCISE, lambda x: x + 1))


def test_verdict_html_escapes_error_message():
    def raise_markup(x):
        raise ValueError("<b>")

    assert "<b>" not in grade_answer(DOUBLING_EXERCISE, raise_markup)._repr_html_()


def test_check_rejects_unknown_name_and_non_callable_answer():
    with pytest.raises(ValueError, match="must be one of .*softmax"):
        check("sofmtax", raise_not_implemented)
    with pytest.raises(ValueError, match="answer must be callable, got float"):
        check("softmax", 1.0)


def test_check_shows_stdout_once_per_case_until_first_failure(capsys):
    def compute_global_softmax(z):
        print(z.shape)
        return np.exp(z) / np.exp(z).sum()

    verdict = check("softmax", compute_global_softmax)
    assert verdict.mistake == "softmax over the whole matrix"
    assert capsys.readouterr().out == "(1, 3)\n(2, 2)\n"


# Delegation to reference solutions.

DELEGATING_EXPRESSIONS = {
    "mosaic": [
        "mosaic(images, columns, pad)",
        "mosaic(images, columns, pad, 0.5).copy()",
    ],
    "softmax": ["softmax(z)", "np.exp(log_softmax(z))", "softmax(z.copy()).tolist()"],
    "crossentropy": ["crossentropy(z, y)", "backprop.output_loss(z, y, 'softmax')[0]"],
    "smooth_l1": [
        "with_gradient(smooth_l1, target, sigma=sigma)(output)",
        "losses.evaluate(losses.smooth_l1, output, target, sigma=sigma)",
    ],
    "update_rule": ["descent_updates(L + lam / (2 * m) * (W**2).sum(), [W, b], eta)"],
    "confusion_matrix": ["metrics.confusion_matrix(predicted, labels)"],
    "one_vs_all": ["predict(Theta, add_ones(images))"],
    "logistic_cost": ["cost_and_gradient(theta, X, y, lam)"],
    "xnor": ["xnor()"],
    "forward": [
        "sigmoid(feed_forward(params, X)[1])",
        "sigmoid(backprop.forward(params, X)[1])",
    ],
    "backpropagation": [
        "cost_and_gradients(params, X, y, lam)[1]",
        "backprop.cost_and_gradients(params, X, y, lam=float(lam))[1]",
        "[1 * g for g in partial(cost_and_gradients, params)(X, y, lam)[1]]",
        "__import__('helpers.network').network.cost(params, X, y, lam)[1]",
    ],
    "unroll": ["unroll(params)"],
    "roll": ["roll(theta, shapes)"],
    "numerical_gradient": [
        "centred_differences(lambda t: J(t.reshape(theta.shape)), "
        "theta.astype(float).ravel(), epsilon).reshape(theta.shape)"
    ],
}
VALID_EXPRESSIONS = {
    "nearest_neighbour": "labels[nearest_mean(images, known)]",
    "one_vs_all": "np.argmax(sigmoid(images @ Theta[1:] + Theta[0]), axis=1)",
    "initialiser": "initial_weights(n_in, n_out, 'uniform', rng, np.sqrt(6 / n_in))",
    "slope_along": "centred_differences(lambda t: J(theta + t * v), [0.0], epsilon)[0]",
}
INDEPENDENT_SOURCES = [
    '''def softmax(z):
    """Turn scores into probabilities."""
    return special.softmax(z, axis=1)''',
    '''def softmax(z):
    """Compute the softmax of each row."""
    e = np.exp(z - np.max(z, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)''',
    """def softmax(z):
    e = np.exp(z - z.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)""",
]
EXERCISE_LOCATIONS = {
    key: (name, f) for name in LESSON_NAMES for key, f in Chapter(name).list_exercises()
}


@cache
def load_definitions(name):
    return Chapter(name).run_definitions()


def read_released_cells(name):
    """Return the code cells of a chapter's notebook in version 0.2."""
    with ZipFile(Path(__file__).parents[1] / "expected/notebooks-0.2.zip") as archive:
        cells = json.loads(archive.read(f"{name}.ipynb"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


@cache
def load_released_definitions(name):
    """Return the chapter's namespace with the printed functions of version 0.2."""
    namespace = dict(load_definitions(name))
    for cell in read_released_cells(name):
        if "source" in cell["metadata"]:
            exec("".join(cell["source"]), namespace)
    return namespace


def compile_function(source):
    """Return the code object of the function that `source` defines."""
    return next(filter(iscode, compile(source, "cell", "exec").co_consts))


def build_answer(key, expression, load_namespace=load_definitions):
    """Define an answer that returns `expression`, in its chapter's namespace."""
    name, function = EXERCISE_LOCATIONS[key]
    namespace = load_namespace(name) | {
        "backprop": backprop,
        "losses": losses,
        "partial": partial,
    }
    exec(f"def answer{signature(namespace[function])}: return {expression}", namespace)
    return namespace["answer"]


@pytest.mark.parametrize(
    "load_namespace", [load_definitions, load_released_definitions]
)
@pytest.mark.parametrize(
    ("key", "expression"),
    [(key, e) for key in DELEGATING_EXPRESSIONS for e in DELEGATING_EXPRESSIONS[key]],
)
def test_check_rejects_delegation(key, expression, load_namespace, monkeypatch):
    exercise = catalogue()["smooth_l1"]  # its answers compile a graph for every case
    single_case = replace(exercise, cases=lambda: exercise.cases()[-1:])
    monkeypatch.setitem(chapter02.EXERCISES, "smooth_l1", single_case)
    verdict = check(key, build_answer(key, expression, load_namespace))
    assert (verdict.status, verdict.mistake) == ("wrong", DELEGATION_MISTAKE), verdict


@pytest.mark.parametrize("key", catalogue())
def test_check_rejects_aliased_or_wrapped_solution(key):
    solution = catalogue()[key].solution
    assert grade_answer(catalogue()[key], solution).ok
    assert check(key, solution).mistake == DELEGATION_MISTAKE
    assert check(key, lambda *inputs: solution(*inputs)).mistake == DELEGATION_MISTAKE


@pytest.mark.parametrize("key", VALID_EXPRESSIONS)
def test_check_accepts_reference_function_as_intermediate_step(key):
    assert check(key, build_answer(key, VALID_EXPRESSIONS[key])).ok


def test_delegation_check_names_function_and_suppresses_stdout(capsys):
    def call_reference(z):
        print("once")
        return units.softmax(z)

    verdict = check("softmax", call_reference)
    assert "the book's own `softmax` did the work" in verdict.message
    assert capsys.readouterr().out == "once\n" * len(catalogue()["softmax"].cases())
    assert sys.getprofile() is None


@pytest.mark.parametrize("source", INDEPENDENT_SOURCES)
def test_check_accepts_independent_function_with_reference_name(source):
    namespace = {"np": np, "special": special}
    exec(source, namespace)
    assert check("softmax", lambda z: namespace["softmax"](z)).ok


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('""".*"""', '"""Reworded."""'),
        (r"\be\b", "exponentials"),
        ("axis=-1", "axis=1"),
        ("    return", "    print(z.shape)\n    return"),
        (r"(?s)\(z\):(.*)\)$", r"(z, scale=1):\1) * scale"),
    ],
    ids=["docstring", "local", "constant", "statement", "parameter"],
)
def test_check_rejects_edited_copy(old, new):
    source, count = re.subn(old, new, Chapter("02-losses").get_source("softmax"))
    namespace = {"np": np}
    exec(source, namespace)
    assert count > 0
    assert check("softmax", namespace["softmax"]).mistake == DELEGATION_MISTAKE


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_current_and_released_printed_functions_are_reference_code(name):
    cells = [*Chapter(name).cells, *read_released_cells(name)]
    sources = [
        "".join(cell["source"]) for cell in cells if "source" in cell["metadata"]
    ]
    assert sources
    for node in ast.parse("\n".join(sources)).body:
        if isinstance(node, ast.FunctionDef):
            assert is_reference_code(compile_function(ast.unparse(node))), node.name


def test_forbidden_functions_exist_in_package():
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    names = {
        name
        for exercise in catalogue().values()
        for name in exercise.forbidden_functions
    }
    assert names and [name for name in names if f"def {name}(" not in source] == []
