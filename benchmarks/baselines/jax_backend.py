"""JAX: each epoch is one jitted scan over data that is already on the device."""

from functools import partial
from math import ceil
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks import baselines as config
from helpers.convnet import initial_model
from helpers.initialise import initial_params
from helpers.optimize import minibatches


def compute_logits(params: Any, x: Any) -> Any:
    if len(params) == 4:
        x = jax.nn.relu(x @ params[0] + params[1])
    return x @ params[-2] + params[-1]


def compute_loss(params: Any, x: Any, y: Any) -> Any:
    log_p = jax.nn.log_softmax(compute_logits(params, x))
    return -jnp.take_along_axis(log_p, y[:, None], 1).mean()


def prepare_softmax(train: Any, valid: Any) -> config.TimedRun:
    batches = [
        jnp.asarray(a.reshape(-1, config.SOFTMAX_BATCH_SIZE, *a.shape[1:]))
        for a in train
    ]
    valid_arrays = [jnp.asarray(a) for a in valid]

    def apply_step(params: Any, batch: Any) -> Any:
        grads = jax.grad(compute_loss)(params, *batch)
        eta = config.SOFTMAX_LEARNING_RATE
        return jax.tree.map(lambda w, g: w - eta * g, params, grads), None

    @jax.jit
    def run_epoch(params: Any, batches: Any, x: Any, y: Any) -> Any:
        params, _ = jax.lax.scan(apply_step, params, batches)
        return params, jnp.mean(compute_logits(params, x).argmax(1) != y)

    def run_training() -> Any:
        params, errors = [jnp.zeros((784, 10)), jnp.zeros(10)], []
        for _ in range(config.SOFTMAX_EPOCHS):
            params, error = run_epoch(params, batches, *valid_arrays)
            errors.append(error)
        return jax.device_get((params, errors))

    return run_training


def prepare_network(train: Any, valid: Any) -> config.TimedRun:
    train_arrays = [jnp.asarray(a) for a in train]
    m = len(train.labels)

    @jax.jit
    def run_epoch(state: Any, permutation: Any, x: Any, y: Any) -> Any:
        def apply_step(state: Any, rows: Any) -> Any:
            params, velocity = state
            grads = jax.grad(compute_loss)(params, x[rows], y[rows])
            velocity = jax.tree.map(
                lambda v, g: config.MOMENTUM * v + g, velocity, grads
            )
            params = jax.tree.map(
                lambda w, v: w - config.LEARNING_RATE * v, params, velocity
            )
            return (params, velocity), None

        full_batch_rows = m // config.BATCH_SIZE * config.BATCH_SIZE
        batches = permutation[:full_batch_rows].reshape(-1, config.BATCH_SIZE)
        state, _ = jax.lax.scan(apply_step, state, batches)
        return apply_step(state, permutation[full_batch_rows:])[0]

    def run_training() -> Any:
        rng = np.random.default_rng(0)
        params = [
            jnp.asarray(w) for w in initial_params((784, config.HIDDEN_UNITS, 10), "he")
        ]
        state = params, [jnp.zeros_like(w) for w in params]
        for _ in range(config.EPOCHS):
            state = run_epoch(state, rng.permutation(m), *train_arrays)
        return jax.device_get(state[0]), []

    return run_training


def prepare_convnet(train: Any, valid: Any) -> config.TimedRun:
    """Jit each step, because a convolution inside a scan is far slower on the CPU."""
    x, y = jnp.asarray(train.images.reshape(-1, 28, 28, 1)), jnp.asarray(train.labels)
    step_count = config.CONV_EPOCHS * ceil(len(y) / config.BATCH_SIZE)

    def compute_convnet_loss(params: Any, a: Any, y: Any) -> Any:
        for F, b in [params[:2], params[2:4]]:
            axes = ("NHWC", "HWIO", "NHWC")
            a = jax.lax.conv_general_dilated(a, F, (2, 2), "VALID", None, None, axes)
            a = jax.nn.relu(a + b)
        return compute_loss(params[4:], a.reshape(len(y), -1), y)

    @partial(jax.jit, donate_argnums=0)
    def apply_step(state: Any, rows: Any, t: Any, x: Any, y: Any) -> Any:
        grads = jax.grad(compute_convnet_loss)(
            [w for w, _, _ in state], x[rows], y[rows]
        )
        eta, new_state = config.CONV_LEARNING_RATE * (1 - (t - 1) / step_count), []
        for (w, v, s), g in zip(state, grads, strict=True):
            v, s = 0.9 * v + 0.1 * g, 0.999 * s + 0.001 * g * g
            update = v / (1 - 0.9**t) / (jnp.sqrt(s / (1 - 0.999**t)) + 1e-8)
            new_state.append(
                (w - eta * (update + config.CONV_WEIGHT_DECAY * w * (w.ndim > 1)), v, s)
            )
        return new_state

    def run_training() -> Any:
        initial_weights = map(jnp.float32, initial_model().params)
        state = [(w, jnp.zeros_like(w), jnp.zeros_like(w)) for w in initial_weights]
        batches = minibatches(
            len(y), config.BATCH_SIZE, config.CONV_EPOCHS, np.random.default_rng(0)
        )
        for t, rows in enumerate(batches, start=1):
            state = apply_step(state, rows, np.float32(t), x, y)
        return jax.device_get([w for w, _, _ in state]), []

    return run_training
