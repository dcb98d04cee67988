"""Selection of the image and label entries among named files or arrays."""

import re
from collections.abc import Collection

from helpers.data.readers.records import ReadOptions

SPLIT_TOKENS = {
    "train": {"train", "training"},
    "valid": {"valid", "validation", "val", "dev"},
    "test": {"test", "testing", "t10k"},
}
IMAGE_TOKENS = {"x", "image", "images", "img", "imgs", "data"}
LABEL_TOKENS = {"y", "label", "labels", "target", "targets"}


def tokenise_name(name: str) -> frozenset[str]:
    """Return the lower-case tokens of a name like trainImages or train-images.idx3.gz."""
    delimited = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=idx)\d|\.gz\b", " ", name)
    return frozenset(re.findall(r"[^\W_]+", delimited.lower()))


def is_label_name(name: str) -> bool:
    return bool(tokenise_name(name) & LABEL_TOKENS)


def parse_split(path: str) -> str | None:
    """Return the split of the last path component that names exactly one split."""
    for tokens in map(tokenise_name, reversed(path.split("/"))):
        splits = [split for split in SPLIT_TOKENS if SPLIT_TOKENS[split] & tokens]
        if len(splits) == 1:
            return splits[0]
    return None


def format_names(names: Collection[str]) -> str:
    """Format the first 12 names for an error message."""
    quoted_names = [repr(name.removesuffix(".npy")) for name in names]
    return ", ".join(quoted_names[:12]) or "none"


def build_ambiguous_labels_error(names: Collection[str]) -> ValueError:
    return ValueError(
        f"ambiguous labels in {format_names(names)}; pass labels=<name> or labels=False"
    )


def filter_by_split(splits: dict[str, str | None], split: str) -> list[str]:
    """Return the names in `split`, or all names if none has a split."""
    choices = [name for name in SPLIT_TOKENS if name in splits.values()]
    if choices and split not in choices:
        raise ValueError(f"split must be one of {format_names(choices)}, got {split!r}")
    return [name for name in splits if splits[name] == split or not choices]


def resolve_name(parameter: str, value: object, names: Collection[str]) -> str:
    """Return the name that equals `value`, apart from an .npy suffix."""
    if matches := {f"{value}", f"{value}.npy"} & {*names}:
        return min(matches)
    raise ValueError(f"{parameter} must be one of {format_names(names)}, got {value!r}")


def select_images(names: Collection[str], options: ReadOptions) -> str:
    """Return the name of the entry that holds the images of `options.split`."""
    if options.images:
        return resolve_name("images", options.images, names)
    candidates = [*names]
    if len(names) > 1:
        splits = {name: parse_split(name) for name in names if not is_label_name(name)}
        image_names = [name for name in splits if tokenise_name(name) & IMAGE_TOKENS]
        if any(splits.values()) and "train" not in splits.values():  # X and X_test
            splits |= {name: splits[name] or "train" for name in image_names}
        candidates = filter_by_split(splits, options.split)
        candidates = [name for name in candidates if name in image_names] or candidates
    if len(candidates) != 1:
        actual = format_names(candidates or names)
        raise ValueError(f"expected one image array, got {actual}; pass images=<name>")
    return candidates[0]


def match_labels(image_name: str, names: Collection[str]) -> list[str]:
    """Return the label names that pair with `image_name`, as y_test does with x_test."""
    stem = tokenise_name(image_name) - IMAGE_TOKENS
    role_tokens = IMAGE_TOKENS | LABEL_TOKENS
    label_names = (name for name in names if name != image_name and is_label_name(name))
    return [name for name in label_names if tokenise_name(name) - role_tokens == stem]


def select_labels(image_name: str, names: Collection, labels: object) -> str | None:
    """Return the name of the entry that holds the labels of `image_name`, if any."""
    if labels is not None:
        return None if labels is False else resolve_name("labels", labels, names)
    splits = None, parse_split(image_name) or "train"
    candidates = match_labels(image_name, names) or [
        name for name in names if name != image_name and parse_split(name) in splits
    ]
    if len(candidates) > 1 or not all(map(is_label_name, candidates)):
        raise build_ambiguous_labels_error(candidates)
    return candidates[0] if candidates else None
