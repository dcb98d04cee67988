"""Stroke salience, intensity and width, for foreground arrays (h, w)."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from helpers.data.photos import components
from helpers.data.photos.background import detect_edges

MNIST_STROKE_WIDTH = 0.125  # as a fraction of the digit's longer side
BLANK_IMAGE_MESSAGE = (
    "blank image: expected a digit, found no stroke that contrasts with the background. "
    "Use a darker pen, or take the photo from closer"
)


def score_components(foreground: NDArray, threshold: float) -> tuple[NDArray, ...]:
    """Return the labels, boxes and salience (n,) of the components above `threshold`."""
    labels, boxes = components.label_components(mask := foreground > threshold)
    if len(boxes) == 0:
        raise ValueError(BLANK_IMAGE_MESSAGE)
    # Strokes are long and, unlike shadows, have sharp edges.
    weights = foreground * detect_edges(foreground)
    scores = np.bincount(labels[mask], weights[mask])[1:]
    scores *= np.sqrt(components.get_sizes(boxes).max(axis=1))
    # A component at the border is probably a table, a finger or a book's binding.
    scores[components.is_at_border(boxes, mask.shape)] /= 10
    return labels, boxes, scores


def find_main_component(foreground: NDArray, noise_level: float) -> NDArray:
    """Return the mask of the most salient component, thresholded at half its peak."""
    labels, _, scores = score_components(foreground, noise_level)
    mask = labels == scores.argmax() + 1
    return mask & (foreground >= np.quantile(foreground[mask], 0.995) / 2)


def estimate_levels(foreground: NDArray, noise_level: float) -> tuple[float, float]:
    """Return the foreground threshold and the typical intensity of a stroke."""
    mask = find_main_component(foreground, noise_level)
    intensity = float(np.quantile(foreground[mask], 0.85))
    return max(min(noise_level, 0.9 * intensity), 0.25 * intensity), intensity


def measure_stroke_width(image: NDArray) -> float:
    """Return the mean stroke width in pixels: twice the area over the perimeter."""
    return float(2 * image.sum() / detect_edges(np.pad(np.float32(image), 2)).sum())


def dilate_strokes(image: NDArray, width: float = MNIST_STROKE_WIDTH) -> NDArray:
    """Dilate thin strokes to `width` times the glyph's size, to survive downsampling."""
    size = components.get_sizes(components.find_box(image)).max()
    radius = (width * size - measure_stroke_width(image)) / (2 - 2 * width)
    if radius < 0.01 * size:
        return image
    image = np.pad(image, int(radius) + 2)
    distance = ndimage.distance_transform_edt(image < 0.4)
    return np.maximum(image, (radius + 1 - distance).clip(0, 1))
