"""Encoding of stored labels, numeric or text, as zero-based class indices."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from helpers import require


def normalise_label(label: object) -> str:
    """Return the canonical string: 5, 5.0, "05", b"5" and "'5'" all give "5"."""
    label = label.decode("latin-1") if isinstance(label, bytes) else label
    text = str(int(label) if isinstance(label, bool) else label).strip()
    text = re.sub(r"^b?'(.*)'$", r"\1", text)
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text


def normalise_classes(classes: int | Iterable[int | str]) -> tuple[str, ...]:
    """Return the normalised label of each class, given their count or their labels."""
    if not isinstance(classes, Iterable):
        require.check_integer("classes", classes, minimum=2)
        classes = range(classes)
    labels = tuple(map(normalise_label, classes))
    if len(set(labels)) < max(2, len(labels)):
        raise ValueError(f"classes must be 2 or more distinct labels, got {labels}")
    return labels


def encode_labels(
    y: NDArray, classes: tuple[str, ...], line_numbers: list[int] | None
) -> NDArray:
    """Return the index in `classes` of each label in `y` (m,), as int64 (m,)."""
    values = y.tolist()
    labels = {value: normalise_label(value) for value in set(values)}
    unique, class_count = sorted(set(labels.values())), len(classes)
    is_range = classes == tuple(map(str, range(class_count)))
    is_numeric = all(label.isdecimal() for label in unique)
    is_alphabet = not is_numeric and all(len(label) == 1 for label in unique)
    if is_range and is_alphabet and len(unique) == class_count:  # such as A to Z
        classes = tuple(unique)
    index_of = {label: index for index, label in enumerate(classes)}
    indices = np.array([index_of.get(labels.get(value, ""), -1) for value in values])
    if indices.min() >= 0:
        return indices.astype(np.int64)

    remedy = ""
    if is_range and is_numeric:
        low, high = min(map(int, unique)), max(map(int, unique))
        remedy = f"; pass classes={f'range({low}, {high + 1})' if low else high + 1}"
        if low > 0 and high == 10 == class_count:
            remedy += ", or classes=[10, *range(1, 10)] if 10 encodes the digit 0"
    elif is_alphabet or indices.max() < 0:  # not an isolated invalid cell
        remedy = (
            f"; list them in order: classes={unique if len(unique) < 100 else '[...]'}"
        )
    row = int(indices.argmin())
    location = f"line {line_numbers[row]}" if line_numbers else f"row {row}"
    expected = f"integers in 0..{class_count - 1}" if is_range else "listed in classes="
    actual = normalise_label(values[row]) or "an empty value"
    raise ValueError(f"labels must be {expected}, got {actual} in {location}{remedy}")
