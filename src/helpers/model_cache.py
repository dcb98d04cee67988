"""Opt-in disk cache of trained models, shared by the book's build and its tests."""

import os
import pickle
from collections.abc import Callable
from functools import wraps
from hashlib import sha256
from pathlib import Path
from typing import ParamSpec

from helpers import checkpoint
from helpers.model import Model

CACHE_DIRECTORY_VARIABLE = "READING_DIGITS_MODEL_CACHE"

P = ParamSpec("P")


def cache_model(train: Callable[P, Model]) -> Callable[P, Model]:
    """Memoise a trainer on disk if READING_DIGITS_MODEL_CACHE names a directory.

    The key is the trainer and its arguments, so use a new directory after a change to
    the package's source code or to NumPy.
    """

    @wraps(train)
    def train_or_load(*args: P.args, **kwargs: P.kwargs) -> Model:
        directory = os.environ.get(CACHE_DIRECTORY_VARIABLE)
        if not directory or any(map(callable, kwargs.values())):  # has no stable key
            return train(*args, **kwargs)
        key = train.__module__, args, sorted(kwargs.items())
        path = Path(directory, sha256(pickle.dumps(key, protocol=4)).hexdigest())
        if not path.exists():
            checkpoint.save(train(*args, **kwargs), path)
        return checkpoint.load(path)

    return train_or_load
