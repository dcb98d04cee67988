"""This package's graph, compiled whole by PyTensor's own Numba back end."""

from functools import partial

from benchmarks.baselines import helpers_backend

prepare_softmax = partial(helpers_backend.prepare_softmax, mode="NUMBA")
