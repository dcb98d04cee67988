"""Sphinx extension that publishes the notebooks and the wheel, and links to Colab."""

import json
import shutil
import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.wheel import WheelBuilder

from tools import ROOT
from tools.notebooks import generation, repository, workspace

DOWNLOAD_DIRECTORY = "notebooks"  # relative to the site
# The commands have no `#` comments, which an interactive zsh passes as arguments.
# --only-binary selects older releases where the latest have no wheels, as on Intel Macs.
INSTRUCTIONS_TEMPLATE = r"""<details><summary>How to run it</summary>
<p>It needs <a href="{wheel_url}" download>the book’s wheel</a>, a file of code and data.</p>
<p><b>On your own computer,</b> put both files in one folder, and run this there with
Python 3.15 (3.13 on an Intel Mac). On Windows, the second line is
<code>.venv\Scripts\activate</code>. Then open the notebook, and choose Run All.</p>
<pre tabindex="0">python3 -m venv .venv
source .venv/bin/activate
pip install --only-binary :all: jupyterlab {wheel_name} pillow-heif
jupyter lab</pre>{colab_note}</details>"""
COLAB_UPLOAD_NOTE = (
    "<p><b>On Colab,</b> upload the notebook. Its first cell asks for the wheel.</p>"
)


def get_wheel_name() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return f"reading_digits-{project['version']}-py3-none-any.whl"


def build_wheel(directory: Path) -> Path:
    builder = WheelBuilder(str(ROOT))
    return Path(*builder.build(directory=str(directory), versions=["standard"]))


def configure_repository(app: Any, config: Any) -> None:
    options = config.html_theme_options
    url = repository.detect_url(options["repository_url"], Path(app.srcdir))
    options.update(repository_url=url, use_repository_button=bool(url))


def add_download_links(
    app: Any, page: str, template: str, context: Any, doctree: Any
) -> None:
    """Link a chapter's notebook under its title and in the theme's download menu."""
    source_path = Path(app.env.doc2path(page))
    if source_path not in generation.list_chapters(source_path.parent):
        return
    notebook_name = f"{source_path.stem}.ipynb"
    notebook_url = context["pathto"](f"{DOWNLOAD_DIRECTORY}/{notebook_name}", 1)
    links = f'<a href="{notebook_url}" download>Download the notebook</a>'
    if repository_url := app.config.html_theme_options["repository_url"]:
        colab_url = repository.get_colab_url(repository_url, notebook_name)
        links = f'<a href="{colab_url}">Open in Colab</a> {links}'
    instructions = INSTRUCTIONS_TEMPLATE.format(
        wheel_url=context["pathto"](f"{DOWNLOAD_DIRECTORY}/{get_wheel_name()}", 1),
        wheel_name=get_wheel_name(),
        colab_note="" if repository_url else COLAB_UPLOAD_NOTE,
    )
    toolbar = f'<div class="rd-run">{links}{instructions}</div>'
    if page == app.config.root_doc:  # the home page starts with its introduction
        context["body"] += toolbar
    else:
        context["body"] = context["body"].replace("</h1>", f"</h1>{toolbar}", 1)
    for group in context["header_buttons"]:
        if group.get("label") == "download-buttons":
            button = {"type": "link", "url": notebook_url, "text": ".ipynb"}
            button |= {"icon": "fas fa-code", "label": "download-notebook-button"}
            group["buttons"].insert(0, button | {"tooltip": "Download notebook file"})


def write_downloads(app: Any, error: Exception | None) -> None:
    """Write the wheel, and notebooks that install from the repository, to the site."""
    if error or app.builder.format != "html":
        return
    directory = Path(app.outdir, DOWNLOAD_DIRECTORY)
    workspace.back_up_site_notebooks(Path(app.outdir))
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    build_wheel(directory)
    repository_url = app.config.html_theme_options["repository_url"]
    requirement = repository.get_requirement(repository_url)
    for page in generation.list_pages(Path(app.srcdir, "book")):
        text = generation.generate_notebook(page, requirement)
        (directory / f"{page.stem}.ipynb").write_bytes(text.encode())
        # The page loads this copy as a script, since fetch() fails under file://.
        script = f"document.currentScript.notebook = {json.dumps(text)};"
        (directory / f"{page.stem}.ipynb.js").write_bytes(script.encode())


def setup(app: Any) -> dict[str, bool]:
    app.connect("config-inited", configure_repository)
    # Run after the theme has added its buttons.
    app.connect("html-page-context", add_download_links, priority=600)
    app.connect("build-finished", write_downloads)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
