"""The history of a training run."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass
class History:
    """The costs, validation results and final status of a training run.

    `cost` has one entry per iteration. `checked_at` lists the iterations after which the
    model was validated, with the results in `valid_loss` and `valid_error`. `best` is the
    iteration whose parameters early stopping restored.

    `status` is "finished", "stopped early" or "diverged" after minibatch descent, and
    "converged" or "not converged" after SciPy, with the reason in `message`. It is
    "learned nothing" if the training error is close to the majority-class baseline.
    """

    cost: list[float] = field(default_factory=list)
    checked_at: list[int] = field(default_factory=list)
    valid_loss: list[float] = field(default_factory=list)
    valid_error: list[float] = field(default_factory=list)
    batches_per_epoch: int = 1
    best: int | None = None
    status: str = "finished"
    message: str = ""

    def record(self, t: int, loss: float, error: float) -> None:
        """Append the validation loss and error after iteration t."""
        self.checked_at.append(t)
        self.valid_loss.append(loss)
        self.valid_error.append(error)

    @property
    def diverged(self) -> bool:
        """Whether the run diverged."""
        return self.status == "diverged"

    @property
    def converged(self) -> bool:
        """Whether the optimiser converged."""
        return self.status == "converged"

    @property
    def epochs(self) -> NDArray:
        """`checked_at`, in units of epochs."""
        return np.array(self.checked_at) / self.batches_per_epoch

    def __repr__(self) -> str:
        reason = f": {self.message}" if self.message else ""
        return f"History({self.status} after {len(self.cost):,} iterations{reason})"
