"""Format detection, size limits and error context for binary streams."""

import gzip
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import IO, Any

MAX_IMAGES = 4_000_000
MAX_BYTES = 4_000_000_000  # per array or zip archive, uncompressed

SIGNATURES = {
    "idx": rb"\0\0[\x08-\x0e]",
    "pickle": rb"\x80[\x02-\x05]|\(*(cnumpy|[\]}]q\0|[dl]p0\n)",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB 5.0 MAT-file",
}
UNSUPPORTED_SIGNATURES = {
    rb"\s*\Z": "an empty file; download it again",
    rb"\W*<(!|\?xml|html|head|body|meta|script|title)": "HTML; download the file again",
    rb"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
    rb"\x89PNG|\xff\xd8\xff": "an image file; use data.digit_from_image",
    rb"MATLAB 7.3|\x89HDF|# Created by Octave|Octave-1": (
        "HDF5 or Octave's native format; in MATLAB or Octave, save with -v7"
    ),
    rb"[^\0]*\0": "other binary data; convert it to one of those formats",
}
EXPECTED_FORMATS = "IDX, pickle, .npy, .npz, .mat, zip or UTF-8 CSV"

Opener = Callable[[], IO[bytes]]


@contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Re-raise any error caused by the data as a ValueError that starts with `prefix`."""
    try:
        yield
    except (FileNotFoundError, PermissionError, MemoryError):
        raise
    except ValueError as error:
        raise ValueError(f"{prefix}: {error}") from error.__cause__
    except Exception as error:  # gzip, zipfile, pickle and SciPy raise many types
        message = f"truncated or corrupt file ({error!r}); download it again"
        raise ValueError(f"{prefix}: {message}") from error


@contextmanager
def open_data_file(opener: Opener) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield the format of a file, detected by signature, and its decompressed stream."""
    with opener() as raw_file:
        is_gzipped = raw_file.read(2) == b"\x1f\x8b"
        raw_file.seek(0)
        file: Any = gzip.GzipFile(fileobj=raw_file) if is_gzipped else raw_file
        file_format = _detect_format(file.read(4096))
        file.seek(0)
        yield file_format, file


def _detect_format(prefix: bytes) -> str:
    for file_format, signature in SIGNATURES.items():
        if re.match(signature, prefix):
            return file_format
    for signature, description in UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, prefix, re.IGNORECASE):
            raise ValueError(f"expected {EXPECTED_FORMATS}, got {description}")
    return "csv"


def check_size(shape: Sequence[int] = (), itemsize: int = 1) -> None:
    """Reject an array that exceeds MAX_IMAGES along an axis, or MAX_BYTES in total."""
    if (count := max(shape, default=0)) > MAX_IMAGES:
        raise ValueError(f"{count:,} images exceed the limit of {MAX_IMAGES:,}")
    if (size := prod(map(int, shape)) * itemsize) > MAX_BYTES:
        raise ValueError(f"{size:,} bytes exceed the limit of {MAX_BYTES:,}")


def read_exactly(file: IO[bytes], size: int, expect_eof: bool = False) -> bytearray:
    """Read `size` bytes in chunks, so that a corrupt `size` allocates no memory."""
    check_size(itemsize=size)
    buffer = bytearray()
    while chunk := file.read(min(size - len(buffer), 1 << 20)):
        buffer += chunk
    if (count := len(buffer)) < size:
        raise ValueError(f"truncated file: expected {size:,} bytes, read {count:,}")
    if expect_eof and file.read(1):
        raise ValueError(f"corrupt file: expected {size:,} bytes, found trailing data")
    return buffer
