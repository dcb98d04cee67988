"""Pickles and .npy files, read with a restricted unpickler.

No global that a pickle names is imported. NumPy's array constructors are replaced by
stubs that validate their input, and any other global is rejected.
"""

import pickle
from math import prod
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from helpers.data.readers import streams
from helpers.data.readers.labels import normalise_label
from helpers.data.readers.records import RawDataset, ReadOptions
from helpers.data.readers.selection import SPLIT_TOKENS, select_images, select_labels


def read_pickle(file: IO[bytes], options: ReadOptions) -> RawDataset:
    """Read a pickled array, or tuples or dictionaries of arrays."""
    arrays = _collect_arrays(_unpickle(file), [])
    name = select_images(arrays, options)
    label_name = select_labels(name, arrays, options.labels)
    return RawDataset(arrays[name], arrays[label_name] if label_name else None, name)


def read_npy(file: IO[bytes]) -> NDArray:
    """Read an .npy file. Unlike np.load, enforce the size limits and restrict pickles."""
    if npy.read_magic(file) == (1, 0):
        shape, is_fortran, dtype = npy.read_array_header_1_0(file)
    else:
        shape, is_fortran, dtype = npy.read_array_header_2_0(file)
    streams.check_size(shape, dtype.itemsize)
    if dtype.hasobject:
        return _unpickle(file).array
    body = streams.read_exactly(file, prod(shape) * dtype.itemsize, expect_eof=True)
    return np.frombuffer(body, dtype).reshape(shape, order="F" if is_fortran else "C")


def _unpickle(file: IO[bytes]) -> Any:
    def read_bytes(size: int) -> bytearray | bytes:
        buffer = streams.read_exactly(file, size)
        return buffer if size > 1 << 20 else bytes(buffer)  # avoid copying a large one

    def read_line() -> bytes:
        line = file.readline(streams.MAX_BYTES)
        return line if line.endswith(b"\n") else line + read_bytes(1)  # raises at EOF

    bounded_file: Any = SimpleNamespace(read=read_bytes, readline=read_line)
    value = _RestrictedUnpickler(bounded_file, encoding="bytes").load()
    file.read(1)  # gzip verifies its checksum at EOF
    return value


def _collect_arrays(value: Any, path: list[str]) -> dict[str, NDArray]:
    """Return the arrays up to two levels deep, keyed like "x_test" or "train/labels"."""
    match value:
        case _ArrayStub():
            return {"/".join(path) or "array": value.array}
        case [*_] if path and _are_scalars(value):
            return {"/".join(path): np.array(value, object)}
        case (_ArrayStub(), _):
            value = {"images": value[0], "labels": value[1]}
        case ([*_], _):
            value = {"train": value[0], "test": value[1]}
        case [*_]:
            has_splits = len(value) == 3 and not isinstance(value[0], _ArrayStub)
            keys = SPLIT_TOKENS if has_splits else range(len(value))
            value = dict(zip(keys, value, strict=True))
    arrays: dict[str, NDArray] = {}
    is_small_dict = isinstance(value, dict) and len(value) < 100 and _are_scalars(value)
    if is_small_dict and len(path) < 2:
        for key, item in value.items():
            arrays |= _collect_arrays(item, [*path, normalise_label(key)])
    if path and not arrays and isinstance(value, list | tuple | dict):
        return {"/".join(path): np.empty(0)}  # unsupported, but may be the labels
    return arrays


def _are_scalars(items: Any) -> bool:
    return all(isinstance(item, int | float | str | bytes) for item in items)


class _DtypeStub:
    """Replacement for numpy.dtype that accepts numeric, string and object types."""

    def __init__(self, type_code: str | bytes, *flags: object) -> None:
        type_code = normalise_label(type_code)
        self.dtype = np.dtype("O" if type_code[0] == "O" else type_code)
        if self.dtype.kind not in "biufUSO":
            raise ValueError(f"array dtype must be real or string, got {self.dtype}")

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] in (">", b">") else "<")


class _ArrayStub:
    """Replacement for numpy.ndarray, which a pickle may create empty and then fill."""

    def __init__(self, *args: Any) -> None:
        self.array: NDArray = np.empty(0)
        if len(args) > 3:  # protocol 5 passes the data to the constructor
            buffer, dtype_stub, shape, order, *axes = args
            self.__setstate__((shape, dtype_stub, order == "F", buffer))
            self.array = self.array.transpose(*axes) if any(axes) else self.array

    def __setstate__(self, state: tuple) -> None:
        shape, dtype_stub, is_fortran, buffer = state[-4:]
        streams.check_size(shape, dtype_stub.dtype.itemsize)
        if not dtype_stub.dtype.hasobject:
            values = np.frombuffer(buffer, dtype_stub.dtype)
            self.array = values.reshape(shape, order="F" if is_fortran else "C")
        elif _are_scalars(buffer):
            self.array = np.array(buffer, object).reshape(shape)
        else:
            types = {type(item).__name__ for item in buffer}
            raise ValueError(f"object array must hold numbers or strings, got {types}")


class _RestrictedUnpickler(pickle._Unpickler):
    """The pure-Python unpickler: the C one allocates any size that a file declares."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_unframer":  # Python 3.15's chunked reads bypass the size check
            value._chunked_file_read = value.file_read
        super().__setattr__(name, value)

    def find_class(self, module: str, name: str) -> Any:
        match module.replace("._core", ".core"), name:
            case ("numpy.core.multiarray", "_reconstruct") | ("numpy", "ndarray"):
                return _ArrayStub
            case "numpy.core.numeric", "_frombuffer":
                return _ArrayStub
            case "numpy.core.multiarray", "scalar":
                return lambda stub, buffer: np.frombuffer(buffer, stub.dtype).item()
            case "numpy", "dtype":
                return _DtypeStub
            case "_codecs", "encode":  # how protocols 0 to 2 store bytes
                return lambda string, encoding: str.encode(string, "latin-1")
            case "sklearn.utils._bunch", "Bunch":  # the result of fetch_openml
                return type("Bunch", (dict,), {})
        raise ValueError(
            f"pickle global {module}.{name} is not allowed because it could execute code; "
            "save plain NumPy arrays, as returned by fetch_openml(..., as_frame=False)"
        )

    def load_bytearray8(self: Any) -> None:
        self.append(self.read(int.from_bytes(self.read(8), "little")))

    dispatch = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: load_bytearray8}
