"""Adapt a model to the 28x28 images of the drawing pad and the photo upload."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers import require
from helpers.data.datasets import MNIST_FILENAMES, mnist_bytes, shrink
from helpers.data.readers.idx import parse_idx
from helpers.model import Model


class DownsamplingModel(Model):
    """A 20x20 model that accepts 28x28 images by downsampling them."""

    def inputs(self, name: str, images: ArrayLike) -> NDArray:
        return shrink(require.check_images(name, images, 784))


def adapt_model(model: Model) -> Model:
    """Validate `model`, and return it as a model with 784 inputs."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be a trained Model, got {type(model).__name__}")
    input_size = model.sizes[0]
    if input_size not in (784, 400):
        raise ValueError(
            f"model must have 784 (28x28) or 400 (20x20) inputs, got {input_size}"
        )
    if not all(np.isfinite(p).all() for p in model.params):
        raise ValueError(
            "model.params must be finite, got NaN or infinity; "
            "retrain with a lower learning_rate"
        )
    if model.scale:
        X = parse_idx(mnist_bytes(MNIST_FILENAMES[2]))[:20].reshape(20, -1) / 255
        X = X if input_size == 784 else shrink(X)
        model.scale.check_images("drawings and photos", X)
    return model if input_size == 784 else DownsamplingModel(**vars(model))
