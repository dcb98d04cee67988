"""READING_DIGITS_DATA as docs/teaching.md describes it, with Fashion-MNIST."""

import gzip
import os
import re
from pathlib import Path

import numpy as np
import pytest

from helpers import data
from helpers.data.datasets import MNIST_FILENAMES
from tests.support.chapter import Chapter
from tools import ROOT

MANUAL = (ROOT / "docs/teaching.md").read_text("utf-8")
VARIABLE, FASHION_DIRECTORY = re.search(
    r"^(\w+)=(\S+) make lab$", MANUAL, re.M
).groups()
LABEL_FILE = MNIST_FILENAMES[3]


@pytest.fixture(autouse=True)
def empty_dataset_cache():
    data.mnist_bytes.cache_clear()
    yield
    data.mnist_bytes.cache_clear()


@pytest.mark.parametrize("name", ["01-digits", "07-backpropagation"])  # 28x28 and 20x20
@pytest.mark.slow
def test_chapter_runs_on_fashion_mnist(monkeypatch, name):
    if not Path(FASHION_DIRECTORY).is_dir():
        abort_test = pytest.fail if os.environ.get("CI") else pytest.skip
        abort_test("dataset-fashion-mnist is not installed")
    monkeypatch.setenv(VARIABLE, FASHION_DIRECTORY)
    train = Chapter(name).run()["train"]
    assert train.images.mean() == pytest.approx(0.286, abs=0.01)  # MNIST's is 0.131


def encode_idx(array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return header + array.astype(np.uint8).tobytes()


def test_uncompressed_file_is_accepted(monkeypatch, tmp_path):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    (tmp_path / LABEL_FILE).write_bytes(content := encode_idx(np.arange(10_000) % 10))
    assert data.mnist_bytes(LABEL_FILE) == content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b"text", "corrupt file"),
        (gzip.compress(encode_idx(np.arange(10))), r"got \(10,\)"),
        (gzip.compress(encode_idx(np.arange(10_000) % 26)), "0 to 9"),
    ],
    ids=["missing", "corrupt", "wrong shape", "wrong classes"],
)
def test_incompatible_file_is_rejected(monkeypatch, tmp_path, content, message):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    if content:
        (tmp_path / f"{LABEL_FILE}.gz").write_bytes(content)
    with pytest.raises(ValueError, match=f"{LABEL_FILE} from {VARIABLE}.*{message}"):
        data.mnist_bytes(LABEL_FILE)
