"""Run JupyterLab on the loopback interface, and control it with Playwright.

with start_jupyterlab(browser, directory) as lab:
    page = lab.run_cells(["from helpers.widgets import quiz", "quiz(...)"])
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import nbformat

from helpers.widgets.build_mode import BUILD_MODE_VARIABLE
from tools.notebooks.generation import KERNEL

TIMEOUT_SECONDS = 300
SLIDER_HANDLE_SELECTOR = ".noUi-handle, .ui-slider-handle"  # ipywidgets 8 and 7
USER_SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # render every cell
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
IS_KERNEL_IDLE_JS = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""


class LabClient:
    """A browser client of the JupyterLab server that serves `directory` at `url`."""

    def __init__(self, browser, directory, url, token):
        self.browser, self.directory = browser, directory
        self.url, self.token = url, token
        self.pages = []

    def open_notebook(self, name, **options):
        """Open the notebook file `name`, and return its page once the kernel is idle."""
        defaults = {"viewport": {"width": 1280, "height": 1200}}
        page = self.browser.new_page(**defaults | options)
        workspace_url = f"{self.url}lab/workspaces/page-{len(self.pages)}"
        self.pages.append(page)
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        page.goto(f"{workspace_url}/tree/{name}?token={self.token}")
        page.wait_for_function(IS_KERNEL_IDLE_JS)
        page.locator("#jupyterlab-splash").wait_for(state="detached")
        return page

    def run_cells(self, sources, **options):
        """Run a new notebook with the code cells `sources`, and return its page.

        `options`, such as `has_touch`, go to Playwright's `new_page`.
        """
        name = f"notebook-{len(self.pages)}.ipynb"
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        notebook = nbformat.v4.new_notebook(
            cells=cells, metadata={"kernelspec": KERNEL}
        )
        nbformat.write(notebook, self.directory / name)
        page = self.open_notebook(name, **options)
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        page.wait_for_function(IS_KERNEL_IDLE_JS)
        assert not get_errors(page), get_errors(page)
        page.set_default_timeout(60_000)
        return page


def get_errors(page):
    """Return the text of the notebook's stderr and traceback outputs."""
    stderr = page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')
    errors = page.locator('[data-mime-type="application/vnd.jupyter.error"]')
    return stderr.all_inner_texts() + errors.all_inner_texts()


@contextmanager
def start_jupyterlab(browser, directory, python=sys.executable, module="jupyterlab"):
    """Serve `directory` with `python -m module`, and yield a LabClient."""
    # Isolate the server from the user's own Jupyter and IPython configuration.
    config_directory = Path(mkdtemp(dir=directory.parent))
    settings_directory = config_directory / "lab/user-settings/@jupyterlab"
    for plugin, values in USER_SETTINGS.items():
        path = settings_directory / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values), encoding="utf-8")
    env = {
        name: value for name, value in os.environ.items() if name != BUILD_MODE_VARIABLE
    }
    for name in ["JUPYTER_CONFIG", "JUPYTER_DATA", "JUPYTER_RUNTIME"]:
        env[f"{name}_DIR"] = str(config_directory)
    env["IPYTHONDIR"] = str(config_directory / "ipython")
    command = [
        *[python, "-m", module, "--no-browser", "--allow-root"],
        *["--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"],
        *["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"],
    ]
    with (config_directory / "log").open("wb") as log:
        server = subprocess.Popen(
            command, cwd=directory, env=env, stdout=log, stderr=log
        )
    lab = None
    try:
        server_info = _wait_for_server_info(server, config_directory)
        lab = LabClient(
            browser, Path(directory), server_info["url"], server_info["token"]
        )
        yield lab
    finally:
        for page in lab.pages if lab else []:
            page.close()
        server.terminate()
        server.wait(TIMEOUT_SECONDS)


def _wait_for_server_info(server, config_directory):
    """Return the JSON (URL and token) that `server` writes once it is listening."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if any(config_directory.glob("jpserver-*-open.html")):  # written after the JSON
            info_path = next(config_directory.glob("jpserver-*.json"))
            return json.loads(info_path.read_bytes())
        time.sleep(0.1)
    log = (config_directory / "log").read_text(encoding="utf-8", errors="replace")
    raise RuntimeError(
        f"JupyterLab did not start within {TIMEOUT_SECONDS} s "
        f"(exit code {server.poll()}); server log:\n{log}"
    )
