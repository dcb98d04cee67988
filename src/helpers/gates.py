"""Logic gates from sigmoid units, as parameter lists for `backprop.forward`."""

import numpy as np
from numpy.typing import NDArray

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])  # all binary input pairs


def gate(weights: list[float], bias: float) -> list[NDArray]:
    """Return one unit's parameters [W, b], with W of shape (inputs, 1)."""
    W = np.array(weights, float).reshape(-1, 1)  # one column
    b = np.array([bias], float)
    return [W, b]


def xnor() -> list[NDArray]:
    """Return a 2-2-1 network that outputs 1 when its two inputs are equal."""
    W1 = np.array([[20.0, -20.0], [20.0, -20.0]])  # columns: AND, NOR
    b1 = np.array([-30.0, 10.0])
    W2, b2 = gate([20, 20], -10)  # OR
    return [W1, b1, W2, b2]
