"""`python -m tools.serve`."""

import re
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.commands import run_module
from tools.sphinx.server import create_server

SERVE_SCRIPT = """
import pathlib, runpy, sys, tools
tools.SITE = pathlib.Path(sys.argv.pop())
runpy.run_module("tools.serve", run_name="__main__")
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    (tmp_path / "index.html").write_text("Hello", "utf-8")
    monkeypatch.setattr("tools.SITE", tmp_path)
    return tmp_path


def test_serve_returns_pages_with_no_cache_header(site):
    command = [sys.executable, "-c", SERVE_SCRIPT, "0", site]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            port = re.search(r"localhost:(\d+)", process.stdout.readline())[1]
            response = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/")
            assert response.read() == b"Hello"
            assert response.headers["Cache-Control"] == "no-cache"
        finally:
            process.terminate()


def test_serve_exits_if_site_is_not_built(site):
    (site / "index.html").unlink()
    with pytest.raises(SystemExit, match="make book"):
        run_module("tools.serve", 0)


def test_serve_exits_if_port_is_in_use(site):
    with (
        create_server(site) as server,
        pytest.raises(SystemExit, match="make serve PORT="),
    ):
        run_module("tools.serve", server.server_port)
