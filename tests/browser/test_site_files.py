"""Static checks of the built site's links, alt text, images and downloads."""

import json
from functools import cache
from math import prod
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import pytest
from PIL import Image

from tests.support.chapter import CHAPTER_NAMES
from tests.support.pages import PAGES, parse_page
from tools import BOOK

load_document = cache(parse_page)


@cache
def collect_element_ids(path):
    return {element["id"] for element in load_document(path).find_all(id=True)}


@pytest.mark.parametrize("name", PAGES)
def test_internal_links_resolve(site, name):
    path, broken_links = site / "book" / f"{name}.html", []
    for element in load_document(path).select("[href], [src]"):
        link = urlsplit(element.get("href") or element.get("src") or "")
        if link.scheme:
            continue
        target = (path.parent / unquote(link.path)).resolve() if link.path else path
        is_valid = target.is_file() and target.is_relative_to(site)
        if is_valid and link.fragment:
            is_valid = unquote(link.fragment) in collect_element_ids(target)
        if not is_valid:
            broken_links.append(link.geturl())
    assert broken_links == []
    # Sphinx turns a link to a file that is not a page into a download.
    assert load_document(path).select("article a.reference.download") == []


@pytest.mark.parametrize("name", PAGES)
def test_images_have_alt_text_of_at_least_five_words(site, name):
    document = load_document(site / "book" / f"{name}.html")
    for image in document.select("article img:not(.rd-halves > img + img)"):
        assert len(image.get("alt", "").split()) >= 5, image["src"]


@pytest.mark.parametrize("name", PAGES)
def test_slider_figure_names_are_unique(site, name):
    figures = load_document(site / "book" / f"{name}.html").select(".rd-explore")
    assert len({figure["data-name"] for figure in figures}) == len(figures)


@pytest.mark.parametrize("name", PAGES)
def test_slider_figures_have_equal_sized_frame_for_each_combination(site, name):
    for figure in load_document(site / "book" / f"{name}.html").select(".rd-explore"):
        frames, sizes = json.loads(figure.script.string), set()
        combination_count = prod(
            len(json.loads(control["data-values"]))
            for control in figure.select("[data-values]")
        )
        for source, _ in frames:
            with Image.open(site / "book" / source) as image:
                sizes.add(image.size)
        assert (len(frames), len(sizes)) == (combination_count, 1), figure["data-name"]


@pytest.mark.parametrize("name", CHAPTER_NAMES)
def test_download_matches_source_notebook_without_outputs(site, name):
    document = load_document(site / "book" / f"{name}.html")
    source_cells = json.loads((BOOK / f"{name}.ipynb").read_bytes())["cells"]
    for selector in [
        "a.btn-download-notebook-button",
        '.rd-run a[href$=".ipynb"][download]',
    ]:
        download_path = site / "book" / document.select_one(selector)["href"]
        cells = json.loads(download_path.read_bytes())["cells"]
        assert cells[0]["metadata"]["tags"][0] == "set-up"
        assert cells[1:] == source_cells[1:]
        assert not any(cell.get("outputs") for cell in cells)


def test_wheel_contains_data_and_scripts(site):
    (wheel_path,) = (site / "notebooks").glob("*.whl")
    with ZipFile(wheel_path) as archive:
        names = archive.namelist()
    assert "helpers/data/mnist/train-images-idx3-ubyte.gz" in names
    assert "helpers/widgets/static/pad.js" in names
