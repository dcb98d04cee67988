"""Chapter 13: the claims in its prose, on three seeds, and its checkers."""

import re
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from helpers import network
from helpers.exercises import catalogue, check
from helpers.layers import dropout
from helpers.plots import better_steps
from tests.support.chapter import Chapter

CHAPTER_NAME = "13-better-steps"


@pytest.fixture(scope="module")
def chapter_2d():
    return Chapter(CHAPTER_NAME).run_definitions().run("warm-up", "path", "turn")


@pytest.fixture(scope="module", params=[0, 1, 2])
def chapter(request, small_mnist):
    """The chapter after its baseline run, for each of three seeds."""
    seed, chapter = request.param, Chapter(CHAPTER_NAME).run_definitions()
    # The model cache is keyed by the arguments, and the chapter passes no seed.
    if seed:
        chapter["network"] = SimpleNamespace(train=partial(network.train, seed=seed))
    chapter.update(
        train=small_mnist[0],
        valid=small_mnist[1],
        fit=partial(chapter["fit"], seed=seed),
        initial_params=partial(chapter["initial_params"], seed=seed),
        dropping=partial(chapter["dropping"], seed=seed + 1),
        better_steps=SimpleNamespace(gap=lambda *pairs: pairs, by_layer=dict),
    )
    return chapter.run("overfit", "deep")


def test_adam_without_bias_correction_oversteps_by_up_to_6_5(chapter_2d):
    ratio = np.array(chapter_2d["v"][1:]) / np.sqrt(chapter_2d["s"][1:])
    assert (ratio.max(), ratio.argmax() + 1) == (pytest.approx(6.5, abs=0.1), 12)


def compute_path(chapter_2d, update, eta):
    return chapter_2d["path_down"](
        chapter_2d[update], eta, chapter_2d["corner"], chapter_2d["C"]
    )


def test_each_optimiser_needs_its_own_learning_rate(chapter_2d):
    def compute_final_distance(update, eta):
        return np.linalg.norm(compute_path(chapter_2d, update, eta)[-1])

    assert compute_final_distance("momentum", 0.018) < 0.1
    assert compute_final_distance("adam_update", 0.018) > 9
    assert compute_final_distance("adam_update", 0.3) < 0.6
    assert compute_final_distance("adam_update", 0.1) > 6
    assert np.abs(compute_path(chapter_2d, "adam_update", 3)[:, 1]).max() < 2.01
    for update in ["descent", "momentum"]:
        label = better_steps.valley(compute_path(chapter_2d, update, 0.3)).get_label()
        assert label == "Diverged: over 1,000 away by step 3"


def test_only_adam_is_sensitive_to_rotation(chapter_2d):
    rotation = chapter_2d["turn"]
    assert 6 < np.linalg.norm(chapter_2d["turned"][-1]) < 7
    start = rotation @ chapter_2d["corner"]
    high_rate_path = chapter_2d["path_down"](
        chapter_2d["adam_update"], 1, start, chapter_2d["turned_C"]
    )
    assert 1 < np.linalg.norm(high_rate_path[-1]) < 2.5
    for update in ["descent", "momentum"]:
        rotated_path = chapter_2d["path_down"](
            chapter_2d[update], 0.018, start, chapter_2d["turned_C"]
        )
        assert rotated_path == pytest.approx(
            compute_path(chapter_2d, update, 0.018) @ rotation.T
        )


@pytest.mark.slow
def test_tuned_momentum_is_comparable_to_adam(chapter):
    sgd_errors, momentum_errors, adam_errors = chapter.run("sweep")["swept"].values()
    best_rates = [
        chapter["etas"][np.argmin(errors)]
        for errors in (sgd_errors, momentum_errors, adam_errors)
    ]
    assert best_rates[0] == 1
    assert best_rates[1] in (0.3, 1)
    assert best_rates[2] in (0.01, 0.03)
    assert min(adam_errors) < min(sgd_errors) - 0.005
    assert abs(min(adam_errors) - min(momentum_errors)) < 0.013
    # At eta = 0.001:
    assert adam_errors[0] < 0.2 and min(sgd_errors[0], momentum_errors[0]) > 0.6
    # At eta = 0.3:
    assert adam_errors[5] > 0.25 and max(sgd_errors[5], momentum_errors[5]) < 0.12


@pytest.mark.slow
def test_l2_zeroes_border_weights_and_weight_decay_shrinks_all(chapter):
    chapter.run("shrink")
    baseline_rms, l2_rms, decay_rms = (
        np.sqrt(np.mean(chapter[name][0] ** 2, axis=1)).reshape(20, 20)
        for name in ["plain", "penalised", "decayed"]
    )
    assert np.median((l2_rms / baseline_rms)[0]) < 0.05
    assert np.median((l2_rms / baseline_rms)[6:14, 6:14]) > 0.8
    assert (decay_rms / baseline_rms).min() > 0.5
    assert (decay_rms / baseline_rms).max() < 1


def test_adam_l2_step_on_blank_pixel_is_independent_of_lambda(chapter_2d):
    def compute_final_weight(update):
        W, v, s = np.ones((1, 1)), np.zeros((1, 1)), np.zeros((1, 1))
        for t in range(1, 21):
            update(W, v, s, 0 * W, 0.01, t)
        return W.item()

    for lam in [0.01, 0.02, 100]:
        weight = compute_final_weight(chapter_2d["with_penalty"](lam, 1000))
        assert weight == pytest.approx(0.8, abs=0.005)
    weight = compute_final_weight(chapter_2d["with_decay"](0.3))
    assert weight == pytest.approx(0.997**20)


@pytest.mark.slow
def test_dropout_and_l2_slider_matches_prose(chapter):
    def run_slider(rate, lam):
        (_, train_error), (loss, error), _ = chapter["remedies"](rate, lam)
        return SimpleNamespace(
            train_error=train_error, error=error, loss=loss, gap=error - train_error
        )

    loss, error = chapter["measure"](chapter["plain"], chapter["valid"])
    half_dropout, high_dropout, mild_l2, strong_l2 = (
        run_slider(0.5, 0),
        run_slider(0.9, 0),
        run_slider(0, 1),
        run_slider(0, 30),
    )
    assert chapter["measure"](chapter["plain"], chapter["few"])[1] < 0.002
    assert half_dropout.train_error < 0.005
    assert 0.001 < error - half_dropout.error < 0.013
    assert high_dropout.train_error > 0.02 and high_dropout.error > error + 0.005
    assert mild_l2.loss < loss - 0.02 and mild_l2.error > error - 0.003
    assert strong_l2.gap < error - 0.02 and strong_l2.error > error + 0.02
    strongest_run = run_slider(0.9, 30)
    assert strongest_run.gap < strong_l2.gap and strongest_run.error > strong_l2.error
    assert strongest_run.train_error == pytest.approx(0.1, abs=0.015)
    assert run_slider(0.5, 1).error > half_dropout.error - 0.001


@pytest.mark.slow
def test_dropout_at_test_time_is_random_and_worse_than_none(chapter):
    output = chapter.run("left-on").get_output("left-on")
    *enabled_errors, disabled_error = map(float, re.findall(r"([\d.]+)%", output))
    assert len({*enabled_errors}) > 1
    baseline_error = 100 * chapter["error"](chapter["plain"])
    assert min(enabled_errors) > baseline_error + 0.3 > disabled_error


@pytest.mark.slow
def test_normalisation_stabilises_activation_rms_for_any_initialisation(chapter):
    compute_rms, relu = chapter["signal"], chapter["relu"]
    assert compute_rms(0.12, relu)[-1] < compute_rms(0.12, relu)[0] / 100
    assert compute_rms(0.6, relu)[-1] > compute_rms(0.6, relu)[0] * 30
    normalised_rms = [
        compute_rms(e, chapter["normalised_relu"]) for e in [0.12, 0.3, 0.6]
    ]
    assert np.ptp(normalised_rms, axis=0).max() < 0.01
    assert 0.55 < np.min(normalised_rms) < np.max(normalised_rms) < 0.85


@pytest.mark.slow
def test_deep_network_trainability_matches_table(chapter, monkeypatch):
    monkeypatch.setitem(chapter, "valid", chapter["valid"][::5])
    errors = chapter.run("deep-table")["deep_errors"]
    uniform_errors, he_errors, sigmoid_errors = zip(*errors.values(), strict=True)
    sgd, sgd_normalised, adam, adam_normalised = range(4)
    assert uniform_errors[sgd] > 0.65 and uniform_errors[adam] < 0.5
    assert max(uniform_errors[sgd_normalised], uniform_errors[adam_normalised]) < 0.2
    assert -0.01 < he_errors[sgd] - he_errors[sgd_normalised] < 0.08
    assert abs(he_errors[adam] - he_errors[adam_normalised]) < 0.02
    assert min(sigmoid_errors[:adam_normalised]) > 0.6
    assert sigmoid_errors[adam_normalised] < 0.35


@pytest.mark.slow
def test_data_augmentation_beats_weight_decay_and_dropout(chapter):
    errors = chapter.run("last")["compared"]
    baseline_error, decay_error, dropout_error, shift_error = errors.values()
    assert -0.002 < baseline_error - decay_error < 0.013
    assert -0.002 < baseline_error - dropout_error < 0.013
    assert 0.017 < baseline_error - shift_error < 0.035


def test_printed_training_calls_reach_low_error(small_mnist):
    pattern = r"```python\n(network\.train.*?)```"
    (block,) = re.findall(pattern, Chapter(CHAPTER_NAME).text, re.S)
    namespace = {
        "network": SimpleNamespace(train=partial(network.train, epochs=5, hidden=[64])),
        "train": small_mnist[0][::2],
        "valid": small_mnist[1][:500],
    }
    errors = [
        eval(line, namespace).history.valid_error[-1] for line in block.splitlines()
    ]
    assert len(errors) == 3 and max(errors) < 0.25


def test_dropout_variance_formula_matches_simulation():
    exercise = catalogue()["dropout_noise"]
    A, W, rate = exercise.cases()[2].values()
    samples = dropout(np.tile(A, (50_000, 1, 1)), rate, np.random.default_rng(0)) @ W
    assert samples.var(axis=0) == pytest.approx(exercise.solution(A, W, rate), rel=0.05)


# Each mistake, as an edit to the printed solution.
MISTAKE_EDITS = {
    "running_means": {
        "a running mean with no correction": ("v / (1 - missing)", "v"),
        "the correction for a constant β": ("*= beta", "= beta ** (len(means) + 1)"),
        "a correction by the latest β alone": ("*= beta", "= beta"),
        "a correction that is fed back": ("append(v /", "append(v := v /"),
        "β and 1 - β swapped": ("values, betas):\n    ", "values, 1 - betas):\n    "),
        "a correction that is one step behind": ("*= beta", "= beta ** len(means)"),
    },
    "dropout_noise": {
        "survivors that are not scaled up": ("rate / (", "rate * ("),
        "a scale that is not squared": (" / (1 - rate)", ""),
        "a variance measured from zero": ("rate / (", "1 / ("),
        "the rate taken as the chance of being kept": (
            "rate / (1 - rate)",
            "(1 - rate) / rate",
        ),
        "one coin for the whole layer": ("(A**2 @ W**2)", "(A @ W) ** 2"),
        "terms that are not squared": ("**2", ""),
        "the standard deviation": (
            "rate / (1 - rate) * (A**2 @ W**2)",
            "(rate / (1 - rate) * (A**2 @ W**2)) ** 0.5",
        ),
    },
    "batch_norm": {
        "the batch's own statistics after training": (
            "spread = mean, variance",
            "spread = Z.mean(0), Z.var(0)",
        ),
        "the stored statistics during training": (
            "(Z - centre) / np.sqrt(spread + 1e-5)",
            "(Z - old[0]) / np.sqrt(old[1] + 1e-5)",
        ),
        "running means that move after training": (
            "1e-5), mean, variance",
            "1e-5), 0.9 * old[0] + 0.1 * Z.mean(0), 0.9 * old[1] + 0.1 * Z.var(0)",
        ),
        "running means that never move": ("0.1", "0"),
        "running means that forget too fast": ("0.1", "0.9"),
        "a variance divided by m - 1": ("var(axis=0", "var(axis=0, ddof=1"),
        "a division by the variance": ("np.sqrt", ""),
        "normalised rows": (
            "(Z - centre) / np.sqrt(spread + 1e-5)",
            "normalise(Z)",
        ),
        "a division by zero": (" + 1e-5", ""),
    },
}


@pytest.mark.parametrize("exercise", MISTAKE_EDITS)
def test_checker_diagnoses_every_mistake(chapter_2d, exercise):
    function_name = dict(chapter_2d.list_exercises())[exercise]
    (solution,) = [
        code for code in chapter_2d.get_solutions() if f"def {function_name}(" in code
    ]
    signature, body = solution.split("\n", 1)
    assert {*MISTAKE_EDITS[exercise]} == {
        m.name for m in catalogue()[exercise].mistakes
    }
    for name, (old, new) in MISTAKE_EDITS[exercise].items():
        edited_body = body.replace(old, new)
        prelude = "    old = mean, variance\n" if "old[" in edited_body else ""
        namespace = dict(chapter_2d)
        exec(f"{signature}\n{prelude}{edited_body}", namespace)
        assert check(exercise, namespace[function_name]).mistake == name
