"""The photo pipeline on single digits: synthesised from MNIST, and drawn as polylines."""

import subprocess
import sys
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from helpers import data, network
from tests.support.digit_images import (
    FONT_DIRECTORY,
    compute_similarity,
    draw_polylines,
    encode_image,
)

# Each digit's strokes as x, y, x, y, ..., 100 units tall.
DIGIT_POLYLINES = [
    [[40, 0, 15, 15, 2, 50, 8, 88, 30, 100, 55, 85, 68, 45, 60, 10, 40, 0]],
    [[40, 0, 25, 100]],
    [[8, 20, 25, 2, 50, 2, 60, 25, 45, 60, 2, 98, 30, 92, 80, 95]],
    [[8, 8, 40, 0, 60, 15, 50, 38, 25, 47, 55, 52, 65, 75, 45, 97, 2, 95]],
    [[15, 0, 0, 55, 70, 52], [60, 0, 52, 100]],
    [[22, 5, 12, 42, 40, 40, 60, 60, 55, 88, 30, 100, 2, 88], [34, 4, 80, 0]],
    [[50, 0, 20, 25, 4, 65, 12, 95, 40, 100, 62, 80, 55, 55, 30, 60, 15, 90]],
    [[0, 2, 70, 0, 48, 50, 30, 100]],
    [[60, 10, 35, 0, 10, 18, 30, 45, 55, 75, 35, 100, 5, 85, 30, 48, 60, 10]],
    [[58, 8, 30, 0, 5, 20, 8, 45, 35, 45, 58, 12, 50, 55, 42, 100]],
]


def draw_digit(digit, width=4, size=(400, 300), height=150, origin=(140, 70)):
    """Return a foreground image: 255 on the strokes, and 0 elsewhere."""
    return draw_polylines(
        Image.new("L", size), DIGIT_POLYLINES[digit], origin, height, width
    )


def draw_font_digit(digit, font_name="DejaVuSans.ttf", outline=0):
    font = ImageFont.truetype(FONT_DIRECTORY / font_name, 200)
    image = Image.new("L", (400, 300))
    ImageDraw.Draw(image).text((130, 30), str(digit), 255, font, stroke_width=outline)
    return image


def render_page(foreground, background=0.8, contrast=0.8, noise=0.01):
    """Composite a dark `foreground` onto `background`, a grey level or an array of them."""
    grey = background * (1 - contrast * (np.asarray(foreground) / 255))
    grey = grey + np.random.default_rng(0).normal(0, noise, grey.shape)
    return Image.fromarray((255 * grey.clip(0, 1)).astype(np.uint8))


def encode_page(*args, **kwargs):
    return encode_image(render_page(*args, **kwargs))


def make_ruling(skew=0, is_grid=False):
    image = Image.new("L", (400, 300))
    for offset in range(-100, 500, 45):
        ImageDraw.Draw(image).line([0, offset, 400, offset + 4 * skew], 255, 2)
        if is_grid:
            ImageDraw.Draw(image).line([offset, 0, offset - 3 * skew, 300], 255, 2)
    return np.asarray(render_page(image, 0.85, 0.3, 0)) / 255


def make_page_on_table():
    image = Image.new("L", (400, 300), 60)
    ImageDraw.Draw(image).polygon([70, 20, 340, 35, 330, 280, 55, 265], 220)
    return np.asarray(image) / 255


def crop_to_foreground(foreground):
    return foreground.crop(foreground.getbbox())


def make_transparent(foreground, colour):
    image = Image.new("RGBA", foreground.size, colour)
    image.putalpha(foreground)
    return image


def add_dot(foreground):
    ImageDraw.Draw(foreground).ellipse([330, 40, 345, 55], 255)
    return foreground


def convert_to_uint16(image):
    return Image.fromarray(np.asarray(image).astype(np.uint16) * 257)


def draw_colour_digit(digit, foreground="blue", background="ivory"):
    return ImageOps.colorize(draw_digit(digit), background, foreground)


def draw_12_megapixel_digit(digit):
    foreground = draw_digit(digit, 3, (4000, 3000), 90, (3800, 2850))
    return foreground.point(lambda level: 200 - level * 0.6)


Y, X = np.indices((300, 400))
SHADOW = np.where(X + 0.3 * Y < 235, 0.85, 0.45)
VIGNETTE = 0.9 - 0.5 * ((X - 200) ** 2 + (Y - 150) ** 2) / 250**2
EMPTY = np.zeros((300, 400))

# Each maps a digit d, from 0 to 9, to an image file.
SCENES = {
    "thin stroke": lambda d: encode_page(draw_digit(d, 2)),
    "hairline": lambda d: encode_page(draw_digit(d, 1, (900, 700), 500)),
    "thick stroke": lambda d: encode_page(draw_digit(d, 28)),
    "blur": lambda d: encode_image(
        render_page(draw_digit(d)).filter(ImageFilter.GaussianBlur(4))
    ),
    "24x24": lambda d: encode_page(draw_digit(d, 1, (24, 24), 16, (6, 4))),
    "1500x100": lambda d: encode_page(draw_digit(d, 4, (1500, 100), 70, (900, 15))),
    "tight crop": lambda d: encode_page(crop_to_foreground(draw_digit(d, 10))),
    "tight crop, thick": lambda d: encode_page(crop_to_foreground(draw_digit(d, 24))),
    "tight, inverted": lambda d: encode_image(crop_to_foreground(draw_digit(d, 14))),
    "at the border": lambda d: encode_page(draw_digit(d, 6, origin=(140, 0))),
    "ruling": lambda d: encode_page(draw_digit(d), make_ruling()),
    "ruling, skewed": lambda d: encode_page(draw_digit(d), make_ruling(7)),
    "ruling, low contrast": lambda d: encode_page(draw_digit(d), make_ruling(-3), 0.5),
    "grid": lambda d: encode_page(draw_digit(d), make_ruling(4, is_grid=True)),
    "shadow": lambda d: encode_page(draw_digit(d), SHADOW),
    "shadow, low contrast": lambda d: encode_page(draw_digit(d), SHADOW, 0.2),
    "vignette": lambda d: encode_page(draw_digit(d), VIGNETTE),
    "on a table": lambda d: encode_page(draw_digit(d), make_page_on_table()),
    "dot": lambda d: encode_page(add_dot(draw_digit(d, 2))),
    "inverted": lambda d: encode_image(
        ImageOps.invert(render_page(draw_digit(d), SHADOW, noise=0.04))
    ),
    "low-quality JPEG": lambda d: encode_image(
        render_page(draw_digit(d), VIGNETTE), "JPEG", quality=8
    ),
    "16-bit": lambda d: encode_image(convert_to_uint16(render_page(draw_digit(d)))),
    "float": lambda d: encode_image(render_page(draw_digit(d)).convert("F"), "TIFF"),
    "1-bit": lambda d: encode_image(ImageOps.invert(draw_digit(d)).convert("1"), "BMP"),
    "palette": lambda d: encode_image(draw_colour_digit(d, "red").quantize(8), "GIF"),
    "transparent palette": lambda d: encode_image(
        draw_digit(d).convert("P"), "GIF", transparency=0
    ),
    "CMYK": lambda d: encode_image(draw_colour_digit(d).convert("CMYK"), "JPEG"),
    "WebP": lambda d: encode_image(draw_colour_digit(d, "yellow", "darkgreen"), "WEBP"),
    "RGBA, black": lambda d: encode_image(make_transparent(draw_digit(d), "black")),
    "RGBA, white": lambda d: encode_image(make_transparent(draw_digit(d), "white")),
    "RGBA, opaque": lambda d: encode_image(draw_colour_digit(d).convert("RGBA")),
    "12 megapixels": lambda d: encode_image(draw_12_megapixel_digit(d), "JPEG"),
}
BLANK_SCENES = {
    "white": lambda: encode_image(Image.new("RGB", (64, 64), "white")),
    "black": lambda: encode_image(Image.new("L", (28, 28))),
    "black, 16-bit": lambda: encode_image(convert_to_uint16(Image.new("L", (28, 28)))),
    "transparent": lambda: encode_image(Image.new("RGBA", (300, 300))),
    "one pixel": lambda: encode_image(Image.new("L", (1, 1), 90)),
    "one row": lambda: encode_image(Image.new("L", (3000, 1), 90)),
    "noise": lambda: encode_page(EMPTY, 0.6, noise=0.1),
    "noise, 28x28": lambda: encode_page(EMPTY[:28, :28], 0.6, noise=0.1),
    "noise, overexposed": lambda: encode_page(EMPTY, 1, noise=0.05),
    "shadow": lambda: encode_image(render_page(EMPTY, SHADOW, noise=0.03), "JPEG"),
    "highlight": lambda: encode_page(EMPTY, SHADOW * np.linspace(0.4, 1, 400)),
    "vignette": lambda: encode_page(EMPTY, VIGNETTE),
    "low-quality JPEG": lambda: encode_image(
        render_page(EMPTY, VIGNETTE, noise=0.03), "JPEG", quality=20
    ),
    "ruling": lambda: encode_page(EMPTY, make_ruling(5)),
    "grid": lambda: encode_page(EMPTY, make_ruling(4, is_grid=True)),
    "on a table": lambda: encode_page(EMPTY, make_page_on_table()),
    "dot": lambda: encode_page(add_dot(Image.new("L", (400, 300)))),
}


def preprocess_files(files):
    return np.array([data.digit_from_image(file) for file in files])


@pytest.fixture(scope="module")
def model(mnist):
    return network.train(mnist[0].take(slice(20_000)), hidden=(128,), epochs=5)


@pytest.fixture(scope="module")
def reference_digits():
    """The pipeline's output (10, 784) for each digit on a uniform background."""
    return preprocess_files(encode_page(draw_digit(digit, 6)) for digit in range(10))


# Size normalisation and centring


def test_fit_and_centre_reproduce_mnist(mnist):
    for image in data.squares(mnist[1].images[:300]):
        box = data.fit_in_box(np.pad(image, ((9, 0), (2, 40))))
        np.testing.assert_allclose(data.centre_by_mass(box), image, 1e-6)


@given(arrays(float, st.tuples(*[st.integers(1, 45)] * 2), elements=st.floats(0.1, 1)))
def test_fit_in_box_averages_by_area(image):
    box = data.fit_in_box(np.pad(image, 3))
    (h, w), (input_h, input_w) = box.shape, image.shape
    assert max(h, w) == 20
    assert abs(min(h, w) - max(1, 20 * min(image.shape) / max(image.shape))) <= 0.5
    blocks = image.repeat(h, axis=0).repeat(w, axis=1).reshape(h, input_h, w, input_w)
    np.testing.assert_allclose(box, blocks.mean(axis=(1, 3)))


@pytest.mark.parametrize("turn_count", range(4))
def test_centre_by_mass_preserves_total_mass(turn_count):
    box = np.full((20, 20), 0.001)
    box[0, 0] = 100
    image = data.centre_by_mass(np.rot90(box, turn_count))
    assert image.sum() == pytest.approx(box.sum())


def test_fit_and_centre_reject_blank_or_oversized_input():
    with pytest.raises(ValueError, match="blank"):
        data.fit_in_box(np.zeros((5, 5)))
    for box in np.zeros((5, 5)), np.ones((29, 3)):
        with pytest.raises(ValueError, match="must fit in 28x28 with sum > 0"):
            data.centre_by_mass(box)


# Photos synthesised from MNIST


@pytest.mark.parametrize("style", data.STYLES)
@pytest.mark.slow
def test_pipeline_recovers_digit_from_each_style(mnist, model, style):
    """A coarse check: benchmarks/photos.py measures the accuracy."""
    images, labels = mnist[1].take(slice(4 if style == "12 megapixels" else 25))
    rng = np.random.default_rng(0)
    actual = preprocess_files(BytesIO(data.dress(x, style, rng)) for x in images)
    assert compute_similarity(actual, images).mean() > 0.8
    baseline_error_count = np.sum(model.predict(images) != labels)
    assert np.sum(model.predict(actual) != labels) <= baseline_error_count + 1


def test_dress_is_deterministic_and_applies_each_style(mnist):
    def render_style(style):
        image = mnist[1].images[0]
        content = data.dress(image, style, np.random.default_rng(0))
        assert content == data.dress(image, style, np.random.default_rng(0))
        return Image.open(BytesIO(content))

    def count_dark_pixels(style):
        grey = np.asarray(render_style(style).convert("L"))
        return np.sum(grey < 0.7 * np.median(grey))

    assert render_style("12 megapixels").size == (4000, 3000)
    assert render_style("EXIF rotation").getexif()[ExifTags.Base.Orientation] in (
        3,
        6,
        8,
    )
    assert render_style("transparent").getextrema() == (
        (0, 0),
        (0, 0),
        (0, 0),
        (0, 255),
    )
    assert np.median(render_style("light on dark")) < 128
    baseline_count = count_dark_pixels("grey paper")
    assert 0 < count_dark_pixels("thin pen") < baseline_count / 3
    assert count_dark_pixels("faint pencil") < 10
    assert count_dark_pixels("broken strokes") < baseline_count
    assert count_dark_pixels("stray specks") > baseline_count
    with pytest.raises(ValueError, match="style must be one of"):
        render_style("oil paint")


@pytest.mark.parametrize("is_inverted", [False, True])
def test_pipeline_recovers_unscaled_mnist_image(mnist, is_inverted):
    images = mnist[1].images[:20]
    pixels = np.uint8(255 * data.squares(1 - images if is_inverted else images))
    actual = preprocess_files(encode_image(Image.fromarray(A)) for A in pixels)
    assert compute_similarity(actual, images).mean() > 0.87


# Images drawn independently of `dress`


def test_short_thick_1_in_large_image_is_detected():
    foreground = draw_digit(1, 24, (4000, 3000), 90, (200, 200))
    actual = data.digit_from_image(encode_image(ImageOps.invert(foreground), "JPEG"))
    expected = data.digit_from_image(encode_page(draw_digit(1, 28)))
    assert compute_similarity(actual, expected) > 0.8


@pytest.mark.slow
def test_polyline_and_font_digits_are_classified(model, reference_digits):
    assert np.sum(model.predict(reference_digits) == range(10)) >= 9
    for transform in Image.Image.copy, crop_to_foreground:
        files = (encode_page(transform(draw_font_digit(digit))) for digit in range(10))
        assert np.sum(model.predict(preprocess_files(files)) == range(10)) >= 8


@pytest.mark.parametrize(("outline", "digits"), [(0, range(10)), (4, [2, 3, 7])])
@pytest.mark.slow
def test_bold_digit_filling_image_is_foreground_in_both_polarities(outline, digits):
    for digit in digits:
        foreground = draw_font_digit(digit, "DejaVuSans-Bold.ttf", outline)
        expected = data.digit_from_image(encode_page(foreground))
        crop = render_page(crop_to_foreground(foreground))
        for photo in crop, ImageOps.invert(crop):
            page = data.find_digits(encode_image(photo))
            (image,), (box,) = page.images, page.boxes
            assert compute_similarity(image, expected) > 0.9
            np.testing.assert_allclose(box, [0, 0, *page.photo.shape], atol=2)


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.slow
def test_scene_matches_reference_digit(reference_digits, scene):
    # These have a single line, a crossing, horizontal and detached strokes, and holes.
    for digit in 1, 2, 4, 5, 7, 8:
        image = data.digit_from_image(SCENES[scene](digit))
        similarities = compute_similarity(image, reference_digits)
        assert similarities.argmax() == digit and similarities.max() > 0.65


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(reference_digits, orientation):
    pixels = np.asarray(render_page(draw_digit(2, 6)))
    pixels = pixels.T if orientation > 4 else pixels
    flip_axes = [(), (1,), (0, 1), (0,), (), (0,), (0, 1), (1,)][orientation - 1]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = encode_image(Image.fromarray(np.flip(pixels, flip_axes)), "JPEG", exif=exif)
    assert compute_similarity(data.digit_from_image(file), reference_digits[2]) > 0.9


def test_transparent_corners_are_background(reference_digits):
    image = render_page(draw_digit(3, 6)).convert("RGBA")
    alpha = Image.new("L", image.size)
    ImageDraw.Draw(alpha).rounded_rectangle([5, 5, 395, 295], 60, 255)
    image.putalpha(alpha)
    actual = data.digit_from_image(encode_image(image))
    assert compute_similarity(actual, reference_digits[3]) > 0.9


def test_output_has_mnist_format(tmp_path):
    path = tmp_path / "Zwölf.png"
    render_page(draw_digit(4)).save(path)
    image = data.digit_from_image(path)
    assert (image.shape, image.dtype) == ((784,), np.float32)
    assert (image.min(), image.max()) == (0, 1)
    square = data.squares(image)
    assert np.ptp(np.argwhere(square), axis=0).max() + 1 == 20
    for axis in 0, 1:
        assert abs(np.average(range(28), weights=square.sum(axis)) - 14) <= 0.5
    stages = list(data.stages(str(path)).values())
    assert all(A.ndim == 2 and 0 <= A.min() < A.max() <= 1 for A in stages)
    np.testing.assert_array_equal(stages[-1], square)


# Invalid input


@pytest.mark.parametrize("scene", BLANK_SCENES)
def test_blank_image_is_rejected(scene):
    with pytest.raises(ValueError, match="blank image"):
        data.digit_from_image(BLANK_SCENES[scene]())


@pytest.mark.parametrize("angle", [90, 270])
@pytest.mark.parametrize("digit", range(2, 10))
def test_rotated_digit_is_rejected(digit, angle):
    file = encode_image(render_page(draw_digit(digit, 6)).rotate(angle, expand=True))
    with pytest.raises(ValueError, match="rotated by 90 degrees. Rotate the image"):
        data.digit_from_image(file)


def test_undecodable_file_is_rejected_with_name_and_cause(tmp_path):
    image = render_page(draw_digit(3))
    bmp = encode_image(image, "BMP").read()
    for content, cause in [
        (b"", "unrecognised"),
        (b"<!DOCTYPE html>", "unrecognised"),
        (b"\0\0\0\x18ftypheic" + bytes(50), "corrupt"),
        (encode_image(image).read(2000), "truncated"),
        (encode_image(image, "JPEG").read(2000), "truncated"),
        (bmp[:18] + (50_000).to_bytes(4, "little") * 2 + bmp[26:], "too large"),
    ]:
        (tmp_path / "input.png").write_bytes(content)
        with pytest.raises(ValueError, match=f"input.png: .*{cause}"):
            data.digit_from_image(tmp_path / "input.png")
    with pytest.raises(ValueError, match="BytesIO"):
        data.digit_from_image(bmp)


def test_scipy_and_pillow_are_imported_lazily():
    code = "import sys, helpers.data; print({'scipy', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"
