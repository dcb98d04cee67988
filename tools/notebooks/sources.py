"""Fill a chapter's `:source:` cells with definitions from the package.

    ```{code-cell} ipython3
    :source: units.sigmoid units.softplus
    ```

The copy is verbatim, except that type annotations and decorators are removed.
"""

import ast
import re
import textwrap

from tools import PACKAGE

SOURCE_CELL = re.compile(
    r"^(?P<header>```\{code-cell\}.*\n(?::.*\n)*?:source: (?P<names>.+)\n(?::.*\n)*)"
    r"(?P<code>(?s:.*?))^```$",
    re.M,
)


def fill_source_cells(text: str) -> str:
    """Return a chapter's `text` with every `:source:` cell updated from the package."""

    def fill_cell(cell: re.Match[str]) -> str:
        code = "\n\n\n".join(map(get_definition, cell["names"].split()))
        return f"{cell['header']}\n{code}\n```"

    return SOURCE_CELL.sub(fill_cell, text)


def get_source_cells(text: str) -> list[str]:
    """Return the current code of each `:source:` cell in a chapter's `text`."""
    return [cell["code"].strip() for cell in SOURCE_CELL.finditer(text)]


def get_definition(qualified_name: str) -> str:
    """Return the source of a function, class or constant, such as `units.sigmoid`."""
    *module, name = qualified_name.split(".")
    text = PACKAGE.joinpath(*module).with_suffix(".py").read_text("utf-8")
    lines = text.splitlines()
    for node in ast.parse(text).body:
        code = "\n".join(lines[node.lineno - 1 : node.end_lineno])
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return _format_function(node, lines)
        if isinstance(node, ast.ClassDef) and node.name == name:
            return _format_class(node, lines)
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return code
        if isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == name:
            return _strip_variable_annotations(code, node)
    raise ValueError(
        f":source: must name a top-level definition in helpers.{'.'.join(module)}, "
        f"got {name!r}"
    )


def _format_class(node: ast.ClassDef, lines: list[str]) -> str:
    output_lines = lines[: node.end_lineno]
    for method in reversed(node.body):
        if isinstance(method, ast.FunctionDef):
            code = _format_function(method, lines)
            output_lines[method.lineno - 1 : method.end_lineno] = [code]
    return "\n".join(output_lines[node.lineno - 1 :])


def _format_function(node: ast.FunctionDef, lines: list[str]) -> str:
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = ast.unparse(node.args).replace("'", '"')
    signature = f"{' ' * node.col_offset}def {node.name}({arguments}):"
    if len(signature) > 82:
        arguments = textwrap.indent(textwrap.fill(arguments, 76), "    ")
        signature = f"def {node.name}(\n{arguments}\n):"
    body = "\n".join(lines[node.body[0].lineno - 1 : node.end_lineno])
    return f"{signature}\n{_strip_variable_annotations(body, node)}"


def _strip_variable_annotations(code: str, node: ast.AST) -> str:
    for descendant in ast.walk(node):
        if isinstance(descendant, ast.AnnAssign):
            code = code.replace(f": {ast.unparse(descendant.annotation)} =", " =", 1)
    return code
