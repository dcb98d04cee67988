"""This package's graph under JAX, on a GPU if JAX finds one."""

from functools import partial

from benchmarks.baselines import helpers_backend

prepare_softmax = partial(helpers_backend.prepare_softmax, mode="JAX")
