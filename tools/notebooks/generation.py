"""Generate notebooks from book/*.md. Edits are backed up to work/ before an overwrite."""

import json
import re
from pathlib import Path
from typing import Any

import jupytext
import nbformat

from tools import BOOK
from tools.notebooks import workspace
from tools.notebooks.sources import fill_source_cells, get_source_cells

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
SETUP_CELL_PATH = Path(__file__).with_name("setup_cell.py")
RUN_ALL_NOTICE = (
    "> **Start with Run All:** in JupyterLab, *Run → Run All Cells*; on Colab, "
    "*Runtime → Run all*. The figures, sliders and quizzes then appear. After you edit "
    "a cell, run it and the cells below it."
)
WIDGET_TITLES = {
    "quiz": "Quiz",
    "explore": "Sliders",
    "show": "Figure",
    "pad": "Drawing pad",
}


def list_pages(book: Path = BOOK) -> list[Path]:
    """Return all pages. Each needs a notebook: Colab follows links to notebooks only."""
    return sorted(book.glob("*.md"))


def list_chapters(book: Path = BOOK) -> list[Path]:
    """Return the pages that have code cells."""
    return [p for p in list_pages(book) if "```{code-cell}" in p.read_text("utf-8")]


def get_setup_cell(requirement: str) -> str:
    """Return the source of the first cell, which installs `requirement` on Colab."""
    code = SETUP_CELL_PATH.read_text("utf-8").strip()
    return code.replace('source=""', f'source="{requirement}"')


def generate_notebook(page: Path, requirement: str = "") -> str:
    """Return `page` as deterministic notebook JSON without outputs.

    `requirement` is empty for the committed notebooks, and may be set for the site's.
    """
    notebook = jupytext.reads(fill_source_cells(page.read_text("utf-8")), "md:myst")
    if any(cell.cell_type == "code" for cell in notebook.cells):
        setup_cell = nbformat.v4.new_code_cell(get_setup_cell(requirement))
        setup_cell.metadata.tags = ["set-up", "hide-input"]
        notebook.cells[:0] = [setup_cell, nbformat.v4.new_markdown_cell(RUN_ALL_NOTICE)]
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(\]\([\w-]+)\.md\b", r"\1.ipynb", cell.source)
        elif {"remove-input", "hide-input"} & set(cell.metadata.get("tags", [])):
            _collapse_cell(cell)
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    fingerprint = workspace.compute_fingerprint(notebook)
    notebook.metadata[workspace.FINGERPRINT_KEY] = fingerprint
    return nbformat.writes(notebook) + "\n"


def _collapse_cell(cell: Any) -> None:
    """Hide the source of `cell` in JupyterLab and in Colab, which requires a title."""
    cell.metadata.update(jupyter={"source_hidden": True}, cellView="form")
    if not cell.source.startswith("# @title"):
        titles = (t for name, t in WIDGET_TITLES.items() if f"{name}(" in cell.source)
        default = (
            "Imports" if cell.source.startswith(("import ", "from ")) else "Result"
        )
        cell.source = f"# @title {next(titles, default)}\n{cell.source}"


def _write_notebook(path: Path, text: str) -> None:
    """Write `text` to `path` if it differs, after backing up any edits."""
    if not path.exists() or path.read_bytes() != text.encode():
        workspace.back_up_if_edited(path)
        path.write_bytes(text.encode())
        print(f"wrote {path.parent.name}/{path.name}")


def _has_edited_source_cells(page: Path) -> bool:
    """Return whether a `:source:` cell differs from both the package and the notebook."""
    text, notebook_path = page.read_text("utf-8"), page.with_suffix(".ipynb")
    generated_sources = {"", *get_source_cells(fill_source_cells(text))}
    if notebook_path.exists():
        cells = json.loads(notebook_path.read_bytes())["cells"]
        generated_sources |= {"".join(cell["source"]) for cell in cells}
    return not generated_sources.issuperset(get_source_cells(text))


def regenerate_page(page: Path) -> None:
    """Update the `:source:` cells of `page`, and write its notebook beside it."""
    text = page.read_text("utf-8")
    if (updated_text := fill_source_cells(text)) != text:
        if _has_edited_source_cells(page):
            workspace.back_up_file(page)
        page.write_bytes(updated_text.encode())
        print(f"wrote {page.parent.name}/{page.name}")
    _write_notebook(page.with_suffix(".ipynb"), generate_notebook(page))


def update_workspace() -> None:
    """Add missing notebooks to work/, and update the outdated ones that have no edits."""
    workspace.WORK_DIRECTORY.mkdir(exist_ok=True)
    has_conflicts = False
    for page in list_pages():
        text = generate_notebook(page)
        _write_notebook(page.with_suffix(".ipynb"), text)
        path = workspace.WORK_DIRECTORY / f"{page.stem}.ipynb"
        fingerprint = workspace.compute_fingerprint(json.loads(text))
        if path.exists() and fingerprint in workspace.read_fingerprints(path):
            continue
        if workspace.is_edited(path):
            print(
                f"Skipped work/{path.name}: it has edits, and a newer version exists."
            )
            has_conflicts = True
        else:
            path.write_bytes(text.encode())
    if has_conflicts:
        print("To get the newer version too, rename your file and rerun this command.")
