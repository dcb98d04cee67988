"""Search results and glossary links scroll to a passage and highlight the terms."""

import json
import re
from functools import cache
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import find_violations
from tests.support.pages import PAGES, get_file_url, open_page, parse_page
from tools.sphinx.search import FORMULA_DELIMITER, add_element_ids, extract_passages


@pytest.fixture(scope="module")
def search_page(browser, site_url):
    with open_page(browser, f"{site_url}search.html") as page:
        yield page


def submit_query(page, query):
    """Search for `query`, and return the locator of the results."""
    page.locator(".bd-search-container input").fill(query)
    page.keyboard.press("Enter")
    return page.locator("#search-results li")


@pytest.mark.firefox
def test_first_result_opens_highlighted_passage(browser, base_url):
    with open_page(browser, f"{base_url}search.html?q=vanishing+gradient") as page:
        result = page.locator("#search-results li").first
        expect(result).to_contain_text("on the way back: the vanishing gradient")
        result.get_by_role("link", name="Through many layers").click()
        highlight = page.locator("strong mark", has_text="vanishing")
        expect(highlight).to_be_in_viewport()
        page.evaluate("async () => { await MathJax.startup.promise; }")
        expect(highlight).to_be_in_viewport()
        assert page.locator("p:has(mark)").count() == 1
        assert page.evaluate("location.search") == ""


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("regularization", "regularisation"),
        ("confusoin matrix", "confusion matrix"),
        ("what is the chain rule zzzzzz", "chain rule"),
        ("梯度消失", "vanishing gradient"),
        ("exercise 7.4", "Exercise 7.4"),
        ("load_mnist", "load_mnist"),
    ],
)
def test_first_result_matches_query_variant(search_page, query, expected):
    expect(submit_query(search_page, query).first).to_contain_text(expected)


@pytest.mark.parametrize(
    ("term", "section"),
    [
        ("bias", "Every pixel gets a vote"),
        ("epochs", "Minibatches"),
        ("softmax", "From scores to probabilities"),
        ("relative error", "How close is close?"),
    ],
)
def test_definition_ranks_first(search_page, term, section):
    link = submit_query(search_page, term).first.get_by_role("link")
    expect(link).to_contain_text(section)


def test_results_are_paginated_typeset_and_accessible(search_page):
    results = submit_query(search_page, "λ")
    assert results.all_inner_texts() != []
    expect(results.locator("mjx-math").first).to_be_visible()
    search_page.get_by_role("button", name="Show more").click()
    expect(results).to_have_count(60)
    expect(search_page.locator(".math:not(:has(mjx-math))")).to_have_count(0)
    assert "\\" not in search_page.locator("#search-results").inner_text()
    assert find_violations(search_page, ".bd-search-container") == []


def test_unmatched_query_is_reported_as_text_and_survives_reload(search_page):
    status = search_page.locator("#search-status")
    expect(submit_query(search_page, r"<qqqq> \(zzzz\)")).to_have_count(0)
    expect(status).to_have_text(r"Nothing was found for “<qqqq> \(zzzz\)”.")
    submit_query(search_page, "the")
    search_page.reload()
    expect(status).to_have_text("Nothing was found for “the”.")


def test_match_in_collapsed_code_is_expanded(browser, site):
    query = urlencode({"q": "import Markdown IPython"})
    with open_page(browser, f"{(site / 'search.html').as_uri()}?{query}") as page:
        page.locator("#search-results li:has(.rd-code) a").first.click()
        expect(page.locator("details mark").first).to_be_in_viewport()


def test_extract_passages_excludes_scripts_and_controls():
    script = '<script>["<p>stored"]</script>'
    html = add_element_ids(
        '<h1>Title<a class="headerlink">#</a></h1><div class="rd-run"><p>Menu</p></div>'
        r'<h2>Part</h2><p>A <strong>rate</strong> <span class="math">\(\eta\)</span></p>'
        f'{script}<div class="rd-option"><p>Right.</p></div>'
        "<table><tr><td><p>a<br>b</p></td><td><p>c</p></td></tr></table>"
    )
    assert script in html
    assert [
        (passage["under"], passage["text"], passage["bold"])
        for passage in extract_passages("page", html)
    ] == [
        ("Title", "Title", []),
        ("Title › Part", "Part", []),
        (
            "Title › Part",
            f"A rate {FORMULA_DELIMITER}\\eta{FORMULA_DELIMITER}",
            ["rate"],
        ),
        ("Title › Part", "a · b · c", []),
    ]


def test_index_covers_every_page_without_raw_markup(site):
    script = (site / "_static/passages.js").read_text(encoding="utf-8")
    passages = json.loads(script[script.index("[") : -1])
    indexed_pages = {passage["page"] for passage in passages}
    assert indexed_pages == {f"book/{name}" for name in PAGES}
    markup = re.compile(r"\\[(\[]|\\frac|\.webp|rd-|Not quite\.|needs the book’s wheel")
    texts = (
        "".join(passage["text"].split(FORMULA_DELIMITER)[::2]) for passage in passages
    )
    assert [text for text in texts if markup.search(text)] == []


def extract_word_prefixes(text):
    return {word[:5] for word in re.findall(r"\w\w+", text.lower())}


def test_glossary_entries_link_to_sections_containing_term(site):
    """The section must contain the whole term, or one of its words with emphasis."""
    load_document = cache(lambda filename: parse_page(site / "book" / filename))
    rows = load_document("A-notation.html").select("#glossary tbody tr")
    assert len(rows) > 100
    unmatched_terms = []
    for row in rows:
        term = row.strong.text
        filename, _, anchor = row.select("a.internal")[-1]["href"].partition("#")
        section = load_document(filename).find("section", id=anchor or "missing")
        children = section.select(":scope > :not(section)") if section else []
        section_prefixes = extract_word_prefixes(
            " ".join(child.text for child in children)
        )
        emphasis_prefixes = extract_word_prefixes(
            " ".join(
                tag.text for child in children for tag in child.select("strong, em")
            )
        )
        term_prefixes = extract_word_prefixes(re.sub(r"^mean |[,(].*", "", term))
        if not (term_prefixes <= section_prefixes or term_prefixes & emphasis_prefixes):
            unmatched_terms.append(term)
    assert unmatched_terms == []


@pytest.mark.firefox
def test_glossary_link_opens_highlighted_definition(browser, site):
    with open_page(browser, get_file_url(site, "A-notation")) as page:
        term = page.get_by_text("exploding gradient", exact=True)
        page.locator("tr", has=term).get_by_role("link").click()
        expect(page.locator("strong mark")).to_have_text(["exploding", "gradient"])
        expect(page.locator("mark").first).to_be_in_viewport()
