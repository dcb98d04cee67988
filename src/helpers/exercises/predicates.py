"""Comparisons of an answer's result with the expected result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Case = dict[str, Any]  # arguments by name, passed positionally in this order
Arrays = list[NDArray]
Predicate = Callable[[Arrays, Arrays, Case], bool]  # (actual, expected, case)


def are_close(
    actual: Arrays, expected: Arrays, rtol: float = 1e-4, atol: float = 1e-6
) -> bool:
    """Return whether two lists of arrays have equal shapes and values within tolerance."""
    return have_same_shapes(actual, expected) and all(
        np.allclose(a, b, rtol, atol, equal_nan=True)
        for a, b in zip(actual, expected, strict=True)
    )


def have_same_shapes(actual: Arrays, expected: Arrays) -> bool:
    return [a.shape for a in actual] == [b.shape for b in expected]


def has_non_finite(actual: Arrays, *_: object) -> bool:
    """Detect overflow and log(0): return whether `actual` contains NaN or infinity."""
    return not all(np.isfinite(a).all() for a in actual)


def match_non_finite(condition: Callable[[Case], Any]) -> Predicate:
    """Match NaN or infinity on a case that satisfies `condition`."""
    return lambda actual, expected, case: has_non_finite(actual) and condition(case)


def match_transform(transform: Callable[[NDArray], NDArray]) -> Predicate:
    """Match a result in which each array is correct, or would be after `transform`."""
    return lambda actual, expected, case: all(
        are_close([a], [b]) or are_close([transform(a)], [b])
        for a, b in zip(actual, expected, strict=True)
    )
