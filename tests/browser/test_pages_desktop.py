"""Checks of every page in a desktop viewport, over HTTP. They share one page load."""

import pytest

from tests.support.accessibility import find_violations
from tests.support.chapter import Chapter
from tests.support.pages import PAGES, assert_math_is_typeset, expand_details, open_page

# Excludes the theme's and MathJax's files, which all pages share.
PAGE_SIZE_JS = """() => [
    ...performance.getEntriesByType("navigation"),
    ...performance.getEntriesByType("resource"),
].filter((entry) => !/_static\\/(mathjax|scripts|styles|vendor)\\//.test(entry.name))
 .reduce((byteCount, entry) => byteCount + entry.decodedBodySize, 0)"""


@pytest.mark.parametrize("name", PAGES)
def test_page_is_under_1_mb_typeset_and_accessible(browser, site_url, name):
    url = f"{site_url}book/{name}.html"
    with open_page(browser, url, reduced_motion="reduce") as page:
        assert 0 < page.evaluate(PAGE_SIZE_JS) < 1_000_000
        assert_math_is_typeset(page)
        quizzes = page.locator(".rd-quiz").all()
        assert len(quizzes) == Chapter(name).text.count("\nquiz(")
        for quiz in quizzes:
            quiz.locator("input").last.check()
        expand_details(page)
        assert find_violations(page) == []
        page.emulate_media(color_scheme="dark")
        page.locator('html[data-theme="dark"]').wait_for()
        colour_rule_ids = ["color-contrast", "link-in-text-block"]
        assert find_violations(page, rule_ids=colour_rule_ids) == []
