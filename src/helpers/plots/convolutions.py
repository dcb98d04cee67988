"""Figures of convolution: patches, strides, the patch matrix, feature maps and shifts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from helpers.data.digits import mosaic, squares
from helpers.plots.colours import BLUE, COLOURS, GREEN, GREY, RED
from helpers.plots.images import draw_image
from helpers.plots.style import (
    FIGURE_WIDTH,
    create_blank_figure,
    figure,
    format_number,
    styled,
)


def _draw_outline(
    ax: Any, top: int, left: int, h: int, w: int, colour: str, **style: Any
) -> None:
    corner = (left - 0.5, top - 0.5)
    box = Rectangle(corner, w, h, fill=False, ec=colour, lw=2.5, zorder=3, **style)
    ax.add_patch(box).set_clip_on(False)


def _draw_cells(ax: Any, values: NDArray, limit: float | None = None) -> None:
    """Draw a small 2-D array with grid lines between its cells."""
    h, w = values.shape
    draw_image(ax, values, limit)
    ax.hlines(np.arange(1, h) - 0.5, -0.5, w - 0.5, "#bbbbbb", lw=1)
    ax.vlines(np.arange(1, w) - 0.5, -0.5, h - 0.5, "#bbbbbb", lw=1)


def _build_mosaic(images: NDArray, columns: int, fill: float) -> NDArray:
    """Return a mosaic of images (m, pixels), upsampled 4× to make its separators thin."""
    upsampled = squares(images).repeat(4, axis=1).repeat(4, axis=2)
    return mosaic(upsampled.reshape(len(images), -1), columns, fill=fill)


def _label_cells(
    ax: Any, values: NDArray, decimals: int = 2, white_above: float = np.inf
) -> None:
    """Label each cell with its value, in white if that exceeds `white_above`."""
    for (r, c), x in np.ndenumerate(values):
        colour = "white" if x > white_above else "black"
        text = format_number(x, decimals)
        ax.text(c, r, text, color=colour, ha="center", va="center")


@styled
def filter_at(image: NDArray, F: NDArray, Z: NDArray, row: int, column: int) -> Figure:
    """Draw a square image, its feature map Z, and the products summed in Z[row, column]."""
    fig, k = create_blank_figure(4.7), len(F)
    image_ax, map_ax = (fig.add_axes((x, 0.42, 0.44, 0.51)) for x in (0.04, 0.52))
    draw_image(image_ax, image)
    image_ax.set_title("image")
    _draw_outline(image_ax, row, column, k, k, GREEN)
    draw_image(map_ax, Z, limit=max(F[F > 0].sum(), -F[F < 0].sum()) or 1)
    map_ax.set_title("feature map")
    _draw_outline(map_ax, row, column, 1, 1, GREEN)

    patch_ax, filter_ax = (fig.add_axes((x, 0.02, 0.26, 0.31)) for x in (0.06, 0.42))
    patch = image[row : row + k, column : column + k]
    _draw_cells(patch_ax, patch)
    _label_cells(patch_ax, patch, decimals=1, white_above=0.55)
    _draw_outline(patch_ax, 0, 0, k, k, GREEN)
    patch_ax.set_title("patch")
    _draw_cells(filter_ax, F, limit=2.5)
    _label_cells(filter_ax, F)
    filter_ax.set_title("filter")
    z = format_number(Z[row, column], 1)
    fig.text(0.37, 0.175, "⊙", size=18, ha="center", va="center")
    fig.text(0.84, 0.23, "adds up to", ha="center", va="center")
    fig.text(0.84, 0.14, z, size=20, ha="center", va="center")
    fig.set_label(f"The products add up to {z}.")
    return fig


@styled
def places(side: int, k: int, stride: int, padding: int, room: int) -> Figure:
    """Draw each position of a k×k filter on an image, in a view `room` cells wide."""
    fig, padded_side = create_blank_figure(3.2), side + 2 * padding
    image_ax, map_ax = (fig.add_axes((x, 0.02, 0.46, 0.86)) for x in (0.02, 0.52))
    offsets = np.arange(0, padded_side - k + 1, stride)
    n = len(offsets)
    _draw_cells(image_ax, np.pad(np.full((side, side), 0.12), padding))
    _draw_cells(map_ax, np.zeros((n, n)))
    panels = [(image_ax, offsets + k // 2, padded_side), (map_ax, np.arange(n), n)]
    for ax, centres, size in panels:
        ax.plot(*np.meshgrid(centres, centres), "o", color="black", ms=4)
        ax.add_patch(Rectangle((-0.5, -0.5), size, size, fill=False, ec="#bbbbbb"))
        limits = (size - 1) / 2 + np.array([-1, 1]) * (room / 2 + 0.1)
        ax.set(xlim=limits, ylim=limits[::-1])
        ax.spines[:].set_visible(False)
    for index, colour, linestyle in [(0, BLUE, "-"), (1, RED, "--")]:
        _draw_outline(image_ax, 0, index * stride, k, k, colour, ls=linestyle)
        _draw_outline(map_ax, 0, index, 1, 1, colour, ls=linestyle)
    image_ax.set_title(f"picture, {side}×{side}" + ", padded" * (padding > 0))
    map_ax.set_title(f"feature map, {n}×{n}")
    fig.set_label(f"The feature map is {n} by {n}.")
    return fig


@styled
def as_matrix(picture: NDArray, P: NDArray, F: NDArray) -> Figure:
    """Draw an image, its patches as the rows of P, and P times the flattened filter F."""
    fig, k = create_blank_figure(2.2), len(F)
    column = F.reshape(-1, 1)
    matrices = {"picture": picture, "P": P, "F": column, "Z": P @ column}
    cell_width = 1 / (len(picture) + P.shape[1] + 7)  # as a fraction of the figure
    left, axes = cell_width / 2, []
    operators = ["→", "×", "=", ""]
    for (name, matrix), operator in zip(matrices.items(), operators, strict=True):
        width = cell_width * matrix.shape[1]
        ax = fig.add_axes((left, 0.03, width, 0.82))
        _draw_cells(ax, np.zeros(matrix.shape))
        _label_cells(ax, matrix)
        ax.set_title(name if name == "picture" else f"${name}$")
        x = left + width + 0.65 * cell_width
        fig.text(x, 0.44, operator, size=16, ha="center", va="center")
        left += width + 1.3 * cell_width
        axes.append(ax)
    for offset, row, colour, linestyle in [
        (0, 0, BLUE, "-"),
        (len(picture) - k, len(P) - 1, RED, "--"),
    ]:
        _draw_outline(axes[0], offset, offset, k, k, colour, ls=linestyle)
        _draw_outline(axes[1], row, 0, 1, k * k, colour, ls=linestyle)
        _draw_outline(axes[3], row, 0, 1, 1, colour, ls=linestyle)
    return fig


@styled
def strips(rows: Mapping[str, NDArray]) -> Figure:
    """Draw each titled set of images (m, pixels) in rows of eight."""
    return _stack_images({title: mosaic(X, 8, fill=0.3) for title, X in rows.items()})


def _stack_images(images: dict[str, NDArray], first_height: float = 0) -> Figure:
    """Stack titled images at full width. `first_height` overrides the first's height."""
    heights = [FIGURE_WIDTH * len(image) / image.shape[-1] for image in images.values()]
    heights[0] = first_height or heights[0]
    height = sum(heights) + 0.35 * len(images)
    fig, axes = figure(len(images), 1, height, height_ratios=heights, squeeze=False)
    for ax, (title, image) in zip(axes.flat, images.items(), strict=True):
        draw_image(ax, image)
        ax.set_title(title)
    return fig


def _choose_column_count(count: int, candidates: range) -> int:
    """Return the column count among `candidates` that leaves the fewest empty cells."""
    return min(candidates, key=lambda n: -count % n)


@styled
def learned(filters: NDArray, liked: NDArray) -> Figure:
    """Draw `filters` (channels, k²) above the patches `liked` that activate them most."""
    columns = _choose_column_count(len(filters), range(10, 6, -1))
    filter_mosaic = _build_mosaic(filters, columns, np.nan)
    patch_mosaic = _build_mosaic(liked, columns, np.nan)
    height = FIGURE_WIDTH * len(patch_mosaic) / patch_mosaic.shape[1]
    fig, (top, bottom) = figure(2, 1, height=2 * (height + 0.35))
    draw_image(top, filter_mosaic, limit=float(np.quantile(np.abs(filters), 0.99)) or 1)
    top.set(title="filters: blue is positive, red negative", facecolor=GREY)
    draw_image(bottom, patch_mosaic)
    bottom.set(title="the patches that they like", facecolor=COLOURS["sky"])
    return fig


@styled
def feature_maps(image: NDArray, maps: Sequence[NDArray]) -> Figure:
    """Draw an image and each layer's maps (rows, columns, channels), scaled per layer."""
    images = {"image": image}
    for layer, A in enumerate(maps, start=1):
        h, w, channels = A.shape
        scaled_maps = A.reshape(-1, channels).T / (A.max() or 1)
        candidates = range(10, 6, -1) if layer == 1 else range(16, 9, -1)
        columns = _choose_column_count(channels, candidates)
        title = f"layer {layer}: {channels} maps of {h}×{w}"
        images[title] = _build_mosaic(scaled_maps, columns, fill=0.4)
    return _stack_images(images, first_height=0.9)


@styled
def shift_curves(accuracies: Mapping[tuple[str, bool], Sequence[float]]) -> Figure:
    """Plot accuracy at shifts of 0, 1, ... pixels, for each (network, is_distorted) key."""
    fig, ax = figure(height=4.2)
    networks = list(dict.fromkeys(network for network, _ in accuracies))
    for (network, is_distorted), fractions in accuracies.items():
        i = networks.index(network)
        ax.plot(
            100 * np.array(fractions),
            color=[RED, BLUE][i],
            marker="so"[i],
            ls="-" if is_distorted else ":",
            mfc=None if is_distorted else "white",
            label=network + ", distortions" * is_distorted,
        )
    ax.set(xlabel="pixels to the right", ylabel="accuracy (%)", ylim=(0, 102))
    ax.legend(loc="lower left")
    return fig
