"""Chapter 2: the claims in its prose and solutions."""

import re

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from helpers.backprop import output_loss
from helpers.units import softmax
from tests.support.claims import (
    UnrenderedChapter,
    count_required_cells,
    get_required_text,
)


@pytest.fixture(scope="module")
def chapter():
    return UnrenderedChapter("02-losses").run()


def test_naive_softmax_overflows_and_stable_softmax_does_not(chapter):
    expected = chapter["naive_softmax"](chapter["z"])
    assert "[[nan nan nan]]" in chapter.get_output("overflow")
    assert np.allclose(chapter["softmax"](chapter["z"] + 1000), expected)


def test_required_sections_do_not_use_theano(chapter):
    assert chapter.index("gradient-bars") < count_required_cells(chapter)
    assert chapter.get_output("gradient-bars")
    assert not re.search(r"(?i)theano|pytensor", get_required_text(chapter))


def test_likelihood_underflows_and_loss_is_negative_log_likelihood(chapter):
    likelihoods, P, y = chapter["chances"], softmax(chapter["Z"]), chapter["y"]
    assert likelihoods.min() > 0
    assert chapter.get_output("likelihood").endswith("images: 0\n")
    loss = chapter["mean_loss"](P[:100], y[:100])
    assert -np.log(np.prod(likelihoods[:100])) / 100 == pytest.approx(loss)


def test_crossentropy_minimum_is_entropy_at_true_distribution(chapter):
    for q in chapter.sliders["scrawl"]["q"]:
        entropy = -np.log(q**q * (1 - q) ** (1 - q))
        expected_label = f"Lowest at p = {q:.2f}, where the loss is {entropy:.2f}."
        assert chapter["scrawl"](q).get_label() == expected_label


def test_uniform_prediction_has_loss_log_10(chapter):
    assert "equal scores: 2.303" in chapter.get_output("mean-loss")


@pytest.mark.parametrize("rows", [slice(None), slice(5000), slice(5000, None)])
def test_inverse_temperature_changes_loss_but_not_accuracy(chapter, rows):
    Z, y, inverse_temperatures = (
        chapter["Z"][rows],
        chapter["y"][rows],
        chapter["CONFIDENCES"],
    )
    probabilities = [softmax(c * Z) for c in inverse_temperatures]
    losses = np.array([chapter["mean_loss"](p, y) for p in probabilities])
    best_index = losses.argmin()
    assert len({np.sum(p.argmax(axis=1) == y) for p in probabilities}) == 1
    assert inverse_temperatures[best_index] == 0.3
    assert (np.diff(losses[: best_index + 1]) < 0).all()
    assert (np.diff(losses[best_index:]) > 0).all()
    assert losses[-1] > np.log(10)

    calibration_gaps = [
        p.max(axis=1).mean() - np.mean(p.argmax(axis=1) == y) for p in probabilities
    ]
    assert max(calibration_gaps[:best_index]) < -0.05
    assert min(calibration_gaps[best_index + 1 :]) > 0.05
    assert np.abs(calibration_gaps).argmin() == best_index


def test_best_inverse_temperature_quarters_loss(chapter):
    Z, y = chapter["Z"], chapter["y"]
    initial_loss, best_loss = (
        chapter["mean_loss"](softmax(c * Z), y) for c in (0.01, 0.3)
    )
    assert best_loss / initial_loss == pytest.approx(0.25, abs=0.02)


def test_calibration_figure_matches_prose(chapter):
    label = chapter["confidence"](0.3).get_label()
    assert "claims an accuracy of 82.4% and achieves 83.1%" in label
    correct_ax, incorrect_ax, loss_ax, _ = chapter["confidence"](
        chapter["CONFIDENCES"][-1]
    ).axes
    assert correct_ax.get_title().startswith("3 read as 3")
    assert incorrect_ax.get_title().startswith("4 read as 9")
    assert max(loss_ax.lines[0].get_ydata()) < loss_ax.get_ylim()[1]


def test_error_is_piecewise_constant_and_loss_is_convex(chapter):
    assert 0.9 < np.mean(np.diff(chapter["errors"]) == 0) < 1
    loss_differences = np.diff(chapter["losses"])
    assert loss_differences[0] < 0 < loss_differences[-1]
    assert (np.diff(loss_differences) > 0).all()


def test_smooth_l1_has_bounded_derivative_and_tends_to_mae(chapter):
    compute_curve, max_differences = chapter["curve"], []
    mae_curve = compute_curve(chapter["mean_absolute_error"])
    assert np.allclose(np.abs(mae_curve[:, 1]), 1)
    assert np.allclose(
        compute_curve(chapter["mean_squared_error"])[:, 1], 2 * chapter["misses"]
    )
    for sigma in chapter.sliders["three_losses"]["sigma"]:
        smooth_l1_curve = compute_curve(chapter["smooth_l1"], sigma=sigma)
        assert np.allclose(
            smooth_l1_curve[:, 1], np.clip(sigma * chapter["misses"], -1, 1)
        )
        max_differences.append(np.abs(smooth_l1_curve - mae_curve)[:, 0].max())
    assert (np.diff(max_differences) < 0).all() and max_differences[-1] < 0.05
    assert "beyond a miss of 0.5" in chapter["three_losses"](2).get_label()


def test_printed_formulas_match_loss_table(chapter):
    (z,), (p,), (Y,) = chapter["z"], chapter["p"], chapter["Y"]
    d, margin_violations = p - Y, np.maximum(0, 1 - (2 * Y - 1) * z)
    expected = {
        "categorical": -np.log(p[1]),
        "binary": np.mean(-Y * np.log(p) - (1 - Y) * np.log(1 - p)),
        "squared error": np.mean(d**2),
        "absolute error": np.mean(np.abs(d)),
        "smooth L1": np.sum(d**2 / 2),
        "hinge": np.mean(margin_violations),
        "squared hinge": np.mean(margin_violations**2),
    }
    values = {name: float(value) for name, (value, _) in chapter["results"].items()}
    assert values == pytest.approx(expected)


def test_loss_table_gradients_match_prose(chapter):
    gradients = {name: g[0] for name, (_, g) in chapter["results"].items()}
    assert chapter["z"].argmax() != 1
    assert all(g[1] < 0 for g in gradients.values())
    assert gradients["hinge"][2] == gradients["squared hinge"][2] == 0
    assert np.flatnonzero(gradients["categorical"]).tolist() == [1]


def test_loss_is_infinite_from_probabilities_and_finite_from_logits(chapter):
    y = chapter["y"]
    assert 0 < np.sum(softmax(30 * chapter["Z"])[np.arange(len(y)), y] == 0) < 50
    assert chapter.get_output("log-of-zero") == "inf\n"
    assert 10 < chapter["crossentropy"](30 * chapter["Z"], y) < np.inf
    assert (
        chapter.get_output("from-scores").split()[3]
        == chapter.get_output("mean-loss").split()[2]
    )


def test_finite_differences_match_analytic_gradient(chapter):
    assert chapter["slopes"] == pytest.approx(
        (chapter["p"] - chapter["Y"])[0], abs=1e-5
    )


def test_loss_and_gradient_match_backprop_output_loss(chapter):
    Z, y = chapter["Z"][:20], chapter["y"][:20]
    loss, gradient = output_loss(Z, y, "softmax")
    assert chapter["crossentropy"](Z, y) == pytest.approx(loss)
    assert np.allclose(gradient, (chapter["softmax"](Z) - np.eye(10)[y]) / 20)


def test_gradient_bars_raise_logit_4_and_lower_logit_9(chapter):
    chapter.run("gradient-bars")
    derivatives = np.array(
        [bar.get_height() for bar in chapter["fig"].axes[-1].patches]
    )
    assert (derivatives.argmin(), derivatives.argmax()) == (4, 9)
    assert np.sum(np.abs(derivatives) < 0.05) > 5
    assert derivatives.sum() == pytest.approx(0)


def test_optimal_bias_matches_class_frequency(chapter):
    b = minimize_scalar(lambda b: chapter["with_bonus"](b)[1]).x
    P = softmax(0.3 * chapter["Z"][:50] + b * np.eye(10)[5])
    assert P[:, 5].mean() == pytest.approx(np.mean(chapter["y"][:50] == 5))


def test_solution_and_quiz_values_are_correct(chapter):
    z = np.array([[0.0, -1000.0]])
    assert chapter["crossentropy"](z, [1]) == 1000
    assert chapter["average_loss"](0.8, np.array([0.5, 0.8])) == pytest.approx(
        [0.69, 0.50], abs=0.005
    )
    assert -np.log(softmax(z)[0, 1] + 1e-12) == pytest.approx(27.6, abs=0.05)
    P_before, P_after = (
        [[p, 1 - p] for p in ps] for ps in [(0.51, 0.51), (0.99, 0.49)]
    )
    compute_mean_loss = chapter["mean_loss"]
    loss_before = compute_mean_loss(np.array(P_before), [0, 0])
    assert compute_mean_loss(np.array(P_after), [0, 0]) < loss_before
    assert chapter["Z"].max() < 0
