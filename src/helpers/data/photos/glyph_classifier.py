"""A small CNN that validates glyphs as upright digits. `tools.glyphs` trains it."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from helpers.data.photos.centring import fit_in_box
from helpers.data.photos.image_io import resize_to_array
from helpers.data.photos.strokes import dilate_strokes

# Classes 0 to 9 are the upright digits.
ROTATED, FLIPPED, MULTIPLE, NON_DIGIT, BACKGROUND, TRANSPOSED = range(10, 16)
INPUT_SIZE = 30
STRIDES = 2, 2, 1
WEIGHTS_PATH = Path(__file__).with_suffix(".weights")


def normalise_glyph(mask: NDArray) -> NDArray:
    """Crop, dilate and resize a Boolean mask (h, w) to (INPUT_SIZE, INPUT_SIZE)."""
    image = Image.fromarray(mask).convert("L")
    image = image.crop(image.getbbox())
    glyph = resize_to_array(image, 48 / max(image.size))
    glyph = fit_in_box(dilate_strokes(glyph / glyph.max(), 0.09), 24)
    margin = INPUT_SIZE - np.array(glyph.shape)
    padding = np.c_[margin // 2, (margin + 1) // 2]
    return np.pad(glyph / glyph.max(), padding).astype(np.float32)


def predict_log_odds(masks: Iterable[NDArray]) -> NDArray:
    """Return the log odds (n, 16) of each class against the ten digits combined."""
    A = np.array([normalise_glyph(mask) for mask in masks])[..., None]
    *convolutions, (W1, b1), (W2, b2) = _load_layers()
    for (F, b), stride in zip(convolutions, STRIDES, strict=True):
        patches = sliding_window_view(A, F.shape[:2], (1, 2))[:, ::stride, ::stride]
        A = (np.tensordot(patches, F, ([4, 5, 3], [0, 1, 2])) + b).clip(0)
    Z = (A.reshape(len(A), -1) @ W1 + b1).clip(0) @ W2 + b2
    return Z - np.logaddexp.reduce(Z[:, :10], axis=1, keepdims=True)


@cache
def _load_layers() -> list[tuple[NDArray, NDArray]]:
    with np.load(WEIGHTS_PATH) as file:
        params = [array.astype(np.float32) for array in file.values()]
    return list(zip(params[::2], params[1::2], strict=True))
