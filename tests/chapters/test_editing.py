"""Static checks that a reader can rerun any cell and edit any printed algorithm.

tests/environments/test_notebooks.py performs the reruns and the edits in a kernel.
"""

import ast
import symtable
from collections import Counter

import pytest

from tests.support.chapter import CHAPTER_NAMES, Chapter, get_cell_names
from tests.support.edits import EDITS


def test_every_printed_algorithm_has_an_edit():
    printed_names = {
        (chapter, name)
        for chapter in CHAPTER_NAMES
        for cell in Chapter(chapter).cells
        if "source" in cell.metadata
        for name in get_cell_names(cell)
    }
    edited_names = {(chapter, edit[0]) for chapter in EDITS for edit in EDITS[chapter]}
    assert printed_names and edited_names == printed_names


@pytest.mark.parametrize("name", EDITS)
def test_edits_apply_and_target_a_later_deterministic_cell(name):
    chapter = Chapter(name)
    for definition, old, _, cell_names in EDITS[name]:
        assert old in chapter.get_source(definition), (definition, old)
        target_index = chapter.index(cell_names.split()[-1])
        assert target_index > chapter.index(definition)
        assert "timing" not in chapter.cells[target_index].metadata.get("tags", [])


def test_chapter_3_evaluates_the_edited_model():
    chapter = Chapter("03-softmax").run_definitions()
    chapter.run("data", "parameters", "symbols")
    source = chapter.get_source("scores")
    chapter.execute(source.replace("T.dot(x, W)", "T.dot(1 - x, W)"))
    _, (W, b), measure = chapter["fit"](chapter["train"], 0.02, 0, 2, 100, every=500)
    X, y = chapter["test"]
    error = (((1 - X) @ W + b).argmax(axis=1) != y).mean()
    assert measure(X, y)[1] == pytest.approx(error, abs=2e-4) and error < 0.2


def find_global_names(source):
    """Return the globals that a cell binds, that it reads, and that its functions read."""
    module_scope = symtable.symtable(source, "cell", "exec")
    immediate_reads, deferred_reads = set(), set()
    scopes = [(module_scope, False)]
    for scope, is_deferred in scopes:
        (deferred_reads if is_deferred else immediate_reads).update(
            symbol.get_name()
            for symbol in scope.get_symbols()
            if symbol.is_referenced() and symbol.is_global()
        )
        scopes += [
            (child, is_deferred or not child.get_name().endswith(("comp", "genexpr")))
            for child in scope.get_children()
        ]
    loops = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.comprehension)]
    targets = {
        n.id for loop in loops for n in ast.walk(loop.target) if hasattr(n, "id")
    }
    bindings = {
        symbol.get_name()
        for symbol in module_scope.get_symbols()
        if symbol.is_assigned() or symbol.is_imported()
    }
    return bindings - targets, immediate_reads - targets, deferred_reads


@pytest.mark.parametrize("name", CHAPTER_NAMES)
def test_a_global_shared_between_cells_is_bound_once(name):
    """Otherwise a cell's result would depend on which other cell ran last."""
    binding_counts, shared_names = Counter(), set()
    for cell in Chapter(name).cells:
        bindings, immediate_reads, deferred_reads = find_global_names(cell.source)
        binding_counts.update(bindings)
        shared_names |= (immediate_reads - bindings) | deferred_reads
    assert {name for name in shared_names if binding_counts[name] > 1} == set()
