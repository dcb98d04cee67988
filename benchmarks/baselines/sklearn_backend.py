"""scikit-learn, in float32, with its finiteness checks off."""

import warnings
from typing import Any

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks import baselines as config

sklearn.set_config(assume_finite=True)
warnings.simplefilter("ignore", ConvergenceWarning)  # the epochs are fixed on purpose


def _create_sgd_classifier(hidden: tuple[int, ...], **options: Any) -> Any:
    return MLPClassifier(
        hidden,
        solver="sgd",
        alpha=0,
        nesterovs_momentum=False,
        random_state=0,
        **options,
    )


def _get_params(model: Any) -> list[Any]:
    return [
        w for pair in zip(model.coefs_, model.intercepts_, strict=True) for w in pair
    ]


def prepare_softmax(train: Any, valid: Any) -> config.TimedRun:
    def run_training() -> Any:
        settings = {
            "batch_size": config.SOFTMAX_BATCH_SIZE,
            "learning_rate_init": config.SOFTMAX_LEARNING_RATE,
        }
        model = _create_sgd_classifier((), momentum=0, shuffle=False, **settings)
        errors = []
        model.partial_fit(
            *train.take(slice(config.SOFTMAX_BATCH_SIZE)), classes=np.arange(10)
        )
        for w in _get_params(model):  # the first call only allocates the arrays
            w[...] = 0
        for _ in range(config.SOFTMAX_EPOCHS):
            errors.append(1 - model.partial_fit(*train).score(*valid))
        return _get_params(model), errors

    return run_training


def prepare_one_vs_all(train: Any, valid: Any) -> config.TimedRun:
    """Use the fastest solver, at the loosest tolerance that reaches the same cost."""
    solver = LogisticRegression(alpha=config.L2_STRENGTH, solver="newton-cg", tol=1e-5)

    def run_training() -> Any:
        with threadpool_limits(1):  # parallel classes are faster than parallel BLAS
            estimators = OneVsRestClassifier(solver, n_jobs=-1).fit(*train).estimators_
        W = np.vstack([estimator.coef_ for estimator in estimators]).T
        b = np.concatenate([estimator.intercept_ for estimator in estimators])
        return [W, b], []

    return run_training


def prepare_network(train: Any, valid: Any) -> config.TimedRun:
    settings = {
        "batch_size": config.BATCH_SIZE,
        "learning_rate_init": config.LEARNING_RATE,
        "max_iter": config.EPOCHS,
    }
    model = _create_sgd_classifier(
        (config.HIDDEN_UNITS,), momentum=config.MOMENTUM, **settings
    )
    return lambda: (_get_params(model.fit(*train)), [])
