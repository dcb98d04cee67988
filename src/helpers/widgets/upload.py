"""A file input that classifies the digits in a photo. It requires a running kernel."""

import sys
from base64 import b64decode
from collections.abc import Callable
from io import BytesIO
from itertools import groupby
from typing import Any
from uuid import uuid4

from IPython.display import HTML, JSON, display
from numpy.typing import NDArray

from helpers import data, plots
from helpers.model import Model
from helpers.widgets.assets import read_static_file
from helpers.widgets.build_mode import is_build_mode
from helpers.widgets.models import adapt_model
from helpers.widgets.rendering import render_figure

PLACEHOLDER_HTML = (
    '<p class="rd-upload"><em>In a notebook, an upload button appears here.</em></p>'
)

CentreFunction = Callable[[NDArray], NDArray]
Message = dict[str, Any]
ChunkHandler = Callable[[Message], Message]


def upload(
    model: Model,
    *,
    centre: CentreFunction = data.centre_by_mass,
    check: bool | None = None,
) -> None:
    """Display a file input, then the chosen photo with `model`'s prediction for each digit.

    `centre` and `check` are as in `data.digit_from_image`. By default, `check` is true
    unless the model has more than 10 classes.
    """
    model = adapt_model(model)
    check = model.classes <= 10 if check is None else check
    handle_chunk = create_chunk_handler(model, centre, check)
    if is_build_mode():
        display(HTML(PLACEHOLDER_HTML))
    elif "google.colab" in sys.modules:
        display(_create_colab_output(handle_chunk))
    else:
        display(_create_jupyter_widget(handle_chunk))


def create_chunk_handler(
    model: Model, centre: CentreFunction, check: bool = True
) -> ChunkHandler:
    """Return a handler that reassembles the file chunks from static/upload.js."""
    content = bytearray()

    def handle_chunk(chunk: Message) -> Message:
        if chunk["offset"] == 0:
            content.clear()
        if chunk["offset"] != len(content):
            reason = f"Expected a chunk at offset {len(content)}, got {chunk['offset']}"
            return {"error": f"{reason}. Choose the file again."}
        content.extend(b64decode(chunk["data"]))
        if not chunk["is_last"]:
            return {}
        try:
            return classify_photo(model, bytes(content), centre, check)
        except KeyboardInterrupt:
            return {"error": "The kernel was interrupted. Choose the file again."}
        except ValueError as error:
            return {"error": str(error)}
        except Exception as error:  # Jupyter would only write it to its log console
            return {"error": repr(error)}
        finally:
            content.clear()

    return handle_chunk


def classify_photo(
    model: Model, content: bytes, centre: CentreFunction, check: bool
) -> Message:
    """Classify the digits in an image file. Return a "text" summary and "html" figures."""
    from helpers.plots import handwriting

    page = data.find_digits(BytesIO(content), centre=centre, check=check)
    P = model.probabilities(page.images)
    predictions, min_probability = P.argmax(axis=1), P.max(axis=1).min()
    lines = groupby(zip(page.rows, predictions, strict=True), key=lambda pair: pair[0])
    separator = "" if model.classes <= 10 else " "
    text = " / ".join(separator.join(str(k) for _, k in line) for _, line in lines)
    if len(predictions) == 1:
        confidence = f"at {min_probability:.0%}"
        stages = data.stages(BytesIO(content), centre=centre, check=check)
        fig, alt = handwriting.stages(stages), f"The stages: {', '.join(stages)}."
    else:
        confidence = f"the least sure at {min_probability:.0%}"
        tiles = plots.mosaic(page.images, columns=min(len(predictions), 10))
        fig = plots.picture(tiles, 0.3 + 0.55 * len(tiles) / 29)
        alt = "The digits as the model received them."
    photo = render_figure(handwriting.boxed(page, predictions))
    html = photo.render_html(f"The photo, with its digits boxed: {text}.")
    html += render_figure(fig).render_html(alt)
    return {"text": f"reads as {text}, {confidence}.", "html": html}


def _create_jupyter_widget(handle_chunk: ChunkHandler) -> Any:
    import anywidget

    class UploadWidget(anywidget.AnyWidget):
        _esm = read_static_file("upload.js")

    def handle_message(widget: UploadWidget, message: Message, _: Any) -> None:
        widget.send({"id": message["id"], "reply": handle_chunk(message["chunk"])})

    widget = UploadWidget()
    widget.on_msg(handle_message)
    return widget


def _create_colab_output(handle_chunk: ChunkHandler) -> HTML:
    """Use Colab's kernel callbacks, which need no widget and do not block."""
    name = f"rd-{uuid4().hex}"
    output = sys.modules["google.colab"].output
    output.register_callback(name, lambda chunk: JSON(handle_chunk(chunk)))
    invoke_js = f'google.colab.kernel.invokeFunction("{name}", [chunk], {{}})'
    send_js = f'async (chunk) => (await {invoke_js}).data["application/json"]'
    return HTML(
        f'<div id="{name}"></div><script type="module">{read_static_file("upload.js")}\n'
        f'mountUpload(document.getElementById("{name}"), {send_js});</script>'
    )
