"""Chapter 14: the claims in its prose, tested on its own cells."""

import numpy as np
import pytest

from helpers import augment, gradcheck, metrics
from helpers.plots import convolutions
from tests.support.chapter import Chapter

SEEDS = [0, 1, 2]


@pytest.fixture(scope="module")
def chapter():
    return (
        Chapter("14-convolutions")
        .run_definitions()
        .run("data", "filters", "by-hand", "layers")
    )


def compute_accuracy(chapter, predict, pixels=0):
    images, labels = chapter["exam"]
    return metrics.accuracy(predict(chapter["slide"](images, pixels)), labels)


def test_edge_filter_responses_match_prose(chapter):
    convolve_with_loops, image = chapter["by_hand"], chapter["four"]
    left_edges, top_edges = (
        convolve_with_loops(image, chapter["FILTERS"][f"{s} edge"])
        for s in ["left", "top"]
    )
    assert (
        min(left_edges[8, 6], -left_edges[8, 10], left_edges[8, 16], top_edges[11, 12])
        > 2
    )
    assert abs(left_edges[11, 12]) < 0.6
    shifted_edges = convolve_with_loops(
        np.roll(image, 1, axis=1), chapter["FILTERS"]["left edge"]
    )
    np.testing.assert_array_equal(shifted_edges, np.roll(left_edges, 1, axis=1))
    assert "True" in chapter.run("agreement").get_output("agreement")


@pytest.mark.parametrize("stride", [1, 2, 3])
@pytest.mark.parametrize("padding", [0, 1])
def test_formula_figure_and_code_agree_on_output_width(chapter, stride, padding):
    width = (7 + 2 * padding - 3) // stride + 1
    A = np.ones((1, 7 + 2 * padding, 7 + 2 * padding, 1))
    assert chapter["convolve"](A, np.ones((3, 3, 1, 1)), stride).shape[1] == width
    assert f"{width} by {width}" in chapter["stops"](stride, padding).get_label()


@pytest.mark.slow
def test_gradient_check_passes_and_col2im_assignment_breaks_only_first_layer():
    chapter = (
        Chapter("14-convolutions")
        .run_definitions()
        .run("data", "layers", "gradient-check")
    )
    report, params = chapter["_"], chapter["point"]
    assert report.ok
    assert sum(p.size for p in params) * 20 == pytest.approx(101_770, rel=0.1)

    def compute_cost(params):
        return chapter["cost"](chapter["convolutional"], params, *chapter["few"][:3])

    zero_bias_params = [p * (p.ndim > 1) for p in params]
    # Without biases, blank patches lie on ReLU's kink.
    assert not gradcheck.check(compute_cost, zero_bias_params, samples=4).ok
    chapter.execute(chapter.get_source("paste_patches").replace("+=", "="))
    report = chapter.run("gradient-check")["_"]
    assert [block.name for block in report.blocks if not block.ok] == ["F1", "b1"]


@pytest.fixture(scope="module", params=SEEDS)
def seed(request):
    return request.param


@pytest.fixture(scope="module")
def predict_cnn(chapter, seed):
    return chapter["fit"](
        chapter["convolutional"], chapter["SHAPES"], chapter["few"], seed=seed
    )


@pytest.mark.slow
def test_pixel_permutation_hurts_only_cnn(chapter, seed, predict_cnn):
    train_subset, valid_subset, permute_pixels = (
        chapter["few"],
        chapter["exam"],
        chapter["shuffled"],
    )
    source = chapter.get_source("shuffle")
    assert source.count("shift=0") == 2
    # The model cache is keyed by the arguments, and the chapter passes no seed.
    chapter.execute(
        source.replace("shift=0", f"shift=0, seed={seed}") if seed else source
    )
    mlp_error = metrics.error(chapter["plain"], valid_subset)
    permuted_mlp_error = metrics.error(chapter["mixed"], permute_pixels(valid_subset))
    assert permuted_mlp_error == pytest.approx(mlp_error, abs=0.01)
    assert 1 - compute_accuracy(chapter, predict_cnn) < mlp_error - 0.008
    predict_permuted = chapter["fit"](
        chapter["convolutional"],
        chapter["SHAPES"],
        permute_pixels(train_subset),
        seed=seed,
    )
    predictions = predict_permuted(permute_pixels(valid_subset).images)
    error = metrics.error_rate(predictions, valid_subset.labels)
    assert error > permuted_mlp_error + 0.01


@pytest.mark.slow
def test_ablation_separates_convolution_from_data_augmentation(
    chapter, seed, predict_cnn
):
    fit, train_subset = chapter["fit"], chapter["few"]
    mlp_arguments = chapter["fully_connected"], [(784, 128), (128, 10)], train_subset
    predict_mlp, predict_augmented_mlp = (
        fit(*mlp_arguments, seed=seed),
        fit(*mlp_arguments, augment.distort, seed=seed),
    )
    predict_augmented_cnn = fit(
        chapter["convolutional"],
        chapter["SHAPES"],
        train_subset,
        augment.distort,
        seed=seed,
    )
    mlp_accuracy, cnn_accuracy, augmented_mlp_accuracy, augmented_cnn_accuracy = (
        compute_accuracy(chapter, predict, 3)
        for predict in (
            predict_mlp,
            predict_cnn,
            predict_augmented_mlp,
            predict_augmented_cnn,
        )
    )
    assert (
        mlp_accuracy + 0.15
        < cnn_accuracy
        < augmented_mlp_accuracy
        < augmented_cnn_accuracy - 0.03
    )
    best_mlp_accuracy = max(
        compute_accuracy(chapter, predict)
        for predict in (predict_mlp, predict_augmented_mlp)
    )
    assert compute_accuracy(chapter, predict_cnn) > best_mlp_accuracy + 0.005


@pytest.mark.slow
def test_global_pooling_trades_accuracy_for_shift_invariance(
    chapter, seed, predict_cnn
):
    chapter.execute(chapter.get_solutions()[-1].partition("tolerant =")[0])
    shapes = [(6, 6, 1, 8), (5, 5, 8, 32), (32, 10)]
    predict_pooled = chapter["fit"](
        chapter["anywhere"], shapes, chapter["few"], seed=seed
    )
    assert compute_accuracy(chapter, predict_pooled, 6) > 0.5
    assert compute_accuracy(chapter, predict_cnn, 6) < 1 / 3
    assert (
        0.93
        < compute_accuracy(chapter, predict_pooled)
        < compute_accuracy(chapter, predict_cnn)
    )


@pytest.mark.slow
def test_best_cnn_tolerates_larger_shifts_than_mlp_but_not_8_pixels(chapter):
    cnn = chapter.run("best")["best"]
    chapter.execute("dense = network.train(train, hidden=(128,), epochs=10)")
    mlp = chapter["dense"]
    assert compute_accuracy(chapter, mlp.predict, 5) < 0.5
    assert (
        compute_accuracy(chapter, cnn.predict, 4)
        > compute_accuracy(chapter, mlp.predict, 4) + 0.1
    )
    assert compute_accuracy(chapter, cnn.predict, 8) < 0.65
    assert cnn.params[0].shape[-1] > chapter["SHAPES"][0][-1]
    assert len(cnn.sizes) == len(cnn.strides) + 3  # one dense hidden layer
    assert chapter.run("test")["high"] < 0.01  # below chapter 10's test error


@pytest.mark.parametrize("channels", [(1, 1), (12, 37), (24, 64)])
def test_feature_map_figure_accepts_any_channel_count(channels):
    maps = [np.zeros((n, n, c)) for n, c in zip([12, 5], channels, strict=True)]
    fig = convolutions.feature_maps(np.zeros(784), maps)
    assert fig.axes[2].get_title() == f"layer 2: {channels[1]} maps of 5×5"
    assert all(np.isfinite(ax.images[0].get_array()).all() for ax in fig.axes)
