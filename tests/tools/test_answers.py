"""Extraction of answers, and of the statements that they depend on, from a notebook."""

import json

import pytest

from helpers.exercises import catalogue
from tests.support.submissions import Submission
from tools.grading import answers
from tools.grading.statements import parse_cell, select_dependencies


def test_load_chapters_finds_every_checker():
    names = [e.name for chapter in answers.load_chapters() for e in chapter.exercises]
    assert sorted(names) == sorted(catalogue())


def test_printed_solution_depends_on_imports_and_definitions_only(tmp_path):
    (path := tmp_path / "7").write_bytes(bytes(Submission(7).set_answer("my_backprop")))
    [program] = next(iter(answers.extract_answers(path).values()))
    assert [code.partition("(")[0] for code in program] == [
        "from helpers.backprop import forward",
        "from helpers.backprop import one_hot",
        "from helpers.units import sigmoid",
        "def my_backprop",
        "my_backprop",
    ]


def test_exercises_with_same_function_name_get_separate_programs(tmp_path, monkeypatch):
    exercises = [answers.Exercise(name, "1.1", name, "f") for name in "ab"]
    chapters = [answers.Chapter(e.chapter, [e], []) for e in exercises]
    monkeypatch.setattr(answers, "load_chapters", lambda: chapters)
    cells = [{"cell_type": "code", "source": f"f = {n}\ncheck('{n}', f)"} for n in "ab"]
    (path := tmp_path / "combined").write_text(json.dumps({"cells": cells}), "utf-8")
    programs = answers.extract_answers(path)
    assert [programs[e] for e in exercises] == [[("f = a", "f")], [("f = b", "f")]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("x = 1\nx = 2\ny = 3", "x = 2"),
        ("x = 1\nx += 1\nprint(x)", "x = 1;x += 1"),
        ("a = 1\nx = a\na = 2", "a = 1;x = a"),
        ("def x(y): return a + y\na = 1\na = 2\ny = 3", "def x(y):;a = 2"),
        ("x = 1\ny = [x for x in 'ab']", "x = 1"),
        ("x = {}\nx['a'] = 1\nx.update(b=2)", "x = {};x['a'] = 1;x.update(b=2)"),
        ("import x, y\nx.show()\nx.config.a = 1", "import x;x.config.a = 1"),
        ("from math import *\nx = pi", "from math import *;x = pi"),
        ("try:\n import x\nexcept OSError:\n x = 0", "try:"),
        ("  x = 1\r\n  y = 2", "x = 1"),
        ("%time x = 1\n!pip install 'x\npip install x", "x = 1"),
        ("x = '''\n%d\n'''", "x = '\\n%d\\n'"),
        ("def y(:\n  pass\nx = 1\nprint 'a'", "x = 1"),
        ("def y():\nx = 1", "x = 1"),
        ("def y(a, a): pass\nx = 1", "x = 1"),
        ("%%writefile a.py\nx = 1", ""),
    ],
)
def test_select_dependencies_returns_only_required_statements(cell, expected):
    statements = parse_cell(cell)
    dependencies = select_dependencies(statements, frozenset("x"), len(statements))
    assert ";".join(code.partition("\n")[0] for code in dependencies) == expected
