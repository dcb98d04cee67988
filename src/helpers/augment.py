"""Data augmentation.

Each function takes square images (m, pixels), a random generator and a strength. It
returns new float32 images of the same shape, each with an independent random transform.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from helpers import require
from helpers.data.digits import squares

Generator = np.random.Generator


def shift(images: NDArray, rng: Generator, pixels: int = 1) -> NDArray:
    """Translate each image by up to `pixels` along each axis."""
    require.check_integer("pixels", pixels, minimum=0)
    return pad_and_crop(images, rng, pixels)


def pad_and_crop(images: NDArray, rng: Generator, pixels: int) -> NDArray:
    """Zero-pad each image by `pixels` on every side, then crop it at random."""
    m, side, _ = squares(images).shape
    padded = np.zeros((m, side + 2 * pixels, side + 2 * pixels), np.float32)
    padded[:, pixels : pixels + side, pixels : pixels + side] = squares(images)
    crops = sliding_window_view(padded, (side, side), axis=(1, 2))
    top, left = rng.integers(0, 2 * pixels + 1, size=(2, m))
    return crops[np.arange(m), top, left].reshape(m, -1)


def scale(images: NDArray, rng: Generator, amount: float = 0.15) -> NDArray:
    """Zoom each image about its centre by a factor between 1 / (1 + amount) and 1 + amount."""
    require.check_nonnegative("amount", amount)
    coordinates = _get_coordinates(images)
    zoom = (1 + amount) ** rng.uniform(-1, 1, size=(len(images), 1, 1))
    distance = coordinates[:, None] / zoom.astype(np.float32) - coordinates
    return _resample(images, np.maximum(1 - np.abs(distance), 0))


def blur(images: NDArray, rng: Generator, sigma: float = 1.0) -> NDArray:
    """Blur each image with a Gaussian whose standard deviation is up to `sigma` pixels."""
    require.check_nonnegative("sigma", sigma)
    coordinates = _get_coordinates(images)
    width = rng.uniform(0, sigma, size=(len(images), 1, 1)).astype(np.float32) + 1e-3
    distance = (coordinates[:, None] - coordinates) / width
    weights = np.exp(-np.minimum(distance**2 / 2, 20))
    return _resample(images, weights / weights.sum(axis=2, keepdims=True))


def noise(images: NDArray, rng: Generator, sigma: float = 0.1) -> NDArray:
    """Add Gaussian noise of standard deviation `sigma` to every pixel."""
    require.check_nonnegative("sigma", sigma)
    images = require.check_images("images", images)
    return _clip_pixels(images + sigma * rng.standard_normal(images.shape, np.float32))


def brightness_contrast(
    images: NDArray, rng: Generator, amount: float = 0.2
) -> NDArray:
    """Scale each image's contrast by 1 ± `amount` about its mean, then add ± `amount`."""
    require.check_nonnegative("amount", amount)
    size = (2, len(images), 1)
    contrast, brightness = rng.uniform(-amount, amount, size).astype(np.float32)
    images = require.check_images("images", images)
    mean = images.mean(axis=1, keepdims=True)
    return _clip_pixels(images + contrast * (images - mean) + brightness)


def distort(images: NDArray, rng: Generator, amount: float = 1.0) -> NDArray:
    """Apply a random affine, perspective-like and elastic distortion to each image."""
    require.check_nonnegative("amount", amount)
    m, side, _ = squares(images).shape
    coordinates = _get_coordinates(images)
    y, x = coordinates[:, None], coordinates  # row and column offsets from the centre

    def sample_uniform(limit: float, *shape: int) -> NDArray:
        size = (m, *(shape or (1, 1)))
        return (amount * limit * rng.uniform(-1, 1, size)).astype(np.float32)

    rotation, shear, zoom, aspect = map(sample_uniform, [0.15, 0.2, 0.1, 0.25])
    # The elastic displacement is a random sum of 4x4 Gaussian basis functions.
    centres = np.linspace(-0.4, 0.4, 4, dtype=np.float32)
    basis = np.exp(-(((y / side - centres) / 0.2) ** 2))  # (side, 4)
    source_y = basis @ sample_uniform(0.06 * side, 4, 4) @ basis.T
    source_x = basis @ sample_uniform(0.06 * side, 4, 4) @ basis.T
    taper = sample_uniform(1 / side)  # the scale varies linearly from top to bottom
    source_y += taper * (y**2 / 2 - side**2 / 16)
    source_x += taper * y * x
    source_y += np.exp(zoom) * y + sample_uniform(0.04 * side)
    source_y += rotation * x
    source_x += np.exp(zoom + aspect) * x + sample_uniform(0.04 * side)
    source_x += (shear - rotation) * y
    return read_between(images, source_y - coordinates[0], source_x - coordinates[0])


def serifs(images: NDArray, rng: Generator, share: float = 0.4) -> NDArray:
    """Add a top serif to a fraction `share` of plain vertical strokes.

    Half of those also get a base serif. Most 1s in MNIST have neither, unlike those of
    many writers elsewhere.
    """
    require.check_nonnegative("share", share)
    result = squares(require.check_images("images", images)).copy()
    m, side, _ = result.shape
    row_sums = result @ np.ones(side, np.float32)
    is_narrow = row_sums.max(axis=1) < side / 3  # a cheap prefilter
    y, x = np.indices((side, side), np.float32)
    points = x + 1j * y  # complex coordinates: rotation is multiplication
    for i in np.flatnonzero(is_narrow & (rng.random(m) < share)):
        if not (endpoints := _find_stroke_endpoints(result[i])):
            continue
        top, bottom = endpoints
        radius = result[i].sum() / ((bottom - top).imag + 3) / 2  # of the stroke
        for a, b in _sample_serif_segments(top, bottom, side, rng):
            projection = a + (b - a) * ((points - a) / (b - a)).real.clip(0, 1)
            coverage = (radius + 0.5 - abs(points - projection)).clip(0, 1)
            result[i] = np.maximum(result[i], coverage)
        centroid_x = np.vdot(x, result[i]) / result[i].sum()
        result[i] = np.roll(result[i], -round(centroid_x - side / 2), axis=1)
    return result.reshape(m, -1)


def _find_stroke_endpoints(A: NDArray) -> list[complex]:
    """Return [top, bottom] if A is one vertical stroke on a zero background, else []."""
    foreground, side = A > 0.4, len(A)
    rows = np.flatnonzero(foreground.any(axis=1))
    left = foreground[rows].argmax(axis=1)
    right = side - 1 - foreground[rows, ::-1].argmax(axis=1)
    if len(rows) <= 0.6 * side or max(right - left) + 1 >= side / 4 or A.min() < -0.2:
        return []
    return [complex((left[r] + right[r]) / 2, rows[r]) for r in (1, -2)]


def _sample_serif_segments(
    top: complex, bottom: complex, side: int, rng: Generator
) -> list[tuple[complex, complex]]:
    """Return the endpoints of a top serif and, with probability 0.5, a base serif."""
    has_base = rng.random() < 0.5
    tilt = np.angle((bottom - top) / 1j)
    max_angle = 1.3 if has_base else 1.1  # a horizontal top alone resembles a 7
    rotation = np.exp(1j * rng.uniform(0.4, max(0.5, max_angle - tilt)))
    top_serif = top, top + complex((bottom - top) * rotation * rng.uniform(0.3, 0.85))
    left, right = side * rng.uniform(0.1, 0.35, 2) * np.exp(1j * rng.uniform(-0.2, 0.2))
    base_serif = bottom - complex(left), bottom + complex(right)
    return [top_serif, base_serif] if has_base else [top_serif]


def read_between(images: NDArray, rows: NDArray, columns: NDArray) -> NDArray:
    """Sample each image at fractional `rows` and `columns` (m, side, side).

    Interpolation is bilinear, and coordinates outside the image are clamped to its edge.
    """
    m, side, _ = squares(images).shape
    pixels = require.check_images("images", images).ravel()
    rows, columns = rows.clip(0, side - 1), columns.clip(0, side - 1)
    i, j = np.floor(rows).clip(0, side - 2), np.floor(columns).clip(0, side - 2)
    indices = (i * side + j).astype(np.intp) + side**2 * np.arange(m)[:, None, None]
    a, b, c, d = (pixels[offset:].take(indices) for offset in [0, 1, side, side + 1])
    upper, lower = a + (columns - j) * (b - a), c + (columns - j) * (d - c)
    return (upper + (rows - i) * (lower - upper)).reshape(m, -1)


def _get_coordinates(images: NDArray) -> NDArray:
    side = squares(images).shape[-1]
    return np.arange(side, dtype=np.float32) - (side - 1) / 2


def _resample(images: NDArray, R: NDArray) -> NDArray:
    """Compute R A Rᵀ for each image A, with resampling matrices R (m, side, side)."""
    A = squares(require.check_images("images", images))
    return (R @ A @ R.transpose(0, 2, 1)).reshape(images.shape)


def _clip_pixels(images: NDArray) -> NDArray:
    return images.clip(0, 1).astype(np.float32, copy=False)
