"""Page detection, line removal and grouping: tables, forms, plots and rows of digits."""

from io import BytesIO

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from scipy import ndimage

from helpers import data
from helpers.plots import handwriting
from tests.support.digit_images import (
    compute_similarity,
    encode_image,
    pad_bottom_right,
    render_photo,
    render_rows,
    render_rows_photo,
)

# Each renderer takes digits (m, 784), a generator and the digit count of each row, and
# returns an image file.


def render_on_table(images, rng, counts, table=(60, 0), max_angle=10, **options):
    foreground, _ = render_rows(images, counts, 100 if counts == (1,) else 50)
    angle = rng.uniform(-max_angle, max_angle)
    return render_photo(foreground, rng, table, angle, **options)


def render_in_boxes(images, rng, counts, inset=0, empty_count=0, table=None):
    column_count = max(counts) + empty_count
    size = 96 * (column_count + 2), 108 * len(counts) + 140
    foreground, _ = render_rows(images, counts, 60, pitch=1.6, size=size)
    for row, column in np.ndindex(len(counts), column_count):
        x, y = 90 + 96 * column, 54 + 108 * row
        box = [x + inset, y, x + 97 - inset, y + 96]
        ImageDraw.Draw(foreground).rectangle(box, None, 230, 2)
    return render_photo(foreground, rng, table, rng.uniform(-5, 5))


def render_on_line(images, rng, counts, y_offset=0, overhang=90):
    foreground, boxes = render_rows(images, counts, 80)
    y, line = boxes[0, 3] + y_offset, Image.new("L", foreground.size)
    endpoints = [boxes[0, 0] - overhang, y, boxes[-1, 2] + overhang, y]
    ImageDraw.Draw(line).line(endpoints, 230, 3)
    foreground = ImageChops.lighter(foreground, line)
    return render_photo(foreground, rng, angle=rng.uniform(-5, 5))


def render_on_ruling(images, rng, counts, is_grid=False, curvature=0, table=None):
    foreground, _ = render_rows(images, counts, 50)
    (w, h), ruling = foreground.size, Image.new("L", foreground.size)
    x = np.linspace(0, w, 40)
    for offset in range(20, 900, 45):
        y = offset + curvature * (2 * x / w - 1) ** 2
        ImageDraw.Draw(ruling).line(np.c_[x, y].ravel().tolist(), 110, 2)
        if is_grid or offset == 20:  # ruled pages have one vertical margin line
            ImageDraw.Draw(ruling).line([offset + 25, 0, offset + 25, h], 110, 2)
    foreground, margin = ImageChops.lighter(foreground, ruling), 0.1 if table else -0.08
    return render_photo(foreground, rng, table or (60, 0), rng.uniform(-8, 8), margin)


def render_plot(images, rng, counts, cmap, colour_bar=False, title=False, **options):
    ax = (figure := Figure()).subplots()
    mappable = ax.imshow(images[0].reshape(28, 28), cmap=cmap)
    if colour_bar:
        figure.colorbar(mappable)
    if title:
        ax.set(title="Label: 8", xlabel="column", ylabel="row")
    figure.savefig(file := BytesIO(), **options)
    return file


def render_with_degradation(images, rng, counts, degradation):
    photo = Image.open(render_on_table(images, rng, counts, (70, 12)))
    (w, h), draw = photo.size, ImageDraw.Draw(photo)
    match degradation:
        case "occlusion":
            draw.ellipse([0, 0.45 * h, 0.24 * w, 0.58 * h], 130)
        case "clutter":
            draw.ellipse([-40, -40, 0.1 * w, 0.1 * w], 240)
            draw.line([0.3 * w, 0.96 * h, 0.7 * w, 0.98 * h], 200, 9)
        case "shadow":
            illumination = Image.new("L", photo.size, 255)
            vertices = [0.4 * w, h, 0.5 * w, 0.3 * h, w, 0.4 * h, w, h]
            ImageDraw.Draw(illumination).polygon(vertices, 150)
            illumination = illumination.filter(ImageFilter.GaussianBlur(6))
            photo = ImageChops.multiply(photo, illumination)
        case "perspective":
            matrix = [1, 0.15, -0.04 * w, 0, 1.2, 0, 0, 0.25 / h]
            transform = Image.Transform.PERSPECTIVE, matrix, Image.Resampling.BILINEAR
            photo = photo.transform(photo.size, *transform, fillcolor=70)
        case "inversion":
            photo = ImageChops.invert(photo)
    return encode_image(photo, "JPEG")


def render_with_hard_shadow(images, rng, counts):
    photo = Image.open(render_rows_photo(images, rng, counts))
    y, x = np.indices(photo.size[::-1])
    illumination = np.where(x + rng.uniform(-0.5, 0.5) * y < photo.width / 2, 1, 0.55)
    return encode_image(Image.fromarray(np.uint8(photo * illumination)), "JPEG")


def render_with_punctuation(images, rng, counts):
    foreground, boxes = render_rows(images, counts, 50, gap=0.7)
    for _, _, x, y in boxes[[2, 5]]:
        ImageDraw.Draw(foreground).line([x + 9, y - 25, x + 26, y - 25], 255, 4)
    x, y = boxes[-1, 2:]
    ImageDraw.Draw(foreground).ellipse([x + 10, y - 6, x + 16, y], 255)
    return render_photo(foreground, rng)


def render_12_megapixels(images, rng, counts):
    foreground, _ = render_rows(
        images, counts, 110, pitch=2.5, leading=1.9, size=(3080, 2310)
    )
    foreground = Image.fromarray(
        ndimage.minimum_filter(foreground, 5)
    )  # thinner strokes
    return render_photo(foreground, rng, (90, 20), 2, margin=0.13)


def render_with_dress_page(images, rng, counts):
    return BytesIO(data.dress_page(np.split(images[: sum(counts)], len(counts)), rng))


# name: (renderer, options)
SINGLE_DIGIT_SCENES = {
    "dark table": (render_on_table, {}),
    "dark table, skewed": (render_on_table, dict(max_angle=30)),
    "textured table": (render_on_table, dict(table=(110, 25))),
    "light table": (render_on_table, dict(table=(250, 2))),
    "low-contrast table": (render_on_table, dict(table=(205, 5))),
    "clipped page": (render_on_table, dict(table=(100, 25), shift=0.3)),
    "small page": (render_on_table, dict(table=(80, 15), margin=0.8)),
    "box": (render_in_boxes, {}),
    "box, on a table": (render_in_boxes, dict(table=(70, 15))),
    "above a line": (render_on_line, dict(y_offset=10)),
    "on a line": (render_on_line, {}),
    "across a line": (render_on_line, dict(y_offset=-15)),
    "on a short line": (render_on_line, dict(overhang=35)),
    "gray, title": (render_plot, dict(cmap="gray", title=True)),
    "viridis, bar": (render_plot, dict(cmap="viridis", colour_bar=True, title=True)),
    "gray_r, title": (
        render_plot,
        dict(cmap="gray_r", title=True, bbox_inches="tight"),
    ),
    "gray_r, bar": (render_plot, dict(cmap="gray_r", colour_bar=True)),
    "jet, bar": (render_plot, dict(cmap="jet", colour_bar=True, format="jpeg")),
    "coolwarm": (render_plot, dict(cmap="coolwarm")),
    "Blues, bar": (render_plot, dict(cmap="Blues", colour_bar=True)),
}
# name: (renderer, counts, options)
MULTI_DIGIT_SCENES = {
    "two digits": (render_rows_photo, (2,), dict(height=100, gap=0.25)),
    "one column": (render_rows_photo, (1, 1, 1), dict(leading=1.4)),
    "one row": (render_rows_photo, (11,), {}),
    "small gaps": (render_rows_photo, (8, 8), dict(gap=0.1, leading=1.25)),
    "skewed rows": (render_rows_photo, (9, 3, 7), dict(angle=12)),
    "on a table": (render_on_table, (5, 6, 4), dict(table=(110, 25), max_angle=25)),
    "adjacent boxes": (render_in_boxes, (6,), dict(empty_count=2)),
    "separate boxes": (render_in_boxes, (4, 4), dict(inset=6, empty_count=1)),
    "on a line": (render_on_line, (6,), {}),
    "ruling": (render_on_ruling, (6, 4, 5), {}),
    "ruling, curved": (render_on_ruling, (6, 4, 5), dict(curvature=8)),
    "ruling, on a table": (render_on_ruling, (6, 4, 5), dict(table=(80, 15))),
    "grid": (render_on_ruling, (6, 4, 5), dict(is_grid=True)),
    **{
        name: (render_with_degradation, (5, 5, 5), dict(degradation=name))
        for name in ["occlusion", "clutter", "shadow", "perspective", "inversion"]
    },
    "hard shadow": (render_with_hard_shadow, (7, 7), {}),
    "punctuation": (render_with_punctuation, (9,), {}),
    "dress_page": (render_with_dress_page, (8,) * 10, {}),
    "12 megapixels": (render_12_megapixels, (10,) * 10, {}),
}


@pytest.fixture(scope="module")
def images(mnist):
    return mnist[1].images


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("scene", SINGLE_DIGIT_SCENES)
@pytest.mark.slow
def test_single_digit_is_extracted_from_scene(mnist, rng, scene):
    (images, labels), (renderer, options) = mnist[1], SINGLE_DIGIT_SCENES[scene]
    for digit in 0, 1, 2, 4, 7:
        expected = images[np.argmax(labels == digit)]
        actual = data.digit_from_image(renderer([expected], rng, (1,), **options))
        assert compute_similarity(actual, expected) > 0.7


@pytest.mark.parametrize("scene", MULTI_DIGIT_SCENES)
@pytest.mark.slow
def test_all_digits_are_returned_in_reading_order(images, rng, scene):
    renderer, counts, options = MULTI_DIGIT_SCENES[scene]
    page = data.find_digits(renderer(images, rng, counts, **options))
    assert page.rows.tolist() == np.repeat(range(len(counts)), counts).tolist()
    similarities = compute_similarity(page.images, images[: sum(counts)])
    assert similarities.min() > 0.5 and similarities.mean() > 0.8


def test_adjacent_1s_are_not_merged(mnist, rng):
    images = mnist[1].images[mnist[1].labels == 1]
    for count in 2, 3, 8:
        file = render_rows_photo(images, rng, (count,), gap=0.2)
        assert len(data.digits_from_image(file)) == count


@pytest.mark.parametrize("width", [2, 8, 30])
@pytest.mark.parametrize("radius", [0, 25])
@pytest.mark.parametrize("level", [0, 255])
def test_rectangular_0_and_8_are_not_detected_as_box_or_page(width, radius, level):
    image = Image.new("L", (400, 300), 255 - level)
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle([130, 40, 270, 260], radius, None, level, width)
    zero = data.squares(data.digit_from_image(encode_image(image)))
    assert zero[10:19, 13:16].max() == 0
    assert (zero[14] > 0.5).sum() >= 4 and (zero[:, 14] > 0.5).sum() >= 4
    draw.line([130, 150, 270, 150], level, width)
    eight = data.squares(data.digit_from_image(encode_image(image)))
    assert eight[13:16, 14].max() > 0.5 and eight[9, 14] < 0.5 and eight[18, 14] < 0.5


def test_boxes_are_in_photo_coordinates(images, rng):
    foreground, boxes = render_rows(
        images, (4, 3), 50, size=(1800, 1200), origin=(900, 300)
    )
    page = data.find_digits(render_photo(foreground, rng, (60, 0), margin=0.25))
    assert page.photo.shape == (600, 900) and page.photo[0, 0] < page.photo[300, 300]
    expected = (boxes[:, [1, 0, 3, 2]] + [300, 450, 300, 450]) / 3
    np.testing.assert_allclose(page.boxes, expected, atol=2.5)


def test_boxes_cover_foreground_of_skewed_page(images, rng):
    foreground, _ = render_rows(images, (4, 3))
    page = data.find_digits(render_photo(foreground, rng, (150, 0), 25))
    mask = page.photo < 0.35
    assert mask.sum() > 500
    for top, left, bottom, right in page.boxes:
        mask[top:bottom, left:right] = False
    assert not mask.any()


def test_single_digit_functions_reject_multiple_digits(images, rng):
    file = render_rows_photo(images, rng, (4,))
    for function in data.digit_from_image, data.stages:
        with pytest.raises(ValueError, match="found 4. Use data.digits_from_image"):
            function(file)
    digits = data.digits_from_image(file)
    assert (digits.shape, digits.dtype) == ((4, 784), np.float32)


def test_circular_page_is_rejected_as_solid_region(images):
    image = Image.new("L", (800, 600), 50)
    ImageDraw.Draw(image).ellipse([290, 190, 510, 410], 230)
    image.paste(20, (290, 190), render_rows(images, [1], 70, origin=(85, 75))[0])
    with pytest.raises(ValueError, match="solid foreground region"):
        data.digit_from_image(encode_image(image))


def test_multiple_plot_panels_are_rejected(images):
    figure = Figure()
    for ax, image in zip(figure.subplots(1, 2), data.squares(images[:2]), strict=True):
        ax.imshow(image, cmap="gray")
    figure.savefig(file := BytesIO())
    with pytest.raises(ValueError, match="1 page or plot panel, found 2"):
        data.digits_from_image(file)


def test_empty_page_or_form_is_rejected_as_blank(rng):
    foreground = Image.new("L", (600, 400))
    with pytest.raises(ValueError, match="blank"):
        data.find_digits(render_photo(foreground, rng, (100, 25), 8))
    ImageDraw.Draw(foreground).line([100, 250, 500, 250], 255, 3)
    with pytest.raises(ValueError, match="blank"):
        data.find_digits(render_photo(foreground, rng))


def test_centre_argument_replaces_centring(images, rng):
    file = render_rows_photo(images, rng, (1,))
    expected = pad_bottom_right(data.stages(file)["Fitted into 20x20"]).ravel()
    for actual in (
        data.digit_from_image(file, centre=pad_bottom_right),
        data.digits_from_image(file, centre=pad_bottom_right)[0],
        data.stages(file, centre=pad_bottom_right)["Centred by mass"].ravel(),
    ):
        np.testing.assert_allclose(actual, expected, 1e-6)
    with pytest.raises(ValueError, match="centre must return shape"):
        data.digit_from_image(file, centre=lambda box: box)


def test_dress_page_is_deterministic_and_accepts_ragged_rows(images):
    rows = [images[:1], images[1:6], images[6:9]]
    first, second = (data.dress_page(rows, np.random.default_rng(1)) for _ in range(2))
    assert first == second and Image.open(BytesIO(first)).format == "JPEG"
    assert np.bincount(data.find_digits(BytesIO(first)).rows).tolist() == [1, 5, 3]
    for invalid_rows in [], [images[:0]], [255 * images[:2]]:
        with pytest.raises(ValueError, match="row"):
            data.dress_page(invalid_rows, np.random.default_rng(1))


def test_boxed_draws_box_and_prediction_for_each_digit(images, rng):
    page = data.find_digits(render_rows_photo(images, rng, (2, 1)))
    figure = handwriting.boxed(page, np.array([3, 8, 6]))
    (ax,) = figure.axes
    assert [text.get_text() for text in ax.texts] == ["3", "8", "6"]
    assert figure.get_label() == "Read as: 3 8; 6."
    for patch, (top, left, bottom, right) in zip(ax.patches, page.boxes, strict=True):
        assert patch.get_bbox().contains((left + right) / 2, (top + bottom) / 2)
    with pytest.raises(ValueError, match="each of the 3 digits"):
        handwriting.boxed(page, [3])
