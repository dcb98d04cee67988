"""The inner loops of sparse.py, compiled by Numba.

A matrix is in CSR form: row r's non-zero entries are values[t], in columns indices[t], for
t in range(indptr[r], indptr[r + 1]). Each row is zero-padded to a multiple of four.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from helpers.backend.simd import LANES, add_scaled, allocate_registers, prefetch

uint64 = np.uint64  # an unsigned index avoids Numba's negative-index check


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first call, with a disk cache if one is writable."""
    jit = partial(njit, function, error_model="numpy")  # 1 / 0 does not raise
    uncached_kernel = kernel = jit()
    with suppress(RuntimeError):  # no writable cache directory
        kernel = jit(cache=True)

    def call_kernel(*args: Any) -> Any:
        nonlocal kernel
        try:
            return kernel(*args)
        except OSError:  # the disk is full, or another user owns the cache
            kernel = uncached_kernel
            return kernel(*args)

    return call_kernel


@compile_kernel
def compute_scores(
    indptr: NDArray,
    indices: NDArray,
    values: NDArray,
    rows: NDArray,
    W: NDArray,
    b: NDArray,
    Z: NDArray,
) -> None:
    """Set Z (K, m) to (X[rows] @ W + b).T minus each column's maximum. W is (n, LANES)."""
    for i in range(len(rows)):
        row, prefetch_row = rows[i], rows[min(i + 2, len(rows) - 1)]
        offset = indptr[prefetch_row] - indptr[row]  # shuffled rows are not contiguous
        sums = allocate_registers()
        for t in range(indptr[row], indptr[row + 1], 4):
            prefetch(values, t + offset)
            prefetch(indices, t + offset)
            for k in range(4):  # independent accumulators hide the add latency
                add_scaled(sums, k, values[uint64(t + k)], W, indices[uint64(t + k)])
        z, max_score = allocate_registers(), np.float32(-np.inf)
        for k in range(4):
            add_scaled(z, 0, np.float32(1), sums, k)
        for k in range(len(b)):
            max_score = max(max_score, z[k] + b[k])
        for k in range(len(b)):
            Z[k, i] = z[k] + b[k] - max_score


@compile_kernel
def update_params(
    indptr: NDArray,
    indices: NDArray,
    values: NDArray,
    rows: NDArray,
    y: NDArray,
    Z: NDArray,
    E: NDArray,
    eta: float,
    l2: float,
    W: NDArray,
    dW: NDArray,
    b: NDArray,
) -> float:
    """Update W and b, given scores Z and E = exp(Z). Return the loss before the update.

    The penalty's gradient is `l2` * W. dW is a scratch buffer, zero on entry and on return.
    """
    (K, m), loss = Z.shape, 0.0
    deltas = np.zeros((m + 1, LANES), np.float32)  # the last row is their sum
    for i in range(m):
        label, exp_sum = y[rows[i]], np.float32(0)
        for k in range(K):
            exp_sum += E[k, i]
        loss += np.log(exp_sum) - Z[label, i]
        normaliser = np.float32(1) / exp_sum
        for k in range(K):
            deltas[i, k] = E[k, i] * normaliser
        deltas[i, label] -= 1
    for i in range(m):
        delta = allocate_registers()
        add_scaled(delta, 0, np.float32(1 / m), deltas, i)
        add_scaled(deltas, m, np.float32(1), delta, 0)
        for t in range(indptr[rows[i]], indptr[rows[i] + 1], 4):
            for k in range(4):
                add_scaled(dW, indices[uint64(t + k)], values[uint64(t + k)], delta, 0)
    for j in range(len(W)):
        add_scaled(dW, j, np.float32(l2), W, j)
        add_scaled(W, j, np.float32(-eta), dW, j)
    dW.fill(0)
    for k in range(K):
        b[k] -= eta * deltas[m, k]
    return loss / m


@compile_kernel
def fill_indptr(X: NDArray, indptr: NDArray) -> None:
    """Fill `indptr` (m + 1,), whose first entry must be zero."""
    for i in range(X.shape[0]):
        nonzero_count = 0
        for j in range(X.shape[1]):
            nonzero_count += X[i, j] != 0
        indptr[i + 1] = indptr[i] + (nonzero_count + 3) // 4 * 4


@compile_kernel
def fill_entries(
    X: NDArray, indptr: NDArray, indices: NDArray, values: NDArray
) -> None:
    """Fill `indices` and `values`, which must be zeroed and have one extra element."""
    for i in range(X.shape[0]):
        t = uint64(indptr[i])
        for j in range(X.shape[1]):  # branchless: t advances only after a non-zero
            indices[t], values[t] = j, X[i, j]
            t += uint64(X[i, j] != 0)
