"""Figures of classification errors: the confusion matrix and misclassified images."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from helpers import require
from helpers.data.digits import Digits
from helpers.plots.images import digit_grid
from helpers.plots.style import MAX_CLASS_TICKS, figure, set_class_axis, styled


@styled
def confusion(counts: NDArray) -> Figure:
    """Draw `counts` (K, K), true by predicted class, shading the off-diagonal cells."""
    K = len(counts)
    if np.shape(counts) != (K, K):
        raise ValueError(f"counts must be shaped (K, K), got {np.shape(counts)}")
    diagonal = np.eye(K, dtype=bool)
    max_count = max(counts[~diagonal].max(), 1)
    fig, ax = figure(height=5.0)
    ax.set_facecolor("#e4e4e4")  # visible on the masked diagonal
    errors = np.ma.masked_array(counts, diagonal)
    image = ax.imshow(errors, "Oranges", vmin=0, vmax=1.6 * max_count, aspect="auto")
    if K <= MAX_CLASS_TICKS:
        for (i, j), count in np.ndenumerate(counts):
            if count:
                ax.text(j, i, str(count), ha="center", va="center", size=11)
    else:
        image.set_clim(0, max_count)
        fig.colorbar(image, label="mistakes", ticks=MaxNLocator(integer=True))
    set_class_axis(ax.xaxis, K, "read as")
    set_class_axis(ax.yaxis, K, "true {}")
    ax.set_title(f"{counts[~diagonal].sum():,} mistakes in {counts.sum():,} images")
    ax.spines[:].set_visible(False)
    return fig


@styled
def gallery(digits: Digits, predicted: NDArray) -> Figure:
    """Draw each image under its label and its `predicted` class."""
    images, labels = require.check_dataset(
        "digits", digits, classes=require.MAX_CLASSES
    )
    pairs = zip(labels, predicted, strict=True)
    titles = [f"{label} read as {prediction}" for label, prediction in pairs]
    return digit_grid(images, titles)
