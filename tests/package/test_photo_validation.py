"""Glyph validation: splitting of touching digits, rejection, and `check=False`."""

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw

from helpers import data
from helpers.data.photos import glyph_classifier
from helpers.data.photos.image_io import resize_to_array
from tests.support.digit_images import (
    FONT_DIRECTORY,
    compute_similarity,
    draw_polylines,
    encode_image,
    render_photo,
    render_rows,
    render_rows_photo,
    render_text_line,
    render_touching_pair,
)
from tools.glyphs.dataset import generate_examples

# Strokes as x, y, x, y, ..., 100 units tall. None is in the classifier's training set.
NON_DIGIT_POLYLINES = {
    "A": [[0, 100, 42, 0, 80, 100], [15, 62, 68, 60]],
    "K": [[5, 0, 2, 100], [65, 2, 5, 55, 70, 100]],
    "M": [[0, 100, 12, 0, 48, 70, 85, 0, 98, 100]],
    "R": [[3, 100, 2, 0, 45, 2, 60, 22, 45, 45, 4, 50, 65, 100]],
    "cross": [[0, 0, 90, 100], [0, 100, 88, 2]],
    "triangle": [[0, 100, 52, 0, 100, 98, 0, 100]],
    "star": [[20, 100, 50, 0, 82, 100, 0, 38, 100, 38, 20, 100]],
}


@pytest.fixture(scope="module")
def images(mnist):
    return mnist[1].images


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def page_photo(images, rng):
    return Image.open(render_rows_photo(images, rng, (6, 6)))


def draw_non_digit(foreground, name, origin, height):
    return draw_polylines(foreground, NON_DIGIT_POLYLINES[name], origin, height, 5)


def draw_zeros(*x_offsets, top=50):
    image = Image.new("L", (500, 300), 255)
    for left in x_offsets:
        ImageDraw.Draw(image).ellipse([left, top, left + 75, top + 100], None, 0, 6)
    return image


@pytest.mark.parametrize("name", NON_DIGIT_POLYLINES)
def test_non_digit_is_rejected_unless_check_is_false(name, rng):
    foreground = draw_non_digit(Image.new("L", (400, 300)), name, (130, 70), 150)
    file = render_photo(foreground, rng)
    for function in data.digit_from_image, data.digits_from_image, data.stages:
        with pytest.raises(ValueError, match="pass check=False"):
            function(file)
    image = data.digit_from_image(file, check=False)
    assert image.shape == (784,) and image.max() == 1
    np.testing.assert_array_equal(data.digits_from_image(file, check=False), [image])
    assert len(data.stages(file, check=False)) == 6


def test_error_gives_position_of_letter_among_digits(images, rng):
    foreground, _ = render_rows(images, (6,), 60, origin=(160, 70))
    assert len(data.digits_from_image(render_photo(foreground, rng))) == 6
    file = render_photo(draw_non_digit(foreground, "K", (80, 70), 60), rng)
    with pytest.raises(ValueError, match=r"x=\d%.*non-digit"):
        data.digits_from_image(file)
    assert len(data.digits_from_image(file, check=False)) == 7


@pytest.mark.parametrize("text", ["Tel 0417", "Room 21", "hello", "2 + 3"])
def test_text_with_letters_or_symbols_is_rejected(text):
    file = render_text_line(text, FONT_DIRECTORY / "DejaVuSans.ttf")
    with pytest.raises(ValueError, match="pass check=False"):
        data.digits_from_image(file)


def test_clipped_digits_are_rejected_but_tight_crop_is_accepted(images, rng):
    foreground, boxes = render_rows(images, (4,), 60)
    left, _, right, _ = boxes[-1].tolist()
    crop = foreground.crop((0, 0, right - (right - left) // 5, foreground.height))
    file = render_photo(crop, rng)
    with pytest.raises(ValueError, match="clipped by the image border"):
        data.digits_from_image(file)
    assert len(data.digits_from_image(file, check=False)) == 4
    file = render_photo(foreground.crop(foreground.getbbox()), rng)
    assert compute_similarity(data.digits_from_image(file), images[:4]).min() > 0.6


@pytest.mark.parametrize(
    ("transposition", "message"),
    [
        ("FLIP_LEFT_RIGHT", "mirrored"),
        ("FLIP_TOP_BOTTOM", "mirrored|non-digit"),
        ("ROTATE_90", "rotated by 90 degrees"),
        ("ROTATE_180", "upside down or mirrored. Rotate or flip"),
    ],
)
def test_flipped_or_rotated_page_is_rejected(page_photo, transposition, message):
    file = encode_image(page_photo.transpose(Image.Transpose[transposition]))
    with pytest.raises(ValueError, match=message):
        data.find_digits(file)


def test_wide_open_0_is_not_split():
    image = Image.new("L", (400, 300), 255)
    ImageDraw.Draw(image).arc([100, 80, 280, 210], -80, 260, 0, 4)
    assert len(data.digits_from_image(encode_image(image))) == 1


def test_digits_touching_at_one_point_are_split():
    page = data.find_digits(encode_image(draw_zeros(50, 125, 200)))
    expected = [[50, left, 151, left + 76] for left in (50, 125, 200)]
    np.testing.assert_allclose(page.boxes, expected, atol=4)
    assert data.squares(page.images)[:, 10:19, 13:16].max() == 0


@pytest.mark.slow
def test_touching_mnist_digits_are_split_or_rejected(images, rng):
    """Without the glyph classifier, a quarter of these pairs would be one digit."""
    similarities, failure_count = [], 0
    for pair in images[8000:8080].reshape(-1, 2, 784):
        try:
            actual = data.digits_from_image(render_touching_pair(pair, rng))
        except ValueError as error:
            assert "pass check=False" in str(error)
            continue
        if len(actual) == 2:
            similarities.append(compute_similarity(actual, pair).min())
        else:
            failure_count += 1
    assert (
        failure_count <= 1 and len(similarities) >= 12 and np.mean(similarities) > 0.8
    )


def test_overlapping_digits_are_rejected():
    with pytest.raises(ValueError, match="pass check=False"):  # MULTIPLE or a ROTATED 8
        data.digits_from_image(encode_image(draw_zeros(50, 100)))
    image = ImageChops.darker(draw_zeros(50, 160, 270, 380), draw_zeros(380, top=148))
    with pytest.raises(ValueError, match="x=9.%.*Leave a gap"):
        data.digits_from_image(encode_image(image))


@pytest.mark.slow
def test_classifier_weights_match_example_generator(mnist):
    """Fails if `tools.glyphs` changes without retraining the weights."""
    X, y = generate_examples(mnist[1], [], 150, seed=100)
    images = (Image.fromarray(np.uint8(255 * A)) for A in data.squares(X))
    glyphs = (resize_to_array(image, 56 / image.width) for image in images)
    log_odds = glyph_classifier.predict_log_odds(
        glyph >= 0.4 * glyph.max() for glyph in glyphs
    )
    assert set(y) == set(range(16)) and np.mean(log_odds.argmax(axis=1) == y) > 0.85
