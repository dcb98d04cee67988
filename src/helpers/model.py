"""A trained classifier. A linear model is a network with no hidden layer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers import layers, require
from helpers.backprop import forward
from helpers.history import History
from helpers.input_statistics import InputStatistics
from helpers.units import ACTIVATIONS, sigmoid, softmax

OUTPUT_FUNCTIONS = {"softmax": softmax, "sigmoid": sigmoid}


@dataclass(eq=False)
class Model:
    """A classifier: parameters [W1, b1, W2, b2, ...], architecture and training history.

    `activation` is the hidden layers' function; `output` maps scores to probabilities.
    `scale` has the training inputs' statistics; inputs on another scale are rejected.

    A convolutional network takes `side` × `side` images. Its first weights are filters
    (k, k, input channels, output channels), one for each of `strides`.
    """

    params: list[NDArray]
    activation: str = "sigmoid"
    output: str = "softmax"
    history: History = field(default_factory=History)
    scale: InputStatistics | None = None
    strides: tuple[int, ...] = ()
    side: int | None = None

    def __post_init__(self) -> None:
        require.check_choice("activation", self.activation, ACTIVATIONS)
        require.check_choice("output", self.output, OUTPUT_FUNCTIONS)
        layer_sizes(self.params, self.strides, self.side)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of values in each layer, inputs first."""
        return layer_sizes(self.params, self.strides, self.side)

    @property
    def classes(self) -> int:
        """K, the number of classes."""
        return len(self.params[-1])

    def inputs(self, name: str, images: ArrayLike) -> NDArray:
        """Return `images` as float32 (m, pixels), validated against `sizes` and `scale`."""
        X = require.check_images(name, images, self.sizes[0])
        if self.scale:
            self.scale.check_images(name, X)
        return X

    def scores(self, images: ArrayLike) -> NDArray:
        """Return scores (m, K) for images (m, pixels), or (K,) for one image (pixels,)."""
        if np.ndim(images) == 1:
            return self.scores(np.asarray(images)[None])[0]
        X = self.inputs("images", images)
        return unchecked_scores(self.params, X, self.activation, self.strides)

    def feature_maps(self, images: ArrayLike) -> list[NDArray]:
        """Return each convolution's activations (m, h, w, channels); no m for one image."""
        if np.ndim(images) == 1:
            return [A[0] for A in self.feature_maps(np.asarray(images)[None])]
        X = self.inputs("images", images)
        maps, _ = layers.forward(self.params, X, self.activation, self.strides)
        return [A.value for A in maps]

    def probabilities(self, images: ArrayLike) -> NDArray:
        """Return the softmax or the elementwise sigmoid of the scores, per `output`."""
        return OUTPUT_FUNCTIONS[self.output](self.scores(images))

    def predict(self, images: ArrayLike) -> NDArray:
        """Return the highest-scoring classes (m,), or one class for one image."""
        return self.scores(images).argmax(axis=-1)

    def __repr__(self) -> str:
        units = f", {self.activation} units" if len(self.params) > 2 else ""
        shapes = (
            map_shapes(self.params, self.strides, self.side) if self.strides else []
        )
        names = ["x".join(map(str, shape)) for shape in shapes]
        topology = "-".join(names + [str(size) for size in self.sizes[len(shapes) :]])
        return f"Model({topology}{units}, {self.output} output, {self.history.status})"


def unchecked_scores(
    params: list[NDArray], X: NDArray, activation: str, strides: Sequence[int] = ()
) -> NDArray:
    """Return scores (m, K) for unvalidated images X (m, n), in batches to limit memory."""

    def compute_scores(x: NDArray) -> NDArray:
        if strides:
            return layers.forward(params, x, activation, strides)[1].value
        return forward(params, x, activation)[1]

    batch_size = 128 if strides else 2048
    batches = (X[i : i + batch_size] for i in range(0, len(X), batch_size))
    return np.vstack([compute_scores(batch) for batch in batches])


def map_shapes(
    params: list[NDArray], strides: Sequence[int], side: Any
) -> list[tuple[int, int, int]]:
    """Return the (height, width, channels) of the input and of each convolution's output."""
    require.check_integer("side", side)
    shapes = [(side, side, 1)]
    for F, b, stride in zip(params[::2], params[1::2], strides, strict=False):
        layer, k, (side, _, channels) = len(shapes), len(F), shapes[-1]
        require.check_integer(f"stride of convolution {layer}", stride)
        if np.ndim(b) != 1 or np.shape(F) != (k, k, channels, len(b)):
            raise ValueError(
                f"convolution {layer} must have filters (k, k, {channels}, channels) and "
                f"biases (channels,), got shapes {np.shape(F)} and {np.shape(b)}"
            )
        if k > side:
            raise ValueError(
                f"convolution {layer} must have filters no larger than its {side}x{side} "
                f"input, got {k}x{k}; use smaller filters or strides, or fewer layers"
            )
        side = (side - k) // stride + 1
        shapes.append((side, side, len(b)))
    return shapes


def layer_sizes(
    params: list[NDArray], strides: Sequence[int] = (), side: int | None = None
) -> tuple[int, ...]:
    """Return the layer widths of [W1, b1, W2, b2, ...]. Raise if the shapes mismatch."""
    if strides:
        map_sizes = [prod(shape) for shape in map_shapes(params, strides, side)]
        n, *dense_sizes = layer_sizes(params[2 * len(strides) :])
        if n != map_sizes[-1]:
            raise ValueError(
                f"the first dense layer must have {map_sizes[-1]} inputs to match the last "
                f"convolution, got {n}"
            )
        return (*map_sizes, *dense_sizes)
    shapes = [np.shape(p) for p in params]
    if shapes and len(shapes) % 2 == 0 and all(len(s) == 2 for s in shapes[::2]):
        sizes = (shapes[0][0], *(s[1] for s in shapes[::2]))
        if shapes == [s for n, k in pairwise(sizes) for s in [(n, k), (k,)]]:
            return sizes
    raise ValueError(
        "params must be [W1, b1, W2, b2, ...], with each W shaped (inputs, outputs) "
        f"and each b (outputs,), got shapes {shapes}"
    )
