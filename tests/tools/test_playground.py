"""Check the playground page's claims about each preset, without a browser."""

import json
import re
from functools import cache
from io import BytesIO
from urllib.parse import parse_qsl
from zipfile import ZipFile

import numpy as np
import pytest

from helpers.backprop import cost_and_gradients
from tests.support.chapter import Chapter
from tools import BOOK, ROOT
from tools.sphinx import exercises, web
from web.python import answer_runner, playground, toy_datasets

parametrise_seed = pytest.mark.parametrize("seed", range(3))
SOLUTION = next(
    code
    for code in Chapter("07-backpropagation").get_solutions()
    if "my_backprop" in code
)
MISSING_DERIVATIVE_CODE = SOLUTION.replace(" * a * (1 - a)", "")
TRAIN_LOSS, TRAIN_ERROR, VALID_LOSS, VALID_ERROR = range(1, 5)  # columns of a record


@pytest.fixture(scope="module", autouse=True)
def site_packages(tmp_path_factory):
    """Extract the build's data files, as the worker does."""
    directory = tmp_path_factory.mktemp("site-packages")
    for archive_bytes in [
        web.build_digits_zip(),
        web.build_helpers_zip([BOOK / "07-backpropagation.md"]),
    ]:
        ZipFile(BytesIO(archive_bytes)).extractall(directory)
    with pytest.MonkeyPatch.context() as patch:
        package = directory / "web/python"
        patch.setattr(playground, "DIGITS_PATH", package / "digits.npz")
        patch.setattr(answer_runner, "CONTEXTS_PATH", package / "contexts.json")
        yield


@cache
def load_preset(title):
    """Return the script's default configuration, updated by the preset under `title`."""
    script = (ROOT / "web/src/playground_config.js").read_text(encoding="utf-8")
    defaults = re.search(r"DEFAULT_CONFIG = \{(.*?),\n\}", script, re.S)[1]
    config = json.loads("{" + re.sub(r"(\w+):", r'"\1":', defaults) + "}")
    markdown = (BOOK / "playground.md").read_text(encoding="utf-8")
    query = re.search(rf'### {title}\n.*?data-setting="(.*?)"', markdown, re.S)[1]
    for key, text in parse_qsl(query, keep_blank_values=True):
        text = f"[{text}]" if key == "hidden" else text
        config[key] = text if isinstance(config[key], str) else json.loads(text)
    return config | ({"activation": "sigmoid"} if config["mine"] else {})


def train_preset(title, step_count, code=None, run=None, **overrides):
    """Train a new run of a preset, or continue `run`, and return the run."""
    config = load_preset(title) | overrides
    if run is None:
        playground.start_run(config, code)
        run = playground.current_run
    for _ in range(step_count):
        if not run.has_diverged:
            run.run_step(*(config[key] for key in ["eta", "lam", "momentum", "batch"]))
    return run


def get_final_metric(run, column, record_count=1):
    """Return the mean of `column` over the last `record_count` records."""
    return np.mean(run.records[-record_count:], axis=0)[column]


@parametrise_seed
def test_linear_model_separates_blobs_and_penalty_shrinks_weights(seed):
    baseline, regularised_run = (
        train_preset("One straight line", 500, seed=seed, lam=lam) for lam in [0, 30]
    )
    assert get_final_metric(baseline, VALID_ERROR) <= 0.01
    assert (
        np.abs(regularised_run.params[0]).max() < np.abs(baseline.params[0]).max() / 3
    )


@parametrise_seed
def test_linear_model_cannot_fit_xor(seed):
    for eta in [0.01, 0.1, 1]:
        run = train_preset("One straight line", 500, seed=seed, data="xor", eta=eta)
        assert get_final_metric(run, TRAIN_ERROR) > 0.2


@parametrise_seed
@pytest.mark.parametrize(
    ("title", "step_count"), [("Bending the boundary", 1500), ("The spirals", 4000)]
)
def test_hidden_layers_fit_nonlinear_data(title, step_count, seed):
    run = train_preset(title, step_count, seed=seed)
    assert get_final_metric(run, TRAIN_ERROR) <= 0.01
    assert get_final_metric(run, VALID_ERROR) <= 0.04


@parametrise_seed
def test_fitting_circles_requires_symmetry_breaking(seed):
    run = train_preset("Twins", 500, seed=seed)
    assert np.ptp(run.params[0], axis=1).max() < 1e-3
    assert get_final_metric(run, VALID_ERROR) > 0.25
    run = train_preset("Twins", 2000, seed=seed, init="glorot")
    assert get_final_metric(run, VALID_ERROR) < 0.06


@parametrise_seed
def test_wide_network_overfits_until_penalty_increases(seed):
    run = train_preset("Overfitting", 15_000, seed=seed)
    min_loss = min(record[VALID_LOSS] for record in run.records)
    assert get_final_metric(run, VALID_LOSS, 20) > 1.3 * min_loss
    assert get_final_metric(run, TRAIN_LOSS, 20) < 1.3 * min_loss
    train_preset("Overfitting", 3000, run=run, lam=1)
    assert get_final_metric(run, VALID_LOSS, 20) < 1.2 * min_loss


@parametrise_seed
def test_large_learning_rate_and_penalty_diverge_with_valid_json(seed):
    assert train_preset("The spirals", 200, seed=seed, eta=3, lam=1000).has_diverged
    assert json.dumps(playground.compute_frame(5, {}, None), allow_nan=False)


@parametrise_seed
def test_smaller_learning_rate_gives_smaller_updates(seed):
    run = train_preset("The spirals", 600, seed=seed)
    update_sizes = []
    for eta in [0.03, 0.003]:
        old_weights = run.params[0].copy()
        train_preset("The spirals", 30, run=run, eta=eta)
        update_sizes.append(np.abs(run.params[0] - old_weights).mean())
    assert update_sizes[1] < update_sizes[0] / 3


@parametrise_seed
def test_digits_match_load_small_and_reach_90_percent_accuracy(small_mnist, seed):
    run = train_preset("Reading as it learns", 800, seed=seed)
    np.testing.assert_allclose(run.train.images, small_mnist[0].images, atol=1e-6)
    assert np.array_equal(run.valid.labels, small_mnist[1].labels[::10])
    assert get_final_metric(run, VALID_ERROR) < 0.1


@parametrise_seed
def test_correct_backprop_passes_gradient_check_and_matches_reference(seed):
    title, overrides = "Your own backpropagation", {"seed": seed, "lam": 1}
    reference_run, user_run = (
        train_preset(title, 1600, code, **overrides) for code in [None, SOLUTION]
    )
    assert user_run.records[-1] == pytest.approx(reference_run.records[-1], abs=5e-3)
    assert get_final_metric(user_run, VALID_ERROR) < 0.1
    response = playground.start_run(load_preset(title) | overrides, SOLUTION)
    assert response["verdict"]["ok"]


@parametrise_seed
def test_incorrect_backprop_fails_gradient_check_but_trains(seed):
    config = load_preset("A bug that learns") | {"seed": seed}
    blocks = playground.start_run(config, MISSING_DERIVATIVE_CODE)["verdict"]["blocks"]
    assert ["FAILED" in line for line in blocks] == [True, True, False, False]
    run = train_preset("A bug that learns", 300, MISSING_DERIVATIVE_CODE, seed=seed)
    assert get_final_metric(run, VALID_ERROR) < 0.3


def test_full_batch_step_matches_cost_and_gradients():
    run = playground.TrainingRun(load_preset("The spirals"))
    old_params = [param.copy() for param in run.params]
    run.run_step(eta=0.1, lam=7, momentum=0.9, batch=200)
    _, grads = cost_and_gradients(old_params, *run.train, 7, "relu")
    for param, old_param, grad in zip(run.params, old_params, grads, strict=True):
        np.testing.assert_allclose(param, old_param - 0.1 * grad, atol=1e-6)


def test_grid_y_axis_points_upwards():
    corners = toy_datasets.create_grid()[[0, toy_datasets.GRID_SIZE - 1, -1]]
    assert np.sign(corners).tolist() == [[-1, 1], [1, 1], [1, -1]]


def test_only_update_rule_exercise_needs_more_than_numpy():
    assert exercises.get_extra_dependencies() == {"update_rule": "Theano"}
