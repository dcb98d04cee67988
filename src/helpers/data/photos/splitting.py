"""Splitting of touching digits, and rejection of glyphs that are not upright digits."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from helpers.data.photos import components, glyph_classifier
from helpers.data.photos.glyph_classifier import FLIPPED, MULTIPLE, NON_DIGIT, ROTATED

# Log odds against an upright digit, tuned on validation digits.
REJECT_THRESHOLD = 3  # a single glyph above this is rejected
SPLIT_THRESHOLD = 2  # a glyph above this for MULTIPLE must be split
ACCEPT_THRESHOLD = -3  # each side of a cut must be below this

CLASS_MESSAGES = {
    ROTATED: "rotated by 90 degrees. Rotate the image upright",
    FLIPPED: "upside down or mirrored. Rotate or flip the image",
    MULTIPLE: "multiple digits that cannot be split. Leave a gap between digits",
    NON_DIGIT: "a non-digit. Crop out letters and other symbols",
}
INVALID_CLASSES = [*CLASS_MESSAGES]
SKIP_CHECK_HINT = "To skip validation, pass check=False"


def split_and_validate(labels: NDArray) -> NDArray:
    """Return `labels` (h, w) with digits that touch at one point labelled separately.

    Raise ValueError for a glyph that is neither an upright digit nor separable.
    """
    labels, boxes = labels.copy(), components.find_boxes(labels)
    regions = enumerate(ndimage.find_objects(labels), 1)
    log_odds = glyph_classifier.predict_log_odds(labels[roi] == i for i, roi in regions)
    # The threshold rises with each glyph: less for FLIPPED, which few digits reveal.
    for class_index, increment in (ROTATED, 3), (FLIPPED, 1):
        votes = log_odds[log_odds.argmax(axis=1) == class_index, class_index]
        if votes.sum() > REJECT_THRESHOLD + increment * (len(boxes) - 1):
            message = CLASS_MESSAGES[class_index]
            raise ValueError(f"the text is classified as {message}. {SKIP_CHECK_HINT}")
    height = np.median(components.get_sizes(boxes)[:, 0]) if len(boxes) > 2 else 0
    threshold = REJECT_THRESHOLD + np.log(len(boxes))  # Bonferroni correction
    # Digits are less likely to touch in widely spaced text.
    is_spaced = height and components.compute_spacing(boxes) > 0.3 * height
    i, split_threshold = 0, threshold if is_spaced else SPLIT_THRESHOLD
    while i < len(boxes):
        top, left, bottom, right = boxes[i]
        mask = labels[top:bottom, left:right] == i + 1
        is_multiple = log_odds[i, MULTIPLE] > split_threshold
        if is_multiple and (cut := _find_best_cut(mask)):
            right_mask, (log_odds[i], right_log_odds) = cut
            labels[top:bottom, left:right][right_mask] = len(boxes) + 1
            boxes = components.find_boxes(labels)
            log_odds = np.vstack([log_odds, right_log_odds])
            continue
        h, w = mask.shape
        if w > 2.2 * max(h, height) or h > 1.9 * height > 0:
            raise ValueError(_format_error(boxes, i, MULTIPLE))
        if is_multiple or _sum_invalid_odds(log_odds[i]) > threshold:
            class_index = INVALID_CLASSES[log_odds[i, INVALID_CLASSES].argmax()]
            raise ValueError(_format_error(boxes, i, class_index))
        i += 1
    return labels


def _format_error(boxes: NDArray, index: int, class_index: int) -> str:
    """Describe the class of glyph `index`, and its position if there are others."""
    subject = "the glyph"
    if len(boxes) > 1:
        start, end = components.merge_boxes(boxes).reshape(2, 2)
        y, x = ((boxes[index, :2] + boxes[index, 2:]) / 2 - start) / (end - start)
        subject += f" at x={x:.0%}, y={y:.0%} of the text"
        # The other glyphs are upright, so rotating the image would not help.
        class_index = MULTIPLE if class_index == MULTIPLE else NON_DIGIT
    message = CLASS_MESSAGES[class_index]
    return f"{subject} is classified as {message}. {SKIP_CHECK_HINT}"


def _sum_invalid_odds(log_odds: NDArray) -> NDArray:
    """Reduce `log_odds` (..., 16) to the log odds of any of INVALID_CLASSES."""
    return np.logaddexp.reduce(log_odds[..., INVALID_CLASSES], axis=-1)


def _find_best_cut(mask: NDArray) -> tuple[NDArray, NDArray] | None:
    """Return the right side of the shortest valid cut, and both sides' log odds (2, 16)."""
    is_wide = mask.shape[1] > 2 * len(mask)  # may contain three or more digits
    for _, right_mask in sorted(_generate_cuts(mask), key=lambda cut: cut[0]):
        log_odds = glyph_classifier.predict_log_odds([mask & ~right_mask, right_mask])
        is_digit = _sum_invalid_odds(log_odds) < ACCEPT_THRESHOLD
        if np.all(is_digit | (is_wide & (log_odds[:, MULTIPLE] > -ACCEPT_THRESHOLD))):
            return right_mask, log_odds
    return None


def _generate_cuts(mask: NDArray) -> Iterator[tuple[int, NDArray]]:
    """Yield the length and right side of the shortest straight cut at each shear.

    A cut may cross only one stroke, and must leave 75% of the height on each side.
    """
    h, (y, x) = len(mask), np.nonzero(mask)
    for shear in 0, 0.2, 0.4, -0.2:
        columns = np.round(x + shear * y).astype(int)
        columns -= columns.min()
        image = np.zeros((h, columns.max() + 1), bool)
        image[y, columns] = True
        run_counts = np.sum(np.diff(image, axis=0, prepend=False) & image, axis=0)
        left_heights = np.logical_or.accumulate(image, axis=1).sum(axis=0)
        right_heights = np.logical_or.accumulate(image[:, ::-1], axis=1).sum(axis=0)
        is_tall = np.minimum(left_heights, right_heights[::-1]) > 0.75 * h
        lengths = np.where(is_tall & (run_counts <= 1), image.sum(axis=0), np.inf)[:-1]
        if lengths.min() < 0.3 * h:
            right_mask = np.zeros_like(mask)
            right_mask[y, x] = columns > lengths.argmin()
            yield lengths.min(), right_mask
