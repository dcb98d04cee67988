"""Markdown tables of results."""

from collections.abc import Iterable

from IPython.display import Markdown, display


def table(head: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Display a table with a left-aligned first column and right-aligned others.

    Each cell is converted with `str` and rendered as Markdown.
    """
    headers = list(head)
    lines: list[Iterable[object]] = [
        headers,
        [":--", *["--:"] * (len(headers) - 1)],
        *rows,
    ]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    display(Markdown("\n".join(f"| {' | '.join(line)} |" for line in cells)))
