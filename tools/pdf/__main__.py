"""`python -m tools.pdf [site]`: print the built site as one PDF, and link it there."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tools import ROOT, SITE
from tools.pdf.download_link import PDF_NAME, set_download_link
from tools.pdf.rendering import build_pdf


def main(site: Path = SITE) -> None:
    if not (site / "index.html").exists():
        sys.exit(f"{site / 'index.html'} not found; run `make book` first")
    # Given None, Playwright uses its own Chromium, or explains how to install it.
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        pdf = build_pdf(browser, site, ROOT / "_toc.yml", site.parent / "pdf")
    (site / PDF_NAME).write_bytes(pdf)
    set_download_link(site)
    print(f"wrote {site / PDF_NAME}: {len(pdf) / 1e6:.0f} MB")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:2]))
