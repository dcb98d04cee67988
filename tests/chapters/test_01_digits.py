"""Chapter 1: the claims in its prose and solutions."""

import numpy as np
import pytest

from helpers import data, metrics, softmax
from helpers.plots import digits as figures
from tests.support.claims import UnrenderedChapter, count_required_cells

pytestmark = pytest.mark.slow  # the `chapter` fixture runs every cell


@pytest.fixture(scope="module")
def chapter():
    """The chapter after Run All, with its printed solutions executed."""
    chapter = UnrenderedChapter("01-digits")
    required_count = count_required_cells(chapter)
    chapter.required_names = set(chapter.run(*range(required_count)))
    chapter.run(*range(required_count, len(chapter.cells)))
    for code in chapter.get_solutions():
        exec(code, chapter)
    return chapter


@pytest.fixture(scope="module")
def predictions(chapter):
    """The nearest-mean classifier's prediction for each training image."""
    return (chapter["X"] @ chapter["W"] + chapter["b"]).argmax(axis=1)


def test_required_sections_precede_idx_parsing(chapter):
    assert "afterwards" in chapter.required_names
    assert not {"raw", "mosaic", "small"} & chapter.required_names


def test_split_sizes_and_first_labels_match_prose(chapter):
    sizes = [len(chapter[name].labels) for name in ("train", "valid", "test")]
    assert sizes == [50_000, 10_000, 10_000]
    assert chapter["y"][:9].tolist() == [5, 0, 4, 1, 9, 2, 1, 3, 1]


def test_idx_header_and_parsed_images_match_prose(chapter):
    header = "[0, 0, 8, 3]\n[0, 0, 234, 96]\n[0, 0, 0, 28]\n[0, 0, 0, 28]"
    assert header in chapter.get_output("header")
    assert "same as X: True" in chapter.get_output("parsed")


def test_pixel_index_and_byte_offset_match_solution(chapter):
    assert np.allclose(chapter["X"][:, 283] * 255, chapter["pixels"][:50_000, 10, 3])
    modified_bytes = bytearray(chapter["raw"])
    modified_bytes[1867] ^= 255
    changed_mask = chapter["parse_idx"](bytes(modified_bytes)) != chapter["pixels"]
    assert np.argwhere(changed_mask).tolist() == [[2, 10, 3]]
    assert len(data.mnist_bytes("train-labels-idx1-ubyte")) == 60_008


def test_mosaic_has_two_sevens_in_top_row(chapter):
    crossed_index, plain_index = 4458, 40590
    assert {crossed_index, plain_index} <= set(chapter["chosen"][:10])
    assert chapter["y"][[crossed_index, plain_index]].tolist() == [7, 7]


def test_digits_fit_20_pixel_bounding_box(chapter):
    foreground = data.squares(chapter["X"][:2000]) > 0
    for occupancy in (foreground.any(axis=1), foreground.any(axis=2)):
        extents = 28 - occupancy.argmax(axis=1) - occupancy[:, ::-1].argmax(axis=1)
        assert extents.max() == 20


def test_classes_are_nearly_balanced(chapter):
    counts = chapter["counts"]
    assert (counts.argmax(), counts.argmin()) == (1, 5)
    assert np.abs(counts / 5000 - 1).max() < 0.15


def test_most_false_nines_are_fours(chapter, predictions):
    y = chapter["y"]
    assert np.bincount(y[(predictions == 9) & (y != 9)]).argmax() == 4


@pytest.mark.parametrize(
    ("digit", "example_index", "expected_label"),
    [
        (4, 0, "4, which is right"),
        (4, 3, "9, which is wrong"),
        (0, 7, "2, which is wrong"),
    ],
)
def test_slider_examples_match_prose(chapter, digit, example_index, expected_label):
    assert expected_label in chapter["read_one"](digit, example_index).get_label()


def test_wide_zero_overlaps_under_half_of_class_mean(chapter):
    zero_images, class_mean = chapter["X"][chapter["y"] == 0][:8], chapter["M"][0]
    has_low_overlap = zero_images @ class_mean < class_mean.sum() / 2
    assert np.flatnonzero(has_low_overlap).tolist() == [7]


def test_slider_distances_fit_y_limits(chapter):
    grid, y = chapter.sliders["read_one"], chapter["y"]
    indices = [
        np.flatnonzero(y == d)[e] for d in grid["digit"] for e in grid["example"]
    ]
    y_max = chapter["read_one"]().axes[-1].get_ylim()[1]
    assert chapter["distances"](chapter["X"][indices], chapter["M"]).max() < 0.9 * y_max


def test_thin_fives_and_blank_image_are_classified_as_one(chapter, predictions):
    is_five = chapter["y"] == 5
    assert np.flatnonzero(predictions[is_five][:8] == 1).tolist() == [1, 2, 4, 6]
    pixel_sums = chapter["X"][is_five].sum(axis=1)
    assert pixel_sums[[1, 2, 4, 6]].max() < np.percentile(pixel_sums, 25)
    assert chapter["M"].sum(axis=1).argmin() == 1
    assert chapter["blank"].tolist() == [1]


def test_memoriser_overfits_and_nearest_mean_exceeds_80_percent(chapter, predictions):
    assert "train: memoriser 100.0%" in chapter.get_output("memoriser-against-means")
    assert chapter["by_memory"] == pytest.approx(0.1, abs=0.01)
    assert 0.8 < np.mean(predictions == chapter["y"]) < chapter["by_means"] < 0.85


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_validation_accuracy_exceeds_training_sample_accuracy(
    chapter, predictions, seed
):
    is_correct = predictions == chapter["y"]
    sample = np.random.default_rng(seed).choice(is_correct, 10_000, replace=False)
    assert chapter["by_means"] > sample.mean() + 0.015


def test_best_random_classifier_regresses_to_chance(chapter):
    is_correct = chapter["right"][chapter["best"]]
    assert 0.18 <= is_correct[:100].mean() <= 0.24
    assert is_correct[100:].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_selection_bias_shrinks_with_sample_size(mnist, seed):
    random_labels = np.random.default_rng(seed).integers(
        10, size=(1000, 10_000), dtype=np.int8
    )
    is_correct = random_labels == mnist[1].labels
    assert 0.18 <= is_correct[:, :100].mean(axis=1).max() <= 0.26
    assert 0.1 < is_correct.mean(axis=1).max() < 0.115


def test_model_of_transposed_images_fails_only_on_upright_images(chapter):
    def compute_accuracy(images, M):
        return np.mean(
            chapter["nearest_mean"](images, M) == chapter["small_valid"].labels
        )

    upright_accuracy = compute_accuracy(
        chapter["upright"], chapter["mean_digits"](*chapter["small"])
    )
    transposed_accuracy = compute_accuracy(chapter["sideways"], chapter["sideways_M"])
    assert transposed_accuracy == pytest.approx(upright_accuracy, abs=3e-4)
    assert (
        compute_accuracy(chapter["upright"], chapter["sideways_M"])
        < upright_accuracy / 3
    )
    assert chapter["course_y"][::500].tolist() == [10, *range(1, 10)]


@pytest.mark.parametrize("seed", [0, 1])
def test_distances_are_invariant_to_pixel_permutation(chapter, seed):
    permutation = np.random.default_rng(seed).permutation(784)
    X, M, compute_distances = chapter["X"][:100], chapter["M"], chapter["distances"]
    assert np.allclose(
        compute_distances(X[:, permutation], M[:, permutation]), compute_distances(X, M)
    )


def test_nearest_mean_is_linear(chapter):
    expected = chapter["nearest_mean"](chapter["valid"].images, chapter["M"])
    assert np.mean(chapter["predicted"] == expected) > 0.999  # up to rounding ties


@pytest.mark.parametrize("seed", [0, 1])
def test_softmax_regression_halves_error(chapter, mnist, seed):
    model = softmax.train(mnist[0], epochs=20, seed=seed)
    assert metrics.error(model, mnist[1]) < (1 - chapter["by_means"]) / 2


@pytest.mark.parametrize("offset", [0, 5000])
def test_nearest_neighbour_memorises_and_generalises(chapter, offset):
    train_images, train_labels = chapter["train"][offset : offset + 5000]
    predict, (images, expected) = (
        chapter["my_nearest_neighbour"],
        chapter["valid"][:500],
    )
    assert np.array_equal(
        predict(train_images[:50], train_images, train_labels), train_labels[:50]
    )
    assert np.mean(predict(images, train_images, train_labels) == expected) > 0.9


def test_close_up_annotates_selected_pixels():
    image = np.arange(16) / 10
    texts = figures.close_up(image, top=1, left=2, size=2).axes[1].texts
    assert [text.get_text() for text in texts] == ["0.6", "0.7", "1.0", "1.1"]
    with pytest.raises(ValueError, match="top and left must lie in 0..2"):
        figures.close_up(image, top=3, left=0, size=2)
