"""Fixtures that several test files share."""

import os
import shutil

import pytest
from hypothesis import settings

from helpers import data

settings.register_profile("book", derandomize=True, deadline=None, database=None)
settings.load_profile("book")
# Several test processes share a GPU, and JAX would preallocate most of its memory in the first.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def make_read_only(splits):
    for split in splits:
        split.images.flags.writeable = split.labels.flags.writeable = False
    return splits


@pytest.fixture(scope="session")
def mnist():
    return make_read_only(data.load_mnist())


@pytest.fixture(scope="session")
def small_mnist():
    return make_read_only(data.load_small())


@pytest.fixture(scope="session")
def browser():
    """The Chromium on PATH. Without one, browser tests skip, except in CI."""
    from playwright.sync_api import sync_playwright

    # The headless shell draws no browser interface, so each page costs much less CPU.
    executables = ["chromium-headless-shell", "chromium", "chromium-browser"]
    path = next(filter(None, map(shutil.which, executables)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("slow")
        # A file's tests go to one pytest-xdist worker, so that its fixtures run once.
        if not item.get_closest_marker("ungrouped"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))
