"""Sliders, rendered as ipywidgets in a notebook and as prerendered frames in the book."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from inspect import signature
from itertools import product
from numbers import Integral, Real
from typing import Any

from IPython import get_ipython
from IPython.display import HTML, display
from matplotlib.figure import Figure

from helpers.widgets.build_mode import is_build_mode
from helpers.widgets.rendering import RenderedFigure, render_figure

DEFAULT_LABELS = {
    "learning_rate": "learning rate η",
    "lam": "penalty λ",
    "epsilon": "ε",
    "sigma": "σ",
}
VISUALLY_HIDDEN = "position:absolute;clip-path:inset(50%);width:1px;overflow:hidden"

Indices = tuple[int, ...]  # the index of each slider's value
Frame = tuple[RenderedFigure, str]  # an image and its alt text
FrameGetter = Callable[[Indices], Frame]


@dataclass
class Slider:
    name: str
    label: str
    values: list[Any]
    initial_index: int

    @property
    def texts(self) -> list[str]:
        return [_format_value(value) for value in self.values]

    @property
    def is_categorical(self) -> bool:
        """Whether all values are strings or booleans, which are shown as buttons."""
        return all(isinstance(value, str | bool) for value in self.values)


def explore(
    draw: Callable[..., Figure],
    *,
    alt: str,
    caption: str = "",
    labels: Mapping[str, str] | None = None,
    **grid: Iterable[Any],
) -> None:
    """Display `draw(**values)` with one slider per keyword in `grid`, over its values.

    A keyword whose values are strings or booleans gets a row of buttons instead. A slider
    starts at `draw`'s default for that parameter, or else at its middle value, and `labels`
    overrides its label. `alt` is the alt text, to which `draw` can append with
    `fig.set_label`. A notebook renders each frame on demand; the build renders them all.
    """
    if not grid:
        raise ValueError(
            "explore requires at least one slider keyword, got none; pass e.g. lam=[0, 1]"
        )
    sliders = [
        _create_slider(draw, name, list(grid[name]), labels or {}) for name in grid
    ]

    def get_frame(indices: Indices) -> Frame:
        # The execution count is in the cache key: any cell may redefine `draw`'s globals.
        return render_frame(indices, getattr(get_ipython(), "execution_count", 0))

    @lru_cache(maxsize=200)
    def render_frame(indices: Indices, execution_count: int) -> Frame:
        selection = list(zip(sliders, indices, strict=True))
        image = render_figure(draw(**{s.name: s.values[i] for s, i in selection}))
        description = ", ".join(f"{s.label} = {s.texts[i]}" for s, i in selection)
        return image, f"{alt} Shown for {description}. {image.label}".strip()

    if is_build_mode():
        display(HTML(_render_static_html(draw.__name__, sliders, get_frame, caption)))
    else:
        display(_create_widget(sliders, get_frame, caption))


def _format_value(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    return f"{value:.4g}" if isinstance(value, Real) else str(value)


def _create_slider(
    draw: Callable[..., Figure], name: str, values: list[Any], labels: Mapping[str, str]
) -> Slider:
    parameters = signature(draw).parameters
    if (parameter := parameters.get(name)) is None:
        raise ValueError(
            f"{draw.__name__} has no parameter {name!r}; expected one of {list(parameters)}"
        )
    if not values or len({_format_value(value) for value in values}) < len(values):
        raise ValueError(
            f"{name} must be a non-empty list of distinct values, got {values}"
        )
    if parameter.default is parameter.empty:
        initial_index = len(values) // 2
    elif parameter.default in values:
        initial_index = values.index(parameter.default)
    else:
        raise ValueError(
            f"the default of {name} must be one of {values}, got {parameter.default!r}"
        )
    label = {**DEFAULT_LABELS, **labels}.get(name, name.replace("_", " "))
    return Slider(name, label, values, initial_index)


def _render_static_html(
    name: str, sliders: list[Slider], get_frame: FrameGetter, caption: str
) -> str:
    """Return the HTML that static/sliders.js drives. It shows the initial frame."""
    combinations = product(*(range(len(s.values)) for s in sliders))
    frames = [[image.data_url, alt] for image, alt in map(get_frame, combinations)]
    controls = "".join(
        _render_radio_group(name, s) if s.is_categorical else _render_range_input(s)
        for s in sliders
    )
    initial_image, alt = get_frame(tuple(s.initial_index for s in sliders))
    frames_json = json.dumps(frames).replace("<", "\\u003c")
    return (
        f'<figure class="rd-explore" data-name="{escape(name)}">'
        f'<div class="rd-controls">{controls}</div>{initial_image.render_html(alt)}'
        + (f"<figcaption>{escape(caption)}</figcaption>" if caption else "")
        + f'<script type="application/json">{frames_json}</script></figure>'
    )


def _render_range_input(s: Slider) -> str:
    width = min(max(map(len, s.texts)), 14)
    return (
        f'<label data-key="{s.name}" data-values="{escape(json.dumps(s.texts))}">'
        f'<span>{escape(s.label)}</span><input type="range" name="{s.name}" '
        f'min="0" max="{len(s.values) - 1}" value="{s.initial_index}" '
        f'autocomplete="off" disabled aria-label="{escape(s.label)}">'
        f'<span class="rd-value" style="min-width:{width}ch">'
        f"{escape(s.texts[s.initial_index])}</span></label>"
    )


def _render_radio_group(figure_name: str, s: Slider) -> str:
    buttons = "".join(
        f'<label><input type="radio" name="{escape(figure_name)}.{s.name}" value="{i}" '
        f'autocomplete="off" disabled{" checked" * (i == s.initial_index)}>'
        f"<span>{escape(text)}</span></label>"
        for i, text in enumerate(s.texts)
    )
    return (
        f'<div role="radiogroup" aria-label="{escape(s.label)}" data-key="{s.name}" '
        f'data-values="{escape(json.dumps(s.texts))}">'
        f"<span>{escape(s.label)}</span><div>{buttons}</div></div>"
    )


def _create_widget(sliders: list[Slider], get_frame: FrameGetter, caption: str) -> Any:
    import ipywidgets as widgets

    def create_control(s: Slider) -> Any:
        options = {"options": s.texts, "index": s.initial_index, "description": s.label}
        if s.is_categorical:
            return widgets.ToggleButtons(**options, style={"button_width": "auto"})
        return widgets.SelectionSlider(
            **options,
            continuous_update=False,  # update only when a drag ends
            style={"description_width": "9em"},
            layout={"width": "100%", "max_width": "600px"},
        )

    controls = [create_control(s) for s in sliders]
    initial_image, _ = get_frame(tuple(s.initial_index for s in sliders))
    # Replacing an Image's value avoids the flicker of clearing an output.
    image = widgets.Image(
        format="webp", width=initial_image.width, layout={"max_width": "100%"}
    )
    status = widgets.HTML()

    def set_status(text: str, alt: str = "") -> None:
        alt_html = f'<span style="{VISUALLY_HIDDEN}">{escape(alt)}</span>'
        status.value = f"{escape(text)}&nbsp;{alt_html}"

    def update_image(_: Any = None) -> None:
        set_status("Working…")
        try:
            frame, alt = get_frame(tuple(c.index for c in controls))
        except KeyboardInterrupt:
            image.layout.visibility = "hidden"  # the image is stale
            set_status("Interrupted. Move a slider to try again.")
        except Exception as error:  # Jupyter would only write it to its log console
            image.layout.visibility = "hidden"
            set_status(f"This setting failed. {type(error).__name__}: {error}")
        else:
            image.value, image.layout.visibility = frame.webp, "visible"
            set_status(caption, alt)

    for control in controls:
        control.observe(update_image, "index")
    update_image()
    return widgets.VBox([*controls, image, status])
