"""`python -m tools.serve [port]`: serve the built site on localhost."""

import sys
from contextlib import suppress

from tools import SITE
from tools.sphinx.server import create_server


def main(port: int = 8000) -> None:
    if not (SITE / "index.html").exists():
        sys.exit(f"{SITE / 'index.html'} not found; run `make book` first")
    try:
        server = create_server(SITE, port)
    except OSError as error:
        # No fallback to a free port: browsers store the reader's answers per origin.
        sys.exit(
            f"cannot bind port {port}: {error.strerror}. Free the port, or run "
            "`make serve PORT=8001`. Saved answers are stored per port."
        )
    url = f"http://localhost:{server.server_port}/"
    print(f"Read the book at {url} (Ctrl+C stops)", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
