"""Labelled examples of the glyph classifier's 16 classes."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from helpers import data
from helpers.data.photos import glyph_classifier
from helpers.data.photos.glyph_classifier import normalise_glyph
from tools.glyphs import glyph_synthesis
from tools.glyphs.fonts import (
    MATPLOTLIB_FONT_DIRECTORY,
    MATPLOTLIB_FONT_PATTERNS,
    find_fonts,
)
from tools.glyphs.glyph_synthesis import distort_glyph, join_glyphs, render_characters

# Letters that resemble digits (I, O, S, b, ...) are excluded.
LETTERS = "ABCDEFGHJKLMNPQRTUVWXYacdefhkmnprtuvwxy+#?%&@"
SYMBOLS = "☺☹♡♥☆★✓✗△▽◇⌂☀☾♪✿→←↑↓=÷×√π€£$"


def generate_examples(
    digits: data.Digits, handwriting_fonts: list[Path], pair_count: int, seed: int
) -> data.Digits:
    """Return `2 * pair_count` upright digits, and about as many of the other classes."""
    rng, (images, labels) = np.random.default_rng(seed), digits
    fonts = find_fonts(MATPLOTLIB_FONT_DIRECTORY, MATPLOTLIB_FONT_PATTERNS)
    fonts += 2 * handwriting_fonts
    font_digits = render_characters("0123456789", fonts)
    letters = render_characters(LETTERS, fonts)
    symbols = render_characters(
        SYMBOLS, 6 * [MATPLOTLIB_FONT_DIRECTORY / "DejaVuSans.ttf"]
    )
    non_digits = letters + symbols

    def distort_and_dilate(image: Image.Image, threshold: float) -> NDArray:
        mask = distort_glyph(image, threshold, rng)
        return ndimage.maximum_filter(mask, rng.choice([1, 1, 1, 2, 2, 3, 4, 5, 7]))

    def sample_digit(threshold: float) -> tuple[NDArray, int]:
        i, quantile = int(rng.integers(len(digits))), rng.random()
        # Font digits are as frequent as letters, so that being a font is not a feature.
        if quantile < 0.22:
            return distort_and_dilate(
                font_digits[i % len(font_digits)], threshold
            ), i % 10
        if quantile < 0.25:
            image = glyph_synthesis.render_segment_digit(i % 10, rng)
            return distort_glyph(image, threshold, rng), i % 10
        label = labels[i]
        image = glyph_synthesis.render_mnist_digit(images[i], label, rng)
        if quantile < 0.35:
            return distort_and_dilate(image, threshold), label
        return distort_glyph(image, threshold, rng), label

    def sample_non_digit(threshold: float) -> NDArray:
        if rng.random() < 0.2:
            return distort_glyph(glyph_synthesis.render_scribble(rng), threshold, rng)
        return distort_and_dilate(non_digits[rng.integers(len(non_digits))], threshold)

    def sample_examples(threshold: float) -> Iterator[tuple[NDArray, int]]:
        pair = sample_digit(threshold), sample_digit(threshold)
        for mask, label in pair:
            mask = (
                glyph_synthesis.erase_line(mask, rng) if rng.random() < 0.15 else mask
            )
            yield (image := normalise_glyph(mask)), label
        # Transform the second digit, unless the result would still be a valid digit.
        if label != 0 and rng.random() < 0.4:
            yield np.rot90(image, rng.choice([1, 3])), glyph_classifier.ROTATED
        if rng.random() < 0.15:
            yield image.T, glyph_classifier.TRANSPOSED
        if label in (2, 3, 4, 5, 7) and rng.random() < 0.35:
            yield np.rot90(image, 2), glyph_classifier.FLIPPED
        if label in (3, 4, 6, 7, 9) and rng.random() < 0.2:
            yield np.fliplr(image), glyph_classifier.FLIPPED
        (first_mask, _), (second_mask, _) = pair
        mask = join_glyphs(first_mask, second_mask, rng)
        mask = join_glyphs(mask, first_mask, rng) if rng.random() < 0.05 else mask
        yield normalise_glyph(mask), glyph_classifier.MULTIPLE
        if rng.random() < 0.55:
            mask = sample_non_digit(threshold)
            if rng.random() < 0.15:
                mask = join_glyphs(mask, sample_non_digit(threshold), rng)
            yield normalise_glyph(mask), glyph_classifier.NON_DIGIT
        if rng.random() < 0.08:
            mask = distort_and_dilate(letters[rng.integers(len(letters))], threshold)
            yield normalise_glyph(mask).T, glyph_classifier.TRANSPOSED
        if rng.random() < 0.15:
            mask = glyph_synthesis.sample_background(first_mask, rng)
            yield normalise_glyph(mask), glyph_classifier.BACKGROUND

    thresholds = rng.uniform(0.15, 0.8, pair_count)
    examples = chain.from_iterable(map(sample_examples, thresholds))
    X, y = map(np.array, zip(*examples, strict=True))
    return data.Digits(X.reshape(len(X), -1), y)
