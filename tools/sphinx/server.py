"""An HTTP server for the built site."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class SiteRequestHandler(SimpleHTTPRequestHandler):
    # Workers require this MIME type, and the Windows registry may specify another.
    extensions_map = {".js": "text/javascript"}

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # revalidate after a rebuild
        super().end_headers()

    def log_message(self, *arguments: object) -> None:
        pass


def create_server(site: Path, port: int = 0) -> ThreadingHTTPServer:
    """Bind a loopback server for the directory `site`. Port 0 selects a free port."""
    handler = partial(SiteRequestHandler, directory=site)
    return ThreadingHTTPServer(("127.0.0.1", port), handler)
