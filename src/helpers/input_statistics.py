"""Statistics of a model's training inputs, used to reject inputs on another scale.

A model trained on pixels in [0, 1] misclassifies inverted images, or images in [-1, 1],
with high confidence. Images are compared by their background level, estimated from the
border, and by their contrast: the largest absolute deviation from that level.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from helpers.data.digits import MIN_IMAGE_FEATURES, is_image_data


@dataclass(frozen=True)
class InputStatistics:
    """Summary statistics of a training set's rows."""

    background: float | None  # None unless the rows are images with a common background
    contrast: float  # the median over rows
    max_magnitude: float
    is_centred: bool  # zero mean, as for standardised pixels or principal components

    def check_images(self, name: str, X: NDArray) -> None:
        """Raise ValueError if over 20% of the rows of X (m, n) are on another scale."""
        X, is_image = _sample_rows(X), self.background is not None
        backgrounds, contrasts = _compute_levels(X, is_image)
        is_sparse = np.mean(X == 0, axis=1) > 0.1
        is_uncentred = is_sparse & (X.min(axis=1) > -0.2) & (contrasts > 0.5)
        outlier_fraction = np.mean(np.abs(X) > 4 * self.max_magnitude, axis=1)
        is_too_large = outlier_fraction > (0.01 if is_image else 0.75)
        mismatches = [
            (self.is_centred & is_uncentred, "appear to be uncentred pixels"),
            (is_too_large, f"have a maximum of {X.max():.3g}"),
        ]
        if self.background is not None:
            offsets = (backgrounds - self.background) / self.contrast
            is_low_contrast = (contrasts > 0) & (contrasts < 0.1 * self.contrast)
            background, contrast = np.median(backgrounds), np.median(contrasts)
            mismatches += [
                (offsets > 0.6, f"appear inverted (background {background:.2g})"),
                (offsets < -0.15, f"have background {background:.2g}"),
                (is_low_contrast, f"have contrast {contrast:.2g}"),
            ]
        for row_mask, description in mismatches:
            if row_mask.mean() > 0.2:
                raise ValueError(
                    f"{name} {description}, but the model was trained on "
                    + self._describe_expected_input(X)
                )

    def _describe_expected_input(self, X: NDArray) -> str:
        remedy = "Apply the same preprocessing as for the training images"
        if self.is_centred:
            examples = "standardised pixels or principal components"
            return f"centred features, such as {examples}. {remedy}"
        has_zero_background = self.background is not None and abs(self.background) < 0.1
        if has_zero_background and 0.75 < self.contrast < 1.5:
            return f"background 0 and foreground 1. Use {_format_rescaling(X)}"
        return f"rows with a peak magnitude of about {self.contrast:.2g}. {remedy}"


def compute_input_statistics(name: str, X: NDArray) -> InputStatistics | None:
    """Summarise X (m, n). Raise ValueError for images whose scale would train badly."""
    max_magnitude = float(max(X.max(), -X.min()))
    X = _sample_rows(X)
    if X.shape[1] < MIN_IMAGE_FEATURES or not X.any():
        return None
    is_image, is_centred = is_image_data(X), bool(abs(X.mean()) < 0.1 * X.std())
    backgrounds, contrasts = _compute_levels(X, is_image)
    background, contrast = float(np.median(backgrounds)), float(np.median(contrasts))
    is_in_range = -0.15 < background < 0.75 and 0.1 < contrast < 2
    if is_image and not is_centred and not is_in_range:
        raise ValueError(
            f"{name} must have background 0 and foreground 1, got values in "
            f"[{X.min():.3g}, {X.max():.3g}] with background {background:.2g}. "
            f"Use {_format_rescaling(X)}. If they have no uniform background, "
            "standardise them: (images - images.mean()) / images.std()"
        )
    if is_image and np.ptp(np.quantile(backgrounds, [0.25, 0.75])) < 0.1 * contrast:
        return InputStatistics(background, contrast, max_magnitude, is_centred)
    contrast = float(np.median(_compute_levels(X, is_image=False)[1]))
    if contrast == 0:
        return None
    return InputStatistics(None, contrast, max_magnitude, is_centred)


def _sample_rows(X: NDArray) -> NDArray:
    return X[:: len(X) // 250 + 1]


def _compute_levels(X: NDArray, is_image: bool) -> tuple[NDArray, NDArray]:
    """Return each row's background (m,), 0 unless `is_image`, and its contrast (m,)."""
    backgrounds = np.zeros(len(X))
    if is_image:
        A = X.reshape(len(X), isqrt(X.shape[1]), -1)
        border = np.hstack([A[:, 0], A[:, -1], A[:, :, 0], A[:, :, -1]])
        # A large foreground may cover most of the border, but rarely the corners too.
        corner_levels = np.median(A[:, [0, 0, -1, -1], [0, -1, 0, -1]], axis=1).clip(0)
        backgrounds = np.minimum(np.median(border, axis=1), corner_levels)
        noise_levels = np.median(np.abs(border - backgrounds[:, None]), axis=1)
        backgrounds *= np.abs(backgrounds) > noise_levels
    contrasts = np.maximum(X.max(axis=1) - backgrounds, backgrounds - X.min(axis=1))
    return backgrounds, contrasts


def _format_rescaling(X: NDArray) -> str:
    """Return the Python expression that maps images X to background 0 and foreground 1."""
    backgrounds, contrasts = _compute_levels(X, is_image=True)
    background, contrast = float(np.median(backgrounds)), float(np.median(contrasts))
    if abs(background) <= 0.01 * contrast:
        expression = "images"
    elif np.median(X.mean(axis=1) - backgrounds) < 0:  # inverted
        expression = f"{background:.3g} - images"
    else:
        expression = f"images - {background:.3g}".replace("- -", "+ ")
    if 0.9 < contrast < 1.15 or contrast == 0:
        return expression
    factor = f"/ {contrast:.3g}" if contrast > 1 else f"* {1 / contrast:.3g}"
    return f"images {factor}" if expression == "images" else f"({expression}) {factor}"
