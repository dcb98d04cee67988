"""A reader's edits survive testing, regeneration, `make clean` and `git pull`."""

import json
import re
import shutil
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch
from zipfile import ZipFile

import pytest

from tests.support.commands import run_checked, run_git
from tests.support.jupyterlab import IS_KERNEL_IDLE_JS, start_jupyterlab
from tools import BOOK, ROOT
from tools.notebooks import generation, sources, workspace

NOTEBOOK, OTHER_NOTEBOOK = NOTEBOOKS = ["03-softmax.ipynb", "01-digits.ipynb"]
ANSWER = "return 'my answer'"
NEW_SENTENCE = b"A new sentence."


def run_make(directory, *arguments):
    """Run make with the current interpreter, without installing anything."""
    options = [f"--old-file=.venv/.{stamp}" for stamp in ["lab", "book", "all"]]
    options.append("--no-print-directory")  # under `make test`, this is a sub-make
    variables = [f"BIN={Path(sys.executable).parent}", f"PYTHON={sys.executable}"]
    return run_checked(directory, "make", *options, *variables, *arguments)


def make_notebooks(directory):
    return run_make(directory, "notebooks")


def update_workspace(directory):
    """Run the first step of `make lab` on `directory` in process, and return its output."""
    pages = generation.list_pages(directory / "book")
    with (
        patch.object(generation, "list_pages", return_value=pages),
        patch.object(sources, "PACKAGE", directory / "src/helpers"),
        patch.object(workspace, "WORK_DIRECTORY", directory / "work"),
        redirect_stdout(StringIO()) as output,
    ):
        generation.update_workspace()
    return output.getvalue()


def commit_all(directory):
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "--message", "Release")


def clone_repository(source, target):
    run_git(source, "clone", source, target)
    return target


@pytest.fixture(scope="module")
def template_repository(tmp_path_factory):
    """A repository of the project with two chapters and no data files."""
    directory = tmp_path_factory.mktemp("template")
    ignore = shutil.ignore_patterns("__pycache__", "*.gz", "*.weights")
    for name in ["tools", "src", "tests/support"]:
        shutil.copytree(ROOT / name, directory / name, ignore=ignore)
    shutil.copy(ROOT / "tests/chapters/test_every_chapter.py", directory / "tests")
    for name in ["Makefile", "pyproject.toml", ".gitignore", ".gitattributes"]:
        shutil.copy(ROOT / name, directory)
    (directory / "book").mkdir()
    for name in NOTEBOOKS:
        for suffix in [".ipynb", ".md"]:
            shutil.copy((BOOK / name).with_suffix(suffix), directory / "book")
    run_git(directory, "init")
    commit_all(directory)
    return directory


@pytest.fixture
def upstream(template_repository, tmp_path):
    return clone_repository(template_repository, tmp_path / "upstream")


@pytest.fixture
def checkout(upstream, tmp_path):
    """The reader's clone of `upstream`."""
    return clone_repository(upstream, tmp_path / "checkout")


def simulate_save(path, answer=None):
    """Save a notebook as JupyterLab does after Run All, and return the new content."""
    notebook = json.loads(path.read_bytes())
    notebook["metadata"]["language_info"]["version"] = "3"
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell["execution_count"] = 1
        if answer:
            source = "".join(cell["source"])
            cell["source"] = source.replace("raise NotImplementedError", answer)
    empty_cell = {"cell_type": "raw", "id": "z", "metadata": {}, "source": ""}
    notebook["cells"].append(empty_cell)
    path.write_text(json.dumps(notebook), "utf-8")
    return path.read_bytes()


def publish_update(upstream):
    for page in upstream.glob("book/*.md"):
        page.write_bytes(b"%s\n%s\n" % (page.read_bytes(), NEW_SENTENCE))
    make_notebooks(upstream)
    commit_all(upstream)


@pytest.mark.slow
def test_answer_saved_in_jupyterlab_survives_updates(browser, upstream, checkout):
    path = checkout / "work" / NOTEBOOK
    with start_jupyterlab(browser, checkout, module="tools.lab") as lab:
        for name in [OTHER_NOTEBOOK, NOTEBOOK]:  # the first is saved without edits
            page = lab.open_notebook(name)
            assert "Run All" in page.locator(".jp-MarkdownCell").first.inner_text()
            page.wait_for_function(IS_KERNEL_IDLE_JS)
            if name == NOTEBOOK:
                page.get_by_text("NotImplementedError").first.click()
                page.keyboard.press("End")
                page.keyboard.type("  # my answer")
            page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    content = path.read_bytes()
    assert (
        b"# my answer" in content and run_git(checkout, "status", "--porcelain") == ""
    )

    run_checked(checkout, sys.executable, "-m", "pytest", "-k", "match")
    run_make(checkout, "notebooks", "clean")
    assert update_workspace(checkout) == ""
    publish_update(upstream)
    run_git(checkout, "pull")
    output = update_workspace(checkout)
    assert path.read_bytes() == content
    assert NEW_SENTENCE in path.with_name(OTHER_NOTEBOOK).read_bytes()
    assert NOTEBOOK in output and OTHER_NOTEBOOK not in output
    assert "rename your file" in output

    renamed_path = path.rename(path.with_name("renamed.ipynb"))
    assert update_workspace(checkout) == "" and NEW_SENTENCE in path.read_bytes()
    assert renamed_path.read_bytes() == content


def test_make_lab_runs_tools_lab_only(checkout):
    assert run_make(checkout, "--dry-run", "lab").split()[1:] == ["-m", "tools.lab"]


def test_update_preserves_outputs_and_restores_missing_notebooks(checkout):
    update_workspace(checkout)
    content = simulate_save(checkout / "work" / NOTEBOOK)
    (checkout / "work" / OTHER_NOTEBOOK).unlink()
    update_workspace(checkout)
    assert (checkout / "work" / NOTEBOOK).read_bytes() == content
    assert {path.name for path in checkout.glob("work/*")} == {*NOTEBOOKS}


@pytest.mark.parametrize("regenerate", [update_workspace, make_notebooks])
@pytest.mark.slow
def test_edits_in_book_are_backed_up_so_that_pull_succeeds(
    upstream, checkout, regenerate
):
    simulate_save(checkout / "book" / OTHER_NOTEBOOK)
    first_edit = simulate_save(checkout / "book" / NOTEBOOK, ANSWER)
    assert f"work/{NOTEBOOK}" in regenerate(checkout)
    second_edit = simulate_save(checkout / "book" / NOTEBOOK, "return 'another'")
    assert "work/03-softmax (2).ipynb" in regenerate(checkout)
    backups = [path.read_bytes() for path in sorted(checkout.glob("work/03*"))]
    assert backups == [second_edit, first_edit]
    publish_update(upstream)
    run_git(checkout, "pull")
    assert run_git(checkout, "status", "--porcelain") == ""


@pytest.mark.slow
def test_edited_source_cell_is_backed_up_before_regeneration(checkout):
    page, module = checkout / "book/03-softmax.md", checkout / "src/helpers/softmax.py"
    for path, expression in [(module, "b + T.dot(x, W)"), (page, "T.dot(1 - x, W)")]:
        text = path.read_text("utf-8")
        path.write_text(
            re.sub(r"(?<=return ).*T.dot\(x, W\).*", expression, text), "utf-8"
        )
        make_notebooks(checkout)
        assert (checkout / "work").exists() == (path == page)
    assert b"1 - x" in (checkout / "work/03-softmax.md").read_bytes()


def test_corrupt_notebook_is_not_overwritten(checkout):
    (checkout / "work").mkdir()
    (checkout / "work" / NOTEBOOK).write_bytes(b'{"cells": [<<<<<<< my answer')
    assert NOTEBOOK in update_workspace(checkout)
    assert b"my answer" in (checkout / "work" / NOTEBOOK).read_bytes()


def test_make_clean_backs_up_edited_site_notebook(checkout):
    downloads = checkout / "_build/html/notebooks"
    shutil.copytree(checkout / "book", downloads)
    content = simulate_save(downloads / NOTEBOOK, ANSWER)
    run_make(checkout, "clean", f"PYTHON={sys.executable} -S")  # no site-packages
    assert not downloads.exists()
    assert [path.read_bytes() for path in checkout.glob("work/*")] == [content]


def test_changelog_upgrade_from_version_0_1_preserves_edits(upstream, tmp_path):
    with ZipFile(ROOT / "tests/expected/notebooks-0.1.zip") as archive:
        archive.extractall(upstream / "book", NOTEBOOKS)
    commit_all(upstream)
    checkout = clone_repository(upstream, tmp_path / "checkout")
    run_git(upstream, "revert", "--no-edit", "HEAD")
    simulate_save(checkout / "book" / OTHER_NOTEBOOK)
    content = simulate_save(checkout / "book" / NOTEBOOK, ANSWER)

    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    script = re.search(r"```bash\n(mkdir -p work.*?)make lab", changelog, re.S)[1]
    run_checked(checkout, "bash", "-ec", script)
    assert update_workspace(checkout).count("Skipped") == 1
    assert (checkout / "work" / NOTEBOOK).read_bytes() == content
    expected = (BOOK / OTHER_NOTEBOOK).read_bytes()
    assert (checkout / "work" / OTHER_NOTEBOOK).read_bytes() == expected
