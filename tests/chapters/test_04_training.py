"""Chapter 4: the claims in its prose, and its checkers."""

import numpy as np
import pytest

from helpers import data, metrics, optimize, softmax
from helpers.backend import sparse
from helpers.data import Digits
from helpers.exercises import catalogue, check
from helpers.model import Model
from helpers.plots import mistakes
from tests.support.chapter import Chapter
from tests.support.claims import compile_answer

CHAPTER_NAME = "04-training"


@pytest.fixture(scope="module", params=[0, 1])
def chapter(request):
    """The chapter's data, settings and model, under each of two seeds."""
    chapter = Chapter(CHAPTER_NAME).run_definitions().run("settings")
    chapter["SEED"] = request.param
    return chapter.run("data", "changes")


@pytest.fixture(scope="module")
def early_stopped_model(chapter):
    return chapter.run("real-run")["model"]


@pytest.mark.slow
def test_shuffling_beats_curriculum_and_sorted_order_predicts_nines(chapter):
    chapter.run("orders", "curriculum")
    shuffled_model, sorted_model, curriculum_model = (
        *chapter["by_order"].values(),
        chapter["taught"],
    )
    errors = curriculum_model.history.valid_error
    assert 0.085 < shuffled_model.history.valid_error[-1] < 0.105
    assert errors[-1] > errors[-2] + 0.02
    assert np.mean(errors) > np.mean(shuffled_model.history.valid_error) + 0.03
    assert np.mean(sorted_model.predict(chapter["valid"].images) == 9) > 0.99
    assert round(np.sum(chapter["train"].labels == 9) / 100) == 50


def train_with_augmentation(chapter, kind, strength):
    transform, unit = chapter["changes"][kind]
    return softmax.train(
        chapter["few"],
        augment=lambda images, rng: transform(images, rng, strength * unit),
        **chapter["brief"],
    )


@pytest.mark.slow
def test_mild_data_augmentation_barely_changes_error(chapter):
    valid = chapter["valid"]
    baseline_error = metrics.error(chapter["plain"], valid)
    for kind in chapter["changes"]:
        error_increase = (
            metrics.error(train_with_augmentation(chapter, kind, 1), valid)
            - baseline_error
        )
        assert -0.005 < error_increase < 0.015, kind


@pytest.mark.slow
def test_shift_augmentation_helps_only_on_shifted_digits(chapter):
    baseline_model, augmented_model = (
        chapter["plain"],
        train_with_augmentation(chapter, "shift", 2),
    )
    valid, rng = chapter["valid"], np.random.default_rng(5)
    shifted_digits = Digits(chapter["pad_and_crop"](valid.images, rng, 2), valid.labels)
    assert (
        metrics.error(augmented_model, shifted_digits)
        < metrics.error(baseline_model, shifted_digits) - 0.1
    )
    assert (
        metrics.error(augmented_model, valid)
        > metrics.error(baseline_model, valid) + 0.03
    )


@pytest.mark.slow
def test_minibatches_beat_full_batch_after_one_epoch(chapter):
    error_10, error_100, full_batch_error = (
        chapter["one_epoch"](n)[1] for n in (10, 100, 10_000)
    )
    assert max(error_10, error_100) < full_batch_error / 2


@pytest.mark.slow
def test_best_learning_rate_grows_with_batch_size_up_to_limit(chapter):
    def compute_errors(batch_size, learning_rates):
        options = {"batch_size": batch_size, "epochs": 3, "seed": chapter["SEED"]}
        models = (
            softmax.train(chapter["few"], learning_rate=eta, **options)
            for eta in learning_rates
        )
        return [metrics.error(model, chapter["valid"]) for model in models]

    learning_rates = [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]
    sweeps = [
        compute_errors(1, learning_rates[:4]),
        compute_errors(10, learning_rates),
        compute_errors(100, learning_rates),
    ]
    for errors, expected_rate in zip(sweeps, [0.01, 0.1, 1], strict=True):
        assert abs(np.argmin(errors) - learning_rates.index(expected_rate)) <= 1
    best_errors = [min(errors) for errors in sweeps]
    assert np.ptp(best_errors) < 0.015
    full_batch_errors = compute_errors(2000, learning_rates)
    assert (
        max(best_errors) + 0.08 < min(full_batch_errors) < full_batch_errors[-1] - 0.1
    )


@pytest.mark.slow
def test_no_l2_overfits_and_strong_l2_underfits(chapter):
    chapter.run("penalties")
    models = chapter["by_penalty"].values()
    (no_l2_on_train, no_l2), (_, mild_l2), (_, strong_l2) = models
    assert metrics.error(no_l2, chapter["tiny"]) == 0
    assert (np.diff(no_l2_on_train.history.valid_loss) < 0).all()
    assert no_l2.history.valid_loss[-1] > min(no_l2.history.valid_loss) + 0.07
    assert mild_l2.history.valid_loss[-1] < min(mild_l2.history.valid_loss) + 0.02
    assert abs(mild_l2.history.valid_error[-1] - no_l2.history.valid_error[-1]) < 0.01
    assert metrics.error(strong_l2, chapter["tiny"]) > 0.05
    assert min(strong_l2.history.valid_loss) > no_l2.history.valid_loss[-1]


@pytest.mark.slow
def test_early_stopping_returns_best_parameters(chapter, early_stopped_model):
    model, valid = early_stopped_model, chapter["valid"]
    error = metrics.error(model, valid)
    assert model.history.best < len(model.history.cost) < 100 * 250
    assert error == pytest.approx(min(model.history.valid_error), abs=1e-4)
    assert error == pytest.approx(0.07, abs=0.003)
    assert metrics.error(model, chapter["train"]) == pytest.approx(error, abs=0.006)
    counts = metrics.confusion_matrix(model.predict(valid.images), valid.labels)
    pair_counts = np.triu(counts + counts.T, 1)
    assert min(pair_counts[3, 5], pair_counts[7, 9]) >= np.sort(pair_counts.ravel())[-4]


@pytest.mark.slow
def test_long_training_overfits_slightly_without_fitting_training_set(
    chapter, early_stopped_model
):
    long_run_model = chapter.run("long-run")["long_run"]
    (train_error, valid_error), (long_train_error, long_valid_error) = (
        [metrics.error(model, chapter[name]) for name in ("train", "valid")]
        for model in (early_stopped_model, long_run_model)
    )
    assert 0.055 < long_train_error < train_error and long_valid_error > valid_error


@pytest.mark.slow
def test_lbfgs_leaves_training_error_of_one_in_17(mnist):
    train, valid, _ = mnist
    X, rows = sparse.pack_images(train.images), np.arange(len(train))  # only for speed

    def compute_cost_and_gradients(params):
        """Recover the gradient from one in-place step with eta = 1."""
        W, b = sparse.align_weights(params[0]), np.float32(params[1])
        old_params = [W[:, :10].astype(float), b.astype(float)]
        J = X.take_step(rows, train.labels, 1.0, 0.0, [W, 0 * W, b])
        return J, [old_params[0] - W[:, :10], old_params[1] - b]

    params, _ = optimize.minimize(
        compute_cost_and_gradients, [np.zeros((784, 10)), np.zeros(10)], iterations=350
    )
    assert metrics.error(Model(params), train) == pytest.approx(0.059, abs=0.001)
    assert metrics.error(Model(params), valid) == pytest.approx(0.076, abs=0.002)


def test_linear_model_cannot_separate_bars():
    chapter = Chapter(CHAPTER_NAME).run_definitions().run("bars", "bar-model")
    assert (chapter["lying"].sum(axis=0) == 1).all()
    assert (chapter["standing"].sum(axis=0) == 1).all()
    p = chapter["bar_model"].probabilities(chapter["bars"].images)
    np.testing.assert_allclose(p[:, :2], 0.5, atol=0.005)


def test_confusion_figure_has_labels_as_rows_and_predictions_as_columns():
    ax = mistakes.confusion(metrics.confusion_matrix([3, 3, 9], [5, 5, 9])).axes[0]
    annotations = {text.get_position(): text.get_text() for text in ax.texts}
    assert annotations == {(3, 5): "2", (9, 9): "1"}
    assert ax.get_title() == "2 mistakes in 3 images"
    with pytest.raises(ValueError, match=r"counts must be shaped \(K, K\)"):
        mistakes.confusion(np.eye(3, 4))


def count_with_fancy_indexing(predicted, labels):
    counts = np.zeros((10, 10))
    counts[labels, predicted] += 1
    return counts


def count_with_one_hot(predicted, labels, class_count=10):
    identity = np.eye(class_count, dtype=np.float32)
    return np.einsum("mi,mj->ij", identity[labels], identity[predicted])


@pytest.mark.parametrize(
    ("answer", "mistake"),
    [
        (count_with_fancy_indexing, "repeats counted only once"),
        (
            lambda p, y: count_with_one_hot(p, y, y.max() + 1),
            "a matrix sized by the data",
        ),
        (lambda p, y: count_with_one_hot(y, p), "a transposed result"),
        (count_with_one_hot, None),
    ],
)
def test_confusion_matrix_checker_diagnoses_answer(answer, mistake):
    verdict = check("confusion_matrix", answer)
    assert (verdict.ok, verdict.mistake) == (mistake is None, mistake)


EARLY_STOPPING_SOURCE = """
def answer(errors, patience):
    history, best_t, t = [np.inf], 0, 0
    while t < len(errors):
        t += 1
        if t >= patience: break
        e = errors[t - 1]
        if e < 0.995 * min(history): patience = max(patience, 2 * t)
        if e < min(history): best_t = t
        history.append(e)
    return [t, best_t]
"""
EARLY_STOPPING_EDITS = {
    None: [],
    "a run that never stops early": [("if t >= patience: break", "pass")],
    "patience that never grows": [("= max(patience, 2 * t)", "= patience")],
    "patience that can shrink": [("max(patience, 2 * t)", "2 * t")],
    "waiting longer after any improvement": [("0.995 * ", "")],
    "keeping only clear improvements": [
        ("e < min(history): best_t = t", "e < 0.995 * min(history): best_t = t"),
        ("history.append(e)", "if best_t == t: history.append(e)"),
    ],
    "comparing with the previous error": [
        ("0.995 * min(history)", "0.995 * history[-1]")
    ],
    "comparing with the last clear improvement": [
        (
            "history, best_t, t = [np.inf], 0, 0",
            "history, best_t, t, threshold_error = [np.inf], 0, 0, np.inf",
        ),
        (
            "0.995 * min(history): patience",
            "0.995 * threshold_error: threshold_error = e; patience",
        ),
    ],
    "keeping the last of equal errors": [("e < min(history)", "e <= min(history)")],
    "one check too many": [
        ("if t >= patience: break", "pass"),
        ("history.append(e)", "history.append(e)\n        if t >= patience: break"),
    ],
    "stopping one iteration late": [("t >= patience", "t > patience")],
    "counting from 0": [("[t, best_t]", "[t - 1, best_t - 1]")],
    "keeping the last parameters": [("[t, best_t]", "[t, t]")],
}


@pytest.mark.parametrize("mistake", EARLY_STOPPING_EDITS)
def test_early_stopping_checker_diagnoses_answer(mistake):
    verdict = check(
        "early_stopping",
        compile_answer(EARLY_STOPPING_SOURCE, EARLY_STOPPING_EDITS[mistake], np=np),
    )
    assert (verdict.ok, verdict.mistake) == (mistake is None, mistake)


def test_early_stopping_checker_reports_scalar_result():
    verdict = check("early_stopping", lambda errors, patience: 2)
    assert "should be 2 parts (a number, a number)" in verdict.message


def test_stated_early_stopping_rules_match_training_loop():
    run_training_loop = catalogue()["early_stopping"].solution
    apply_stated_rules = compile_answer(EARLY_STOPPING_SOURCE, np=np)
    assert run_training_loop([0.5, 0.4, 0.45, 0.1], 3) == (4, 2)
    errors = [0.5, 0.498, 0.496, 0.494, 0.492, 0.49, 0.488, 0.486]
    assert run_training_loop(errors, 4) == (4, 3)
    rng = np.random.default_rng(0)
    for _ in range(200):
        errors = (rng.integers(380, 400, rng.integers(1, 40)) / 1000).tolist()
        patience = int(rng.integers(3, 20))
        expected = apply_stated_rules(errors, patience)
        assert list(run_training_loop(errors, patience)) == expected


@pytest.mark.slow
def test_project_target_error_is_attainable(mnist):
    def extract_features(digits):
        A, (r, c) = data.squares(digits.images), np.indices((28, 28)) - 14
        shear = (A * r * c).sum((1, 2)) / (A * r * r).sum((1, 2))
        columns = np.rint(c + 14 + shear[:, None, None] * r).astype(int).clip(0, 27)
        A = np.take_along_axis(A, columns, axis=2)
        feature_maps = [A, A[:, :, 1:] * A[:, :, :-1], A[:, 1:] * A[:, :-1]]
        return Digits(
            np.hstack([p.reshape(len(A), -1) for p in feature_maps]), digits.labels
        )

    model = softmax.train(
        extract_features(mnist[0]), learning_rate=0.2, batch_size=100, epochs=30
    )
    assert metrics.error(model, extract_features(mnist[1])) < 0.04
