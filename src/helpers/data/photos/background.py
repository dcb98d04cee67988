"""Background estimation and subtraction, for greyscale images (h, w) in 0..1."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

MIN_CONTRAST = 0.025  # of foreground, even on a noise-free background


def estimate_background(image: NDArray, window: int, reflect: bool = False) -> NDArray:
    """Remove dark features narrower than `window` by morphological closing.

    Shadows are wider or reach the border, so they remain. Pass `reflect` padding if the
    digit itself may lie along the border.
    """
    radius = window // 2
    padded = np.pad(image, radius, "reflect" if reflect else "edge")
    interior = slice(radius, -radius or None)
    return ndimage.grey_closing(padded, 2 * radius + 1)[interior, interior]


def has_light_foreground(image: NDArray) -> bool:
    """Return whether the foreground is lighter than the background.

    Closing erases dark strokes and opening erases light ones, so the smoother result
    gives the polarity. Edges that survive both, such as a shadow's, cancel out.
    """
    corner_level = np.median(image[np.ix_([0, -1], [0, -1])])
    if corner_level > image.max() - 0.15 * np.ptp(image):
        return False  # no pixel is much lighter than the background
    score = 0.0
    for window in max(image.shape) // np.array([27, 9, 3]) + 2:
        closing = estimate_background(image, window)
        opening = -estimate_background(-image, window)
        contrast = closing - opening
        contrast = (contrast - np.median(contrast[::2, ::2])).clip(0)
        score += np.sum(contrast * (detect_edges(closing) - detect_edges(opening)))
    return bool(score > 0)


def extract_foreground(
    image: NDArray, window: int, reflect: bool = False
) -> tuple[NDArray, float]:
    """Return each pixel's relative contrast with the background, and the noise level."""
    background = estimate_background(image, window, reflect)
    contrast = background - image
    contrast /= np.maximum(background, max(background.max() / 2, 0.1))
    # Two low quantiles estimate the noise's mean and deviation even if half of the pixels
    # are foreground. A range of 0.1 or more indicates a tightly cropped bold digit.
    low, high = np.quantile(contrast[::2, ::2], [0.16, 0.4])
    std = (high - low) / 0.74 if high - low < 0.1 else 0
    return (contrast - (low + std)).clip(0), max(MIN_CONTRAST, 4.5 * float(std))


def detect_edges(image: NDArray) -> NDArray:
    """Return the gradient magnitude (h, w)."""
    dy, dx = np.gradient(image)
    return np.sqrt(dy**2 + dx**2)
