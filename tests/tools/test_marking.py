"""`python -m tools.marking` and the gradebook that it writes."""

import codecs
import csv
import json
import os
from pathlib import Path

import pytest

from tests.support.commands import run_module
from tests.support.submissions import find_mismatches, write_submissions
from tools.grading.gradebook import escape_csv_formula


@pytest.mark.slow
def test_gradebook_has_expected_verdicts(tmp_path):
    directory, csv_path = tmp_path / "class", tmp_path / "class-marks.csv"
    expectations = write_submissions(directory)
    assert sum(name.endswith(".ipynb") for name in expectations) >= 30
    run_module("tools.marking", directory, "--seconds=10", "--megabytes=800")
    assert find_mismatches(csv_path, expectations) == []

    assert csv_path.read_bytes().startswith(codecs.BOM_UTF8 + b'"file","chapter"')
    lines = csv_path.read_bytes().decode("utf-8-sig").split("\r\n")[:-1]
    rows = {row["file"]: row for row in csv.DictReader(lines)}
    assert len(lines) == 1 + len(expectations)
    escaped_row = rows["'=1+1;'@é 北.ipynb"]
    assert [*escaped_row.values()][1:4] == ["08-gradient-checking", "1", "2"]
    assert escaped_row["8.4 slope_along: mistake"].endswith("a\\r;'=2+2,\"")


@pytest.mark.parametrize(
    "text",
    ["=1", "+1", "-1", "@a", " =1", "\t=1", "\r=1", "a;=1", 'a;"=1', "a\n=1", "＝1"],
)
def test_escape_csv_formula_escapes_formula_prefixes(text):
    cells = escape_csv_formula(text).split(";")
    assert all(c.lstrip(' "')[0] not in "=+-@＝" and c.isprintable() for c in cells)


def test_escape_csv_formula_preserves_plain_text():
    text = "Zoë O'Neil-Li/7 (1).ipynb"
    assert escape_csv_formula(text) == text


def test_invalid_files_get_notes_and_system_files_are_ignored(tmp_path):
    directory = tmp_path / "class"
    (directory / ".ipynb_checkpoints").mkdir(parents=True)
    invalid_cell = {"cell_type": "code", "source": [1]}
    documents = [[], 3, {"cells": 3}, {"cells": [3]}, {"cells": [invalid_cell]}]
    contents = {f"{i}.ipynb": json.dumps(value) for i, value in enumerate(documents)}
    contents |= {"empty": "", "nested": "[" * 10**5, "all.zip": "PK"}
    contents[os.fsdecode(b"\xff")] = ""
    for name in [*contents, ".ipynb_checkpoints/a.ipynb", "._a.ipynb", ".DS_Store"]:
        (directory / name).write_text(contents.get(name, ""), "utf-8")
    (directory / "broken-link").symlink_to("missing")
    (directory / "cyclic-link").symlink_to(directory)
    os.mkfifo(directory / "pipe")
    run_module("tools.marking", directory)
    text = (tmp_path / "class-marks.csv").read_text("utf-8-sig")
    notes = {row["file"]: row["note"] for row in csv.DictReader(text.splitlines())}
    assert len(notes) == len(contents) + 3
    assert all(note.startswith("expected ") for note in notes.values())
    assert "extract" in notes["all.zip"]


def test_existing_gradebook_is_not_overwritten(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/a").touch()
    (csv_path := tmp_path / "marks.csv").write_bytes(b"existing")
    run_module("tools.marking", tmp_path / "class", csv_path)
    assert (
        csv_path.read_bytes() == b"existing" and (tmp_path / "marks (2).csv").exists()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "not a directory: missing"),
        (["empty"], "no files in empty"),
        ([".", "missing/marks.csv"], "cannot write"),
        ([".", "--seconds=0"], "--seconds: must be a number > 0, got '0'"),
        ([".", "--megabytes=x"], "--megabytes: must be a number > 0, got 'x'"),
    ],
)
def test_invalid_arguments_are_rejected(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    Path("a").touch()
    with pytest.raises(SystemExit):
        run_module("tools.marking", *arguments)
    assert message in capsys.readouterr().err
