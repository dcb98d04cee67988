"""Grouping of connected components into digits, and of digits into rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from helpers.data.photos import components, strokes
from helpers.data.photos.components import get_sizes, merge_boxes

MIN_HEIGHT_RATIO = 0.4  # to the median height: excludes dots, dashes and small print
MAX_COMPONENTS = 2000


def group_components(foreground: NDArray, noise_level: float) -> NDArray:
    """Return a label image (h, w) with one label per digit, and 0 for background."""
    threshold, intensity = strokes.estimate_levels(foreground, noise_level)
    labels, boxes, scores = strokes.score_components(foreground, threshold)
    sizes, peaks = get_sizes(boxes).max(axis=1), np.zeros(len(boxes), foreground.dtype)
    np.maximum.at(peaks, labels[labels > 0] - 1, foreground[labels > 0])
    is_large = sizes > 0.15 * _compute_median(sizes, scores)
    indices = np.flatnonzero(is_large & (peaks > 0.35 * intensity))
    if len(indices) > MAX_COMPONENTS:
        raise ValueError(
            f"expected at most {MAX_COMPONENTS} connected components, found "
            f"{len(indices)}. Crop the image to a smaller region"
        )
    if len(indices) == 0:
        raise ValueError(strokes.BLANK_IMAGE_MESSAGE)
    groups = _merge_components(labels, boxes, indices, scores)

    group_boxes = np.array([merge_boxes(boxes[group]) for group in groups])
    heights, widths = get_sizes(group_boxes).T
    weights = np.array([scores[group].sum() for group in groups])
    weights *= np.minimum(1, 2 * heights / widths)
    main_index, median_height = weights.argmax(), _compute_median(heights, weights)
    main_width = strokes.measure_stroke_width(np.isin(labels, groups[main_index] + 1))
    digit_labels = np.zeros(len(boxes) + 1, int)  # indexed by component label
    for i, group in enumerate(groups):
        top, left, bottom, right = group_boxes[i]
        mask = np.isin(labels[top:bottom, left:right], group + 1)
        stroke_width = strokes.measure_stroke_width(mask)
        level = np.quantile(foreground[top:bottom, left:right][mask], 0.85)
        min_height = max(MIN_HEIGHT_RATIO * median_height, 2.6 * stroke_width)
        is_digit = heights[i] > min_height and level > 0.4 * intensity
        if components.is_at_border(boxes[group], labels.shape).any():  # be stricter
            is_digit &= heights[i] < 1.5 * median_height and level > 0.6 * intensity
            is_digit &= 0.5 < stroke_width / main_width < 2
            is_digit &= widths[i] > 2 * stroke_width
        if is_digit or i == main_index:
            digit_labels[group + 1] = digit_labels.max() + 1
    return digit_labels[labels]


def _merge_components(
    labels: NDArray, boxes: NDArray, indices: NDArray, scores: NDArray
) -> list[NDArray]:
    """Partition the component `indices` into digits, merging the nearest pairs first."""
    points = {
        i: np.argwhere(labels[top:bottom, left:right] == i + 1)[::2] + (top, left)
        for i, (top, left, bottom, right) in zip(indices, boxes[indices], strict=True)
    }
    sizes = get_sizes(boxes[indices])
    max_gaps = 0.5 * np.maximum.outer(*[sizes.max(axis=1)] * 2)
    is_adjacent = np.triu(components.compute_gaps(boxes[indices]) < max_gaps, 1)
    pairs = sorted(
        (KDTree(points[i]).query(points[j])[0].min(), i, j)
        for i, j in indices[np.argwhere(is_adjacent)]
    )
    # Three or more components of similar height give the digit height of a page. The
    # fragments of a single digit do not.
    height = _compute_median(sizes[:, 0], scores[indices])
    tall_boxes = boxes[indices[sizes[:, 0] > 0.7 * height]]
    h, w = get_sizes(merge_boxes(tall_boxes))
    is_page = len(tall_boxes) > 2 and (w > 1.3 * h or max(h, w) > 3.5 * height)
    mask = np.isin(labels, indices + 1)
    if is_page and height > 4 * strokes.measure_stroke_width(mask):
        spacing = components.compute_spacing(tall_boxes)
    else:
        height = spacing = 0
    groups = {i: [i] for i in indices}
    for gap, i, j in 2 * pairs:  # two passes: larger groups merge across larger gaps
        first, second = groups[i], groups[j]
        box_pair = np.array([merge_boxes(boxes[first]), merge_boxes(boxes[second])])
        if first is not second and _should_merge(box_pair, gap, height, spacing):
            groups.update(dict.fromkeys(first + second, first + second))
    return [np.array(group) for i, group in groups.items() if i == group[0]]


def _should_merge(
    boxes: NDArray, gap: float, digit_height: float, spacing: float
) -> bool:
    """Return whether two groups, with `boxes` (2, 4) and `gap` apart, form one digit.

    `digit_height` and `spacing` are the medians of a page, or 0 for a single digit.
    """
    sizes, (h, w) = get_sizes(boxes), get_sizes(merge_boxes(boxes))
    min_size, max_size = np.sort(sizes.max(axis=1))
    min_height, max_height = np.sort(sizes[:, 0])
    if digit_height and h > max(1.4 * digit_height, 1.15 * max_height):
        return False  # different rows
    short_box, tall_box = boxes[np.argsort(sizes[:, 0])]
    is_beside = short_box[1] >= tall_box[3] or short_box[3] <= tall_box[1]
    is_low = short_box[0] > tall_box[0] + 0.3 * h and min_height < 0.25 * h
    if is_beside and is_low and gap > 0.1 * h:
        return False  # a dash or a full stop
    if gap < 0.35 * min(spacing, digit_height) and w < 1.2 * digit_height:
        return True
    is_large = min_height > 0.45 * digit_height > 0 and min_size > 0.75 * digit_height
    if is_large or min_height > 0.6 * max(h, digit_height):  # each could be a digit
        return gap < 0.13 * h and w < (0.9 if digit_height else 1.25) * h
    max_width = (1.6 if digit_height else 1.9) * max(h, digit_height)
    if w > max(max_width, 1.15 * sizes[:, 1].max()):
        return False
    # The permitted gap grows with the size of the components.
    box_gap = max(0, components.compute_gaps(boxes)[0, 1])
    return (gap + box_gap) / 2 < min(0.6 * min_size, 0.33 * max(max_size, digit_height))


def compute_reading_order(boxes: NDArray) -> tuple[NDArray, NDArray, float]:
    """Return the permutation (n,) that sorts `boxes`, the sorted rows (n,), and the skew."""
    y, x = (boxes[:, :2] + boxes[:, 2:]).T / 2
    height = np.median(get_sizes(boxes)[:, 0])
    # The skew is the median dy/dx from a digit to its nearest neighbour on the right.
    dy, dx = y - y[:, None], x - x[:, None]
    distances = np.where(np.abs(dy) < 0.5 * dx, np.hypot(dx, 2 * dy), np.inf)
    pairs = enumerate(distances.argmin(axis=1))
    slopes = [dy[i, j] / dx[i, j] for i, j in pairs if distances[i, j] < 4 * height]
    skew = float(np.median(slopes or 0))
    y = y - skew * x
    rows: list[list[int]] = []
    for i in np.argsort(x):  # append each digit to the vertically nearest row
        offsets = [abs(y[i] - y[row[-2:]].mean()) for row in rows]
        if rows and min(offsets) < 0.75 * height:
            rows[np.argmin(offsets)].append(i)
        else:
            rows.append([i])
    rows.sort(key=lambda row: y[row].mean())
    row_indices = np.repeat(range(len(rows)), list(map(len, rows)))
    return np.concatenate(rows), row_indices, skew if len(slopes) > 3 else 0


def _compute_median(values: NDArray, weights: NDArray) -> float:
    weights = weights + 1e-9
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
