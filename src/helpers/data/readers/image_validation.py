"""Checks that require an explicit `invert=` or `sideways=`. They never alter the images."""

import numpy as np
from numpy.typing import NDArray

SIDEWAYS_HINT = "pass sideways=True to transpose them, or sideways=False to keep them"
EMNIST_SIZES = (14_800, 18_800, 20_800, 88_800, 112_800, 116_323, 124_800, 697_932)
MIN_IMAGES_FOR_ASPECT_RATIO = 20


def has_light_background(X: NDArray) -> NDArray:
    """Return which of the images (m, side, side) have a light border, as bool (m,)."""
    border = np.concatenate([X[:, [0, -1]], X.mT[:, [0, -1]]], axis=1).mean(axis=(1, 2))
    return border > 0.4 * float(X.min()) + 0.6 * float(X.max()) + 1e-3


def check_background(X: NDArray) -> None:
    """Reject images (m, side, side) if most have a light background."""
    if (fraction := has_light_background(X[:: 1 + len(X) // 2000]).mean()) > 0.5:
        raise ValueError(
            f"images appear inverted ({fraction:.0%} have a light border); "
            "pass invert=True or invert=False"
        )


def check_orientation(X: NDArray, source: str) -> None:
    """Reject images (m, side, side) that may be stored in column-major order."""
    if "emnist" in source.lower() or len(X) in EMNIST_SIZES:
        raise ValueError(
            f"name or size matches EMNIST's column-major images; {SIDEWAYS_HINT}"
        )
    # Upright handwriting is taller than it is wide: compare the second moments.
    mean_image = X[:: 1 + len(X) // 2000].mean(axis=0).clip(0)
    weights = np.linspace(-1, 1, X.shape[1]) ** 2
    horizontal, vertical = (mean_image.sum(axis=axis) @ weights for axis in (0, 1))
    if horizontal > 1.2 * vertical and len(X) >= MIN_IMAGES_FOR_ASPECT_RATIO:
        raise ValueError(f"images appear transposed (wider than tall); {SIDEWAYS_HINT}")
