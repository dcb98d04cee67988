"""Import-time dependencies and side effects, and the direction of imports."""

import subprocess
import sys

import pytest

from tools.sphinx.exercises import NUMPY_ONLY_PRELUDE


@pytest.fixture
def run_python(tmp_path):
    return lambda code: subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, check=True
    )


def test_importing_helpers_loads_nothing(run_python):
    run_python("import sys, helpers; assert 'numpy' not in sys.modules")


def test_mathematics_and_checkers_need_only_numpy(run_python):
    run_python(
        NUMPY_ONLY_PRELUDE
        + """
from importlib import import_module
from pkgutil import iter_modules
import helpers
for module in iter_modules(helpers.__path__):
    if not module.ispkg and module.name not in ("losses", "softmax"):
        import_module(f"helpers.{module.name}")

from helpers import data, exercises, metrics, network
train, valid, _ = data.load_small()
assert metrics.error(network.train(train, hidden=(32,), epochs=3), valid) < 0.15
for name, exercise in exercises.catalogue().items():
    if name != "update_rule":  # which is about Theano
        verdict = exercises.check(name, exercise.solution)  # correct, but delegated
        assert verdict.mistake == exercises.delegation.DELEGATION_MISTAKE, name
"""
    )


def test_plot_style_does_not_change_global_rcparams(run_python):
    run_python("""
import matplotlib as mpl
import numpy as np
mpl.rcParams.update({"font.size": 7, "backend": "agg"})
initial_params = mpl.rcParams.copy()
from helpers import plots, widgets
from helpers.plots import digits
fig = digits.class_counts(np.arange(10))
widgets.rendering.render_figure(fig)
assert mpl.rcParams == initial_params
ax, = fig.axes
assert ax.xaxis.label.get_size() == 12 and not ax.spines["top"].get_visible()
assert {label.get_size() for label in ax.get_yticklabels()} == {11}
""")
