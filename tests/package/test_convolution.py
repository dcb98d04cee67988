"""Convolution and pooling, against SciPy and centred differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal

from helpers.autodiff import Node, grad
from helpers.convolution import convolve, cut_patches, max_pool, paste_patches
from helpers.gradcheck import numerical_gradient

limit_examples = settings(max_examples=40)


@st.composite
def generate_layer(draw):
    """Draw rectangular images, filters, and a stride that may exceed the filter size."""
    m, n_in, n_out, k = (draw(st.integers(1, 3)) for _ in range(4))
    h, w = (k + draw(st.integers(0, 4)) for _ in range(2))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    A, F = rng.normal(size=(m, h, w, n_in)), rng.normal(size=(k, k, n_in, n_out))
    return A, F, draw(st.integers(1, 4))


def sample_noise_like(Z):
    return np.random.default_rng(0).normal(size=Z.shape)


@given(generate_layer())
def test_convolve_matches_scipy_correlate(layer):
    A, F, stride = layer
    Z = convolve(A, F, stride)
    for i, o in np.ndindex(len(A), F.shape[-1]):
        expected = signal.correlate(A[i], F[..., o], "valid", "direct")[:, :, 0]
        np.testing.assert_allclose(
            Z[i, :, :, o], expected[::stride, ::stride], atol=1e-12
        )


@limit_examples
@given(generate_layer())
def test_convolve_gradients_match_centred_differences(layer):
    A, F, stride = layer
    weights = sample_noise_like(convolve(A, F, stride))

    def J(A, F):
        return (convolve(A, F, stride) * weights).sum()

    a, f = Node(A), Node(F)
    dA, dF = grad(J(a, f), [a, f])
    np.testing.assert_allclose(dA, numerical_gradient(lambda x: J(x, F), A), atol=1e-7)
    np.testing.assert_allclose(dF, numerical_gradient(lambda x: J(A, x), F), atol=1e-7)
    np.testing.assert_allclose(grad(J(a, F), [a])[0], dA)  # either may be a constant
    np.testing.assert_allclose(grad(J(A, f), [f])[0], dF)


@given(generate_layer())
def test_paste_patches_is_adjoint_of_cut_patches(layer):
    A, F, stride = layer
    P = cut_patches(A, len(F), stride)
    G = sample_noise_like(P)
    image_gradient = paste_patches(G, A.shape, stride)
    assert np.vdot(A, image_gradient) == pytest.approx(np.vdot(P, G))


@given(generate_layer())
def test_max_pool_matches_scipy_and_drops_partial_blocks(layer):
    A, F, _ = layer
    k = len(F)
    _, h, w, _ = A.shape
    maxima = ndimage.maximum_filter(A, (1, k, k, 1))[:, k // 2 :: k, k // 2 :: k]
    np.testing.assert_array_equal(max_pool(A, k), maxima[:, : h // k, : w // k])


@limit_examples
@given(generate_layer())
def test_max_pool_gradient_matches_centred_differences(layer):
    A, F, _ = layer
    A = A.argsort(axis=None).reshape(A.shape) - A.size / 2  # no near-ties
    weights = sample_noise_like(max_pool(A, len(F)))

    def J(A):
        return (max_pool(A, len(F)) * weights).sum()

    a = Node(A)
    np.testing.assert_allclose(grad(J(a), [a])[0], numerical_gradient(J, A), atol=1e-6)


def test_max_pool_splits_gradient_between_ties():
    a = Node(np.array([5.0, 5.0, 1.0, -2.0]).reshape(1, 2, 2, 1))
    pooled = max_pool(a)
    assert pooled.value.item() == 5
    assert grad(pooled.sum(), [a])[0].ravel().tolist() == [0.5, 0.5, 0, 0]


def test_max_pool_handles_integer_dtypes_and_256_ties():
    for dtype in [np.uint8, np.int64, np.float32]:
        A = np.full((1, 16, 16, 1), 7, dtype)
        assert max_pool(A, 16).item() == 7


def test_forward_and_backward_preserve_float32():
    a, f = Node(np.ones((2, 6, 6, 1), "f")), Node(np.ones((3, 3, 1, 2), "f"))
    Z = max_pool(convolve(a, f))
    assert {x.dtype.name for x in [Z.value, *grad(Z.sum(), [a, f])]} == {"float32"}


def test_convolve_rejects_incompatible_filter():
    with pytest.raises(ValueError, match="larger than input"):
        convolve(np.ones((1, 2, 2, 1)), np.ones((3, 3, 1, 1)))
    with pytest.raises(ValueError):  # two channels, and a filter for one
        convolve(np.ones((1, 4, 4, 2)), np.ones((3, 3, 1, 1)))
