"""`classes=`, and the arguments of `data.read` that resolve an ambiguous file."""

from string import ascii_uppercase, digits

import numpy as np
import pytest

from helpers import data
from tests.support.data_files import (
    ENCODERS,
    assert_digits_equal,
    assert_rejected,
    encode_csv,
    encode_idx_pair,
    encode_mat,
    encode_npy,
    encode_npz,
    encode_zip,
    load_sample,
    write_files,
)


@pytest.fixture
def write_temporary(tmp_path_factory):
    return lambda content, name="a": write_files(
        tmp_path_factory.mktemp("a") / name, content
    )


def build_labelled_sample(classes):
    """Return two images per class, in the order in which directories are read."""
    y = np.uint8(sorted([*classes] * 2, key=str))
    return load_sample(100)[0][: len(y)], y


@pytest.mark.parametrize("file_format", ENCODERS)
@pytest.mark.parametrize("classes", [2, 26, 47])
def test_read_any_number_of_classes(write_temporary, file_format, classes):
    x, y = build_labelled_sample(range(classes))
    path = write_temporary(ENCODERS[file_format](x, y))
    assert_digits_equal(data.read(path, classes=classes), x, y)
    if classes > 10:
        assert_rejected(path, f"pass classes={classes}")


@pytest.mark.parametrize("file_format", ENCODERS)
def test_read_one_based_labels_requires_classes(write_temporary, file_format):
    x, y = build_labelled_sample(range(1, 27))
    path = write_temporary(ENCODERS[file_format](x, y))
    assert_rejected(path, "classes=range(1, 27)")
    assert_rejected(path, "classes=range(1, 27)", classes=26)
    assert_digits_equal(data.read(path, classes=range(1, 27)), x, y - 1)


@pytest.mark.parametrize("file_format", ENCODERS)
def test_label_10_error_suggests_both_encodings(write_temporary, file_format):
    x, y = build_labelled_sample(range(1, 11))
    path = write_temporary(ENCODERS[file_format](x, y))
    for message in (
        "10 encodes the digit 0",
        "classes=range(1, 11)",
        "=[10, *range(1, 10)]",
    ):
        assert_rejected(path, message)
    assert_digits_equal(data.read(path, classes=[10, *range(1, 10)]), x, y % 10)
    assert_digits_equal(data.read(path, classes=11), x, y)


@pytest.mark.parametrize("file_format", ["pickle", "npz", "csv with header", "images"])
@pytest.mark.parametrize("letters", [ascii_uppercase, digits + "ABCDEF"])
def test_read_orders_a_complete_set_of_single_characters(
    write_temporary, file_format, letters
):
    x, y = load_sample()[0][: len(letters)], np.arange(len(letters))
    path = write_temporary(ENCODERS[file_format](x, np.array([*letters])))
    assert_digits_equal(data.read(path, classes=len(letters)), x, y)
    assert_rejected(path, f"classes={[*letters]}")
    path = write_temporary(
        ENCODERS[file_format](x[1:], np.array([*letters[1:]]))
    )  # one is missing
    assert_rejected(path, "list them in order", classes=len(letters))
    assert_digits_equal(data.read(path, classes=letters), x[1:], y[1:])


def test_read_text_labels_in_headerless_csv(write_temporary):
    x, words = load_sample()[0][:3], ["hat", "bag", "hat"]
    for content in encode_csv(words, x), encode_csv(x, words):
        assert_digits_equal(
            data.read(write_temporary(content), classes=["hat", "bag"]), x, [0, 1, 0]
        )


@pytest.mark.parametrize(
    "file_format", ["idx", "zip of idx", "csv", "zip of csv", "npz"]
)
def test_emnist_name_requires_sideways(write_temporary, file_format):
    x, y = load_sample()
    for stored_images, sideways in (x.mT, True), (x, False):
        path = write_temporary(
            ENCODERS[file_format](stored_images, y), "emnist-digits-train"
        )
        assert_rejected(path, "matches EMNIST")
        assert_digits_equal(data.read(path, sideways=sideways), x, y)


def test_read_emnist_zip_requires_images_and_sideways(write_temporary):
    x, y = build_labelled_sample(range(1, 27))
    files = encode_idx_pair(x.mT, y, "gzip/emnist-letters-train")
    path = write_temporary(
        encode_zip(files | encode_idx_pair(x, 0 * y, "gzip/emnist-digits-train"))
    )
    options = dict(images=next(iter(files)), classes=range(1, 27))
    assert_rejected(path, f"{options['images']!r}; pass images=")
    assert_rejected(path, "sideways=True", **options)
    assert_digits_equal(data.read(path, sideways=True, **options), x, y - 1)


@pytest.mark.parametrize("file_format", ["idx", "csv", "npz", "pickle", "mat"])
def test_wide_images_require_sideways(write_temporary, file_format):
    x, y = load_sample()
    path = write_temporary(ENCODERS[file_format](x.mT, y))
    assert_rejected(path, "wider than tall")
    assert_digits_equal(data.read(path, sideways=True), x, y)
    assert_digits_equal(data.read(path, sideways=False), x.mT, y)


def test_emnist_size_requires_sideways(write_temporary):
    assert_rejected(
        write_temporary(encode_npy(np.zeros((20_800, 4, 4), np.uint8))),
        "matches EMNIST",
    )


def test_non_course_mat_with_400_columns_requires_sideways(
    write_temporary, small_mnist
):
    x, y = small_mnist[0][::250]
    for content, labels, classes in [
        (encode_mat(X=x, y=y), y, 10),
        (encode_mat(X=x), None, 10),
        (encode_mat(X=x, y=y % 2 + 1), y % 2, [1, 2]),
        (
            encode_mat(X=x, y=np.where(y, y, 10)),
            y,
            10,
        ),  # the course's labels, but upright
    ]:
        assert_rejected(write_temporary(content), "sideways=False", classes=classes)
        assert_digits_equal(
            data.read(write_temporary(content), classes=classes, sideways=False),
            x,
            labels,
            1,
        )


@pytest.mark.parametrize("m", [60, 100, 400, 784, 900])
def test_read_one_image_per_column_requires_axis(write_temporary, m):
    x, y = load_sample(900)[0][:m].reshape(m, 784), load_sample(900)[1][:m]
    for content, labels in (encode_npy(x.T), None), (encode_npz(x=x.T, y=y), y):
        assert_rejected(write_temporary(content), "axis=-1")
        assert_digits_equal(data.read(write_temporary(content), axis=-1), x, labels)
    if m == 784:
        assert_rejected(write_temporary(encode_npy(x)), "axis=0")
        assert_digits_equal(data.read(write_temporary(encode_npy(x)), axis=0), x, None)
        assert_digits_equal(data.read(write_temporary(encode_csv(y, x))), x, y)
    else:
        assert_digits_equal(data.read(write_temporary(encode_npy(x))), x, None)


def test_read_matlab_image_stack_requires_axis(write_temporary):
    x, y = load_sample()
    for stack in np.moveaxis(x, 0, -1), np.moveaxis(x[..., None], 0, -1):
        assert_rejected(write_temporary(encode_mat(X=stack, y=y)), "axis=-1")
        assert_digits_equal(
            data.read(write_temporary(encode_mat(X=stack, y=y)), axis=-1), x, y
        )


@pytest.mark.parametrize("file_format", ["npz", "csv", "idx"])
def test_light_background_requires_invert(write_temporary, file_format):
    x, y = load_sample()
    path = write_temporary(ENCODERS[file_format](255 - x, y))
    assert_rejected(path, "invert=True")
    assert_digits_equal(data.read(path, invert=True), x, y)
    assert_digits_equal(data.read(path, invert=False), 255 - x, y)
    assert_rejected(
        write_temporary(ENCODERS[file_format](140 - x // 2, y)), "invert=True"
    )  # grey background


@pytest.mark.parametrize("file_format", ["idx", "csv", "npz"])
def test_read_returns_fewer_than_20_images_as_stored(write_temporary, file_format):
    x, y = load_sample(19)
    path = write_temporary(ENCODERS[file_format](x.mT, y))
    assert_digits_equal(data.read(path), x.mT, y)
    assert_digits_equal(data.read(path, sideways=True), x, y)
