"""The result of a gradient check, and its text and HTML tables."""

from dataclasses import dataclass
from html import escape
from math import nan

import numpy as np


@dataclass
class Block:
    """The gradient check's result for one parameter array.

    `error` is the relative error over the `checked` elements. `worst` is the index with
    the largest difference, and `analytic` and `numeric` are the two derivatives there.
    """

    name: str
    shape: tuple[int, ...]
    ok: bool = False
    note: str = ""
    checked: int = 0
    error: float = nan
    worst: tuple[int, ...] = ()
    analytic: float = nan
    numeric: float = nan

    def format_cells(self) -> list[str]:
        """Return this block's table row."""
        verdict = ("ok" if self.ok else "FAILED") + (self.note and f": {self.note}")
        if not self.checked:
            return [self.name, verdict, *["-"] * 5]
        return [
            self.name,
            verdict,
            f"{self.error:.1e}",
            f"{self.checked:,} of {np.prod(self.shape, dtype=int):,}",
            str(list(self.worst)),
            f"{self.analytic:.6g}",
            f"{self.numeric:.6g}",
        ]


@dataclass
class Report:
    """One `Block` per parameter array. It is truthy if all pass, and prints as a table."""

    blocks: list[Block]

    @property
    def ok(self) -> bool:
        """Whether every block passed."""
        return all(block.ok for block in self.blocks)

    @property
    def worst(self) -> Block:
        """The block with the largest error, among the failed blocks if there are any."""
        return max(self.blocks, key=lambda b: (not b.ok, np.nan_to_num(b.error, nan=2)))

    def __bool__(self) -> bool:
        return self.ok

    def _build_table(self) -> tuple[str, list[list[str]]]:
        worst = self.worst
        location = f"{worst.name}{list(worst.worst) if worst.worst else ''}"
        title = "The gradients agree." if self.ok else f"Check failed at {location}."
        header = ["block", "verdict", "relative error", "checked", "worst entry"]
        rows = [
            [*header, "analytic", "numeric"],
            *(b.format_cells() for b in self.blocks),
        ]
        return title, rows

    def __repr__(self) -> str:
        title, rows = self._build_table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([title, *lines])

    def _repr_html_(self) -> str:
        title, (header, *rows) = self._build_table()

        def format_row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(c)}</{tag}>' for c in cells)}</tr>"

        return (
            f'<p><strong>{escape(title)}</strong></p><div class="rd-scroll" tabindex="0">'
            f'<table class="table"><thead>{format_row("th", header)}</thead>'
            f"<tbody>{''.join(format_row('td', row) for row in rows)}</tbody></table></div>"
        )
