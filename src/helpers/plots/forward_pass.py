"""Figures of a network's layers and activations."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, product

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from helpers.plots.colours import GREY, RED
from helpers.plots.images import draw_image
from helpers.plots.style import figure, styled


@styled
def diagram(sizes: Sequence[int]) -> Figure:
    """Draw a small network with bias units, highlighting one unit's incoming edges."""
    fig, ax = figure(height=4.2)
    L, top = len(sizes) - 1, (max(sizes) - 1) / 2
    unit_ys = [(n - 1) / 2 - np.arange(n) for n in sizes]
    bias_y, label_y = top + 1, -top - 1
    alignment = {"ha": "center", "va": "center"}
    for layer in range(1, L + 1):
        for start, end in product([bias_y, *unit_ys[layer - 1]], unit_ys[layer]):
            is_highlighted = layer == 1 and end == unit_ys[1][0]
            ax.plot(
                [layer - 1, layer],
                [start, end],
                "--" if start == bias_y else "-",
                color=RED if is_highlighted else "#aaaaaa",
                lw=2 if is_highlighted else 1,
                zorder=1.5 if is_highlighted else 1,
            )
        ax.plot(layer - 1, bias_y, "s", ms=24, mfc="#eeeeee", mec=GREY)
        ax.text(layer - 1, bias_y, "+1", **alignment)
        n_in, n_out = sizes[layer - 1 : layer + 1]
        ax.text(layer - 0.55, bias_y, f"$b^{{({layer})}}$", size=14, **alignment)
        ax.text(layer - 0.5, label_y, f"$W^{{({layer})}}$", size=14, **alignment)
        ax.text(layer - 0.5, label_y - 0.5, f"({n_in}, {n_out})", **alignment)
    roles = {0: ("inputs", "x"), L: ("outputs", "p")}
    for layer, layer_ys in enumerate(unit_ys):
        role, symbol = roles.get(layer, ("hidden layer", "a"))
        fill = "#cfe8f7" if layer else "white"
        for j, y in enumerate(layer_ys, start=1):
            ax.plot(layer, y, "o", ms=32, mfc=fill, mec="black")
            ax.text(layer, y, f"${symbol}_{j}$", size=14, **alignment)
        ax.text(layer, bias_y + 0.75, role, weight="bold", **alignment)
        ax.text(layer, label_y, f"$A^{{({layer})}}$", size=14, **alignment)
        ax.text(layer, label_y - 0.5, f"(m, {sizes[layer]})", **alignment)
    ax.set(xlim=(-0.25, L + 0.25), ylim=(label_y - 0.8, bias_y + 1))
    ax.set_axis_off()
    return fig


@styled
def activation_curves(functions: Mapping[str, Callable[[NDArray], NDArray]]) -> Figure:
    """Plot each named activation function for scores from -4 to 4."""
    fig, ax = figure(height=2.8)
    z = np.linspace(-4, 4, 161)
    for (name, g), linestyle in zip(functions.items(), cycle(["-", "--", "-."])):
        ax.plot(z, g(z), linestyle, label=name)
    ax.set(xlabel="score z", ylabel="activation g(z)", ylim=(-1.2, 2.2))
    ax.set(yticks=[-1, 0, 1, 2])
    ax.grid(color="#eeeeee")
    ax.legend(loc="upper left")
    return fig


@styled
def journey(image: NDArray, hidden: NDArray, outputs: NDArray) -> Figure:
    """Draw an image, its hidden activations (a square number of them) and its outputs."""
    fig, default_ax = figure(height=4.4)
    default_ax.remove()
    axes = fig.subplot_mosaic("ih;oo", height_ratios=[3, 2])
    draw_image(axes["i"], image)
    axes["i"].set_title(f"{image.size} pixels")
    hidden_image = draw_image(axes["h"], hidden)
    hidden_image.set_cmap("Blues")
    axes["h"].set_title(f"{hidden.size} hidden units")
    fig.colorbar(hidden_image, ax=axes["h"], label="activation", ticks=[0, 0.5, 1])
    digits = range(len(outputs))
    axes["o"].bar(digits, outputs)
    axes["o"].set(xlabel="digit", ylabel="output", xticks=digits, ylim=(0, 1))
    fig.set_label(f"The largest output is {outputs.max():.2f}, for {outputs.argmax()}.")
    return fig
