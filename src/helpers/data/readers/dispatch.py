"""`data.read`: dispatch of a file, directory or zip archive to its format's reader."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from numpy.typing import NDArray

from helpers import require
from helpers.data.digits import Digits
from helpers.data.readers import selection
from helpers.data.readers.arrays import convert_to_digits
from helpers.data.readers.csv_reader import read_csv
from helpers.data.readers.directories import list_directory, list_zip
from helpers.data.readers.idx import read_idx
from helpers.data.readers.image_directory import read_image_directory
from helpers.data.readers.labels import normalise_classes
from helpers.data.readers.matlab import read_mat
from helpers.data.readers.pickle_reader import read_npy, read_pickle
from helpers.data.readers.records import RawDataset, ReadOptions
from helpers.data.readers.streams import Opener, open_data_file, prefix_errors

ARRAY_READERS = {"idx": read_idx, "npy": read_npy}  # labels are in a separate file
DATASET_READERS = {"pickle": read_pickle, "mat": read_mat, "csv": read_csv}
IMAGE_SUFFIX = r"(?i)\.(png|jpe?g|jfif|bmp|gif|tiff?|webp|avif|heic|p[bgp]m)$"
DATA_SUFFIX = r"(?i)\.(csv|tsv|np[yz]|pkl|pickle|mat|idx\d?|zip)(\.gz)?$"


def read(
    path: str | PathLike[str],
    split: str = "train",
    *,
    classes: int | Iterable[int | str] = 10,
    images: str | None = None,
    labels: str | int | None = None,
    sideways: bool | None = None,
    axis: int | None = None,
    invert: bool | None = None,
    convert: Callable | None = None,
) -> Digits:
    """Read IDX, pickle, .npz, .npy, .mat, CSV, or a directory or zip of these or images.

    Return float32 images (m, pixels) in 0..1, and labels (m,) or None. `split` is
    "train", "valid" or "test". `classes` is the number of classes, or their labels in
    order. An ambiguous file raises a ValueError that names the argument to pass:

    - `images`, `labels`: the name of an array, file or column. `labels=False` reads none.
    - `sideways`: whether each image is stored in column-major order, as in EMNIST.
    - `axis`: the axis that indexes the images, such as -1 for (784, m).
    - `invert`: whether to invert images that have a light background.
    - `convert`: a function from an open image file to pixels, like `digit_from_image`.
    """
    require.check_choice("split", split, selection.SPLIT_TOKENS)
    if not isinstance(path, str | PathLike):
        raise ValueError(f"path must be a str or PathLike, got {type(path).__name__}")
    for name, value in ("sideways", sideways), ("invert", invert):
        if value not in (True, False, None):
            raise ValueError(f"{name} must be True, False or None, got {value!r}")
    if axis not in (None, 0, 1, -1):
        raise ValueError(f"axis must be 0, 1, -1 or None, got {axis!r}")
    path, classes = Path(path).expanduser(), normalise_classes(classes)
    options = ReadOptions(
        split, classes, images, labels, sideways, axis, invert, convert
    )
    with prefix_errors(f"Cannot read {path}"):
        if path.is_dir():
            dataset = _read_directory(list_directory(path, "**"), options)
        else:
            dataset = _read_file(path.name, _list_related_files(path, options), options)
        dataset = replace(dataset, source=f"{path.name}/{dataset.source}")
        return convert_to_digits(dataset, options)


def _list_related_files(path: Path, options: ReadOptions) -> dict[str, Opener]:
    """List the file at `path` and the sibling files that may hold its labels."""
    # Extraction may have put each IDX file in a directory of the same name.
    directory = path.parent.parent if "-ubyte" in path.parent.name else path.parent
    files = list_directory(directory, "*", "*-ubyte/*")
    names = files if options.labels else selection.match_labels(path.name, files)
    return {name: files[name] for name in names} | {path.name: lambda: path.open("rb")}


def _read_directory(files: dict[str, Opener], options: ReadOptions) -> RawDataset:
    """Read a directory or zip: its IDX files, else its image files or other data files."""
    idx_names = [name for name in files if "ubyte" in name]
    data_names = idx_names or [name for name in files if re.search(DATA_SUFFIX, name)]
    matches = fnmatch.filter(files, options.images or "*")
    image_names = [name for name in matches if re.search(IMAGE_SUFFIX, name)]
    is_mostly_images = not idx_names and len(image_names) > len(data_names)
    if image_names and (options.images or is_mostly_images):
        return read_image_directory(files, image_names, options)

    min_depth = min((name.count("/") for name in idx_names), default=0)
    top_idx_names = [name for name in idx_names if name.count("/") == min_depth]
    candidates = top_idx_names or data_names or [*files]
    is_file_named = options.images in files or f"{options.images}.npy" in files
    if len(candidates) == 1 and not is_file_named:  # images= may name an array in it
        name = candidates[0]
    else:
        name = selection.select_images(files if options.images else candidates, options)
        options = replace(options, images=None)
    # Labels may be in y_train.txt, but not in README.txt unless labels= names it.
    label_names = files if options.labels else filter(selection.is_label_name, files)
    related_files = {key: files[key] for key in [*data_names, *label_names, name]}
    with prefix_errors(name):
        dataset = _read_file(name, related_files, options)
        if dataset.labels is None and idx_names and options.labels is None:
            raise ValueError("no matching IDX label file; add it, or pass labels=False")
    return replace(dataset, source=f"{name}/{dataset.source}")


def _read_file(name: str, files: dict[str, Opener], options: ReadOptions) -> RawDataset:
    """Read `files[name]`, and its labels from another of `files` if it holds none."""
    with open_data_file(files[name]) as (file_format, file):
        if file_format == "zip":
            return _read_directory(list_zip(file), options)
        if options.convert:
            raise ValueError(f"convert= needs image files, got {file_format}; omit it")
        if options.images and file_format not in ("pickle", "mat"):
            raise ValueError(f"images={options.images!r} matches no array; omit it")
        if file_format in ARRAY_READERS:
            dataset = RawDataset(ARRAY_READERS[file_format](file))
        else:
            dataset = DATASET_READERS[file_format](file, options)
            if dataset.labels is not None or not selection.match_labels(name, files):
                return dataset
    if label_name := selection.select_labels(name, files, options.labels):
        with prefix_errors(label_name):
            return replace(dataset, labels=_read_label_file(files[label_name]))
    return dataset


def _read_label_file(opener: Opener) -> NDArray:
    with open_data_file(opener) as (file_format, file):
        if file_format not in ARRAY_READERS:
            raise ValueError(
                f"label file must be IDX or .npy, got {file_format}; pass labels=False"
            )
        return ARRAY_READERS[file_format](file)
