"""Removal of printed lines: ruling, grids, the boxes of forms and the axes of plots."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from helpers.data.photos import components, strokes

SLOPES = np.linspace(-0.36, 0.36, 73)  # ±20 degrees
MIN_LENGTH = 20  # pixels
STROKE_RATIO = 1.5  # a pixel above this multiple of a line's intensity is a stroke


class Line(NamedTuple):
    """A near-horizontal line. Vertical lines use transposed coordinates."""

    x: NDArray  # (length,): column indices
    y: NDArray  # (length,): the row coordinate at each column
    width: float
    intensity: float


def remove_lines(foreground: NDArray, noise_level: float) -> NDArray:
    """Return `foreground` (h, w) without printed lines, preserving strokes that cross them.

    A line is printed if it is too long for a stroke, or belongs to a box around a glyph.
    """
    horizontal = _detect_lines(foreground, noise_level)
    vertical = _detect_lines(foreground.T, noise_level)
    if not horizontal and not vertical:
        return foreground
    h, w = foreground.shape
    residual = _inpaint_lines(foreground, horizontal, vertical)
    glyph_mask = residual > max(noise_level, 0.3 * residual.max())
    printed_rows, printed_columns = _find_box_lines(horizontal, vertical, glyph_mask)
    rulings = [line for line in horizontal if _is_ruling(line, h, w)]
    is_grid = sum(_is_ruling(line, w, h) for line in vertical) > 1
    is_thin = w > h and any(line.width < w / 40 for line in rulings)
    if rulings and (len(rulings) > 1 or is_grid or is_thin):
        max_intensity = STROKE_RATIO * max(line.intensity for line in rulings)
        printed_rows += _select_spanning_lines(horizontal, h, w, max_intensity)
        printed_columns += _select_spanning_lines(vertical, w, h, max_intensity)

    # A stroke's or a line's weight is its width times its intensity.
    residual = _inpaint_lines(foreground, horizontal, printed_columns)
    glyph_height, stroke_weight = 0, 0.0
    if residual.max() > max(noise_level, 0.3 * foreground.max()):
        mask = strokes.find_main_component(residual, noise_level)
        glyph_height = components.get_sizes(components.find_box(mask))[0]
        stroke_weight = strokes.measure_stroke_width(mask) * residual[mask].mean()

    def is_too_long(line: Line) -> bool:
        """Apply a length limit that is lower for lines lighter than the strokes."""
        weight = line.width * line.intensity
        max_ratio = 1.2 if weight < 0.6 * stroke_weight else 2.2
        if weight < 0.3 * stroke_weight and len(line.x) > h / 3:  # a plot's axis
            max_ratio = 0.9
        return len(line.x) > max(max_ratio * glyph_height, 18 * line.width)

    printed_rows += filter(is_too_long, horizontal)
    if not printed_rows:
        return foreground
    printed_columns += filter(is_too_long, vertical)
    result = _inpaint_lines(foreground, printed_rows, printed_columns)
    # A narrow component with the height of a plot's axis is its colour bar.
    axis_height = max((len(line.x) for line in printed_columns), default=0)
    if axis_height > h / 3:
        threshold = max(noise_level, 0.1 * foreground.max())
        labels, boxes = components.label_components(foreground > threshold)
        heights, widths = components.get_sizes(boxes).T
        is_bar = abs(heights - axis_height) < 0.05 * axis_height
        is_bar &= heights > 5 * widths
        result[np.append(False, is_bar)[labels]] = 0
    return result


def _is_ruling(line: Line, h: int, w: int) -> bool:
    """Return whether `line` is thin and spans the image, other than along its border."""
    is_interior = 0.04 < line.y.mean() / h < 0.96
    return len(line.x) > 0.95 * w and is_interior and line.width < 1 + w / 25


def _select_spanning_lines(
    lines: list[Line], h: int, w: int, limit: float
) -> list[Line]:
    """Return the `lines` with intensity below `limit` and both ends at the border."""

    def is_spanning(line: Line) -> bool:
        x, y = line.x[[0, -1]] / w, line.y[[0, -1]] / h
        return np.min([x, 1 - x, y, 1 - y], axis=0).max() < 0.04

    return [line for line in filter(is_spanning, lines) if line.intensity < limit]


def _detect_lines(image: NDArray, noise_level: float) -> list[Line]:
    """Detect thin, near-horizontal lines by a Hough transform of the ridge pixels."""
    h, w = image.shape
    mask = image > 0.6 * noise_level
    is_ridge = (image >= np.roll(image, 1, 0)) & (image > np.roll(image, -1, 0))
    y, x = np.nonzero(mask & is_ridge)
    mask |= np.roll(mask, 1, 0) | np.roll(mask, -1, 0)  # vertical dilation
    window = y[:, None], (x[:, None] + np.arange(-4, 5)).clip(0, w - 1)
    is_flat = mask[window].all(axis=1)
    is_flat &= image[window].min(axis=1) > 0.15 * image[y, x]
    y, x = y[is_flat], x[is_flat]
    # The accumulator has a bin for each slope and each two pixels of intercept.
    bins = ((y - np.outer(SLOPES, x) + w) / 2).astype(int)
    bins += (h + w) * np.arange(len(SLOPES))[:, None]
    votes = np.bincount(bins.ravel(), minlength=1)
    lines = []
    for _ in range(200):
        peak_bin = int(votes.argmax())
        if votes[peak_bin] < max(0.6 * MIN_LENGTH, w / 25):
            break
        inliers = is_in_bin = bins[peak_bin // (h + w)] == peak_bin
        if np.ptp(x[inliers]) > MIN_LENGTH / 2:
            for _ in range(4):  # fit a parabola to a long line, since pages curve
                powers = np.vander(np.arange(w) / w, 3 if inliers.sum() > w / 5 else 2)
                curve = powers @ np.linalg.lstsq(powers[x[inliers]], y[inliers])[0]
                inliers = is_in_bin | (np.abs(y - curve[x]) < 1.5)
            lines += _find_segments(image, mask, curve, x[inliers])
        np.subtract.at(votes, bins[:, inliers].ravel(), 1)
        x, y, bins = x[~inliers], y[~inliers], bins[:, ~inliers]
    return lines


def _find_segments(
    image: NDArray, mask: NDArray, curve: NDArray, ridge_x: NDArray
) -> list[Line]:
    """Return the runs of `curve` (w,) in `mask` that have half their columns in `ridge_x`."""
    h, w = image.shape
    rows = curve.round().astype(int)
    is_in_mask = mask[rows.clip(0, h - 1), np.arange(w)] & (rows >= 0) & (rows < h)
    lines = []
    for (run,) in ndimage.find_objects(ndimage.label(is_in_mask)[0]):
        x = np.arange(w)[run]
        ridge_count = np.sum((ridge_x >= x[0]) & (ridge_x <= x[-1]))
        if len(x) < MIN_LENGTH or ridge_count < len(x) / 2:
            continue
        band = image[(rows[x] + np.arange(-8, 9)[:, None]).clip(0, h - 1), x]
        profile = np.quantile(band, 0.4, axis=1)  # a low quantile ignores strokes
        intensity = profile[7:10].max()
        peak_labels = ndimage.label(profile > intensity / 2)[0]  # one per nearby line
        width = np.sum(peak_labels == peak_labels[7:10].max())
        if width < min(12, len(x) / 9):
            lines.append(Line(x, curve[x], width, intensity))
    return lines


def _is_junction(row: Line, column: Line) -> bool:
    """Return whether a horizontal and a vertical line are similar and intersect."""
    x = column.y[np.clip(int(row.y.mean()) - column.x[0], 0, len(column.x) - 1)]
    y = row.y[np.clip(int(x) - row.x[0], 0, len(row.x) - 1)]
    return (
        0.5 < row.width * row.intensity / (column.width * column.intensity) < 2
        and 1 / STROKE_RATIO < row.intensity / column.intensity < STROKE_RATIO
        and row.x[0] - 4 < x < row.x[-1] + 4
        and column.x[0] - 4 < y < column.x[-1] + 4
    )


def _find_box_lines(
    rows: list[Line], columns: list[Line], glyph_mask: NDArray
) -> tuple[list[Line], list[Line]]:
    """Return the horizontal and vertical lines of boxes, if any box contains a glyph."""
    if min(len(rows), len(columns)) < 2:
        return [], []
    junctions = np.array([[_is_junction(a, b) for b in columns] for a in rows])
    for _ in range(2):  # each side of a box intersects two others
        junctions &= (junctions.sum(axis=0) > 1) & (junctions.sum(axis=1) > 1)[:, None]
    rows = list(compress(rows, junctions.any(axis=1)))
    columns = list(compress(columns, junctions.any(axis=0)))
    grid = np.zeros(glyph_mask.shape, np.float32)
    for lines, view in (rows, grid), (columns, grid.T):
        for line in lines:
            view[line.y.round().astype(int).clip(0, len(view) - 1), line.x] = 1
    _, cells = components.label_components(ndimage.maximum_filter(grid, 9) == 0)
    for top, left, bottom, right in cells[~components.is_at_border(cells, grid.shape)]:
        margin = min(bottom - top, right - left) // 5  # excludes a square 0's corners
        interior = glyph_mask[top:bottom, left + margin : right - margin]
        if interior.any(axis=1).sum() > max(4, 0.3 * min(bottom - top, 200)):
            return rows, columns
    return [], []


def _inpaint_lines(image: NDArray, rows: list[Line], columns: list[Line]) -> NDArray:
    """Interpolate across each line, except at pixels much more intense than it."""
    result = image.copy()
    for lines, view in 2 * [(rows, result), (columns, result.T)]:
        for line in lines:
            radius = int(0.75 * line.width + 2.25)
            y = line.y.round().astype(int) + np.arange(-radius, radius + 1)[:, None]
            y = y.clip(0, len(view) - 1)
            band = view[y, line.x]
            fill = np.minimum(band, np.linspace(band[0], band[-1], len(band)))
            view[y, line.x] = np.where(band > STROKE_RATIO * line.intensity, band, fill)
    return result
