"""Chapter 11 and the welcome page: the checkers, and the claims in their prose."""

from io import BytesIO

import numpy as np
import pytest
from scipy import ndimage
from scipy.ndimage import center_of_mass

from helpers import data, metrics, network, softmax
from helpers.exercises import catalogue, check
from tests.support.chapter import Chapter

CHAPTER_NAME = "11-your-handwriting"


def shift_image(image, row_shift, column_shift):
    return ndimage.shift(image, (int(row_shift), int(column_shift)), order=0)


def shift_to_target(image, centre, to_integer=round, target=None):
    target = len(image) // 2 if target is None else target
    return shift_image(
        image, to_integer(target - centre[0]), to_integer(target - centre[1])
    )


def centre_with_wrong_sign(image):
    row, column = np.round(center_of_mass(image)).astype(int) - len(image) // 2
    return np.roll(np.roll(image, row, 0), column, 1)


def centre_with_swapped_axes(image):
    k, n = np.arange(len(image)), len(image) // 2
    row, column = (round(k @ image.sum(axis) / image.sum()) for axis in (0, 1))
    return np.roll(image, (n - row, n - column), (0, 1))


def centre_dividing_by_pixel_count(image):
    offsets = [
        round(len(image) / 2 - (k * image).mean()) for k in np.indices(image.shape)
    ]
    return np.roll(image, offsets, (0, 1))


def centre_bounding_box(image):
    rows, columns = ndimage.find_objects((image > 0).astype(int))[0]
    return shift_to_target(image, [(s.start + s.stop - 1) / 2 for s in (rows, columns)])


INCORRECT_CENTRING_FUNCTIONS = {
    "a move in the wrong direction": centre_with_wrong_sign,
    "rows and columns mixed up": centre_with_swapped_axes,
    "counting faint pixels as full ones": lambda a: shift_to_target(
        a, np.argwhere(a).mean(0)
    ),
    "dividing by the number of pixels": centre_dividing_by_pixel_count,
    "aiming at (side - 1) / 2": lambda a: shift_to_target(
        a, center_of_mass(a), target=(len(a) - 1) / 2
    ),
    "cutting off the move's fraction": lambda a: shift_to_target(
        a, center_of_mass(a), to_integer=int
    ),
    "cutting off the centre's fraction": lambda a: shift_to_target(
        a, [int(c) for c in center_of_mass(a)]
    ),
    "centring the bounding box": centre_bounding_box,
    "a move by a fraction of a pixel": lambda a: ndimage.shift(
        a,
        len(a) / 2 - np.array(center_of_mass(a)),
        order=1,
        mode="grid-constant",
    ),
}


@pytest.mark.parametrize("mistake", [m.name for m in catalogue()["centre"].mistakes])
def test_centring_checker_diagnoses_mistake(mistake):
    assert check("centre", INCORRECT_CENTRING_FUNCTIONS[mistake]).mistake == mistake


def centre_with_loops(image):
    pixels = [(i, j, v) for (i, j), v in np.ndenumerate(image) if v]
    total, n = sum(v for *_, v in pixels), len(image) // 2
    row_shift = n - int(sum(i * v for i, _, v in pixels) / total + 0.5)
    column_shift = n - int(sum(j * v for _, j, v in pixels) / total + 0.5)
    result = np.zeros(image.shape, np.float32)
    for i, j, v in pixels:
        result[i + row_shift, j + column_shift] = v
    return result


@pytest.mark.parametrize(
    "answer",
    [centre_with_loops, lambda a: shift_to_target(a, center_of_mass(a))],
)
def test_centring_checker_accepts_equivalent_answers(answer):
    assert check("centre", answer).ok


def test_centre_of_mass_exercise_matches_solution():
    seven = np.zeros((4, 4))
    seven[0] = seven[:, 3] = 1
    assert center_of_mass(seven) == pytest.approx((6 / 7, 15 / 7))
    for image in (seven, seven / 2):
        assert np.argwhere(data.centre_by_mass(image))[0].tolist() == [13, 12]


@pytest.fixture(scope="module")
def chapter():
    return Chapter(CHAPTER_NAME).run_definitions()


@pytest.fixture(scope="module")
def sample(mnist):
    return data.squares(mnist[1].images[:1000]), mnist[1].labels[:1000]


@pytest.fixture(scope="module", params=[0, 1])
def seed(request):
    return request.param


@pytest.fixture(scope="module")
def models(mnist, seed):
    """The softmax model and the MLP that both pages train."""
    chapter = Chapter(CHAPTER_NAME).run_definitions()
    chapter["train"] = mnist[0]
    # The model cache is keyed by the arguments, and the chapter passes no seed.
    chapter["options"] = {"seed": seed} if seed else {}
    chapter.execute("net = network.train(train, hidden=(128,), epochs=10, **options)")
    linear_model = softmax.train(mnist[0], epochs=10, learning_rate=0.5, seed=seed)
    return linear_model, chapter["net"]


@pytest.fixture(scope="module")
def corner_images(chapter, sample):
    """Each digit enlarged into the corner of a canvas, which is then downsampled."""
    canvases = (np.pad(ndimage.zoom(a, 2, order=1), (0, 28)) for a in sample[0])
    return list(map(chapter["shrink_sheet"], canvases))


@pytest.fixture(scope="module")
def redrawn_images(chapter, sample):
    """The first 500 digits, redrawn with stroke widths of 0.25, 2 and 8 pixels."""
    distances = list(map(chapter["distance_from_line"], sample[0][:500]))
    return [
        np.array([chapter["prepare"](d <= width / 2).ravel() for d in distances])
        for width in (0.25, 2, 8)
    ]


def compute_accuracies(models, images, labels):
    X = np.reshape(images, (-1, 784))
    return np.array([metrics.accuracy(model.predict(X), labels) for model in models])


def test_mnist_digits_fit_20_pixels_and_are_centred_by_mass(sample):
    digits, labels = sample
    foreground_indices = [np.argwhere(a) for a in digits]
    assert {np.ptp(indices, axis=0).max() + 1 for indices in foreground_indices} == {20}
    assert np.abs(np.array([center_of_mass(a) for a in digits]) - 14).max() <= 0.5
    box_rows = np.array(
        [
            (indices[:, 0].min() + indices[:, 0].max()) / 2
            for indices in foreground_indices
        ]
    )
    assert box_rows[labels == 6].mean() < 13 < 15 < box_rows[labels == 7].mean()


@pytest.mark.slow
def test_digit_in_corner_is_misclassified_without_centring(
    sample, corner_images, models
):
    assert all(compute_accuracies(models, corner_images, sample[1]) < 0.4)


@pytest.mark.slow
def test_accuracy_falls_below_half_at_shifts_of_3_and_5_pixels(chapter, sample, models):
    digits, labels = sample
    accuracy_by_shift = [
        compute_accuracies(models, chapter["slide"](digits, s), labels)
        for s in range(7)
    ]
    assert (np.array(accuracy_by_shift) < 0.5).argmax(axis=0).tolist() == [3, 5]

    P = models[1].probabilities(chapter["slide"](digits, 6).reshape(-1, 784))
    assert np.median(P[P.argmax(axis=1) != labels].max(axis=1)) > 0.7


@pytest.mark.slow
def test_shift_hurts_softmax_more_on_ones_than_on_zeros(chapter, sample, models):
    digits, labels = sample
    predicted = models[0].predict(chapter["slide"](digits, 2).reshape(-1, 784))
    assert np.mean(predicted[labels == 1] == 1) < 0.2
    assert np.mean(predicted[labels == 0] == 0) > 0.5


@pytest.mark.slow
def test_centring_by_mass_beats_centring_by_bounding_box(chapter, sample, models, seed):
    digits, labels = sample
    rng = np.random.default_rng(seed)
    canvases = [chapter["on_sheet"](digit, rng) for digit in digits]
    downsampled_accuracy, box_accuracy, mass_accuracy = (
        compute_accuracies(models, list(map(chapter[method], canvases)), labels)
        for method in ("shrink_sheet", "centre_box", "prepare")
    )
    assert all(downsampled_accuracy < 0.7)
    assert all(downsampled_accuracy < box_accuracy)
    assert all(box_accuracy < mass_accuracy)
    assert box_accuracy[0] < mass_accuracy[0] - 0.1
    assert all(mass_accuracy > compute_accuracies(models, digits, labels) - 0.015)


@pytest.mark.slow
def test_thin_and_thick_strokes_reduce_accuracy(sample, redrawn_images, models):
    digits, labels = (array[:500] for array in sample)
    X_thin, X_normal, X_thick = redrawn_images
    normal_accuracy = compute_accuracies(models, X_normal, labels)
    assert all(normal_accuracy > compute_accuracies(models, digits, labels) - 0.025)
    accuracy_drop = normal_accuracy - compute_accuracies(models, X_thin, labels)
    assert accuracy_drop[0] > 2 * accuracy_drop[1] > 0
    assert all(compute_accuracies(models, X_thick, labels) < normal_accuracy - 0.1)

    prediction_counts = np.bincount(models[0].predict(X_thin))
    assert prediction_counts.argmax() == models[0].params[1].argmax() == 5
    W, _ = models[0].params  # without biases, the argmax is invariant to intensity
    assert (
        metrics.accuracy((X_thin @ W).argmax(axis=1), labels)
        > normal_accuracy[0] - accuracy_drop[0] / 2
    )
    predictions_for_threes = models[1].predict(X_thick[labels == 3])
    assert (
        np.bincount(predictions_for_threes[predictions_for_threes != 3]).argmax() == 8
    )


@pytest.mark.slow
def test_photos_need_preprocessing(chapter, mnist, models, seed):
    chapter["net"], rng = models[1], np.random.default_rng(seed)
    clean_count, downsampled_count, preprocessed_count = sum(
        np.array(chapter["count_right"](mnist[1][n:44:11], style, rng))
        for n, style in enumerate(data.STYLES)
    )
    assert downsampled_count < 0.25 * 44
    assert preprocessed_count >= clean_count - 2

    photo = data.dress(mnist[1].images[0], "thin pen", np.random.default_rng(1))
    assert len(data.stages(BytesIO(photo))) == 6
    assert models[1].predict(data.digit_from_image(BytesIO(photo))) == 3


@pytest.mark.slow
def test_shift_augmentation_helps_only_within_its_range(chapter, mnist, models, seed):
    train, valid, _ = mnist
    augmented_model = network.train(train, hidden=(128,), epochs=10, shift=4, seed=seed)
    digits, compared_models = data.squares(valid.images), (models[1], augmented_model)
    accuracy_0, accuracy_4, accuracy_8 = (
        compute_accuracies(compared_models, chapter["slide"](digits, s), valid.labels)
        for s in (0, 4, 8)
    )
    assert 0 < accuracy_0[0] - accuracy_0[1] < 0.02
    assert accuracy_4[1] > 0.9 > accuracy_4[0]
    assert accuracy_8[1] < 0.5


@pytest.mark.slow
def test_fine_tuning_helps_and_mixed_data_reduces_forgetting(mnist, models, seed):
    chapter = Chapter(CHAPTER_NAME).run_definitions()
    chapter.update(train=mnist[0], valid=mnist[1], net=models[1])
    synthesise_page = chapter["stand_in"]
    chapter["stand_in"] = lambda offset: synthesise_page(offset + 16 * seed)
    chapter.run("pages", "fine-tuning")
    assert np.bincount(chapter["lesson"].labels).tolist() == [8] * 10
    base_errors, scratch_errors, tuned_errors, mixed_errors = (
        np.array([metrics.error(model, chapter[name]) for name in ("exam", "valid")])
        for model in chapter["pupils"].values()
    )
    assert max(tuned_errors[0], mixed_errors[0]) < min(
        0.7 * base_errors[0], scratch_errors[0]
    )
    assert scratch_errors[1] > 0.5
    assert base_errors[1] < mixed_errors[1] < tuned_errors[1] - 0.003
    with pytest.raises(ValueError, match="ten rows, but 9"):
        chapter["labelled"](chapter["pages"][0]._replace(rows=np.arange(9)))


def test_edit_to_centring_reaches_upload():
    chapter = Chapter(CHAPTER_NAME).run_definitions()
    chapter["net"] = None  # the upload is only recorded
    chapter.execute(
        chapter.get_source("centre_by_mass").replace("side / 2 -", "side / 3 -")
    )
    ((_, options),) = chapter.run("upload").uploads
    assert center_of_mass(options["centre"](np.ones((5, 5)))) == (9, 9)


SPAN_EDITS = {
    "an end that is the last inked column": (
        "np.array(spans)",
        "[(a, b - 1) for a, b in spans]",
    ),
    "rows in place of columns": ("axis=0", "axis=1"),
    "a cut at every blank column": ("< gap", "< 1"),
    "a gap counted one too narrow": ("< gap", "<= gap"),
    "a gap counted one too wide": ("< gap", "< gap - 1"),
    "faint ink taken for paper": ("ink.any", "(ink > 0.5).any"),
    None: ("np.array(spans)", "tuple(map(tuple, spans))"),
}


@pytest.mark.parametrize(
    "mistake", [None, *(m.name for m in catalogue()["spans"].mistakes)]
)
def test_spans_checker_diagnoses_answer(chapter, mistake):
    solution = next(code for code in chapter.get_solutions() if "my_spans" in code)
    exec(solution.replace(*SPAN_EDITS[mistake]), chapter)
    verdict = check("spans", chapter["my_spans"])
    assert (verdict.ok, verdict.mistake) == (mistake is None, mistake)
