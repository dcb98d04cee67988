"""Loading of pictures.zip, the external archive of real handwriting (docs/photos.md)."""

from contextlib import suppress
from io import BytesIO
from zipfile import ZipFile

import numpy as np

from helpers import data


def read_labelled_files(archive_path, directory):
    """Return (label, file) for each image in `directory`. The label prefixes the name."""
    with ZipFile(archive_path) as archive:
        return [
            (name.removeprefix(directory).split("_")[0], BytesIO(archive.read(name)))
            for name in archive.namelist()
            if name.startswith(directory) and name != directory
        ]


def load_single_digits(archive_path):
    """Return the preprocessed single digits. A rejected image is all zeros."""
    labels, files = zip(*read_labelled_files(archive_path, "one/"), strict=True)
    images = np.zeros((len(files), 784), np.float32)
    for i, file in enumerate(files):
        with suppress(ValueError):
            images[i] = data.digit_from_image(file)
    return data.Digits(images, np.array(labels, int))


def transcribe_pages(archive_path, model):
    """Return the expected and the predicted text of each page, with "-" between rows."""
    pairs = []
    for expected, file in read_labelled_files(archive_path, "several/"):
        page = data.find_digits(file)
        predictions = model.predict(page.images).astype(str)
        rows = ["".join(predictions[page.rows == row]) for row in np.unique(page.rows)]
        pairs.append((expected, "-".join(rows)))
    return pairs
