"""Logistic regression, compared with the course's values and scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from helpers import logistic, metrics

THETA = [-2, -1, 1, 2]
X = logistic.add_ones(np.arange(1, 16).reshape(3, 5).T / 10)
Y = np.array([1, 0, 1, 0, 1])


def compute_total_cost(W, b, digits, lam):
    features, Theta = logistic.add_ones(digits.images.astype(float)), np.vstack([b, W])
    return sum(
        logistic.cost(Theta[:, k], features, digits.labels == k, lam)[0]
        for k in range(10)
    )


@pytest.mark.parametrize(
    "y", [Y, Y.astype(bool), Y.astype(np.uint8), Y[:, None], Y * 1.0]
)
def test_cost_matches_course_values(y):
    J, gradient = logistic.cost(THETA, X, y, 3)
    assert pytest.approx(2.534819, abs=1e-6) == J
    assert gradient == pytest.approx(
        [0.146561, -0.548558, 0.724722, 1.398003], abs=1e-6
    )


@pytest.mark.parametrize(
    ("z", "y", "J", "derivative"),
    [(1000, 1, 0, 0), (1000, 0, 1000, 1), (-1000, 1, 1000, -1), (-1000, 0, 0, 0)],
)
def test_cost_is_exact_at_extreme_scores(z, y, J, derivative):
    assert logistic.cost([z], [[1]], [y], 0) == (J, [derivative])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((THETA[1:], X, Y, 1), r"theta must have shape \(4,\)"),
        ((THETA, X, 2 * Y - 1, 1), r"y must be .* 0\.\.1"),
        ((THETA, X, Y[1:], 1), "y must have length 5 .* got 4"),
        ((THETA, X, Y, -1), "lam"),
    ],
)
def test_cost_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        logistic.cost(*arguments)


@pytest.mark.parametrize(
    ("lam", "J", "train_accuracy", "test_accuracy"),
    [(0.1, 0.41613868, 0.9646, 0.8950), (1, 0.57973075, 0.9446, 0.9017)],
)
def test_converged_model_matches_reference_values(
    small_mnist, lam, J, train_accuracy, test_accuracy
):
    train, _, test = small_mnist
    model = logistic.train(train, lam=lam)
    assert model.history.converged
    assert compute_total_cost(*model.params, train, lam) == pytest.approx(J, rel=3e-7)
    assert model.history.cost[-1] == pytest.approx(J, rel=1e-6)
    assert 1 - metrics.error(model, train) == pytest.approx(train_accuracy)
    # One test image is so near a decision boundary that a 1e-7 cost change flips it.
    assert 1 - metrics.error(model, test) == pytest.approx(test_accuracy, abs=1.01e-4)


@pytest.mark.parametrize("lam", [0.001, 0.03, 3, 300])
@pytest.mark.slow
def test_optimum_matches_scikit_learn(small_mnist, lam):
    digits = small_mnist[1].take(slice(1500))
    solver = LogisticRegression(alpha=lam, solver="newton-cholesky", tol=1e-10)
    W, b = [], []
    for k in range(10):
        solver.fit(digits.images.astype(float), digits.labels == k)
        W.append(solver.coef_[0]), b.append(solver.intercept_[0])
    model = logistic.train(digits, lam=lam)
    assert model.history.converged
    assert compute_total_cost(*model.params, digits, lam) == pytest.approx(
        compute_total_cost(np.transpose(W), b, digits, lam), rel=1e-5
    )


@pytest.mark.slow
def test_fifty_cg_iterations_do_not_converge(small_mnist):
    model = logistic.train(small_mnist[0], lam=0.1, cg_iterations=50)
    assert not model.history.converged and "0 of 10" in model.history.message
    # An unconverged run amplifies rounding: a 1e-8 relative change in the pixels changes
    # the accuracy by ±0.001.
    assert 1 - metrics.error(model, small_mnist[0]) == pytest.approx(0.9514, abs=0.002)


@pytest.mark.slow
def test_zero_lam_terminates_and_reports_separable_classes(small_mnist):
    digits = small_mnist[0][::10]
    history = logistic.train(digits, lam=0).history
    assert not history.converged and "separable" in history.message
    assert history.cost[-1] < logistic.train(digits, lam=0.001).history.cost[-1]


@pytest.mark.parametrize("m", [1, 600])
@pytest.mark.parametrize("lam", [0, 1])
def test_train_accepts_dataset_with_missing_classes(small_mnist, m, lam):
    digits = small_mnist[0].take(slice(m))
    assert metrics.error(logistic.train(digits, lam=lam), digits) == 0
