"""A drawing pad that runs trained models in the browser, with no kernel and no network."""

import json
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from html import escape
from math import ceil, sqrt
from typing import Any

import numpy as np
from IPython.display import HTML, display
from numpy.typing import NDArray

from helpers.data.datasets import MNIST_FILENAMES, mnist_bytes, shrink
from helpers.data.readers.idx import parse_idx
from helpers.model import Model, map_shapes
from helpers.widgets.assets import encode_data_url, read_static_file
from helpers.widgets.models import adapt_model

CANVAS_SIZE = 420  # pixels per side: 15 per input pixel
SAMPLES_PER_DIGIT = 3
MAX_TABLE_ROWS = 10  # with more classes, the table shows the highest scores
MAX_MAP_COLUMNS = 20, 10  # feature maps per row: desktop, phone

Names = Sequence[str] | None


def pad(*models: Model, names: Names = None, class_names: Names = None) -> None:
    """Display a drawing pad, with each model's activations and prediction for the drawing.

    A model may have any depth and activation, and take 28x28 or 20x20 images. For a
    convolutional model, every feature map is shown. The output holds a copy of the weights,
    so call `pad` again after more training.

    `names` are the models' headings. `class_names`, such as "ABC", replace 0, 1, 2, ...
    """
    display(HTML(render_pad_html(*models, names=names, class_names=class_names)))


def render_pad_html(
    *models: Model, names: Names = None, class_names: Names = None
) -> str:
    """Return the pad as self-contained HTML, which loads the weights on first use."""
    if not models:
        raise ValueError("pad requires at least one trained Model, got none")
    models = tuple(map(adapt_model, models))
    names = list(map(_get_default_name, models)) if names is None else names
    if isinstance(names, str) or len(names) != len(models):
        raise ValueError(
            f"names must be a list of one name per model ({len(models)}), got {names!r}"
        )
    if class_names is not None and {m.classes for m in models} != {len(class_names)}:
        raise ValueError(
            f"class_names must have one name per class: got {len(class_names)}, "
            f"for {' and '.join(str(m.classes) for m in models)} classes"
        )
    classes = [range(m.classes) if class_names is None else class_names for m in models]
    headings = [escape(str(name)) for name in names]
    badges = "".join(
        f'<div class="rd-answer"><b>?</b><span>{name}</span></div>' for name in headings
    )
    payload = {"models": list(map(quantise_model, models)), "samples": _load_samples()}
    script = f"document.currentScript.pad = {json.dumps(payload)};"
    features = "".join(map(_render_feature_maps, models, headings))
    panels = "".join(map(_render_model_panel, models, headings, classes))
    source = "\n".join(map(read_static_file, ["pad-maths.js", "pad.js"]))
    return (
        f"<style>{read_static_file('pad.css')}</style>"
        '<div class="rd-pad" role="group" aria-label="Drawing pad" '
        'data-lm-suppress-shortcuts="true" '  # or JupyterLab handles key presses
        f'data-weights="{encode_data_url("text/javascript", script.encode())}">'
        f'<div class="rd-layout{" rd-compact" * (len(models) <= 2)}">'
        f'<div class="rd-answers">{badges}</div>{_render_input_panel()}'
        f'<div class="rd-features">{features}</div>'
        f'<div class="rd-models">{panels}</div>'
        '</div><div class="rd-status" role="status"></div></div>'
        f"<script>(() => {{\n{source}}})();</script>"
    )


def quantise_model(model: Model) -> dict[str, Any]:
    """Serialise `model` for pad-maths.js, with int16 weights and one scale per layer."""
    layers = []
    for W, b in zip(model.params[::2], model.params[1::2], strict=True):
        scale = float(np.abs(W).max()) / 32767 or 1.0
        integers = np.rint(W.astype(float) / scale).astype("<i2")
        layers.append({"W": _encode_base64(integers), "scale": scale, "b": b.tolist()})
    for n, stride in enumerate(model.strides):
        layers[n] |= {"k": len(model.params[2 * n]), "stride": int(stride)}
    # Shrinking 28 one-row images recovers the (28, 20) matrix that resamples one axis.
    resampling = shrink(np.eye(28).repeat(28, axis=1))[:, ::20]
    return {
        "resampling": resampling.tolist() if model.sizes[0] == 400 else None,
        "layers": layers,
        "activation": model.activation,
        "output": model.output,
    }


def _encode_base64(array: NDArray) -> str:
    return b64encode(array.tobytes()).decode()


@cache
def _load_samples() -> list[list[str]]:
    """Return the first images of each digit in MNIST's test set, in base64."""
    images, labels = (parse_idx(mnist_bytes(name)) for name in MNIST_FILENAMES[2:])
    samples = (images[labels == digit][:SAMPLES_PER_DIGIT] for digit in range(10))
    return [list(map(_encode_base64, batch)) for batch in samples]


def _get_default_name(model: Model) -> str:
    if model.strides:
        return "Convolutional network"
    if len(model.sizes) > 2:
        return "Neural network"
    return "Softmax regression" if model.output == "softmax" else "One against all"


def _render_canvas(css_class: str, width: int, height: int, label: str) -> str:
    return (
        f'<canvas class="rd-{css_class}" width="{width}" height="{height}" '
        f'role="img" aria-label="{label}"></canvas>'
    )


def _render_input_panel() -> str:
    """Render the canvas, the 28x28 preview and the controls, which pad.js enables."""
    alt = "A sheet to draw a digit on. With a keyboard, use the sample buttons."
    canvas = _render_canvas("canvas", CANVAS_SIZE, CANVAS_SIZE, alt)
    preview = _render_canvas("input", 28, 28, "The drawing as the models receive it.")
    buttons = "".join(
        f'<button type="button" aria-label="Sample {d}" disabled>{d}</button>'
        for d in range(10)
    )
    return (
        '<div class="rd-input-panel">'
        f'<div class="rd-canvas-wrapper">{canvas}'
        '<span class="rd-hint">The pad needs JavaScript.</span></div>'
        '<div class="rd-toolbar">'
        f'<div>{preview}<span class="rd-note">28×28 input</span></div>'
        '<label><input class="rd-centre" type="checkbox" role="switch" '
        'autocomplete="off" checked disabled>Fit and centre</label>'
        '<button class="rd-clear" type="button" disabled>Clear</button></div>'
        '<div class="rd-samples"><span class="rd-note">Or try a sample from MNIST:</span>'
        f"{buttons}</div></div>"
    )


def _render_feature_maps(model: Model, name: str) -> str:
    """Render an empty canvas for each channel of each convolution, if there are any."""
    if not model.strides:
        return "<div></div>"
    html = f'<div class="rd-name">{name}: feature maps</div>'
    shapes = map_shapes(model.params, model.strides, model.side)[1:]
    for n, (side, _, channels) in enumerate(shapes, 1):
        noun = "maps" if channels > 1 else "map"
        caption = f"Convolution {n}: {channels} {noun} of {side}×{side}"
        # Use the fewest rows that fit, and balance their lengths.
        desktop, phone = (ceil(channels / ceil(channels / k)) for k in MAX_MAP_COLUMNS)
        canvases = f'<canvas width="{side}" height="{side}"></canvas>' * channels
        style = f"--desktop-columns: {desktop}; --phone-columns: {phone}"
        html += (
            f'<div class="rd-maps" style="{style}" role="img" '
            f'aria-label="{caption}. Each map is darkest where its filter responds most.">'
            f'{canvases}</div><span class="rd-note" aria-hidden="true">{caption}</span>'
        )
    return f'<div role="group" aria-label="{name}: feature maps">{html}</div>'


def _render_model_panel(model: Model, name: str, classes: Sequence[object]) -> str:
    """Render one model's empty hidden-layer canvases and score table."""
    layers = ""
    alt = "The hidden activations: the darker the square, the more active the unit."
    for units in model.sizes[1 + len(model.strides) : -1]:
        columns = ceil(sqrt(2 * units))
        layers += _render_canvas("layer", columns, ceil(units / columns), alt)
        layers += f'<span class="rd-note">{units} hidden unit{"s" * (units > 1)}</span>'
    placeholder = "no dense hidden layer" if model.strides else "no hidden layer"
    layers = layers or f'<span class="rd-note">{placeholder}</span>'
    rows = "".join(
        f'<tr{" hidden" * (k >= MAX_TABLE_ROWS)}><th scope="row">{escape(str(label))}</th>'
        "<td></td><td></td></tr>"
        for k, label in enumerate(classes)
    )
    class_heading = "digit" if classes == range(10) else "class"
    return (
        f'<div class="rd-model" role="group" aria-label="{name}">'
        f'<div class="rd-name">{name}</div>'
        f'<div class="rd-layers">{layers}</div>'
        f"<table><thead><tr><th>{class_heading}</th><th>score</th><th>probability</th></tr></thead>"
        f"<tbody>{rows}</tbody></table></div>"
    )
