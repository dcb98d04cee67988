"""The directory in which the build and the tests cache trained models."""

from hashlib import sha256
from pathlib import Path

import numpy as np

from helpers.model_cache import CACHE_DIRECTORY_VARIABLE
from tools import PACKAGE, ROOT


def get_cache_environment(build_directory: Path = ROOT / "_build") -> dict[str, str]:
    """Return the environment variable that enables `helpers.model_cache`.

    The directory is named by a hash of the training code and of NumPy's version.
    """
    sources = sorted([*PACKAGE.glob("*.py"), PACKAGE / "data" / "digits.py"])
    code = b"".join(map(Path.read_bytes, sources))
    digest = sha256(code + np.__version__.encode()).hexdigest()[:12]
    directory = build_directory / ".model_cache" / digest
    directory.mkdir(parents=True, exist_ok=True)
    return {CACHE_DIRECTORY_VARIABLE: str(directory)}
