"""Back up edited notebooks to work/.

A generated notebook stores a fingerprint of its cells. It can be overwritten only while
the cells still match it. `make clean` runs this module without a virtual environment,
so it may import the standard library only.
"""

import json
import shutil
from collections.abc import Iterator
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from tools import ROOT, SITE

WORK_DIRECTORY = ROOT / "work"
FINGERPRINT_KEY = "reading_digits_fingerprint"  # in a notebook's metadata
# The notebooks of version 0.1 do not store their fingerprints.
LEGACY_FINGERPRINTS = [
    "8aa28f307d31911d",
    "3440b9f297b29122",
    "57067b6a08242fb3",
    "add61bd3890f5451",
    "337d4dbff4483dbf",
    "7f3706540611fa21",
    "6b2daea16bab03e1",
    "520b0c1e7dc1391e",
    "31de79b1bacec487",
    "7c6a24a755a0102f",
    "c76cc70a48fd4eb2",
    "c7a6b8a229957e96",
    "372b4c8b4c3d9648",
    "4b320e134447fa79",
    "ae5f360770b6dde6",
]


def compute_fingerprint(notebook: Any) -> str:
    """Hash the type and source of each non-empty cell. Outputs are ignored."""
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in notebook["cells"]]
    cells = [(cell_type, source) for cell_type, source in cells if source.strip()]
    return sha256(json.dumps(cells).encode()).hexdigest()[:16]


def read_fingerprints(path: Path) -> tuple[str, str | None]:
    """Return a notebook's current fingerprint and its original one (None if unknown)."""
    try:
        notebook = json.loads(path.read_bytes())
        fingerprint = compute_fingerprint(notebook)
        if fingerprint in LEGACY_FINGERPRINTS:
            return fingerprint, fingerprint
        return fingerprint, notebook["metadata"].get(FINGERPRINT_KEY)
    except (ValueError, LookupError, TypeError):  # a corrupt file may contain answers
        return sha256(path.read_bytes()).hexdigest(), None


def is_edited(path: Path) -> bool:
    """Return whether `path` exists and differs from the notebook that was generated."""
    return path.exists() and len(set(read_fingerprints(path))) > 1


def iter_numbered_paths(path: Path) -> Iterator[Path]:
    """Yield `path`, then its variants "name (2).suffix", "name (3).suffix", ..."""
    yield path
    yield from (path.with_stem(f"{path.stem} ({number})") for number in count(2))


def back_up_file(path: Path) -> None:
    """Copy `path` to work/ without overwriting an edited file."""
    WORK_DIRECTORY.mkdir(exist_ok=True)
    for target in iter_numbered_paths(WORK_DIRECTORY / path.name):
        if not is_edited(target):
            shutil.copy2(path, target)
        elif read_fingerprints(target)[0] != read_fingerprints(path)[0]:
            continue
        print(f"Backed up your edits to {path.name} as work/{target.name}")
        return


def back_up_if_edited(path: Path) -> None:
    """Copy the notebook at `path` to work/ if it has been edited."""
    if is_edited(path):
        back_up_file(path)


def back_up_site_notebooks(site: Path = SITE) -> None:
    """Back up any downloadable notebook that was edited in place in `site`."""
    for path in sorted(site.glob("notebooks/*.ipynb")):
        back_up_if_edited(path)


if __name__ == "__main__":
    back_up_site_notebooks()
