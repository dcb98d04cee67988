"""Patterns that match the code cells in a chapter's MyST Markdown."""

import re

CODE_CELL = re.compile(
    r"^```\{code-cell\}.*\n(?P<options>(?::.*\n)*)(?P<code>(?s:.*?))^```$", re.M
)
# The last line of an exercise's cell: `check("name", function)`.
CHECK_CALL = re.compile(r'\n(?P<call>check\("(?P<name>\w+)", (?P<function>\w+)\))\s*\Z')
