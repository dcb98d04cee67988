"""Chapter 7: its derivation, its diagram, the claims in its prose and its checkers."""

import re
from itertools import combinations

import numpy as np
import pytest

from helpers import gradcheck, metrics, optimize
from helpers.backprop import cost_and_gradients, forward, one_hot, output_loss
from helpers.exercises import catalogue, check
from helpers.initialise import initial_params
from helpers.plots.backpropagation import (
    chain,
    diagram,
    flow,
    list_steps,
    thin_network,
    wiring,
)
from helpers.units import sigmoid, softmax
from tests.support.claims import UnrenderedChapter, compile_answer


@pytest.fixture(scope="module")
def chapter():
    return UnrenderedChapter("07-backpropagation").run_definitions()


@pytest.fixture(scope="module")
def trace(chapter):
    """The forward and backward pass of the chapter's 2-2-2 network."""
    cells = "tiny tiny-forward rule-1 rule-2 rule-3 walk"
    return chapter.run(*cells.split())["trace"]


def get_traced_inputs(trace):
    params = [trace.W[0], trace.b[0], trace.W[1], trace.b[1]]
    return [p.copy() for p in params], trace.x[None], trace.Y.argmax()[None]


def test_scalar_network_values_match_prose(chapter):
    values, derivatives = chapter["thin_path"]()
    assert np.round(values, 3).tolist() == [0.5, 0, 0.5, -1, 0.269, 1.313]
    params = [np.array(p) for p in ([[0.5]], [-1.0], [[3.0]], [-2.5])]
    J, grads = cost_and_gradients(params, np.array([[2.0]]), np.array([0]))
    assert pytest.approx(J) == chapter["thin"]()
    assert optimize.unroll(grads).round(3).tolist() == [-1.097, -0.548, -0.366, -0.731]
    annotations = {text.get_text() for text in chain(values, derivatives).axes[0].texts}
    assert {"−1.097", "−0.548", "−0.731"} <= annotations
    assert chapter.run("nudge").get_output("nudge") == "-1.097\n"
    assert round((chapter["thin"](w2=3.0001) - J) / 0.0001, 3) == -0.366


def test_traced_gradients_match_finite_differences(trace):
    params, X, y = get_traced_inputs(trace)
    grads = [trace.dW[0], trace.delta[0], trace.dW[1], trace.delta[1]]
    assert cost_and_gradients(params, X, y)[0] == pytest.approx(trace.J)
    assert gradcheck.check(lambda p: (cost_and_gradients(p, X, y)[0], grads), params).ok


def test_saturated_unit_attenuates_larger_upstream_gradient(trace):
    assert trace.a[1][0] > trace.a[1][1] and list(trace.Y) == [0, 1]
    assert trace.a[0][1] > max(trace.a[0][0], 0.9)
    assert (np.abs(trace.W[1][1]) > np.abs(trace.W[1][0])).all()
    upstream_gradient = np.abs(trace.W[1] @ trace.delta[1])
    assert upstream_gradient[1] > upstream_gradient[0]
    assert (np.abs(trace.dW[0][:, 1]) < np.abs(trace.dW[0][:, 0])).all()
    titles = [step.title for step in list_steps(trace)]
    assert len(titles) == 14
    assert "δ of hidden unit 1" in titles[9] and "δ of hidden unit 2" in titles[10]


def test_trace_steps_are_topologically_ordered(trace):
    steps = list_steps(trace)
    for index, step in enumerate(steps):
        pending_keys = {
            key for later_step in steps[index:] for key in later_step.output_keys
        }
        assert not pending_keys & set(step.input_keys)
    computed_keys = [key for step in steps for key in step.output_keys]
    # Pre-activations and activations, J, δ, dW.
    assert len(computed_keys) == len(set(computed_keys)) == 8 + 1 + 4 + 8


def test_printed_arithmetic_is_correct(trace):
    to_python = str.maketrans({"×": "*", "−": "-", "σ": "sigmoid"})
    namespace = {"sigmoid": lambda z: sigmoid(np.float64(z)), "log": np.log}
    for step in list_steps(trace)[1:-1]:
        text = " = ".join(step.lines) if "cost" in step.title else None
        for line in [text.replace(" = J", "")] if text else step.lines:
            *_, expression, result = (
                line.split(":")[-1].translate(to_python).split(" = ")
            )
            assert eval(expression, namespace) == pytest.approx(
                float(result), abs=0.003
            ), line


def test_diagram_shows_value_only_after_its_step(trace):
    def get_annotations(step):
        return [text.get_text() for text in diagram(trace, step).axes[0].texts]

    gradient = trace.format_value(("dW", 1, 1, 0))
    assert gradient not in get_annotations(10) and gradient in get_annotations(11)
    assert get_annotations(0).count("?") == 13 and "?" not in get_annotations(13)


@pytest.mark.parametrize("step", [0, 4, 10, 13])
def test_diagram_text_is_legible(trace, step):
    assert_legible(diagram(trace, step))


def test_other_network_diagrams_are_legible(chapter):
    assert_legible(thin_network(2, 0.5, -1, 3, -2.5))
    assert_legible(chain(*chapter["thin_path"]()))
    assert_legible(wiring())
    assert_legible(flow((400, 25, 10)))


def assert_legible(fig):
    texts = fig.axes[0].texts
    text_extents = [text.get_window_extent() for text in texts]
    assert min(text.get_size() for text in texts) >= 14
    assert all(
        fig.bbox.contains(*b.p0) and fig.bbox.contains(*b.p1) for b in text_extents
    )
    assert not any(a.overlaps(b) for a, b in combinations(text_extents, 2))


@pytest.mark.parametrize("step", [-1, 14, 0.5])
def test_diagram_rejects_invalid_step(trace, step):
    with pytest.raises(ValueError, match="step must be from 0 to 13"):
        diagram(trace, step)


@pytest.mark.parametrize("sizes", [(4, 3), (4, 5, 3), (4, 5, 5, 2, 3)])
def test_vectorised_gradients_are_correct_at_any_depth(chapter, sizes):
    rng = np.random.default_rng(len(sizes))
    params = [rng.normal(size=p.shape) for p in initial_params(sizes)]
    X, y = rng.normal(size=(7, 4)), rng.integers(3, size=7)
    assert gradcheck.check(
        lambda p: chapter["cost_and_gradients"](p, X, y, 2), params
    ).ok


@pytest.mark.parametrize("sizes", [(4, 5, 3), (4, 3, 3)])
def test_looped_and_vectorised_gradients_agree(chapter, sizes):
    rng = np.random.default_rng(len(sizes))
    params = [rng.normal(size=p.shape) for p in initial_params(sizes)]
    X, y = rng.normal(size=(7, 4)), rng.integers(3, size=7)
    _, grads = chapter["cost_and_gradients"](params, X, y)
    for a, b in zip(chapter["by_loop"](params, X, y), grads, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_training_succeeds_and_column_major_unrolling_breaks_it(
    chapter, small_mnist, seed
):
    train, valid, _ = small_mnist
    X, y = train.images.astype(float), train.labels
    start_params = initial_params((400, 25, 10), seed=seed)
    assert optimize.unroll(start_params).size == 10_285

    trained_params, result = chapter["fit"](start_params, X, y)
    predicted = forward(trained_params, valid.images)[1].argmax(axis=1)
    assert result.nit == 50 and metrics.error_rate(predicted, valid.labels) < 0.1

    _, failed_result = chapter["fit"](start_params, X, y, chapter["by_columns"])
    assert failed_result.nit < 20
    assert failed_result.fun > 3
    assert "precision loss" in failed_result.message


def test_exercise_1_relu_gradients_match_solution():
    params = [np.array([[1.0, -1]]), np.zeros(2), np.array([[0.0], [3]]), np.zeros(1)]
    _, grads = cost_and_gradients(params, np.array([[2.0]]), np.array([0]), 0, "relu")
    assert list(optimize.unroll(grads)) == [0, 0, 0, 0, -1, 0, -0.5]


def test_exercise_2_output_gradients_match_finite_differences():
    z, Y = np.array([0.3, -1.2, 2.0]), np.array([0, 1, 0])
    differentiate = gradcheck.numerical_gradient
    np.testing.assert_allclose(
        differentiate(lambda z: -np.log(softmax(z)[1]), z), softmax(z) - Y
    )
    np.testing.assert_allclose(
        differentiate(lambda z: np.sum((z - Y) ** 2) / 2, z), z - Y
    )
    p = sigmoid(z)
    squared_error_gradient = differentiate(
        lambda z: np.sum((sigmoid(z) - Y) ** 2) / 2, z
    )
    np.testing.assert_allclose(squared_error_gradient, (p - Y) * p * (1 - p))


def test_exercise_3_largest_gradient_predicts_cost_change(trace):
    params, X, y = get_traced_inputs(trace)
    J, grads = cost_and_gradients(params, X, y)
    assert np.abs(optimize.unroll(grads)).max() == grads[3][0]
    assert (round(grads[3][0], 3), params[3][0], round(J, 3)) == (0.726, 0.1, 2.263)
    params[3][0] = 0.09
    assert round(cost_and_gradients(params, X, y)[0], 3) == 2.256
    np.testing.assert_allclose(grads[0][1], grads[0][0] / 2)


BACKPROP_SOURCE = """
def answer(params, X, y, lam):
    m = len(X)
    A, Z = forward(params, X)
    P, Y = sigmoid(Z), one_hot(y, Z.shape[1])
    d = (P - Y) / m
    out = [None] * len(params)
    for n in range(len(A) - 1, -1, -1):
        W, b, a = params[2 * n], params[2 * n + 1], A[n]
        out[2 * n] = a.T @ d + lam / m * W
        out[2 * n + 1] = d.sum(0)
        d = d @ W.T * a * (1 - a)
    return out
"""

BACKPROP_MISTAKES = [
    ("returning the cost as well", "return out", "return J(params, X, y, lam), out"),
    ("a missing activation derivative", " * a * (1 - a)", ""),
    ("the sigmoid applied twice", "a * (1 - a)", "sigmoid(a) * (1 - sigmoid(a))"),
    ("an extra slope at the output", "(P - Y)", "(P - Y) * P * (1 - P)"),
    ("scores in place of probabilities", "P - Y", "Z - Y"),
    ("scores in place of probabilities", "(P - Y) / m", "Z - Y"),
    ("softmax at the output", "P - Y", "softmax(Z) - Y"),
    ("a missing transpose", "W.T", "W"),
    ("a transposed gradient", "a.T @ d", "d.T @ a"),
    ("a transposed gradient", "a.T @ d + lam / m * W", "d.T @ a + lam / m * W.T"),
    ("a flipped sign", "P - Y", "Y - P"),
    ("labels in place of one-hot targets", "P - Y", "P - y"),
    ("a missing 1/m", "(P - Y) / m", "P - Y"),
    ("a missing 1/m", "d.sum(0)", "(m * d).sum(0)"),
    ("a missing 1/m", "lam / m * W", "lam * W"),
    ("dividing by m twice", "d.sum(0)", "d.mean(0)"),
    ("dividing by m twice", "(P - Y) / m", "output_loss(Z, y)[1] / m"),
    ("a penalised bias", "d.sum(0)", "d.sum(0) + lam / m * b"),
    ("a missing penalty", " + lam / m * W", ""),
    ("a stray factor of 2 in the penalty", "lam / m", "lam / (2 * m)"),
    ("a stray factor of 2 in the penalty", "lam / m", "2 * lam / m"),
    ("gradients in the wrong order", "return out", "return out[::-1]"),
    ("a fault in a hidden layer", "a * (1 - a)", "(1 - a**2)"),
    (
        "changing the input in place",
        "        d = d @",
        "        b -= d.sum(0); d = d @",
    ),
]


def make_answer(*edits, source=BACKPROP_SOURCE):
    """Compile `source` with each (old, new) edit applied."""
    functions = forward, sigmoid, softmax, one_hot, output_loss
    return compile_answer(
        source,
        edits,
        np=np,
        J=lambda *arguments: cost_and_gradients(*arguments)[0],
        **{function.__name__: function for function in functions},
    )


@pytest.mark.parametrize(("mistake", "old", "new"), BACKPROP_MISTAKES)
def test_backpropagation_checker_diagnoses_mistake(mistake, old, new):
    assert check("backpropagation", make_answer((old, new))).mistake == mistake


def test_checker_diagnoses_first_of_two_mistakes():
    missing_mean_edit, penalised_bias_edit = (
        ("(P - Y) / m", "P - Y"),
        ("d.sum(0)", "d.sum(0) + lam / m * b"),
    )
    answer = make_answer(missing_mean_edit, penalised_bias_edit)
    assert check("backpropagation", answer).mistake == "a missing 1/m"


def test_checker_reports_shape_of_bias_gradient_with_extra_axis():
    answer = make_answer(("d.sum(0)", "d.sum(0, keepdims=True)"))
    verdict = check("backpropagation", answer)
    assert verdict.mistake is None and "(1, 2)" in verdict.message


def extract_array_names(verdict):
    return re.findall(r"^    (\w+) = \[", verdict.details, re.M)


def test_checker_labels_printed_arrays():
    verdict = check("backpropagation", make_answer(("P - Y", "Z - Y")))
    gradient_names = ["dW1", "db1", "dW2", "db2"]
    assert extract_array_names(verdict) == ["W1", "b1", "W2", "b2", *gradient_names * 2]
    assert "\nreturned:\n    dW1" in verdict.details


def test_checker_omits_labels_when_arrays_are_missing():
    verdict = check("backpropagation", make_answer(("return out", "return out[::2]")))
    assert extract_array_names(verdict).count("dW1") == 1
    assert "returned: [" in verdict.details


INPUT_GRADIENT_SOURCE = """
def answer(params, X, y):
    A, Z = forward(params, X)
    d = (sigmoid(Z) - one_hot(y, Z.shape[1])) / len(X)
    for n in range(len(A) - 1, 0, -1):
        d = d @ params[2 * n].T * A[n] * (1 - A[n])
    return d @ params[0].T
"""

INPUT_GRADIENT_MISTAKES = [
    ("a slope applied to the pixels", "params[0].T", "params[0].T * X * (1 - X)"),
    ("stopping one layer short", " @ params[0].T", ""),
    ("the weights' gradient", "d @ params[0].T", "X.T @ d"),
    ("a missing activation derivative", " * A[n] * (1 - A[n])", ""),
    ("a missing transpose", "params[0].T", "params[0]"),
    ("a missing transpose", ".T", ""),
    ("scores in place of probabilities", "sigmoid(Z)", "Z"),
    ("a missing 1/m", " / len(X)", ""),
    ("adding up the examples", "d @ params[0].T", "d.sum(0) @ params[0].T"),
]


@pytest.mark.parametrize(("mistake", "old", "new"), INPUT_GRADIENT_MISTAKES)
def test_input_gradient_checker_diagnoses_mistake(mistake, old, new):
    answer = make_answer((old, new), source=INPUT_GRADIENT_SOURCE)
    assert check("pixel_gradient", answer).mistake == mistake


def test_input_gradient_checker_accepts_finite_differences():
    def differentiate_numerically(params, X, y):
        def compute_cost(pixels):
            return cost_and_gradients(params, pixels.reshape(X.shape), y)[0]

        return gradcheck.numerical_gradient(compute_cost, X.flatten()).reshape(X.shape)

    assert check("pixel_gradient", differentiate_numerically).ok
    assert check("pixel_gradient", make_answer(source=INPUT_GRADIENT_SOURCE)).ok


def test_backpropagation_checker_accepts_equivalent_answers():
    def backpropagate_per_example(params, X, y, lam):
        example_grads = [
            cost_and_gradients(params, X[[r]], y[[r]])[1] for r in range(len(X))
        ]
        grads = [np.mean(blocks, axis=0) for blocks in zip(*example_grads, strict=True)]
        pairs = zip(grads, params, strict=True)
        return tuple(g + (p.ndim == 2) * lam / len(X) * p for g, p in pairs)

    def backpropagate_float32(params, X, y, lam):
        params = [p.astype(np.float32) for p in params]
        return make_answer()(params, X.astype(np.float32), y, lam)

    einsum_answer = make_answer(("a.T @ d", "np.einsum('rj,rk->jk', a, d)"))
    for answer in [
        make_answer(),
        backpropagate_per_example,
        backpropagate_float32,
        einsum_answer,
    ]:
        assert check("backpropagation", answer).ok


def make_roll(get_next_offset=lambda offset, size: offset + size, reshape=np.reshape):
    def answer(theta, shapes):
        arrays, offset = [], 0
        for shape in shapes:
            arrays.append(reshape(theta[offset : offset + np.prod(shape)], shape))
            offset = get_next_offset(offset, np.prod(shape))
        return arrays

    return answer


def make_unroll(get_next_offset):
    def answer(params):
        theta, offset = np.zeros(sum(p.size for p in params)), 0
        for p in params:
            theta[offset : offset + p.size] = p.ravel()
            offset = get_next_offset(offset, p.size)
        return theta

    return answer


FLATTENING_MISTAKES = [
    (
        "unroll",
        "starting a piece in the wrong place",
        make_unroll(lambda start, size: start),
    ),
    (
        "unroll",
        "starting a piece in the wrong place",
        make_unroll(lambda start, size: size),
    ),
    (
        "unroll",
        "column-by-column order",
        lambda ps: np.hstack([p.ravel("F") for p in ps]),
    ),
    (
        "unroll",
        "leaving out the biases",
        lambda ps: np.hstack([p.flat for p in ps[::2]]),
    ),
    (
        "unroll",
        "putting all the weights first",
        lambda ps: np.hstack([p.flat for p in sorted(ps, key=lambda p: -p.ndim)]),
    ),
    (
        "roll",
        "column-by-column order",
        make_roll(reshape=lambda v, s: v.reshape(s, order="F")),
    ),
    (
        "roll",
        "starting a piece in the wrong place",
        make_roll(lambda start, size: start),
    ),
    (
        "roll",
        "starting a piece in the wrong place",
        make_roll(lambda start, size: size),
    ),
    ("roll", "pieces left flat", make_roll(reshape=lambda v, s: v)),
]


@pytest.mark.parametrize(("exercise", "mistake", "answer"), FLATTENING_MISTAKES)
def test_flattening_checkers_diagnose_mistake(exercise, mistake, answer):
    assert check(exercise, answer).mistake == mistake


def test_flattening_checkers_accept_equivalent_answers():
    assert check("unroll", lambda params: [v for p in params for v in p.flat]).ok
    assert check("roll", make_roll(reshape=lambda v, s: np.float32(v).reshape(s))).ok


def test_every_mistake_is_covered():
    covered_mistakes = {("backpropagation", case[0]) for case in BACKPROP_MISTAKES}
    covered_mistakes |= {case[:2] for case in FLATTENING_MISTAKES}
    covered_mistakes |= {
        ("pixel_gradient", case[0]) for case in INPUT_GRADIENT_MISTAKES
    }
    for exercise in ["backpropagation", "pixel_gradient", "unroll", "roll"]:
        mistakes = catalogue()[exercise].mistakes
        assert {(exercise, m.name) for m in mistakes} <= covered_mistakes
