"""Figures of digits unlike MNIST's: predictions, and photo preprocessing."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from PIL import Image

from helpers import metrics
from helpers.data.digits import mosaic
from helpers.data.photos.pipeline import Page
from helpers.plots.colours import BLUE, COLOURS, RED
from helpers.plots.images import draw_image
from helpers.plots.style import FIGURE_WIDTH, figure, styled

STRIP_LENGTH = 7


@styled
def readings(
    images: NDArray, labels: NDArray, predictions: Mapping[str, NDArray]
) -> Figure:
    """Draw the first images (m, 784) with each model's predictions and its accuracy."""
    fig, (image_ax, bar_ax) = figure(2, 1, height=3.2, height_ratios=[3, 2])
    draw_image(image_ax, mosaic(images[:STRIP_LENGTH], STRIP_LENGTH, fill=0.3))
    row_ys = 40 + 15 * np.arange(len(predictions))
    image_ax.set_ylim(row_ys[-1] + 8, -0.5)
    image_ax.set_yticks(row_ys, list(predictions))
    image_ax.spines[:].set_visible(False)
    for y, model_predictions in zip(row_ys, predictions.values(), strict=True):
        for i, digit in enumerate(model_predictions[:STRIP_LENGTH]):
            suffix, colour = ("", "black") if digit == labels[i] else ("✗", RED)
            x, text = 29 * i + 14.5, f"{digit}{suffix}"
            image_ax.text(x, y, text, color=colour, size=14, ha="center", va="center")

    accuracies = {n: 100 * metrics.accuracy(p, labels) for n, p in predictions.items()}
    bar_ax.barh(list(accuracies), list(accuracies.values()), color=COLOURS["sky"])
    for row, accuracy in enumerate(accuracies.values()):
        bar_ax.text(1.5, row, f"{accuracy:.1f}%", va="center")
    bar_ax.set(xlim=(0, 100), xlabel=f"accuracy on {len(labels):,} digits (%)")
    bar_ax.invert_yaxis()
    for ax in (image_ax, bar_ax):
        ax.tick_params(axis="y", length=0, labelsize=12)
    fig.set_label(" ".join(f"{n}: {p:.1f}% right." for n, p in accuracies.items()))
    return fig


@styled
def stages(steps: Mapping[str, NDArray]) -> Figure:
    """Draw the result of `data.stages`: the photo (white is 1), then foreground images."""
    fig, axes = figure(ceil(len(steps) / 3), 3, height=4.0)
    for n, (title, image) in enumerate(steps.items()):
        ax = axes.flat[n]
        draw_image(ax, image if n else 1 - image).set_interpolation("antialiased")
        ax.set_title(f"{n + 1}. {title}", size=11)
        ax.set_anchor("N")
    return fig


@styled
def boxed(page: Page, readings: Sequence[object] | NDArray) -> Figure:
    """Draw the result of `data.find_digits`, labelling each box from `readings`."""
    texts = [str(label) for label in np.atleast_1d(np.asarray(readings))]
    if len(texts) != len(page.boxes):
        raise ValueError(
            f"readings must have one entry for each of the {len(page.boxes)} digits, "
            f"got {len(texts)}"
        )
    # Crop to the digits plus a margin, so that small digits are legible.
    digit_height = np.median(page.boxes[:, 2] - page.boxes[:, 0])
    margin = 2 * digit_height
    start = np.maximum(page.boxes[:, :2].min(axis=0) - margin, 0) - 0.5
    end = np.minimum(page.boxes[:, 2:].max(axis=0) + margin, page.photo.shape) - 0.5
    h, w = end - start
    height = min(FIGURE_WIDTH * h / w, 3.4 if page.rows.max() < 3 else 7)
    fig, ax = figure(height=max(height, 1.2))
    draw_image(ax, 1 - page.photo).set_interpolation("antialiased")
    ax.set(xlim=(start[1], end[1]), ylim=(end[0], start[0]))
    font_size = np.clip(0.5 * digit_height * 72 * height / h, 8, 20)
    bbox = {"boxstyle": "square,pad=0.08", "color": BLUE}
    style = {
        "color": "white",
        "weight": "bold",
        "va": "center",
        "annotation_clip": False,
    }
    for (top, left, bottom, right), text in zip(page.boxes - 0.5, texts, strict=True):
        corner, box_size = (left - 1, top - 1), (right - left + 2, bottom - top + 2)
        ax.add_patch(Rectangle(corner, *box_size, fill=False, color=BLUE, linewidth=1))
        ax.annotate(text, (right + 1, top), size=font_size, bbox=bbox, **style)
    rows = [np.array(texts)[page.rows == row] for row in np.unique(page.rows)]
    fig.set_label(f"Read as: {'; '.join(' '.join(row) for row in rows)}.")
    return fig


@styled
def photos(files: Sequence[bytes], titles: Sequence[str]) -> Figure:
    """Draw image files as stored, without EXIF rotation, four to a row."""
    fig, axes = figure(ceil(len(files) / 4), 4, height=4.2, squeeze=False)
    for ax in axes.flat:
        ax.set_axis_off()
    for ax, file, title in zip(axes.flat, files, titles, strict=False):
        image = Image.open(BytesIO(file))
        image.thumbnail((320, 320))
        ax.imshow(image.convert("RGBA"), interpolation="antialiased")
        ax.set_title(title, size=11)
        ax.set_axis_on()
        ax.set(xticks=[], yticks=[], facecolor="#dcecf7")  # visible through alpha
        ax.spines[:].set(visible=True, color="#bbbbbb")
    return fig
