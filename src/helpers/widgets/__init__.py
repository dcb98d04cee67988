"""Notebook outputs: figures, tables, sliders, quizzes, the drawing pad and photo upload."""

from helpers.widgets.pad import pad
from helpers.widgets.quizzes import quiz
from helpers.widgets.rendering import show
from helpers.widgets.sliders import explore
from helpers.widgets.tables import table
from helpers.widgets.upload import upload

__all__ = ["explore", "pad", "quiz", "show", "table", "upload"]
