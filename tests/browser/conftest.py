"""Fixtures for the built site, its HTTP server, and JupyterLab."""

import os
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import sync_playwright

from tests.support.jupyterlab import start_jupyterlab
from tools import ROOT

URL_PREFIX = "/some/sub-path/"  # as on GitHub Pages


class PrefixHandler(SimpleHTTPRequestHandler):
    """Serve the site under URL_PREFIX, and return 404 for any other path."""

    def send_head(self):
        if not self.path.startswith(URL_PREFIX):
            return self.send_error(404)
        self.path = self.path.removeprefix(URL_PREFIX[:-1])
        return super().send_head()

    def log_message(self, *arguments):
        pass


if "BOOK_FIREFOX" in os.environ:

    @pytest.fixture(scope="session")
    def browser():
        """The Firefox that BOOK_FIREFOX names, driven by WebDriver BiDi."""
        path = shutil.which(os.environ["BOOK_FIREFOX"])
        assert path, (
            "BOOK_FIREFOX must name an executable such as firefox-esr, "
            f"got {os.environ['BOOK_FIREFOX']!r}"
        )
        with sync_playwright() as playwright:
            firefox = playwright.firefox.launch(
                channel="moz-firefox", executable_path=path
            )
            yield firefox
            firefox.close()


@pytest.fixture(scope="session")
def site(browser):
    """The site's directory: BOOK_SITE if it is set, or else an up-to-date build.

    It depends on `browser` so that the build is skipped without Chromium.
    """
    if "BOOK_SITE" in os.environ:
        return Path(os.environ["BOOK_SITE"]).resolve()
    command = [Path(sys.executable).with_name("jupyter-book"), "build", ROOT]
    subprocess.run([*command, "--warningiserror", "--keep-going"], check=True)
    return ROOT / "_build" / "html"


@pytest.fixture(scope="session")
def site_url(site):
    """The site's URL on a loopback server, with a trailing slash."""
    handler = partial(PrefixHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{URL_PREFIX}"
        server.shutdown()


@pytest.fixture(params=["http", "file"])
def base_url(request, site, site_url):
    """The site's URL under each supported scheme, with a trailing slash."""
    return site_url if request.param == "http" else f"{site.as_uri()}/"


@pytest.fixture(scope="session")
def lab(browser, tmp_path_factory):
    """A LabClient for a JupyterLab server in an empty directory."""
    with start_jupyterlab(browser, tmp_path_factory.mktemp("lab")) as client:
        yield client
