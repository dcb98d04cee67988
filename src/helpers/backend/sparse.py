"""The fast path of `softmax.train`: sparse-dense matrix products.

About 80% of MNIST's pixels are zero, and softmax regression has few weight columns. With
the images in compressed sparse row (CSR) form, each non-zero pixel costs one 16-lane
multiply-add.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers import metrics

LANES = 16  # the maximum class count; repeats simd.LANES, which would import Numba
MAX_DENSITY = 0.4  # above this fraction of non-zeros, the dense product is as fast
MIN_ENTRY_COUNT = 1_000_000  # below this, importing Numba costs more than it saves


@dataclass(frozen=True)
class PackedImages:
    """Float32 images X (m, n) in CSR form. Weights W must come from `align_weights`."""

    csr_arrays: tuple[NDArray, NDArray, NDArray]  # (indptr, indices, values)
    kernels: Any  # the lazily imported module

    def compute_scores(self, rows: NDArray, W: NDArray, b: NDArray) -> NDArray:
        """Return X[rows] @ W + b minus each row's maximum, in column-major order."""
        Z = np.empty((len(b), len(rows)), np.float32)
        self.kernels.compute_scores(*self.csr_arrays, rows, W, b, Z)
        return Z.T

    def take_step(
        self, rows: NDArray, y: NDArray, eta: float, l2: float, state: list[NDArray]
    ) -> float:
        """Apply `kernels.update_params` to state = [W, dW, b]. Return the mean loss."""
        W, _, b = state
        Z = self.compute_scores(rows, W, b).T
        E = np.exp(Z)  # NumPy's exp is much faster than Numba's
        return self.kernels.update_params(
            *self.csr_arrays, rows, y, Z, E, eta, l2, *state
        )

    def make_update(
        self, params: list[NDArray], y: NDArray, eta: float, l2: float
    ) -> Callable[[NDArray], float]:
        """Return update(rows) -> cost. params[0] becomes a view of the aligned weights."""
        W, b = align_weights(params[0]), params[1]
        dW = align_weights(np.zeros_like(W))
        params[0] = W[:, : len(b)]

        def update_params(rows: NDArray) -> float:
            penalty = l2 / 2 * np.vdot(W, W) if l2 else 0
            return penalty + self.take_step(rows, y, eta, l2, [W, dW, b])

        return update_params


def pack_if_sparse(images: NDArray, classes: int) -> PackedImages | None:
    """Pack float32 images (m, n) if that speeds up products with weights (n, classes)."""
    m, n = images.shape
    is_eligible = classes <= LANES and m * n >= MIN_ENTRY_COUNT and n <= 2**16
    if is_eligible and np.mean(images[:: m // 256 + 1] != 0) <= MAX_DENSITY:
        return pack_images(images)
    return None


def pack_images(images: NDArray) -> PackedImages:
    """Copy the non-zero entries of float32 images (m, n) into CSR form."""
    from helpers.backend import kernels  # Numba is slow to import

    indptr = np.zeros(len(images) + 1, np.int64)
    kernels.fill_indptr(images, indptr)
    capacity = indptr[-1] + 1
    csr_arrays = indptr, np.zeros(capacity, np.uint16), np.zeros(capacity, np.float32)
    kernels.fill_entries(images, *csr_arrays)
    return PackedImages(csr_arrays, kernels)


def align_weights(W: NDArray) -> NDArray:
    """Copy W (n, K) into a 64-byte-aligned array, zero-padded to at least LANES columns."""
    n, K = W.shape
    width = max(K, LANES)
    buffer = np.zeros(n * width + LANES, np.float32)
    offset = -buffer.ctypes.data % 64 // 4
    W_aligned = buffer[offset : offset + n * width].reshape(n, width)
    W_aligned[:, :K] = W
    return W_aligned


def make_validator(X: NDArray, y: NDArray, classes: int) -> metrics.Validator:
    """Return `metrics.validator` for softmax regression, on packed images if faster."""
    packed_images, rows = pack_if_sparse(X, classes), np.arange(len(X))
    if packed_images is None:
        return metrics.validator(X, y)

    def validate_params(params: list[NDArray]) -> tuple[float, float]:
        Z = packed_images.compute_scores(rows, align_weights(params[0]), params[1])
        return metrics.loss_and_error(Z, y, "softmax")

    return validate_params
