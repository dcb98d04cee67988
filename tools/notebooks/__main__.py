"""`python -m tools.notebooks [chapter.md ...]`: generate book/*.ipynb from book/*.md."""

import sys
from pathlib import Path

from tools.notebooks.generation import list_pages, regenerate_page

for page in [*map(Path, sys.argv[1:])] or list_pages():
    regenerate_page(page)
