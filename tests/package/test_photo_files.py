"""Image decoding: paths and file objects, HEIC, and corrupt files of each format."""

import subprocess
import sys
from contextlib import suppress
from io import BytesIO, StringIO

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from helpers import data
from tests.support.digit_images import encode_image, pad_bottom_right

FORMATS = [
    "PNG",
    "JPEG",
    "HEIC",
    "AVIF",
    "WEBP",
    "GIF",
    "BMP",
    "TIFF",
    "PPM",
    "TGA",
    "ICO",
    "JPEG2000",
]


@pytest.fixture(scope="module")
def image(mnist):
    digit = np.uint8(230 - 200 * data.squares(mnist[1].images[0]))
    return Image.fromarray(digit).resize((96, 80)).convert("RGB")


def encode_heic(image, **options):
    """Encode without registering the format with Pillow, which the pipeline must do."""
    pillow_heif.from_pillow(image).save(file := BytesIO(), **options)
    return file


def compute_relative_error(file, image):
    """Compare the outputs for `file` and a PNG of `image`, without centring's rounding."""
    actual = data.digit_from_image(file, centre=pad_bottom_right)
    expected = data.digit_from_image(encode_image(image), centre=pad_bottom_right)
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore:Image size")  # from Pillow
@pytest.mark.parametrize("image_format", FORMATS)
def test_corrupt_file_returns_digits_or_raises_value_error(image, image_format):
    is_heic = image_format == "HEIC"
    file = encode_heic(image) if is_heic else encode_image(image, image_format)
    assert compute_relative_error(file, image) < 0.3
    original, rng = file.getvalue(), np.random.default_rng(FORMATS.index(image_format))
    with pytest.raises(ValueError, match="corrupt"):
        data.digit_from_image(BytesIO(original[: len(original) // 2]))
    for trial in range(30):
        content = np.frombuffer(original, np.uint8).copy()
        limit = min(len(content), 200) if trial % 2 else len(content)  # header or all
        if trial % 3:
            content[rng.integers(limit, size=3)] = rng.integers(256, size=3)
        else:
            content = content[: rng.integers(limit)]
        with suppress(ValueError):
            digits = data.digits_from_image(BytesIO(content.tobytes()))
            assert (
                digits.shape[1:] == (784,) and digits.min() >= 0 and digits.max() == 1
            )


@pytest.mark.parametrize(("angle", "orientation"), [(90, 6), (180, 3), (270, 8)])
def test_heic_orientation_is_applied_once(image, angle, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = encode_heic(image.rotate(angle, expand=True), exif=exif.tobytes())
    assert b"irot" in file.getvalue()  # iPhones write both this box and the EXIF tag
    assert compute_relative_error(file, image) < 0.3


def test_missing_pillow_heif_rejects_only_heic(image, tmp_path):
    """A new interpreter is needed to detect an import of pillow_heif at module level."""
    (tmp_path / "HEIC").write_bytes(encode_heic(image).getvalue())
    image.save(tmp_path / "PNG", "PNG")
    code = (
        "import sys; sys.modules['pillow_heif'] = None; from helpers import data;"
        "print(data.digit_from_image('PNG').shape); data.digit_from_image('HEIC')"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.strip() == "(784,)"
    message = result.stderr.splitlines()[-1]
    assert message.startswith("ValueError") and "pip install pillow-heif" in message


def test_path_must_be_readable_path_or_binary_file(image, tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    image.save(tmp_path / "three.png")
    expected = data.digit_from_image("~/three.png")
    with open(tmp_path / "three.png", "rb") as file:
        for _ in range(2):
            np.testing.assert_array_equal(data.digit_from_image(file), expected)
    with pytest.raises(FileNotFoundError):
        data.digit_from_image("~/four.png")
    with pytest.raises(ValueError, match="readable file"):
        data.digit_from_image(tmp_path)
    with pytest.raises(ValueError, match="binary file"):
        data.digit_from_image(StringIO("three"))
