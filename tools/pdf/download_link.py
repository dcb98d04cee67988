"""Add the PDF's download link to the site if the file exists, and remove it if not."""

import re
from pathlib import Path

PDF_NAME = "reading-digits.pdf"
NAVIGATION_START = '<div class="sidebar-primary-item"><nav class="bd-links'
LINK_TEMPLATE = (
    '<div class="sidebar-primary-item rd-pdf">'
    '<a href="{}">The whole book as a PDF</a></div>'
)
LINK_PATTERN = re.compile(LINK_TEMPLATE.format('[^"]*'))


def set_download_link(site: Path) -> None:
    """Update the link in each page's sidebar in place: the PDF is built after the pages."""
    for page in [*site.glob("*.html"), *site.glob("book/*.html")]:
        old_html = page.read_bytes().decode()
        html = LINK_PATTERN.sub("", old_html)
        if (site / PDF_NAME).exists():
            link = LINK_TEMPLATE.format("../" * (page.parent != site) + PDF_NAME)
            html = html.replace(NAVIGATION_START, link + NAVIGATION_START, 1)
        if html != old_html:
            page.write_bytes(html.encode())
