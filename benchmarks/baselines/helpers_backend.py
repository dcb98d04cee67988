"""This package, through its public functions, argument checks included."""

from typing import Any

from benchmarks import baselines as config


def prepare_softmax(
    train: Any, valid: Any, epochs: int = config.SOFTMAX_EPOCHS, mode: str = "NUMPY"
) -> config.TimedRun:
    from helpers.softmax import train as fit

    def run_training() -> Any:
        model = fit(
            train,
            valid,
            epochs=epochs,
            batch_size=config.SOFTMAX_BATCH_SIZE,
            learning_rate=config.SOFTMAX_LEARNING_RATE,
            shuffle=False,
            mode=mode,
        )
        return model.params, model.history.valid_error

    return run_training


def prepare_one_vs_all(train: Any, valid: Any) -> config.TimedRun:
    from helpers.logistic import train as fit

    return lambda: (fit(train, lam=config.L2_STRENGTH).params, [])


def prepare_network(train: Any, valid: Any) -> config.TimedRun:
    from helpers.network import train as fit

    def run_training() -> Any:
        model = fit(
            train,
            hidden=(config.HIDDEN_UNITS,),
            epochs=config.EPOCHS,
            batch_size=config.BATCH_SIZE,
            learning_rate=config.LEARNING_RATE,
            momentum=config.MOMENTUM,
            decay=False,
            shift=0,
        )
        return model.params, []

    return run_training


def prepare_convnet(train: Any, valid: Any) -> config.TimedRun:
    from helpers.convnet import train as fit

    return lambda: (fit(train, epochs=config.CONV_EPOCHS, distort=0).params, [])


def train_to_one_percent(train: Any, test: Any) -> float:
    """Return the test error of a fast recipe that validates below 1% on five seeds."""
    from helpers import convnet, metrics

    model = convnet.train(train, epochs=3, learning_rate=0.008, distort=0.5)
    return metrics.error(model, test)
