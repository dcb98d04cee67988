"""Chapter 5: its checkers, and the claims in its prose."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from helpers import data, logistic, metrics, softmax, whitening
from helpers.exercises import chapter05, check
from helpers.plots import one_vs_all
from helpers.widgets.rendering import render_figure
from tests.support.chapter import Chapter
from tests.support.claims import UnrenderedChapter, count_required_cells

CHAPTER_NAME = "05-one-vs-all"


def compute_logits(Theta, images):
    return images @ Theta[1:] + Theta[0]


INCORRECT_PREDICTORS = {
    "an argmax over the wrong axis": lambda T, x: np.argmax(compute_logits(T, x), 0),
    "an argmax with no axis": lambda T, x: np.argmax(compute_logits(T, x)),
    "max for argmax": lambda T, x: np.max(expit(compute_logits(T, x)), 1),
    "a missing bias": lambda T, x: np.argmax(x @ T[1:], 1),
    "the bias taken from the last row": lambda T, x: np.argmax(x @ T[:-1] + T[-1], 1),
    "a threshold at one half": lambda T, x: np.argmax(
        expit(compute_logits(T, x)) >= 0.5, 1
    ),
    "classes counted from 1": lambda T, x: 1 + np.argmax(compute_logits(T, x), 1),
}


def make_cost_function(
    loss=lambda z, y: np.logaddexp(0, z) - y * z,
    derivative=lambda z, y: expit(z) - y,
    mean=np.mean,
    penalty=lambda theta, lam, m: lam / (2 * m) * np.sum(theta[1:] ** 2),
    penalty_gradient=lambda theta, lam, m: lam / m * np.append(0, theta[1:]),
):
    """Return the logistic cost function. Each argument can inject one fault."""

    def compute_cost(theta, X, y, lam):
        z, m = X @ theta, len(y)
        gradient = mean(X.T * derivative(z, y), axis=1) + penalty_gradient(
            theta, lam, m
        )
        return mean(loss(z, y)) + penalty(theta, lam, m), gradient

    return compute_cost


def compute_naive_crossentropy(h, y):
    return -y * np.log(h) - (1 - y) * np.log(1 - h)


def compute_cost_with_column_theta(theta, X, y, lam):
    h = expit(X @ theta.reshape(-1, 1))
    return compute_naive_crossentropy(h, y).sum() / len(y), X.T @ (h - y) / len(y)


def compute_cost_mutating_theta(theta, X, y, lam):
    result = make_cost_function()(theta, X, y, lam)
    theta[0] = 0
    return result


BROADCAST_MISTAKE = "an (m, 1) array broadcast against (m,)"
SKIPPED_WEIGHT_MISTAKE = "a penalty that skips the first weight"
INCORRECT_COSTS = [
    (
        "log(0)",
        make_cost_function(loss=lambda z, y: compute_naive_crossentropy(expit(z), y)),
    ),
    (
        "overflow at large scores",
        make_cost_function(loss=lambda z, y: np.log(1 + np.exp(z)) - y * z),
    ),
    (
        "a clipped probability",
        make_cost_function(
            loss=lambda z, y: compute_naive_crossentropy(
                expit(z).clip(1e-15, 1 - 1e-15), y
            )
        ),
    ),
    (BROADCAST_MISTAKE, compute_cost_with_column_theta),
    (
        BROADCAST_MISTAKE,
        make_cost_function(
            loss=lambda z, y: compute_naive_crossentropy(expit(z), y[:, None])
        ),
    ),
    ("a sum for a mean", make_cost_function(mean=np.sum)),
    (
        "a sum for a mean",
        make_cost_function(derivative=lambda z, y: len(y) * (expit(z) - y)),
    ),
    (
        "yes and no swapped",
        make_cost_function(loss=lambda z, y: compute_naive_crossentropy(expit(-z), y)),
    ),
    ("a missing sigmoid", make_cost_function(derivative=lambda z, y: z - y)),
    (
        "a penalised bias",
        make_cost_function(penalty=lambda t, lam, m: lam / (2 * m) * t @ t),
    ),
    (
        "a penalised bias",
        make_cost_function(penalty_gradient=lambda t, lam, m: lam / m * t),
    ),
    (
        "λ/m for λ/(2m)",
        make_cost_function(penalty=lambda t, lam, m: lam / m * t[1:] @ t[1:]),
    ),
    (
        "λ/(2m) for λ/m in the gradient",
        make_cost_function(
            penalty_gradient=lambda t, lam, m: lam / (2 * m) * np.append(0, t[1:])
        ),
    ),
    ("a missing penalty", make_cost_function(penalty_gradient=lambda t, lam, m: 0)),
    (
        "a penalty that is not divided by m",
        make_cost_function(penalty=lambda t, lam, m: lam / 2 * t[1:] @ t[1:]),
    ),
    (
        SKIPPED_WEIGHT_MISTAKE,
        make_cost_function(penalty=lambda t, lam, m: lam / (2 * m) * t[2:] @ t[2:]),
    ),
    (
        SKIPPED_WEIGHT_MISTAKE,
        make_cost_function(
            penalty_gradient=lambda t, lam, m: lam / m * np.r_[0, 0, t[2:]]
        ),
    ),
    (
        SKIPPED_WEIGHT_MISTAKE,
        make_cost_function(
            penalty=lambda t, lam, m: lam / (2 * m) * t[2:] @ t[2:],
            penalty_gradient=lambda t, lam, m: lam / m * np.r_[0, 0, t[2:]],
        ),
    ),
    ("a missing penalty", make_cost_function(penalty=lambda t, lam, m: 0)),
    (
        "a penalty multiplied by m",
        make_cost_function(penalty=lambda t, lam, m: lam / 2 * m * t[1:] @ t[1:]),
    ),
    (
        "a missing minus sign",
        make_cost_function(loss=lambda z, y: -compute_naive_crossentropy(expit(z), y)),
    ),
    ("changing the input in place", compute_cost_mutating_theta),
]


def make_weighted_cost_function(
    loss=lambda z, y, r: r * y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z),
    derivative=lambda h, y, r: r * y * (h - 1) + (1 - y) * h,
    divisor=lambda y, r: len(y),
):
    """Return the class-weighted cost function. Each argument can inject one fault."""

    def compute_cost(theta, X, y, r):
        z, m = X @ theta, divisor(y, r)
        return loss(z, y, r).sum() / m, derivative(expit(z), y, r) @ X / m

    return compute_cost


INCORRECT_WEIGHTED_COSTS = {
    "log(0) or an overflow": make_weighted_cost_function(
        loss=lambda z, y, r: (1 + (r - 1) * y) * compute_naive_crossentropy(expit(z), y)
    ),
    "r left out of the cost or the gradient": make_weighted_cost_function(
        derivative=lambda h, y, r: h - y
    ),
    "r applied to every example": make_weighted_cost_function(
        derivative=lambda h, y, r: r * (h - y)
    ),
    "r applied to the noes": make_weighted_cost_function(
        derivative=lambda h, y, r: (h - y) * r ** (1 - y)
    ),
    "r times the target": make_weighted_cost_function(
        derivative=lambda h, y, r: h - r * y
    ),
    "a division by the total count": make_weighted_cost_function(
        divisor=lambda y, r: np.sum(r**y)
    ),
    "a sum for a mean": make_weighted_cost_function(divisor=lambda y, r: 1),
}


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_WEIGHTED_COSTS.items())
def test_weighted_cost_checker_diagnoses_mistake(mistake, answer):
    assert check("weighted_cost", answer).mistake == mistake


def test_class_weight_of_three_equals_tripling_positives():
    assert check("weighted_cost", make_weighted_cost_function()).ok
    theta, X, y, _ = chapter05.EXERCISES["weighted_cost"].cases()[2].values()
    rows = np.repeat(np.arange(len(y)), np.where(y, 3, 1))
    oversampled_result = logistic.cost(theta, X[rows], y[rows], 0)
    for actual, expected in zip(
        make_weighted_cost_function()(theta, X, y, 3), oversampled_result, strict=True
    ):
        assert actual * len(y) == pytest.approx(expected * len(rows))


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_PREDICTORS.items())
def test_one_vs_all_checker_diagnoses_mistake(mistake, answer):
    assert check("one_vs_all", answer).mistake == mistake


@pytest.mark.parametrize(("mistake", "answer"), INCORRECT_COSTS)
def test_logistic_cost_checker_diagnoses_mistake(mistake, answer):
    assert check("logistic_cost", answer).mistake == mistake


def test_every_mistake_is_covered():
    mistake_names = {m.name for e in chapter05.EXERCISES.values() for m in e.mistakes}
    assert mistake_names <= {
        *INCORRECT_PREDICTORS,
        *dict(INCORRECT_COSTS),
        *INCORRECT_WEIGHTED_COSTS,
    }


def test_checkers_accept_equivalent_answers():
    def compute_cost_with_loop(theta, X, y, lam):
        J, gradient = lam / 2 * sum(theta[1:] ** 2), lam * np.append(0, theta[1:])
        for x, target in zip(X, y, strict=True):
            J += np.logaddexp(0, -x @ theta if target else x @ theta)
            gradient += x * (expit(x @ theta) - target)
        return J / len(y), gradient / len(y)

    def compute_cost_float32(*args):
        return make_cost_function()(*map(np.float32, args))

    for answer in [make_cost_function(), compute_cost_with_loop, compute_cost_float32]:
        assert check("logistic_cost", answer).ok
    for answer in [
        lambda T, x: [int(np.argmax(compute_logits(T, row))) for row in x],
        lambda T, x: expit(np.einsum("mn,nk->mk", x, T[1:]) + T[0]).argmax(1),
        lambda T, x: compute_logits(np.float32(T), np.float32(x)).argmax(1),
    ]:
        assert check("one_vs_all", answer).ok


@pytest.fixture(scope="module", params=["original", "resampled"])
def chapter(request, small_mnist, mnist):
    """The chapter's functions, with its training set or a disjoint one of equal size."""
    train, valid, _ = small_mnist
    if request.param == "resampled":
        rng, (images, labels) = np.random.default_rng(0), mnist[0]
        candidate_indices = [
            np.flatnonzero(labels == digit)[500:] for digit in range(10)
        ]
        indices = np.concatenate(
            [
                rng.choice(candidates, 500, replace=False)
                for candidates in candidate_indices
            ]
        )
        train = data.Digits(data.shrink(images[indices]), labels[indices])
    chapter = Chapter(CHAPTER_NAME).run_definitions()
    X, Y = logistic.add_ones(train.images), np.eye(10, dtype="f")[train.labels]
    chapter.update(X=X, Y=Y, train=train, valid=valid)
    descend = cache(chapter["gradient_descent"])
    # The lambda gives positional and keyword calls the same cache key.
    chapter["gradient_descent"] = lambda eta, lam, steps: descend(eta, lam, steps)
    return chapter


@pytest.fixture(scope="module")
def optima(chapter):
    """The converged Theta for each L2 strength."""
    cost, X, Y = chapter["cost_and_gradient"], chapter["X"], chapter["Y"]
    return {
        lam: whitening.converge(cost, X, Y, lam)[0] for lam in [0.01, 0.1, 1, 10000]
    }


def compute_errors(chapter, Theta):
    return [chapter["error"](Theta, chapter[split]) for split in ("train", "valid")]


def test_cost_and_gradient_at_zero_match_prose(chapter):
    X, y = chapter["X"], chapter["Y"][:, 3]
    J, gradient = chapter["cost_and_gradient"](np.zeros(401), X, y, 1)
    assert (round(J, 3), round(gradient[0], 3)) == (0.693, 0.4)


def test_learning_rates_range_from_slow_to_oscillating(chapter):
    cost_curves = {
        eta: chapter["gradient_descent"](eta, 0, 40)[1] for eta in (0.01, 1, 3, 10)
    }
    increase_counts = {
        eta: np.sum(np.diff(costs) > 0) for eta, costs in cost_curves.items()
    }
    assert increase_counts[0.01] == 0
    assert increase_counts[1] <= 1
    assert min(increase_counts[3], increase_counts[10]) > 5
    assert cost_curves[0.01][-1] > 3 * cost_curves[1][-1]
    assert cost_curves[1][-1] < cost_curves[1][-2]
    assert len(cost_curves[10]) == 40
    assert np.sum(np.diff(chapter["gradient_descent"](1, 3000, 40)[1]) > 0) > 5


@pytest.mark.slow
def test_descent_diverges_iff_eta_lam_over_m_exceeds_two(chapter):
    for eta, lam in product([0.3, 1, 3, 10], [300, 3000, 30000]):
        _, costs = chapter["gradient_descent"](eta, lam, 40)
        assert (len(costs) < 40) == (eta * lam > 10_000)


def test_first_step_mostly_learns_class_prior(chapter):
    run_descent, X = chapter["gradient_descent"], chapter["X"]
    Theta_prior = np.zeros((401, 10))
    Theta_prior[0] = np.log(0.1 / 0.9)
    J, _ = chapter["cost_and_gradient"](Theta_prior, X, chapter["Y"], 0)
    assert round(J, 2) == 3.25

    first_cost, second_cost, *_, last_cost = run_descent(0.3, 0, 40)[1]
    assert round(first_cost, 1) == 6.9
    assert second_cost == pytest.approx(J, abs=0.1)
    assert first_cost - second_cost > second_cost - last_cost
    assert np.mean(X @ run_descent(0.3, 0, 1)[0]) == pytest.approx(-2.2, abs=0.15)
    assert np.mean(X @ run_descent(1, 0, 1)[0]) < -7
    assert run_descent(1, 0, 2)[1][1] == pytest.approx(first_cost, abs=0.3)


@pytest.mark.parametrize(("eta", "lam"), [(0.01, 0), (1, 0), (10, 0), (1, 30000)])
def test_cost_curves_share_axis_limits(chapter, eta, lam):
    ax = chapter["descent"](eta, lam).axes[0]
    costs = ax.lines[0].get_ydata()
    assert ax.get_ylim() == (0.8, 1e6) and min(costs) > 0.8
    assert ("Diverged" in ax.get_title()) == (max(costs) > 1000) == (lam > 0)
    heights = (ax.transScale + ax.transLimits).transform([(0, 1), (0, 7)])[:, 1]
    assert np.ptp(heights) > 0.5  # the range of a converging run


def test_descent_curve_renders_without_weights():
    fig = one_vs_all.descent_curve([7.0, 900.0], 40, 0.9)
    assert "Diverged" in render_figure(fig).label


def compute_eigenvalue_range(theta, X, lam=0):
    """Return the extreme eigenvalues of one classifier's Hessian at `theta`."""
    h = expit(X @ theta)
    penalty_hessian = lam * np.diag(np.arange(len(theta)) > 0)
    return np.linalg.eigvalsh((X.T * (h * (1 - h)) @ X + penalty_hessian) / len(X))[
        [0, -1]
    ]


@pytest.fixture(scope="module")
def chapter_2d():
    cells = "data ink valley searched conjugate whitened learned"
    return UnrenderedChapter(CHAPTER_NAME).run_definitions().run(*cells.split())


def compute_distances_to_minimum(chapter_2d, path):
    return np.linalg.norm(np.array(path) - chapter_2d["land"].minimum, axis=1)


def test_contour_map_matches_cost_and_contains_every_path(chapter_2d):
    surface, cost = chapter_2d["land"], chapter_2d["ink_cost"]
    for i, j in [(3, 190), (77, 101), (130, 55)]:
        J, _ = cost(np.array([surface.b[j], surface.w[i]]))
        assert surface.J[i, j] == pytest.approx(J, abs=1e-3)
    assert np.abs(cost(surface.minimum)[1]).max() < 1e-6
    for eta in chapter_2d.sliders["valley"]["learning_rate"]:
        b, w = np.transpose(chapter_2d["descent_path"](cost, eta, 30))
        assert surface.b[0] < b.min() and surface.w[0] < w.min()


def test_ill_conditioned_descent_is_slow_or_oscillates(chapter_2d):
    cost, compute_path = chapter_2d["ink_cost"], chapter_2d["descent_path"]
    final_distances = [
        compute_distances_to_minimum(chapter_2d, compute_path(cost, eta, 30))[-1]
        for eta in (1, 3, 6, 9, 12)
    ]
    assert final_distances == sorted(final_distances, reverse=True)
    assert final_distances[-1] > 1.5
    initial_distance = np.linalg.norm(chapter_2d["land"].minimum)
    assert final_distances[2] / initial_distance == pytest.approx(0.5, 0.1)
    stable_path, unstable_path = (compute_path(cost, eta, 800) for eta in (9, 12))
    assert compute_distances_to_minimum(chapter_2d, stable_path)[-1] < 1e-3
    assert compute_distances_to_minimum(chapter_2d, unstable_path)[-2:].min() > 0.1


def test_hessian_eigenvalues_match_prose(chapter_2d):
    X = logistic.add_ones(chapter_2d["ink"]).astype(float)
    min_eigenvalue, max_eigenvalue = compute_eigenvalue_range(
        chapter_2d["land"].minimum, X
    )
    assert (round(min_eigenvalue, 4), round(max_eigenvalue, 2)) == (0.0026, 0.2)
    assert round(max_eigenvalue / min_eigenvalue, -1) == 80


@pytest.mark.slow
def test_condition_number_with_400_pixels_exceeds_10_000(chapter, optima):
    min_eigenvalue, max_eigenvalue = compute_eigenvalue_range(
        optima[0.1][:, 3], chapter["X"], 0.1
    )
    assert max_eigenvalue / min_eigenvalue > 10_000


def test_line_search_steps_are_orthogonal_and_converge_slowly(chapter_2d):
    path = chapter_2d["searched"]
    assert np.all(np.diff([chapter_2d["ink_cost"](theta)[0] for theta in path]) < 0)
    steps = np.diff(path, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    cosines = np.sum(steps[1:] * steps[:-1], axis=1) / lengths[1:] / lengths[:-1]
    assert np.abs(cosines).max() < 1e-3
    assert np.all(lengths[2:] < lengths[:-2])
    assert compute_distances_to_minimum(chapter_2d, path)[-1] > 0.3


def test_conjugate_gradients_needs_two_steps_on_quadratic_and_five_on_cost(chapter_2d):
    assert compute_distances_to_minimum(chapter_2d, chapter_2d["conjugate"])[2] > 1
    assert compute_distances_to_minimum(chapter_2d, chapter_2d["conjugate"])[5] < 0.05
    H, minimum = np.array([[3.0, 2.9], [2.9, 3.0]]), np.array([-4.0, 1.0])
    chapter = Chapter(CHAPTER_NAME).run_definitions()
    chapter["ink_cost"] = lambda t: (
        (t - minimum) @ H @ (t - minimum) / 2,
        H @ (t - minimum),
    )
    chapter.execute(chapter.get_source("conjugate").replace("range(5)", "range(2)"))
    assert chapter["conjugate"][-1] == pytest.approx(minimum, abs=1e-4)


def test_standardisation_reduces_condition_number_and_preserves_minimum(chapter_2d):
    theta = chapter_2d["descent_path"](chapter_2d["white_cost"], 6, 30)[-1]
    min_cost, _ = chapter_2d["ink_cost"](chapter_2d["land"].minimum)
    assert chapter_2d["white_cost"](theta)[0] == pytest.approx(min_cost, abs=1e-6)
    min_eigenvalue, max_eigenvalue = compute_eigenvalue_range(
        theta, logistic.add_ones(chapter_2d["white"])
    )
    assert max_eigenvalue / min_eigenvalue < 8


def test_lbfgs_starts_with_short_steps_and_needs_few_evaluations(chapter_2d):
    lengths = np.linalg.norm(np.diff(chapter_2d["learned"], axis=0), axis=1)
    assert lengths[:3].max() < lengths.max() / 2
    assert chapter_2d["result"].nfev <= len(lengths) + 3
    assert compute_distances_to_minimum(chapter_2d, chapter_2d["learned"])[-1] < 0.02


def test_required_sections_compare_models_without_test_set():
    chapter = Chapter(CHAPTER_NAME)
    assert chapter.index("contest") < count_required_cells(chapter)
    assert "one-vs-all" in chapter.get_source("contest")
    assert "train, valid, _ = data.load_small()" in chapter.get_source("data")
    assert chapter.text.count("data.load_") == 1


@pytest.mark.parametrize("rows", [slice(1500), slice(2000, 2300), slice(4000, 9000)])
def test_printed_cost_converges_in_float32(small_mnist, rows):
    """The final decreases in cost are smaller than the rounding error of its sum."""
    images, labels = small_mnist[1].take(rows)
    X, Y = logistic.add_ones(images), np.eye(10, dtype="f")[labels]
    for lam in (0.3, 30, 1e5):
        _, history = whitening.converge(logistic.cost_and_gradient, X, Y, lam)
        assert history.converged and len(history.cost) < 30


@pytest.mark.slow
def test_convergence_lowers_cost_but_not_validation_error(chapter, optima):
    train, Theta = chapter["train"], optima[0.1]
    truncated_model = logistic.train(train, lam=0.1, cg_iterations=50)
    J, _ = chapter["cost_and_gradient"](Theta, chapter["X"], chapter["Y"], 0.1)
    train_error, valid_error = compute_errors(chapter, Theta)
    assert not truncated_model.history.converged
    assert truncated_model.history.cost[-1] > J
    assert train_error < metrics.error(truncated_model, train)
    assert valid_error > metrics.error(truncated_model, chapter["valid"])


@pytest.mark.slow
def test_small_lambda_overfits_and_large_lambda_underfits(chapter, optima):
    images, labels = chapter["train"]
    weak_l2_errors, tuned_errors, strong_l2_errors = (
        compute_errors(chapter, optima[lam]) for lam in (0.01, 1, 10000)
    )
    assert weak_l2_errors[0] < tuned_errors[0] < strong_l2_errors[0]
    assert tuned_errors[1] < weak_l2_errors[1] < strong_l2_errors[1]
    assert weak_l2_errors[1] > 3 * weak_l2_errors[0]
    assert np.abs(optima[0.01][1:]).max() > 100 * np.abs(optima[10000][1:]).max()
    largest_indices = np.argsort(-np.abs(optima[0.01][1:, 3]))[:10]
    # The largest weights belong to pixels that are usually background.
    assert np.mean(images[:, largest_indices] > 0.1, axis=0).max() < 0.25
    template = images[labels == 3].mean(axis=0) - images.mean(axis=0)
    assert np.corrcoef(template, optima[10000][1:, 3])[0, 1] > 0.99
    assert np.corrcoef(template, optima[0.01][1:, 3])[0, 1] < 0.3


def test_bias_equals_class_log_odds_under_strong_l2(chapter):
    b = logistic.train(chapter["train"], lam=1e8).params[1]
    assert b == pytest.approx(-2.2, abs=0.01)


def test_scaling_theta_lowers_loss_on_separable_data(chapter):
    cost, X, Y = chapter["cost_and_gradient"], chapter["X"][::10], chapter["Y"][::10]
    Theta, history = whitening.converge(cost, X, Y, 0.01)
    assert history.converged
    assert np.array_equal(X @ Theta > 0, Y)
    assert np.all(np.diff([cost(c * Theta, X, Y, 0)[0] for c in (1, 2, 4, 8)]) < 0)


@pytest.mark.slow
def test_50_principal_components_beat_400_but_not_tuned_l2(chapter, optima):
    mean = chapter["train"].images.mean(axis=0)
    svd = np.linalg.svd(chapter["train"].images - mean, full_matrices=False)
    chapter.update(mean=mean, components=svd.Vh)

    def compute_validation_error(k):
        train, valid = (chapter["compress"](chapter[s], k) for s in ("train", "valid"))
        X = logistic.add_ones(train.images)
        Theta, _ = whitening.converge(logistic.cost_and_gradient, X, chapter["Y"], 0.01)
        return chapter["error"](Theta, valid)

    error_5, error_50, error_400 = map(compute_validation_error, [5, 50, 400])
    assert compute_errors(chapter, optima[1])[1] < error_50 < error_400 < error_5


@pytest.mark.slow
def test_softmax_has_similar_error_and_only_its_outputs_sum_to_one(chapter, optima):
    valid, logistic_model = chapter["valid"], logistic.as_model(optima[1])
    softmax_model = softmax.train(
        chapter["train"], lam=1, learning_rate=0.3, batch_size=100, epochs=50
    )
    logistic_error = metrics.error(logistic_model, valid)
    assert abs(logistic_error - metrics.error(softmax_model, valid)) < 0.01
    row_sums = softmax_model.probabilities(valid.images).sum(axis=1)
    assert row_sums == pytest.approx(1, abs=1e-5)
    positive_counts = (logistic_model.probabilities(valid.images) > 0.5).sum(axis=1)
    assert positive_counts.min() == 0
    assert positive_counts.max() > 1
