"""Appendix C: the published results that it reproduces, and the one that it explains."""

import numpy as np
import pytest

from helpers import metrics, softmax
from tests.support.chapter import Chapter


@pytest.fixture(scope="module")
def chapter():
    return Chapter("C-results").run_definitions().run("data")


def compute_table_columns(chapter, *cells):
    """Run `cells`, and return the published and computed columns of the last table."""
    lines = chapter.run(*cells).get_output(cells[-1]).splitlines()[1:]
    return zip(*(line.split(" | ")[1:] for line in lines), strict=True)


@pytest.mark.slow
def test_tutorial_results_are_reproduced_at_epochs_73_and_74(chapter):
    published, computed = compute_table_columns(chapter, "tutorial", "tutorial-rows")
    assert computed == published
    model = softmax.train(chapter["their_train"], epochs=74, shuffle=False)
    error = metrics.error(model, chapter["their_valid"])
    assert f"{error:.6%}" == "7.479167%" and round((0.075 - error) * 9600) == 2


@pytest.mark.slow
def test_course_results_are_reproduced_or_slightly_exceeded(chapter):
    published, computed = compute_table_columns(chapter, "course", "course-rows")
    assert computed[:5] == published[:5]
    one_vs_all_accuracy, network_accuracy = (
        float(percentage[:-1]) for percentage in computed[5:]
    )
    assert 94.96 < one_vs_all_accuracy < 96 and 95.3 < network_accuracy < 98


@pytest.mark.slow
def test_only_subsets_of_splits_reach_published_low_error(chapter):
    error_masks = chapter.run("classic")["wrong"]
    split_errors = [mask.mean() for mask in error_masks.values()]
    assert split_errors == pytest.approx([0.0747, 0.0727, 0.0766], abs=5e-5)
    assert min(chapter["classic"].history.valid_error) > 0.07

    train_errors, valid_errors, test_errors = map(
        chapter["batch_errors"], error_masks.values()
    )
    assert max(train_errors.min(), valid_errors.min(), test_errors.min()) < 0.053
    assert test_errors.min() < 0.02 and test_errors.max() > 0.11
    assert test_errors[:8].min() > 0.0766 > np.sort(test_errors[8:])[-2]
    assert 0.053 <= train_errors[9] <= 0.055
    assert 0.053 <= error_masks["test"][5000:].mean() <= 0.055
