"""Bundled MNIST, the 20x20 dataset, and readers for data files and photos."""

from importlib import import_module
from typing import Any

from helpers.data.datasets import load_mnist, load_small, mnist_bytes, shrink
from helpers.data.digits import Digits, squares
from helpers.data.photos.centring import centre_by_mass, fit_in_box
from helpers.data.readers.dispatch import read

# Attribute -> module in data.photos. These need Pillow and SciPy, so they load lazily.
LAZY_ATTRIBUTES = {
    "digit_from_image": "pipeline",
    "digits_from_image": "pipeline",
    "find_digits": "pipeline",
    "Page": "pipeline",
    "stages": "pipeline",
    "STYLES": "synthesis",
    "dress": "synthesis",
    "dress_page": "synthesis",
}

__all__ = [
    "Digits",
    "load_mnist",
    "load_small",
    "mnist_bytes",
    "read",
    "shrink",
    "squares",
    "centre_by_mass",
    "fit_in_box",
    *LAZY_ATTRIBUTES,
]


def __getattr__(name: str) -> Any:
    if name not in LAZY_ATTRIBUTES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.photos.{LAZY_ATTRIBUTES[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return __all__
