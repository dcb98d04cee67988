"""Connected components and their bounding boxes: (top, left, bottom, right), half-open."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage


def label_components(mask: NDArray) -> tuple[NDArray, NDArray]:
    """Return the label image (h, w) of the 8-connected components, and their boxes."""
    labels = ndimage.label(mask, np.ones((3, 3)))[0]
    return labels, find_boxes(labels)


def find_boxes(labels: NDArray) -> NDArray:
    """Return the bounding boxes (n, 4) of labels 1 to n."""
    slices = ndimage.find_objects(labels)
    boxes = [(y.start, x.start, y.stop, x.stop) for y, x in slices]
    return np.array(boxes, int).reshape(-1, 4)


def find_box(mask: NDArray) -> NDArray:
    """Return the bounding box (4,) of the non-zero pixels."""
    points = np.argwhere(mask)
    return np.r_[points.min(axis=0), points.max(axis=0) + 1]


def merge_boxes(boxes: NDArray) -> NDArray:
    """Return the bounding box (4,) of `boxes` (n, 4)."""
    return np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]


def get_sizes(boxes: NDArray) -> NDArray:
    """Return the height and width (..., 2) of `boxes` (..., 4)."""
    return boxes[..., 2:] - boxes[..., :2]


def compute_gaps(boxes: NDArray) -> NDArray:
    """Return the pairwise gaps (n, n) between `boxes`, negative where they overlap."""
    starts, ends = boxes[:, :2], boxes[:, 2:]
    return np.maximum(starts[:, None] - ends, starts - ends[:, None]).max(axis=2)


def compute_spacing(boxes: NDArray) -> float:
    """Return the median gap between a box and its nearest neighbour."""
    gaps = compute_gaps(boxes) + np.diag([np.inf] * len(boxes))
    return float(np.median(gaps.min(axis=1)))


def is_at_border(boxes: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Return which `boxes` (n, 4) touch the border of an image of `shape`."""
    return ((boxes[:, :2] == 0) | (boxes[:, 2:] == shape)).any(axis=1)
