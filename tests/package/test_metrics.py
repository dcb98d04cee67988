"""Error rate, confusion matrix, worst mistakes and confidence intervals."""

import numpy as np
import pytest
from scipy.stats import binomtest

from helpers import metrics
from helpers.data import Digits
from helpers.model import Model


def test_column_labels_do_not_broadcast():
    assert metrics.error_rate([1, 2, 3, 4], np.array([[1], [2], [3], [0]])) == 0.25
    with pytest.raises(ValueError, match="labels must have length 2 .* got 1"):
        metrics.accuracy([1, 2], [1])


def test_confusion_matrix_rows_are_true_labels():
    counts = metrics.confusion_matrix(np.uint8([9, 9, 4]), np.uint8([4, 4, 4]))
    assert (counts[4, 9], counts[4, 4], counts.sum()) == (2, 1, 3)


def test_worst_mistakes_are_sorted_by_descending_margin():
    model = Model([np.eye(10), np.zeros(10)])
    digits = Digits(np.eye(10)[:3] * [[0.2], [1], [0.9]], np.array([5, 1, 5]))
    assert metrics.worst_mistakes(model, digits).tolist() == [2, 0]


@pytest.mark.parametrize(("error_count", "m"), [(0, 10), (105, 10_000), (7, 7)])
def test_confidence_interval_matches_scipy_wilson(error_count, m):
    expected = binomtest(error_count, m).proportion_ci(method="wilson")
    assert metrics.confidence_interval(error_count / m, m) == pytest.approx(
        expected, abs=1e-4
    )
