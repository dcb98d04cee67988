"""Synthetic photos of MNIST digits, with the degradations of real ones."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import ExifTags, Image
from scipy import ndimage

from helpers import require
from helpers.data.digits import squares

STYLES = (
    "grey paper",
    "noisy paper",
    "uneven light",
    "faint pencil",
    "light on dark",
    "transparent",
    "EXIF rotation",
    "12 megapixels",
    "thin pen",
    "stray specks",
    "broken strokes",
)


def dress(image: NDArray, style: str, rng: Generator) -> bytes:
    """Render `image` (784,) as a photo in one of `STYLES`, and return the encoded file.

    The digit's size, position and contrast and the background are sampled from `rng`.
    The format is PNG for the style "transparent", and otherwise JPEG.
    """
    require.check_choice("style", style, STYLES)
    digit = squares(require.check_images("image", np.reshape(image, (1, -1))))[0]
    side = int(rng.integers(120, 200))
    if style == "thin pen":
        digit = thin_strokes(digit, side, rng)
    else:
        digit = upscale_digit(digit, side)
    if style == "broken strokes":
        digit *= np.abs(_sample_ramp(digit.shape, rng)) > rng.uniform(0.015, 0.03)
    top, left = rng.integers(0, (240 - side, 320 - side))
    foreground = np.pad(digit, ((top, 240 - side - top), (left, 320 - side - left)))
    if style == "stray specks":
        foreground = np.maximum(foreground, _sample_specks(foreground.shape, rng))

    file = BytesIO()
    if style == "transparent":
        rgba = np.dstack([np.zeros((*foreground.shape, 3)), foreground])
        Image.fromarray(_convert_to_uint8(rgba)).save(file, "PNG")
        return file.getvalue()
    level = rng.uniform(0.55, 0.85)
    if style == "12 megapixels":
        photo = Image.fromarray(_render_large_photo(foreground, level, rng))
    else:
        photo = Image.fromarray(_render_photo(foreground, level, style, rng))
    exif = Image.Exif()
    if style == "EXIF rotation":  # rotate the pixels, and set the tag that undoes it
        rotations = (90, 6), (180, 3), (270, 8)
        angle, exif[ExifTags.Base.Orientation] = rotations[rng.integers(3)]
        photo = photo.rotate(angle, expand=True)
    photo.convert("RGB").save(file, "JPEG", quality=85, exif=exif)
    return file.getvalue()


def dress_page(rows: Sequence[NDArray], rng: Generator) -> bytes:
    """Render a skewed page of digits on a table, and return the encoded JPEG file.

    `rows` has an array (k, 784) for each text row.
    """
    require.check_integer("len(rows)", len(rows))
    rows = [squares(require.check_images(f"rows[{i}]", X)) for i, X in enumerate(rows)]
    pitch = 96  # pixels per digit
    h, w = pitch * (len(rows) + 1), pitch * (max(map(len, rows)) + 1)
    foreground = np.zeros((h, w))
    for i, row in enumerate(rows):
        for j, digit in enumerate(row):
            side = int(rng.integers(72, 84))
            y, x = pitch * np.array([i, j]) + pitch // 2 + rng.integers(0, 12, 2)
            foreground[y : y + side, x : x + side] = upscale_digit(digit, side)
    grey = rng.uniform(0.8, 0.9) * (1 - 0.8 * foreground)
    page = Image.fromarray(_convert_to_uint8(grey)).convert("LA")
    page = page.rotate(rng.uniform(-6, 6), Image.Resampling.BILINEAR, True)

    margin = min(h, w) // 10
    shape = page.height + 2 * margin, page.width + 2 * margin
    texture = _convert_to_uint8(rng.uniform(0.2, 0.35, (shape[0] // 8, 6)))
    photo = Image.fromarray(texture).resize(shape[::-1], Image.Resampling.BICUBIC)
    photo.paste(page, (margin, margin), page)
    grey = np.asarray(photo) / 255 * (0.92 + 0.15 * _sample_ramp(shape, rng))
    grey += 0.01 * rng.standard_normal(shape)
    Image.fromarray(_convert_to_uint8(grey)).save(file := BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def _render_photo(
    foreground: NDArray, level: float, style: str, rng: Generator
) -> NDArray:
    """Composite `foreground` onto a noisy background of grey `level`, as uint8."""
    shape, contrast, noise_std = foreground.shape, rng.uniform(0.7, 0.9), 0.01
    if style == "faint pencil":  # low contrast, with multiplicative noise
        contrast = rng.uniform(0.15, 0.25)
        foreground = foreground * rng.uniform(0.4, 1, shape)
    elif style == "noisy paper":
        noise_std = rng.uniform(0.05, 0.1)
    grey = level * (1 - contrast * foreground)
    if style == "uneven light":  # an illumination gradient and a soft shadow
        edge = _sample_ramp(shape, rng) - rng.uniform(-0.3, 0.3)
        edge /= rng.uniform(0.01, 0.1)
        grey *= (0.8 + 0.5 * _sample_ramp(shape, rng)) * (0.85 + 0.15 * np.tanh(edge))
    elif style == "light on dark":
        grey = 1 - grey
    return _convert_to_uint8(grey + noise_std * rng.standard_normal(shape))


def _render_large_photo(foreground: NDArray, level: float, rng: Generator) -> NDArray:
    """Composite `foreground` into a corner of an unevenly lit uint8 image (3000, 4000)."""
    illumination = level * np.linspace(0.7, 1, 4000)[:: rng.choice([-1, 1])]
    tile = _convert_to_uint8(illumination + 0.01 * rng.standard_normal((50, 4000)))
    (h, w), gap, photo = foreground.shape, rng.integers(0, 200), np.tile(tile, (60, 1))
    top, left = rng.choice([gap, 3000 - h - gap]), rng.choice([gap, 4000 - w - gap])
    region = photo[top : top + h, left : left + w]
    region[:] = region * (1 - rng.uniform(0.7, 0.9) * foreground)
    return photo


def upscale_digit(digit: NDArray, side: int) -> NDArray:
    """Resize `digit` to (side, side), and sharpen its edges."""
    image = Image.fromarray(digit).resize((side, side), Image.Resampling.BICUBIC)
    return (2.5 * np.asarray(image) - 0.6).clip(0, 1)


def thin_strokes(digit: NDArray, side: int, rng: Generator) -> NDArray:
    """Resize `digit` to (side, side), and redraw its skeleton about two pixels wide."""
    # Zhang-Suen thinning. The eight neighbours, clockwise from north, are the bits of an
    # index into a lookup table of the pixels that can be removed.
    kernel = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.uint8)
    neighbours = (np.arange(256) >> np.arange(8)[:, None]) & 1
    north, east, south, west = neighbours[::2]
    is_removable = np.isin(neighbours.sum(axis=0), [3, 4, 5, 6])
    is_removable &= (neighbours < np.roll(neighbours, 1, axis=0)).sum(axis=0) == 1
    subiterations = east & south & (north | west), north & west & (east | south)
    skeleton, previous_area = upscale_digit(digit, side) > 0.3, None
    while skeleton.sum() != previous_area:
        previous_area = skeleton.sum()
        for is_interior in subiterations:
            codes = ndimage.correlate(skeleton.view(np.uint8), kernel, mode="constant")
            skeleton &= ~(is_removable & (is_interior == 0))[codes]
    return (rng.uniform(1.2, 2) - ndimage.distance_transform_edt(~skeleton)).clip(0, 1)


def _sample_specks(shape: tuple[int, ...], rng: Generator) -> NDArray:
    """Return a mask of 20 random discs, up to six pixels in diameter."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    mask = np.zeros(shape, bool)
    for row, column, radius in rng.uniform((0, 0, 1), (*shape, 3), (20, 3)):
        mask |= (rows - row) ** 2 + (columns - column) ** 2 < radius**2
    return mask


def _sample_ramp(shape: tuple[int, ...], rng: Generator) -> NDArray:
    """Return the signed distance from a random line through the centre, in image sides."""
    rows, columns = (np.linspace(-0.5, 0.5, side) for side in shape)
    angle = rng.uniform(0, 2 * np.pi)
    return np.add.outer(np.sin(angle) * rows, np.cos(angle) * columns)


def _convert_to_uint8(image: NDArray) -> NDArray:
    return (255 * image.clip(0, 1)).round().astype(np.uint8)
