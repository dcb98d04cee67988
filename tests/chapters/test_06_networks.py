"""Chapter 6: its checkers, and the claims in its prose."""

from itertools import combinations_with_replacement, product
from math import comb

import numpy as np
import pytest
from scipy.special import expit, softmax

from helpers import backprop, logistic, metrics, network
from helpers.exercises import chapter06, check
from helpers.gates import CORNERS, gate, xnor
from helpers.plots import gates
from tests.support.claims import UnrenderedChapter


@pytest.fixture(scope="module")
def chapter():
    return UnrenderedChapter("06-networks").run_definitions()


@pytest.fixture(scope="module")
def one_vs_all_error(small_mnist):
    train, valid, _ = small_mnist
    return metrics.error(logistic.train(train, lam=1), valid)


def make_forward_pass(
    hidden_activation=expit, output_activation=expit, affine=lambda A, W, b: A @ W + b
):
    """Return a forward pass. Each argument can inject one fault."""

    def forward(params, X):
        for i in range(0, len(params), 2):
            g = output_activation if i == len(params) - 2 else hidden_activation
            X = g(affine(X, params[i], params[i + 1]))
        return X

    return forward


def forward_reusing_input(params, X):
    for i in range(0, len(params), 2):
        A = expit(X @ params[i] + params[i + 1])
    return A


INCORRECT_FORWARD_PASSES = {
    "scores for probabilities": make_forward_pass(output_activation=np.array),
    "softmax at the output": make_forward_pass(
        output_activation=lambda z: softmax(z, axis=1)
    ),
    "hidden layers with no activation": make_forward_pass(hidden_activation=np.array),
    "no activation at all": make_forward_pass(np.array, np.array),
    "a missing bias": make_forward_pass(affine=lambda A, W, b: A.dot(W)),
    "the bias added after the activation": make_forward_pass(
        np.array, np.array, lambda A, W, b: b + expit(A.dot(W))
    ),
    "transposed weights": make_forward_pass(affine=lambda A, W, b: (W @ A.T).T + b),
    "* for a matrix product": make_forward_pass(affine=lambda A, W, b: W * A + b),
    "the images fed to every layer": forward_reusing_input,
    "a network of exactly two layers": lambda p, X: expit(
        expit(X @ p[0] + p[1]) @ p[2] + p[3]
    ),
}
INCORRECT_XNOR_PARAMS = {
    "weights that are too small": [[[4, -4], [4, -4]], [-6, 2], [[4], [4]], [-2]],
    "XOR for XNOR": [[[20, -20], [20, -20]], [-10, 30], [[20], [20]], [-30]],
    "a network that gives one answer to everything": [*xnor()[:2], [[20], [20]], [-30]],
}


def make_rectangle_network(s=100, weight=20, bias=-70, offset=None, rows=(0, 1)):
    """Return an answer to exercise 6.5. Each argument can inject one fault."""

    def answer(left, right, bottom, top):
        W1 = s * np.array([[0, 0, -1, 1], [-1, 1, 0, 0]])[list(rows)]
        b1 = (offset or s) * np.array([top, -bottom, right, -left])
        return [W1, b1, np.full((4, 1), weight), [bias]]

    return answer


INCORRECT_RECTANGLE_NETWORKS = [
    ("weights that are too small", make_rectangle_network(weight=2, bias=-7)),
    ("weights that are too small", make_rectangle_network(s=12)),
    ("inside and outside exchanged", make_rectangle_network(weight=-20, bias=70)),
    ("a hurdle that is too low", make_rectangle_network(bias=-50)),
    ("a hurdle that is too low", make_rectangle_network(bias=-30)),
    ("x₁ and x₂ exchanged", make_rectangle_network(rows=(1, 0))),
    ("a network that never says yes", make_rectangle_network(bias=-90)),
    ("a network that never says yes", make_rectangle_network(offset=1)),
    ("a network that never says yes", make_rectangle_network(offset=-100)),
]


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_RECTANGLE_NETWORKS)
def test_fence_checker_diagnoses_mistake(mistake, answer):
    assert check("fence", answer).mistake == mistake


def test_fence_checker_accepts_equivalent_answers():
    negated_answer = make_rectangle_network(s=-80, weight=-10, bias=5)
    for answer in [
        make_rectangle_network(),
        make_rectangle_network(s=1000, weight=8, bias=-28),
        negated_answer,
    ]:
        assert check("fence", answer).ok


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_FORWARD_PASSES.items())
def test_forward_checker_diagnoses_mistake(mistake, answer):
    assert check("forward", answer).mistake == mistake


@pytest.mark.parametrize(("mistake", "params"), INCORRECT_XNOR_PARAMS.items())
def test_xnor_checker_diagnoses_mistake(mistake, params):
    assert check("xnor", lambda: params).mistake == mistake


def test_every_mistake_is_covered():
    mistake_names = {m.name for e in chapter06.EXERCISES.values() for m in e.mistakes}
    assert mistake_names == {
        *INCORRECT_FORWARD_PASSES,
        *INCORRECT_XNOR_PARAMS,
        *(m for m, _ in INCORRECT_RECTANGLE_NETWORKS),
    }


def test_forward_checker_accepts_equivalent_answers():
    for answer in [
        make_forward_pass(),
        make_forward_pass(affine=lambda A, W, b: np.einsum("mi,ij->mj", A, W) + b),
        lambda params, X: np.array([make_forward_pass()(params, x) for x in X]),
        lambda params, X: make_forward_pass()(
            list(map(np.float32, params)), np.float32(X)
        ),
    ]:
        assert check("forward", answer).ok


@pytest.mark.parametrize(
    "params",
    [
        xnor(),
        [[[9, 9], [9, 9]], [-4.5, -13.5], [[-9], [9]], [4.5]],
        [[[20, -20, 1], [20, -20, 1]], [-30, 10, 0], [[20], [20], [0]], [-10]],
    ],
)
def test_xnor_checker_accepts_equivalent_answers(params):
    assert check("xnor", lambda: params).ok


@pytest.mark.parametrize(
    ("params", "expected_text"),
    [
        ([*xnor()[:2], [20, 20], [-10]], "shaped (inputs, outputs)"),
        (xnor()[:2], "2 inputs and 1 output"),
        (gate([20, 20], -30), "00, 01, 10 and 11"),
        ([[[20, -20], [-20, 20]], [10, 10], *gate([20, 20], -10)], "so low"),
    ],
)
def test_xnor_checker_explains_other_errors(params, expected_text):
    verdict = check("xnor", lambda: params)
    assert not verdict.ok
    assert expected_text in verdict.message


def test_polynomial_features_list_each_monomial_once(chapter):
    assert chapter["products"](np.array([[2, 3]]), 3).tolist() == [
        [2, 3, 4, 6, 9, 8, 12, 18, 27]
    ]


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_cubic_features_or_three_hidden_units_separate_crescents(chapter, seed):
    points, valid_points = (
        chapter["crescents"](200, seed),
        chapter["crescents"](1000, seed + 1),
    )

    def compute_polynomial_error(degree):
        features = chapter["products"](valid_points.images, degree)
        predicted = chapter["fit_products"](points, degree).predict(features)
        return np.mean(predicted != valid_points.labels)

    assert min(compute_polynomial_error(1), compute_polynomial_error(2)) > 0.1
    assert compute_polynomial_error(3) < 0.03
    for init_seed in [0, 1]:
        model_1, model_3 = (
            chapter["fit_network"](points, n, init_seed) for n in [1, 3]
        )
        assert metrics.error(model_1, valid_points) > 0.1
        assert metrics.error(model_3, valid_points) == pytest.approx(
            compute_polynomial_error(3), abs=0.015
        )


def test_two_hidden_units_depend_on_seed_and_eight_overfit(chapter):
    points, valid_points = chapter.run("points")["points"], chapter["new_points"]
    for init_seed in [0, 1]:
        model_3, model_8 = (
            chapter["fit_network"](points, n, init_seed) for n in [3, 8]
        )
        assert metrics.error(model_8, points) < metrics.error(model_3, points)
        assert metrics.error(model_8, valid_points) > metrics.error(
            model_3, valid_points
        )
    two_unit_errors = [
        metrics.error(chapter["fit_network"](points, 2, s), valid_points)
        for s in [0, 1]
    ]
    assert min(two_unit_errors) < 0.03 and max(two_unit_errors) > 0.08


@pytest.mark.parametrize("f", [lambda x: np.sin(9 * x), np.exp, np.sqrt])
def test_doubling_bump_count_halves_approximation_error(chapter, f):
    x = np.linspace(0, 1, 4001)
    approximations = [
        sum(chapter["bumps_under"](f, x, bump_count)) for bump_count in [5, 10, 20, 40]
    ]
    errors = np.abs(approximations - f(x)).mean(axis=1)
    np.testing.assert_allclose(errors[1:] / errors[:-1], 0.5, atol=0.06)


def test_bump_equals_network_with_two_hidden_units(chapter):
    x, s = np.linspace(0, 1, 101), 100
    params = [[[s, s]], [-s * 0.4, -s * 0.6], [[3], [-3]], [0]]
    _, Z = chapter["feed_forward"]([*map(np.array, params)], x[:, None])
    np.testing.assert_allclose(chapter["bump"](x, 0.4, 0.6, 3), Z[:, 0], atol=1e-12)
    np.testing.assert_allclose(Z[[20, 50, 80], 0], [0, 3, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("function_name", "call"),
    [
        ("feed_forward", lambda: backprop.forward(xnor(), CORNERS)),
        ("target_rows", lambda: backprop.one_hot([1], 2)),
        ("sigmoid_loss", lambda: backprop.output_loss(np.ones((1, 2)), [1])),
    ],
)
def test_package_calls_printed_function(monkeypatch, function_name, call):
    monkeypatch.setattr(backprop, function_name, lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        call()


@pytest.mark.parametrize("dtype", [int, np.uint8, np.uint64, np.float32, bool, object])
def test_one_hot_accepts_any_dtype_and_is_column_major(dtype):
    Y = backprop.one_hot(np.array([1, 0, 1], dtype), 3)
    assert Y.tolist() == [[0, 1, 0], [1, 0, 0], [0, 1, 0]]
    assert Y.dtype == bool and Y.flags.f_contiguous
    assert backprop.one_hot(np.array([], dtype), 3).shape == (0, 3)


@pytest.mark.parametrize("label", [-1, 3, 1.5, np.nan])
def test_one_hot_rejects_invalid_label(label):
    with pytest.raises(ValueError, match="integers in 0..2"):
        backprop.one_hot(np.array([0, label, 2]), 3)


def test_forward_rejects_weights_without_biases():
    with pytest.raises(ValueError, match="a b for each W"):
        backprop.forward(xnor()[:3], CORNERS)


@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_monomial_count_matches_formula(d):
    assert len(list(combinations_with_replacement(range(7), d))) == comb(7 + d - 1, d)


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ((20, 20, -30), "x₁ AND x₂"),
        ((20, 20, -10), "x₁ OR x₂"),
        ((-20, -20, 30), "x₁ NAND x₂"),
        ((20, -20, -10), "x₁ AND NOT x₂"),
        ((0, 0, 10), "always 1"),
    ],
)
def test_slider_labels_logic_gate(chapter, setting, name):
    assert chapter["unit"](*setting).get_label() == f"The gate is {name}."


def test_slider_reaches_every_truth_table_except_xor_and_xnor(chapter):
    weights, truth_tables = [-20, -8, 0, 8, 20], set()
    for w1, w2, b in product(weights, weights, [-30, -10, 10, 30]):
        outputs = chapter["layer"](gate([w1, w2], b), CORNERS).ravel()
        assert np.abs(outputs - 0.5).min() > 0.3  # no input is on the boundary
        truth_tables.add("".join(str(round(a)) for a in outputs))
    assert set(gates.GATE_NAMES) - truth_tables == {"0110", "1001"}


def test_xnor_hidden_layer_maps_unequal_inputs_to_one_point(chapter):
    A, Z = chapter["feed_forward"](chapter["xnor"](), CORNERS)
    assert np.allclose(A[1], [[0, 1], [0, 0], [0, 0], [1, 0]], atol=1e-4)
    assert np.allclose(expit(Z).ravel(), [1, 0, 0, 1], atol=1e-4)
    assert sum(p.size for p in xnor()) == 9


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_mlp_beats_one_vs_all_and_shares_hidden_features(
    chapter, small_mnist, one_vs_all_error, seed
):
    train, valid, _ = small_mnist
    model = network.train_scipy(train, hidden=(25,), lam=1, iterations=50, seed=seed)
    J = chapter["cost"](model.params, *train, 1)
    assert pytest.approx(model.history.cost[-1], rel=1e-9) == J
    assert metrics.error(model, valid) < one_vs_all_error - 0.01
    first_indices = [np.argmax(valid.labels == digit) for digit in range(10)]
    is_active = (
        chapter["feed_forward"](model.params, valid.images[first_indices])[0][1] > 0.5
    )
    assert is_active.sum(axis=1).min() >= 4
    assert np.mean(is_active.sum(axis=0) >= 3) > 0.5
