"""Class counts other than ten in readers, trainers, checkpoints, figures and the pad."""

from functools import partial

import numpy as np
import pytest

from helpers import checkpoint, data, logistic, metrics, network, plots, softmax
from helpers.plots import digits, mistakes, runs
from helpers.widgets.pad import render_pad_html
from helpers.widgets.rendering import render_figure

TRAINERS = {
    "softmax": partial(softmax.train, epochs=10, batch_size=50),
    "logistic": logistic.train,
    "network": partial(network.train, hidden=(64,), epochs=10, shift=0),
    "scipy": partial(
        network.train_scipy, hidden=(40,), iterations=60, output="softmax"
    ),
}


def make_glyphs(K, m, seed):
    """Return m noisy uint8 copies of K patterns of 8x8 pixels, and their labels."""
    patterns = np.random.default_rng(0).random((K, 3, 3))
    patterns = np.pad(patterns.repeat(2, 1).repeat(2, 2), [(0, 0), (1, 1), (1, 1)])
    rng, y = np.random.default_rng(seed), np.arange(m) % K
    images = patterns[y] * rng.uniform(0.85, 1, (m, 8, 8))
    return np.uint8(255 * images), y


@pytest.mark.parametrize("K", [2, 26, 47])
@pytest.mark.parametrize("trainer", TRAINERS)
def test_pipeline_supports_class_count(trainer, K, tmp_path):
    (x, y), (x_test, y_test) = make_glyphs(K, 3000, 1), make_glyphs(K, 500, 2)
    np.savez(tmp_path / "set.npz", x_train=x, y_train=y, x_test=x_test, y_test=y_test)
    train, test = (
        data.read(tmp_path / "set.npz", s, classes=K) for s in ["train", "test"]
    )
    checkpoint.save(TRAINERS[trainer](train, classes=K), tmp_path / "model.npz")
    model = checkpoint.load(tmp_path / "model.npz")

    assert model.classes == K and model.probabilities(test.images).shape == (500, K)
    error, predictions = metrics.error(model, test), model.predict(test.images)
    assert error < 0.2 and np.isfinite(metrics.loss(model, test))
    assert metrics.error_rate(predictions, test.labels) == error
    assert len(metrics.worst_mistakes(model, test, 500)) == round(500 * error)
    counts = metrics.confusion_matrix(predictions, test.labels, classes=K)
    assert counts.shape == (K, K) and np.trace(counts) == round(500 * (1 - error))


@pytest.mark.parametrize("K", [2, 26, 47])
def test_figures_and_pad_show_every_class(mnist, K):
    dataset = data.Digits(mnist[1].images[:500], np.arange(500) % K)
    model = softmax.train(dataset, dataset, classes=K, epochs=2)
    predictions = model.predict(dataset.images)
    confusion = mistakes.confusion(
        metrics.confusion_matrix(predictions, dataset.labels, K)
    )
    assert confusion.axes[0].images[0].get_array().shape == (K, K)
    counts = digits.class_counts(np.bincount(dataset.labels))
    assert len(counts.axes[0].patches) == K
    weights = runs.curves_and_weights(model, 2)
    assert f"0 to {K - 1}:" in weights.axes[-1].get_title()
    gallery = mistakes.gallery(dataset[K - 2 : K], predictions[:2])
    assert gallery.axes[1].get_title().startswith(f"{K - 1} read as")
    for fig in [
        confusion,
        counts,
        weights,
        gallery,
        plots.weight_grid(model.params[0]),
    ]:
        assert render_figure(fig).webp
    assert render_pad_html(model).count('<th scope="row">') == K


def test_pad_escapes_class_names_and_checks_their_count(mnist):
    model = softmax.train((mnist[1].images[:9], np.arange(9) % 2), classes=2, epochs=1)
    assert '<th scope="row">&lt;b&gt;</th>' in render_pad_html(
        model, class_names=["<b>", "no"]
    )
    with pytest.raises(ValueError, match="one name per class: got 3, for 2"):
        render_pad_html(model, class_names="abc")


@pytest.mark.parametrize("trainer", TRAINERS)
def test_trainer_rejects_out_of_range_labels_and_invalid_classes(trainer, small_mnist):
    X, y = small_mnist[0][::50]
    with pytest.raises(ValueError, match="got 10 .* labels % 10.* classes=11"):
        TRAINERS[trainer]((X, y + 1))
    with pytest.raises(ValueError, match="got 26 .* labels - 1.* classes=27"):
        TRAINERS[trainer]((X, y + 17), classes=26)
    for classes in [1, 2.5, 10**9]:
        with pytest.raises(ValueError, match="classes must be"):
            TRAINERS[trainer]((X, y), classes=classes)


def test_metrics_distinguish_course_label_10_from_eleventh_class():
    with pytest.raises(ValueError, match="labels % 10.* classes=11"):
        metrics.accuracy([0, 1], [10, 1])
    assert metrics.accuracy([0, 1], [10, 1], classes=11) == 0.5
    assert metrics.accuracy([10, 1], [10, 1]) == 1
    assert metrics.confusion_matrix([3, 1], [25, 1]).shape == (26, 26)
    with pytest.raises(ValueError, match="must be integers"):
        metrics.accuracy([0.5], [1])
