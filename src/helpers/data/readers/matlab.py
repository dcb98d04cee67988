"""MATLAB files, such as ex3data1.mat from Andrew Ng's Machine Learning course."""

import zlib
from io import BytesIO
from typing import IO

import numpy as np
from numpy.typing import NDArray

from helpers.data.readers.image_validation import SIDEWAYS_HINT
from helpers.data.readers.records import RawDataset, ReadOptions
from helpers.data.readers.selection import select_images, select_labels
from helpers.data.readers.streams import check_size

NUMERIC_TYPE_CODES = (1, 2, 3, 4, 5, 6, 7, 9, 12, 13)
COMPRESSED_TYPE_CODE = 15


def read_mat(file: IO[bytes], options: ReadOptions) -> RawDataset:
    """Read the image variable and the label variable."""
    from scipy.io.matlab import varmats_from_mat

    variables = dict(varmats_from_mat(file))  # one in-memory file per variable
    X = _load_variable(variables[name := select_images(variables, options)])
    label_name = select_labels(name, variables, options.labels)
    y = _load_variable(variables[label_name]) if label_name else None
    # The course stores 20x20 images in column-major order, and the digit 0 as 10.
    if X.shape[1:] == (400,) and y is not None and y.min() >= 1 and y.max() == 10:
        y = y % 10 if options.classes == tuple("0123456789") else y
        return RawDataset(X, y, name, sideways=True)
    if X.ndim == 2 and options.sideways is None:
        raise ValueError(f"2-D {name!r} may hold column-major images; {SIDEWAYS_HINT}")
    return RawDataset(X, y, name)


def _load_variable(file: BytesIO) -> NDArray:
    """Load the only variable in `file`. SciPy segfaults on an invalid type code."""
    from scipy.io import loadmat, whosmat

    [(name, shape, matlab_class)] = whosmat(file)
    raw = file.getvalue()
    word_dtype, header = "<u4" if raw[126:128] == b"IM" else ">u4", raw[128:4224]
    decompressor = zlib.decompressobj()
    if np.frombuffer(header, word_dtype, 1) == COMPRESSED_TYPE_CODE:
        header = decompressor.decompress(raw[136:], 4096)
    words, index = np.frombuffer(header, word_dtype, len(header) // 4).tolist(), 6
    for _ in "shape", "name":  # skip these elements, whose tags are short or long
        index += 2 if words[index] >> 16 else 2 + (words[index + 1] + 7) // 8 * 2
    is_real = 6 <= words[4] & 0x8FF <= 15  # a numeric class without the complex flag
    if not is_real or words[index] & 0xFFFF not in NUMERIC_TYPE_CODES:
        raise ValueError(
            f"variable {name!r} must be a dense real array, got a corrupt or unsupported "
            f"{matlab_class} array; save it again as a numeric matrix"
        )
    size = 0 if words[index] >> 16 else words[index + 1]
    check_size(shape, 8 if matlab_class == "double" else 1)
    check_size(itemsize=size)
    decompressor.decompress(decompressor.unconsumed_tail, size + 16)
    if words[1] >= 4 * index + size + 8 or len(decompressor.unused_data) >= 8:
        raise ValueError(f"corrupt variable {name!r}: extends past its {size:,} bytes")
    try:
        return loadmat(file, spmatrix=False)[name]
    except ValueError as error:
        raise ValueError(f"truncated or corrupt variable {name!r} ({error})") from None
