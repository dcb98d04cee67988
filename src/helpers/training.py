"""The minibatch training step and loop of dense and convolutional networks."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
from numpy.typing import NDArray

from helpers import backprop, layers, metrics, optimize, require
from helpers.model import Model
from helpers.parallel import parallelise_cost


def train_network(
    start: Model,
    X: NDArray,
    y: NDArray,
    validation_set: tuple[NDArray, NDArray] | None,
    augment: Callable[[NDArray, np.random.Generator], NDArray] | None,
    *,
    optimiser: str,
    learning_rate: float,
    lam: float,
    weight_decay: float,
    dropout: float,
    decay: bool,
    epochs: int,
    batch_size: int,
    shuffle: bool,
    seed: int,
    patience: int | None,
    validate_every: int | None,
    momentum: float = 0.9,
) -> Model:
    """Train a copy of `start` on validated images X (m, n) and labels y (m,).

    `augment(batch, rng)` transforms each batch. `network.train` documents the keyword
    arguments; the caller validates those that `optimize.check_settings` covers.
    """
    require.check_choice("optimiser", optimiser, ("momentum", "adam"))
    require.check_fraction("dropout", dropout)
    require.check_nonnegative("weight_decay", weight_decay)
    require.check_integer("seed", seed, minimum=0)
    start.inputs("train.images", X)
    m, activation, output = len(X), start.activation, start.output
    step_count = epochs * ceil(m / batch_size)
    params = [p.astype(np.float32, order="C") for p in start.params]
    moments = [(np.zeros_like(p), np.zeros_like(p)) for p in params]
    rng = np.random.default_rng([seed, 1])  # independent of the initial weights' stream
    compute_cost: Callable = backprop.cost_and_gradients
    if start.strides or dropout:
        apply_dropout = partial(layers.dropout, rate=dropout, rng=rng)
        compute_cost = partial(
            layers.cost_and_gradients,
            strides=start.strides,
            drop=apply_dropout if dropout else None,
        )

    def take_step(rows: NDArray, t: int) -> float:
        batch = augment(X[rows], rng) if augment else X[rows]
        batch_lam = float(lam) * len(rows) / m  # keeps the penalty at lam / (2m)
        J, grads = compute_cost(params, batch, y[rows], batch_lam, activation, output)
        eta = float(learning_rate) * (1 - (t - 1) / step_count if decay else 1)
        if weight_decay:
            for W in params[::2]:
                optimize.decay_weights(W, eta, weight_decay)
        for p, (v, s), g in zip(params, moments, grads, strict=True):
            if optimiser == "adam":
                optimize.adam_update(p, v, s, g, eta, t)
            else:
                optimize.momentum_update(p, v, g, eta, momentum)
        return J

    validate = None
    if validation_set:
        validate = metrics.validator(*validation_set, activation, output, start.strides)
    # Half of a convolution's time is memory copying, which BLAS cannot parallelise.
    # With dropout, two threads would draw from `rng` in a nondeterministic order.
    threading_context = (
        parallelise_cost if start.strides and not dropout else nullcontext
    )
    with threading_context(compute_cost) as compute_cost:
        trained_params, history = optimize.descend(
            take_step,
            lambda: [p.copy() for p in params],
            m,
            epochs=epochs,
            batch_size=batch_size,
            rng=rng if shuffle else None,
            validate=validate,
            every=validate_every,
            patience=patience,
        )
    return replace(start, params=trained_params, history=history)
