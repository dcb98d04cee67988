"""Training of the glyph classifier."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from helpers import convnet, data
from helpers.data.photos.glyph_classifier import STRIDES, WEIGHTS_PATH
from tools.glyphs.dataset import generate_examples


def train_classifier(handwriting_fonts: list[Path]) -> None:
    """Generate the training set, train, and write float16 weights to WEIGHTS_PATH."""
    generate_shard = partial(
        generate_examples, data.load_mnist()[0], handwriting_fonts, 30_000
    )
    with ProcessPoolExecutor() as pool:
        X, y = map(
            np.concatenate, zip(*pool.map(generate_shard, range(10)), strict=True)
        )
    model = convnet.train(
        data.Digits(X, y),
        classes=16,
        convolutions=list(zip((6, 3, 3), STRIDES, (32, 64, 64), strict=True)),
        epochs=8,
        distort=0.9,
        batch_size=256,
        learning_rate=0.003,
        weight_decay=0.03,
    )
    with open(WEIGHTS_PATH, "wb") as file:
        np.savez_compressed(file, *(np.float16(array) for array in model.params))
