"""Softmax regression as a Theano graph, and a trainer for it."""

from collections import deque
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from inspect import unwrap
from math import ceil
from typing import Any

import numpy as np
import pytensor as theano
import pytensor.tensor as T
from numpy.typing import ArrayLike, NDArray

from helpers import losses, optimize, require
from helpers import training_arguments as arguments
from helpers.backend import sparse
from helpers.backprop import cost_and_gradients
from helpers.data.digits import Digits
from helpers.diagnostics import flag_failed_training
from helpers.losses import Tensor
from helpers.metrics import Validator
from helpers.model import Model
from helpers.model_cache import cache_model

# `train` validates all labels once, so the graph omits the per-batch validation.
softmax_crossentropy = unwrap(losses.softmax_crossentropy)

DEFAULT_RATE = arguments.DefaultRate(0.13)


def scores(x: Tensor, W: Tensor, b: Tensor) -> Tensor:
    """Return scores (B, K) for images x (B, n), weights W (n, K), biases b (K,)."""
    return T.dot(x, W) + b


def cost(x: Tensor, y: Tensor, W: Tensor, b: Tensor, lam: Tensor, m: Tensor) -> Tensor:
    """Return the batch's mean loss plus the L2 penalty for m training images."""
    loss = softmax_crossentropy(scores(x, W, b), y)
    return loss + lam / (2 * m) * T.sum(W**2)


def descent_updates(
    J: Tensor, params: list[Tensor], eta: Tensor
) -> list[tuple[Tensor, Tensor]]:
    """Pair each parameter with its value after one gradient descent step."""
    grads = theano.grad(J, params, disconnected_inputs="ignore")
    return [(p, p - eta * g) for p, g in zip(params, grads, strict=True)]


def make_step(
    W: Tensor,
    b: Tensor,
    images: Tensor,
    labels: Tensor,
    eta: Tensor,
    lam: Tensor,
    m: Tensor,
    mode: Any,
) -> Callable[[NDArray], NDArray]:
    """Compile step(rows): it updates W and b, and returns the cost."""
    x, y, rows = T.fmatrix("x"), T.lvector("y"), T.lvector("rows")
    J = cost(x, y, W, b, lam, m)
    updates = descent_updates(J, [W, b], eta)
    givens = {x: images[rows], y: labels[rows]}
    return theano.function([rows], J, updates=updates, givens=givens, mode=mode)


def compile_step(
    W: Tensor, b: Tensor, images: Tensor, labels: Tensor, mode: Any
) -> Callable[..., NDArray]:
    """Compile step(rows, eta, lam) -> cost from four shared variables.

    This wraps `make_step`. One compilation serves any eta, lam, number of images and
    `floatX`.
    """
    buffers = [np.zeros((), np.float32), np.zeros((), np.float32)]
    shared_eta, shared_lam = (theano.shared(buffer, borrow=True) for buffer in buffers)
    m = T.cast(labels.shape[0], "float32")
    graph_step: Any = make_step(W, b, images, labels, shared_eta, shared_lam, m, mode)
    graph_step.trust_input = True  # `take_step` converts rows to the declared type

    def take_step(rows: ArrayLike, eta: float, lam: float) -> NDArray:
        buffers[0][...], buffers[1][...] = eta, lam
        return graph_step(np.asarray(rows, np.int64))

    return take_step


@cache_model
def train(
    train: Digits,
    valid: Digits | None = None,
    *,
    classes: int = 10,
    learning_rate: float = DEFAULT_RATE,
    lam: float = 0.0,
    epochs: int = 100,
    batch_size: int = 600,
    shuffle: bool = True,
    patience: int | None = None,
    seed: int = 0,
    validate_every: int | None = None,
    augment: Callable[[NDArray, np.random.Generator], NDArray] | None = None,
    mode: str = "NUMPY",
) -> Model:
    """Train softmax regression from zero weights by minibatch gradient descent.

    Labels are in 0..`classes` - 1. The default `learning_rate` is reduced for
    `batch_size` < 10.

    `valid` is evaluated once per epoch, or every `validate_every` batches.

    `patience` enables early stopping. It is the minimum number of batches; a significant
    improvement at batch t raises it to 2t. The best parameters are returned.

    `augment(images, rng)` is called at the start of each epoch and returns its images.

    The default `mode` computes the updates of `compile_step` without a graph, and skips
    zero pixels. "JAX" runs the graph through JAX, an epoch per call, on a GPU if JAX has
    one. "NUMBA" compiles the graph to machine code.

    A run that diverges sets `model.history.diverged`, and returns the last parameters that
    were checked to be finite. A run whose training error is close to the majority-class
    baseline has the status "learned nothing".
    """
    X, y, statistics = arguments.check_training_set(train, classes)
    m, n = X.shape
    validation_set = arguments.check_validation_set(valid, n, classes, statistics)
    has_valid = valid is not None
    optimize.check_settings(
        learning_rate, lam, epochs, batch_size, patience, validate_every, has_valid
    )
    require.check_integer("seed", seed, minimum=0)
    require.check_choice("mode", mode, ("NUMPY", "NUMBA", "JAX"))
    if mode == "JAX" and not find_spec("jax"):
        raise ValueError('mode="JAX" requires the jax package; run `pip install jax`')
    if learning_rate is DEFAULT_RATE:
        learning_rate = DEFAULT_RATE * min(1, batch_size / 10)
    make_update = _make_update if mode == "NUMPY" else partial(_make_graph_update, mode)
    params = [np.zeros((n, classes), np.float32), np.zeros(classes, np.float32)]
    rng = np.random.default_rng(seed)
    update: Any = None

    def get_update(t: int) -> Any:
        """Return the function that updates `params` on the images of step t's epoch."""
        nonlocal update
        if t == 1 or (augment and (t - 1) % ceil(m / batch_size) == 0):
            images = X
            if augment:
                name, dataset = "augment(images, rng)", (augment(X, rng), y)
                images, _ = require.check_dataset(name, dataset, n, classes)
            update = make_update(params, images, y, float(learning_rate), float(lam))
        return update

    validate = None
    if validation_set:
        validate = _make_validator(mode, *validation_set, classes)
    descend = partial(
        optimize.descend,
        get_params=lambda: [np.array(p) for p in params],
        m=m,
        epochs=epochs,
        batch_size=batch_size,
        rng=rng if shuffle else None,
        validate=validate,
        every=validate_every,
        patience=patience,
    )
    if mode == "JAX":  # one call takes many steps, whose costs are queued for the loop
        costs: deque[float] = deque()
        trained_params, history = descend(
            lambda rows, t: costs.popleft(),
            ahead=lambda batches, t: costs.extend(get_update(t)(batches)),
        )
    else:
        trained_params, history = descend(lambda rows, t: get_update(t)(rows))
    model = Model(trained_params, history=history, scale=statistics)
    return flag_failed_training(model, X, y)


def _make_update(
    params: list[NDArray], X: NDArray, y: NDArray, eta: float, lam: float
) -> Callable[[NDArray], float]:
    """Return update(rows) -> cost, which takes one gradient descent step on `params`."""
    l2_coefficient = lam / len(X)
    if packed_images := sparse.pack_if_sparse(X, len(params[1])):
        return packed_images.make_update(params, y, eta, l2_coefficient)
    params[0] = np.ascontiguousarray(params[0])  # a packed epoch leaves a strided view

    def update_params(rows: NDArray) -> float:
        batch_lam = l2_coefficient * len(rows)
        J, grads = cost_and_gradients(
            params, X[rows], y[rows], batch_lam, output="softmax"
        )
        for p, g in zip(params, grads, strict=True):
            p -= eta * g
        return J

    return update_params


def _make_graph_update(
    mode: str, params: list[NDArray], X: NDArray, y: NDArray, eta: float, lam: float
) -> Callable:
    """Return the equivalent of `_make_update` that runs the compiled graph."""
    scalars = [np.asarray(min(value, 1e38), np.float32) for value in (eta, lam, len(X))]
    if mode == "JAX":
        from helpers.backend import jax_engine  # JAX is optional

        graph_step = _compile_step_graph(jax_engine.MODE)
        return jax_engine.make_update(graph_step, params, X, y, scalars)

    def update_params(rows: NDArray) -> float:
        J, *params[:] = _compile_step_graph(mode)(*params, X[rows], y[rows], *scalars)
        return J

    return update_params


def _make_validator(mode: str, X: NDArray, y: NDArray, classes: int) -> Validator:
    if mode != "JAX":
        return sparse.make_validator(X, y, classes)
    from helpers.backend import jax_engine

    return jax_engine.make_validator(_compile_evaluation_graph(jax_engine.MODE), X, y)


@cache
def _compile_step_graph(mode: Any) -> Callable[..., Any]:
    """Compile the stateless (W, b, x, y, eta, lam, m) -> (cost, W, b), for any shapes."""
    W, b, x, y = inputs = [T.fmatrix(), T.fvector(), T.fmatrix(), T.lvector()]
    eta, lam, m = T.fscalars(3)
    J = cost(x, y, W, b, lam, m)
    outputs = [J, *dict(descent_updates(J, [W, b], eta)).values()]
    return theano.function([*inputs, eta, lam, m], outputs, mode=mode).vm.jit_fn


@cache
def _compile_evaluation_graph(mode: Any) -> Callable[..., Any]:
    """Compile the stateless (W, b, x, y) -> (loss, error count), for any shapes."""
    W, b, x, y = inputs = [T.fmatrix(), T.fvector(), T.fmatrix(), T.lvector()]
    Z = scores(x, W, b)
    outputs = [softmax_crossentropy(Z, y), T.neq(Z.argmax(axis=1), y).sum()]
    return theano.function(inputs, outputs, mode=mode).vm.jit_fn
