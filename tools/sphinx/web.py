"""Sphinx extension that adds Pyodide, the exercise editors and the playground."""

import json
import shutil
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from helpers.data.datasets import MNIST_FILENAMES, mnist_bytes, select_small_rows
from helpers.data.readers.idx import parse_idx
from helpers.model import Model
from helpers.widgets.pad import render_pad_html
from tools import PACKAGE, ROOT
from tools.notebooks import generation
from tools.sphinx import exercises, node

ASSET_DIRECTORY = "web"  # relative to the site's _static
PYODIDE_FILES = [
    "pyodide.mjs",
    "pyodide.asm.mjs",
    "pyodide.asm.wasm",
    "pyodide-lock.json",
    "python_stdlib.zip",
]
RUNTIME_FILES = [*PYODIDE_FILES, "numpy.zip", "helpers.zip"]
PLAYGROUND_PLACEHOLDER = "<!-- playground -->"
WIDTH_INPUT_TEMPLATE = (
    '<input name="width" type="number" min="1" max="64" aria-label="Width of layer {}">'
)


def _build_zip(files: dict[str, bytes]) -> bytes:
    """Return a reproducible zip archive of `files`, for Pyodide's site-packages."""
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return buffer.getvalue()


def build_numpy_zip(wheel_directory: Path) -> bytes:
    """Repack NumPy's wheel without its tests and type stubs."""
    with ZipFile(next(wheel_directory.glob("numpy-*.whl"))) as wheel:
        names = [n for n in wheel.namelist() if not n.endswith((".pyi", "/"))]
        return _build_zip({n: wheel.read(n) for n in names if "/tests/" not in n})


def build_digits_zip() -> bytes:
    """Archive the small training set and 1,000 validation images, as 28x28 uint8."""
    images, labels = (parse_idx(mnist_bytes(name)) for name in MNIST_FILENAMES[:2])
    rows = np.concatenate([select_small_rows(labels), np.arange(50_000, 60_000, 10)])
    buffer = BytesIO()
    np.savez(buffer, images=images[rows].reshape(-1, 784), labels=labels[rows])
    return _build_zip({"web/python/digits.npz": buffer.getvalue()})


def build_helpers_zip(chapters: list[Path]) -> bytes:
    """Archive `helpers` without plots and widgets, web/python and the exercise contexts."""
    files = {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in PACKAGE.rglob("*.py")
        if path.relative_to(PACKAGE).parts[0] not in ("plots", "widgets")
    }
    for path in (node.WEB / "python").glob("*.py"):
        files[path.relative_to(ROOT).as_posix()] = path.read_bytes()
    contexts: dict[str, Any] = {}
    for chapter in chapters:
        contexts |= exercises.build_contexts(chapter)
    files["web/python/contexts.json"] = json.dumps(contexts).encode()
    return _build_zip(files)


def write_assets(app: Any, config: Any) -> None:
    """Write the files that the pages load, with a manifest of their sizes and hashes."""
    cache_directory = node.install_dependencies()
    directory = Path(app.outdir, "_static", ASSET_DIRECTORY)
    directory.mkdir(parents=True, exist_ok=True)
    if not (numpy_zip := cache_directory / "numpy.zip").exists():
        numpy_zip.write_bytes(build_numpy_zip(cache_directory))
    paths = [cache_directory / "node_modules/pyodide" / name for name in PYODIDE_FILES]
    for path in [*paths, numpy_zip, node.WEB / "web.css", node.WEB / "CREDITS.txt"]:
        shutil.copyfile(path, directory / path.name)
    (directory / "digits.zip").write_bytes(build_digits_zip())
    chapters = generation.list_chapters(Path(app.srcdir, "book"))
    (directory / "helpers.zip").write_bytes(build_helpers_zip(chapters))
    node.bundle_scripts(["editor.js", "worker.js"], directory)

    names = [*RUNTIME_FILES, "digits.zip", "editor.js", "worker.js"]
    manifest = {
        "files": {name: _get_file_info(directory / name) for name in names},
        "exercises": {
            chapter.stem: {
                e.name: e.call for e in exercises.list_browser_exercises(chapter)
            }
            for chapter in chapters
        },
    }
    node.bundle_scripts(["page.js", "playground.js"], directory, manifest)
    names = ["page.js", "playground.js", "web.css"]
    config.web_digest = [_get_file_info(directory / name) for name in names]


def _get_file_info(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    return {"size": len(content), "hash": sha256(content).hexdigest()[:10]}


def add_editors(app: Any, docname: str, source: list[str]) -> None:
    source[0] = exercises.insert_editors(Path(docname).name, source[0])


def add_playground(
    app: Any, page: str, template: str, context: Any, doctree: Any
) -> None:
    if PLAYGROUND_PLACEHOLDER not in context.get("body", ""):
        return
    exercise = next(
        candidate
        for chapter in generation.list_chapters(Path(app.srcdir, "book"))
        for candidate in exercises.list_browser_exercises(chapter)
        if candidate.name == "backpropagation"
    )
    directory = Path(app.outdir, "_static", ASSET_DIRECTORY)
    runtime_bytes = sum((directory / name).stat().st_size for name in RUNTIME_FILES)
    # The playground supplies the pad's predictions, so these weights are never used.
    placeholder_model = Model([np.zeros((784, 10)), np.zeros(10)])
    html = (node.WEB / "playground.html").read_text("utf-8")
    html = html.format(
        megabytes=round(runtime_bytes / 1e6),
        widths="".join(WIDTH_INPUT_TEMPLATE.format(layer) for layer in range(1, 5)),
        link=f'<a href="{exercise.page}.html#exercises">the backpropagation exercise</a>',
        exercise=exercise.render_editor(),
        pad=render_pad_html(placeholder_model, names=["Your network"]),
    )
    context["body"] = context["body"].replace(PLAYGROUND_PLACEHOLDER, html)
    app.add_js_file(f"{ASSET_DIRECTORY}/playground.js")


def setup(app: Any) -> dict[str, bool]:
    app.add_config_value("web_digest", [], "html")  # a change rewrites every page
    app.connect("config-inited", write_assets)
    app.connect("source-read", add_editors)
    # Run before `extension.extract_data_uris`.
    app.connect("html-page-context", add_playground, priority=400)
    app.add_js_file(f"{ASSET_DIRECTORY}/page.js")
    app.add_css_file(f"{ASSET_DIRECTORY}/web.css")
    return {"parallel_read_safe": True, "parallel_write_safe": True}
