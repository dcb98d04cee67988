"""Serialisation of a model and its history.

A checkpoint is a pickle-free .npz archive of `format_version`, `param_0`, ... and `about`:
JSON with the activation, the output, the number of arrays, the history and optionally the
input statistics (`scale`). Format 2 adds a convolutional network's strides and side. Dense
models are saved in format 1, which every version can load.
"""

import json
import os
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.history import History
from helpers.input_statistics import InputStatistics
from helpers.model import Model

FORMAT_VERSION = 2
# The stored JSON key of each InputStatistics field.
SCALE_KEYS = {
    "background": "paper",
    "contrast": "ink",
    "max_magnitude": "furthest",
    "is_centred": "centred",
}


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model` to exactly `path`, atomically: a failure preserves any existing file."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be a Model, got {type(model).__name__}")
    _check_finite(model.params)
    fields = asdict(model.scale) if model.scale else {}
    metadata = {
        "activation": model.activation,
        "output": model.output,
        "arrays": len(model.params),
        "history": asdict(model.history),
        "scale": {SCALE_KEYS[name]: value for name, value in fields.items()} or None,
    }
    if model.strides:
        metadata |= {"strides": model.strides, "side": model.side}
    arrays: dict[str, Any] = {
        "format_version": 2 if model.strides else 1,
        "about": json.dumps(metadata, default=lambda scalar: scalar.item()).encode(),
        **{f"param_{i}": p for i, p in enumerate(model.params)},
    }
    target = Path(path).expanduser().resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".saving-") as directory:
            temporary_path = Path(directory, "checkpoint")
            with temporary_path.open("wb") as file:
                np.savez(file, **arrays)
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target)  # atomic within one file system
    except OSError as error:  # report the caller's path instead of the temporary one
        message = f"cannot write checkpoint: {error.strerror or error}"
        raise OSError(error.errno, message, str(target)) from None


def load(path: str | os.PathLike[str]) -> Model:
    """Read a checkpoint. Raise ValueError if it is corrupt or of a newer format."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                version = int(archive["format_version"])
                if version <= FORMAT_VERSION:
                    return _read_model(archive)
        except (
            Exception
        ) as error:  # zipfile, zlib, json and NumPy raise different types
            raise ValueError(
                f"{path} is corrupt or is not a checkpoint: {error}; "
                "pass a complete file written by checkpoint.save"
            ) from error
    raise ValueError(
        f"{path} must have format_version <= {FORMAT_VERSION}, got {version}; "
        "upgrade reading-digits"
    )


def _check_finite(params: list[NDArray]) -> None:
    for index, p in enumerate(params):
        if not np.isfinite(p).all():
            raise ValueError(
                f"model.params[{index}] must be finite, got NaN or infinity"
            )


def _read_model(archive: Any) -> Model:
    metadata = json.loads(archive["about"].item())
    params = [archive[f"param_{i}"] for i in range(metadata["arrays"])]
    _check_finite(params)
    scale = metadata.get("scale")
    return Model(
        params,
        metadata["activation"],
        metadata["output"],
        History(**metadata["history"]),
        scale and InputStatistics(**{f: scale[key] for f, key in SCALE_KEYS.items()}),
        tuple(metadata.get("strides", ())),
        metadata.get("side"),
    )
