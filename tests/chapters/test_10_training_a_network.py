"""Chapter 10: its checkers, its training loop and the claims in its prose."""

import re
from functools import partial
from inspect import signature
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from helpers import logistic, metrics, network, optimize
from helpers.backprop import cost_and_gradients
from helpers.exercises import catalogue, check
from helpers.history import History
from helpers.initialise import initial_params
from helpers.model import Model
from helpers.plots import recipe
from tests.support.chapter import Chapter

SEEDS = [0, 1]


@pytest.fixture
def chapter(mnist):
    chapter = Chapter("10-training-a-network").run_definitions()
    chapter.update(train=mnist[0], valid=mnist[1])
    return chapter


@pytest.fixture(scope="module")
def one_vs_all_error(small_mnist):
    train, valid, _ = small_mnist
    return metrics.error(logistic.train(train, lam=1), valid)


def make_numeric_slider(chapter, slider, seed=0):
    """Return the function of `slider`, seeded and with its plots stubbed to return data."""
    chapter["fit"] = partial(chapter["fit"], seed=seed)
    chapter["recipe"] = SimpleNamespace(
        valley=lambda path, curvature: path,
        curves_with_deaths=lambda history, is_dead, epochs: (history, is_dead.sum()),
        width_report=lambda train, valid, weight_change: (train, valid),
    )
    return chapter[slider]


def test_gradient_check_passes_with_nonzero_biases(chapter, small_mnist):
    chapter["small_train"] = small_mnist[0]
    chapter.run("initialise", "gradient-check")
    assert all(p.all() for p in chapter["point"])
    assert chapter.get_output("gradient-check").startswith("The gradients agree.")


def make_optimiser(step):
    """Return an optimiser whose `step` maps (p, v) to their next values."""

    def answer(gradient, start, eta, mu, steps):
        p, v = start, 0 * start
        for t in range(steps):
            p, v = step(p, v, gradient(p), eta * (1 - t / steps), mu)
        return p

    return answer


def make_scheduled_optimiser(schedule):
    def answer(gradient, start, eta, mu, steps):
        p, v = start, 0
        for rate in schedule(eta, steps):
            v = mu * v + gradient(p)
            p = p - rate * v
        return p

    return answer


def generate_compounding_rates(eta, steps):
    for t in range(steps):
        eta *= 1 - t / steps
        yield eta


def optimise_with_weighted_sum(gradient, start, eta, mu, steps):
    p, past_gradients = start.astype(np.float32), []
    for rate in np.linspace(eta, 0, steps, endpoint=False):
        past_gradients.insert(0, gradient(p))
        p -= rate * np.einsum(
            "t,t...->...", mu ** np.arange(len(past_gradients)), past_gradients
        )
    return p


def optimise_in_place(gradient, start, eta, mu, steps):
    start[:] = optimise_with_weighted_sum(gradient, start, eta, mu, steps)
    return start


INCORRECT_OPTIMISERS = {
    "a velocity that is forgotten after each step": make_optimiser(
        lambda p, v, g, eta, mu: (p - eta * g, v)
    ),
    "a move along the old velocity": make_optimiser(
        lambda p, v, g, eta, mu: (p - eta * v, mu * v + g)
    ),
    "a velocity that averages the gradients": make_optimiser(
        lambda p, v, g, eta, mu: (p - eta * (new_v := g + mu * (v - g)), new_v)
    ),
    "the learning rate inside the velocity": make_optimiser(
        lambda p, v, g, eta, mu: (p + (new_v := mu * v - eta * g), new_v)
    ),
    "a step uphill": make_optimiser(
        lambda p, v, g, eta, mu: (p + eta * (new_v := mu * v + g), new_v)
    ),
    "a learning rate that never falls": make_scheduled_optimiser(
        lambda eta, T: [eta] * T
    ),
    "a schedule that runs one step ahead": make_scheduled_optimiser(
        lambda eta, T: eta * np.arange(T)[::-1] / T
    ),
    "a schedule that runs one step behind": make_scheduled_optimiser(
        lambda eta, T: [eta * (1 - (t - 1) / T) for t in range(T)]
    ),
    "a schedule applied to its own result": make_scheduled_optimiser(
        generate_compounding_rates
    ),
    "changing the input in place": optimise_in_place,
}


@pytest.mark.parametrize("mistake", INCORRECT_OPTIMISERS)
def test_momentum_checker_diagnoses_mistake(mistake):
    assert check("momentum", INCORRECT_OPTIMISERS[mistake]).mistake == mistake


def test_every_momentum_mistake_is_covered():
    mistake_names = {m.name for m in catalogue()["momentum"].mistakes}
    assert mistake_names <= INCORRECT_OPTIMISERS.keys()


def test_momentum_checker_accepts_equivalent_answers():
    negated_velocity_answer = make_optimiser(
        lambda p, v, g, eta, mu: (p + eta * (new_v := mu * v - g), new_v)
    )
    assert check("momentum", negated_velocity_answer).ok
    assert check("momentum", optimise_with_weighted_sum).ok


def make_nesterov_optimiser(
    get_point, update=lambda p, point, old_v, v, eta: p - eta * v
):
    """Return an optimiser that evaluates the gradient at `get_point(p, v, eta, mu)`."""

    def answer(gradient, start, eta, mu, steps):
        p, v = start, 0 * start
        for _ in range(steps):
            point = get_point(p, v, eta, mu)
            old_v, v = v, mu * v + gradient(point)
            p = update(p, point, old_v, v, eta)
        return p

    return answer


def extrapolate_params(p, v, eta, mu):
    return p - eta * (mu * v)


INCORRECT_NESTEROV_OPTIMISERS = {
    "ordinary momentum": make_nesterov_optimiser(lambda p, v, eta, mu: p),
    "a look behind": make_nesterov_optimiser(lambda p, v, eta, mu: p + eta * mu * v),
    "a look ahead without η": make_nesterov_optimiser(lambda p, v, eta, mu: p - mu * v),
    "a look ahead without η, and backwards": make_nesterov_optimiser(
        lambda p, v, eta, mu: p + mu * v
    ),
    "a look ahead without μ": make_nesterov_optimiser(
        lambda p, v, eta, mu: p - eta * v
    ),
    "a step that starts from the point ahead": make_nesterov_optimiser(
        extrapolate_params, lambda p, point, old_v, v, eta: point - eta * v
    ),
    "a move along the old velocity": make_nesterov_optimiser(
        extrapolate_params, lambda p, point, old_v, v, eta: p - eta * old_v
    ),
}


@pytest.mark.parametrize(
    "mistake", [m.name for m in catalogue()["look_ahead"].mistakes]
)
def test_nesterov_checker_diagnoses_mistake(mistake):
    answer = INCORRECT_NESTEROV_OPTIMISERS[mistake]
    assert check("look_ahead", answer).mistake == mistake


def test_nesterov_checker_accepts_answer_without_velocity():
    def answer(gradient, start, eta, mu, steps):
        previous_p = p = start
        for _ in range(steps):
            point = p + mu * (p - previous_p)
            previous_p, p = p, point - eta * gradient(point)
        return p

    assert check("look_ahead", answer).ok


def test_nesterov_damps_oscillation_but_needs_smaller_learning_rate():
    def compute_amplitude(optimiser, eta, step_counts):
        start = np.array([-10.0, 1.0])
        final_points = [
            optimiser(lambda p: [1, 100] * p, start, eta, 0.97, t) for t in step_counts
        ]
        return np.abs(final_points)[:, 1].max()

    nesterov = make_nesterov_optimiser(extrapolate_params)
    momentum = INCORRECT_NESTEROV_OPTIMISERS["ordinary momentum"]
    assert compute_amplitude(nesterov, 0.01, range(3, 45)) < 0.01
    assert compute_amplitude(momentum, 0.01, range(40, 45)) > 0.3
    assert compute_amplitude(nesterov, 0.018, [40]) > 1000


def test_test_set_is_loaded_after_all_training(chapter):
    load_index = chapter.index("open-the-test-set")
    source_before, source_after = (
        "".join(cell.source for cell in cells if not cell.source.startswith("quiz"))
        for cells in (chapter.cells[:load_index], chapter.cells[load_index:])
    )
    assert not re.search(r"test\b", source_before)
    assert not re.search(r"\b(fit|train|minimize)\(", source_after)


@pytest.mark.parametrize("seed", SEEDS)
def test_fit_matches_network_train(chapter, seed):
    train_subset = chapter["train"].take(np.arange(250))
    options = {"lam": 3, "epochs": 2, "batch_size": 100, "seed": seed}
    chapter_model = chapter["fit"](train_subset, width=16, eta=0.1, **options)
    package_model = network.train(
        train_subset, hidden=(16,), learning_rate=0.1, **options
    )
    for p, q in zip(chapter_model.params, package_model.params, strict=True):
        np.testing.assert_allclose(p, q, atol=1e-5)


def test_full_run_uses_network_train_defaults(chapter):
    recorded_settings = {}
    chapter["fit"] = lambda train, valid, **settings: (
        recorded_settings.update(settings) or Model(initial_params((784, 10)))
    )
    chapter.run("full-run")
    parameters = signature(network.train).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    assert (recorded_settings.pop("width"),) == defaults["hidden"]
    assert recorded_settings.pop("eta") == defaults["learning_rate"]
    assert recorded_settings.items() <= defaults.items() and len(recorded_settings) == 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_small_network_starts_near_10_log_2_and_beats_one_vs_all(
    small_mnist, one_vs_all_error, seed
):
    train, valid, _ = small_mnist
    start_params = initial_params((400, 25, 10), "glorot", seed)
    objective = partial(cost_and_gradients, X=train.images, y=train.labels, lam=1)
    assert objective(start_params)[0] == pytest.approx(6.9, abs=2)
    params, history = optimize.minimize(objective, start_params, "CG", 50)
    assert not history.converged
    network_error = metrics.error(Model(params), valid)
    interval = partial(metrics.confidence_interval, m=10_000)
    assert interval(network_error)[1] < interval(one_vs_all_error)[0]


def test_momentum_paths_on_ill_conditioned_quadratic_match_prose(chapter):
    compute_path = make_numeric_slider(chapter, "valley")
    assert compute_path(0)[-1] == pytest.approx([-5, 0], abs=0.2)
    assert np.linalg.norm(compute_path(0.8)[-1]) < 0.2
    assert compute_path(0.9)[:, 0].max() > 2
    assert np.linalg.norm(compute_path(0.9)[-1]) < 0.5
    assert np.linalg.norm(compute_path(0.97)[-1]) > 3


@pytest.mark.parametrize(
    ("seed", "minor_ablation"), [(0, {"decay": False}), (2, {"activation": "sigmoid"})]
)
@pytest.mark.slow
def test_ablating_momentum_or_shifts_hurts_and_other_ablations_may_not(
    chapter, seed, minor_ablation
):
    compute_error = partial(chapter["best_error"], seed=seed)
    error_threshold = compute_error() + 0.005
    assert (
        compute_error(**minor_ablation)
        < error_threshold
        < min(compute_error(mu=0), compute_error(pixels=0))
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_learning_rates_range_from_slow_to_dead_units(chapter, seed):
    run_slider = make_numeric_slider(chapter, "tune", seed)
    runs = {eta: run_slider(eta) for eta in [0.001, 0.03, 0.1, 0.3, 1, 3]}
    errors = {eta: history.valid_error[-1] for eta, (history, _) in runs.items()}
    assert errors[0.001] > 0.4 and runs[0.001][0].cost[0] == pytest.approx(2.3, abs=0.3)
    assert min(errors, key=errors.get) in (0.1, 0.3)
    assert runs[0.1][1] < 16 and runs[1][1] > 32
    history, dead_count = runs[3]
    assert not history.diverged and dead_count >= 60 and errors[3] > 0.8
    assert max(history.cost) > 10
    assert np.mean(history.cost[-20:]) == pytest.approx(2.3, abs=0.15)


@pytest.mark.parametrize("seed", SEEDS)
def test_l2_strengths_range_from_harmless_to_divergent(chapter, seed):
    run_slider = make_numeric_slider(chapter, "tune", seed)
    no_l2, mild_l2, strong_l2, extreme_l2 = (
        run_slider(0.1, lam)[0] for lam in [0, 10, 100, 1000]
    )
    assert mild_l2.valid_error[-1] == pytest.approx(no_l2.valid_error[-1], abs=0.02)
    assert strong_l2.valid_error[-1] > no_l2.valid_error[-1] + 0.04
    assert extreme_l2.valid_error[-1] > 0.6 and extreme_l2.cost[0] > 23
    assert extreme_l2.cost[-1] == pytest.approx(2.3, abs=0.1)
    assert run_slider(3, 100)[0].diverged and run_slider(10, 1000)[0].diverged


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_l2_reactivates_dead_units_before_divergence(chapter, seed):
    train_subset, dead_masks = chapter["train"][:2000], []

    def record_dead_units(params, *arguments):
        dead_masks.append(
            chapter["dead_units"](SimpleNamespace(params=params), train_subset.images)
        )
        return cost_and_gradients(params, *arguments)

    def count_reactivated_units(lam):
        """Return the largest number of active units that were dead at an earlier step."""
        dead_masks.clear()
        chapter["fit"](train_subset, eta=3, lam=lam, seed=seed)
        return (
            (np.logical_or.accumulate(dead_masks) & ~np.array(dead_masks))
            .sum(axis=1)
            .max()
        )

    chapter["cost_and_gradients"] = record_dead_units
    assert count_reactivated_units(100) > 20 and count_reactivated_units(0) < 10


def test_figure_label_distinguishes_dead_units_from_divergence(chapter):
    assert "units dead" in chapter["tune"](3, 0).get_label()
    assert chapter["tune"](10, 1000).get_label().startswith("Diverged")


def test_diverging_curve_leaves_fixed_axes(chapter):
    stable_axes, diverged_axes = (
        chapter["tune"](*setting).axes for setting in [(0.3, 0), (3, 100)]
    )
    for a, b in zip(stable_axes[:2], diverged_axes[:2], strict=True):
        assert (a.get_xlim(), a.get_ylim()) == (b.get_xlim(), b.get_ylim())

    def compute_extent(ax, line):
        """Return the fractions of the axes' width and height that `line` spans."""
        points = (ax.transData - ax.transAxes).transform(line.get_xydata())
        return np.ptp(points, axis=0)

    assert compute_extent(stable_axes[0], stable_axes[0].lines[0])[1] > 0.45
    assert compute_extent(stable_axes[1], stable_axes[1].lines[0])[1] > 0.35
    assert (compute_extent(diverged_axes[0], diverged_axes[0].lines[0]) > 0.25).all()
    assert diverged_axes[0].lines[-1].get_ydata()[-1] == diverged_axes[0].get_ylim()[1]


@pytest.mark.parametrize(
    ("history", "expected_label"),
    [
        (History(status="diverged"), "Diverged at step 1."),
        (History(cost=[2.0, 1.0]), "Final cost 1.00, 1 of 2 units dead."),
    ],
)
def test_history_without_steps_or_validation_renders(history, expected_label):
    fig = recipe.curves_with_deaths(history, np.array([True, False]), epochs=2)
    fig.canvas.draw()
    assert fig.get_label() == expected_label


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_width_helps_until_training_data_is_the_limit(chapter, seed):
    run_slider = make_numeric_slider(chapter, "widen", seed)
    train_errors, valid_errors = zip(
        *(run_slider(width, 1000) for width in [4, 16, 64, 256]), strict=True
    )
    assert train_errors[0] > 0.1 and train_errors[2] < 0.02
    assert valid_errors[0] - 0.05 > valid_errors[1] > valid_errors[2] + 0.015
    assert valid_errors[2] == pytest.approx(valid_errors[3], abs=0.015)
    assert run_slider(64, 3000)[1] < valid_errors[3]


@pytest.mark.parametrize("interval", ["rough_interval", "wilson"])
@pytest.mark.parametrize("rate", [0.01, 0.08])
def test_confidence_interval_has_95_percent_coverage(chapter, interval, rate):
    counts = np.arange(1200)
    low, high = chapter[interval](counts / 1e4, 10_000)
    coverage = binom.pmf(counts, 10_000, rate)[(low <= rate) & (rate <= high)].sum()
    assert coverage == pytest.approx(0.95, abs=0.005)


def test_wilson_interval_corrects_normal_approximation_for_small_counts(chapter):
    rows = chapter.run("few-mistakes").get_output("few-mistakes").splitlines()
    assert rows[1] == "0 in 20 | 0.0% to 0.0% | 0.0% to 16.1%"
    assert rows[2] == "1 in 20 | −4.6% to 14.6% | 0.9% to 23.6%"
    assert rows[4] == "100 in 10,000 | 0.8% to 1.2% | 0.8% to 1.2%"
    for r in chapter["wilson"](0.05, 20):
        assert (0.05 - r) ** 2 == pytest.approx(1.96**2 / 20 * r * (1 - r))


@pytest.mark.parametrize(
    ("rate", "m", "parameter_name"), [(1.5, 10, "rate"), (0.5, 0, "m")]
)
def test_confidence_interval_rejects_invalid_argument(rate, m, parameter_name):
    with pytest.raises(ValueError, match=f"^{parameter_name} must"):
        metrics.confidence_interval(rate, m)


def test_written_exercise_solutions_are_correct(chapter):
    p, v = np.zeros(1), np.zeros(1)
    for _ in range(300):
        chapter["momentum_update"](p, v, np.ones(1), 0.1, 0.9)
    assert 0.1 * v == pytest.approx(1)
    interval = chapter["rough_interval"]
    assert np.round(interval(0.01, 10_000), 3).tolist() == [0.008, 0.012]
    assert np.ptp(interval(0.01, 150_000)) / 2 == pytest.approx(0.0005, rel=0.02)
    assert binomtest(10, 10).pvalue < 0.05 < binomtest(60, 110).pvalue
