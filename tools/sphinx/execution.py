"""Sphinx extension that executes stale pages in parallel.

It fills MyST-NB's cache before Sphinx reads the pages. That cache is keyed on a page's
code only, so each record also stores the hashes of the package files that its kernel read.
"""

import json
import os
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any

from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from jupyter_cache.executors.utils import single_nb_execution
from myst_nb.core.read import create_nb_reader
from nbformat.v4 import new_code_cell
from sphinx.errors import ExtensionError
from sphinx.util.logging import getLogger

from helpers.data.datasets import DATA_DIRECTORY_VARIABLE
from helpers.widgets.build_mode import BUILD_MODE_VARIABLE
from tools import PACKAGE
from tools.sphinx.model_cache import get_cache_environment

MAX_KERNELS = 4  # a kernel can use 1 GB of memory
# A dependency of every page: the list of package files, and the data directory.
GLOBAL_DEPENDENCY = "."

# These two cells run before and after a page's cells, and record the files that it opens.
AUDIT_CELL = """
import sys as _sys
_paths = set()
# `add` is bound early, because the kernel clears its namespace before it exits.
_sys.addaudithook(lambda event, args, add=_paths.add: event == "open" and add(str(args[0])))
"""
REPORT_CELL = """
_paths |= {m.__file__ for n, m in _sys.modules.items() if n.split(".")[0] == "helpers"}
print(__import__("json").dumps([*_paths]))
"""


def hash_package_files() -> dict[str, str]:
    """Map the path of each package file, and GLOBAL_DEPENDENCY, to its hash."""
    contents = {
        str(path): path.read_bytes()
        for path in sorted(PACKAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts and path.name[0] != "."
    }
    data_directory = os.environ.get(DATA_DIRECTORY_VARIABLE)
    contents[GLOBAL_DEPENDENCY] = repr([*contents, data_directory]).encode()
    return {name: sha256(content).hexdigest() for name, content in contents.items()}


def configure_execution(app: Any, config: Any) -> None:
    """Set the cache paths, and the environment variables that the kernels inherit."""
    build_directory = Path(app.outdir).parent
    os.environ.update({BUILD_MODE_VARIABLE: "1", "TQDM_DISABLE": "1"})
    os.environ.update(get_cache_environment(build_directory))
    config.package_hashes = hash_package_files()
    config.nb_execution_cache_path = str(build_directory / ".jupyter_cache")


def find_stale_pages(app: Any, docnames: list[str], cache: Any) -> dict[Path, Any]:
    """Evict outdated records, and map the path of each uncached page to its notebook."""
    for record in cache.list_cache_records():
        hashes = record.data.get("dependencies")
        if not hashes or not hashes.items() <= app.config.package_hashes.items():
            cache.remove_cache(record.pk)
    env, notebooks = app.env, {}
    for docname in docnames:
        path = Path(env.doc2path(docname))
        source = [path.read_text("utf-8")]
        app.emit("source-read", docname, source)
        reader = create_nb_reader(
            str(path), env.myst_config, env.mystnb_config, *source
        )
        if reader:
            notebook = reader.read(source[0])
            try:
                cache.match_cache_notebook(notebook)
            except KeyError:
                notebooks[path] = notebook
    return notebooks


def execute_page(
    path: Path, notebook: Any, config: Any, cancel_event: Event
) -> CacheBundleIn:
    """Execute `notebook` in a new kernel, checking `cancel_event` before each cell."""

    def raise_if_cancelled(**_: Any) -> None:
        if cancel_event.is_set():
            raise CancelledError

    notebook.cells.insert(0, new_code_cell(AUDIT_CELL))
    notebook.cells.append(new_code_cell(REPORT_CELL))
    result = single_nb_execution(
        notebook,
        cwd=str(path.parent),
        timeout=config.nb_execution_timeout,
        allow_errors=False,
        on_cell_start=raise_if_cancelled,
    )
    if result.err:
        raise ExtensionError(f"execution of {path} failed: {result.err}")
    _, *notebook.cells, report_cell = notebook.cells
    names = json.loads("".join(output.text for output in report_cell.outputs))
    paths = {GLOBAL_DEPENDENCY, *(os.path.realpath(path.parent / n) for n in names)}
    hashes = {name: h for name, h in config.package_hashes.items() if name in paths}
    data = {"execution_seconds": result.time, "dependencies": hashes}
    return CacheBundleIn(notebook, str(path), data=data)


def estimate_cost(path: Path) -> tuple[bool, int]:
    """Return a sort key for a page's run time: whether it trains, then its length."""
    text = path.read_text("utf-8")
    return ".train(" in text, len(text)


def execute_stale_pages(app: Any, env: Any, docnames: list[str]) -> None:
    cache = get_cache(app.config.nb_execution_cache_path)
    notebooks = find_stale_pages(app, docnames, cache)
    if not notebooks:
        return
    core_count = os.cpu_count() or 1
    kernel_count = min(core_count, len(notebooks), MAX_KERNELS)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", str(core_count // kernel_count))
    pool, cancel_event = ThreadPoolExecutor(kernel_count), Event()
    try:
        futures = [  # slowest first, to balance the load
            pool.submit(execute_page, path, notebooks[path], app.config, cancel_event)
            for path in sorted(notebooks, key=estimate_cost, reverse=True)
        ]
        for future in as_completed(futures):
            bundle = future.result()
            cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)
            seconds = bundle.data["execution_seconds"]
            getLogger(__name__).info(f"ran {Path(bundle.uri).name} in {seconds:.0f} s")
    finally:  # after an error or Ctrl+C, each thread must shut down its own kernel
        cancel_event.set()
        pool.shutdown(cancel_futures=True)


def setup(app: Any) -> dict[str, bool]:
    app.add_config_value("package_hashes", {}, "env")  # a change rereads every page
    app.connect("config-inited", configure_execution)
    app.connect("env-before-read-docs", execute_stale_pages)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
