"""`data.read` on zip archives, directories and image files."""

import gzip
import pickle
from functools import partial

import numpy as np
import pytest
from PIL import Image

from helpers import data
from helpers.data.readers import streams
from tests.support.data_files import (
    PIXEL_NAMES,
    assert_digits_equal,
    assert_rejected,
    encode_csv,
    encode_idx_pair,
    encode_image,
    encode_image_directory,
    encode_mat,
    encode_npy,
    encode_npz,
    encode_zip,
    load_sample,
    write_files,
)
from tests.support.digit_images import FONT_DIRECTORY, render_text_line

IGNORED_FILES = {
    ".DS_Store": b"\0\0\0\1Bud1",
    "__MACOSX/._train.csv": b"\0\5\x16\7",
    "__MACOSX/7/000.png": b"\0\5\x16\7",
    "7/._000.png": b"\0\5\x16\7",
    "7/.ipynb_checkpoints/000-checkpoint.png": b"",
    "7/Thumbs.db": b"\0",
    "README.txt": b"Digits",
}


@pytest.fixture(params=[dict, encode_zip], ids=["directory", "zip"])
def write_container(request, tmp_path_factory):
    def write_container(files):
        return write_files(
            tmp_path_factory.mktemp("a") / "a", request.param(files | IGNORED_FILES)
        )

    return write_container


@pytest.fixture(scope="module")
def x():
    return load_sample()[0][np.argsort(load_sample()[1], kind="stable")]


@pytest.fixture(scope="module")
def y():
    return np.sort(load_sample()[1])


@pytest.mark.parametrize("prefix", ["", "digit-recognizer/", "train-and-test/"])
def test_read_kaggle_digit_recognizer_download(write_container, x, y, prefix):
    files = {
        "train.csv": encode_csv(y, x, header=["label", *PIXEL_NAMES]),
        "test.csv": encode_csv(x[:9], header=PIXEL_NAMES),
        "sample_submission.csv": b"ImageId,Label\n1,0\n",
    }
    path = write_container({prefix + name: content for name, content in files.items()})
    assert_digits_equal(data.read(path), x, y)
    assert_digits_equal(data.read(path, "test"), x[:9], None)
    assert_rejected(path, "one of 'train', 'test', got 'valid'", "valid")


def test_read_ignores_duplicate_idx_files(write_container, x, y):
    files = encode_idx_pair(x, y) | encode_idx_pair(x[:9], y[:9], "t10k")
    nested_files = {f"{name}/{name}": files[name] for name in files}
    gzipped_files = {
        n.replace("-idx", ".idx") + ".gz": gzip.compress(files[n]) for n in files
    }
    assert_digits_equal(data.read(write_container(nested_files | gzipped_files)), x, y)
    assert_digits_equal(
        data.read(write_container(nested_files | gzipped_files), "test"), x[:9], y[:9]
    )


def test_read_single_data_file_in_container(write_container, x, y):
    splits = gzip.compress(pickle.dumps([(x[:9], y[:9]), (x, y)]))
    assert_digits_equal(
        data.read(write_container({"mnist.pkl.gz": splits}), "test"), x, y
    )
    assert_digits_equal(
        data.read(
            write_container({"mnist.npz": encode_npz(x_test=x, y_test=y)}), "test"
        ),
        x,
        y,
    )
    assert_digits_equal(
        data.read(write_container({"test.csv": encode_csv(y, x)})), x, y
    )
    assert_rejected(
        write_container({"train.csv": encode_csv(y, x)}),
        "split='test' is not in the file",
        "test",
    )
    assert_digits_equal(
        data.read(
            write_container({"a.mat": encode_mat(A=x, B=y)}), images="A", labels="B"
        ),
        x,
        y,
    )


def test_read_multiple_csv_files_requires_images(write_container, x, y):
    path = write_container({"a.csv": encode_csv(y, x), "b.csv": encode_csv(x[:9])})
    assert_rejected(path, "'a.csv', 'b.csv'; pass images=")
    assert_digits_equal(data.read(path, images="b.csv"), x[:9], None)
    path = write_container({"x_train.csv": encode_csv(x), "y_train.csv": encode_csv(y)})
    assert_rejected(path, "y_train.csv: label file must be IDX or .npy")
    assert_digits_equal(data.read(path, labels=False), x, None)
    assert_rejected(
        write_container({"x.npy": encode_npy(x), "y.txt": encode_csv(y)}),
        "y.txt: label file must be",
    )


@pytest.mark.parametrize("prefix", ["", "digits/", "mnist_png/training/"])
@pytest.mark.parametrize("image_format", ["PNG", "BMP", "TIFF"])
def test_read_image_directory(write_container, x, y, prefix, image_format):
    assert_digits_equal(
        data.read(write_container(encode_image_directory(x, y, prefix, image_format))),
        x,
        y,
    )


def test_read_image_directory_with_splits(write_container, x, y):
    files = encode_image_directory(x, y, "a/train/") | encode_image_directory(
        x[:9], y[:9], "a/val/"
    )
    path = write_container(
        files | encode_image_directory(x[:5], ["a/test"] * 5) | {"cover.png": b""}
    )
    assert_digits_equal(data.read(path), x, y)
    assert_digits_equal(data.read(path, "valid"), x[:9], y[:9])
    assert_rejected(path, "labels=False", "test")
    assert_digits_equal(data.read(path, "test", labels=False), x[:5], None)
    assert_rejected(
        write_container(encode_image_directory(x, y)),
        "split='test' is not in the file",
        "test",
    )


def test_read_multiple_image_sets_requires_images(write_container, x, y):
    path = write_container(
        encode_image_directory(x, y, "ann/")
        | encode_image_directory(x[:9], y[:9], "bob/")
    )
    assert_rejected(path, "'ann/*/*', 'bob/*/*'; pass images=")
    assert_digits_equal(data.read(path, images="bob/*/*"), x[:9], y[:9])


def test_word_labels_require_ordered_classes(write_container, x, y):
    class_names = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
    text_labels = np.array(class_names)[y]
    path, order = (
        write_container(encode_image_directory(x, text_labels)),
        np.argsort(text_labels, kind="stable"),
    )
    assert_rejected(path, f"classes={sorted(class_names)}")
    assert_digits_equal(data.read(path, classes=class_names), x[order], y[order])
    assert_rejected(path, "got nine", classes=class_names[:9])


def test_class_named_train_is_not_a_split(write_container, x):
    path = write_container(
        encode_image_directory(x[:4], ["bus", "bus", "train", "train"])
    )
    assert_digits_equal(data.read(path, classes=["train", "bus"]), x[:4], [1, 1, 0, 0])


def test_read_colour_and_inverted_images(write_container, x, y):
    assert_digits_equal(
        data.read(
            write_container(encode_image_directory(np.stack([x] * 3, axis=-1), y))
        ),
        x,
        y,
    )
    path = write_container(encode_image_directory(255 - x, y))
    assert_rejected(path, "invert=True")
    assert_digits_equal(data.read(path, invert=True), x, y)
    path = write_container(encode_image_directory([255 - x[0], *x[1:]], y))
    assert_rejected(path, "mixed light and dark", invert=True)
    assert data.read(path, invert=False).images[:, 0].tolist() == [1] + [0] * 29


def test_mixed_image_sizes_require_convert(write_container, x, y):
    sizes = [(100 + 3 * i, 110) for i in range(len(x))]
    photos = [
        np.asarray(Image.fromarray(255 - image).resize(size))
        for image, size in zip(x, sizes, strict=True)
    ]
    path = write_container(encode_image_directory(photos, y))
    assert_rejected(path, "convert=data.digit_from_image")
    assert_rejected(
        write_container(encode_image_directory([*x[1:], x[0, :20, :20]], y)),
        "029.png: images must be square",
    )
    images, labels = data.read(path, convert=data.digit_from_image)
    nearest_indices = np.corrcoef(images, x.reshape(30, -1))[:30, 30:].argmax(axis=1)
    assert np.mean(nearest_indices == np.arange(30)) > 0.8 and np.array_equal(labels, y)


def test_read_passes_no_arguments_to_convert(write_container):
    font = FONT_DIRECTORY / "DejaVuSans.ttf"
    path = write_container(
        {
            f"{letter}/a.jpg": render_text_line(letter, font).getvalue()
            for letter in "AK"
        }
    )
    assert_rejected(path, "A/a.jpg: ", classes=2, convert=data.digit_from_image)
    convert = partial(data.digit_from_image, check=False)
    letters = data.read(path, classes=2, convert=convert)
    assert letters.images.shape == (2, 784) and letters.labels.tolist() == [0, 1]


def test_error_names_the_invalid_image_file(write_container, x, y):
    assert_rejected(
        write_container(
            encode_image_directory(x, y) | {"3/b.png": encode_image(x[0])[:60]}
        ),
        "3/b.png: ",
    )
    assert_rejected(
        write_container(
            encode_image_directory(x, y) | {"3/b.HEIC": b"\0\0\0\x18ftypheic"}
        ),
        "3/b.HEIC: ",
    )


def test_read_enforces_size_limits_on_image_files(write_container, x, y, monkeypatch):
    path = write_container(encode_image_directory(x, y))
    monkeypatch.setattr(streams, "MAX_BYTES", x.nbytes - 1)
    assert_rejected(path, f"{x.nbytes:,} bytes exceed the limit")
    monkeypatch.setattr(streams, "MAX_IMAGES", 29)
    assert_rejected(path, "30 images exceed the limit of 29")


def test_read_rejects_zip_over_uncompressed_limit(tmp_path, x, y, monkeypatch):
    path = write_files(
        tmp_path / "a", encode_zip({"train.csv": encode_csv(y, x), "b": bytes(10**6)})
    )
    monkeypatch.setattr(streams, "MAX_BYTES", 10**6)
    assert_rejected(path, "exceed the limit of 1,000,000")
