"""Dense networks: the validated cost and two trainers. `backprop` has the algorithm."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import isqrt
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers import augment, optimize, require, training
from helpers import training_arguments as arguments
from helpers.backprop import cost_and_gradients
from helpers.data.digits import Digits, is_image_data, squares
from helpers.diagnostics import flag_failed_training
from helpers.initialise import initial_params
from helpers.model import Model
from helpers.model_cache import cache_model

DEFAULT_RATE = arguments.DefaultRate(0.15)


def cost(
    params: list[NDArray],
    images: ArrayLike,
    labels: ArrayLike,
    lam: float = 0.0,
    *,
    activation: str = "sigmoid",
    output: str = "sigmoid",
) -> tuple[float, list[NDArray]]:
    """Return the cost and gradients of [W1, b1, ...] on images (m, n) and labels (m,).

    By default this is the course's cost: sigmoid units, and binary cross-entropy summed
    over the outputs. `activation` may also be "tanh" or "relu", and `output` "softmax".
    """
    params = [np.asarray(p, np.result_type(np.asarray(p), np.float32)) for p in params]
    sizes = Model(params, activation, output).sizes
    X = require.check_matrix("images", images, sizes[0])
    if X.dtype == np.uint8:
        X = require.check_images("images", X)
    y = require.check_labels("labels", labels, len(X), classes=sizes[-1])
    require.check_nonnegative("lam", lam)
    J, grads = cost_and_gradients(params, X, y, lam, activation, output)
    return float(J), grads


@cache_model
def train(
    train: Digits,
    valid: Digits | None = None,
    *,
    classes: int = 10,
    hidden: Sequence[int] = (512,),
    epochs: int = 25,
    batch_size: int = 128,
    seed: int = 0,
    learning_rate: float = DEFAULT_RATE,
    lam: float = 0.0,
    momentum: float = 0.9,
    decay: bool = True,
    shift: int | None = None,
    activation: str = "relu",
    output: str = "softmax",
    init: str = "he",
    epsilon: float = 0.12,
    shuffle: bool = True,
    patience: int | None = None,
    validate_every: int | None = None,
    start: Model | None = None,
    optimiser: str = "momentum",
    dropout: float = 0.0,
    weight_decay: float = 0.0,
) -> Model:
    """Train a network by minibatch gradient descent. The defaults give the best dense model.

    The default `learning_rate` is reduced for `batch_size` < 100 and for `momentum` > 0.9.
    With `decay`, it decreases linearly to zero. Each image in a batch is translated at
    random by up to `shift` pixels: by default 1, or 0 if the inputs are not images.
    `init` is "zero", "uniform" (±`epsilon`), "glorot" or "he". `classes`, validation,
    `patience` and the status are as in `softmax.train`.

    `optimiser` may be "adam", which has fixed moment decay rates and a default learning
    rate of 0.003. `dropout` is the probability of zeroing each hidden activation. Each step
    multiplies the weights by 1 - η · `weight_decay`.

    `start` is a model to fine-tune. It is not modified, and its layers, activation, output
    and classes override those arguments.
    """
    classes = arguments.get_class_count(start, classes)
    X, y, statistics = arguments.check_training_set(train, classes)
    n = X.shape[1]
    validation_set = arguments.check_validation_set(valid, n, classes, statistics)
    has_valid = valid is not None
    optimize.check_settings(
        learning_rate, lam, epochs, batch_size, patience, validate_every, has_valid
    )
    require.check_fraction("momentum", momentum)
    if optimiser == "adam" and momentum != 0.9:
        raise ValueError(
            f'momentum must be 0.9 with optimiser="adam", got {momentum!r}; '
            'pass optimiser="momentum" to set it'
        )
    if learning_rate is DEFAULT_RATE and optimiser == "adam":
        learning_rate = arguments.scale_adam_rate(0.003, batch_size)
    elif learning_rate is DEFAULT_RATE:  # bounds the effective step size per example
        momentum_factor = min(1, (1 - momentum) / (1 - 0.9))
        learning_rate = DEFAULT_RATE * min(1, batch_size / 100) * momentum_factor
    shift = int(is_image_data(X)) if shift is None else shift
    require.check_integer("shift", shift, minimum=0)
    if shift and isqrt(n) ** 2 != n:
        raise ValueError(
            f"shift={shift} requires square images, got {n} values per row; pass shift=0"
        )
    if start is None:
        arguments.check_dense_layers(hidden, init, seed)
        params = initial_params((n, *hidden, classes), init, seed, epsilon)
        start = Model(params, activation, output)
    model = training.train_network(
        start,
        X,
        y,
        validation_set,
        partial(augment.shift, pixels=shift) if shift else None,
        optimiser=optimiser,
        momentum=momentum,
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


def train_scipy(
    train: Digits,
    *,
    classes: int = 10,
    hidden: Sequence[int] = (25,),
    lam: float = 1.0,
    iterations: int = 50,
    method: str = "CG",
    seed: int = 0,
    activation: str = "sigmoid",
    output: str = "sigmoid",
    init: str = "uniform",
    epsilon: float = 0.12,
) -> Model:
    """Train on the full batch with `scipy.optimize.minimize`, in float64.

    The defaults are the course's settings. `method` is "CG" or "L-BFGS-B". The history has
    the cost after each iteration, and the convergence status.
    """
    X, y, statistics = arguments.check_training_set(train, classes)
    X = X.astype(np.float64)
    require.check_nonnegative("lam", lam)
    arguments.check_dense_layers(hidden, init, seed)
    params = initial_params((X.shape[1], *hidden, classes), init, seed, epsilon)
    model = Model(params, activation, output, scale=statistics)
    model.params, model.history = optimize.minimize(
        lambda params: cost_and_gradients(params, X, y, lam, activation, output),
        model.params,
        method,
        iterations,
    )
    return flag_failed_training(model, X, y)


def read_course_weights(path: str | PathLike[str]) -> Model:
    """Read `Theta1` and `Theta2` from the course's ex3weights.mat or ex4weights.mat.

    The model takes the upright images of `data.load_small()` and predicts 0..9.
    """
    from scipy.io import loadmat

    with Path(path).expanduser().open("rb") as file:
        try:
            variables = loadmat(file, variable_names=["Theta1", "Theta2"])
        except Exception as error:  # SciPy raises many types for a corrupt file
            raise ValueError(f"{path} is not a valid MATLAB file: {error}") from error
    if missing_names := sorted({"Theta1", "Theta2"} - variables.keys()):
        raise ValueError(
            f"{path} must contain Theta1 and Theta2, lacks {missing_names}"
        )
    Theta1 = require.check_matrix(f"Theta1 in {path}", variables["Theta1"], 401)
    Theta2 = require.check_matrix(
        f"Theta2 in {path}", variables["Theta2"], len(Theta1) + 1
    )
    if len(Theta2) != 10:
        raise ValueError(f"Theta2 in {path} must have 10 rows, got {len(Theta2)}")
    # The course stores images column-major, biases first, and outputs as 1..9, 0.
    Theta1, Theta2 = Theta1.astype(float), np.roll(Theta2.astype(float), 1, axis=0)
    W1 = squares(Theta1[:, 1:]).transpose(2, 1, 0).reshape(400, -1)
    params = [W1, Theta1[:, 0], Theta2[:, 1:].T, Theta2[:, 0]]
    return Model([p.copy() for p in params], "sigmoid", "sigmoid")
