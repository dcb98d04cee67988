"""Corrupt files in every format are rejected, or read as stored. None crashes."""

import gzip
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

from helpers import data
from tests.support.data_files import (
    ENCODERS,
    assert_digits_equal,
    assert_rejected,
    encode_mat,
    load_sample,
    write_files,
)

CHECKSUMMED_FORMATS = {"npz", "mat", "images", *(f for f in ENCODERS if "zip" in f)}
COMPRESSORS = {"none": bytes, "gzip": partial(gzip.compress, mtime=0)}


@pytest.fixture(scope="module")
def sample():
    """Three images, sorted by label as an image directory is."""
    x, y = load_sample(3)
    return x[np.argsort(y)], np.sort(y)


def corrupt_bytes(content, rng):
    """Truncate, or insert, delete or replace bytes, mostly in headers and trailers."""
    offsets = [rng.integers(300), -1 - rng.integers(150), rng.integers(9999)]
    offset = int(rng.choice(offsets)) % len(content)
    head, tail = content[:offset], content[offset:]
    noise = rng.bytes(int(rng.choice([1, 1, 4])))
    replacement = head + noise + tail[len(noise) :]
    mutations = [head, head + noise + tail, head + tail[1:], *[replacement] * 4]
    return mutations[rng.integers(len(mutations))]


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("file_format", "compression"),
    [(f, c) for f in ENCODERS for c in COMPRESSORS if (f, c) != ("images", "gzip")],
)
def test_read_rejects_or_confines_corruption(
    tmp_path, sample, file_format, compression
):
    content, rng = ENCODERS[file_format](*sample), np.random.default_rng(0)
    files = content if isinstance(content, dict) else {"": content}
    files = {name: COMPRESSORS[compression](files[name]) for name in files}
    expected = data.read(path := write_files(tmp_path / "a", files))
    assert_digits_equal(expected, *sample)

    rejected_count = 0
    for _ in range(80 if compression == "none" else 20):
        name = rng.choice([*files])
        write_files(path, files | {name: corrupt_bytes(files[name], rng)})
        try:
            actual = data.read(path)
        except ValueError as error:
            assert str(path) in str(error)
            rejected_count += 1
            continue
        assert actual.images.dtype == np.float32 and np.isfinite(actual.images).all()
        if file_format in CHECKSUMMED_FORMATS or compression == "gzip":
            assert_digits_equal(actual, *sample)
        else:  # a mutation of up to 4 bytes alters up to 4 pixels, and may drop rows
            differences = (actual.images[:, None] != expected.images).sum(axis=2)
            assert differences.min(axis=1).sum() <= 4
    assert rejected_count > 5


@pytest.mark.parametrize("file_format", ["idx", "pickle", "npy", "uncompressed mat"])
def test_read_returns_altered_pixel_without_checksum(tmp_path, sample, file_format):
    x, y = sample[0].copy(), sample[1]
    x[0, 0, 0] = 201
    content = ENCODERS[file_format](x, y)
    files = content if isinstance(content, dict) else {"": content}
    files = {
        n: files[n].replace(b"\xc9" + bytes(20), b"\x07" + bytes(20), 1) for n in files
    }
    x[0, 0, 0] = 7
    assert_digits_equal(data.read(write_files(tmp_path / "a", files)), x, y)


def test_read_rejects_invalid_mat_type_codes(tmp_path, sample):
    """SciPy's loadmat segfaults on most of these."""
    content = bytearray(encode_mat(False, X=sample[0]))
    offset = content.index(b"X\0\0\0") + 4
    assert content[offset] == 2  # miUINT8
    for content[offset] in 0, 8, 10, 11, *range(14, 256, 7):
        path = write_files(tmp_path / "a", bytes(content))
        assert_rejected(path, "got a corrupt or unsupported uint8 array")


@pytest.mark.parametrize("file_format", ["npz", "zip of images"])
def test_corrupt_zip_directory_never_hides_a_member(tmp_path, sample, file_format):
    x, y = (array[:2] for array in sample)
    intact = ENCODERS[file_format](x, y)
    assert_digits_equal(data.read(write_files(tmp_path / "a", intact)), x, y)
    for offset in range(intact.index(b"PK\1\2"), len(intact)):
        content = intact[:offset] + bytes([intact[offset] ^ 64]) + intact[offset + 1 :]
        with suppress(ValueError):
            assert_digits_equal(data.read(write_files(tmp_path / "a", content)), x, y)


@pytest.mark.parametrize("compress", [False, True])
def test_read_rejects_mat_variable_overlapping_the_next(tmp_path, sample, compress):
    content = bytearray(encode_mat(compress, X=sample[0], y=sample[1]))
    for size in len(content) - 136, len(content), 1 << 20:
        content[132:136] = size.to_bytes(4, "little")
        assert_rejected(write_files(tmp_path / "a", bytes(content)), "corrupt")
