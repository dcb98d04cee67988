"""Rendering and distortion of synthetic glyphs: digits, letters and scribbles."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from helpers import data
from helpers.data.photos import components, synthesis

CANVAS_SIZE = 84  # a glyph is about 40 pixels tall
# Each seven-segment digit as a polyline through six vertices: 0 1 / 2 3 / 4 5.
SEGMENT_PATHS = (
    "015401", "15", "013245", "0132354", "02315",
    "102354", "104532", "015", "0154023", "451023",
)  # fmt: skip


def render_characters(characters: str, font_paths: Iterable[Path]) -> list[Image.Image]:
    """Render every character in every font, centred and 40 pixels on the longer side."""
    images = []
    fonts = [ImageFont.truetype(path, 120) for path in font_paths]
    for font, character in product(fonts, characters):
        glyph = Image.new("L", (300, 300))
        ImageDraw.Draw(glyph).text((150, 150), character, 255, font, "mm")
        glyph = glyph.crop(glyph.getbbox())
        glyph.thumbnail((40, 40))
        images.append(image := Image.new("L", (CANVAS_SIZE, CANVAS_SIZE)))
        left, top = ((CANVAS_SIZE - side) // 2 for side in glyph.size)
        image.paste(glyph, (left, top))
    return images


def render_mnist_digit(digit: NDArray, label: int, rng: Generator) -> Image.Image:
    """Upscale `digit` (784,), randomly adding serifs, crossbars and hooks rare in MNIST."""
    image = Image.fromarray(np.uint8(255 * np.pad(data.squares(digit), 7)))
    image = image.resize((CANVAS_SIZE, CANVAS_SIZE), Image.Resampling.BICUBIC)
    width = int(rng.integers(3, 6))
    if rng.random() < 0.3:  # otherwise only fonts would have thin, uniform strokes
        skeleton = synthesis.thin_strokes(data.squares(digit), 56, rng)
        if skeleton.sum() > 40:
            image, width = Image.fromarray(np.uint8(255 * np.pad(skeleton, 14))), 2
    y, x = np.nonzero(np.asarray(image) > 128)
    draw = ImageDraw.Draw(image)
    if label == 1 and rng.random() < 0.4:
        endpoint = x[0] - rng.uniform(6, 24), y[0] + rng.uniform(4, 26)
        draw.line([(x[0], y[0] + 1), endpoint], 255, width)
    if label in (1, 7) and rng.random() < 0.25:
        i = -3 if label == 1 else np.searchsorted(y[:-1], rng.integers(40, 50))
        dx, dy = rng.uniform(7, 16), rng.normal(0, 1.5)
        draw.line([(x[i] - dx, y[i] + dy), (x[i] + dx, y[i] - dy)], 255, width)
    if label in (6, 9) and rng.random() < 0.3:
        i, sign = (0, 1) if label == 6 else (-1, -1)
        dx, dy = rng.uniform(5, 22), rng.uniform(0, 4)
        offsets = [(0, 2), (0.35 * dx, -1), (0.7 * dx, -1), (dx, dy - 1)]
        points = (x[i], y[i]) + sign * np.array(offsets)
        draw.line(points.ravel().tolist(), 255, width, "curve")
    return image


def render_segment_digit(label: int, rng: Generator) -> Image.Image:
    """Render a seven-segment digit with random proportions."""
    half_width, middle_y = rng.uniform(8, 15), rng.uniform(38, 45)
    vertices = [
        (42 + x, y) for y in (22, middle_y, 62) for x in (-half_width, half_width)
    ]
    points = [vertices[int(i)] for i in SEGMENT_PATHS[label]]
    image = Image.new("L", (CANVAS_SIZE, CANVAS_SIZE))
    ImageDraw.Draw(image).line(points, 255, int(rng.integers(2, 7)), "curve")
    return image


def render_scribble(rng: Generator) -> Image.Image:
    """Render a long random curve, or up to three blobs of thresholded noise."""
    image = Image.new("L", (CANVAS_SIZE, CANVAS_SIZE))
    if rng.random() < 0.6:
        control_points = rng.uniform(22, 62, (rng.integers(8, 18), 2))
        points = ndimage.zoom(control_points, (rng.choice([1, 8]), 1))
        ImageDraw.Draw(image).line(
            points.ravel().tolist(), 255, int(rng.integers(2, 5))
        )
    else:
        noise = ndimage.gaussian_filter(rng.normal(size=(44, 44)), rng.uniform(1.2, 4))
        mask = noise > np.quantile(noise, rng.uniform(0.4, 0.7))
        labels, _ = components.label_components(mask)
        largest_labels = np.argsort(-np.bincount(labels[mask]))[: rng.integers(1, 4)]
        image.paste(Image.fromarray(np.isin(labels, largest_labels) & mask), (20, 20))
    return image


def distort_glyph(image: Image.Image, threshold: float, rng: Generator) -> NDArray:
    """Apply a random affine transform, and binarise at `threshold` times the maximum."""
    perturbation = rng.normal(0, [[0.17, 0.22], [0.1, 0.06]])
    A = np.eye(2) + perturbation.clip([-0.35, -0.6], [0.35, 0.4])
    matrix = np.c_[A, (np.eye(2) - A).sum(axis=1) * CANVAS_SIZE / 2].ravel().tolist()
    transform = Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    glyph = np.asarray(image.transform(image.size, *transform))
    return glyph > threshold * glyph.max()


def join_glyphs(left: NDArray, right: NDArray, rng: Generator) -> NDArray:
    """Combine two masks side by side, so that they nearly touch, touch or overlap."""
    left = np.pad(left, ((0, 0), (0, CANVAS_SIZE)))
    right = np.pad(right, ((0, 0), (0, left.shape[1] - CANVAS_SIZE)))
    right = np.roll(right, round(rng.normal(0, 3)), axis=0)
    ends = np.max(left * np.arange(left.shape[1]), axis=1)
    starts = np.where(right.any(axis=1), right.argmax(axis=1), CANVAS_SIZE)
    shift = np.max(ends - starts) + rng.integers(-3, 6)
    return left | np.roll(right, shift, axis=1)


def erase_line(mask: NDArray, rng: Generator) -> NDArray:
    """Erase a random line through `mask`, unless that removes half of its area."""
    result = mask & (np.abs(_sample_ramp(mask.shape, rng)) > 1.3)
    return result if result.sum() > mask.sum() / 2 else mask


def sample_background(mask: NDArray, rng: Generator) -> NDArray:
    """Return the complement of `mask`, with random margins and sometimes a shadow."""
    top, left, bottom, right = components.find_box(mask)
    margins = rng.integers(0, rng.choice([1, 4, 15, 50]), (2, 2))
    result = ~np.pad(mask[top:bottom, left:right], margins)
    if rng.random() < 0.3:
        result &= _sample_ramp(result.shape, rng) < rng.uniform(0, 0.4) * max(
            result.shape
        )
    return result if result.mean() > 0.1 else np.ones((40, 40), bool)


def _sample_ramp(shape: tuple[int, ...], rng: Generator) -> NDArray:
    """Return the signed distance in pixels from a random line through the centre."""
    y, x = np.indices(shape)
    angle = rng.uniform(0, 2 * np.pi)
    return np.sin(angle) * (y - shape[0] / 2) + np.cos(angle) * (x - shape[1] / 2)
