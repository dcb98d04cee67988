"""Run by test_installed.py: use the installed package as a notebook would."""

import locale
import os
import shutil
import sys
from pathlib import Path

import ipywidgets
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

assert not any(map(shutil.which, ["g++", "c++", "clang++", "gcc", "cl"]))
assert "utf" not in locale.getencoding().lower() and not sys.flags.utf8_mode
vars(os).pop("fork", None)  # as on Windows

from helpers import checkpoint, data, metrics, network, plots, softmax  # noqa: E402
from helpers.widgets import explore, pad, quiz  # noqa: E402

assert Path(data.__file__).is_relative_to(sys.prefix)
train, valid, test = data.load_mnist()
assert train.images.shape == (50_000, 784)

linear_model = softmax.train(train, epochs=2)
network_model = network.train(train.take(slice(10_000)), hidden=(32,), epochs=3)
checkpoint.save(network_model, "net.npz")
for model in [linear_model, checkpoint.load("net.npz")]:
    assert metrics.error(model, test) < 0.15


def plot_curves(learning_rate=0.1):
    subset = train.take(slice(1000))
    model = softmax.train(subset, valid, learning_rate=learning_rate, epochs=3)
    return plots.training_curves(model.history, epochs=3)


widgets_by_type = {}
ipywidgets.Widget.on_widget_constructed(
    lambda w: widgets_by_type.setdefault(type(w).__name__, w)
)
InteractiveShell.instance()
with capture_output(stdout=False, stderr=False) as captured:
    explore(plot_curves, alt="Training curves.", learning_rate=[0.1, 1])
    pad(linear_model, network_model)
    quiz("Is η a rate?", right={"Yes.": "It is."}, wrong={"No.": "It is."})
sliders, drawing_pad, question = (output.data for output in captured.outputs)

assert "application/vnd.jupyter.widget-view+json" in sliders
initial_image = bytes(widgets_by_type["Image"].value)
widgets_by_type["SelectionSlider"].index = 1
assert bytes(
    widgets_by_type["Image"].value
) != initial_image and initial_image.startswith(b"RIFF")
assert "<canvas" in drawing_pad["text/html"] and "<script>" in drawing_pad["text/html"]
assert "η" in question["text/html"]
print("ok")
