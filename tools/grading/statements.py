"""Parse notebook cells, and select the statements that an answer depends on."""

import ast
import keyword
import re
import symtable
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tools.grading.worker import SYNTAX_ERROR_FUNCTION

# The code under %time, %%time and %%capture is run. Other magics and shell commands are not.
WRAPPER_MAGIC = re.compile(r"\A\s*%%(?:time|capture)\b.*|^([ \t]*)%time[ \t]+", re.M)
MAGIC_LINE = re.compile(r"([ \t]*)(?:[\w, ]+=\s*)?(?:[%!?]|[\w.]+\?+\s*$)")
STATEMENT_START = re.compile(r"[^\s#)\]}]")
MAX_SYNTAX_ERRORS = 100  # per cell
DEFINITION_TYPES = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Statement(NamedTuple):
    """A top-level statement, and the global names that it uses."""

    code: str
    read_names: frozenset[str] = frozenset()  # read when the statement runs
    deferred_names: frozenset[str] = frozenset()  # read when its functions are called
    bound_names: frozenset[str] = frozenset()  # "*" for a wildcard import
    mutated_names: frozenset[str] = (
        frozenset()
    )  # as in `W[0] = 1` or `rows.append(row)`
    is_overwrite: bool = False  # whether it unconditionally replaces earlier values
    is_import: bool = False


@cache
def parse_cell(source: str) -> list[Statement]:
    """Return the statements of a cell. A syntax error affects only its own statement."""
    lines = re.split(r"\r\n?|\n", WRAPPER_MAGIC.sub(lambda m: m[1] or "", source))
    if "".join(lines).lstrip().startswith("%%"):  # a cell magic: the body is not Python
        return []
    if first_line := next((line for line in lines if line.strip()), ""):
        indent = first_line.removesuffix(first_line.lstrip())  # IPython ignores it
        lines = [line.removeprefix(indent) for line in lines]
    for _ in range(MAX_SYNTAX_ERRORS):
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse("\n".join(lines)).body
                return [statement for node in body for statement in _analyse_node(node)]
        except SyntaxError as error:
            _replace_invalid_lines(lines, error)
        except (ValueError, RecursionError, MemoryError):  # null bytes or deep nesting
            break
    return []


def _replace_invalid_lines(lines: list[str], error: SyntaxError) -> None:
    """Replace a magic with `pass`, or an invalid statement with a stub, in place."""
    index = max(0, min(error.lineno or 1, len(lines)) - 1)
    if magic := MAGIC_LINE.match(lines[index]):
        lines[index] = f"{magic[1]}pass"
        return
    if empty_block := re.search(r"^expected an indented .* line (\d+)", error.msg):
        index = int(empty_block[1]) - 1
    starts = [i for i, line in enumerate(lines) if STATEMENT_START.match(line)]
    start = max((i for i in starts if i <= index), default=0)
    end = min((i for i in starts if i > index), default=len(lines))
    message = f"{error.msg}, at `{lines[index].strip()}`"
    lines[start:end] = [_create_error_stub(lines[start], message)]


def _create_error_stub(code: str, message: str) -> str:
    """Return an assignment that raises SyntaxError, to the name that `code` would bind."""
    match = re.match(r"def\s+(\w+)|(\w+)\s*=", code)
    name = match and (match[1] or match[2])
    if not name or not name.isidentifier() or keyword.iskeyword(name):
        return ""
    return f"{name} = {SYNTAX_ERROR_FUNCTION}({message!r})"


def _analyse_node(node: ast.stmt) -> Iterator[Statement]:
    """Yield the statement for `node`, or one for each name if it is an import."""
    if isinstance(node, ast.Import | ast.ImportFrom):  # any one may be slow, or fail
        for alias in list(node.names):
            node.names = [alias]
            name = alias.asname or alias.name.partition(".")[0]
            yield Statement(
                ast.unparse(node),
                bound_names=frozenset([name]),
                is_overwrite="." not in alias.name and name != "*",
                is_import=True,
            )
        return
    code = ast.unparse(node)
    try:
        table = symtable.symtable(code, "cell", "exec")
    except SyntaxError as error:  # such as a duplicate parameter name
        yield from parse_cell(_create_error_stub(code, error.msg))
        return
    symbols = table.get_symbols()
    read_names = {s.get_name() for s in symbols if s.is_referenced()}
    bound_names = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    if isinstance(node, ast.Assign):  # exclude the variables of inlined comprehensions
        targets = (child for target in node.targets for child in ast.walk(target))
        bound_names &= {target.id for target in targets if isinstance(target, ast.Name)}
    elif isinstance(node, ast.AugAssign):
        read_names |= bound_names
    nested_names = frozenset(_find_global_names(table.get_children()))
    if not isinstance(node, DEFINITION_TYPES):
        read_names |= nested_names
    has_function = any(
        isinstance(child, ast.Lambda | DEFINITION_TYPES) for child in ast.walk(node)
    )
    yield Statement(
        code,
        read_names=frozenset(read_names),
        deferred_names=nested_names if has_function else frozenset(),
        bound_names=frozenset(bound_names),
        mutated_names=frozenset(_find_mutated_names(node)),
        is_overwrite=isinstance(node, ast.Assign | DEFINITION_TYPES),
    )


def _find_global_names(scopes: Sequence[symtable.SymbolTable]) -> Iterator[str]:
    for scope in scopes:
        yield from (s.get_name() for s in scope.get_symbols() if s.is_global())
        yield from _find_global_names(scope.get_children())


def _find_mutated_names(node: ast.AST) -> Iterator[str]:
    """Yield the targets of item and attribute assignments, and of bare method calls."""
    if isinstance(node, DEFINITION_TYPES):
        return
    target: ast.AST | None = None
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func if isinstance(node.value.func, ast.Attribute) else None
    elif isinstance(node, ast.Attribute | ast.Subscript):
        target = node if isinstance(node.ctx, ast.Store) else None
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    if isinstance(target, ast.Name):
        yield target.id
    for child in ast.iter_child_nodes(node):
        yield from _find_mutated_names(child)


def select_dependencies(
    statements: Sequence[Statement], names: frozenset[str], index: int
) -> list[str]:
    """Return the code that computes the values of `names` before `statements[index]`.

    A name that is unbound at that point is looked up in the later statements.
    """
    selected_indices: set[int] = set()
    visited: set[tuple[str, int]] = set()
    stack = [(name, index) for name in names]
    while stack:
        if (reference := stack.pop()) in visited:
            continue
        visited.add(reference)
        name, end = reference
        writers = _find_writers(statements, name, end)
        for i in writers or _find_writers(statements, name, len(statements)):
            selected_indices.add(i)
            stack += [(dependency, i) for dependency in statements[i].read_names]
            stack += [(dependency, end) for dependency in statements[i].deferred_names]
    return [
        statement.code
        for i, statement in enumerate(statements)
        if i in selected_indices or "*" in statement.bound_names
    ]


def _find_writers(statements: Sequence[Statement], name: str, end: int) -> list[int]:
    """Return the indices of the last binding of `name` before `end`, and of later writes."""
    writers = []
    for i in reversed(range(end)):
        if name in statements[i].bound_names or name in statements[i].mutated_names:
            writers.append(i)
            if name in statements[i].bound_names and statements[i].is_overwrite:
                break
    bindings = [i for i in writers if name in statements[i].bound_names]
    if any(statements[i].is_import for i in bindings):
        # A call such as `plots.show(...)` does not mutate its module.
        return [i for i in writers if i in bindings or statements[i].is_overwrite]
    return writers if bindings else []
