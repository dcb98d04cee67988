"""The code and data of *Reading Digits*.

Import submodules explicitly, as in ``from helpers import data, softmax``. They load
lazily, so ``import helpers`` alone imports no dependency.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name.isidentifier() and find_spec(f"helpers.{name}"):
        return import_module(f"helpers.{name}")
    raise AttributeError(f"module 'helpers' has no attribute {name!r}")
