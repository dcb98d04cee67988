"""The playground's training run. web/src/playground.js requests one frame at a time."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers import data, gradcheck, metrics, optimize
from helpers.backprop import cost_and_gradients, forward
from helpers.data.digits import Digits, mosaic
from helpers.initialise import initial_params
from helpers.units import sigmoid
from web.python import answer_runner, toy_datasets

DIGITS_PATH = Path(__file__).with_name("digits.npz")
MAX_FRAME_SECONDS = 0.02  # training time per frame

JsonObject = dict[str, Any]
BackpropFunction = Callable[[list[NDArray], NDArray, NDArray, float], list[NDArray]]


class TrainingRun:
    """A network with sigmoid outputs, as in chapters 6 to 9, and its optimiser state."""

    def __init__(self, config: JsonObject) -> None:
        self.rng = np.random.default_rng([config["seed"], 1])
        self.uses_digits = config["data"] == "digits"
        if self.uses_digits:
            self.train, self.valid = _load_digits()
        else:
            dataset_name, noise = config["data"], config["noise"]
            self.train = toy_datasets.generate_points(
                dataset_name, 200, noise, self.rng
            )
            self.valid = toy_datasets.generate_points(
                dataset_name, 200, noise, self.rng
            )
        self.activation = config["activation"]
        self.user_backprop: BackpropFunction | None = None
        input_count, class_count = (400, 10) if self.uses_digits else (2, 2)
        layer_sizes = (input_count, *config["hidden"], class_count)
        params = initial_params(layer_sizes, config["init"], config["seed"])
        self.params = [param.astype(np.float32) for param in params]
        self.velocities = [np.zeros_like(param) for param in self.params]
        self.batches: Iterator[NDArray] = iter([])
        self.step_count = self.sample_count = self.batch_size = 0
        self.next_record_step = 0
        self.has_diverged = False
        self.records: list[list[float]] = []  # not yet sent to the page
        self.record_metrics()

    def run_step(self, eta: float, lam: float, momentum: float, batch: int) -> None:
        """Run one step of gradient descent with momentum, on `batch` samples."""
        m = len(self.train)
        if batch != self.batch_size:
            self.batch_size = batch
            self.batches = optimize.minibatches(m, batch, 10**9, self.rng)
        X, y = self.train[next(self.batches)]
        batch_lam = lam * len(X) / m  # keeps the penalty at lam / (2m)
        if self.user_backprop:
            param_copies = [param.copy() for param in self.params]
            J, grads = 0.0, self.user_backprop(param_copies, X, y, batch_lam)
        else:
            J, grads = cost_and_gradients(self.params, X, y, batch_lam, self.activation)
        for param, velocity, grad in zip(
            self.params, self.velocities, grads, strict=True
        ):
            optimize.momentum_update(param, velocity, grad, eta, momentum)
        self.step_count += 1
        self.sample_count += len(X)
        self.has_diverged = optimize.blown_up(J, self.params)
        if self.step_count >= self.next_record_step and not self.has_diverged:
            self.record_metrics()

    def record_metrics(self) -> None:
        """Record the step, the training loss and error, and the validation loss and error."""
        row: list[float] = [self.step_count]
        for X, y in (self.train[:: len(self.train) // len(self.valid)], self.valid):
            row += metrics.validator(X, y, self.activation, "sigmoid")(self.params)
        self.records.append(row)
        self.next_record_step = self.step_count + min(1 + self.step_count // 10, 50)

    def render_images(self) -> JsonObject:
        """Render the first layer's weights, or the decision regions and hidden units."""
        if self.uses_digits:
            W = self.params[0].T
            tiles = W / np.abs(W).max(axis=1, keepdims=True).clip(1e-9)
            image = _encode_tiles(tiles, int(np.ceil(len(W) ** 0.5)))
            return {"main_image": image, "layer_images": []}
        grid = toy_datasets.create_grid()
        (_, *activations), Z = forward(self.params, grid, self.activation)
        if self.activation == "sigmoid":
            activations = [2 * A - 1 for A in activations]
        elif self.activation == "relu":
            activations = [A / A.max(axis=0).clip(1e-9) for A in activations]
        # Logits interpolate more smoothly than probabilities.
        margin = toy_datasets.upsample_grid(Z[:, 1] - Z[:, 0])
        return {
            "main_image": _encode_tiles(np.tanh(margin / 4)[None], 1, padding=0),
            "layer_images": [_encode_tiles(A.T, 8, padding=3) for A in activations],
        }


current_run: TrainingRun


def start_run(config: JsonObject, code: str | None = None) -> JsonObject:
    """Start a run. If `code` is given, its `my_backprop` computes the gradients."""
    global current_run
    current_run, response = TrainingRun(config), {}
    if code is not None:
        try:
            backprop = answer_runner.load_function("backpropagation", code, [])
            current_run.user_backprop = backprop
            response["verdict"] = _check_gradients(backprop, len(config["hidden"]))
        except BaseException as error:
            return {"error": _format_error(error)}
    if not current_run.uses_digits:
        X, y = current_run.train
        response["points"] = np.column_stack([X / toy_datasets.AXIS_LIMIT, y]).tolist()
    return response


def compute_frame(
    step_count: int | None, hyperparameters: JsonObject, pad_pixels: list[float] | None
) -> JsonObject:
    """Train for up to `step_count` steps, and return the new metrics and images.

    With `step_count=None`, the count grows from 1 to 20 as the run progresses.
    `pad_pixels` (784,) is the drawing pad's image, for which a prediction is returned.
    """
    run, deadline = current_run, perf_counter() + MAX_FRAME_SECONDS
    if step_count is None:
        step_count = min(1 + run.step_count // 50, 20)
    with np.errstate(all="ignore"):
        try:
            for _ in range(step_count):
                if run.has_diverged or perf_counter() > deadline:
                    break
                run.run_step(**hyperparameters)
        except BaseException as error:
            return {"error": _format_error(error)}
        response: JsonObject = {
            "step": run.step_count,
            "epoch": run.sample_count / len(run.train),
            "has_diverged": run.has_diverged,
        }
        response["records"], run.records = run.records, []
        if not run.has_diverged:
            response |= run.render_images()
        if pad_pixels and run.uses_digits and not run.has_diverged:
            _, z = forward(
                run.params, data.shrink(np.array(pad_pixels)), run.activation
            )
            response["prediction"] = {
                "scores": z.tolist(),
                "probabilities": sigmoid(z).tolist(),
            }
    return response


def _check_gradients(backprop: BackpropFunction, hidden_layer_count: int) -> JsonObject:
    """Run chapter 8's gradient check on a small network with nonzero parameters."""
    rng = np.random.default_rng(0)
    shapes = [
        param.shape for param in initial_params((3, *[4] * hidden_layer_count, 2))
    ]
    params = [rng.normal(size=shape) for shape in shapes]
    X, y = rng.normal(size=(5, 3)), np.arange(5) % 2

    def evaluate_objective(params: list[NDArray]) -> tuple[float, list[NDArray]]:
        J, _ = cost_and_gradients(params, X, y, 3)
        return J, backprop(params, X.copy(), y.copy(), 3)

    report = gradcheck.check(evaluate_objective, params)
    lines = ["{}: {} ({})".format(*block.format_cells()) for block in report.blocks]
    return {"ok": report.ok, "blocks": lines}


def _format_error(error: BaseException) -> str:
    if isinstance(error, NotImplementedError):
        return "my_backprop is not implemented yet. Write it in the editor below."
    return answer_runner.format_traceback(error)


@cache
def _load_digits() -> tuple[Digits, Digits]:
    """Return the 20x20 training set and 1,000 validation images."""
    with np.load(DIGITS_PATH) as archive:
        images = data.shrink(archive["images"] / np.float32(255))
        digits = Digits(images, archive["labels"])
    return digits[:5000], digits[5000:]


def _encode_tiles(tiles: NDArray, column_count: int, padding: int = 1) -> JsonObject:
    """Encode square tiles (k, pixels) in [-1, 1] as an int8 image, padded with -128."""
    image = mosaic(127 * tiles.clip(-1, 1), column_count, padding, fill=-128)
    image_bytes = image.astype(np.int8).tobytes()
    return {"width": image.shape[1], "bytes": b64encode(image_bytes).decode()}
