"""The input and the output of every format reader."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import NDArray


@dataclass(frozen=True)
class ReadOptions:
    """The validated arguments of `data.read`."""

    split: str
    classes: tuple[str, ...]  # normalised labels, in class order
    images: str | None
    labels: str | int | None
    sideways: bool | None
    axis: int | None
    invert: bool | None
    convert: Callable | None


@dataclass(frozen=True)
class RawDataset:
    """Images and labels as stored, with the metadata that their format provides."""

    images: NDArray
    labels: NDArray | None = None
    source: str = ""  # path of the images, such as "mnist.zip/train.csv"
    axis: int | None = None  # default for ReadOptions.axis
    sideways: bool | None = None  # default for ReadOptions.sideways
    line_numbers: list[int] | None = None  # of each image in a CSV file
