"""Checkers for chapter 6: XNOR weights, the forward pass and a rectangle classifier."""

from functools import reduce
from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers import gates
from helpers.backprop import forward
from helpers.exercises.grading import Exercise, Function, Mistake, build_cases
from helpers.exercises.predicates import Arrays, Case, Predicate
from helpers.model import layer_sizes
from helpers.units import sigmoid, softmax

OUTPUT_TOLERANCE = 0.1  # maximum distance of a gate's output from 0 or 1
EDGE_OFFSET = 0.1  # distance of the test points from each edge of the rectangle
IS_OUTSIDE = np.array([1, 0, 0, 0, 1])
VIOLATION_COUNTS = IS_OUTSIDE[:, None] + IS_OUTSIDE  # bounds violated per grid point


def get_parameter_name(i: int) -> str:
    """Return the name of element `i` of [W1, b1, W2, b2, ...]."""
    return f"{'Wb'[i % 2]}{i // 2 + 1}"


def _compute_outputs(params: Arrays, X: NDArray) -> NDArray:
    return sigmoid(forward(params, X)[1])


def _evaluate_network(arrays: Arrays, points: NDArray) -> NDArray:
    """Return the outputs (m,) at `points` (m, 2) of the network with these parameters."""
    params = [np.asarray(p, float) for p in arrays]
    sizes = layer_sizes(params)
    if (sizes[0], sizes[-1]) != (2, 1):
        raise ValueError(
            f"params must have 2 inputs and 1 output, got layer sizes {sizes}"
        )
    return _compute_outputs(params, points).ravel()


def _is_within_tolerance(actual: Arrays, expected: Arrays, case: Case) -> bool:
    return np.allclose(actual[0], expected[0].round(), 0, OUTPUT_TOLERANCE)


def _build_rectangle_network(
    left: float, right: float, bottom: float, top: float
) -> Arrays:
    W1 = np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
    b1 = np.array([-left, right, -bottom, top])
    return [200 * W1, 200 * b1, *gates.gate([20] * 4, -70)]


def _evaluate_on_grid(build_params: Function, **bounds: float) -> NDArray:
    """Return outputs (5, 5), top row first, at the centre and around each edge."""

    def list_coordinates(low: float, high: float) -> list[float]:
        offsets = np.array([-EDGE_OFFSET, EDGE_OFFSET])
        return [*(low + offsets), (low + high) / 2, *(high + offsets)]

    left, right, bottom, top = bounds.values()
    grid = product(list_coordinates(bottom, top)[::-1], list_coordinates(left, right))
    points = np.array([(x1, x2) for x2, x1 in grid])
    params = build_params(*bounds.values())
    return _evaluate_network(params, points).reshape(5, 5).round(2)


def _build_rectangle_cases() -> list[Case]:
    """Return cases starting with a symmetric one, to diagnose one mistake at a time."""
    bounds = [(-1, 1, -1, 1), (-2, 2, -1, 1), (1, 3, 2, 2.5), (-4, -3.5, -1, 5)]
    return build_cases("left right bottom top", [map(float, row) for row in bounds])


def _match_decisions(*masks: ArrayLike) -> Predicate:
    """Match outputs that, thresholded at 0.5, equal one of `masks`."""
    return lambda actual, expected, case: any(
        np.array_equal(actual[0] > 0.5, m) for m in masks
    )


def _has_swapped_axes(actual: Arrays, expected: Arrays, case: Case) -> bool:
    left, right, bottom, top = case.values()
    params = _build_rectangle_network(bottom, top, left, right)
    outputs = _evaluate_on_grid(lambda *bounds: params, **case)
    return bool(outputs.max() > 0.5) and _is_within_tolerance(actual, [outputs], case)


def sample_params(rng: np.random.Generator, sizes: tuple[int, ...]) -> Arrays:
    """Return random [W1, b1, W2, b2, ...] for the layer widths `sizes`."""
    shapes = [shape for n, k in pairwise(sizes) for shape in [(n, k), (k,)]]
    return [rng.normal(size=shape).round(1) for shape in shapes]


def _build_network_cases() -> list[Case]:
    """Return cases starting with square weights, where a wrong product raises no error."""
    rng = np.random.default_rng(0)
    rows = [((2, 2, 2), 1), ((3, 4, 2), 5), ((2, 3, 5, 4, 3), 4), ((4, 3), 6)]
    return [
        {"params": sample_params(rng, sizes), "X": rng.random((m, sizes[0])).round(1)}
        for sizes, m in rows
    ]


def _stack_layers(apply_layer: Function) -> Function:
    """Return a forward pass in which every layer computes `apply_layer(A, W, b)`."""
    return lambda params, X: reduce(
        lambda A, pair: apply_layer(A, *pair),
        zip(params[::2], params[1::2], strict=True),
        X,
    )


_compute_linear_outputs = _stack_layers(lambda A, W, b: A @ W + b)

EXERCISES = {
    "xnor": Exercise(
        solution=gates.xnor,
        cases=lambda: [{}],
        runner=lambda answer: _evaluate_network(answer(), gates.CORNERS),
        comparator=_is_within_tolerance,
        hint="The outputs below are for the inputs 00, 01, 10 and 11. Work out each hidden "
        "unit's truth table, and remember that a unit's weights are a column of W1.",
        mistakes=[
            Mistake(
                "weights that are too small",
                "Every output is on the right side of one half, but not yet within "
                f"{OUTPUT_TOLERANCE} of 0 or 1. What makes a sigmoid's step steeper?",
                predicate=_match_decisions([1, 0, 0, 1]),
            ),
            Mistake(
                "XOR for XNOR",
                "Your network says 1 when the inputs differ. One unit needs turning round.",
                predicate=_match_decisions([0, 1, 1, 0]),
            ),
            Mistake(
                "a network that gives one answer to everything",
                "The weights may be too small for sharp gates, or the output's hurdle so "
                "high that it is never cleared, or so low that it always is. Or the hidden "
                "units are not the gates you meant: each unit's weights are a column of "
                "W1, not a row.",
                predicate=_match_decisions([0, 0, 0, 0], [1, 1, 1, 1]),
            ),
        ],
    ),
    "forward": Exercise(
        solution=_compute_outputs,
        forbidden_functions=["forward", "feed_forward", "scores", "probabilities"],
        cases=_build_network_cases,
        hint="Each layer takes the previous layer's activations, and has its own W and b.",
        labellers={"params": get_parameter_name},
        mistakes=[
            Mistake(
                "scores for probabilities",
                "The hidden layers are right, but the output layer has units too.",
                variant=lambda params, X: forward(params, X)[1],
            ),
            Mistake(
                "softmax at the output",
                "These outputs are separate sigmoid units, and need not sum to one.",
                variant=lambda params, X: softmax(forward(params, X)[1]),
            ),
            Mistake(
                "hidden layers with no activation",
                "You passed each layer's scores straight on, so the layers collapse into one.",
                variant=lambda params, X: sigmoid(_compute_linear_outputs(params, X)),
            ),
            Mistake(
                "no activation at all",
                "Every layer's scores should pass through the sigmoid.",
                variant=_compute_linear_outputs,
            ),
            Mistake(
                "a missing bias",
                "Every layer has a b as well as a W.",
                variant=_stack_layers(lambda A, W, b: sigmoid(A @ W)),
            ),
            Mistake(
                "the bias added after the activation",
                "The bias is part of the score. Check your brackets.",
                variant=_stack_layers(lambda A, W, b: sigmoid(A @ W) + b),
            ),
            Mistake(
                "transposed weights",
                "Here W is (inputs, outputs) and examples are rows, so nothing is transposed.",
                variant=_stack_layers(lambda A, W, b: sigmoid(A @ W.T + b)),
            ),
            Mistake(
                "* for a matrix product",
                "`*` multiplies entry by entry, and never sums over a unit's inputs.",
                variant=_stack_layers(lambda A, W, b: sigmoid(A * W + b)),
            ),
            Mistake(
                "the images fed to every layer",
                "Only the first layer sees X. Each later one sees the layer before it.",
                variant=lambda params, X: _compute_outputs(params[-2:], X),
            ),
            Mistake(
                "a network of exactly two layers",
                "params may hold any number of layers. Loop over them.",
                variant=lambda params, X: _compute_outputs(params[:4], X),
            ),
        ],
    ),
    "fence": Exercise(
        solution=_build_rectangle_network,
        cases=_build_rectangle_cases,
        runner=_evaluate_on_grid,
        comparator=_is_within_tolerance,
        hint="The outputs below are a map: its outer ring is just outside the rectangle. "
        "Check that each hidden unit's score is 0 on its side, and positive inside.",
        mistakes=[
            Mistake(
                "weights that are too small",
                "Every output is on the right side of one half, but the edges are blurred. "
                "Multiplying a unit's weights and bias alike sharpens it where it stands.",
                predicate=_match_decisions(VIOLATION_COUNTS == 0),
            ),
            Mistake(
                "inside and outside exchanged",
                "The fence is in the right place. One unit needs turning round.",
                predicate=_match_decisions(VIOLATION_COUNTS > 0),
            ),
            Mistake(
                "a hurdle that is too low",
                "The output says yes outside too. A point just outside one side still "
                "turns on three of the four hidden units, and that must not be enough.",
                predicate=_match_decisions(
                    VIOLATION_COUNTS <= 1, VIOLATION_COUNTS <= 2
                ),
            ),
            Mistake(
                "x₁ and x₂ exchanged",
                "Left and right are limits on x₁, whose weights are the first row of W1.",
                predicate=_has_swapped_axes,
            ),
            Mistake(
                "a network that never says yes",
                "Is every hidden unit fully on inside? Its score there should be large "
                "and positive, and 0 on its own side, so the bias must grow with the "
                "weight. And can the four together clear the output's hurdle?",
                predicate=_match_decisions(VIOLATION_COUNTS < 0),
            ),
        ],
    ),
}
