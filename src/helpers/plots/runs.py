"""Figures of softmax regression runs: curves, weights and comparisons."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil, sqrt
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers import metrics
from helpers.data.digits import Digits, mosaic
from helpers.history import History
from helpers.model import Model
from helpers.plots.colours import BLUE, GREY
from helpers.plots.images import draw_image
from helpers.plots.style import figure, halves, styled
from helpers.plots.training import (
    describe_outcome,
    draw_divergence,
    draw_errors,
    draw_losses,
    set_arcsinh_scale,
    set_outcome_title,
)

LINE_STYLES = ("-", "--", ":", "-.")


@styled
def curves_and_weights(
    model: Model,
    epochs: int,
    *,
    baseline: History | None = None,
    way_up: Sequence[NDArray] = (),
) -> Figure:
    """Plot a run's curves on fixed axes, and its weights on their own colour scale.

    `baseline` is another run, drawn in grey. A diverged run is drawn per iteration, with
    the last entries of `way_up`: its W after iterations 1, 2 and so on.
    """
    history = model.history
    fig, left, right = halves(4.9)
    fig.set_layout_engine("none")  # fixed axes positions
    if history.diverged:
        ax = left.add_axes((0.21, 0.105, 0.75, 0.815))
        draw_divergence(ax, history)
        set_outcome_title(ax, history)
    else:
        _draw_curves(left, history, epochs, baseline)
    if history.diverged and len(way_up):
        _draw_snapshots(right.add_axes((0.22, 0.02, 0.76, 0.85)), way_up)
    else:
        _draw_weights(right.add_axes((0.02, 0.02, 0.96, 0.9)), model.params[0])
    fig.set_label(describe_outcome(history))
    return fig


def _draw_curves(
    subfigure: Any, history: History, epochs: int, baseline: History | None
) -> None:
    top = subfigure.add_axes((0.19, 0.51, 0.77, 0.36))
    bottom = subfigure.add_axes((0.19, 0.105, 0.77, 0.365))
    draw_losses(top, history, epochs, (0.04, 300))
    if min(history.valid_error, default=1) > 0.097:  # as with 2,000 of MNIST's digits
        draw_errors(bottom, history, epochs, (9.7, 100))
        set_arcsinh_scale(bottom, 12, 0.25, (10, 12, 15, 20, 30, 50, 90))
    else:
        draw_errors(bottom, history, epochs, (0, 100))
    top.set(xlabel="", xticklabels=[])
    if baseline:
        style = {"color": GREY, "lw": 1.2, "ls": "--", "zorder": 1.8}
        top.plot(baseline.epochs, baseline.valid_loss, **style)
        bottom.plot(baseline.epochs, 100 * np.array(baseline.valid_error), **style)
    subfigure.text(0.575, 0.937, describe_outcome(history), ha="center", weight="bold")


def _draw_weights(ax: Any, W: NDArray) -> None:
    """Draw one tile per class, and a colour bar in the last two cells."""
    W, K = np.nan_to_num(W), W.shape[1]
    columns = ceil(sqrt(0.75 * (K + 2)))
    rows = ceil((K + 2) / columns)
    tiles = np.full((rows * columns, len(W)), np.nan)
    tiles[:K] = W.T
    image = _draw_tiles(ax, tiles, columns, _compute_colour_limit(W))
    for k in range(K):
        position = (k % columns + 0.07) / columns, 1 - (k // columns + 0.07) / rows
        font_size = 13 if K <= 12 else 9
        ax.text(*position, str(k), transform=ax.transAxes, va="top", size=font_size)
    bounds = 1 - 1.7 / columns, 0.45 / rows, 1.4 / columns, 0.12 / rows
    colour_bar = ax.inset_axes(bounds)
    colour_bar.imshow([np.linspace(-1, 1, 64)], cmap=image.cmap, aspect="auto")
    colour_bar.set(xticks=[], yticks=[])
    colour_bar.spines[:].set_visible(False)
    style = {"va": "top", "size": 11 if K <= 12 else 9}
    for x, label, ha in [(0, "against", "left"), (1, "for", "right")]:
        colour_bar.text(x, -0.4, label, transform=colour_bar.transAxes, ha=ha, **style)
    ax.set_title(f"Weights of 0 to {K - 1}: up to ±{_format_max_weight(W)}")


def _draw_snapshots(ax: Any, snapshots: Sequence[NDArray], row_count: int = 4) -> None:
    """Draw the last weights: one row per step, scaled separately, one column per class."""
    last_steps = list(enumerate(map(np.nan_to_num, snapshots), start=1))[-row_count:]
    columns = min(3, snapshots[0].shape[1])
    blocks = [W[:, :columns] for _, W in last_steps]
    tiles = np.vstack([W.T / _compute_colour_limit(W) for W in blocks])
    _draw_tiles(ax, tiles, columns, 1)
    for row, (t, W) in enumerate(last_steps):
        x, y = -0.03, 1 - (row + 0.5) / len(last_steps)
        label = f"step {t}\n±{_format_max_weight(W)}"
        ax.text(x, y, label, transform=ax.transAxes, ha="right", va="center", size=11)
    for k in range(columns):
        ax.text((k + 0.5) / columns, 1.01, str(k), transform=ax.transAxes, ha="center")
    ax.figure.text(0.5, 0.937, "The weights on the way up", ha="center")
    ax.set_anchor("N")


def _draw_tiles(ax: Any, tiles: NDArray, columns: int, limit: float) -> Any:
    image = draw_image(ax, mosaic(tiles, columns, fill=np.nan), limit)
    ax.set_axis_off()
    return image


def _compute_colour_limit(W: NDArray) -> float:
    """Return the 99.8th percentile of |W|, so that outliers do not set the scale."""
    return float(np.quantile(np.abs(W), 0.998)) or 1.0


def _format_max_weight(W: NDArray) -> str:
    max_weight = float(np.abs(W).max())
    return f"{max_weight:,.0f}" if 10 <= max_weight < 1e5 else f"{max_weight:.2g}"


@styled
def errors_compared(models: dict[str, Model]) -> Figure:
    """Plot each named run's validation error, with its final value in the legend."""
    fig, ax = figure()
    for (name, model), linestyle in zip(models.items(), cycle(LINE_STYLES)):
        errors = 100 * np.array(model.history.valid_error)
        label = f"{name}: ends at {errors[-1]:.1f}%"
        ax.plot(model.history.epochs, errors, linestyle, label=label)
    ax.set(xlabel="epoch", ylabel="validation error (%)", xlim=0, ylim=(0, 100))
    ax.legend(loc="center right", bbox_to_anchor=(1, 0.45))
    return fig


@styled
def losses_compared(by_penalty: dict[float, list[Model]]) -> Figure:
    """Plot each λ's pair of runs: one validated on the training set, one held out."""
    fig, axes = figure(1, 2, sharey=True)
    for (lam, pair), linestyle in zip(by_penalty.items(), cycle(LINE_STYLES)):
        for ax, model in zip(axes, pair, strict=True):
            history = model.history
            ax.plot(history.epochs, history.valid_loss, linestyle, label=f"λ = {lam:g}")
    axes[0].set(title="on the training images", xlabel="epoch", ylabel="loss", ylim=0)
    axes[1].set(title="on the validation set", xlabel="epoch")
    axes[1].legend(loc="lower right")
    return fig


@styled
def augmentation(plain: Model, rival: Model, valid: Digits, changed: NDArray) -> Figure:
    """Draw `valid` and `changed` images, and the errors of `plain` and `rival` on each."""
    fig, (image_ax, ax) = figure(2, 1, height=4.4, height_ratios=[1, 2.2])
    images = np.vstack([valid.images[:10], changed[:10]])
    draw_image(image_ax, mosaic(images, columns=10))
    image_ax.set_title("ordinary digits, and the same ones changed")
    datasets = {"ordinary": valid, "changed": Digits(changed, valid.labels)}
    summaries = []
    for name, model, offset, hatch in [
        ("plain", plain, -0.2, ""),
        ("augmented", rival, 0.2, "//"),
    ]:
        errors = [100 * metrics.error(model, digits) for digits in datasets.values()]
        x = np.arange(2) + offset
        bars = ax.bar(x, errors, 0.38, label=name, hatch=hatch, edgecolor="white")
        ax.bar_label(bars, fmt="%.1f")
        summaries.append(f"{name} {errors[0]:.1f}% ordinary, {errors[1]:.1f}% changed")
    ax.set_xticks([0, 1], [f"on {name} digits" for name in datasets])
    ax.set(ylabel="validation error (%)", ylim=(0, 85))
    ax.legend(loc="upper left")
    fig.set_label(f"Errors: {'; '.join(summaries)}.")
    return fig


@styled
def stopping(history: History) -> Figure:
    """Plot the validation error, the restored checkpoint and the patience interval."""
    fig, ax = figure()
    draw_errors(ax, history)
    if history.best is not None:
        best_index = history.checked_at.index(history.best)
        epoch, error = history.epochs[best_index], 100 * history.valid_error[best_index]
        end = len(history.cost) / history.batches_per_epoch
        ax.plot(epoch, error, "o", color=BLUE, markersize=9, label="kept")
        ax.axvspan(epoch, end, color="#eeeeee")
        centre_x, transform = (epoch + end) / 2, ax.get_xaxis_transform()
        ax.text(centre_x, 0.6, "waiting\nfor better", transform=transform, ha="center")
        ax.legend(loc="upper right")
    return fig
