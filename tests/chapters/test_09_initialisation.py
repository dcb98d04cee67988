"""Chapter 9: its checkers, and the claims in its prose about initialisation."""

from math import factorial

import numpy as np
import pytest

from helpers import data, gradcheck, logistic, metrics, optimize
from helpers.backprop import cost_and_gradients, forward
from helpers.exercises import catalogue, check
from helpers.initialise import draw_params, initial_params
from helpers.model import Model
from helpers.plots import starts
from helpers.units import log_softmax, sigmoid
from helpers.widgets.rendering import render_figure
from tests.support.chapter import Chapter

SIZES = (400, 25, 10)


@pytest.fixture(scope="module")
def chapter(small_mnist):
    train, valid, _ = small_mnist
    chapter = Chapter("09-initialisation").run_definitions()
    subset = data.Digits(train.images[::10].astype(float), train.labels[::10])
    chapter.update(train=train, valid=valid, few=subset)
    return chapter


def make_uniform_initialiser(get_limit):
    return lambda n, k, rng: rng.uniform(-get_limit(n, k), get_limit(n, k), (n, k))


def make_normal_initialiser(get_std):
    return lambda n, k, rng: get_std(n, k) * rng.standard_normal((n, k))


def sample_columns_separately(n, k, rng):
    return np.column_stack([rng.uniform(-1, 1, n) * (6 / n) ** 0.5 for _ in range(k)])


CORRECT_INITIALISERS = [
    make_uniform_initialiser(lambda n, k: (6 / n) ** 0.5),
    sample_columns_separately,
    lambda n, k, rng: (6 / n) ** 0.5 * rng.choice([-1, 0, 0, 0, 0, 1], (n, k)),
    lambda n, k, rng: (12 / n) ** 0.5 * rng.triangular(-1, 0, 1, (n, k)),
    lambda n, k, rng: (2 / n) ** 0.5 * rng.choice([-1, 1], (n, k)),
    lambda n, k, rng: (rng.random((n, k), np.float32) - 0.5) * (24 / n) ** 0.5,
    lambda n, k, rng: rng.laplace(0, n**-0.5, (k, n)).T.tolist(),
]
NORMAL_MISTAKE = "a draw from the normal distribution"
INCORRECT_INITIALISERS = [
    (NORMAL_MISTAKE, lambda n, k, rng: rng.normal(0, (2 / n) ** 0.5, (n, k))),
    (NORMAL_MISTAKE, make_normal_initialiser(lambda n, k: (2 / n) ** 0.5)),
    ("a transposed matrix", lambda n, k, rng: sample_columns_separately(n, k, rng).T),
    (
        "identical columns",
        lambda n, k, rng: np.tile(sample_columns_separately(n, 1, rng), k),
    ),
    ("identical columns", lambda n, k, rng: np.full((n, k), rng.uniform(-1, 1))),
    ("identical rows", lambda n, k, rng: np.ones((n, 1)) * rng.uniform(-0.1, 0.1, k)),
    ("a one-sided range", lambda n, k, rng: rng.random((n, k)) * (24 / n) ** 0.5),
    (
        "the variance used as the standard deviation",
        make_normal_initialiser(lambda n, k: 2 / n),
    ),
    (
        "the variance used as the standard deviation",
        make_uniform_initialiser(lambda n, k: 2 / n),
    ),
    (
        "the variance used as the standard deviation",
        make_uniform_initialiser(lambda n, k: 6 / n),
    ),
    (
        "fan-out in place of fan-in",
        make_uniform_initialiser(lambda n, k: (6 / k) ** 0.5),
    ),
    (
        "the standard deviation used as the range",
        make_uniform_initialiser(lambda n, k: (2 / n) ** 0.5),
    ),
    (
        "Glorot's variance in place of He's",
        make_uniform_initialiser(lambda n, k: (6 / (n + k)) ** 0.5),
    ),
    ("no allowance for ReLU", make_uniform_initialiser(lambda n, k: (3 / n) ** 0.5)),
]


@pytest.mark.parametrize("answer", CORRECT_INITIALISERS)
def test_initialiser_checker_accepts_correct_answer_with_any_seed(answer):
    assert check("initialiser", answer).ok
    for seed in range(5):
        own_rng = np.random.default_rng(100 + seed)
        assert check(
            "initialiser", lambda n, k, _, own_rng=own_rng: answer(n, k, own_rng)
        ).ok


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_INITIALISERS)
def test_initialiser_checker_diagnoses_mistake(mistake, answer):
    assert check("initialiser", answer).mistake == mistake


def test_initialiser_checker_detects_normal_distribution_with_any_generator():
    for seed in range(20):
        own_rng, initialise = (
            np.random.RandomState(seed),
            make_normal_initialiser(lambda n, k: (2 / n) ** 0.5),
        )
        verdict = check(
            "initialiser",
            lambda n, k, _, own_rng=own_rng, f=initialise: f(n, k, own_rng),
        )
        assert verdict.mistake == NORMAL_MISTAKE


def make_flip_function(*statements):
    """Return an answer that copies its arrays and then executes `statements`."""

    def flip_unit(W1, b1, W2, b2, j):
        arrays = {"W1": W1.copy(), "b1": b1.copy(), "W2": W2.copy(), "b2": b2.copy()}
        exec("; ".join(statements), {"j": j}, arrays)
        return list(arrays.values())

    return flip_unit


NEGATE_W1, NEGATE_B1, SHIFT_B2, NEGATE_W2 = (
    "W1[:, j] *= -1",
    "b1[j] *= -1",
    "b2 += W2[j]",
    "W2[j] *= -1",
)
INCORRECT_FLIPS = {
    "an unchanged hidden bias": make_flip_function(NEGATE_W1, SHIFT_B2, NEGATE_W2),
    "an unchanged output bias": make_flip_function(NEGATE_W1, NEGATE_B1, NEGATE_W2),
    "an output bias moved the wrong way": make_flip_function(
        NEGATE_W1, NEGATE_B1, NEGATE_W2, SHIFT_B2
    ),
    "unchanged outgoing weights": make_flip_function(NEGATE_W1, NEGATE_B1),
    "every unit flipped": make_flip_function(
        "W1 *= -1; b1 *= -1; b2 += W2.sum(0); W2 *= -1"
    ),
    "a row for a column": make_flip_function(
        "W1[j] *= -1", NEGATE_B1, SHIFT_B2, NEGATE_W2
    ),
}


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_FLIPS.items())
def test_flip_checker_diagnoses_mistake(mistake, answer):
    assert check("flip_unit", answer).mistake == mistake


def test_correct_flip_preserves_cost_and_inverts_one_unit(chapter):
    flip_unit, rng = (
        make_flip_function(NEGATE_W1, NEGATE_B1, SHIFT_B2, NEGATE_W2),
        np.random.default_rng(0),
    )
    assert check("flip_unit", flip_unit).ok
    params = [rng.normal(0, 0.2, p.shape) for p in initial_params(SIZES)]
    flipped_params, X = flip_unit(*params, 3), chapter["few"].images
    (A, Z), (new_A, new_Z) = forward(params, X), forward(flipped_params, X)
    assert np.allclose(new_Z, Z) and np.allclose(new_A[1][:, 3], 1 - A[1][:, 3])
    assert chapter["objective"](flipped_params)[0] == pytest.approx(
        chapter["objective"](params)[0]
    )


@pytest.mark.parametrize("epsilon", [-0.1, np.nan, np.inf, "0.1"])
def test_initial_params_rejects_invalid_epsilon(epsilon):
    with pytest.raises(ValueError, match="epsilon"):
        initial_params(SIZES, epsilon=epsilon)


def test_initial_params_matches_printed_draw_params():
    expected, actual = (
        f(SIZES, "uniform", 3, 0.5) for f in (draw_params, initial_params)
    )
    assert all(map(np.array_equal, expected, actual))


def test_every_mistake_is_covered():
    mistake_names = {m.name for m in catalogue()["initialiser"].mistakes}
    assert mistake_names == dict(INCORRECT_INITIALISERS).keys()
    assert {m.name for m in catalogue()["flip_unit"].mistakes} == INCORRECT_FLIPS.keys()


@pytest.mark.parametrize(
    "answer",
    [
        lambda n, k, rng: sample_columns_separately(n, k, rng) + 0.02,
        lambda n, k, rng: sample_columns_separately(n, k, rng)[:, np.arange(k) // 2],
        lambda n, k, rng: np.full((n, k), np.nan),
        lambda n, k, rng: rng.normal(0, (2 / n) ** 0.5),
    ],
)
def test_initialiser_checker_rejects_other_invalid_samples(answer):
    assert check("initialiser", answer).status == "wrong"


def test_zero_initialisation_ties_hidden_units_but_not_outputs(chapter):
    start_params = chapter["draw_params"](SIZES, "zero")
    params, _, asymmetries = chapter["descent"](start_params, [chapter["few"]] * 300)
    assert asymmetries[99] < 1e-9 and asymmetries[-1] < 0.01 * np.abs(params[0]).max()
    model = Model(params, output="sigmoid")
    assert np.ptp(model.probabilities(chapter["few"].images[0])) > 0.1
    assert metrics.error(model, chapter["valid"]) > 0.6


def test_constant_initialisation_ties_hidden_units(chapter):
    start_params = [p + 0.1 for p in chapter["draw_params"](SIZES, "zero")]
    params, _, asymmetries = chapter["descent"](start_params, [chapter["few"]] * 20)
    assert max(asymmetries) < 1e-12 < np.abs(params[0] - 0.1).max()


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.slow
def test_perturbation_grows_exponentially_and_smaller_one_delays_learning(
    chapter, seed
):
    plateau_lengths = []
    for epsilon, step_count in [(0.12, 100), (1e-6, 300), (1e-12, 550)]:
        start_params = chapter["draw_params"](SIZES, "uniform", seed, epsilon)
        _, costs, asymmetries = chapter["descent"](
            start_params, [chapter["few"]] * step_count
        )
        plateau_lengths.append(np.flatnonzero(np.array(costs) < 2)[0])
    assert plateau_lengths[0] < plateau_lengths[1] < plateau_lengths[2]
    log_growth = np.diff(np.log10(asymmetries[50:201:50]))
    assert log_growth.min() > 1 and np.ptp(log_growth) < 0.2 * log_growth.mean()


def test_zero_initialised_relu_network_updates_only_output_biases(chapter):
    start_params = chapter["draw_params"](SIZES, "zero")
    params, _, _ = chapter["descent"](
        start_params, [chapter["few"]] * 10, activation="relu"
    )
    assert [p.any() for p in params] == [False, False, False, True]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("zeroed_index", [None, 0, 2])
def test_one_random_matrix_breaks_symmetry(chapter, zeroed_index, seed):
    start_params = chapter["draw_params"](SIZES, "uniform", seed)
    if zeroed_index is not None:
        start_params[zeroed_index][:] = 0
    params, _, asymmetries = chapter["descent"](start_params, [chapter["few"]] * 300)
    assert asymmetries[0] > 1e-4
    assert metrics.error(Model(params), chapter["valid"]) < 0.2


def test_worked_examples_match_prose(chapter):
    rng = np.random.default_rng(1)
    W_glorot = chapter["initial_weights"](400, 25, "glorot", rng)
    assert round(W_glorot.max(), 3) == 0.119
    W_uniform = chapter["initial_weights"](64, 5000, "uniform", rng)
    assert W_uniform.std() * 64**0.5 == pytest.approx(0.55, abs=0.01)
    compute_rms, X = chapter["typical_size"], chapter["few"].images
    Z = X @ rng.normal(0, 0.5, (400, 1000))
    assert compute_rms(Z) / compute_rms(X) == pytest.approx(10, 0.05)
    assert [f"{(c / 2**0.5) ** 19:.0e}" for c in (0.5, 4)] == ["3e-09", "4e+08"]


def test_rms_of_coin_sum_is_square_root_of_count(chapter):
    lines = chapter.run("coins").get_output("coins").splitlines()
    rms_values = [float(line.split()[-1]) for line in lines]
    assert rms_values == pytest.approx([1, 2, 10, 20], rel=0.03)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_pre_activation_rms_scales_with_square_root_of_fan_in(chapter, seed):
    sample_pre_activations, compute_rms = chapter["scores"], chapter["typical_size"]
    for n_in, s, expected in [(400, 0.05, 1), (1600, 0.05, 2), (1600, 0.025, 1)]:
        assert compute_rms(sample_pre_activations(n_in, s, seed)) == pytest.approx(
            expected, rel=0.03
        )
    z = sample_pre_activations(400, 0.05, seed)
    assert np.mean(np.abs(z) < 1) == pytest.approx(2 / 3, abs=0.03)
    assert compute_rms(np.maximum(z, 0)) ** 2 == pytest.approx(0.5, abs=0.03)
    assert np.abs(sigmoid(sample_pre_activations(25, 0.0125, seed)) - 0.5).max() < 0.1
    large_z = sample_pre_activations(1600, 0.4, seed)
    assert np.mean(np.abs(large_z) > starts.SATURATION_THRESHOLD) > 0.75


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_gain_through_20_layers_matches_prose(chapter, seed):
    he_params = chapter["draw_params"]((400, *[100] * 20, 10), "he", seed)

    def compute_log_gains(activation, scale):
        """Return the log10 RMS gain of the forward pass and of the backward pass."""
        params = [p * scale / 2**0.5 for p in he_params]
        a, delta = np.log10(chapter["layer_by_layer"](params, activation))
        return np.array([a[-1] - a[0], delta[0] - delta[-1]])

    for scale in (0.5, 1, 1.41, 2, 4):
        expected = 19 * np.log10(scale / 2**0.5)
        assert compute_log_gains("relu", scale) == pytest.approx([expected] * 2, abs=1)
    assert np.abs(compute_log_gains("tanh", 1)).max() < 1
    assert compute_log_gains("tanh", 4)[0] < 0.5 and compute_log_gains("tanh", 4)[1] > 2
    for scale in (0.25, 1, 4):
        forward_gain, backward_gain = compute_log_gains("sigmoid", scale)
        assert abs(forward_gain) < 0.3 and backward_gain < -2
    assert compute_log_gains("sigmoid", 1)[1] < -10


def test_bias_gradient_of_one_example_equals_delta(chapter):
    params = chapter["draw_params"](SIZES, "he")
    X, y = chapter["few"].take([0])
    A, _ = forward(params, X, "tanh")
    output_delta = cost_and_gradients(params, X, y, 0, "tanh", "softmax")[1][-1]
    delta = (output_delta @ params[2].T) * (1 - A[1] ** 2)
    _, [delta_rms] = chapter["layer_by_layer"](params, "tanh")
    assert delta_rms == pytest.approx(np.sqrt(np.mean(delta**2)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_eight_layers_need_glorot_or_he_and_fail_with_sigmoid(chapter, seed):
    compute_error = chapter["error_after_training"]
    for activation in ("tanh", "relu"):
        assert compute_error("uniform", activation, seed) > 0.6
        assert compute_error("he", activation, seed) < 0.15
    assert (
        compute_error("glorot", "tanh", seed)
        < 0.15
        < compute_error("glorot", "relu", seed)
        < 0.6
    )
    assert min(compute_error(s, "sigmoid", seed) for s in ("glorot", "he")) > 0.85


@pytest.fixture(scope="module")
def minima(chapter):
    return [chapter["minimum"](seed) for seed in (0, 1, 4)]


@pytest.mark.slow
def test_seeds_reach_minima_of_similar_quality(chapter, minima):
    assert all(model.history.converged for model in minima)
    costs = [model.history.cost[-1] for model in minima]
    assert np.ptp(costs) < 0.01 * min(costs)
    assert np.ptp([metrics.error(model, chapter["valid"]) for model in minima]) < 0.015
    assert factorial(25) > 10**25


@pytest.mark.slow
@pytest.mark.parametrize("i", range(3))
def test_permuted_copy_has_same_cost_barrier_and_identical_predictions(
    chapter, minima, i
):
    params, other_params, images = (
        minima[i].params,
        minima[i - 1].params,
        chapter["valid"].images,
    )
    permuted_params = chapter["reordered"](params, seed=i)
    costs_to_other, costs_to_copy = (
        chapter["walk"](params, other_params),
        chapter["walk"](params, permuted_params),
    )
    assert costs_to_copy[-1] == pytest.approx(costs_to_copy[0], rel=1e-12)
    assert min(max(costs_to_other), max(costs_to_copy)) > 1.5 * costs_to_copy[0]
    assert max(costs_to_copy) == pytest.approx(max(costs_to_other), rel=0.25)
    predictions = Model(params).predict(images)
    assert np.array_equal(Model(permuted_params).predict(images), predictions)
    assert np.sum(Model(other_params).predict(images) != predictions) > 100


@pytest.mark.slow
def test_seeds_still_disagree_at_tighter_tolerance(chapter, minima):
    def refine_and_predict(model):
        params, _ = optimize.minimize(
            chapter["objective"], model.params, iterations=1000, ftol=0, gtol=1e-8
        )
        return Model(params).predict(chapter["valid"].images)

    assert np.sum(refine_and_predict(minima[0]) != refine_and_predict(minima[1])) > 100


class TestProject:
    """A solution with absolute-value activations meets each of the project's criteria."""

    SIZES = (400, 64, 64, 64, 64, 10)

    def initialise_params(self, sizes, seed, gain=1):
        return [p * (gain / 2) ** 0.5 for p in initial_params(sizes, "he", seed)]

    def compute_pre_activations(self, params, X):
        Z = []
        for W, b in zip(params[::2], params[1::2], strict=True):
            Z.append((np.abs(Z[-1]) if Z else X) @ W + b)
        return Z

    def compute_cost(self, params, X, y, derivative=np.sign):
        *Z, logits = self.compute_pre_activations(params, X)
        log_P, Y = log_softmax(logits), np.eye(logits.shape[1])[y]
        delta, grads = (np.exp(log_P) - Y) / len(X), []
        for z, W in zip(Z[::-1], params[-2:0:-2], strict=True):
            grads[:0] = np.abs(z).T @ delta, delta.sum(axis=0)
            delta = delta @ W.T * derivative(z)
        return -np.sum(Y * log_P) / len(X), [X.T @ delta, delta.sum(axis=0), *grads]

    def test_one_unit_computes_xnor(self):
        params = [np.ones((2, 1)), -1, np.full((1, 1), 20), -10]
        _, z = self.compute_pre_activations(
            params, np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
        )
        assert list(z[:, 0] > 0) == [True, False, False, True]

    def test_cost_and_gradient_are_correct(self, chapter):
        zero_params = initial_params(self.SIZES, "zero")
        assert self.compute_cost(zero_params, *chapter["few"])[0] == pytest.approx(
            np.log(10)
        )
        rng = np.random.default_rng(0)
        params = [rng.normal(0, 0.5, p.shape) for p in initial_params((3, 4, 4, 3))]
        X, y = rng.normal(size=(5, 3)), np.arange(5) % 3
        correct_report = gradcheck.check(lambda p: self.compute_cost(p, X, y), params)
        buggy_report = gradcheck.check(
            lambda p: self.compute_cost(p, X, y, np.ones_like), params
        )
        assert correct_report.worst.error < 1e-6 < buggy_report.worst.error

    @pytest.mark.parametrize("seed", range(5))
    def test_only_unit_gain_preserves_rms(self, chapter, seed):
        def compute_rms_ratio(gain):
            Z = self.compute_pre_activations(
                self.initialise_params(self.SIZES, seed, gain), chapter["few"].images
            )
            return chapter["typical_size"](Z[3]) / chapter["typical_size"](Z[0])

        assert 0.5 < compute_rms_ratio(1) < 2 < compute_rms_ratio(2)

    @pytest.mark.slow
    def test_three_seeds_reach_target_error(self, chapter):
        train, valid = chapter["train"], chapter["valid"]
        assert metrics.error(logistic.train(train, lam=1), valid) > 0.09
        for seed in range(3):
            params, rng = (
                self.initialise_params(self.SIZES, seed),
                np.random.default_rng(seed),
            )
            for rows in optimize.minibatches(5000, 50, 20, rng):
                _, grads = self.compute_cost(params, *train.take(rows))
                params = [p - 0.1 * g for p, g in zip(params, grads, strict=True)]
            predictions = self.compute_pre_activations(params, valid.images)[-1].argmax(
                axis=1
            )
            assert np.mean(predictions != valid.labels) < 0.06


def test_zero_asymmetry_is_plotted_inside_axes():
    fig = starts.parting({"zero": ([3.0, 2.0], [0.0, 0.0])})
    assert render_figure(fig).webp
    low, high = fig.axes[0].get_ylim()
    assert all(low < y < high for y in fig.axes[0].lines[0].get_ydata())
