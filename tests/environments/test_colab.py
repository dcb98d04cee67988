"""Installation, widgets and Theano graphs under Colab's package set, not Colab itself."""

import shutil

import pytest

from tests.support.colab import get_mock_cell
from tests.support.environments import (
    COLAB_VERSIONS,
    create_environment,
    get_package_versions,
    run_command,
    run_pip,
)
from tests.support.jupyterlab import get_errors, start_jupyterlab
from tests.support.kernel import start_kernel
from tests.support.lab_scenarios import (
    UPLOAD_CELL,
    move_chapter_3_sliders,
    upload_photos,
)
from tools import ROOT
from tools.notebooks import generation, repository


@pytest.mark.parametrize("route", ["repository", "upload"])
def test_setup_cell_installs_helpers_and_changes_nothing_else(route, wheel, tmp_path):
    python = create_environment("colab-setup", "3.13", "-r", COLAB_VERSIONS)
    run_pip(python, "uninstall", "--yes", "reading-digits")
    initial_versions = get_package_versions(python)
    pins = COLAB_VERSIONS.read_text(encoding="utf-8").splitlines()[1:]
    assert dict(pin.split("==") for pin in pins).items() <= initial_versions.items()

    # Git redirects this URL to the checkout, so nothing is fetched.
    url = "https://github.com/owner/name"
    git_variables = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{ROOT.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": url,
        "GIT_ALLOW_PROTOCOL": "file",
    }
    requirement = repository.get_requirement(url) if route == "repository" else ""
    setup_cell = generation.get_setup_cell(requirement)
    load_cell = "from helpers import data\nprint(data.load_mnist()[0].images.shape)"
    # A browser numbers the name of a second download.
    upload = shutil.copy(wheel, wheel.with_stem(f"{wheel.stem} (1)"))
    cells = [get_mock_cell(upload), setup_cell, load_cell, setup_cell]
    with start_kernel(tmp_path, python, git_variables) as kernel:
        stdout = "".join(kernel.execute(cell).stdout for cell in cells)

    assert stdout.endswith("are installed.\n(50000, 784)\n") and "restart" not in stdout
    assert ("Choose" in stdout) == (route == "upload")
    final_versions = get_package_versions(python)
    assert final_versions.pop("reading-digits") and final_versions == initial_versions
    run_pip(python, "check")  # the package's lower bounds are met


def test_graph_and_convnet_tests_pass_on_colabs_versions(colab_python):
    """`make test` has the newest PyTensor. Notebooks load cached networks, so train here."""
    assert get_package_versions(colab_python)["pytensor"].startswith("2.")
    pytest_command = [colab_python, "-m", "pytest", "-p", "no:cacheprovider"]
    paths = [f"tests/package/test_{m}.py" for m in ["backend", "losses", "softmax"]]
    run_command(*pytest_command, *paths, cwd=ROOT)
    paths = [f"tests/package/test_{m}.py" for m in ["network", "convnet"]]
    run_command(*pytest_command, "-m", "not slow", *paths, cwd=ROOT)


@pytest.fixture(scope="module")
def lab(browser, colab_python, tmp_path_factory):
    with start_jupyterlab(browser, tmp_path_factory.mktemp("lab"), colab_python) as lab:
        yield lab


def test_sliders_work_under_ipywidgets_7(lab):
    move_chapter_3_sliders(lab)
    slider_box = lab.pages[-1].locator(".widget-vbox").last
    assert slider_box.locator(".ui-slider-handle").count() == 2  # version 7's class


def test_upload_works_under_ipywidgets_7(lab, mnist, tmp_path):
    version_cell = "import ipywidgets\nassert ipywidgets.__version__ == '7.7.1'"
    page = lab.run_cells([version_cell, UPLOAD_CELL])
    upload_photos(page, mnist[2], tmp_path)
    assert get_errors(page) == []
