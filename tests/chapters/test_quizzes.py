"""No heuristic that ignores a quiz's content scores well on it."""

import re
from collections import Counter
from functools import cache

import pytest

from helpers.widgets.quizzes import shuffle_options
from tests.support.chapter import LESSON_NAMES, Chapter

HEURISTICS = {
    "first": lambda options: options[0],
    "second": lambda options: options[1],
    "last": lambda options: options[-1],
    "shortest": lambda options: min(options, key=len),
    "longest": lambda options: max(options, key=len),
    "median length": lambda options: sorted(options, key=len)[len(options) // 2],
}


@cache
def collect_questions(name):
    """Return (options in display order, correct options) for each question."""
    questions = []

    def record_quiz(question, *, right, wrong):
        questions.append((shuffle_options(question, [*right, *wrong]), right))

    for cell in Chapter(name).cells:
        if cell.source.startswith("quiz("):
            exec(cell.source, {"quiz": record_quiz})
    return questions


def compute_score(heuristic, names):
    questions = [question for name in names for question in collect_questions(name)]
    return sum(
        heuristic(options) in correct_options for options, correct_options in questions
    ) / len(questions)


@pytest.mark.parametrize("name", LESSON_NAMES)
def test_no_heuristic_scores_over_half_in_any_chapter(name):
    scores = {
        heuristic: compute_score(HEURISTICS[heuristic], [name])
        for heuristic in HEURISTICS
    }
    assert max(scores.values()) <= 0.5, scores


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_no_heuristic_scores_far_above_chance_overall(heuristic):
    assert compute_score(HEURISTICS[heuristic], LESSON_NAMES) <= 0.42


def test_first_word_does_not_predict_correct_option():
    correct_counts, total_counts = Counter(), Counter()
    for options, correct_options in (
        q for name in LESSON_NAMES for q in collect_questions(name)
    ):
        for option in options:
            word = re.match(r"\W*\w*", option)[0].lower()
            total_counts[word] += 1
            correct_counts[word] += option in correct_options
    assert {
        w: (correct_counts[w], n)
        for w, n in total_counts.items()
        if n >= 3 and correct_counts[w] > 0.6 * n
    } == {}
