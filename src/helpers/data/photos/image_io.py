"""Decoding of image files to upright, opaque, 8-bit greyscale."""

from io import BytesIO, TextIOBase
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageOps, ImageStat, UnidentifiedImageError

Source = str | PathLike[str] | BinaryIO

JPEG_DRAFT_SIZE = 1500  # large JPEGs are downscaled while decoding, but not below this
HEIC_BRANDS = b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"


def load_greyscale(path: Source) -> Image.Image:
    """Decode an image to opaque 8-bit greyscale, applying its EXIF orientation."""
    content = _read_bytes(path)
    header = content[:40]  # the ftyp box lists the major and compatible brands
    if header[4:8] == b"ftyp" and header[8:12] in HEIC_BRANDS and b"avif" not in header:
        _register_heic_decoder()
    try:
        image: Image.Image = Image.open(BytesIO(content))
        if image.format in ("JPEG", "MPO"):
            image.draft(None, (JPEG_DRAFT_SIZE, JPEG_DRAFT_SIZE))
        ImageOps.exif_transpose(image, in_place=True)
        return _convert_to_greyscale(image)
    except UnidentifiedImageError:
        raise ValueError(
            f"unrecognised or corrupt image file, starting with {header[:8]!r}. "
            "Convert it to PNG, JPEG or HEIC"
        ) from None
    except Image.DecompressionBombError as error:
        raise ValueError(f"image too large; reduce its resolution: {error}") from None
    except Exception as error:  # Pillow's decoders raise many exception types
        message = f"truncated or corrupt image file; copy it again: {error}"
        raise ValueError(message) from error


def resize_to_array(image: Image.Image, scale: float) -> NDArray:
    """Resize an 8-bit greyscale image by `scale`, to float32 (h, w) in 0..1."""
    width, height = (max(2, round(side * scale)) for side in image.size)
    image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=1)
    return np.asarray(image, np.float32) / 255


def _read_bytes(path: Source) -> bytes:
    """Read a whole file, rewinding it first if it is already open."""
    try:
        if isinstance(path, str | PathLike):
            return Path(expanduser(path)).read_bytes()
        if isinstance(path, TextIOBase) or not hasattr(path, "read"):
            raise ValueError(
                f"path must be a path or a binary file, got {type(path).__name__}. "
                'Wrap bytes in io.BytesIO, and open files with "rb"'
            )
        if hasattr(path, "seekable") and path.seekable():
            path.seek(0)
        return path.read()
    except FileNotFoundError:
        raise
    except OSError as error:  # such as IsADirectoryError
        raise ValueError(f"path must name a readable file: {error}") from None


def _register_heic_decoder() -> None:
    try:
        import pillow_heif
    except ImportError:
        # Pinning Pillow stops pip from upgrading it while a kernel has it loaded.
        raise ValueError(
            "HEIC images require pillow-heif, which is not installed. Run "
            f"`pip install pillow-heif pillow=={PIL.__version__}`, or convert to JPEG"
        ) from None
    pillow_heif.register_heif_opener()


def _convert_to_greyscale(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # 16 or 32 bits, which Pillow would clip at 255
        with np.errstate(invalid="ignore"):
            values = np.nan_to_num(np.asarray(image, float), posinf=0).clip(0)
        values *= 255 / (values.max() or 1)
        return Image.fromarray(values.round().astype(np.uint8))
    if image.mode == "LAB":
        return image.getchannel("L")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema() != (255, 255):
            return _flatten_alpha(*image.convert("LA").split())
    if image.mode == "L":
        return image.copy()  # forces decoding, so that a corrupt file raises here
    # A colour map may give foreground and background equal luminance. So if one saturated
    # colour covers 20% of the image, use the distance from that colour instead.
    sample = image.resize((40, 40), Image.Resampling.NEAREST).convert("RGB")
    histogram: Any = sample.getcolors(40 * 40)
    saturated_bins = [(n, rgb) for n, rgb in histogram if max(rgb) - min(rgb) >= 60]
    pixel_count, colour = max(saturated_bins, default=(0, None))
    if pixel_count < 0.2 * 40 * 40:
        return image.convert("L")
    background = Image.new("RGB", image.size, colour)
    difference = ImageChops.difference(image.convert("RGB"), background)
    return difference.convert("L", (-0.7, -0.7, -0.7, 255))


def _flatten_alpha(grey: Image.Image, alpha: Image.Image) -> Image.Image:
    """Composite onto a contrasting level if mostly transparent, else onto the median."""
    opacity, level = ImageStat.Stat(alpha), ImageStat.Stat(grey, mask=alpha).median[0]
    if opacity.mean[0] < 0.75 * opacity.extrema[0][1]:
        level = 255 if level < 128 else 0
    return Image.composite(grey, Image.new("L", grey.size, level), alpha)
