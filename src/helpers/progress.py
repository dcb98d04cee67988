"""A progress bar for long runs, in a notebook or a terminal. TQDM_DISABLE=1 hides it."""

import sys
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any


def create_progress_bar(total: int | None, unit: str) -> AbstractContextManager[Any]:
    """Return a bar that is displayed after 2 seconds, and cleared on exit."""
    if "ipykernel" not in sys.modules and not sys.stdout.isatty():
        return nullcontext(SimpleNamespace(update=lambda: None))
    from tqdm import tqdm

    stream = sys.stdout  # notebooks render stderr in red
    return tqdm(
        desc="training", total=total, leave=False, file=stream, unit=f" {unit}", delay=2
    )
