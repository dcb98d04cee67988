"""The repository's structure: the direction of imports, and commands that can be pasted."""

import ast
import re
from graphlib import TopologicalSorter

import pytest

from tools import ROOT

# A layer imports only its own modules and those of lower layers.
LAYERS = {"require": 0, "data": 1, "plots": 3, "widgets": 4, "exercises": 4}
MATHEMATICS_LAYER = 2


@pytest.fixture(scope="module")
def import_graph():
    """The modules of this repository that each one imports, inside functions too."""
    paths = {
        re.sub(
            r"^src\.|(\.__init__)?\.py$", "", ".".join(path.relative_to(ROOT).parts)
        ): path
        for directory in ["src", "tools", "web/python", "benchmarks", "tests"]
        for path in (ROOT / directory).rglob("*.py")
    }
    graph = {}
    for module, path in paths.items():
        imports = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imports |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                imports |= {name if name in paths else node.module for name in names}
        graph[module] = imports & paths.keys()
    return graph


def find_imports(graph, importer_pattern, imported_pattern):
    return [
        (importer, imported)
        for importer in graph
        for imported in graph[importer]
        if re.match(importer_pattern, importer) and re.match(imported_pattern, imported)
    ]


def test_imports_have_no_cycle(import_graph):
    order = list(TopologicalSorter(import_graph).static_order())  # or CycleError
    assert order.index("helpers.model") < order.index("helpers.network")


def test_package_layers_import_only_downwards(import_graph):
    def get_layer(module):
        return LAYERS.get(module.split(".")[1], MATHEMATICS_LAYER)

    imports = find_imports(import_graph, r"helpers\.", r"helpers\.")
    assert imports and [(a, b) for a, b in imports if get_layer(a) < get_layer(b)] == []


def test_tests_share_code_only_through_support(import_graph):
    assert find_imports(import_graph, "tests", r"tests\.support")
    assert find_imports(import_graph, "tests", r"benchmarks|tests\.(?!support)") == []
    assert find_imports(import_graph, "helpers|tools|web", "tests|benchmarks") == []


def test_shell_commands_have_no_comments():
    """An interactive zsh, the default on macOS, passes `# ...` as arguments."""
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("book/*.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    blocks = re.findall(r"^```(?:bash|sh|shell)\n(.*?)^```", text, re.M | re.S)
    assert blocks and [block for block in blocks if re.search(r"(^|\s)#", block)] == []
