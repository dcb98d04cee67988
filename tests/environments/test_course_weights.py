"""The trained network of Andrew Ng's course. COURSE_WEIGHTS is the path of ex3weights.mat."""

import os

import pytest
from scipy.io import loadmat

from helpers import metrics, network
from helpers.model import Model
from tests.support.chapter import Chapter


@pytest.fixture(scope="module")
def model():
    return network.read_course_weights(os.environ["COURSE_WEIGHTS"])


@pytest.mark.parametrize(("lam", "J"), [(0, 0.287629), (1, 0.383770), (3, 0.576051)])
def test_cost_matches_published_value(model, small_mnist, lam, J):
    assert network.cost(model.params, *small_mnist[0], lam)[0] == pytest.approx(
        J, abs=5e-7
    )


def test_accuracy_matches_published_value(model, small_mnist):
    assert 1 - metrics.error(model, small_mnist[0]) == pytest.approx(0.9752)
    assert 1 - metrics.error(model, small_mnist[2]) == pytest.approx(0.9339)


def test_appendix_c_reproduces_published_values(small_mnist):
    rows = Chapter("C-results").run_definitions()["course_rows"](
        os.environ["COURSE_WEIGHTS"], small_mnist[0]
    )
    accuracy, *costs = rows
    assert accuracy[1:] == ("about 97.5%", "97.52%") and len(costs) == 3
    assert all(actual == expected for _, expected, actual in costs)


@pytest.fixture(scope="module")
def appendix():
    return Chapter("B-theano").run_definitions().run("his-data")


@pytest.fixture(scope="module")
def Thetas():
    variables = loadmat(os.environ["COURSE_WEIGHTS"])
    return variables["Theta1"], variables["Theta2"]


@pytest.mark.parametrize(("lam", "J"), [(0, 0.287629), (1, 0.383770), (3, 0.576051)])
def test_appendix_b_reproduces_published_values_in_course_layout(
    appendix, Thetas, lam, J
):
    X, y = appendix["his_X"], appendix["his_y"]
    cost, _ = appendix["nnCostFunction"](
        appendix["to_vector"](*Thetas), 400, 25, 10, X, y, lam
    )
    assert cost == pytest.approx(J, abs=5e-7)
    assert (appendix["predict"](*Thetas, X) == y).sum() == 4876


def test_appendix_b_conversion_needs_more_than_a_transpose(
    appendix, Thetas, small_mnist
):
    def compute_accuracy(conversion):
        converted_model = Model(appendix[conversion](*Thetas), output="sigmoid")
        return 1 - metrics.error(converted_model, small_mnist[0])

    assert compute_accuracy("convert") == pytest.approx(0.9752)
    assert compute_accuracy("split") < 0.15
