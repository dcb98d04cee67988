"""Notebook generation and incremental site builds, in a minimal copy of the project."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.commands import GITHUB_URL, GITHUB_VARIABLES, init_repository
from tests.support.pages import parse_page
from tools import ROOT

pytestmark = pytest.mark.slow

CHAPTER = """---
jupytext:
  text_representation:
    format_name: myst
kernelspec:
  display_name: Python 3
  name: python3
---

# Original title

```{code-cell} ipython3
:source: example.double
```

```{code-cell} ipython3
from uuid import uuid4

from helpers import example

print("answer", double(example.START), "run", uuid4().hex)
```
"""
EXAMPLE_MODULE = "START = 21\n\n\ndef double(x: int) -> int:\n    return 2 * x\n"
TOC = "format: jb-book\nroot: book/one.md\nchapters: [{file: book/two.md}]"
BUILD_COMMAND = [Path(sys.executable).with_name("jupyter-book"), "build", "."]
GENERATE_COMMAND = [sys.executable, "-m", "tools.notebooks"]


def create_project(directory):
    """Copy the project to `directory`, with two small pages and `helpers.example`."""
    for name in ["src", "tools", "web", "book/_static"]:
        shutil.copytree(ROOT / name, directory / name)
    for name in ["_config.yml", "pyproject.toml", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, directory)
    (directory / "_toc.yml").write_text(TOC, "utf-8")
    (directory / "src/helpers/example.py").write_text(EXAMPLE_MODULE, "utf-8")
    for name in ["one", "two"]:
        (directory / f"book/{name}.md").write_text(CHAPTER, "utf-8")
    return directory


def replace_in_file(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def run_in_project(project, *command, **variables):
    """Run `command` with the package of `project`. Its stdout includes its stderr."""
    env = {k: v for k, v in os.environ.items() if k not in GITHUB_VARIABLES}
    # A bytecode cache would miss an edit made within the same second.
    env |= {"PYTHONPATH": str(project / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(
        command, cwd=project, env=env | variables, encoding="utf-8", **streams
    )


def build_site(project, expected_code=0):
    """Build `project`, and return its log, first page and the output of both pages."""
    result = run_in_project(project, *BUILD_COMMAND, "--warningiserror", "--keep-going")
    assert result.returncode == expected_code, result.stdout
    pages = [parse_page(project / f"_build/html/book/{n}.html") for n in ["one", "two"]]
    outputs = [page.select_one(".cell_output .stream").text.strip() for page in pages]
    return SimpleNamespace(log=result.stdout, page=pages[0], outputs=outputs)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A project in which page one imports example.py, and page two reads data.txt."""
    directory = create_project(tmp_path_factory.mktemp("project"))
    (directory / "src/helpers/data.txt").write_text("old", "utf-8")
    page = directory / "book/two.md"
    replace_in_file(page, "from helpers import example", "import helpers")
    expression = "open(helpers.__path__[0] + '/data.txt').read()"
    replace_in_file(page, "double(example.START)", expression)
    return directory


@pytest.fixture(scope="module")
def builds(project):
    """Three successive builds: initial, after a data edit, and after a module edit."""
    initial = build_site(project)

    replace_in_file(project / "book/one.md", "Original title", "Revised title")
    replace_in_file(project / "src/helpers/data.txt", "old", "new")
    init_repository(project, "https://user:secret@github.com/owner/name.git")
    after_data_edit = build_site(project)

    code = "50\n__import__('warnings').warn('example warning')"  # shown in no cell
    replace_in_file(project / "src/helpers/example.py", "21", code)
    after_module_edit = build_site(project, expected_code=1)
    return initial, after_data_edit, after_module_edit


def test_page_is_reexecuted_only_if_its_dependencies_change(builds):
    initial, after_data_edit, after_module_edit = builds
    assert initial.outputs[0].startswith("answer 42 run")
    assert initial.outputs[1].startswith("answer old run")

    assert "Revised title" in after_data_edit.page.article.text
    assert after_data_edit.outputs[0] == initial.outputs[0]
    assert after_data_edit.outputs[1].startswith("answer new run")

    assert after_module_edit.outputs[0].startswith("answer 100 run")
    assert after_module_edit.outputs[1] == after_data_edit.outputs[1]


def test_warning_in_cell_fails_build(builds):
    assert re.search(r"one\.md.*WARNING.*stderr", builds[2].log)


def test_site_without_repository_links_notebook_and_wheel(project, builds):
    page = builds[0].page
    links = [link["href"] for link in page.select(".rd-run a")]
    assert [Path(link).suffix for link in links] == [".ipynb", ".whl"]
    assert all((project / "_build/html/book" / link).is_file() for link in links)
    assert not page.select('[href*="github.com"], [href*="colab"]')
    assert "set_up_colab" not in str(page)
    commands = page.select_one(".rd-run pre").text
    assert re.search(rf"pip install .*jupyterlab {Path(links[1]).name}", commands)


def test_site_with_repository_links_colab_without_credentials(project, builds):
    site = project / "_build/html"
    assert builds[1].page.find("a", string="Open in Colab")["href"] == (
        "https://colab.research.google.com/github/owner/name/blob/notebooks/one.ipynb"
    )
    setup_cell, *cells = json.loads((site / "notebooks/one.ipynb").read_bytes())[
        "cells"
    ]
    assert setup_cell["source"][-1] == f'set_up_colab(source="git+{GITHUB_URL}")'
    assert not any(cell.get("outputs") for cell in cells)
    assert not [
        path for path in site.rglob("*.*") if b"user:secret" in path.read_bytes()
    ]


def test_cell_error_is_reported_and_cancels_other_pages(tmp_path):
    project = create_project(tmp_path)
    replace_in_file(project / "book/two.md", "example.START", "example.MISSING")
    replace_in_file(project / "book/two.md", "Original title", "Runs first: .train(")
    cell = "\n```{code-cell} ipython3\n%s\n```\n"
    cells = cell % "__import__('time').sleep(1)" * 60 + cell % "open('finished', 'w')"
    (project / "book/one.md").write_text(CHAPTER + cells, "utf-8")
    result = run_in_project(project, *BUILD_COMMAND)
    assert result.returncode and not (project / "book/finished").exists()
    assert re.search(r"two\.md failed.*MISSING", result.stdout, re.S)


def test_committed_notebooks_do_not_depend_on_repository_url(tmp_path):
    project = create_project(tmp_path)
    assert "wrote book/one.ipynb" in run_in_project(project, *GENERATE_COMMAND).stdout
    init_repository(project, GITHUB_URL)
    result = run_in_project(project, *GENERATE_COMMAND, GITHUB_REPOSITORY="owner/name")
    assert (result.returncode, result.stdout) == (0, "")
    assert b"github" not in (project / "book/one.ipynb").read_bytes()


def test_chapter_tests_detect_outdated_generated_files(tmp_path):
    project = create_project(tmp_path)
    shutil.copytree(ROOT / "tests/support", project / "tests/support")
    shutil.copy(ROOT / "tests/chapters/test_every_chapter.py", project / "tests")
    (project / "book/clean.md").write_text(CHAPTER, "utf-8")
    (module := project / "src/helpers/other.py").write_text(EXAMPLE_MODULE, "utf-8")
    (project / "book/three.md").write_text(CHAPTER.replace("example", "other"), "utf-8")
    run_in_project(project, *GENERATE_COMMAND)

    replace_in_file(project / "book/one.md", "2 * x", "3 * x")
    replace_in_file(project / "book/two.ipynb", "Original", "Edited")
    replace_in_file(module, "2 * x", "x + x")
    log = run_in_project(project, sys.executable, "-m", "pytest", "-k", "match").stdout
    assert "8 selected" in log
    assert set(re.findall(r"^FAILED \S+::test_([a-z]+)_\w+\[(\w+)\]", log, re.M)) == {
        ("source", "one"),
        ("notebook", "two"),
        ("source", "three"),
        ("notebook", "three"),
    }
