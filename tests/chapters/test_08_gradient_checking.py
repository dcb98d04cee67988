"""Chapter 8: its injected bugs, the claims in its prose and its checkers."""

from types import SimpleNamespace

import numpy as np
import pytest

from helpers import gradcheck
from helpers.backprop import cost_and_gradients, forward, one_hot
from helpers.exercises import catalogue, check
from helpers.exercises.bugs import BUGS, planted, scale_gradients
from helpers.initialise import initial_params
from helpers.plots import gradient_checks
from helpers.units import sigmoid
from tests.support.claims import UnrenderedChapter, compile_answer

CHAPTER_NAME = "08-gradient-checking"
ALL_BLOCKS = "W1 b1 W2 b2 W3 b3"


@pytest.fixture(scope="module", params=[0, 1, 2])
def namespace(request):
    """The chapter's namespace after its 3-4-4-3 network is built, for each seed."""
    chapter = UnrenderedChapter(CHAPTER_NAME).run_definitions()
    chapter["SEED"] = request.param
    chapter.run("small-network", "theano", "precisions")
    analytic_grads = chapter["network"](chapter["params"])[1]
    return SimpleNamespace(**chapter, analytic_grads=analytic_grads)


@pytest.fixture(scope="module")
def required_chapter():
    """The chapter after running every cell outside its optional sections."""
    chapter = UnrenderedChapter(CHAPTER_NAME)
    optional_text = "".join(
        section
        for section in chapter.text.split("\n## ")
        if section.partition("\n")[0].endswith("(optional)")
    )
    cells = enumerate(chapter.cells)
    return chapter.run(*(i for i, cell in cells if cell.source not in optional_text))


def compute_block_errors(namespace, bug, lam, params=None):
    def compute_cost_and_gradients(params):
        return planted(bug)(params, namespace.X, namespace.y, lam)

    return np.array(
        namespace.block_errors(compute_cost_and_gradients, params or namespace.params)
    )


def list_failing_blocks(namespace, *arguments):
    return " ".join(
        np.array(namespace.names)[compute_block_errors(namespace, *arguments) >= 1e-5]
    )


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.slow
def test_buggy_gradient_descends_faster_then_increases_cost(required_chapter, seed):
    chapter, buggy_cost = required_chapter, planted("missing slope")
    digits = chapter["images"], chapter["labels"]
    params = initial_params((400, 25, 10), seed=seed)
    if seed == chapter["SEED"]:  # the chapter has already made these runs
        runs, angles = (chapter["run_a"], chapter["run_b"]), chapter["angles"]
    else:
        angles = []
        functions = cost_and_gradients, chapter["watched"](buggy_cost, angles)
        runs = [chapter["descent_costs"](f, params, *digits) for f in functions]
    costs, buggy_costs = map(np.array, runs)
    assert (np.diff(costs) < 0).all() and (np.diff(buggy_costs[:120]) < 0).all()
    assert (buggy_costs[40:120] < costs[40:120]).all()
    assert buggy_costs[-1] > 1.5 * buggy_costs.min() > costs[-1]
    assert abs(np.argmax(np.array(angles) > 90) - buggy_costs.argmin()) < 10
    dW1, buggy_dW1 = (
        f(params, *digits, 1)[1][0] for f in (cost_and_gradients, buggy_cost)
    )
    assert np.linalg.norm(buggy_dW1) > 4 * np.linalg.norm(dW1)


def test_centred_difference_of_quadratic_is_exact():
    theta = np.array([3.0, -0.5])
    gradient = gradcheck.centred_differences(lambda t: t @ t, theta, 2.0)
    assert gradient.tolist() == [6, -1] and theta.tolist() == [3, -0.5]


@pytest.mark.parametrize("entries", [[4, 1], [1, 4, 1], [-2, 4, 1], iter([1, 4])])
def test_numerical_gradient_accepts_repeated_or_unordered_entries(entries):
    theta = np.asfortranarray(np.arange(6).reshape(2, 3))
    gradient = gradcheck.numerical_gradient(lambda t: np.sum(t**2), theta, 0.5, entries)
    assert gradient.tolist() == [[0, 2, 0], [0, 8, 0]]


def test_tiny_epsilon_leaves_three_significant_digits():
    chapter = UnrenderedChapter(CHAPTER_NAME).run_definitions().run("rounding")
    difference, derivative = chapter.get_output("rounding").split()[-3::2]
    assert len(difference.lstrip("0.")) == 3
    assert 1e-5 < abs(float(derivative) - 1) < 1e-2


@pytest.mark.slow
def test_required_sections_run_without_optional_sections(required_chapter):
    assert len(required_chapter.outputs) == len(required_chapter.cells) - 4
    assert "error" in required_chapter.get_output("muddled")


def test_analytic_numerical_and_theano_gradients_agree(namespace):
    grads = namespace.analytic_grads
    numerical_grads = namespace.differences(namespace.network, namespace.params)
    assert max(map(gradcheck.relative_error, grads, numerical_grads)) < 1e-7
    assert max(map(gradcheck.relative_error, grads, namespace.by_theano)) < 1e-14


def test_finite_difference_error_is_minimal_at_intermediate_epsilon(namespace):
    float64_errors = namespace.errors["float64"]
    float32_errors = namespace.errors["float32"]
    assert min(float64_errors, key=float64_errors.get) in (1e-5, 1e-4)
    assert float64_errors[1e-5] < 1e-9
    assert float64_errors[1e-1] / float64_errors[1e-3] == pytest.approx(1e4, rel=0.1)
    assert float64_errors[1e-13] / float64_errors[1e-9] == pytest.approx(1e4, rel=0.7)
    assert (
        max(float64_errors[1e-9], float64_errors[1e-2])
        < 1e-5
        < min(float64_errors[1e-11], float64_errors[1e-1])
    )
    assert float32_errors[1e-5] > 1e-3 and min(float32_errors.values()) > 1e-6
    # Rounding quantises the estimates.
    assert len(np.unique(namespace.measured["float64"][1e-15])) < 15
    assert not namespace.measured["float32"][1e-12].any()


FAILING_BLOCKS = {
    "none": "",
    "penalised bias": "b1 b2 b3",
    "missing 1/m": ALL_BLOCKS,
    "missing slope": "W1 b1 W2 b2",
    "flipped sign": ALL_BLOCKS,
    "transposed block": "W2",
    "1% in one bias": "b1",
}


@pytest.mark.parametrize("bug", BUGS)
def test_each_bug_fails_expected_blocks(namespace, bug):
    zero_bias_params = [p * (p.ndim == 2) for p in namespace.params]
    assert list_failing_blocks(namespace, bug, 3) == FAILING_BLOCKS[bug]
    expected_blocks = "" if bug == "penalised bias" else FAILING_BLOCKS[bug]
    assert (
        list_failing_blocks(namespace, bug, 0)
        == list_failing_blocks(namespace, bug, 3, zero_bias_params)
        == expected_blocks
    )


def test_one_percent_bias_bug_has_relative_error_0_005(namespace):
    errors = compute_block_errors(namespace, "1% in one bias", 3)
    assert errors[1] == pytest.approx(0.005, rel=0.01)


def test_planted_rejects_unknown_bug():
    with pytest.raises(ValueError, match="bug must be one of none, "):
        planted("unknown bug")


def test_bar_chart_label_lists_failing_blocks():
    block_errors = {"W1": 0.0, "b1": 5e-3, "W2": float("nan")}
    label = gradient_checks.block_errors(block_errors, 1e-5).get_label()
    assert label == "Wrong in b1, W2: the check fails."


@pytest.mark.parametrize("seed", [0, 1])
def test_gradient_check_on_400_25_10_network_matches_prose(small_mnist, seed):
    X, y = small_mnist[0].images[::500].astype(float), small_mnist[0].labels[::500]
    rng = np.random.default_rng(seed)
    start_params = initial_params((400, 25, 10), seed=seed)
    params = [p + rng.normal(0, 0.1, p.shape) for p in start_params]
    report = gradcheck.check(lambda p: planted("missing slope")(p, X, y, 1), params)
    assert [block.ok for block in report.blocks] == [False, False, True, True]
    assert (y != y[::-1]).all()
    assert gradcheck.check(lambda p: cost_and_gradients(p, X, y[::-1], 1), params).ok
    zero_params = [0 * p for p in start_params]
    assert cost_and_gradients(zero_params, X, y, 1)[0] == pytest.approx(10 * np.log(2))


def test_smaller_epsilon_avoids_false_failure_at_relu_kink(namespace):
    def passes_check(pre_activation, epsilon):
        params = [p.copy() for p in namespace.params]
        params[1][0] = pre_activation - namespace.X[0] @ params[0][:, 0]
        return gradcheck.check(namespace.relu_network, params, epsilon=epsilon).ok

    assert not passes_check(3e-6, 1e-5)
    assert passes_check(3e-6, 1e-7)
    assert passes_check(3e-6, None)
    assert not passes_check(0, None)
    secant_slope = gradcheck.numerical_gradient(
        lambda z: max(z[0], 0), np.array([3e-6])
    )
    assert secant_slope == pytest.approx(0.65)


@pytest.mark.parametrize("factor", [9, 1 / 9])
def test_exercise_1_scaled_gradient_has_relative_error_0_8(namespace, factor):
    scaled_grads = scale_gradients(
        namespace.params, namespace.X, namespace.y, 0, factor, factor
    )
    correct_grads = BUGS["none"](namespace.params, namespace.X, namespace.y, 0)
    errors = list(map(namespace.relative_error, scaled_grads, correct_grads))
    assert errors == pytest.approx([0.8] * 6)


def test_exercise_2_strong_l2_masks_flipped_sign(namespace):
    assert compute_block_errors(namespace, "flipped sign", 0) == pytest.approx(1)
    assert compute_block_errors(namespace, "flipped sign", 3)[::2].max() < 0.7
    assert compute_block_errors(namespace, "flipped sign", 1e7)[::2].max() < 1e-5


def test_printed_solution_experiments_run(capsys):
    def backpropagate(params, X, y, lam):
        (x, a, c), Z = forward(params, X)
        d3 = (sigmoid(Z) - one_hot(y, 3)) / len(X)
        d2 = d3 @ params[4].T * c * (1 - c)
        d1 = d2 @ params[2].T * a * (1 - a)
        layers = zip([x, a, c], [d1, d2, d3], params[::2], strict=True)
        return [g for A, d, W in layers for g in (A.T @ d + lam / len(X) * W, d.sum(0))]

    chapter = (
        UnrenderedChapter(CHAPTER_NAME)
        .run_definitions()
        .run("data", "small-network", "real-network")
    )
    chapter["my_backprop"] = backpropagate
    _, check_source, derivative_source, comparison_source = chapter.get_solutions()
    assert eval(check_source, chapter).ok
    exec(derivative_source + comparison_source, chapter)
    measured, predicted = map(float, capsys.readouterr().out.split())
    assert measured == pytest.approx(predicted, rel=1e-6)


NUMERICAL_GRADIENT_SOURCE = """
def answer(J, theta, e):
    t = theta.astype(float)
    g = np.zeros(theta.shape)
    for i in np.ndindex(t.shape):
        old = t[i].copy()
        t[i] = old + e; high = J(t)
        t[i] = old - e; low = J(t)
        t[i] = old
        g[i] = (high - low) / (2 * e)
    return g
"""

NUMERICAL_GRADIENT_MISTAKES = [
    ("a one-sided difference", ("old - e", "old"), ("(2 * e)", "e")),
    ("a one-sided difference", ("old + e", "old"), ("(2 * e)", "e")),
    ("a one-sided difference", ("t[i] = old - e", "t[i] -= e")),
    ("dividing by ε alone", ("(2 * e)", "e")),
    ("missing brackets", ("(2 * e)", "2 * e")),
    ("a step of another size", ("    g = ", "    e = 1e-5; g = ")),
    (
        "two names for one array",
        ("high = J(t)", "up = t"),
        ("low = J(t)", "down = t"),
        ("high - low", "J(up) - J(down)"),
    ),
    ("nudging an array of integers", ("theta.astype(float)", "theta.copy()")),
    ("nudging an array of integers", ("np.zeros(theta.shape)", "np.zeros_like(theta)")),
    ("working in float32", ("theta.astype(float)", "theta * 1.0")),
    ("nudging every entry at once", ("(high - low)", "(J(t + e) - J(t - e))")),
    ("nudging a whole row", ("np.ndindex(t.shape)", "range(len(t))")),
    ("a nudge that is never undone", ("        t[i] = old\n", "")),
    (
        "changing the input in place",
        ("theta.astype(float)", "theta"),
        ("        t[i] = old\n", ""),
    ),
    ("a missing minus sign", ("high - low", "low - high")),
]


def make_answer(*edits):
    return compile_answer(NUMERICAL_GRADIENT_SOURCE, edits, np=np)


@pytest.mark.parametrize("case", NUMERICAL_GRADIENT_MISTAKES, ids=lambda case: case[0])
def test_numerical_gradient_checker_diagnoses_mistake(case):
    assert check("numerical_gradient", make_answer(*case[1:])).mistake == case[0]


def test_numerical_gradient_checker_accepts_equivalent_answers():
    def differentiate_along_basis(J, theta, e):
        perturbations = e * np.eye(theta.size).reshape(-1, *theta.shape)
        derivatives = [
            (J(theta + perturbation) - J(theta - perturbation)) / 2 / e
            for perturbation in perturbations
        ]
        return np.float32(derivatives).reshape(theta.shape)

    in_place_answer = make_answer(("theta.astype(float)", "np.asarray(theta, float)"))
    for answer in [make_answer(), differentiate_along_basis, in_place_answer]:
        assert check("numerical_gradient", answer).ok


def differentiate_with_aliased_arrays(J, theta, v, e):
    theta_plus = theta_minus = theta.copy()
    theta_plus += e * v
    theta_minus -= e * v
    return (J(theta_plus) - J(theta_minus)) / (2 * e)


DIRECTIONAL_DERIVATIVE_MISTAKES = {
    "a one-sided difference": lambda J, t, v, e: (J(t + e * v) - J(t)) / e,
    "dividing by ε alone": lambda J, t, v, e: (J(t + e * v) - J(t - e * v)) / e,
    "missing brackets": lambda J, t, v, e: (J(t + e * v) - J(t - e * v)) / 2 * e,
    "a step of another size": lambda J, t, v, e: (
        (J(t + v / 1e6) - J(t - v / 1e6)) * 5e5
    ),
    "two names for one array": differentiate_with_aliased_arrays,
    "a step that leaves out v": lambda J, t, v, e: (J(t + e) - J(t - e)) / (2 * e),
}


@pytest.mark.parametrize("mistake", DIRECTIONAL_DERIVATIVE_MISTAKES)
def test_directional_derivative_checker_diagnoses_mistake(mistake):
    answer = DIRECTIONAL_DERIVATIVE_MISTAKES[mistake]
    assert check("slope_along", answer).mistake == mistake


def test_directional_derivative_checker_accepts_linear_fit():
    def differentiate_by_linear_fit(J, theta, v, e):
        return np.polyfit([-e, e], [J(theta + t * v) for t in (-e, e)], 1)[0]

    assert check("slope_along", differentiate_by_linear_fit).ok


def test_every_mistake_is_covered():
    def get_mistake_names(exercise):
        return {mistake.name for mistake in catalogue()[exercise].mistakes}

    assert get_mistake_names("numerical_gradient") <= {
        case[0] for case in NUMERICAL_GRADIENT_MISTAKES
    }
    assert get_mistake_names("slope_along") == set(DIRECTIONAL_DERIVATIVE_MISTAKES)
