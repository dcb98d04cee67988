"""Digit detection at low resolution, then extraction of each at full resolution."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from helpers.data.photos import components, grouping, line_removal, splitting, strokes
from helpers.data.photos.background import extract_foreground, has_light_foreground
from helpers.data.photos.components import find_boxes, get_sizes
from helpers.data.photos.image_io import resize_to_array

COARSE_SIZE = 500  # the maximum side of the image in the first pass
FINE_SIZE = 1400  # the same in the second pass, which only small digits need
FINE_DIGIT_SIZE = 45  # the target height of a digit in the second pass
EXTRACTED_SIZE = 100  # the longer side of an extracted digit


class Detection(NamedTuple):
    """The result of `detect_digits`. The last three fields are (h, w)."""

    image: Image.Image  # the searched region, with a dark foreground
    origin: NDArray  # the region's (row, column) on the page
    scale: float  # array pixels per image pixel
    foreground: NDArray
    line_mask: NDArray  # where printed lines were removed
    labels: NDArray  # digit i has label i + 1


def detect_digits(image: Image.Image, check: bool) -> Detection:
    """Locate the glyphs in a greyscale image. With `check`, split and validate them."""
    scale = min(max(EXTRACTED_SIZE, *image.size), COARSE_SIZE) / max(image.size)
    grey = ndimage.gaussian_filter(resize_to_array(image, scale), 0.7)
    if is_inverted := has_light_foreground(grey):
        image, grey = ImageOps.invert(image), 1 - grey
    result = Detection(image, np.zeros(2), scale, *_segment_image(grey, is_inverted))

    boxes = find_boxes(result.labels) / scale
    size = np.median(get_sizes(boxes)[:, 0])
    if size * scale < 0.7 * FINE_DIGIT_SIZE and scale < 1:
        roi = [boxes[:, :2].min(axis=0) - 4 * size, boxes[:, 2:].max(axis=0) + 4 * size]
        top, left, bottom, right = np.clip(roi, 0, image.size[::-1]).round().flat
        crop, origin = image.crop((left, top, right, bottom)), np.array([top, left])
        scale = min(1, FINE_DIGIT_SIZE / size, FINE_SIZE / max(crop.size))
        grey = ndimage.gaussian_filter(resize_to_array(crop, scale), 0.7)
        result = Detection(crop, origin, scale, *_segment_image(grey, False))
    if not check:
        return result
    try:
        return result._replace(labels=splitting.split_and_validate(result.labels))
    except ValueError:
        # A shadow also fails validation, but the image should be reported as blank.
        glyphs = enumerate(find_boxes(result.labels), 1)
        if all(extract_digit(result, label, box) is None for label, box in glyphs):
            raise ValueError(strokes.BLANK_IMAGE_MESSAGE) from None
        raise


def _segment_image(grey: NDArray, is_inverted: bool) -> tuple[NDArray, ...]:
    """Return the `foreground`, `line_mask` and `labels` of a Detection."""
    # A large window suits any stroke width, but includes shadows in the foreground. So
    # use it to measure the width, then repeat with the smallest sufficient window.
    max_window = min(max(grey.shape), COARSE_SIZE) // 3
    main_mask = strokes.find_main_component(*extract_foreground(grey, max_window))
    width = strokes.measure_stroke_width(main_mask)
    window = int(np.clip(5 * width, max_window / 4, max_window))
    contrast, noise_level = extract_foreground(grey, window)
    foreground = line_removal.remove_lines(contrast, noise_level)
    line_mask, peak = foreground < contrast, foreground.max()
    if line_mask.any() and peak < max(0.4 * contrast.max(), 1.5 * noise_level):
        raise ValueError(strokes.BLANK_IMAGE_MESSAGE)  # only the residue of lines
    labels = grouping.group_components(foreground, noise_level)

    mask, boxes = labels > 0, find_boxes(labels)
    threshold, intensity = strokes.estimate_levels(foreground * mask, noise_level)
    level_range = 0.8 * intensity - min(threshold, intensity / 2)
    glyphs = ((foreground - threshold) / level_range).clip(0, 1) * mask
    size, width = get_sizes(boxes).max(), strokes.measure_stroke_width(glyphs)
    # A digit is longer than its stroke width. Be stricter with faint or small glyphs.
    min_ratio = 4 if peak < 2 * noise_level else 3 if size < max_window / 3 else 2.5
    if size < min_ratio * width:
        raise ValueError(strokes.BLANK_IMAGE_MESSAGE)  # only a dot, highlight or shadow
    if size > max_window / 3 and len(boxes) == 1 and _is_solid(mask, size):
        raise ValueError(
            "expected the strokes of a digit, found a solid foreground region. "
            "Crop the image to the inside of the page, or use a thinner pen"
        )
    is_highlight = is_inverted and peak < 0.7 * np.ptp(grey) / grey.max()
    if is_highlight and all(_is_near_border(box, grey.shape) for box in boxes):
        raise ValueError(strokes.BLANK_IMAGE_MESSAGE)  # a highlight beside a shadow
    return foreground, line_mask, labels


def extract_digit(detection: Detection, label: int, box: NDArray) -> NDArray | None:
    """Resample one digit's foreground, in 0..1. Return None for a false positive."""
    image, shape, size = detection.image, detection.labels.shape, get_sizes(box).max()
    is_near_border = _is_near_border(box, shape)
    margin = size * (0.6 if is_near_border else 0.3)  # detection misses border strokes
    corners = np.clip([box[:2] - margin, box[2:] + margin], 0, shape)
    top, left, bottom, right = corners.round().astype(int).flat
    roi, sides = np.s_[top:bottom, left:right], (right - left, bottom - top)
    output_size = [max(2, round(side * EXTRACTED_SIZE / size)) for side in sides]
    inverse_scale = np.divide(image.size, shape[::-1])
    source_box = np.minimum([[left, top], [right, bottom]] * inverse_scale, image.size)
    crop = image.resize(output_size, Image.Resampling.BICUBIC, tuple(source_box.flat))
    grey = ndimage.gaussian_filter(np.asarray(crop, np.float32) / 255, 0.7)

    def resize_array(array: NDArray) -> NDArray:
        source = Image.fromarray(array.astype(np.float32))
        return np.asarray(source.resize(output_size, Image.Resampling.BILINEAR))

    labels, line_mask = detection.labels[roi], detection.line_mask[roi]
    width = strokes.measure_stroke_width(labels == label)
    fraction = 0.5 if is_near_border else np.clip(4 * width / size, 0.25, 0.5)
    window = int(fraction * EXTRACTED_SIZE)
    foreground, noise_level = extract_foreground(grey, window, reflect=is_near_border)
    if line_mask.any():
        inpainting = resize_array(detection.foreground[roi])
        foreground = np.where(resize_array(line_mask) > 0, inpainting, foreground)
    if np.any((labels > 0) & (labels != label)):  # keep only this digit's Voronoi cell
        indices = ndimage.distance_transform_edt(labels == 0, None, False, True)
        foreground = foreground * (resize_array(labels[tuple(indices)] == label) > 0.5)

    mask = resize_array(labels == label) > 0.5
    if np.max(foreground * mask) <= noise_level:
        return None
    threshold, intensity = strokes.estimate_levels(foreground * mask, noise_level)
    # Hysteresis thresholding: keep the components that contain a strong pixel.
    labels, _ = components.label_components(foreground > threshold)
    mask = np.isin(labels, labels[mask & (foreground > 0.4 * intensity)]) & (labels > 0)
    if get_sizes(components.find_box(mask)).max() < EXTRACTED_SIZE / 2:
        return None
    threshold = min(threshold, 0.5 * intensity)
    return ((foreground - threshold) / (0.8 * intensity - threshold)).clip(0, 1) * mask


def _is_solid(mask: NDArray, size: int) -> bool:
    """Return whether `mask` is nearly `size` thick, with at most small holes."""
    if mask.sum() < 0.35 * size**2:
        return False
    filled_mask = ndimage.binary_fill_holes(mask)
    inradius = ndimage.distance_transform_edt(np.pad(filled_mask, 1)).max()
    return bool(inradius > 0.3 * size and mask.sum() > 0.88 * filled_mask.sum())


def _is_near_border(box: NDArray, shape: tuple[int, ...]) -> bool:
    """Return whether `box` (4,) is within 5% of its size from the image border."""
    return bool(min(*box[:2], *(shape - box[2:])) < 0.05 * get_sizes(box).max())
