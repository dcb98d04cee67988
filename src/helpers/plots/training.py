"""Figures of a training run's History."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.history import History
from helpers.plots.colours import BLUE, GREY, RED
from helpers.plots.style import create_split_axes, styled

Range = tuple[float, float]

GRID_COLOUR = "#e8e8e8"
DIVERGENCE_STEPS = 30  # how many final steps of a diverged run are drawn
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
ERROR_TICKS = (1, 2, 3, 5, 10, 15, 20, 30, 50, 90)  # for a logarithmic error axis


@styled
def training_curves(
    history: History,
    *,
    epochs: float | None = None,
    losses: Range | None = None,
    errors: Range | None = None,
) -> Figure:
    """Plot the training cost and validation loss, and the validation error in per cent.

    `epochs`, `losses` and `errors` fix the axis limits: pass all three under a slider. A
    wide range gets a nonlinear scale. A diverged run is drawn per iteration instead.
    """
    fig, left, right = create_split_axes(3.4, (0.22, 0.15, 0.72, 0.74))
    if history.diverged:
        draw_divergence(left, history)
        _draw_cost_ratios(right, history)
        for ax in (left, right):
            ax.text(0.04, 0.93, "diverged", transform=ax.transAxes, weight="bold")
    else:
        draw_losses(left, history, epochs, losses)
        draw_errors(right, history, epochs, errors)
    set_outcome_title(left if history.diverged else right, history)
    fig.set_label(describe_outcome(history))
    return fig


def describe_outcome(history: History) -> str:
    """Return a one-line summary of the run's result."""
    if history.diverged:
        return f"Diverged at iteration {len(history.cost) + 1:,}"
    if not history.valid_error:
        return f"Final cost {history.cost[-1]:.3g}" if history.cost else "Not trained"
    best_index = history.checked_at.index(history.best) if history.best else -1
    return f"Validation error {history.valid_error[best_index]:.2%}"


def set_outcome_title(ax: Any, history: History) -> None:
    colour = RED if history.diverged else "black"
    ax.set_title(describe_outcome(history), color=colour, weight="bold")


def draw_losses(
    ax: Any, history: History, epochs: float | None = None, limits: Range | None = None
) -> None:
    """Draw the batch costs and the validation loss on a logarithmic or arcsinh axis."""
    costs = np.array(history.cost)
    t = np.arange(len(costs)) / history.batches_per_epoch
    window = min(len(costs) // 30, round(history.batches_per_epoch))
    if window > 2:  # draw the raw costs faintly, under their moving average
        ax.plot(t, costs, color=BLUE, lw=0.7, alpha=0.35)
        kernel = np.ones(window) / window
        t, costs = (np.convolve(v, kernel, "valid") for v in (t, costs))
    ax.plot(t, costs, color=BLUE, lw=1.6, label="batch cost")
    ax.set(xlabel="epoch", ylabel="loss", yscale="log")
    if history.valid_loss:
        _draw_validation(ax, history.epochs, np.array(history.valid_loss), limits)
    ax.set(xlim=(0, epochs), ylim=limits)
    if limits and limits[0] <= 0.1 and limits[1] >= 100:
        set_arcsinh_scale(ax, 0.6, 0.7, (0.01, 0.1, 0.3, 0.5, 1, 2, 10, 100))
    else:
        _set_log_ticks(ax)
    ax.grid(axis="y", color=GRID_COLOUR)
    style = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
    ax.legend(ncols=2, handlelength=1, handletextpad=0.5, columnspacing=1, **style)
    _shade_divergence(ax, history)


def draw_errors(
    ax: Any, history: History, epochs: float | None = None, limits: Range | None = None
) -> None:
    """Draw the validation error in per cent, on a nonlinear axis if `limits` are wide."""
    _draw_validation(ax, history.epochs, 100 * np.array(history.valid_error), limits)
    low, high = limits or (0, 0)
    if low > 0 and high >= 4 * low:
        ax.set_yscale("log")
        ax.set_yticks(ERROR_TICKS, map(str, ERROR_TICKS))
        ax.minorticks_off()
    elif low == 0 and high >= 40:  # a logarithmic axis cannot include zero
        sqrt_scale = (lambda v: np.sign(v) * np.abs(v) ** 0.5, lambda v: v * np.abs(v))
        ax.set_yscale("function", functions=sqrt_scale)
        ax.set_yticks([0, 2, 5, 10, 20, 40, 70, 100])
    ax.set(xlabel="epoch", ylabel="validation error (%)", xlim=(0, epochs), ylim=limits)
    ax.grid(axis="y", color=GRID_COLOUR)
    _shade_divergence(ax, history)


def draw_divergence(ax: Any, history: History) -> None:
    """Draw the cost at the final steps of a diverged run."""
    steps, costs = _get_last_steps(history)
    ax.plot(steps, costs, "o-", color=RED, markersize=5)
    ax.set(xlabel="iteration", ylabel="batch cost", yscale="log")
    if len(costs):
        ax.set_ylim(max(costs.min(), 1e-8) / 3, max(costs.max(), 1) * 30)
    _set_log_ticks(ax)
    _set_step_ticks(ax, steps)
    ax.grid(axis="y", color=GRID_COLOUR)


def _draw_cost_ratios(ax: Any, history: History) -> None:
    """Draw the ratio of each final cost to the previous one."""
    steps, costs = _get_last_steps(history)
    factors = np.maximum(costs[1:], 1e-8) / np.maximum(costs[:-1], 1e-8)
    ax.bar(steps[1:], factors - 1, bottom=1, color=RED, alpha=0.6)
    ax.axhline(1, color=GREY, lw=1)
    ax.set(xlabel="iteration", ylabel="cost ÷ the cost before", yscale="log")
    ax.set_ylim(factors.min(initial=1) / 1.5, factors.max(initial=2) ** 1.25)
    ax.set_title("Each step multiplies the cost")
    _set_log_ticks(ax)
    _set_step_ticks(ax, steps)


def _get_last_steps(history: History) -> tuple[NDArray, NDArray]:
    costs = np.array(history.cost)
    return np.arange(1, len(costs) + 1)[-DIVERGENCE_STEPS:], costs[-DIVERGENCE_STEPS:]


def _set_step_ticks(ax: Any, steps: NDArray) -> None:
    first, last = (steps[0], steps[-1]) if len(steps) else (1, 1)
    ax.set_xlim(first - 0.6, last + 0.6)
    ax.locator_params(axis="x", integer=True, nbins=5, min_n_ticks=1)


def set_arcsinh_scale(
    ax: Any, centre: float, width: float, ticks: Sequence[float]
) -> None:
    """Set the y scale to arcsinh(log(y / centre) / width).

    It is close to logarithmic while |log(y / centre)| < width, and compressed beyond.
    """

    def transform_value(value: NDArray) -> NDArray:
        return np.arcsinh(np.log(np.maximum(value, 1e-9) / centre) / width)

    def invert_transform(height: NDArray) -> NDArray:
        return centre * np.exp(width * np.sinh(np.clip(height, -6, 6)))

    low, high = ax.get_ylim()
    ticks = [tick for tick in ticks if low <= tick <= high]
    ax.set_yscale("function", functions=(transform_value, invert_transform))
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])


def _set_log_ticks(ax: Any) -> None:
    """Set round y ticks on a logarithmic axis."""
    low, high = ax.get_ylim()
    decades = np.log10(high / low)
    mantissas = (1, 2, 5) if decades < 2.4 else (1,)
    exponents = range(-12, 40, 1 + int(decades // 8))
    ticks = [
        k * 10.0**e for e in exponents for k in mantissas if low <= k * 10.0**e <= high
    ]
    if len(ticks) > 1:
        ax.set_yticks(ticks, [_format_tick(tick) for tick in ticks])
        ax.minorticks_off()


def _format_tick(tick: float) -> str:
    if 0.001 <= tick < 10_000:
        return f"{tick:g}"
    mantissa, exponent = f"{tick:.0e}".split("e")
    superscript = str(int(exponent)).translate(SUPERSCRIPTS)
    return f"{mantissa}×10{superscript}".removeprefix("1×")


def _draw_validation(ax: Any, x: NDArray, y: NDArray, limits: Range | None) -> None:
    """Draw a validation curve, with a triangle for each point above `limits`."""
    marker = "o" if len(y) <= 30 else ""
    ax.plot(x, y, color=RED, marker=marker, markersize=4, label="validation")
    if limits is not None and (is_clipped := y > limits[1]).any():
        top = np.full(is_clipped.sum(), limits[1])
        ax.plot(x[is_clipped], top, "^", color=RED, clip_on=False, in_layout=False)
        note = "▲ off the scale"
        ax.text(0.5, 0.02, note, transform=ax.transAxes, ha="center", size=11)


def _shade_divergence(ax: Any, history: History) -> None:
    if history.diverged:
        end = len(history.cost) / history.batches_per_epoch
        left, right = ax.get_xlim()
        ax.axvspan(end, right, color=RED, alpha=0.12, lw=0)
        ax.set_xlim(left, right)
        ax.text(
            0.5, 0.45, "diverged", transform=ax.transAxes, ha="center", weight="bold"
        )
