"""A network of any depth: the forward pass, the cost and backpropagation.

`params` is [W1, b1, W2, b2, ...], with each W shaped (inputs, outputs). Examples are
rows. `feed_forward`, `target_rows` and `sigmoid_loss` are the minimal versions printed in
chapter 6; `forward`, `one_hot` and `output_loss` wrap them. Only the labels and the length
of `params` are validated here: `network.cost` validates the other arguments.
"""

import numpy as np
from numpy.typing import NDArray

from helpers.units import ACTIVATIONS, Function, log_softmax, sigmoid, softplus


def feed_forward(
    params: list[NDArray], X: NDArray, g: Function = sigmoid
) -> tuple[list[NDArray], NDArray]:
    """Return each layer's input [X, A1, ...] and the output scores Z (m, K)."""
    L = len(params) // 2
    A = [X]
    for layer in range(L):
        W, b = params[2 * layer], params[2 * layer + 1]
        Z = A[layer] @ W + b
        if layer < L - 1:  # a hidden layer: the next layer's input
            A.append(g(Z))
    return A, Z


def forward(
    params: list[NDArray], X: NDArray, activation: str = "sigmoid"
) -> tuple[list[NDArray], NDArray]:
    """Return each layer's input [X, A1, A2, ...] and the output scores Z (m, K)."""
    if len(params) % 2:
        raise ValueError(
            "params must be [W1, b1, W2, b2, ...], with a b for each W, "
            f"got {len(params)} arrays"
        )
    g, _ = ACTIVATIONS[activation]
    return feed_forward(params, X, g)


def target_rows(y: NDArray, K: int) -> NDArray:
    """Convert labels (m,) to one-hot targets (m, K)."""
    m = len(y)
    Y = np.zeros((m, K), dtype=bool)
    Y[np.arange(m), y] = True  # in each row i, column y[i]
    return Y


def one_hot(y: NDArray, K: int) -> NDArray:
    """Validate labels (m,) and convert them to boolean one-hot targets (m, K)."""
    indices = labels = np.ravel(y)
    if labels.dtype.kind not in "iu":  # 3.0 maps to index 3, and 3.5 to -1
        matches = labels[:, None] == np.arange(K)
        indices = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
    # argmin and argmax are faster than min and max.
    for i in (indices.argmin(), indices.argmax()) if len(indices) else ():
        if not 0 <= indices[i] < K:
            raise ValueError(
                f"labels must be integers in 0..{K - 1}, got {labels[i]}. If {K} encodes "
                f"0, use labels % {K}; if there are more classes, increase K"
            )
    return np.asfortranarray(target_rows(indices, K))  # the layout of validation scores


def sigmoid_loss(Z: NDArray, Y: NDArray) -> float:
    """Return the mean loss of scores Z (m, K) for one-hot targets Y (m, K)."""
    signed_Z = np.where(Y, -Z, Z)  # positive where the prediction is wrong
    return softplus(signed_Z).sum() / len(Z)


def output_loss(
    Z: NDArray, y: NDArray, output: str = "sigmoid"
) -> tuple[float, NDArray]:
    """Return the mean loss of scores Z (m, K) for labels y (m,), and dJ/dZ."""
    m, K = Z.shape
    Y = one_hot(y, K)
    if output == "softmax":  # categorical cross-entropy
        log_P = log_softmax(Z)
        Y = Y.astype(log_P.dtype)  # cast once for both uses
        P, loss = np.exp(log_P), -(Y * log_P).sum() / m
    else:  # the sum of K binary cross-entropies
        P, loss = sigmoid(Z), sigmoid_loss(Z, Y)
    return loss, (P - Y) / m


def backward(
    params: list[NDArray], A: list[NDArray], delta: NDArray, activation: str = "sigmoid"
) -> list[NDArray]:
    """Return [dW1, db1, dW2, db2, ...] from the output's delta = dJ/dZ (m, K)."""
    _, derivative = ACTIVATIONS[activation]
    grads: list[NDArray] = []
    for layer in reversed(range(len(A))):  # A[layer] is this layer's input
        dW = A[layer].T @ delta  # rule 3
        db = delta.sum(axis=0)
        grads = [dW, db] + grads  # prepend: layers are visited in reverse
        if layer > 0:  # the input layer needs no delta
            W = params[2 * layer]
            delta = (delta @ W.T) * derivative(A[layer])  # rule 2
    return grads


def cost_and_gradients(
    params: list[NDArray],
    X: NDArray,
    y: NDArray,
    lam: float = 0.0,
    activation: str = "sigmoid",
    output: str = "sigmoid",
) -> tuple[float, list[NDArray]]:
    """Return the cost J and its gradients for images X (m, n), labels y (m,)."""
    m = len(X)
    A, Z = forward(params, X, activation)
    J, delta = output_loss(Z, y, output)  # rule 1
    grads = backward(params, A, delta, activation)  # rules 2 and 3
    if lam > 0:
        for layer in range(len(A)):
            W = params[2 * layer]  # biases are not penalised
            J += lam / (2 * m) * np.vdot(W, W)
            grads[2 * layer] += lam / m * W
    return J, grads
