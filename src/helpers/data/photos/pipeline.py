"""The pipeline from a photo, scan or drawing of digits to images in MNIST's format."""

from collections.abc import Callable
from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from helpers.data.photos import grouping, page_detection, splitting, strokes
from helpers.data.photos.centring import centre_by_mass, fit_in_box
from helpers.data.photos.components import find_boxes, get_sizes
from helpers.data.photos.detection import detect_digits, extract_digit
from helpers.data.photos.image_io import Source, load_greyscale, resize_to_array

Centring = Callable[[NDArray], NDArray]  # a digit of at most (20, 20) -> (28, 28)
MAX_PHOTO_SIZE = 900  # the longer side of Page.photo


class Page(NamedTuple):
    """The n digits detected in an image, in reading order."""

    photo: NDArray  # (h, w) in 0..1, where white is 1
    boxes: NDArray  # (n, 4): top, left, bottom and right, in the pixels of `photo`
    rows: NDArray  # (n,): the index of each digit's text row
    images: NDArray  # (n, 784) float32, in MNIST's format


def digit_from_image(
    path: Source, *, centre: Centring = centre_by_mass, check: bool = True
) -> NDArray:
    """Convert an image of one digit to MNIST's format, float32 (784,).

    `path` is a path or a binary file. Raise ValueError if the file is not an image or
    does not contain exactly one glyph. With `check`, also raise it if the glyph is not
    an upright digit: pass `check=False` for letters.
    """
    return _run_pipeline(path, centre, check, is_single=True)[0].images[0]


def digits_from_image(
    path: Source, *, centre: Centring = centre_by_mass, check: bool = True
) -> NDArray:
    """Return every digit in an image as float32 (n, 784), in reading order."""
    return find_digits(path, centre=centre, check=check).images


def find_digits(
    path: Source, *, centre: Centring = centre_by_mass, check: bool = True
) -> Page:
    """Return every digit in an image, with its bounding box and row index."""
    return _run_pipeline(path, centre, check, is_single=False)[0]


def stages(
    path: Source, *, centre: Centring = centre_by_mass, check: bool = True
) -> dict[str, NDArray]:
    """Return the output of each stage of `digit_from_image` by title, as (h, w) in 0..1.

    The first is the input, in which white is 1. In the other five, foreground is 1.
    """
    return _run_pipeline(path, centre, check, is_single=True)[1]


def _run_pipeline(
    path: Source, centre: Centring, check: bool, is_single: bool
) -> tuple[Page, dict[str, NDArray]]:
    """Return the page, and the stages of its last digit."""
    is_path = isinstance(path, str | PathLike)
    name = path if is_path else getattr(path, "name", "the file")
    try:
        source_image = load_greyscale(path)
        page_image, matrix = page_detection.crop_to_page(source_image)
        detection = detect_digits(page_image, check)
        boxes = find_boxes(detection.labels)
        crops = [extract_digit(detection, i + 1, box) for i, box in enumerate(boxes)]
        digits = [crop for crop in crops if crop is not None]
        if not digits:
            raise ValueError(strokes.BLANK_IMAGE_MESSAGE)
        if is_single and len(digits) > 1:
            raise ValueError(
                f"expected 1 digit, found {len(digits)}. Use data.digits_from_image, "
                "or crop the image to one digit"
            )
    except ValueError as error:
        raise ValueError(f"Cannot read {name}: {error}") from None

    boxes = boxes[[crop is not None for crop in crops]]
    order, rows, skew = grouping.compute_reading_order(boxes)
    images = []
    for digit in (digits[i] for i in order):
        if abs(skew) > 0.1:
            angle = np.degrees(np.arctan(skew))
            digit = ndimage.rotate(digit, angle, order=1).clip(0, 1)
        dilated_digit = strokes.dilate_strokes(digit)
        box = fit_in_box(dilated_digit)
        box /= box.max()
        image = np.asarray(centre(box), np.float32)
        if image.shape != (28, 28):
            raise ValueError(f"centre must return shape (28, 28), got {image.shape}")
        images.append(image.ravel())

    scale = min(1, MAX_PHOTO_SIZE / max(source_image.size))
    photo = resize_to_array(source_image, scale)
    # Map the four corners of each box to page coordinates, then to photo coordinates.
    corners = boxes[order][:, [[0, 1], [0, 3], [2, 1], [2, 3]]]
    corners = corners / detection.scale + detection.origin
    corners = scale * (corners[..., ::-1] @ matrix[:, :2].T + matrix[:, 2])[..., ::-1]
    corners = corners.clip(0, photo.shape)
    boxes = np.c_[np.floor(corners.min(axis=1)), np.ceil(corners.max(axis=1))]
    if check and _is_clipped(boxes, photo.shape):
        raise ValueError(
            f"Cannot read {name}: the digits are clipped by the image border. Retake the "
            f"photo with a margin on all sides. {splitting.SKIP_CHECK_HINT}"
        )
    return Page(photo, boxes.astype(int), rows, np.array(images)), {
        "Photo": photo,
        "Paper removed": detection.foreground / detection.foreground.max(),
        "Digit found": digit,
        "Strokes thickened": dilated_digit,
        "Fitted into 20x20": box,
        "Centred by mass": image,
    }


def _is_clipped(boxes: NDArray, shape: tuple[int, ...]) -> bool:
    """Return whether multiple `boxes` reach one image border but not all the others."""
    margins = np.r_[boxes[:, :2].min(axis=0), shape - boxes[:, 2:].max(axis=0)]
    margins = margins / np.median(get_sizes(boxes)[:, 0])
    # The tolerance is needed because detection loses the last pixels of a clipped stroke.
    return bool(len(boxes) > 1 and margins.min() < 0.08 and margins.max() > 0.5)
