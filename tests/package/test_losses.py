"""The losses, compared with the results of Theano 1.0.5."""

import json
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as T
import pytest

from helpers import losses
from helpers.backend import MODE
from helpers.exercises import catalogue

THEANO_RESULTS = json.loads(
    (Path(__file__).parents[1] / "expected/theano-1.0.5.json").read_bytes()
)


@pytest.mark.parametrize("name", THEANO_RESULTS["losses"])
def test_value_and_gradient_match_theano(name):
    case = THEANO_RESULTS["losses"][name]
    options = {"sigma": case["sigma"]} if "sigma" in case else {}
    loss = getattr(losses, name)
    value, gradient = losses.evaluate(loss, case["output"], case["target"], **options)
    assert value == pytest.approx(case["value"], rel=1e-12)
    np.testing.assert_allclose(gradient, case["gradient"], rtol=1e-12, atol=1e-15)

    # The same with both arguments symbolic, in PyTensor's Python mode.
    output = T.dmatrix()
    target = T.lvector() if np.ndim(case["target"]) == 1 else T.dmatrix()
    f = pytensor.function(
        [output, target], loss(output, target, **options), "FAST_COMPILE"
    )
    assert f(case["output"], case["target"]) == pytest.approx(case["value"], rel=1e-12)


def test_logit_forms_match_probability_forms():
    z, y = np.array([[2.0, -1.0, 0.5], [0.1, 0.2, -3.0]]), np.array([0, 2])
    p = np.exp(z) / np.exp(z).sum(1, keepdims=True)
    h, Y = 1 / (1 + np.exp(-z)), np.eye(3)[y]
    assert losses.evaluate(losses.softmax_crossentropy, z, y)[0] == pytest.approx(
        losses.evaluate(losses.categorical_crossentropy, p, y)[0]
    )
    assert losses.evaluate(losses.sigmoid_crossentropy, z, Y)[0] == pytest.approx(
        losses.evaluate(losses.binary_crossentropy, h, Y.astype(bool))[0]
    )


def test_logit_forms_are_exact_at_large_scores():
    value, gradient = losses.evaluate(losses.softmax_crossentropy, [[1e3, -1e3]], [1])
    assert (value, gradient.tolist()) == (2000, [[1, -1]])
    value, gradient = losses.evaluate(
        losses.sigmoid_crossentropy, [[1e3, -1e3]], [[0, 0]]
    )
    assert (value, gradient.tolist()) == (500, [[0.5, 0]])


@pytest.mark.parametrize(
    ("loss", "output", "target", "message"),
    [
        ("categorical_crossentropy", [[0.5, 0.5]], [2], "must be integers"),
        ("categorical_crossentropy", [[0.5, 0.5]], [-1], "must be integers"),
        ("categorical_crossentropy", [[0.5, 0.5]] * 2, [1], "one label per row"),
        ("categorical_crossentropy", [[0.5, 0.5]] * 2, [[1], [0]], r"target \(m,\)"),
        ("mean_squared_error", [1.0, 2.0], [[1.0], [2.0]], "same shape"),
        ("mean_squared_error", [[1.0, 2.0]] * 2, [[1.0], [2.0]], "same shape"),
        ("mean_squared_error", [np.nan], [1.0], "output must be finite"),
        ("mean_squared_error", [], [], "output must not be empty"),
        ("hinge", [1.0, 2.0], [0, 1], r"-1 or \+1"),
        ("binary_crossentropy", [0.5], [-1], r"in \[0, 1\]"),
    ],
)
def test_loss_rejects_invalid_arguments(loss, output, target, message):
    with pytest.raises(ValueError, match=message):
        losses.evaluate(getattr(losses, loss), output, target)


def test_symbolic_labels_are_validated_at_run_time():
    p, y = T.dmatrix(), T.lvector()
    f = pytensor.function([p, y], losses.categorical_crossentropy(p, y), mode=MODE)
    with pytest.raises(ValueError, match="must be integers"):
        f([[0.5, 0.5]], [-1])


def test_checker_solutions_match_symbolic_losses():
    for name, loss in [
        ("crossentropy", losses.softmax_crossentropy),
        ("smooth_l1", losses.smooth_l1),
    ]:
        exercise = catalogue()[name]
        for case in exercise.cases():
            output, target, *_ = case.values()
            options = {"sigma": case["sigma"]} if "sigma" in case else {}
            expected = losses.evaluate(loss, output, target, **options)
            actual = exercise.solution(**case)
            for a, b in zip(actual if options else [actual], expected, strict=False):
                np.testing.assert_allclose(a, b, atol=1e-12)
