"""Theano 1.0.5 in float32, with its fused softmax and batches sliced from shared data."""

from typing import Any

import numpy as np
import theano
import theano.tensor as T

from benchmarks import baselines as config


def prepare_softmax(
    train: Any, valid: Any, epochs: int = config.SOFTMAX_EPOCHS
) -> config.TimedRun:
    X, Y, valid_x, valid_y = (theano.shared(a, borrow=True) for a in [*train, *valid])
    W, b = (theano.shared(np.zeros(shape, np.float32)) for shape in [(784, 10), (10,)])
    i = T.lscalar()
    rows = slice(i * config.SOFTMAX_BATCH_SIZE, (i + 1) * config.SOFTMAX_BATCH_SIZE)
    J = T.nnet.categorical_crossentropy(
        T.nnet.softmax(X[rows].dot(W) + b), Y[rows]
    ).mean()
    updates = [
        (w, w - np.float32(config.SOFTMAX_LEARNING_RATE) * T.grad(J, w)) for w in [W, b]
    ]
    apply_step = theano.function([i], J, updates=updates)
    compute_error = theano.function(
        [], T.neq((valid_x.dot(W) + b).argmax(1), valid_y).mean()
    )

    def run_training() -> Any:
        errors = []
        for w in [W, b]:
            w.set_value(0 * w.get_value())
        for _ in range(epochs):
            for batch_index in range(len(train.labels) // config.SOFTMAX_BATCH_SIZE):
                apply_step(batch_index)
            errors.append(float(compute_error()))
        return [W.get_value(), b.get_value()], errors

    return run_training
