"""Assignment of a table's columns to pixels, labels and the row index."""

import re
from collections import Counter
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from helpers.data.readers.selection import build_ambiguous_labels_error, resolve_name

LABEL_NAME = r"(?i)(true.?|class.?)?labels?|class|digit|target|category|y"
INDEX_NAME = r"(?i)|#|(image|img|row)?[ _]?(id|index|idx)|row|no\.?|unnamed: \d+"


def select_columns(names: list[str], labels: object) -> tuple[list[int], int | None]:
    """Return the pixel columns in row-major order, and the label column if it is named."""
    columns = range(len(names))
    label_columns = [i for i in columns if re.fullmatch(LABEL_NAME, names[i])]
    others = {i for i in columns if not re.fullmatch(INDEX_NAME, names[i])}
    others -= {*label_columns}
    if type(labels) is int and -len(names) <= labels < len(names):
        label_columns = [columns[labels]]
    elif labels is not None and labels is not False:
        label_columns = [names.index(resolve_name("labels", labels, names))]
    pixel_columns = sorted(others - {*label_columns})
    # Pixel names differ only in their numbers, as in pixel0, pixel1 or 1x1, 1x2.
    templates = [re.sub(r"\d+(\.\d+)?", "0", name.lower()) for name in names]
    [(template, count)] = Counter(templates).most_common(1)
    if count > len(names) / 2:
        pixel_columns = [i for i in pixel_columns if templates[i] == template]
        if not any(re.search(r"\d\.\d", name) for name in names):
            pixel_columns.sort(key=lambda i: [*map(int, re.findall(r"\d+", names[i]))])
    candidates = label_columns or sorted(others - {*pixel_columns})
    if labels is None and candidates and len(label_columns) != 1:
        raise build_ambiguous_labels_error([names[i] for i in candidates])
    return pixel_columns, label_columns[0] if label_columns else None


def split_unnamed_columns(
    table: NDArray, y: NDArray | None, labels: object
) -> tuple[NDArray, NDArray | None]:
    """Return the pixels and labels of `table`. `y` is its named label column, if any."""
    row_count, column_count = table.shape
    extra_count = column_count - isqrt(column_count) ** 2
    if extra_count == (2 if y is None else 1) and len({*table[:, 0]}) == row_count > 1:
        return split_unnamed_columns(table[:, 1:], y, labels)  # drop the row index
    if extra_count > 1 or y is not None:
        return table, y
    is_index = row_count > 1 and (np.diff(table[:, 0].astype(float)) == 1).all()
    # Column 1 is a background pixel in every layout. The label is the end that differs.
    is_background = np.mean(table[:, [0, -2, -1]] == table[:, [1]], axis=0) >= 0.8
    if extra_count == 0:
        has_labels = is_background.tolist() == [False, True, True] and row_count > 2
        if has_labels and labels is None:
            raise ValueError(
                f"expected {column_count + 1} columns if column 0 holds labels, got "
                f"{column_count}; add the missing pixel column, or pass labels=False"
            )
        return table, None
    match is_background.tolist():
        case _ if is_index and labels is False:
            return table[:, 1:], None
        case [False, _, True] if not is_index:
            table, y = table[:, 1:], table[:, 0]
        case [True, True, False]:
            table, y = table[:, :-1], table[:, -1]
    if y is None or (labels is None and len({*y}) == 1 < row_count):
        raise ValueError(
            f"ambiguous label column among {column_count} unnamed columns; pass labels=0 "
            "(first), labels=-1 (last) or labels=False (a row index or a constant)"
        )
    return table, y
