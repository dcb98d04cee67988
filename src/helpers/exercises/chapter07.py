"""Checkers for chapter 7: backpropagation, the input gradient, `unroll` and `roll`."""

from functools import partial
from math import prod

import numpy as np
from numpy.typing import NDArray

from helpers.backprop import cost_and_gradients, forward, one_hot
from helpers.exercises import bugs
from helpers.exercises.chapter06 import get_parameter_name, sample_params
from helpers.exercises.grading import TRANSPOSED_RESULT, Exercise, Function, Mistake
from helpers.exercises.predicates import Arrays, Case, are_close, have_same_shapes
from helpers.optimize import roll, unroll
from helpers.units import sigmoid, softmax

Shapes = list[tuple[int, ...]]


def _build_network_cases() -> list[Case]:
    """Return cases that add, in turn: a batch, unequal widths, the penalty and depth."""
    rng = np.random.default_rng(7)

    def build_case(sizes: tuple[int, ...], m: int, lam: float) -> Case:
        params = sample_params(rng, sizes)
        X = rng.uniform(0.1, 1, (m, sizes[0])).round(1)
        y = np.arange(1, m + 1) % sizes[-1]
        return {"params": params, "X": X, "y": y, "lam": lam}

    return [
        build_case((2, 2, 2), 1, 0.0),
        build_case((2, 2, 2), 3, 0.0),
        build_case((3, 4, 2), 5, 0.0),
        build_case((3, 4, 2), 5, 3.0),
        build_case((3, 4, 4, 3), 6, 2.0),
        build_case((4, 5, 3, 2, 3), 7, 0.5),
    ]


def _scale_penalty(factor: float) -> Function:
    return lambda params, X, y, lam: bugs.compute_gradients(params, X, y, lam * factor)


def _propagate_delta(delta: NDArray, W: NDArray, A: NDArray) -> NDArray:
    return delta @ W.T * A * (1 - A)


def _use_labels_as_targets(
    params: Arrays, X: NDArray, y: NDArray, lam: float
) -> Arrays:
    def adjust_delta(delta: NDArray, Z: NDArray) -> NDArray:
        return delta + (one_hot(y, Z.shape[1]) - y[:, None]) / len(y)

    return bugs.build_backprop(_propagate_delta, adjust_delta)(params, X, y, lam)


def _replace_output_activation(function: Function) -> Function:
    """Return backpropagation whose output delta uses `function(Z)` for sigmoid(Z)."""
    return bugs.build_backprop(
        _propagate_delta, lambda delta, Z: delta + (function(Z) - sigmoid(Z)) / len(Z)
    )


def _has_wrong_order(actual: Arrays, expected: Arrays, case: Case) -> bool:
    layers = [expected[i : i + 2] for i in range(0, len(expected), 2)]
    orders = [expected[::-1], sum(layers[::-1], []), expected[::2] + expected[1::2]]
    return any(are_close(actual, order) for order in orders)


def _has_hidden_layer_error(actual: Arrays, expected: Arrays, case: Case) -> bool:
    return have_same_shapes(actual, expected) and are_close(actual[-2:], expected[-2:])


BACKPROPAGATION_MISTAKES = [
    Mistake(
        "returning the cost as well",
        "The gradients are right. Return only their list.",
        variant=cost_and_gradients,
    ),
    Mistake.from_variants(
        "a missing activation derivative",
        "The last layer is right. On its way back to a hidden unit's z, a change must pass "
        "through that unit's sigmoid, and so be multiplied by something.",
        bugs.omit_derivative,
    ),
    Mistake.from_variants(
        "the sigmoid applied twice",
        "`forward` returns activations, not scores: they have been through the sigmoid "
        "already. Write the slope in terms of a.",
        bugs.build_backprop(lambda delta, W, A: _propagate_delta(delta, W, sigmoid(A))),
    ),
    Mistake.from_variants(
        "scores in place of probabilities",
        "Your output's delta starts from Z - Y. `forward` stops at the last layer's "
        "scores, and rule 1 compares the targets with what the units make of those.",
        _replace_output_activation(lambda Z: Z),
    ),
    Mistake.from_variants(
        "softmax at the output",
        "In this network each output is a sigmoid unit of its own.",
        _replace_output_activation(softmax),
    ),
    Mistake.from_variants(
        "an extra slope at the output",
        "With cross-entropy, the output sigmoid's slope has already cancelled. Look again "
        "at how the output's delta was derived.",
        bugs.build_backprop(
            _propagate_delta, lambda delta, Z: delta * sigmoid(Z) * sigmoid(-Z)
        ),
    ),
    Mistake.from_variants(
        "a missing transpose",
        "Square weights let this run. A hidden unit collects delta along the wires that "
        "leave it: are those a row of W, or a column?",
        bugs.build_backprop(lambda delta, W, A: _propagate_delta(delta, W.T, A)),
    ),
    Mistake(
        "a transposed gradient",
        "Entry [i, j] belongs to the wire from unit i to unit j, and yours has them "
        "swapped. In a square block no shape error warns you.",
        predicate=TRANSPOSED_RESULT.predicate,
    ),
    Mistake.from_variants(
        "a flipped sign",
        "An output that is too high should have a positive delta: raising its score "
        "raises the cost. Check the order of the subtraction.",
        bugs.negate_delta,
    ),
    Mistake.from_variants(
        "labels in place of one-hot targets",
        "Each output has a target of its own, 0 or 1. y holds one label an example.",
        _use_labels_as_targets,
    ),
    Mistake.from_variants(
        "a missing 1/m",
        "Some of your numbers are m times too large. The cost averages over the examples, "
        "and the penalty is divided by m too.",
        bugs.scale_by_batch_size(1, 1),
        bugs.scale_by_batch_size(1, 0),
        bugs.scale_by_batch_size(0, 1),
        lambda params, X, y, lam: bugs.compute_gradients(params, X, y, lam * len(X)),
    ),
    Mistake.from_variants(
        "dividing by m twice",
        "Some of your numbers are m times too small. If delta already has its 1/m, as "
        "`output_loss` returns it, then what follows should add rows, not average them.",
        bugs.scale_by_batch_size(-1, -1),
        bugs.scale_by_batch_size(-1, 0),
        bugs.scale_by_batch_size(0, -1),
    ),
    Mistake.from_variants(
        "a penalised bias",
        "The weights are right. Which parameters does the penalty contain?",
        bugs.penalise_biases,
    ),
    Mistake.from_variants(
        "a missing penalty",
        "These are the gradients of the mean loss alone, and here lam is not zero.",
        _scale_penalty(0),
    ),
    Mistake.from_variants(
        "a stray factor of 2 in the penalty",
        "Differentiate λ/(2m) times w² on paper, and watch what becomes of the 2.",
        _scale_penalty(0.5),
        _scale_penalty(2),
    ),
    Mistake(
        "gradients in the wrong order",
        "They are found last layer first, but must be listed like params: dW1, db1, dW2, ...",
        predicate=_has_wrong_order,
    ),
    Mistake(
        "a fault in a hidden layer",
        "The last layer is right. Check which layer's W carries delta back, and which "
        "layer's activations give the slope.",
        predicate=_has_hidden_layer_error,
    ),
]


def _build_pixel_cases() -> list[Case]:
    """Return the network cases without `lam`: the penalty does not depend on X."""
    cases = [{k: c[k] for k in ("params", "X", "y")} for c in _build_network_cases()]
    return cases[:3] + cases[4:]


def _build_input_gradient(
    hidden_vjp: Function = _propagate_delta,
    input_vjp: Function = lambda delta, W, X: delta @ W.T,
    output_activation: Function = sigmoid,
) -> Function:
    """Return a function for [dJ/dX], given each layer's vector-Jacobian product."""

    def compute_gradient(params: Arrays, X: NDArray, y: NDArray) -> Arrays:
        A, Z = forward(params, X)
        delta = (output_activation(Z) - one_hot(y, Z.shape[1])) / len(X)
        for layer in reversed(range(1, len(A))):
            delta = hidden_vjp(delta, params[2 * layer], A[layer])
        return [input_vjp(delta, params[0], X)]

    return compute_gradient


PIXEL_GRADIENT_MISTAKES = [
    Mistake.from_variants(
        "a slope applied to the pixels",
        "A pixel is not the output of a sigmoid, so the last step back has no slope.",
        _build_input_gradient(input_vjp=_propagate_delta),
    ),
    Mistake.from_variants(
        "stopping one layer short",
        "That is the first hidden layer's delta. The pixels are one set of wires further.",
        _build_input_gradient(input_vjp=lambda delta, W, X: delta),
    ),
    Mistake.from_variants(
        "the weights' gradient",
        "That is dW1. A score has terms x times w: this time, differentiate them by x.",
        _build_input_gradient(input_vjp=lambda delta, W, X: X.T @ delta),
    ),
    Mistake.from_variants(
        "a missing activation derivative",
        "The pixels have no slope, but every hidden unit on the way to them has.",
        _build_input_gradient(hidden_vjp=lambda delta, W, A: delta @ W.T),
    ),
    Mistake.from_variants(
        "a missing transpose",
        "Square weights let this run. A pixel collects delta along the wires that leave "
        "it: are those a row of W, or a column?",
        _build_input_gradient(input_vjp=lambda delta, W, X: delta @ W),
        _build_input_gradient(
            lambda d, W, A: _propagate_delta(d, W.T, A), lambda d, W, X: d @ W
        ),
    ),
    Mistake.from_variants(
        "scores in place of probabilities",
        "`forward` stops at the last layer's scores, and rule 1 needs probabilities.",
        _build_input_gradient(output_activation=lambda Z: Z),
    ),
    Mistake.from_variants(
        "a missing 1/m",
        "Your numbers are m times too large. J is the mean of the losses.",
        _build_input_gradient(input_vjp=lambda delta, W, X: delta @ W.T * len(X)),
    ),
    Mistake.from_variants(
        "adding up the examples",
        "The examples share the weights, but each has pixels of its own. Keep every row.",
        _build_input_gradient(input_vjp=lambda delta, W, X: (delta @ W.T).sum(axis=0)),
    ),
]


def _build_roll_cases() -> list[Case]:
    shapes: list[Shapes] = [
        [(2, 3), (3,)],
        [(2, 2), (2,), (2, 2), (2,)],
        [(3, 4), (4,), (4, 1), (1,), (1, 5), (5,)],
    ]
    return [{"theta": 1.0 + np.arange(sum(map(prod, s))), "shapes": s} for s in shapes]


def _roll_column_major(theta: NDArray, shapes: Shapes) -> Arrays:
    return [p.T for p in roll(theta, [shape[::-1] for shape in shapes])]


def _roll_with_wrong_offsets(theta: NDArray, shapes: Shapes, advance: bool) -> Arrays:
    """Read each array at offset 0 or, if `advance`, at the previous array's size."""
    offsets = [0] + [prod(shape) * advance for shape in shapes[:-1]]
    return [
        theta[offset : offset + prod(shape)].reshape(shape)
        for offset, shape in zip(offsets, shapes, strict=True)
    ]


def _unroll_with_wrong_offsets(params: Arrays, advance: bool) -> Arrays:
    """Write each array at the offset that `_roll_with_wrong_offsets` reads."""
    theta = np.zeros(sum(p.size for p in params))
    views = _roll_with_wrong_offsets(theta, [p.shape for p in params], advance)
    for view, p in zip(views, params, strict=True):
        view[...] = p
    return [theta]


OFFSET_FEEDBACK = (
    "starting a piece in the wrong place",
    "A piece starts after all of the earlier pieces. Keep a running total.",
)
ORDER_FEEDBACK = (
    "column-by-column order",
    "That is Octave's order. This book, like NumPy, goes along each row in turn.",
)

EXERCISES = {
    "backpropagation": Exercise(
        solution=bugs.compute_gradients,
        forbidden_functions=["backward"],
        cases=_build_network_cases,
        hint="Return one gradient for each array in params, with that array's shape. "
        "Get the last layer right first: the others depend on its delta.",
        mistakes=BACKPROPAGATION_MISTAKES,
        labellers={
            "params": get_parameter_name,
            "result": lambda i: f"d{get_parameter_name(i)}",
        },
    ),
    "pixel_gradient": Exercise(
        solution=_build_input_gradient(),
        cases=_build_pixel_cases,
        hint="The result is shaped like X. Carry delta back to the first hidden layer, "
        "and then ask what one pixel feeds into.",
        mistakes=PIXEL_GRADIENT_MISTAKES,
        labellers={"params": get_parameter_name},
    ),
    "unroll": Exercise(
        solution=unroll,
        cases=lambda: [{"params": roll(**case)} for case in _build_roll_cases()],
        hint="The result is one flat vector, with each array's entries in turn.",
        mistakes=[
            Mistake(
                *ORDER_FEEDBACK, variant=lambda params: unroll([p.T for p in params])
            ),
            Mistake(
                "leaving out the biases",
                "An optimiser can only train what is in the vector.",
                variant=lambda params: unroll(params[::2]),
            ),
            Mistake(
                "putting all the weights first",
                "Keep the order of the list: W1, b1, W2, b2, ...",
                variant=lambda params: unroll(params[::2] + params[1::2]),
            ),
            Mistake.from_variants(
                *OFFSET_FEEDBACK,
                partial(_unroll_with_wrong_offsets, advance=False),
                partial(_unroll_with_wrong_offsets, advance=True),
            ),
        ],
    ),
    "roll": Exercise(
        solution=roll,
        cases=_build_roll_cases,
        hint="Return a list with one array for each shape. Each takes as many entries as "
        "its shape holds, starting where the one before it stopped.",
        mistakes=[
            Mistake(*ORDER_FEEDBACK, variant=_roll_column_major),
            Mistake.from_variants(
                *OFFSET_FEEDBACK,
                partial(_roll_with_wrong_offsets, advance=False),
                partial(_roll_with_wrong_offsets, advance=True),
            ),
            Mistake(
                "pieces left flat",
                "The cuts are in the right places. Now give each piece its shape.",
                variant=lambda theta, shapes: [p.ravel() for p in roll(theta, shapes)],
            ),
        ],
    ),
}
