"""Time public functions at a typical input size and at ten times that size."""

from collections.abc import Callable, Iterator
from itertools import product
from math import ceil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from timeit import repeat
from typing import Any

import numpy as np
from numpy.random import default_rng
from PIL import Image

from helpers import autodiff, convnet, data, gradcheck, metrics, network
from helpers.initialise import initial_params
from helpers.model import Model

TimedCall = Callable[[], Any]


def measure_scaling() -> Iterator[list[str]]:
    train, _, test = data.load_mnist()

    def prepare_load(_: int) -> TimedCall:
        def load_uncached() -> None:
            data.mnist_bytes.cache_clear()
            data.load_mnist()

        return load_uncached

    def prepare_photo(factor: int) -> TimedCall:
        path, scale = Path(directory, "photo.jpg"), factor**0.5
        pixels = np.uint8(220 - 180 * np.pad(data.squares(test.images[0]), 20))
        Image.fromarray(pixels).resize((int(1265 * scale), int(949 * scale))).save(path)
        return lambda: data.digit_from_image(path)

    def prepare_gradcheck(factor: int) -> TimedCall:
        params = initial_params((784, 50 * factor, 10))
        X, y = train[:100]
        return lambda: gradcheck.check(lambda p: network.cost(p, X, y, 1), params)

    def prepare_predict(factor: int) -> TimedCall:
        params = [p.astype(np.float32) for p in initial_params((784, 512, 10), "he")]
        images = np.tile(test.images, (factor, 1))
        return lambda: Model(params, "relu").predict(images)

    def prepare_page(factor: int) -> TimedCall:
        rows = list(test.images[: 20 * factor].reshape(2 * ceil(factor / 2), -1, 784))
        Path(directory, "page.jpg").write_bytes(data.dress_page(rows, default_rng(0)))
        return lambda: data.digits_from_image(Path(directory, "page.jpg"))

    def prepare_autodiff(factor: int) -> TimedCall:
        def differentiate_chain() -> None:
            x = y = autodiff.Node(1.0)
            for _ in range(5000 * factor):
                y = 0.5 * y + x
            autodiff.grad(y, [x])

        return differentiate_chain

    def prepare_convnet_epoch(factor: int) -> TimedCall:
        return lambda: convnet.train(train[: 5000 * factor], epochs=1)

    def prepare_convnet_predict(factor: int) -> TimedCall:
        model, images = convnet.train(train[:500]), np.tile(test.images, (factor, 1))
        return lambda: model.predict(images)

    cases = {
        "`load_mnist`, first call": prepare_load,
        "`digit_from_image`, 1.2 megapixels": prepare_photo,
        "`gradcheck.check`, 784-50-10, 100 images": prepare_gradcheck,
        "`predict`, 784-512-10, 10,000 images": prepare_predict,
        "`digits_from_image`, a page of 20 digits": prepare_page,
        "`autodiff`, forward and backward through 10,000 operations": prepare_autodiff,
        "`convnet.train`, an epoch of 5,000 images": prepare_convnet_epoch,
        "`predict`, convnet, 10,000 images": prepare_convnet_predict,
    }
    yield ["function and typical size", "typical s", "ten times s"]
    with TemporaryDirectory() as directory:
        for name, prepare_case in cases.items():
            factors = [1] if prepare_case is prepare_load else [1, 10]
            seconds = [
                median(repeat(prepare_case(factor), number=1, repeat=3))
                for factor in factors
            ]
            yield [name, *(f"{t:.3f}" for t in seconds), ""][:3]


def measure_default_recipes() -> Iterator[list[str]]:
    """Time each network's default recipe, and report its test error, on three seeds."""
    train, valid, test = data.load_mnist()
    yield ["trainer", "seed", "seconds", "test error"]
    for trainer, seed in product([network, convnet], range(3)):
        start = perf_counter()
        model = trainer.train(train, valid, seed=seed)
        seconds, error = perf_counter() - start, metrics.error(model, test)
        yield [trainer.__name__, str(seed), f"{seconds:.0f}", f"{error:.2%}"]
