"""Generate handouts: notebooks without solutions and quiz answers."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

from helpers.widgets.quizzes import shuffle_options
from tools.notebooks.cells import CODE_CELL
from tools.notebooks.generation import generate_notebook

DIGEST_KEY = "reading_digits_handout"  # in a notebook's metadata
# A solution may contain nested <details> elements.
SOLUTION_BLOCK = re.compile(
    r"<details><summary>Solution</summary>(?:<details>.*?</details>|.)*?</details>",
    re.S,
)
ANSWER_PLACEHOLDER = "*Your answer:*"
CELL_SEPARATOR = "\n\n+++\n\n"  # between two Markdown cells


def strip_answers(text: str) -> str:
    """Replace the solutions and quiz answers in a chapter's `text` with placeholders."""

    def replace_solution(solution: re.Match[str]) -> str:
        heading = text[: solution.start()].rpartition("\n### ")[2].partition("\n")[0]
        if "(code" in heading:  # the answer goes in the exercise's code cell
            return ""
        return f"{CELL_SEPARATOR}{ANSWER_PLACEHOLDER}{CELL_SEPARATOR}"

    return CODE_CELL.sub(_convert_quiz_cell, SOLUTION_BLOCK.sub(replace_solution, text))


def _convert_quiz_cell(cell: re.Match[str]) -> str:
    """Convert a quiz cell to Markdown, with lettered options in the site's order."""
    if not re.search(r"^quiz\(", cell["code"], re.M):
        return cell[0]
    questions = []

    def record_question(question: str, *, right: Mapping, wrong: Mapping) -> None:
        options = shuffle_options(question, [*right, *wrong])
        option_list = "\n".join(
            f"- ({letter}) {_escape_markdown(option)}"
            for letter, option in zip(ascii_lowercase, options, strict=False)
        )
        prompt = f"**Question.** {_escape_markdown(question)}"
        questions.append(f"{prompt}\n\n{option_list}\n\n{ANSWER_PLACEHOLDER}")

    exec(cell["code"], {"quiz": record_question})
    return CELL_SEPARATOR.join(["", *questions, ""])


def _escape_markdown(text: str) -> str:
    """Escape the Markdown syntax in `text`, except for code spans."""
    return re.sub(r"(`[^`]+`)|[\\*_<>\[\]$&~]", lambda m: m[1] or f"\\{m[0]}", text)


def create_handout(page: Path, requirement: str = "") -> dict[str, Any]:
    """Return the notebook of `page` without its answers."""
    with TemporaryDirectory() as directory:
        path = Path(directory, page.name)
        path.write_text(strip_answers(page.read_text("utf-8")), "utf-8")
        notebook = json.loads(generate_notebook(path, requirement))
    notebook["metadata"][DIGEST_KEY] = _compute_digest(notebook)
    return notebook


def _compute_digest(notebook: dict[str, Any]) -> str:
    """Hash cells and metadata. Unlike a fingerprint, this covers tags and outputs."""
    metadata = {k: v for k, v in notebook["metadata"].items() if k != DIGEST_KEY}
    text = json.dumps([notebook["cells"], metadata], sort_keys=True)
    return sha256(text.encode()).hexdigest()[:16]


def _read_digests(path: Path) -> tuple[str | None, str | None]:
    """Return a file's current digest and its stored one. Both are None if it is absent."""
    if not path.exists():
        return None, None
    try:
        notebook = json.loads(path.read_bytes())
        return _compute_digest(notebook), notebook["metadata"].get(DIGEST_KEY)
    except (ValueError, LookupError, TypeError, AttributeError):  # counts as edited
        return "", None


def write_handouts(directory: Path, pages: list[Path], requirement: str = "") -> None:
    """Add missing handouts to `directory`, and update outdated ones that have no edits."""
    directory.mkdir(parents=True, exist_ok=True)
    for page in pages:
        path = directory / f"{page.stem}.ipynb"
        notebook = create_handout(page, requirement)
        current_digest, stored_digest = _read_digests(path)
        if stored_digest == notebook["metadata"][DIGEST_KEY]:
            continue
        if current_digest == stored_digest:
            text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
            path.write_bytes(text.encode())
        elif stored_digest:
            print(
                f"Skipped {path.name}: it has edits, and a newer version exists. "
                "To get that too, rename your file and rerun this command."
            )
        else:
            print(
                f"Skipped {path.name}: it is not a handout, and may contain solutions."
            )
    print(f"The handouts are in {directory}")
