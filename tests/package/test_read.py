"""`data.read` on IDX, pickle, NumPy and MATLAB files."""

import gzip
import os
import pickle
import struct
from importlib.resources import files

import numpy as np
import pytest
from scipy.sparse import csc_array
from sklearn.utils import Bunch

from helpers import data, logistic, network, softmax
from helpers.data.readers import streams
from tests.support.data_files import (
    assert_digits_equal,
    assert_rejected,
    encode_csv,
    encode_idx,
    encode_idx_pair,
    encode_mat,
    encode_npy,
    encode_npy_header,
    encode_npz,
    encode_python2_pickle,
    encode_zip,
    load_sample,
    write_files,
)


@pytest.fixture
def sample():
    return load_sample()


@pytest.fixture
def write_file(tmp_path):
    return lambda name, content: write_files(tmp_path / name, content)


# IDX


@pytest.mark.parametrize("separator", "-.")
@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_read_idx_file_or_directory_with_optional_gzip(
    write_file, sample, separator, suffix, compress
):
    x, y = sample
    for name, rows in ("train", slice(20)), ("t10k", slice(20, 30)):
        path = write_file(
            f"{name}-images{separator}idx3-ubyte{suffix}", compress(encode_idx(x[rows]))
        )
        write_file(
            f"{name}-labels{separator}idx1-ubyte{suffix}", compress(encode_idx(y[rows]))
        )
    assert_digits_equal(data.read(str(path.parent)), x[:20], y[:20])
    assert_digits_equal(data.read(path.parent, "test"), x[20:], y[20:])
    assert_digits_equal(data.read(path), x[20:], y[20:])
    assert_digits_equal(data.read(path, split="test"), x[20:], y[20:])
    assert_rejected(path.parent, "one of 'train', 'test', got 'valid'", "valid")
    assert_rejected(path, "split='valid' is not in the file", "valid")


def test_read_bundled_directory_equals_mnist(mnist):
    assert_digits_equal(
        data.read(files("helpers.data") / "mnist", "test"), *mnist[2], scale=1
    )


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("MNIST/raw/train-images-idx3-ubyte", "MNIST/raw/train-labels-idx1-ubyte"),
        ("train-images-idx3-ubyte/" * 2, "train-labels-idx1-ubyte/" * 2),
        ("train-images.idx3-ubyte", "train-labels-idx1-ubyte.gz"),
        ("train-images-idx3-ubyte (1).gz", "train-labels-idx1-ubyte (1).gz"),
        ("Données/Train-Images-idx3-ubyte", "Données/Train-Labels-idx1-ubyte"),
    ],
)
def test_read_idx_in_download_layouts(tmp_path, write_file, sample, images, labels):
    path = write_file(images, encode_idx(sample[0]))
    write_file(labels, encode_idx(sample[1]))
    write_file(path.with_name("._" + path.name), b"\0\5\x16\7")  # macOS metadata
    write_file(f"{path}.gz", gzip.compress(encode_idx(sample[0])))
    assert_digits_equal(data.read(tmp_path), *sample)
    assert_digits_equal(data.read(path), *sample)


def test_read_idx_without_matching_label_file(write_file, sample):
    labels = write_file("t10k-labels-idx1-ubyte", encode_idx(sample[1]))
    images = write_file("train-images-idx3-ubyte", encode_idx(sample[0]))
    assert_digits_equal(data.read(images), sample[0], None)
    assert_digits_equal(
        data.read(write_file("renamed.bin", encode_idx(sample[0]))), sample[0], None
    )
    assert_rejected(images.parent, "no matching IDX label file")
    assert_rejected(labels, "expected numeric images, got uint8 of shape (30,)")
    assert_digits_equal(data.read(images.parent, labels=False), sample[0], None)
    assert_digits_equal(data.read(images, labels=labels.name), *sample)


def test_read_idx_pairs_labels_with_short_names(write_file, sample):
    write_file("test-labels.idx", encode_idx(sample[1]))
    path = write_file("test-images.idx", encode_idx(sample[0]))
    assert_digits_equal(data.read(path), *sample)
    assert_digits_equal(data.read(path.parent, "test"), *sample)


def test_read_prefers_shallowest_idx_files(tmp_path, write_file, sample):
    x, y = sample
    write_file("", encode_idx_pair(x, y) | {"train.csv": b"", "a.png": b""})
    write_file("fashion", encode_idx_pair(x[:5], y[:5]))
    assert_digits_equal(data.read(tmp_path), x, y)
    assert_digits_equal(
        data.read(tmp_path, images="fashion/train-images-idx3-ubyte"), x[:5], y[:5]
    )


def test_read_rejects_invalid_idx(tmp_path, write_file, sample):
    x, y = sample
    assert_rejected(tmp_path, "one image array, got none")
    assert_rejected(write_file("a", encode_idx(x, (29, 28, 28))), "found trailing data")
    assert_rejected(write_file("a", encode_idx(x[:0])), "expected numeric images")
    assert_rejected(write_file("a", encode_idx(x[:, :20])), "(30, 20, 28)")
    assert_rejected(
        write_file("a", b"\0\0\x0d" + encode_idx(x)[3:]), "must be 8, got 13"
    )
    write_file("train-images-idx3-ubyte", encode_idx(x))
    labels = write_file("train-labels-idx1-ubyte", encode_idx(y[:29]))
    assert_rejected(tmp_path, "shape (30,), got (29,)")
    assert_rejected(tmp_path, "got HTML", invalid_file=write_file(labels, b"<html>"))
    assert_rejected(
        tmp_path, "must be IDX or .npy", invalid_file=write_file(labels, b"5\n0\n4\n")
    )


# Pickles


def test_read_python2_pickle_with_three_splits(write_file, sample):
    x, y = (
        np.float32(sample[0].reshape(3, 10, 784) / 256),
        np.int64(sample[1].reshape(3, 10)),
    )
    content = encode_python2_pickle(zip(x, y, strict=True))
    path = write_file("mnist.pkl.gz", gzip.compress(content))
    for i, split in enumerate(["train", "valid", "test"]):
        assert_digits_equal(data.read(path, split), x[i], y[i], scale=1)


@pytest.mark.parametrize("protocol", range(6))
def test_read_pickle_with_one_or_two_splits(write_file, sample, protocol):
    x, y = np.asfortranarray(sample[0]), sample[1].astype(">i4")
    path = write_file("a.pkl", pickle.dumps([(x[:9], y[:9]), (x, y)], protocol))
    assert_digits_equal(data.read(path), x[:9], y[:9])
    assert_digits_equal(data.read(path, "test"), x, y)
    assert_rejected(path, "one of 'train', 'test', got 'valid'", "valid")
    assert_digits_equal(
        data.read(write_file("b.pkl", pickle.dumps((x, None), protocol))), x, None
    )
    assert_rejected(
        write_file("c.pkl", pickle.dumps((x, y), protocol)),
        "split='test' is not in the file",
        "test",
    )
    assert_rejected(
        write_file("d.pkl", pickle.dumps((x, y[1:]), protocol)),
        "shape (30,), got (29,)",
    )


def test_read_pickle_with_large_arrays(write_file, mnist):
    for protocol in 4, 5:
        pair = tuple(array[:500].copy() for array in mnist[2])
        assert_digits_equal(
            data.read(write_file("a.pkl", pickle.dumps(pair, protocol))), *pair, scale=1
        )


class MkdirPayload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_read_pickle_never_executes_code(tmp_path, write_file, sample, protocol):
    payload = MkdirPayload(tmp_path / "ran")
    objects = np.array([payload])
    content = pickle.dumps((sample[0], payload), protocol)
    assert_rejected(write_file("a.pkl", content), "mkdir is not allowed")
    assert_rejected(
        write_file("b.pkl", pickle.dumps((objects, objects), protocol)), "execute code"
    )
    assert_rejected(
        write_file("c.npz", encode_npz(x_train=objects, y_train=sample[1])),
        "execute code",
    )
    assert_rejected(write_file("d.pkl", b"\x80\x02cnumpy\nload\n."), "numpy.load")
    assert not (tmp_path / "ran").exists()
    pickle.loads(content)  # the payload does run when unrestricted
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("value", [{"a": 1}, (1, 2), [np.zeros(3)] * 3, None])
def test_read_rejects_pickle_without_images(write_file, value):
    assert_rejected(write_file("a.pkl", pickle.dumps(value)), "pass images=")


@pytest.mark.parametrize("protocol", range(6))
def test_read_pickled_dictionaries(write_file, sample, protocol):
    x, y = sample

    def write_pickle(value):
        return write_file("a.pkl", pickle.dumps(value, protocol))

    for splits in [
        dict(train_img=x[:9], train_label=y[:9], test_img=x, test_label=y),
        dict(trainX=x[:9], trainY=y[:9].tolist(), testX=x, testY=list(y)),
        dict(X=x[:9], y=y[:9], X_test=x, y_test=y),
        dict(train=(x[:9], y[:9]), test={b"data": x, b"labels": y, b"note": "mine"}),
    ]:
        assert_digits_equal(data.read(write_pickle(splits)), x[:9], y[:9])
        assert_digits_equal(data.read(write_pickle(splits), "test"), x, y)
    assert_digits_equal(data.read(write_pickle(x)), x, None)
    assert_digits_equal(data.read(write_pickle({"X": x, "y_train": y})), x, y)
    assert_rejected(write_pickle((x, [[0]] * 300)), "got (0,)")  # not ignored
    assert_rejected(write_pickle((x, y, x, y)), "'0', '1', '2', '3'; pass images=")
    assert_digits_equal(
        data.read(write_pickle((x[:9], y[:9], x, y)), images="2", labels="3"), x, y
    )


@pytest.mark.parametrize("order", [(0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1)])
def test_read_pickle_with_any_memory_order(write_file, sample, order):
    x = sample[0].transpose(order).copy().transpose(np.argsort(order))
    assert_digits_equal(
        data.read(write_file("a.pkl", pickle.dumps((x, sample[1]), 5))), *sample
    )


@pytest.mark.parametrize("dtype", [object, "U1", "S1"])
def test_read_string_labels_from_fetch_openml(write_file, sample, dtype):
    x, y = sample[0].reshape(30, -1), sample[1].astype("U1").astype(dtype)
    bunch = Bunch(data=x, target=y, frame=None, target_names=["class"], details={})
    for content in [
        *(pickle.dumps((x, y), protocol) for protocol in range(6)),
        pickle.dumps(bunch),
        encode_npz(X=x, y=y),
    ]:
        assert_digits_equal(data.read(write_file("a", content)), *sample)


# NumPy


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_read_keras_npz(write_file, sample, save):
    x, y = sample
    content = encode_npz(
        save, x_test=x[20:], x_train=x[:20], y_train=y[:20], y_test=y[20:]
    )
    path = write_file("mnist.npz", content)
    assert_digits_equal(data.read(path), x[:20], y[:20])
    assert_digits_equal(data.read(path, "test"), x[20:], y[20:])
    assert_rejected(path, "one of 'train', 'test', got 'valid'", "valid")


def test_read_numpy_names_and_shapes(write_file, sample):
    x, y = sample
    assert_digits_equal(
        data.read(
            write_file("a.npz", encode_npz(images=x[..., None], labels=y[:, None]))
        ),
        x,
        y,
    )
    assert_digits_equal(
        data.read(
            write_file("a.npz", encode_npz(X=np.asfortranarray(x[:, None] / 255), y=y))
        ),
        x,
        y,
    )
    assert_digits_equal(
        data.read(write_file("a.npz", encode_npz(val_images=x, val_labels=y)), "valid"),
        x,
        y,
    )
    assert_digits_equal(data.read(write_file("a.npz", encode_npz(x_train=x))), x, None)
    assert_digits_equal(
        data.read(write_file("a.npy", encode_npy_header(x.shape) + x.tobytes())),
        x,
        None,
    )
    assert_rejected(
        write_file("a.npz", encode_npz(x=x, answers=y)), "in 'answers'; pass labels="
    )
    assert_digits_equal(
        data.read(write_file("a.npz", encode_npz(x=x, answers=y)), labels="answers"),
        x,
        y,
    )
    assert_rejected(
        write_file("a.npz", encode_npz(x=x, y=y[1:])), "shape (30,), got (29,)"
    )
    assert_rejected(
        write_file("a.npz", encode_npz(x=x, y=np.eye(10)[y])), "got (30, 10)"
    )
    assert_rejected(
        write_file("a.npz", encode_npz(x=x[0, 0, :16])), "expected numeric images"
    )
    assert_rejected(
        write_file("a.npy", encode_npy_header((29, 28, 28)) + x.tobytes()),
        "found trailing data",
    )
    assert_rejected(write_file("a.npz", encode_npz(x_train=x, answers=y)), "labels=")
    assert_rejected(
        write_file("a.xlsx", encode_zip({"xl/workbook.xml": ""})), "save it as CSV"
    )


def test_read_unnamed_arrays_requires_images_and_labels(write_file, sample):
    x, y = sample
    assert_digits_equal(data.read(write_file("a.npz", encode_npz(arr_0=x))), x, None)
    path = write_file("a.npz", encode_npz(arr_0=x, arr_1=y))
    assert_rejected(path, "'arr_0', 'arr_1'; pass images=")
    assert_rejected(path, "labels=", images="arr_0")
    assert_rejected(path, "one of 'arr_0', 'arr_1', got 'x'", images="x")
    assert_digits_equal(data.read(path, images="arr_0", labels="arr_1"), x, y)
    assert_digits_equal(data.read(path, images="arr_0", labels=False), x, None)


def test_read_npy_uses_sibling_label_file(write_file, sample):
    x, y = sample
    write_file("y_train.npy", encode_npy(y[::-1]))
    path = write_file("x_test.npy", encode_npy(x))
    assert_digits_equal(data.read(path), x, None)
    write_file("y_test.npy", encode_npy(y))
    assert_digits_equal(data.read(path), x, y)
    assert_digits_equal(data.read(path, labels=False), x, None)


def test_read_scales_pixels_or_rejects_their_range(write_file, sample):
    def write_images(images):
        return write_file("a.npz", encode_npz(x=images))

    x = sample[0]
    for byte_images in x.astype(float), x.astype(np.int64), x // 4:
        assert_digits_equal(data.read(write_images(byte_images)), byte_images, None)
    for unit_images in x / 255, x > 127, (x > 127).astype(np.uint8):
        assert_digits_equal(
            data.read(write_images(unit_images)), unit_images, None, scale=1
        )
    images_8x8 = np.arange(640).reshape(10, 64) % 17
    for array in images_8x8, images_8x8.clip(0, 15):  # a subset may not reach 16
        assert_digits_equal(data.read(write_images(array)), array, None, scale=16)
    for invalid in (
        x // 16,
        x / 255 - 0.5,
        x / 255 - 0.13,
    ):  # low contrast, and a background other than 0
        assert_rejected(write_images(invalid), "rescale them")
    for invalid in x / 127.5 - 1, (x / 255 - 0.13) / 0.31, x * 257.0:
        assert_rejected(write_images(invalid), "must span 0..1 or 0..255")
    assert_rejected(write_images(np.where(x == 255, np.nan, x)), "got nan")


# MATLAB


@pytest.mark.parametrize("compress", [False, True])
def test_read_course_mat_transposes_and_maps_10_to_0(write_file, small_mnist, compress):
    images, labels = small_mnist[0].take(slice(None, None, 250))
    X = np.array([image.reshape(20, 20).ravel(order="F") for image in images], float)
    y = np.where(labels == 0, 10, labels).astype(np.uint8)[:, None]
    path = write_file("ex3data1.mat", encode_mat(compress, X=X, y=y))
    assert images.min() < 0 and images.max() > 1 and 10 in y
    assert_digits_equal(data.read(path), images, labels, scale=1)
    assert_rejected(path, "split='test' is not in the file", "test")


def test_read_mat_accepts_only_real_arrays(write_file, sample):
    x, y = sample
    assert_digits_equal(data.read(write_file("a.mat", encode_mat(X=x, y=y))), x, y)
    assert_digits_equal(data.read(write_file("a.mat", encode_mat(X=x))), x, None)
    assert_rejected(
        write_file("a.mat", encode_mat(X=x.reshape(30, -1), y=y)), "sideways=True"
    )
    assert_rejected(
        write_file("a.mat", encode_mat(X=x, y=y[1:])), "shape (30,), got (29,)"
    )
    assert_rejected(
        write_file("a.mat", encode_mat(X=x, y=np.arange(30) % 11)), "got 10"
    )
    assert_rejected(write_file("a.mat", encode_mat(X={"a": 1})), "struct")
    for invalid in x * 1j, csc_array(x[0] > 0), "text":
        assert_rejected(
            write_file("a.mat", encode_mat(X=invalid)), "must be a dense real array"
        )
    assert_digits_equal(
        data.read(write_file("a.mat", encode_mat(X=x, labels=y, notes={"a": 1}))), x, y
    )
    assert_rejected(write_file("a.mat", encode_mat(X=x, truth=y)), "labels=")
    assert_digits_equal(
        data.read(write_file("a.mat", encode_mat(X=x, truth=y)), labels="truth"), x, y
    )
    assert_rejected(
        write_file("a.mat", encode_mat(X=x, y=y + 1)), "got 10"
    )  # not the course's
    assert_rejected(
        write_file("ex3weights.mat", encode_mat(Theta1=1, Theta2=2)),
        "got 'Theta1', 'Theta2'",
    )


# Any format


def encode_each_format(x, y):
    return {
        "idx": encode_idx(x),
        "pkl": encode_python2_pickle([(x, y)] * 3),
        "npz": encode_npz(x_train=x, y_train=y),
        "npy": encode_npy_header(x.shape) + x.tobytes(),
        "mat": encode_mat(X=x, y=y),
        "csv": encode_csv(y, x),
    }


FORMATS = ["idx", "pkl", "npz", "npy", "mat", "csv"]


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_read_rejects_truncated_file(write_file, sample, file_format, compress):
    content = compress(encode_each_format(*sample)[file_format])
    assert len(data.read(write_file("complete", content)).images) == 30
    for length in len(content) // 3 + 7, len(content) // 2 + 7, len(content) - 5:
        assert_rejected(write_file("partial", content[:length]), "truncated")


@pytest.mark.parametrize("file_format", FORMATS)
def test_read_rejects_wrong_gzip_checksum(write_file, sample, file_format):
    content = bytearray(gzip.compress(encode_each_format(*sample)[file_format]))
    content[-6] ^= 1
    assert_rejected(write_file("a.gz", content), "corrupt")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "expected CSV rows"),
        (gzip.compress(b""), "empty"),
        (b"\x1f\x8b", "truncated"),
        (b"\0\0\x08\x03\0", "truncated"),
        (b"\n<!DOCTYPE html><title>404</title>", "got HTML"),
        (gzip.compress(b"<HTML>Forbidden</HTML>"), "got HTML"),
        (b"<?xml version='1.0'?><Error/>", "got HTML"),
        (b"404: Not Found", "expected CSV rows"),
        (b"version https://git-lfs", "Git LFS"),
        (b"\x89PNG\r\n\x1a\n\0", "digit_from_image"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (b"# Created by Octave", "-v7"),
        ("label,pixel0".encode("utf-16"), "UTF-8 CSV"),
        (gzip.compress(bytes(10**6)), "got other binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_rejects_unsupported_format(write_file, content, message):
    assert_rejected(write_file("train-images-idx3-ubyte.gz", content), message)


def encode_oversized_headers(m):
    """Return small files whose headers each declare m images."""
    x = np.zeros((77, 28, 28), np.uint8)
    archive = bytearray(encode_zip({"x.npy": encode_npy_header((m, 28, 28))}))
    return {
        "idx": encode_idx(x, (m, 28, 28)),
        "idx.gz": gzip.compress(encode_idx(x, (m, 28, 28))),
        "npz": archive,
        "mat": encode_mat(False, X=x).replace(
            struct.pack("<i", 77), struct.pack("<i", m), 1
        ),
        "pkl": b"\x80\x04\x8e" + struct.pack("<Q", m * 784),
        "pkl, frame": b"\x80\x04\x95" + struct.pack("<Q", m * 784),
        "pkl, bytearray": b"\x80\x05\x96" + struct.pack("<Q", m * 784),
    }


@pytest.mark.parametrize("file_format", encode_oversized_headers(1))
def test_read_rejects_oversized_header_without_allocating(write_file, file_format):
    assert_rejected(
        write_file("a", encode_oversized_headers(2_000_000_000)[file_format]),
        "exceed the limit",
    )
    assert_rejected(
        write_file("a", encode_oversized_headers(6_000_000)[file_format]),
        "exceed the limit",
    )
    if file_format != "mat":  # SciPy reports this case
        content = encode_oversized_headers(814_255)[file_format]  # EMNIST's size
        assert_rejected(write_file("a", content), "truncated")


def test_read_enforces_size_limits(write_file, sample, monkeypatch):
    assert_rejected(
        write_file("a", encode_idx(sample[0], (1, 2**20, 2**20))), "exceed the limit"
    )
    archive = bytearray(encode_zip({"x.npy": encode_npy_header((1, 784)) + bytes(784)}))
    struct.pack_into("<I", archive, archive.index(b"PK\1\2") + 24, 4_200_000_000)
    assert_rejected(write_file("a", archive), "4,200,000,000 bytes exceed the limit")
    assert_rejected(
        write_file("a", gzip.compress(b"0," * 3_000_000)), "line 1 exceeds the limit"
    )
    monkeypatch.setattr(streams, "MAX_IMAGES", 29)
    for content in encode_each_format(sample[0][:, 12:16, 12:16], sample[1]).values():
        assert_rejected(write_file("a", content), "30 images exceed the limit of 29")


def test_read_rejects_invalid_arguments(tmp_path):
    with pytest.raises(ValueError, match="split must be one of train, valid, test"):
        data.read(tmp_path, "validation")
    with pytest.raises(ValueError, match="path must be a str or PathLike"):
        data.read(None)
    for name, value in [
        ("classes", 1),
        ("classes", 2.5),
        ("classes", "AA"),
        ("sideways", "yes"),
        ("axis", 7),
    ]:
        with pytest.raises(ValueError, match=name):
            data.read("missing.csv", **{name: value})
    path = write_files(tmp_path / "a.csv", encode_csv(*load_sample()[::-1]))
    assert_rejected(path, "images='x' matches no array", images="x")
    assert_rejected(path, "convert= needs image files", convert=data.digit_from_image)
    with pytest.raises(FileNotFoundError, match="missing.csv"):
        data.read(tmp_path / "missing.csv")


def test_every_trainer_fits_the_read_digits(write_file, sample):
    digits = data.read(write_file("a.csv", encode_each_format(*sample)["csv"]))
    for model in (
        softmax.train(digits, epochs=30),
        logistic.train(digits, lam=0.1),
        network.train(digits, hidden=(32,), epochs=30, shift=0),
    ):
        assert np.mean(model.predict(digits.images) == sample[1]) > 0.9
