"""Mis-scaled pixels are rejected with a correct remedy, and other inputs are accepted."""

import re
from functools import partial

import numpy as np
import pytest

from helpers import augment, checkpoint, logistic, metrics, network, softmax
from helpers.model import Model
from helpers.widgets.pad import render_pad_html

INVALID_SCALINGS = {
    "divided twice": lambda X: X / 255,
    "divided by 16": lambda X: X / 16,
    "inverted": lambda X: 1 - X,
    "0..16": lambda X: 16 * X,
    "-1..1": lambda X: 2 * X - 1,
    "-0.5..0.5": lambda X: X - 0.5,
    "inverted, in -1..1": lambda X: 1 - 2 * X,
    "inverted, in 0..16": lambda X: 16 - 16 * X,
}
TRAINERS = {
    "softmax": partial(softmax.train, epochs=3, batch_size=50),
    "network": partial(network.train, hidden=(32,), epochs=3),
    "logistic": logistic.train,
    "scipy": partial(network.train_scipy, iterations=25),
}


@pytest.fixture(scope="module", params=["mnist", "small_mnist"])
def digits(request):
    return request.getfixturevalue(request.param)[1][:2000]


@pytest.fixture(scope="module")
def model(digits):
    return TRAINERS["network"](digits)


def apply_remedy(error, images):
    return eval(re.search(r"Use (.*?)(\. |$)", str(error.value))[1], {"images": images})


@pytest.mark.parametrize("scaling", INVALID_SCALINGS)
@pytest.mark.parametrize("trainer", TRAINERS)
def test_train_rejects_wrong_scale_and_remedy_restores_pixels(digits, trainer, scaling):
    X = INVALID_SCALINGS[scaling](digits.images)
    with pytest.raises(ValueError, match="train.images") as error:
        TRAINERS[trainer]((X, digits.labels))
    np.testing.assert_allclose(apply_remedy(error, X), digits.images, atol=0.1)


@pytest.mark.parametrize("scaling", INVALID_SCALINGS)
@pytest.mark.parametrize("rows", [0, slice(3), slice(None)])
def test_predict_rejects_wrong_scale_and_remedy_restores_pixels(
    model, digits, scaling, rows
):
    X = INVALID_SCALINGS[scaling](digits.images[rows])
    with pytest.raises(ValueError, match="background 0 and foreground 1") as error:
        model.predict(X)
    np.testing.assert_allclose(apply_remedy(error, X), digits.images[rows], atol=0.1)


def test_train_rejects_inverted_validation_set(digits):
    with pytest.raises(ValueError, match="valid.images appear inverted"):
        softmax.train(digits, (1 - digits.images, digits.labels))


def test_error_suggests_maximum_as_divisor_for_small_integers(model, digits):
    with pytest.raises(ValueError, match="divide raw pixels by 16"):
        model.predict(np.uint8(16 * digits.images.clip(0, 1)))


AUGMENTATIONS = [
    partial(augment.shift, pixels=6),
    partial(augment.scale, amount=0.4),
    partial(augment.blur, sigma=2),
    partial(augment.noise, sigma=0.4),
    partial(augment.brightness_contrast, amount=0.4),
    lambda X, rng: X + rng.normal(0, 0.5, X.shape),
    lambda X, rng: X > 0.5,
    lambda X, rng: X / 4,
    lambda X, rng: 0 * X,
]


@pytest.mark.parametrize("augmentation", AUGMENTATIONS)
def test_predict_accepts_augmented_images_batched_and_singly(
    model, digits, augmentation
):
    X = augmentation(digits.images[:300], np.random.default_rng(0))
    expected = Model(model.params, "relu").predict(X)
    assert np.array_equal(model.predict(X), expected)
    agreement = np.mean([model.predict(x) for x in X] == expected)
    assert agreement > 0.99  # rounding depends on the batch size


def fit_pca(X, k):
    mean = X.mean(0)
    components = np.linalg.svd(X - mean, False).Vh[:k]
    return lambda A: (A - mean) @ components.T


CENTRING_TRANSFORMS = {
    "standardised": lambda X: lambda A: (A - X.mean()) / X.std(),
    "standardised per pixel": lambda X: (
        lambda A: (A - X.mean(0)) / np.where(X.std(0) > 1e-3, X.std(0), 1)
    ),
    "mean subtracted": lambda X: lambda A: A - X.mean(0),
    "50 components": lambda X: fit_pca(X, 50),
    "100 components": lambda X: fit_pca(X, 100),
}


@pytest.fixture(scope="module", params=CENTRING_TRANSFORMS)
def transform(request, mnist):
    return CENTRING_TRANSFORMS[request.param](mnist[0].images[:4000])


@pytest.mark.parametrize("trainer", ["softmax", "network"])
@pytest.mark.slow
def test_model_trained_on_centred_features_rejects_uncentred_pixels(
    mnist, trainer, transform
):
    train, valid = mnist[0][:4000], mnist[1][:300]
    model = TRAINERS[trainer]((transform(train.images), train.labels))
    predictions = [model.predict(x) for x in transform(valid.images)]
    assert metrics.error_rate(predictions, valid.labels) < 0.16
    if model.sizes[0] == 784:
        for use_model in [
            lambda: model.predict(valid.images[0]),
            lambda: render_pad_html(model),
        ]:
            with pytest.raises(ValueError, match="as for the training images"):
                use_model()


def test_two_dimensional_inputs_are_accepted_at_any_scale():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    model = network.train(
        (X, X[:, 0] * X[:, 1] > 0), classes=2, hidden=(16,), epochs=100
    )
    assert model.predict([[5, 5], [0.5, -0.5], [-9, -9]]).tolist() == [1, 0, 1]


@pytest.mark.parametrize("is_centred", [False, True])
def test_polynomial_features_are_accepted_near_origin_and_out_of_range(is_centred):
    def compute_monomials(P):
        return np.column_stack(
            [P[:, 0] ** i * P[:, 1] ** j for i in range(6) for j in range(6)][1:]
        )

    points = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    mean = is_centred * compute_monomials(points).mean(axis=0)
    model = logistic.train(
        (compute_monomials(points) - mean, points[:, 0] > 0), classes=2
    )
    for point in [0.01, 0.01], [1.2, 1.2], [1.4, 1.4]:
        assert model.predict(compute_monomials(np.array([point])) - mean).shape == (1,)


def test_standardised_20x20_model_rejects_uncentred_pixels(small_mnist):
    X, y = small_mnist[1][:2000]
    model = TRAINERS["softmax"](((X - X.mean()) / X.std(), y))
    with pytest.raises(ValueError, match="appear to be uncentred pixels"):
        model.predict(X[0])


def test_checkpoint_preserves_input_statistics(model, digits, tmp_path):
    checkpoint.save(model, tmp_path / "model.npz")
    loaded_model = checkpoint.load(tmp_path / "model.npz")
    assert loaded_model.scale == model.scale
    with pytest.raises(ValueError, match="inverted"):
        loaded_model.predict(1 - digits.images)


def test_model_without_statistics_accepts_inverted_images(digits):
    params = [np.ones((digits.images.shape[1], 10)), np.arange(10.0)]
    assert set(Model(params).predict(1 - digits.images)) == {9}
