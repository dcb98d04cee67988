"""The photo upload, and model validation for both it and the pad."""

import sys
from base64 import b64encode

import numpy as np
import pytest

from helpers import convnet, data, network
from helpers.initialise import initial_params
from helpers.model import Model
from helpers.widgets import pad, upload
from helpers.widgets.build_mode import BUILD_MODE_VARIABLE
from helpers.widgets.models import adapt_model
from helpers.widgets.pad import render_pad_html
from helpers.widgets.upload import create_chunk_handler
from tests.support.digit_images import FONT_DIRECTORY, render_text_line


@pytest.fixture(scope="module")
def model(mnist):
    return network.train(mnist[0][:10_000], hidden=(64,), epochs=5)


@pytest.fixture(scope="module")
def photos(mnist):
    """Encoded images of a 7 and a 2."""
    rng = np.random.default_rng(0)
    return [data.dress(x, "grey paper", rng) for x in mnist[2].images[:2]]


@pytest.fixture
def outputs(monkeypatch):
    outputs = []
    monkeypatch.delenv(BUILD_MODE_VARIABLE, raising=False)
    monkeypatch.setattr(sys.modules[upload.__module__], "display", outputs.append)
    return outputs


def send_file(handler, content, chunk_size=3000):
    """Send `content` in chunks, and return the reply to the last one."""
    for offset in range(0, len(content), chunk_size):
        chunk = b64encode(content[offset : offset + chunk_size]).decode()
        reply = handler(
            {
                "offset": offset,
                "is_last": offset + chunk_size >= len(content),
                "data": chunk,
            }
        )
    return reply


def test_chunk_handler_resets_between_files(model, photos):
    handler = create_chunk_handler(model, data.centre_by_mass)
    assert send_file(handler, photos[0])["text"].startswith("reads as 7, at ")
    assert (
        "unrecognised or corrupt image file"
        in send_file(handler, b"some notes")["error"]
    )
    assert (
        handler({"offset": 0, "is_last": False, "data": "AAAA"}) == {}
    )  # never completed
    reply = send_file(handler, photos[1])
    assert reply["text"].startswith("reads as 2") and "Centred by mass" in reply["html"]
    reply = handler({"offset": 9, "is_last": True, "data": "AAAA"})
    assert "Expected a chunk at offset 0, got 9" in reply["error"]


def test_upload_groups_predictions_by_row(model, mnist):
    rows = [mnist[2].images[:3], mnist[2].images[3:6]]
    page = data.dress_page(rows, np.random.default_rng(0))
    reply = send_file(create_chunk_handler(model, data.centre_by_mass), page, 10**5)
    assert reply["text"].startswith("reads as 721 / 041,")
    assert reply["html"].count("<img") == 2


@pytest.mark.parametrize(
    ("error", "message"),
    [(KeyboardInterrupt, "interrupted"), (NameError("typo"), "NameError")],
)
def test_upload_reports_exception_from_centre_function(model, photos, error, message):
    def raise_error(box):
        raise error

    assert (
        message
        in send_file(create_chunk_handler(model, raise_error), photos[0])["error"]
    )


@pytest.mark.parametrize(
    ("classes", "check", "is_accepted"),
    [(10, None, False), (26, None, True), (3, False, True), (26, True, False)],
)
def test_upload_check_defaults_to_false_above_ten_classes(
    monkeypatch, outputs, classes, check, is_accepted
):
    monkeypatch.setattr(
        sys.modules[upload.__module__], "_create_jupyter_widget", lambda f: f
    )
    upload(create_untrained_model(784, classes), check=check)
    reply = send_file(
        outputs[0], render_text_line("K", FONT_DIRECTORY / "DejaVuSans.ttf").getvalue()
    )
    assert (
        "reads as" in reply["text"] if is_accepted else "check=False" in reply["error"]
    )


def test_upload_in_build_mode_displays_placeholder(outputs, monkeypatch):
    monkeypatch.setenv(BUILD_MODE_VARIABLE, "1")
    upload(create_untrained_model(784, 10))
    assert "In a notebook" in outputs[0].data


@pytest.mark.parametrize(("trainer", "epochs"), [(network, 10), (convnet, 3)])
def test_adapt_model_downsamples_input_for_20x20_model(
    small_mnist, mnist, photos, trainer, epochs
):
    model = trainer.train(small_mnist[0], hidden=(64,), epochs=epochs)
    X = mnist[1].images[:100]
    np.testing.assert_allclose(
        adapt_model(model).scores(X), model.scores(data.shrink(X)), atol=1e-4
    )
    handler = create_chunk_handler(adapt_model(model), data.centre_by_mass)
    assert "reads as 7" in send_file(handler, photos[0])["text"]


def create_untrained_model(*sizes):
    return Model(initial_params(sizes, "he", 0))


@pytest.mark.parametrize("widget", [pad, upload])
@pytest.mark.parametrize(
    ("invalid_model", "message"),
    [
        (create_untrained_model(50, 10), "28x28.*20x20.*inputs, got 50"),
        (convnet.initial_model(side=32), "28x28.*20x20.*inputs, got 1024"),
        (create_untrained_model(784, 10).params, "trained Model, got list"),
        (Model([np.full((784, 10), np.nan), np.zeros(10)]), "NaN"),
    ],
)
def test_widgets_reject_invalid_model(widget, invalid_model, message):
    with pytest.raises(ValueError, match=message):
        widget(invalid_model)


def test_pad_requires_models_and_one_name_per_model():
    model = create_untrained_model(784, 10)
    with pytest.raises(ValueError, match="at least one"):
        pad()
    for names in (["one"], "ab"):
        with pytest.raises(ValueError, match="one name per model"):
            pad(model, model, names=names)


def test_pad_html_uses_under_four_characters_per_weight():
    narrow_size, wide_size = (
        len(render_pad_html(create_untrained_model(784, n, 10))) for n in (100, 200)
    )
    assert wide_size - narrow_size < 4 * 100 * 794
