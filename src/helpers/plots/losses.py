"""Figures of losses: expected loss, confidence, gradients and loss curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.data.digits import Digits
from helpers.plots.colours import BLUE, COLOURS, GREEN, GREY, RED
from helpers.plots.images import draw_image
from helpers.plots.style import create_split_axes, figure, set_class_axis, styled


def _draw_probabilities(ax: Any, image: NDArray, label: int, p: NDArray) -> None:
    """Draw bars for p (K,), highlighting `label`, with the image inset beside the peak."""
    colours = [BLUE if k == label else "#bbbbbb" for k in range(len(p))]
    ax.bar(range(len(p)), p, color=colours)
    set_class_axis(ax.xaxis, len(p))
    ax.set(yticks=[0, 0.5, 1], ylim=(0, 1))
    ax.set_title(f"{label} read as {p.argmax()}: $p_{{{label}}}$ = {p[label]:.2f}")
    left = 0.62 if p.argmax() < len(p) / 2 else 0.0
    draw_image(ax.inset_axes((left, 0.55, 0.38, 0.42)), image)


@styled
def truth_is_best(q: float, p: NDArray, losses: NDArray) -> Figure:
    """Plot the expected loss at each predicted probability p, for true probability q."""
    fig, ax = figure(height=3.6)
    class_4_loss, i = -q * np.log(p), losses.argmin()
    ax.fill_between(p, class_4_loss, color=COLOURS["sky"], lw=0, label="lost on the 4s")
    ax.fill_between(
        p, class_4_loss, losses, color="#F5D9A0", lw=0, label="lost on the 9s"
    )
    ax.plot(p, losses, color="black", marker="o", markersize=8, markevery=[i])
    ax.axvline(q, color=GREY, ls="--", lw=1.2)
    title = f"Lowest at p = {p[i]:.2f}, where the loss is {losses[i]:.2f}"
    ax.set(xlabel="predicted chance of a 4, $p$", ylabel="average loss", title=title)
    ax.set(xlim=(0, 1), ylim=(0, 2))
    fig.legend(loc="outside lower center", ncols=2)
    fig.set_label(f"{title}.")
    return fig


@styled
def log_and_tangent() -> Figure:
    """Plot log u and its tangent u - 1."""
    fig, ax = figure(height=2.8)
    u = np.linspace(0.1, 3, 200)
    ax.axhline(0, color="#bbbbbb", lw=1)
    ax.fill_between(u, np.log(u), u - 1, color="#eeeeee", lw=0)
    ax.plot(u, u - 1, "--", color=RED)
    ax.plot(u, np.log(u), color=BLUE)
    ax.plot(1, 0, "o", color="black")
    ax.text(2.3, 1.5, "$u - 1$", color=RED, ha="right")
    ax.text(2.5, 0.45, r"$\log u$", color=BLUE)
    ax.set(xlabel="$u$", ylabel="value", xticks=range(4), xlim=(0, 3), ylim=(-2, 2))
    return fig


@styled
def predicted_minus_true(image: NDArray, label: int, p: NDArray) -> Figure:
    """Plot an image's probabilities p (K,), and the gradient p - Y of its loss."""
    fig, left, ax = create_split_axes(3.1)
    _draw_probabilities(left, image, label, p)
    left.set_ylabel("probability $p$")
    K = len(p)
    Y = np.arange(K) == label
    ax.bar(range(K), p - Y, color=np.where(Y, BLUE, "#bbbbbb"))
    ax.axhline(0, color="black", lw=0.8)
    set_class_axis(ax.xaxis, K)
    ax.set(ylabel="slope", ylim=(-1, 1), yticks=[-1, 0, 1])
    ax.set(title="the gradient, $p - Y$")
    return fig


@styled
def confidence(
    digits: Digits,
    rows: Sequence[int],
    probabilities: Mapping[float, NDArray],
    losses: Sequence[float],
) -> Figure:
    """Plot two of `digits`, and the loss and accuracy of all, against confidence c.

    `probabilities` maps each c to an array (m, K), and `losses` holds the mean loss at
    each c. The two images, at indices `rows`, are drawn for the last c.
    """
    images, labels = digits
    if labels is None:
        raise ValueError("digits.labels must be an array of class indices, got None")
    cs, ps = list(probabilities), list(probabilities.values())
    accuracy = [100 * np.mean(p.argmax(axis=1) == labels) for p in ps]
    confidences = [100 * p.max(axis=1).mean() for p in ps]

    fig, (top_axes, (left, right)) = figure(2, 2, height=5.2)
    for ax, row in zip(top_axes, rows, strict=True):
        _draw_probabilities(ax, images[row], labels[row], ps[-1][row])
    top_axes[0].set_ylabel("probability")

    marker = {"marker": "o", "markevery": [-1]}
    left.plot(cs, losses, color=RED, **marker)
    left.set(title=f"loss {losses[-1]:.2f}", ylabel="mean loss", ylim=(0, 3.4))
    right.plot(cs, accuracy, color=GREEN, label="achieved", **marker)
    right.plot(
        cs, confidences, "--", color=COLOURS["purple"], label="claimed", **marker
    )
    right.set(title=f"accuracy {accuracy[-1]:.1f}%", ylabel="accuracy (%)")
    right.set_ylim(0, 105)
    right.legend(loc="lower right", handlelength=1.4, borderaxespad=0)
    for ax in (left, right):
        ax.set(xscale="log", xlim=(0.008, 4), xlabel="confidence $c$")
        ax.set_xticks([0.01, 0.1, 1], ["0.01", "0.1", "1"])
        ax.minorticks_off()
    fig.set_label(
        f"The loss is {losses[-1]:.2f}. The classifier claims an accuracy of "
        f"{confidences[-1]:.1f}% and achieves {accuracy[-1]:.1f}%."
    )
    return fig


@styled
def steps_and_slope(
    x: NDArray, errors: Sequence[float], losses: Sequence[float], xlabel: str
) -> Figure:
    """Plot the error rate and the mean loss at each value x of one parameter."""
    fig, (left, right) = figure(1, 2, height=2.9)
    left.step(x, 100 * np.array(errors), where="mid", color=GREEN)
    left.set(xlabel=xlabel, ylabel="error (%)", ylim=(0, None))
    right.plot(x, losses, color=RED)
    right.set(xlabel=xlabel, ylabel="mean loss")
    return fig


@styled
def loss_curves(d: NDArray, curves: Mapping[str, NDArray]) -> Figure:
    """Plot three losses (len(d), 2), as (value, derivative), highlighting the last."""
    fig, axes = figure(1, 2, height=3.4)
    styles = [
        {"color": BLUE, "ls": "--", "lw": 1.5},
        {"color": "black", "ls": ":", "lw": 1.5, "zorder": 3},
        {"color": RED, "lw": 3},
    ]
    for (name, curve), style in zip(curves.items(), styles, strict=True):
        axes[0].plot(d, curve[:, 0], label=name, **style)
        axes[1].plot(d, curve[:, 1], **style)
    axes[0].set(xlabel="miss $d$", ylabel="loss", ylim=(-0.1, 4))
    axes[1].set(xlabel="miss $d$", ylabel="slope", ylim=(-3, 3))
    fig.legend(loc="outside upper center", ncols=3)
    return fig
