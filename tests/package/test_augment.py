"""Data augmentation."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from helpers import augment, data

TRANSFORMS = [
    augment.shift,
    augment.scale,
    augment.blur,
    augment.noise,
    augment.brightness_contrast,
    augment.distort,
    augment.serifs,
]


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transform_is_seeded_bounded_and_identity_at_zero(transform, mnist):
    images = mnist[0].images[:100]
    output, same_seed_output, new_seed_output = (
        transform(images, np.random.default_rng(s)) for s in [0, 0, 1]
    )
    assert (output.shape, output.dtype) == (images.shape, np.float32)
    assert output.min() >= 0 and output.max() <= 1 + 1e-6
    assert np.array_equal(output, same_seed_output)
    assert not np.allclose(output, new_seed_output)
    np.testing.assert_allclose(
        transform(images, np.random.default_rng(0), 0), images, atol=1e-6
    )
    with pytest.raises(ValueError, match="got -1"):
        transform(images, np.random.default_rng(0), -1)


def test_shift_reaches_every_offset_without_wrapping():
    centre, corner = np.zeros((2, 200, 25), np.float32)
    centre[:, 12] = corner[:, 0] = 1
    rng = np.random.default_rng(0)
    positions = set(augment.shift(centre, rng).argmax(1))
    assert positions == {6, 7, 8, 11, 12, 13, 16, 17, 18}
    assert set(np.nonzero(augment.shift(corner, rng))[1]) == {0, 1, 5, 6}


def test_scale_zooms_in_and_out_about_centre():
    square = np.tile(np.pad(np.ones((8, 8), np.float32), 10).ravel(), (50, 1))
    zoomed_images = data.squares(augment.scale(square, np.random.default_rng(0), 0.5))
    areas = zoomed_images.sum(axis=(1, 2))
    assert areas.min() < 40 and areas.max() > 110
    np.testing.assert_allclose(zoomed_images, zoomed_images[:, ::-1, ::-1], atol=1e-5)


def test_blur_spreads_impulse_and_preserves_sum():
    impulse = np.zeros((20, 225), np.float32)
    impulse[:, 112] = 1
    blurred_images = augment.blur(impulse, np.random.default_rng(0), 1.0)
    assert blurred_images.max(axis=1).min() < 0.3
    assert blurred_images.sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_read_between_matches_scipy():
    rng = np.random.default_rng(0)
    images = rng.random((3, 36), np.float32)
    rows, columns = rng.uniform(-2, 8, (2, 3, 6, 6))
    expected = [
        map_coordinates(A, [r, c], order=1, mode="nearest").ravel()
        for A, r, c in zip(data.squares(images), rows, columns, strict=True)
    ]
    assert np.allclose(augment.read_between(images, rows, columns), expected, atol=1e-6)


def test_serifs_modify_ones_and_few_other_digits(mnist):
    X, y = mnist[0][:2000]
    augmented_images = augment.serifs(X, np.random.default_rng(0), 1)
    is_changed = (augmented_images != X).any(axis=1)
    assert is_changed[y == 1].mean() > 0.8 and is_changed[y != 1].mean() < 0.01
    assert np.all(augmented_images[is_changed].sum(axis=1) > X[is_changed].sum(axis=1))
    columns = data.squares(augmented_images[is_changed]).sum(axis=1)
    assert np.abs(columns @ np.arange(28) / columns.sum(axis=1) - 14).max() < 0.6
    X_standardised = (X - X.mean()) / X.std()
    assert np.array_equal(
        augment.serifs(X_standardised, np.random.default_rng(0), 1), X_standardised
    )
