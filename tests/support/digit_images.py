"""Synthetic images of digits and text, for the photo pipeline's tests and benchmarks."""

from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from helpers import data
from helpers.data.photos.synthesis import upscale_digit

FONT_DIRECTORY = Path(matplotlib.get_data_path(), "fonts", "ttf")


def encode_image(image, image_format="PNG", **options):
    """Return `image` as an in-memory file."""
    image.save(file := BytesIO(), image_format, **options)
    file.seek(0)
    return file


def render_text_line(text, font):
    """Return a JPEG file of dark `text` on a grey background. `font` is a path."""
    image = Image.new("L", (200 + 90 * len(text), 300), 200)
    centre = image.width // 2, 150
    ImageDraw.Draw(image).text(centre, text, 40, ImageFont.truetype(font, 130), "mm")
    return encode_image(image, "JPEG", quality=85)


def draw_polylines(foreground, polylines, origin, height, width):
    """Draw `polylines` (x, y, x, y, ..., 100 units tall) in place, and return the image."""
    for polyline in polylines:
        points = np.reshape(polyline, (-1, 2)) * height / 100 + origin
        ImageDraw.Draw(foreground).line(points.ravel().tolist(), 255, width, "curve")
    return foreground


def render_rows(
    images, counts, height=100, gap=0.4, pitch=None, leading=1.8, size=None, origin=None
):
    """Return a foreground image with `counts[i]` digits in row i, and their boxes.

    `gap`, `pitch` and `leading` are multiples of `height`. A box is (left, top, right,
    bottom).
    """
    size = size or (
        int(height * (1.4 * max(counts) + 3)),
        int(height * (leading * len(counts) + 2)),
    )
    left, top = origin or (1.5 * height, 1.2 * height)
    foreground, boxes, images = Image.new("L", size), [], iter(images)
    for row, count in enumerate(counts):
        x = left
        for column in range(count):
            digit = Image.fromarray(np.uint8(255 * next(images).reshape(28, 28)))
            digit = digit.resize([int(1.4 * height)] * 2, Image.Resampling.BICUBIC)
            digit = digit.point(lambda level: min(255, max(0, 3 * level - 230)))
            digit = digit.crop(digit.getbbox())
            if pitch:
                x = left + (column + 0.5) * pitch * height - digit.width / 2
            x, y = int(x), int(top + row * leading * height + height - digit.height)
            foreground.paste(255, (x, y), digit)
            boxes.append((x, y, x + digit.width, y + digit.height))
            x += digit.width + gap * height
    return foreground, np.array(boxes)


def render_photo(foreground, rng, table=None, angle=0, margin=0.15, shift=0):
    """Return a JPEG file of `foreground` on a page, with blur, noise and uneven light.

    `table` is the mean and standard deviation of the grey level around the page.
    """
    page = foreground.point(lambda level: 225 - 0.75 * level)
    if table is None:
        photo = page.rotate(angle, Image.Resampling.BILINEAR, True, fillcolor=225)
    else:
        page = page.convert("LA").rotate(angle, Image.Resampling.BILINEAR, True)
        size = [int(side * (1 + 2 * margin)) for side in page.size]
        texture = np.uint8(rng.normal(*table, (120, 7)).clip(0, 255))
        photo = Image.fromarray(texture).resize(size, Image.Resampling.BICUBIC)
        photo.paste(page, [int(side * (margin - shift)) for side in page.size], page)
    grey = np.float32(photo.filter(ImageFilter.GaussianBlur(0.8)))
    grey *= np.linspace(0.8, 1, photo.width)[:: rng.choice([-1, 1])]
    grey += 3 * rng.standard_normal(grey.shape, np.float32)
    return encode_image(
        Image.fromarray(np.uint8(grey.clip(0, 255))), "JPEG", quality=85
    )


def render_rows_photo(images, rng, counts, angle=0, height=50, **options):
    """Return a JPEG file of `render_rows`, rotated by plus or minus `angle` degrees."""
    foreground, _ = render_rows(images, counts, height, **options)
    return render_photo(foreground, rng, angle=angle * rng.choice([-1, 1]))


def render_touching_pair(images, rng):
    """Return a JPEG file of two digits (2, 784) that overlap by 0 to 3 pixels."""
    layers = []
    for image in data.squares(images):
        side, top = rng.integers((115, 20), (135, 36))
        padding = (top, 190 - top - side), (20, 300 - side)
        layers.append(np.pad(upscale_digit(image, side), padding))
    left, right = layers
    left_mask, right_mask = ndimage.maximum_filter(left > 0.5, 3), right > 0.5
    shift = next(
        dx
        for dx in range(160, -99, -1)
        if np.any(left_mask & np.roll(right_mask, dx, 1))
    )
    foreground = np.maximum(left, np.roll(right, shift - rng.integers(4), 1))
    grey = 190 - 150 * foreground + rng.normal(0, 2.5, foreground.shape)
    return encode_image(Image.fromarray(grey.astype(np.uint8)), "JPEG", quality=85)


def pad_bottom_right(box):
    """Pad `box` to (28, 28) without centring: an alternative `centre` argument."""
    return np.pad(box, [(0, 28 - side) for side in box.shape])


def compute_similarity(actual, expected):
    """Return the cosine similarity along the last axis, with broadcasting."""
    norms = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    return np.sum(actual * expected, axis=-1) / norms
