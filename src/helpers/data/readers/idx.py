"""The IDX format, in which MNIST is published."""

from math import prod
from typing import IO

import numpy as np
from numpy.typing import NDArray

from helpers.data.readers.streams import check_size, read_exactly


def parse_idx(raw: bytes) -> NDArray:
    """Parse the bytes of an IDX file into a uint8 array."""
    ndim = raw[3]  # the header is 0, 0, a type code and the number of dimensions
    shape = np.frombuffer(raw, ">u4", count=ndim, offset=4)  # big-endian sizes
    return np.frombuffer(raw, np.uint8, offset=4 + 4 * ndim).reshape(shape)


def read_idx(file: IO[bytes]) -> NDArray:
    """Read an untrusted IDX file, validating its header first."""
    _, _, type_code, ndim = read_exactly(file, 4)
    if type_code != 8:
        raise ValueError(f"IDX type code must be 8, got {type_code}; save as uint8")
    shape = np.frombuffer(read_exactly(file, 4 * ndim), ">u4").tolist()
    check_size(shape)
    body = read_exactly(file, prod(shape), expect_eof=True)
    return np.frombuffer(body, np.uint8).reshape(shape)
