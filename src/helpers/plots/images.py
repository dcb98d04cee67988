"""Figures of digit images and weight images."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers import require
from helpers.data.digits import squares
from helpers.plots.colours import DIVERGING_CMAP, IMAGE_CMAP
from helpers.plots.style import FIGURE_WIDTH, figure, styled


def draw_image(ax: Any, image: NDArray, limit: float | None = None) -> Any:
    """Draw a flat or 2-D image: greyscale in 0..1, or diverging in ±`limit` if given."""
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="#bbbbbb")
    image = squares(image) if image.ndim == 1 else image
    if limit is None:
        return ax.imshow(image, cmap=IMAGE_CMAP, vmin=0, vmax=1)
    return ax.imshow(image, cmap=DIVERGING_CMAP, vmin=-limit, vmax=limit)


@styled
def picture(image: NDArray, height: float = 4.0, limit: float | None = None) -> Figure:
    """Draw one image, such as a mosaic. With `limit`, use a diverging scale of ±limit."""
    fig, ax = figure(height=height)
    draw_image(ax, image, limit)
    return fig


@styled
def digit_grid(
    images: NDArray, titles: Sequence[object] | NDArray | None = None, columns: int = 5
) -> Figure:
    """Draw images (m, pixels) in rows of `columns`, each under its title."""
    require.check_matrix("images", images)
    fig, axes = _create_grid(len(images), titles, columns, FIGURE_WIDTH)
    for ax, image in zip(axes, images, strict=True):
        draw_image(ax, image)
    return fig


@styled
def weight_grid(
    W: NDArray,
    titles: Sequence[object] | NDArray | None = None,
    columns: int = 5,
    limit: float | None = None,
) -> Figure:
    """Draw each column of W (pixels, units) as an image, on one scale of ±`limit`."""
    limit = limit or float(np.abs(W).max()) or 1.0
    fig, axes = _create_grid(W.shape[1], titles, columns, FIGURE_WIDTH - 1)
    images = [draw_image(ax, w, limit) for ax, w in zip(axes, W.T, strict=True)]
    fig.colorbar(images[0], ax=axes, label="weight", shrink=0.85)
    return fig


def _create_grid(
    count: int, titles: Sequence[object] | NDArray | None, columns: int, width: float
) -> tuple[Figure, list[Any]]:
    rows = ceil(count / columns)
    texts = [] if titles is None else [str(title) for title in titles]
    line_count = max((text.count("\n") + 1 for text in texts), default=0)
    height = rows * (min(width / columns, 1.6) + 0.25 * line_count)
    fig, grid = figure(rows, columns, height, squeeze=False)
    axes = list(grid.flat)
    for ax in axes[count:]:
        ax.set_axis_off()
    for ax, text in zip(axes, texts, strict=False):
        ax.set_title(text)
    return fig, axes[:count]
