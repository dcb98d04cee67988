"""One module per implementation, and the hyperparameters that they share.

`prepare_<task>(train, valid)` does the untimed set-up and returns the function to time.
That function returns [W1, b1, ...], and the validation errors if the task computes them.
"""

from collections.abc import Callable
from typing import Any

TimedRun = Callable[[], tuple[list[Any], list[float]]]

# The classic run: unshuffled, zero weights, validation once an epoch.
SOFTMAX_EPOCHS, SOFTMAX_BATCH_SIZE, SOFTMAX_LEARNING_RATE = 100, 600, 0.13
# One-vs-all on the 20x20 set, to within 1e-5 of the minimum cost.
L2_STRENGTH = 0.1
# ReLU, softmax, He weights, shuffled batches, momentum, a fixed rate.
HIDDEN_UNITS, EPOCHS, BATCH_SIZE, LEARNING_RATE, MOMENTUM = 256, 10, 128, 0.05, 0.9
# `convnet.train`'s layers and steps, without its distortions: AdamW with linear decay.
CONV_EPOCHS, CONV_LEARNING_RATE, CONV_WEIGHT_DECAY = 2, 0.004, 0.1
