"""The convolutional network: initialisation and training. `layers` has the forward pass."""

from collections.abc import Sequence
from dataclasses import replace
from math import isqrt, prod

import numpy as np
from numpy.typing import NDArray

from helpers import augment, optimize, require, training
from helpers import training_arguments as arguments
from helpers.data.digits import Digits, is_image_data
from helpers.diagnostics import flag_failed_training
from helpers.initialise import initial_params, initial_weights
from helpers.model import Model, map_shapes
from helpers.model_cache import cache_model

DEFAULT_RATE = arguments.DefaultRate(0.004)
CONVOLUTIONS = ((6, 2, 20), (4, 2, 48))


def initial_model(
    side: int = 28,
    convolutions: Sequence[Sequence[int]] = CONVOLUTIONS,
    hidden: Sequence[int] = (128,),
    classes: int = 10,
    seed: int = 0,
) -> Model:
    """Return an untrained network for `side` × `side` images, with He initialisation."""
    if np.shape(np.array(convolutions, object))[1:] != (3,) or not len(convolutions):
        raise ValueError(
            "convolutions must be a non-empty sequence of (size, stride, channels), "
            f"such as {CONVOLUTIONS}, got {convolutions!r}"
        )
    arguments.check_dense_layers(hidden, "he", seed)
    rng = np.random.default_rng([seed, 2])  # independent of the dense layers' stream
    params, in_channels = [], 1
    for index, (k, _, out_channels) in enumerate(convolutions):
        require.check_integer(f"size in convolutions[{index}]", k)
        require.check_integer(f"channels in convolutions[{index}]", out_channels)
        F = initial_weights(k * k * in_channels, out_channels, "he", rng)
        params += [F.reshape(k, k, in_channels, out_channels), np.zeros(out_channels)]
        in_channels = out_channels
    strides = tuple(stride for _, stride, _ in convolutions)
    n = prod(map_shapes(params, strides, side)[-1])
    params += initial_params((n, *hidden, classes), "he", seed)
    return Model(params, "relu", strides=strides, side=side)


@cache_model
def train(
    train: Digits,
    valid: Digits | None = None,
    *,
    classes: int = 10,
    convolutions: Sequence[Sequence[int]] = CONVOLUTIONS,
    hidden: Sequence[int] = (128,),
    epochs: int = 10,
    batch_size: int = 128,
    seed: int = 0,
    learning_rate: float = DEFAULT_RATE,
    lam: float = 0.0,
    weight_decay: float = 0.1,
    dropout: float = 0.0,
    distort: float | None = None,
    decay: bool = True,
    shuffle: bool = True,
    patience: int | None = None,
    validate_every: int | None = None,
    start: Model | None = None,
) -> Model:
    """Train a convolutional ReLU network with Adam. The defaults give the book's best model.

    `convolutions` has a (size, stride, channels) for each convolutional layer, and `hidden`
    the widths of the dense layers. `distort` is the amount of `augment.distort` applied to
    each batch: by default 1, or 0 if the inputs are not images. With ten classes,
    `augment.serifs` is applied first. The other arguments are as in `network.train`.
    """
    classes = arguments.get_class_count(start, classes)
    X, y, statistics = arguments.check_training_set(train, classes)
    n = X.shape[1]
    validation_set = arguments.check_validation_set(valid, n, classes, statistics)
    has_valid = valid is not None
    optimize.check_settings(
        learning_rate, lam, epochs, batch_size, patience, validate_every, has_valid
    )
    if isqrt(n) ** 2 != n:
        raise ValueError(
            f"train.images must be square images, got {n} values per row; use network.train"
        )
    amount = float(is_image_data(X)) if distort is None else distort
    require.check_nonnegative("distort", amount)
    if learning_rate is DEFAULT_RATE:
        learning_rate = arguments.scale_adam_rate(DEFAULT_RATE, batch_size)

    def augment_batch(batch: NDArray, rng: np.random.Generator) -> NDArray:
        if classes == 10:  # digits only: serifs would turn the letter l into an I
            batch = augment.serifs(batch, rng)
        return augment.distort(batch, rng, amount)

    model = training.train_network(
        start or initial_model(isqrt(n), convolutions, hidden, classes, seed),
        X,
        y,
        validation_set,
        augment_batch if amount else None,
        optimiser="adam",
        learning_rate=learning_rate,
        lam=lam,
        weight_decay=weight_decay,
        dropout=dropout,
        decay=decay,
        epochs=epochs,
        batch_size=batch_size,
        shuffle=shuffle,
        seed=seed,
        patience=patience,
        validate_every=validate_every,
    )
    return flag_failed_training(replace(model, scale=statistics), X, y)
