"""CSV files with one image per row, as Kaggle, pandas and spreadsheets write them."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from helpers.data.readers import columns, streams
from helpers.data.readers.records import RawDataset, ReadOptions

MIN_COLUMNS = 16  # a 4x4 image
MAX_LINE_LENGTH = 1 << 22
MAX_LINES = 3 * streams.MAX_IMAGES  # allows for blank lines
LINES_PER_CHUNK = 200

Line = tuple[int, str]  # line number and text


def read_csv(file: IO[bytes], options: ReadOptions) -> RawDataset:
    """Read the pixel columns and the label column, if there is one."""
    lines = _read_lines(io.TextIOWrapper(file, "utf-8-sig", errors="replace"))
    header, first_row, delimiter = _read_preamble(lines)
    cells = _split_cells(header.removeprefix("# ") or first_row[1], delimiter)
    names = cells if header else _generate_column_names(cells)
    pixel_columns, label_column = columns.select_columns(names, options.labels)
    other_columns = {*range(len(names))} - {*pixel_columns}
    parsers: dict = dict.fromkeys(other_columns, lambda cell: 0)
    if not header and not cells[0]:  # either an empty column or a missing first label
        parsers[0] = lambda cell: None if cell.strip() else 0
    label_ids: dict[str, int] = {}  # represent text labels in the numeric table
    if label_column is not None:
        parsers[label_column] = lambda cell: label_ids.setdefault(cell, len(label_ids))

    # Skip repeated headers, and comments (a row may also start with "#", as in "#N/A").
    rows = (row for row in chain([first_row], lines) if row[1] != header)
    rows = (row for row in rows if row[1][0] != "#" or len(row[1]) > len(names))
    pixel_chunks, row_label_ids, line_numbers = [], [], []
    while chunk := list(islice(rows, LINES_PER_CHUNK)):
        table = _parse_rows(chunk, delimiter, len(names), parsers)
        pixel_chunks.append(table.take(pixel_columns, axis=1))
        row_label_ids += table[:, label_column or 0].astype(int).tolist()
        line_numbers += [line_number for line_number, _ in chunk]
        streams.check_size((len(line_numbers), len(names)), table.itemsize)
    X = np.concatenate(pixel_chunks)
    y = None if label_column is None else np.array([*label_ids], object)[row_label_ids]
    if not options.axis:
        X, y = columns.split_unnamed_columns(X, y, options.labels)
    if len(X) == 1 and X.size != 784 and not header and options.axis is None:
        raise ValueError(
            f"only 1 row, of {X.size} pixels: may be truncated; if not, pass axis=0"
        )
    axis = 0 if y is not None or any(map(str.isalpha, header)) else None
    return RawDataset(X, y, axis=axis, line_numbers=line_numbers)


def _read_lines(file: IO[str]) -> Iterator[Line]:
    """Yield each line that has a non-empty cell, without its trailing delimiters."""
    lines = iter(lambda: file.readline(MAX_LINE_LENGTH), "")
    for line_number, line in enumerate(lines, 1):
        if len(line) == MAX_LINE_LENGTH or line_number > MAX_LINES:
            raise ValueError(
                f"line {line_number} exceeds the limit of {MAX_LINE_LENGTH:,} characters "
                f"or {MAX_LINES:,} lines; use a subset"
            )
        if (line := line.rstrip(",;| \t\n\x1a")).lstrip(',;| \t"'):
            yield line_number, line


def _read_preamble(lines: Iterator[Line]) -> tuple[str, Line, str]:
    """Skip title lines. Return the header (or ""), the first data row and the delimiter."""
    header = ""
    for line_number, line in islice(lines, 1000):
        delimiters = (char for char in ";\t|," if line.count(char) >= MIN_COLUMNS - 1)
        delimiter = next(delimiters, " ")
        cells = [*filter(None, _split_cells(line.removeprefix("# "), delimiter))]
        if len(cells) < MIN_COLUMNS:
            if not line.strip("0123456789.,; \t") and sum(map(line.count, ",;\t")) > 2:
                break  # a truncated data row, not a title
        elif not _is_header(cells):
            return header, (line_number, line), delimiter
        elif delimiter != " " or len(cells) > 60:  # otherwise a long title
            header = line
    raise ValueError(f"expected CSV rows of >= {MIN_COLUMNS} pixels, got other text")


def _is_header(cells: list[str]) -> bool:
    # pandas names columns 0, 1, 2, or 0, 0.1, 0.2 if it used a data row as the header.
    integers = [int(cell) for cell in cells if cell.isdecimal()]
    is_range = len(integers) > len(cells) / 2 and (np.diff(integers) == 1).all()
    is_text = sum(_parse_number(cell) is None for cell in cells) > len(cells) / 2
    return bool(is_range or is_text or {"0.1", "0.10", "0.11"} <= set(cells))


def _generate_column_names(cells: list[str]) -> list[str]:
    """Name the columns of a headerless table. Text at either end of a row is a label."""
    start = next(i for i, cell in enumerate(cells) if cell)
    names = [""] * start + [str(i) for i in range(start, len(cells))]
    for i in start, -1:
        names[i] = "label" if _parse_number(cells[i]) is None else names[i]
    return names


def _parse_rows(rows: list[Line], delimiter: str, width: int, parsers: dict) -> NDArray:
    """Parse rows into numbers (len(rows), width). `parsers` handle non-pixel columns."""
    lines = [line if delimiter == "," else line.replace(",", ".") for _, line in rows]
    dialect: dict = dict(delimiter=delimiter.strip(" ") or None, quotechar='"', ndmin=2)
    for dtype in np.uint8, np.float32:  # uint8 is faster and smaller
        # NumPy < 2.3 only warns when it truncates 0.5 to an integer.
        with suppress(ValueError), warnings.catch_warnings(action="error"):
            table = np.loadtxt(lines, dtype, None, converters=parsers, **dialect)
            if table.shape == (len(lines), width) and np.isfinite(table).all():
                return table
    values = []  # slow path: parses quoted decimal commas, and locates errors
    for line_number, line in rows:
        location = f"line {line_number}"
        if len(cells := _split_cells(line, delimiter)) != width:
            cause = "truncated row" if len(cells) < width else "overlong row"
            raise ValueError(
                f"{location}: {cause}: expected {width} cells, got {len(cells)}"
            )
        for i, cell in enumerate(cells):
            values.append(parsers.get(i, _parse_number)(cell))
            if values[-1] is None:
                expected = "an empty cell" if i in parsers else "a finite number"
                raise ValueError(
                    f"{location}, column {i + 1}: expected {expected}, got {cell[:20]!r}"
                )
    return np.array(values, np.float32).reshape(-1, width)


def _split_cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _parse_number(cell: str) -> float | None:
    """Return the value of `cell` if it is finite in float32, else None."""
    with suppress(ValueError):
        value = float(cell.replace(",", "."))
        return value if abs(value) < 1e38 else None
    return None
