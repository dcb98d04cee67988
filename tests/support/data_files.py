"""Encoders for small data files in every format, and assertions about `data.read`."""

import io
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from helpers import data
from helpers.data.readers.idx import parse_idx

PIXEL_NAMES = [f"pixel{i}" for i in range(784)]


def load_sample(m=30):
    """Return MNIST's first m images, read-only uint8 (m, 28, 28), and their labels."""
    names = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
    return tuple(parse_idx(data.mnist_bytes(name))[:m] for name in names)


def write_files(path, content):
    """Write bytes as a file, or a dictionary of them as a directory. Return `path`."""
    if isinstance(content, dict):
        for name, child_content in content.items():
            write_files(path / name, child_content)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def assert_digits_equal(digits, images, labels, scale=255):
    assert digits.images.dtype == np.float32 and digits.images.flags.c_contiguous
    assert digits.images.flags.writeable
    expected_images = images.reshape(len(images), -1) / scale
    np.testing.assert_allclose(digits.images, expected_images, 1e-6)
    if labels is None:
        assert digits.labels is None
    else:
        assert digits.labels.dtype == np.int64 and digits.labels.flags.writeable
        np.testing.assert_array_equal(digits.labels, labels)


def assert_rejected(path, message, split="train", invalid_file=None, **options):
    """Assert that the error names `path` and has `message`, and that memory stays low."""
    tracemalloc.start()
    try:
        with pytest.raises(ValueError) as error:
            data.read(path, split, **options)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    prefix, _, detail = str(error.value).partition(": ")
    assert prefix == f"Cannot read {path}" and message in detail, detail
    assert invalid_file is None or f"{invalid_file.name}: " in detail
    assert peak_bytes < 20e6


def encode_idx(array, shape=None):
    shape = shape or array.shape
    return struct.pack(f">xxBB{len(shape)}I", 8, len(shape), *shape) + array.tobytes()


def encode_idx_pair(x, y, prefix="train"):
    return {
        f"{prefix}-images-idx3-ubyte": encode_idx(x),
        f"{prefix}-labels-idx1-ubyte": encode_idx(y),
    }


def encode_npz(save=np.savez_compressed, **arrays):
    save(file := io.BytesIO(), **arrays)
    return file.getvalue()


def encode_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def encode_npy_header(shape):
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def encode_zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def format_csv(*columns, header=None, sep=",", format_cell=str):
    arrays = [np.asarray(column, object).reshape(len(column), -1) for column in columns]
    lines = [sep.join(map(str, header))] if header else []
    lines += [sep.join(map(format_cell, row)) for row in np.hstack(arrays)]
    return "\n".join(lines) + "\n"


def encode_csv(*columns, header=None):
    return format_csv(*columns, header=header).rstrip().encode()


def encode_image(pixels, image_format="PNG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), image_format)
    return file.getvalue()


def encode_image_directory(x, y, prefix="", image_format="PNG"):
    """Return image files under names like 7/012.png."""
    return {
        f"{prefix}{label}/{i:03}.{image_format.lower()}": encode_image(
            image, image_format
        )
        for i, (image, label) in enumerate(zip(x, y, strict=True))
    }


def encode_mat(compress=True, **variables):
    savemat(file := io.BytesIO(), variables, do_compression=compress)
    return file.getvalue()


def encode_python2_array(array):
    """Return the pickle opcodes that NumPy wrote on Python 2, with the data as a `str`."""
    shape = b"".join(b"J" + struct.pack("<i", n) for n in array.shape)
    return (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01(%btcnumpy\ndtype\nU\x02%bK\x00K\x01\x87R"
        b"(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T%b%btb"
    ) % (
        shape,
        array.dtype.str[1:].encode(),
        struct.pack("<i", array.nbytes),
        array.tobytes(),
    )


def encode_python2_pickle(splits):
    pairs = (b"".join(map(encode_python2_array, pair)) + b"\x86" for pair in splits)
    return b"\x80\x02" + b"".join(pairs) + b"\x87."


# Each encodes uint8 images (m, side, side) and their labels as a file or a directory.
ENCODERS = {
    "idx": encode_idx_pair,
    "zip of idx": lambda x, y: encode_zip(encode_idx_pair(x, y)),
    "pickle": lambda x, y: pickle.dumps({"images": x, "labels": y}),
    "python 2 pickle": lambda x, y: encode_python2_pickle([(x, y)] * 3),
    "npz": lambda x, y: encode_npz(x_train=x, y_train=y),
    "npy": lambda x, y: {"x.npy": encode_npy(x), "y.npy": encode_npy(y)},
    "mat": lambda x, y: encode_mat(X=x, y=y),
    "uncompressed mat": lambda x, y: encode_mat(False, X=x, y=y),
    "csv": lambda x, y: encode_csv(y, x),
    "csv, label last": lambda x, y: encode_csv(x, y),
    "csv with header": lambda x, y: encode_csv(y, x, header=["y", *range(x[0].size)]),
    "zip of csv": lambda x, y: encode_zip({"train.csv": encode_csv(y, x)}),
    "images": encode_image_directory,
    "zip of images": lambda x, y: encode_zip(encode_image_directory(x, y)),
}
