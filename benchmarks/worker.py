"""Time one implementation on one task in this process, and print a line of JSON."""

import json
import resource
import sys
from importlib import import_module
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.baselines import L2_STRENGTH
from helpers import data, logistic, metrics
from helpers.backprop import one_hot
from helpers.model import Model


def get_peak_memory_mb() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6


def measure_task(implementation: str, task: str, repeat_count: int) -> dict[str, Any]:
    train, valid, test = (
        data.load_small() if task == "one_vs_all" else data.load_mnist()
    )
    if task in ("softmax", "first_epoch"):
        train = train.take(slice(49_800))
    start = perf_counter()
    module = import_module(f"benchmarks.baselines.{implementation}_backend")
    if task == "one_percent":  # the caller times the whole process
        return {
            "result": module.train_to_one_percent(train, test),
            "peak_mb": get_peak_memory_mb(),
        }
    if task == "first_epoch":  # importing, compiling and one epoch
        params, _ = module.prepare_softmax(train, valid, epochs=1)()
        seconds = [perf_counter() - start]
    else:
        run_training, seconds = getattr(module, f"prepare_{task}")(train, valid), []
        run_training()  # compiles, and warms the caches
        for _ in range(repeat_count):
            start = perf_counter()
            params, _ = run_training()
            seconds.append(perf_counter() - start)
    peak_mb = get_peak_memory_mb()
    if task == "one_vs_all":
        Theta = np.vstack(params[::-1]).astype(float)
        X, Y = logistic.add_ones(train.images), one_hot(np.asarray(train.labels), 10)
        result = logistic.cost_and_gradient(Theta, X, Y, L2_STRENGTH)[0]
    else:
        architecture: Any = {"strides": (2, 2), "side": 28} if task == "convnet" else {}
        result = metrics.error(Model(params, "relu", **architecture), valid)
    return {"seconds": seconds, "result": result, "peak_mb": peak_mb}


if __name__ == "__main__":
    print(json.dumps(measure_task(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
