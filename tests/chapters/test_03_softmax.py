"""Chapter 3: the claims in its prose, its figures and its checkers."""

import ast
import re
import subprocess
import sys
from functools import cache

import numpy as np
import pytensor as theano
import pytensor.tensor as T
import pytest

from helpers import metrics, plots, softmax, units
from helpers.backend import MODE
from helpers.exercises import check
from helpers.history import History
from helpers.model import Model
from helpers.plots import downhill, graphs, runs
from helpers.widgets.rendering import render_figure
from tests.support.claims import UnrenderedChapter

LEARNING_RATES = [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
L2_STRENGTHS = [0, 10, 100, 1000, 10_000]


@pytest.fixture(scope="module")
def chapter():
    cells = "data parameters symbols first-gradient agreement"
    return UnrenderedChapter("03-softmax").run_definitions().run(*cells.split())


@pytest.fixture(scope="module")
def trained_chapter(chapter):
    return chapter.run("classic-run", "classic-errors")


@pytest.fixture(scope="module")
def slider_chapter(chapter):
    """The chapter with its slider defined, and the slider's training runs memoised."""
    chapter.run("sliders")
    chapter.update({name: cache(chapter[name]) for name in ("short_run", "replay")})
    return chapter


@pytest.fixture(scope="module")
def train_model(chapter):
    """A memoised function that trains as the slider does, with any shuffling seed."""

    @cache
    def train_model(eta, lam, seed, every=40):
        rng = np.random.default_rng(seed)
        digits = chapter["few"]
        history, params, _ = chapter["fit"](digits, eta, lam, 20, 100, every, rng)
        return Model(params, history=history)

    return train_model


@pytest.mark.slow
def test_classic_run_matches_reference_errors(trained_chapter):
    history, output = (
        trained_chapter["history"],
        trained_chapter.get_output("classic-errors"),
    )
    assert "7.27% of the validation" in output and "7.66% of the test" in output
    assert history.checked_at == list(range(100, 8301, 100))
    assert history.cost[0] == pytest.approx(2.303, abs=5e-4)
    assert sum(p.size for p in trained_chapter["trained"]) == 7850


@pytest.mark.slow
def test_printed_program_reaches_reference_error(chapter, tmp_path):
    program = re.search(r"```python\n(.*?)```", chapter.text, re.S)[1]
    assert len(program.splitlines()) <= 32
    (tmp_path / "program.py").write_text(program, encoding="utf-8")
    command = [sys.executable, tmp_path / "program.py"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines()[-1] == "test error 7.66%"


def test_test_set_is_used_once_after_tuning(chapter):
    def uses_test_set(cell):
        names = [n for n in ast.walk(ast.parse(cell.source)) if isinstance(n, ast.Name)]
        return any(n.id == "test" and isinstance(n.ctx, ast.Load) for n in names)

    (cell_index,) = [i for i, cell in enumerate(chapter.cells) if uses_test_set(cell)]
    assert cell_index > chapter.index("classic-run") > chapter.index("sliders")


def test_analytic_gradient_matches_theano(chapter):
    assert np.abs(chapter["by_machine"]).max() > 0.05
    np.testing.assert_allclose(chapter["by_hand"], chapter["by_machine"], atol=1e-12)


@pytest.mark.slow
def test_weights_sum_to_zero_per_pixel_and_stay_zero_for_blank_pixels(trained_chapter):
    W, is_blank = (
        trained_chapter["trained"][0],
        ~trained_chapter["classic"].images.any(axis=0),
    )
    assert np.abs(W.sum(axis=1)).max() < 1e-10
    assert is_blank[0] and not W[is_blank].any()


def test_descent_on_quadratic_matches_prose(chapter, monkeypatch):
    monkeypatch.setattr(downhill, "steps", lambda cost, path, *_: path)
    paths = {eta: chapter["walk"](eta).T for eta in [0.05, 0.15, 0.21, 0.35]}
    costs = {eta: chapter["bowl"](path) for eta, path in paths.items()}
    assert (np.diff(costs[0.05]) < 0).all() and (paths[0.05][1] > 0).all()
    assert (paths[0.15][1, 1:] * paths[0.15][1, :-1] < 0).all()
    assert (np.diff(np.abs(paths[0.21][1])) > 0).all()
    assert costs[0.21][1] < costs[0.21][0] == costs[0.35][0] < costs[0.35][1]
    chapter.run("broken", "mended")
    np.testing.assert_allclose(chapter["w"].get_value(), paths[0.05][:, 3])


def test_full_batch_descent_decreases_cost_monotonically(chapter):
    costs = chapter["first_descent"](chapter["few"], eta=0.5)
    assert costs[0] == pytest.approx(np.log(10)) and (np.diff(costs) < 0).all()


@pytest.mark.parametrize("cell", ["first-descent", "make_step", "start", "fit"])
def test_printed_descent_has_no_casts_or_flags(chapter, cell):
    pattern = r"borrow|cast|astype|on_unused|disconnected|floatX"
    assert re.findall(pattern, chapter.get_source(cell)) == []


@pytest.mark.slow
def test_trained_weights_match_prose(trained_chapter):
    W = trained_chapter["trained"][0].T.reshape(10, 28, 28)
    centre_region, top_region = np.s_[12:17, 13:16], np.s_[4:9, 12:17]
    assert W[0][centre_region].mean() < -0.3 < 0.2 < W[1][centre_region].mean()
    assert W[4][top_region].mean() < -0.2 < W[9][top_region].mean()


def test_initial_gradient_is_class_mean_minus_overall_mean(chapter, small_mnist):
    X, y = small_mnist[0]  # the classes are exactly balanced
    W, b = theano.shared(np.zeros((400, 10))), theano.shared(np.zeros(10))
    J = chapter["cost"](T.constant(X), T.constant(y), W, b, 0, len(y))
    dW = theano.function([], theano.grad(J, W), mode=MODE)()
    means = np.array([X[y == k].mean(axis=0) for k in range(10)])
    np.testing.assert_allclose(-dW.T, (means - X.mean(axis=0)) / 10, atol=1e-6)


def test_first_exercise_counts_are_correct(small_mnist):
    model = softmax.train(small_mnist[0], epochs=10, batch_size=128, lam=5)
    assert sum(p.size for p in model.params) == 4010
    assert len(model.history.cost) == 400
    assert model.history.cost[0] == pytest.approx(np.log(10))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_learning_rates_range_from_slow_to_unstable(train_model, seed):
    low_rate_history, tuned_history, high_rate_history = (
        train_model(e, 0, seed).history for e in (0.003, 0.3, 10)
    )
    assert (np.diff(low_rate_history.valid_loss) < -0.02).all()
    assert (
        tuned_history.valid_error[4]
        < tuned_history.valid_error[-1] + 0.01
        < low_rate_history.valid_error[-1]
    )
    assert max(high_rate_history.cost[:20]) > 5 * high_rate_history.cost[0]
    assert high_rate_history.valid_loss[-1] > 3 * tuned_history.valid_loss[-1]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_l2_regularisation_shrinks_weights_and_underfits(chapter, train_model, seed):
    models = [train_model(0.1, lam, seed, every=400) for lam in L2_STRENGTHS]
    assert (np.diff([np.abs(model.params[0]).max() for model in models]) < 0).all()
    errors = [model.history.valid_error[-1] for model in models]
    assert min(errors) > errors[0] - 0.002
    train_subset = chapter["train"].take(slice(2000))
    baseline_error = metrics.error(models[0], train_subset)
    assert metrics.error(models[3], train_subset) > 2 * baseline_error


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_strong_l2_destabilises_stable_learning_rate(train_model, seed):
    baseline_history, l2_history = (
        train_model(0.3, lam, seed).history for lam in (0, 1000)
    )
    baseline_std = np.std(baseline_history.valid_error[2:])
    assert np.std(l2_history.valid_error[2:]) > 5 * baseline_std


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.slow
def test_training_diverges_iff_decay_factor_is_below_minus_one(
    slider_chapter, train_model, seed
):
    assert slider_chapter.sliders["descent"] == {
        "learning_rate": LEARNING_RATES,
        "lam": L2_STRENGTHS,
    }
    grid = [(eta, lam) for eta in LEARNING_RATES[4:] for lam in L2_STRENGTHS]
    diverged_settings = {
        s for s in grid if train_model(*s, seed, every=400).history.diverged
    }
    assert diverged_settings == {(1, 10_000), (3, 10_000), (10, 10_000), (10, 1000)}
    assert diverged_settings == {
        (eta, lam) for eta, lam in grid if eta * lam / 2000 > 2
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_best_learning_rates_are_between_0_1_and_1(train_model, seed):
    losses = {
        e: train_model(e, 0, seed, every=400).history.valid_loss[-1]
        for e in LEARNING_RATES
    }
    assert set(sorted(losses, key=losses.get)[:3]) == {0.1, 0.3, 1}


@pytest.mark.slow
@pytest.mark.parametrize("setting", [(1, 10_000), (10, 10_000), (10, 1000)])
def test_divergence_figure_shows_rising_cost_and_oscillating_weights(
    slider_chapter, setting
):
    costs = slider_chapter["short_run"](*setting).history.cost
    fig = slider_chapter["descent"](*setting)
    cost_ax, weights_ax = fig.axes
    assert render_figure(fig).label.startswith("Diverged")
    assert list(cost_ax.lines[0].get_ydata()) == costs
    assert cost_ax.get_ylim()[0] < min(costs) < 1000 * min(costs) < max(costs)
    assert max(costs) < cost_ax.get_ylim()[1]
    image = weights_ax.images[0].get_array().filled(0)
    rows = image[1:].reshape(min(len(costs), 4), -1)
    assert (np.diag(np.corrcoef(rows), 1) < -0.9).all()
    max_weights = [
        np.abs(W).max() for W in slider_chapter["replay"](*setting, len(costs))
    ]
    assert (np.diff(max_weights) > 0).all()


@pytest.mark.slow
def test_replay_reproduces_training_run(slider_chapter):
    W = slider_chapter["short_run"](0.1, 10).params[0]
    assert np.array_equal(slider_chapter["replay"](0.1, 10, 400)[-1], W)


def get_axes_y(ax, value):
    """Convert `value` on the y axis from data coordinates to axes coordinates."""
    return (ax.transData - ax.transAxes).transform((0, value))[1]


@pytest.mark.slow
def test_slider_axes_are_fixed_and_resolve_converging_runs(slider_chapter):
    figures = [slider_chapter["descent"](*s) for s in [(0.1, 0), (10, 0), (3, 1000)]]
    assert all(render_figure(fig).is_split for fig in figures)
    layouts = {tuple((*a.bbox.bounds, *a.get_ylim()) for a in f.axes) for f in figures}
    assert len(layouts) == 1
    loss_ax, error_ax, _ = figures[0].axes
    assert get_axes_y(loss_ax, 2.3) - get_axes_y(loss_ax, 0.25) > 0.45
    assert get_axes_y(error_ax, 20) - get_axes_y(error_ax, 10) > 0.55
    assert loss_ax.get_legend().get_window_extent().y0 >= loss_ax.bbox.y1 - 1


@pytest.mark.slow
def test_error_below_slider_range_stays_inside_axes(trained_chapter):
    model = Model(trained_chapter["trained"], history=trained_chapter["history"])
    error_ax = runs.curves_and_weights(model, 100).axes[1]
    assert 0.1 < get_axes_y(error_ax, 100 * model.history.valid_error[-1]) < 1


@pytest.mark.parametrize("costs", [[], [2.3], [2.3, 0.0, 9e5], [*range(1, 200)]])
def test_diverged_history_of_any_length_renders(costs):
    history = History(costs, status="diverged")
    model = Model([np.full((16, 2), 1e30), np.zeros(2)], history=history)
    for fig in [plots.training_curves(history), runs.curves_and_weights(model, 3)]:
        assert render_figure(fig).label == f"Diverged at iteration {len(costs) + 1}"
        assert list(fig.axes[0].lines[0].get_ydata()) == costs[-30:]


def test_diagram_matches_computational_graph():
    x, w = T.dvector("x"), theano.shared(np.ones(2), name="w")
    output = T.exp(x * w) + x
    positions = graphs.compute_layout(output)
    assert sorted(map(graphs.describe_variable, positions)) == [
        ("operation", "Add"),
        ("operation", "Exp"),
        ("operation", "Mul"),
        ("shared", "w"),
        ("symbolic", "x"),
    ]
    edges = [(i, v) for v in positions if v.owner for i in v.owner.inputs]
    assert all(
        positions[source][1] > positions[consumer][1] for source, consumer in edges
    )
    texts = graphs.diagram(output).axes[0].texts
    arrows = [text for text in texts if getattr(text, "arrow_patch", None)]
    assert len(arrows) == len(edges) + 1 == 6


def test_diagram_rejects_numeric_array():
    with pytest.raises(ValueError, match="symbolic"):
        graphs.diagram(np.zeros(3))


def make_update_rule(new_W=None, new_b=None):
    """Return an answer whose update formulas are correct unless overridden."""
    new_W = new_W or "W - eta * (dW + lam / m * W)"
    new_b = new_b or "b - eta * db"

    def answer(L, W, b, eta, lam, m):
        namespace = {**locals(), "dW": theano.grad(L, W), "db": theano.grad(L, b)}
        return [(W, eval(new_W, namespace)), (b, eval(new_b, namespace))]

    return answer


INCORRECT_UPDATE_RULES = {
    "a step uphill": make_update_rule("W + eta * (dW + lam / m * W)", "b + eta * db"),
    "a missing penalty": make_update_rule("W - eta * dW"),
    "a penalised bias": make_update_rule(new_b="b - eta * (db + lam / m * b)"),
    "half the decay": make_update_rule("W - eta * (dW + lam / (2 * m) * W)"),
    "twice the decay": make_update_rule("W - eta * (dW + 2 * lam / m * W)"),
    "a missing 1/m": make_update_rule("W - eta * (dW + lam * W)"),
    "decay without the learning rate": make_update_rule("W - eta * dW - lam / m * W"),
    "growth instead of decay": make_update_rule("W - eta * dW + eta * lam / m * W"),
    "a bias that is never updated": lambda *arguments: make_update_rule()(*arguments)[
        :1
    ],
    "a rule built from the starting values": make_update_rule(
        "W.get_value() - eta * (dW + lam / m * W)", "b.get_value() - eta * db"
    ),
    "decay of the starting weights": make_update_rule(
        "W - eta * (dW + lam / m * W.get_value())"
    ),
}


@pytest.mark.parametrize("mistake", INCORRECT_UPDATE_RULES)
@pytest.mark.slow
def test_update_rule_checker_diagnoses_mistake(mistake):
    assert check("update_rule", INCORRECT_UPDATE_RULES[mistake]).mistake == mistake


def test_update_rule_checker_accepts_equivalent_answers():
    assert check("update_rule", make_update_rule())
    assert check("update_rule", lambda *arguments: dict(make_update_rule()(*arguments)))
    assert check("update_rule", lambda *arguments: make_update_rule()(*arguments)[::-1])


def test_update_rule_checker_reports_missing_pairs():
    verdict = check(
        "update_rule",
        lambda *a: [expression for _, expression in make_update_rule()(*a)],
    )
    assert verdict.status == "error"
    assert "pair" in verdict.message


def make_input_step(expression):
    def answer(x, y, W, b, eta):
        z, Y = x @ W + b, np.eye(len(b))[y]
        namespace = {
            **locals(),
            "np": np,
            "softmax": units.softmax,
            "p": units.softmax(z),
        }
        return eval(expression, namespace)

    return answer


INCORRECT_INPUT_STEPS = {
    "a step uphill": "x - eta * (Y - p) @ W.T",
    "a mean over the images": "x - eta * (p - Y) @ W.T / len(x)",
    "a missing learning rate": "x - (p - Y) @ W.T",
    "the gradient in place of the images": "(p - Y) @ W.T",
    "a missing bias": "x - eta * (softmax(x @ W) - Y) @ W.T",
    "scores in place of probabilities": "x - eta * (z - Y) @ W.T",
    "a step that raises one score and ignores its rivals": "x + eta * W.T[y]",
    "a single road from the pixel to the loss": (
        "x - eta * (p[Y == 1] - 1)[:, None] * W.T[y]"
    ),
    "labels in place of one-hot rows": "x - eta * (p - y[:, None]) @ W.T",
    "overflow at large scores": (
        "x - eta * (np.exp(z) / np.exp(z).sum(1, keepdims=True) - Y) @ W.T"
    ),
    "clipped pixels": "np.clip(x - eta * (p - Y) @ W.T, 0, 1)",
}


@pytest.mark.parametrize("mistake", INCORRECT_INPUT_STEPS)
def test_input_step_checker_diagnoses_mistake(mistake):
    answer = make_input_step(INCORRECT_INPUT_STEPS[mistake])
    assert check("nudge", answer).mistake == mistake


def test_input_step_checker_accepts_theano_gradient():
    def step_with_theano(x, y, W, b, eta):
        images = theano.shared(x)
        J = softmax.softmax_crossentropy(softmax.scores(images, W, b), y) * len(x)
        return theano.function([], images - eta * theano.grad(J, images), mode=MODE)()

    assert check("nudge", step_with_theano)


@pytest.mark.slow
def test_small_adversarial_perturbations_change_predictions(trained_chapter):
    (code,) = [code for code in trained_chapter.get_solutions() if "my_nudge" in code]
    trained_chapter.execute(code)
    (W, b), (X, y) = trained_chapter["trained"], trained_chapter["valid"][:500]
    X_adversarial, target_labels = X, (y + 1) % 10
    for _ in range(5):
        X_adversarial = trained_chapter["my_nudge"](
            X_adversarial, target_labels, W, b, 0.1
        )
    assert np.mean((X_adversarial @ W + b).argmax(axis=1) == target_labels) > 0.8
    assert np.abs(X_adversarial - X).mean() < 0.06
