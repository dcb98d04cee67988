"""Tests in other Python environments: `make test-environments`. They need a network."""

import pytest

from tests.support.environments import COLAB_VERSIONS, create_environment
from tools.sphinx.downloads import build_wheel


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def colab_python(wheel):
    """The interpreter of an environment with Colab's package set and the book's wheel."""
    # JupyterLab displays ipywidgets 7 through version 1 of its extension.
    test_tools = [
        "jupyterlab",
        "jupyterlab-widgets<2",
        "jupytext",
        "pytest",
        "hypothesis",
    ]
    return create_environment("colab", "3.13", "-r", COLAB_VERSIONS, *test_tools, wheel)
