"""Appendix B: its porting steps, and the equivalence of Ng's equations to the book's."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy.io import savemat

from helpers import logistic, network
from helpers.backprop import cost_and_gradients, forward, output_loss
from tests.support.chapter import Chapter
from tests.support.porting import (
    CLASSIC_SCRIPT,
    PUBLISHED_OUTPUT,
    get_replacements,
    port_script,
)

CHAPTER_NAME = "B-theano"


def run_script(script, directory):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8")


@pytest.mark.slow
def test_ported_classic_script_reproduces_published_output(tmp_path):
    mode_assertion = "assert theano.compile.mode.get_default_mode() is MODE"
    result = run_script(f"{port_script(CLASSIC_SCRIPT)}\n{mode_assertion}", tmp_path)
    assert result.returncode == 0, result.stderr
    first_lines = ["running on cpu in float32", "first cost 2.303"]
    assert result.stdout.splitlines() == first_lines + PUBLISHED_OUTPUT


def test_unported_device_setting_raises_attribute_error(tmp_path):
    script = port_script(CLASSIC_SCRIPT).replace('"cpu"', "theano.config.device")
    last_line = run_script(script, tmp_path).stderr.splitlines()[-1]
    assert last_line.startswith("AttributeError") and "device" in last_line


def test_classic_script_contains_every_listed_python_2_construct():
    constructs = [old.removesuffix("A") for old, _ in get_replacements(3)]
    assert len(constructs) == 6
    assert all(construct in CLASSIC_SCRIPT for construct in constructs)


def test_softmax_without_axis_has_wrong_initial_cost():
    chapter = Chapter(CHAPTER_NAME).run_definitions().run("data", "axis")
    tokens = chapter.get_output("axis").split()
    assert [tokens[5], tokens[-1]] == [f"{np.log(n):.3f}" for n in (10, 10_000)]


@cache
def train_course_network(seed):
    """Return the appendix after training the network in Ng's layout from `seed`."""
    chapter = Chapter(CHAPTER_NAME).run_definitions().run("his-data")
    source = chapter.get_source("his-training")
    assert "rng(0)" in source
    chapter.execute(source.replace("rng(0)", f"rng({seed})"))
    return chapter


@pytest.fixture(scope="module")
def chapter():
    return Chapter(CHAPTER_NAME).run_definitions().run("his-data")


def test_course_images_are_column_major_and_zero_is_labelled_10(chapter, small_mnist):
    image = small_mnist[0].images[0].reshape(20, 20)
    assert (chapter["his_X"][0] == image.ravel("F")).all() and chapter["his_y"][0] == 10
    assert (chapter["swap_order"](chapter["his_X"]) == small_mnist[0].images).all()


def test_course_logistic_cost_matches_and_both_optimisers_converge(chapter):
    course_line, package_line, first_optimum, second_optimum = (
        chapter.run("test-problem").get_output("test-problem").splitlines()
    )
    assert course_line[7:] == package_line[7:]
    assert "2.534819" in course_line
    assert "-0.548558" in course_line
    assert first_optimum[7:] == second_optimum[7:]
    assert float(first_optimum.split()[-1]) < 1


def test_course_one_vs_all_matches_logistic_train(chapter, small_mnist):
    chapter.run("one-vs-all")
    assert np.mean(chapter["his_answers"] == chapter["our_answers"]) > 0.999
    converted_theta = chapter["zero_first"](
        chapter["reorder_pixels"](chapter["all_theta"])
    )
    W, b = logistic.train(small_mnist[0][::10], lam=3).params
    np.testing.assert_allclose(converted_theta, np.column_stack([b, W.T]), atol=0.02)


@pytest.mark.parametrize(
    ("lam", "expected_tail"), [(0, [0.0532, 0.0466]), (3, [-0.0045, 0.0015])]
)
def test_course_gradient_check_matches_published_values(chapter, lam, expected_tail):
    make_sine_matrix = chapter["sines"]
    nn_params = chapter["to_vector"](make_sine_matrix(5, 4), make_sine_matrix(3, 6))
    y = 1 + np.arange(1, 6) % 3
    _, grad = chapter["nnCostFunction"](
        nn_params, 3, 5, 3, make_sine_matrix(5, 3), y, lam
    )
    assert grad[[0, 1, -2, -1]] == pytest.approx(
        [-0.0093, 0.0089, *expected_tail], abs=5e-5
    )
    assert chapter["checkNNGradients"](lam) < 1e-9


@pytest.mark.slow
def test_course_equations_match_package_cost_and_gradients():
    chapter = train_course_network(0).run("same-numbers")
    assert chapter["his_J"] == pytest.approx(chapter["our_J"], rel=1e-12)
    converted_grads = chapter["convert"](chapter["D1"], chapter["D2"])
    for actual, expected in zip(converted_grads, chapter["grads"], strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-13)


def test_per_example_loop_matches_package_gradients_and_deltas(chapter):
    rng = np.random.default_rng(0)
    Thetas = rng.normal(size=(5, 4)), rng.normal(size=(3, 6))
    X, y = rng.normal(size=(7, 3)), rng.integers(3, size=7)
    params, Deltas = chapter["split"](*Thetas), [0, 0]
    package_deltas = output_loss(forward(params, X)[1], y)[1]
    for x, label, package_delta in zip(X, y, package_deltas, strict=True):
        a1, z2, a2, a3 = chapter["feedforward"](*Thetas, x[None])
        delta3 = a3 - np.eye(3)[:, [label]]
        delta2 = (Thetas[1].T @ delta3)[1:] * chapter["sigmoidGradient"](z2)
        Deltas = [Deltas[0] + delta2 @ a1.T, Deltas[1] + delta3 @ a2.T]
        assert delta3.ravel() == pytest.approx(7 * package_delta)
    grads = cost_and_gradients(params, X, y)[1]
    for Delta, gradient in zip(chapter["split"](*Deltas), grads, strict=True):
        np.testing.assert_allclose(Delta / 7, gradient)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_course_weights_need_pixel_and_output_reordering(small_mnist, seed):
    chapter = train_course_network(seed)
    Thetas = chapter["Theta1"], chapter["Theta2"]
    train_predictions = chapter["predict"](*Thetas, chapter["his_X"])
    assert 0.953 < np.mean(train_predictions == chapter["his_y"]) < 0.98
    lines = chapter.run("repairs").get_output("repairs").splitlines()[1:]
    (
        course_accuracy,
        unconverted_accuracy,
        outputs_only_accuracy,
        pixels_only_accuracy,
        converted_accuracy,
    ) = (float(x.split()[-1][:-1]) for x in lines)
    assert course_accuracy == converted_accuracy > 90
    assert max(unconverted_accuracy, outputs_only_accuracy) < 30
    assert pixels_only_accuracy < 3
    pixels_only_params = chapter["split"](
        chapter["reorder_pixels"](Thetas[0]), Thetas[1]
    )
    predictions = forward(pixels_only_params, small_mnist[1].images)[1].argmax(axis=1)
    assert np.mean(predictions == (small_mnist[1].labels - 1) % 10) > 0.9


@pytest.mark.slow
def test_printed_conversion_matches_read_course_weights(tmp_path):
    chapter = train_course_network(0)
    Thetas = {name: chapter[name] for name in ["Theta1", "Theta2"]}
    savemat(tmp_path / "weights.mat", Thetas)
    expected = network.read_course_weights(tmp_path / "weights.mat").params
    assert all(map(np.array_equal, chapter["convert"](**Thetas), expected))
