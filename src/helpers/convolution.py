"""Convolution by im2col, and max pooling. Images are (m, rows, columns, channels)."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from helpers.autodiff import Node, value


def cut_patches(A: NDArray, k: int, stride: int) -> NDArray:
    """im2col: return the k×k patches of A, (m, rows, columns, k, k, channels)."""
    windows = sliding_window_view(A, (k, k), axis=(1, 2))
    strided = windows[:, ::stride, ::stride]
    return np.moveaxis(strided, 3, -1)  # move the channel axis last


def paste_patches(G: NDArray, shape: tuple[int, ...], stride: int) -> NDArray:
    """col2im: sum patches G into images of `shape`, adding where they overlap."""
    _, rows, columns, k, _, _ = G.shape
    A = np.zeros(shape, G.dtype)
    for r in range(rows):
        for c in range(columns):
            top, left = r * stride, c * stride
            A[:, top : top + k, left : left + k] += G[:, r, c]
    return A


def patches(A: Any, k: int, stride: int) -> Any:
    """Apply `cut_patches` to an array or Node; its backward pass is col2im."""
    P = cut_patches(value(A), k, stride)
    if not isinstance(A, Node):  # a constant needs no gradient
        return P
    return Node(P, (A, lambda G: paste_patches(G, A.value.shape, stride)))


def convolve(A: Any, F: Any, stride: int = 1) -> Any:
    """Cross-correlate images A with filters F (k, k, channels in, channels out)."""
    k, _, n_in, n_out = value(F).shape
    P = patches(A, k, stride)
    m, rows, columns = value(P).shape[:3]
    Z = P.reshape(-1, k * k * n_in) @ F.reshape(-1, n_out)
    return Z.reshape(m, rows, columns, n_out)


def max_pool(A: Any, k: int = 2) -> Any:
    """Return the maximum of each k×k block in each channel of images A."""
    P = patches(A, k, stride=k)
    blocks = value(P)
    maxima = blocks.max(axis=(3, 4), keepdims=True)
    mask = (blocks == maxima).astype(blocks.dtype)
    weights = mask / mask.sum(axis=(3, 4), keepdims=True)
    return (P * weights).sum(axis=3).sum(axis=3)
