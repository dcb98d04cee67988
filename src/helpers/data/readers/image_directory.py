"""Image files with one directory per class, as in train/7/0001.png."""

from collections.abc import Callable
from posixpath import basename, dirname

import numpy as np

from helpers.data.readers.image_validation import has_light_background
from helpers.data.readers.records import RawDataset, ReadOptions
from helpers.data.readers.selection import filter_by_split, format_names, parse_split
from helpers.data.readers.streams import Opener, check_size, prefix_errors

CONVERT_HINT = "for photos of digits, pass convert=data.digit_from_image"


def read_image_directory(
    files: dict[str, Opener], names: list[str], options: ReadOptions
) -> RawDataset:
    """Read those of the image files `names` that are in the split, as greyscale."""
    from helpers.data.photos.image_io import load_greyscale  # imports Pillow

    splits = {}
    for directory in set(map(dirname, names)):  # a class may be named "train"
        leaf = "" if basename(directory) in options.classes else basename(directory)
        splits[directory] = parse_split(f"{leaf}/{dirname(directory)}")
    paths = set(splits if options.images else filter_by_split(splits, options.split))
    patterns = {f"{dirname(path)}/*/*".lstrip("/") if path else "*" for path in paths}
    if len(patterns) > 1:
        raise ValueError(
            f"expected one set of images, got {format_names(sorted(patterns))}; "
            "pass images=<pattern>"
        )
    if options.labels is not False and (options.labels is not None or len(paths) < 2):
        raise ValueError(
            "labels of image files must be the names of 2 or more directories, got "
            f"{len(paths)} and labels={options.labels!r}; pass labels=False for none"
        )

    convert: Callable = options.convert or load_greyscale
    images = []
    names = [name for name in names if dirname(name) in paths]
    for name in names:
        with prefix_errors(name), files[name]() as file:
            images.append(image := np.asarray(convert(file)))
            if image.shape != images[0].shape or len(set(image.shape)) != 1:
                raise ValueError(
                    f"images must be square and equal in size, got {image.shape} "
                    f"(the first is {images[0].shape}); {CONVERT_HINT}"
                )
        check_size((len(names),), image.nbytes)
    X, y = np.array(images), np.array([basename(dirname(name)) for name in names])
    if X.ndim == 3 and options.invert is not False and has_light_background(X).std():
        raise ValueError(
            f"mixed light and dark backgrounds; {CONVERT_HINT}, else invert=False"
        )
    return RawDataset(X, y, splits[dirname(names[0])] or "", axis=0, sideways=False)
