"""HTML fragments that the parts of the PDF document share."""

from typing import Any

from bs4 import BeautifulSoup


def parse_html(html: str) -> Any:
    return BeautifulSoup(html, "html.parser")


def render_page_number(target: str) -> str:
    """Return a placeholder that document.js fills with the page number of `target`."""
    return f'<span data-page="{target}">000</span>'


def render_page_link(label: str, target: str) -> str:
    return f'<a href="#{target}">{label}, p.&nbsp;{render_page_number(target)}</a>'
