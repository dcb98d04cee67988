"""`data.read` on CSV files as Kaggle, pandas and spreadsheets write them."""

import gzip

import numpy as np
import pytest

from helpers import data
from helpers.data.readers import csv_reader
from tests.support.data_files import PIXEL_NAMES, format_csv, load_sample

ROW_COUNT = 14


@pytest.fixture(scope="module")
def x():
    return load_sample(ROW_COUNT)[0].reshape(ROW_COUNT, -1).astype(int)


@pytest.fixture(scope="module")
def y():
    return load_sample(ROW_COUNT)[1].astype(int)


@pytest.fixture
def read_csv(tmp_path):
    def read_csv(text, name="digits.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return data.read(tmp_path / name, **options)

    return read_csv


def crop_centre(x):
    """Return the central 20x20 pixels of each image."""
    return data.squares(x)[:, 4:24, 4:24].reshape(len(x), 400)


@pytest.fixture
def assert_read(read_csv):
    def assert_read(text, x, y, **options):
        digits = read_csv(text, **options)
        assert digits.images.dtype == np.float32
        np.testing.assert_allclose(digits.images, x / 255, atol=1e-6)
        np.testing.assert_equal(digits.labels, y)

    return assert_read


@pytest.fixture
def assert_rejected(read_csv):
    def assert_rejected(text, pattern, **options):
        with pytest.raises(ValueError, match=f"digits.csv: .*{pattern}"):
            read_csv(text, **options)

    return assert_rejected


VARIANTS = {
    "plain": lambda text, sep: text,
    "byte-order mark": lambda text, sep: "\ufeff" + text,
    "CRLF": lambda text, sep: text.replace("\n", "\r\n"),
    "CR": lambda text, sep: text.replace("\n", "\r"),
    "no last newline": lambda text, sep: text[:-1],
    "blank lines": lambda text, sep: "\n" + text.replace("\n", "\n\n"),
    "empty rows": lambda text, sep: text.replace("\n", "\n" + sep * 784 + "\n"),
    "title": lambda text, sep: "Digits, class 3b; 2024\n2024\n\n" + text,
    "padded title": lambda text, sep: '"Digits, mine"' + sep * 784 + "\n" + text,
    "long title": lambda text, sep: "Some of the digits " * 6 + "\n" + text,
    "Windows title": lambda text, sep: ("Données\n" + text).encode("cp1252"),
    "comments": lambda text, sep: "# start\n" + text + "# end\n",
    "separator hint": lambda text, sep: f"sep={sep}\n" + text,
    "spaces": lambda text, sep: text.replace(sep, sep + " "),
    "trailing separator": lambda text, sep: text.replace("\n", sep + "\n"),
    "quoted empty cell": lambda text, sep: text.replace("\n", sep + '""\n'),
    "empty first column": lambda text, sep: sep + text.replace("\n", "\n" + sep),
    "quoted": lambda text, sep: (
        '"' + text.replace(sep, f'"{sep}"').replace("\n", '"\n"')[:-1]
    ),
    "gzipped": lambda text, sep: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("sep", ",;\t")
def test_read_every_layout_in_every_variant(assert_read, x, y, sep, variant):
    for columns, names, labels in [
        ((y, x), ["label", *PIXEL_NAMES], y),
        ((x, y), [*PIXEL_NAMES, "label"], y),
        ((x,), PIXEL_NAMES, None),  # Kaggle's test.csv
    ]:
        for header in names, None:
            text = format_csv(*columns, header=header, sep=sep)
            assert_read(VARIANTS[variant](text, sep), x, labels)


@pytest.mark.parametrize(
    ("sep", "format_cell"),
    [
        (",", "{:.7f}".format),
        (" ", "{:.18e}".format),  # as np.savetxt does
        (";", lambda value: f"{value:.7g}".replace(".", ",")),
        (",", lambda value: f'"{value:.7g}"'.replace(".", ",")),
    ],
)
def test_read_unit_pixels_and_decimal_commas(assert_read, x, y, sep, format_cell):
    assert_read(format_csv(y, x / 255, sep=sep, format_cell=format_cell), x, y)
    assert_read(format_csv(x / 255, y, sep=sep, format_cell=format_cell), x, y)
    assert_read(format_csv(x / 255, sep=sep, format_cell=format_cell), x, None)


@pytest.mark.parametrize(
    "header",
    [
        ["Label", *(f"{r}x{c}" for r in range(1, 29) for c in range(1, 29))],
        ["# label", *PIXEL_NAMES],
        ["label", *range(784)],
        range(785),  # as pandas numbers columns
        [f"V{i}" for i in range(1, 786)],  # and as R does
        [5, 0, *(f"0.{i}" for i in range(1, 784))],
    ],
)
def test_read_header_styles(assert_read, x, y, header):
    assert_read(format_csv(y, x, header=header), x, y)


def test_header_determines_column_order(assert_read, x, y):
    order = np.argsort(PIXEL_NAMES)
    assert_read(
        format_csv(x[:, order], y, header=[*sorted(PIXEL_NAMES), "class"]), x, y
    )
    header = [*PIXEL_NAMES[:9], "digit", *PIXEL_NAMES[9:]]
    assert_read(format_csv(x[:, :9], y, x[:, 9:], header=header), x, y)
    assert_read(format_csv(x, 0 * y, header=[*PIXEL_NAMES, "label"]), x, 0 * y)


def test_read_drops_row_index_column(assert_read, x, y):
    for name in "", "id", "ImageId", "Unnamed: 0":
        assert_read(
            format_csv(range(5), x[:5], header=[name, *PIXEL_NAMES]), x[:5], None
        )
        assert_read(
            format_csv(range(ROW_COUNT), y, x, header=[name, "label", *PIXEL_NAMES]),
            x,
            y,
        )
    assert_read(format_csv(range(ROW_COUNT), x, y, header=["", *range(785)]), x, y)
    assert_read(format_csv(range(ROW_COUNT), x), x, None, labels=False)
    assert_read(format_csv(range(9000, 9000 - ROW_COUNT, -1), y, x), x, y)
    assert_read(format_csv(range(ROW_COUNT), x, y), x, y)
    filenames = ['"a, b.png"'] * ROW_COUNT
    assert_read(
        format_csv(filenames, y, x, header=["file", "label", *PIXEL_NAMES]), x, y
    )


def test_read_never_uses_a_pixel_column_as_labels(assert_read, assert_rejected, x, y):
    pattern = "ambiguous label column"
    assert_rejected(format_csv(0 * y, x), pattern)
    assert_rejected(format_csv(x, y + 10), r"classes=range\(10, 20\)")
    assert_rejected(format_csv(y + 10, x), r"classes=range\(10, 20\)")
    assert_rejected(format_csv(y, x[:, :-1], y[::-1]), pattern)
    assert_rejected(format_csv(y % 2, (x > 127)[:, :-1] * 1, 1 - y % 2), pattern)
    noisy_corner = x.copy()
    noisy_corner[3, 0] = 2
    assert_rejected(format_csv(noisy_corner, 0 * y), pattern)
    assert_read(format_csv(noisy_corner, y), noisy_corner, y)
    noisy_background = np.maximum(x, np.random.default_rng(0).integers(0, 9, x.shape))
    assert_rejected(format_csv(0 * y, noisy_background), pattern)
    assert_read(format_csv(noisy_background), noisy_background, None)
    assert_rejected(
        format_csv(x, y, header=[*PIXEL_NAMES, "label"]).replace("pixel0", "y"),
        "'y', 'label'",
    )
    assert_rejected(
        format_csv(y, y, x, header=["fold", "writer", *PIXEL_NAMES]), "'fold', 'writer'"
    )


def test_constant_unnamed_column_requires_labels(assert_read, assert_rejected, x):
    ones = np.ones(ROW_COUNT, int)  # a bias column
    for columns, index in ((ones, x), 0), ((x, ones), -1):
        assert_rejected(format_csv(*columns), "ambiguous label column")
        assert_read(format_csv(*columns), x, None, labels=False)
        assert_read(format_csv(*columns), x, ones, labels=index)


@pytest.mark.parametrize("m", [1, 2, ROW_COUNT])
def test_read_returns_unnamed_labels_as_stored(assert_read, x, m):
    labels = 1 + np.arange(m) * 2 % 5  # unrelated to the digits in the images
    assert_read(format_csv(labels, x[:m]), x[:m], labels)
    assert_read(format_csv(x[:m], labels), x[:m], labels)
    assert_read(format_csv(labels, x[:m]), x[:m], None, labels=False)


def test_read_headerless_csv_with_two_classes(assert_read, x, y):
    assert_read(format_csv(y % 2, x), x, y % 2, classes=2)


def test_read_headerless_csv_with_blank_image(assert_read, x, y):
    x = x * (np.arange(ROW_COUNT) > 0)[:, None]
    assert_read(format_csv(y, x), x, y)


def test_transposed_table_requires_axis(assert_read, assert_rejected):
    x, y = load_sample(100)
    x = x.reshape(100, -1)
    assert_rejected(format_csv(x.T, header=range(100)), "axis=-1")
    assert_read(format_csv(x.T, header=range(100)), x, None, axis=-1)
    assert_rejected(format_csv(np.c_[y, x].T), "ambiguous shape")


def test_missing_pixel_column_requires_labels(assert_read, assert_rejected, x, y):
    text = format_csv(y, x[:, :-1])
    assert_rejected(text, "expected 785 columns .* got 784.*labels=False")
    assert_read(text, np.c_[y, x[:, :-1]], None, labels=False)


def test_single_short_row_requires_axis(assert_read, assert_rejected, x):
    assert_rejected(format_csv(x[:1, :400]), "truncated; if not, pass axis=0")
    assert_read(format_csv(crop_centre(x[:1])), crop_centre(x[:1]), None, axis=0)


def test_nonzero_corner_pixels_require_labels(assert_read, assert_rejected, x, y):
    bits = np.random.default_rng(0).integers(0, 2, x.shape)
    for columns, index in ((bits, y), -1), ((y, bits), 0):
        assert_rejected(format_csv(*columns), "ambiguous label column")
        assert_read(format_csv(*columns), 255 * bits, y, labels=index)


def test_read_single_row_other_sizes_and_concatenated_files(assert_read, x, y):
    assert_read(format_csv(y[:1], x[:1]), x[:1], y[:1])
    assert_read(format_csv(y, crop_centre(x)), crop_centre(x), y)
    text = format_csv(y, x, header=["label", *PIXEL_NAMES])
    assert_read(text * 8, np.tile(x, (8, 1)), np.tile(y, 8))


def test_read_concatenates_chunks_of_different_dtypes(assert_read, x, y, monkeypatch):
    monkeypatch.setattr(csv_reader, "LINES_PER_CHUNK", 3)
    assert_read(format_csv(y[:7], x[:7]) + format_csv(y[7:], x[7:] + 0.0), x, y)
    assert_read(
        format_csv(y, x * 0.5), x * 0.5, y
    )  # fractions are not truncated to uint8


def test_read_sorts_row_by_column_names(assert_read, x, y):
    names = np.array([f"{r}x{c}" for r in range(1, 29) for c in range(1, 29)])
    for order in np.argsort(names), np.random.default_rng(0).permutation(784):
        assert_read(format_csv(x[:, order], y, header=[*names[order], "label"]), x, y)


@pytest.mark.parametrize("name", ["fold", "Ziffer"])
def test_unknown_column_name_requires_labels(assert_read, assert_rejected, x, y, name):
    text = format_csv(x, y, header=[*PIXEL_NAMES, name])
    assert_rejected(text, f"'{name}'; pass labels=<name> or labels=False")
    assert_read(text, x, y, labels=name)
    assert_read(text, x, None, labels=False)
    assert_rejected(text, "got 'truth'", labels="truth")
    assert_read(format_csv(9 - y, x, y, header=[name, *PIXEL_NAMES, "label"]), x, y)


def test_index_column_can_be_selected_as_labels(assert_read, x, y):
    text = format_csv(y % 5, x, header=["id", *PIXEL_NAMES])
    assert_read(text, x, None)
    assert_read(text, x, y % 5, labels="id")


def test_read_one_image_per_column(assert_read, x):
    assert_read(
        format_csv(x[:10].T.repeat(5, axis=1)), x[:10].repeat(5, 0), None, axis=-1
    )


def test_labels_selects_column_by_index(assert_read, assert_rejected, x, y):
    assert_read(format_csv(0 * y, x), x, 0 * y, labels=0)
    assert_read(format_csv(x, 0 * y), x, 0 * y, labels=-1)
    assert_read(format_csv(range(ROW_COUNT), y, x), x, y, labels=1)
    assert_read(format_csv(y, x), x, None, labels=False)
    assert_rejected(format_csv(y, x), "got 785", labels=785)


def test_consecutive_first_column_requires_labels(assert_read, assert_rejected, x):
    text = format_csv(range(10), x[:10])
    assert_rejected(text, "labels=0 .* labels=False")
    assert_read(text, x[:10], np.arange(10), labels=0)
    assert_read(text, x[:10], None, labels=False)
    assert_rejected(format_csv(range(ROW_COUNT), x), "labels=0 .* labels=False")


@pytest.mark.parametrize("template", ['"{}"', "'{}'", "b'{}'", "{}.0"])
def test_read_quoted_and_float_labels(assert_read, x, y, template):
    text_labels = [template.format(label) for label in y]
    assert_read(format_csv(x, text_labels, header=[*PIXEL_NAMES, "class"]), x, y)
    assert_read(format_csv(x, text_labels), x, y)


def test_split_must_match_filename(assert_read, assert_rejected, x, y):
    assert_read(format_csv(y, x), x, y, name="mnist_test.csv", split="test")
    assert_read(format_csv(y, x), x, y, name="mnist_test.csv")
    assert_rejected(
        format_csv(y, x),
        "split='test' is not in the file",
        name="latest_digits.csv",
        split="test",
    )


@pytest.mark.parametrize(
    ("column", "cell", "pattern"),
    [
        (0, "12", "got 12 in line {}"),
        (0, "2.5", "got 2.5 in line {}$"),
        (0, "", "got an empty value in line {}$"),
        (0, "#DIV/0!", "got #DIV/0! in line {}$"),
        (5, "", "line {}, column 6: expected a finite number, got ''"),
        (5, "nan", "line {}, column 6: .* got 'nan'"),
        (5, "#REF!", "line {}, column 6: .* got '#REF!'"),
        (5, "0,0", "line {}: .* expected 785 cells, got 786"),
        (5, "1255", "got 0..1255"),
        (5, "-3", "got -3..255"),
    ],
)
@pytest.mark.parametrize("row", [0, 6])
def test_error_locates_invalid_cell(assert_rejected, x, y, row, column, cell, pattern):
    cells = np.column_stack([y, x]).astype(object)
    cells[row, column] = cell
    assert_rejected(
        "Title\n" + format_csv(cells, header=["label", *PIXEL_NAMES]),
        pattern.format(row + 3),
    )


def test_read_rejects_tables_that_are_not_images(assert_rejected, x, y):
    assert_rejected(format_csv(y, header=["label"]), "expected CSV rows")
    assert_rejected(",".join(PIXEL_NAMES), "expected CSV rows")
    assert_rejected(format_csv(y, x[:, :700]), "701 pixels")
    assert_rejected(
        format_csv(y, x[:, 1:], header=["label", *PIXEL_NAMES[1:]]), "must be square"
    )
    assert_rejected(format_csv(y, x, header=PIXEL_NAMES), "expected 784 cells, got 785")
    assert_rejected(
        format_csv(y, x) + "Total,3\n", "line 15: truncated row.* 785 cells, got 2"
    )
    assert_rejected("5,0,0,0,0\n" + format_csv(y, x), "expected CSV rows")
    assert_rejected(
        format_csv(["", *y[1:]], x), "line 2, column 1: expected an empty cell"
    )
