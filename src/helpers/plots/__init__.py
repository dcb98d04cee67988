"""Functions that return a matplotlib Figure in the book's style.

Figures that several chapters use are exported here. Each topic has its own module, as
in ``from helpers.plots import gates``.
"""

from helpers.data.digits import mosaic
from helpers.plots.colours import COLOURS
from helpers.plots.images import digit_grid, picture, weight_grid
from helpers.plots.style import STYLE, figure, halves
from helpers.plots.training import training_curves

__all__ = [
    "COLOURS",
    "STYLE",
    "digit_grid",
    "figure",
    "halves",
    "mosaic",
    "picture",
    "training_curves",
    "weight_grid",
]
