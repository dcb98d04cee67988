"""Chapter 12: its printed autodiff engine, its figures, its claims and its checkers."""

import ast
import inspect

import numpy as np
import pytest

from helpers import autodiff, metrics, optimize
from helpers.autodiff import Node, grad, unbroadcast
from helpers.backprop import forward
from helpers.exercises import check
from helpers.gradcheck import numerical_gradient
from helpers.initialise import initial_params
from helpers.plots import backward_walk
from helpers.units import sigmoid, softmax, softplus
from tests.support.claims import UnrenderedChapter
from tools.notebooks import sources

CHAPTER_NAME = "12-autodiff"


@pytest.fixture(scope="module")
def chapter():
    return (
        UnrenderedChapter(CHAPTER_NAME).run_definitions().run("example", "objectives")
    )


def get_annotations(fig):
    return [text.get_text() for text in fig.axes[0].texts]


def test_chapter_prints_whole_module_in_100_lines(chapter):
    _, *body = ast.parse(inspect.getsource(autodiff)).body
    definitions = [n for n in body if not isinstance(n, ast.Import | ast.ImportFrom)]
    module_source = "\n".join(
        sources.get_definition(f"autodiff.{node.name}") for node in definitions
    )
    printed_source = "\n".join(sources.get_source_cells(chapter.text))
    lines = sorted(filter(None, printed_source.splitlines()))
    assert lines == sorted(filter(None, module_source.splitlines()))
    assert 90 <= len(lines) <= 100
    assert chapter["Node"] is not Node and "helpers.autodiff" not in chapter.text


def test_backward_pass_steps_match_prose(chapter):
    z, order = chapter["z"], chapter["walk_back"](chapter["J"])
    steps = backward_walk.list_backward_steps(order)
    assert len(steps) + 1 == len(chapter.run("walk").sliders["walk"]["step"])
    contributions = [
        (i, c.contribution) for i, c in enumerate(steps, 1) if c.parent is z
    ]
    assert contributions == [(2, -1), (5, pytest.approx(sigmoid(z.value)))]
    assert [steps[-1].grads[n] for n in order] == chapter["grad"](order[0], order)
    assert {"1.313", "−0.731", "−0.366"} <= {*get_annotations(chapter["walk"](9))}
    assert "−1 + 0.269 = −0.731" in chapter["walk"](5).get_label()
    partial_sum_steps = [
        i for i in range(10) if "−1 so far" in get_annotations(chapter["walk"](i))
    ]
    assert partial_sum_steps == [2, 3, 4]
    for cell in ["mended", "forward-mode"]:
        assert chapter.run(cell).get_output(cell) == "dJ/dw = -0.366, dJ/db = -0.731\n"


def test_assignment_corrupts_only_gradients_with_two_paths(chapter):
    J, v, w, assign_gradient = (chapter[name] for name in ["J", "v", "w", "first_try"])
    steps = backward_walk.list_backward_steps(chapter["walk_back"](J), add=False)
    plotted_grads = steps[-1].grads
    assert all(
        assign_gradient(J, node) == plotted_grads[node] for node in plotted_grads
    )
    incorrect_names = {
        n for n in "xwbuzESvJ" if [plotted_grads[chapter[n]]] != grad(J, [chapter[n]])
    }
    assert incorrect_names == {*"zubxw"}
    assert [assign_gradient(v, w)] == grad(v, [w]) and assign_gradient(J, w) > 0
    assert "the −1 that z held is lost" in chapter["walk"](5, "assign").get_label()
    x = Node(5)
    assert assign_gradient(x * x + 3, x) == 5


def test_figures_reflect_edit_to_example():
    chapter = UnrenderedChapter(CHAPTER_NAME).run_definitions().run("example", "graph")
    chapter.execute(chapter.get_source("example").replace("Node(3)", "Node(5)"))
    assert "−1 + 0.5 = −0.5" in chapter["walk"](5).get_label()
    with pytest.raises(ValueError, match="from 0 to 9"):
        chapter["walk"](10)
    chapter.execute(chapter.get_source("example").replace("u + b", "2 * u + b"))
    with pytest.raises(ValueError, match="boxes has no entry"):
        chapter["walk"](9)


def test_broadcast_figure_sums_rows():
    fig = backward_walk.broadcast(np.arange(2), np.array([[10, 20], [30, 50]]))
    assert {"40", "70"} <= {*get_annotations(fig)}


@pytest.mark.parametrize("seed", range(3))
def test_autodiff_gradients_match_backpropagation(chapter, seed):
    start_params = initial_params((400, 25, 10), seed=seed)
    autodiff_grads, analytic_grads = (
        chapter[f](start_params)[1] for f in ["automatic", "by_hand"]
    )
    difference = optimize.unroll(autodiff_grads) - optimize.unroll(analytic_grads)
    assert np.abs(difference).max() < 1e-13


def test_gradients_reflect_suggested_edits():
    chapter = UnrenderedChapter(CHAPTER_NAME).run_definitions()
    chapter.execute(chapter.get_source("objectives").replace('"sigmoid"', '"tanh"'))

    def compute_gradient_difference():
        autodiff_grads, analytic_grads = (
            chapter[f](chapter["start"])[1] for f in ["automatic", "by_hand"]
        )
        return autodiff_grads[0] - analytic_grads[0]

    assert np.abs(compute_gradient_difference()).max() < 1e-13
    chapter.execute(chapter.get_source("network").replace("**2", "**4"))
    W = chapter["start"][0]
    expected = (2 * W**3 - W) / len(chapter["X"])
    assert np.abs(compute_gradient_difference() - expected).max() < 1e-13


@pytest.mark.slow
def test_autodiff_and_backpropagation_train_equivalent_networks(chapter):
    start_params, valid = chapter["start"], chapter["valid"]
    objectives = [chapter["automatic"], chapter["by_hand"]]
    runs = [optimize.minimize(f, start_params, "CG", iterations=50) for f in objectives]
    costs = [history.cost for _, history in runs]
    assert costs[0][:10] == pytest.approx(costs[1][:10], rel=1e-6)
    predictions = [
        forward(params, valid.images)[1].argmax(axis=1) for params, _ in runs
    ]
    errors = [metrics.error_rate(predicted, valid.labels) for predicted in predictions]
    assert max(errors) < 0.1 and abs(errors[0] - errors[1]) < 0.015


def test_composed_loss_overflows_but_fused_and_theano_losses_do_not(chapter):
    chapter.run("overflow", "mean-loss", "gradient-check", "theano")
    assert chapter.get_output("overflow") == "Node(inf) nan\n"
    assert chapter.get_output("mean-loss") == "Node(0.0) [[0. 0.]]\n"
    assert "agree" in chapter.get_output("gradient-check")
    assert chapter["both"](1000) == [0, 0]


def test_gradient_check_detects_missing_upstream_gradient():
    chapter = UnrenderedChapter(CHAPTER_NAME).run_definitions()
    logits = [np.eye(2, 3)]
    assert chapter["gradcheck"].check(chapter["tripled"], logits).ok
    chapter.execute(chapter.get_source("mean-loss").replace("g * delta", "delta"))
    assert not chapter["gradcheck"].check(chapter["tripled"], logits).ok


def test_square_root_derivative_is_correct_unless_loop_is_skipped(chapter):
    graph_sizes = set()
    for a, derivative in [(4, 0.25), (10_000, 0.005), (0.01, 5), (1, 1)]:
        root_node = chapter["root"](input_node := Node(a))
        assert grad(root_node, [input_node]) == [pytest.approx(derivative)]
        graph_sizes.add(len(autodiff.walk_back(root_node)))
    assert len(graph_sizes) == 4
    with pytest.raises(ValueError, match="positive"):
        chapter["root"](Node(-2))


def test_written_exercise_gradients_match_solution():
    x, y = Node(3), Node(2)
    s = x + y
    t = s * x
    J = t * s
    assert J.value == 75 and grad(J, [t, s, x, y]) == [5, 30, 55, 30]
    assert sum(len(node.links) for node in autodiff.walk_back(J)) == 6


def test_printed_operations_match_finite_differences():
    chapter = UnrenderedChapter(CHAPTER_NAME).run_definitions()
    for code in chapter.get_solutions():
        exec(code, chapter)
    a, g = np.random.default_rng(0).normal(size=(2, 3, 4))
    for operation in [
        chapter["my_softplus"],
        chapter["my_softmax"],
        lambda A: chapter["my_pick"](A, np.array([2, 0, 2])),
    ]:
        numerical_vjp = numerical_gradient(
            lambda a, f=operation: (f(a)[0] * g).sum(), a
        )
        assert operation(a)[1](g) == pytest.approx(numerical_vjp, abs=1e-8)
    x = Node(a)
    assert grad(chapter["softplus_node"](x).sum(), [x])[0] == pytest.approx(sigmoid(a))


def make_softplus_operation(backward):
    return lambda a: (softplus(a), lambda g: backward(a, g))


def make_indexing_operation(backward):
    return lambda A, rows: (A[rows], lambda g: backward(A, rows, g))


def make_softmax_operation(backward):
    return lambda Z: (softmax(Z), lambda g: backward(softmax(Z), g))


def scatter_add(dA, rows, g):
    np.add.at(dA, rows, g)
    return dA


def scatter_with_fancy_indexing(A, rows, g):
    dA = np.zeros(A.shape)
    dA[rows] += g
    return dA


def index_with_shared_buffer(A, rows):
    dA = np.zeros(A.shape)
    return A[rows], lambda g: scatter_add(dA, rows, g)


def compute_unstable_softmax(Z):
    P = np.exp(Z) / np.exp(Z).sum(axis=1, keepdims=True)
    return P, lambda g: P * (g - (g * P).sum(axis=1, keepdims=True))


INCORRECT_ANSWERS = {
    "softplus_operation": [
        ("overflow", lambda a: (np.log(np.exp(a) + 1), lambda g: g * sigmoid(a))),
        (
            "overflow",
            make_softplus_operation(lambda a, g: g * np.exp(a) / (np.exp(a) + 1)),
        ),
        ("way forward", lambda a: (sigmoid(a), lambda g: g * sigmoid(a))),
        ("without the gradient", make_softplus_operation(lambda a, g: sigmoid(a))),
        ("wrong place", make_softplus_operation(lambda a, g: g * sigmoid(softplus(a)))),
        ("wrong place", make_softplus_operation(lambda a, g: sigmoid(g))),
        (
            "half of the chain",
            make_softplus_operation(lambda a, g: g / (np.exp(a) + 1)),
        ),
        (
            "sigmoid's",
            make_softplus_operation(lambda a, g: g * sigmoid(a) * (1 - sigmoid(a))),
        ),
    ],
    "pick_operation": [
        ("way forward", lambda A, rows: (A[np.sort(rows)], lambda g: g)),
        ("assigning", make_indexing_operation(scatter_with_fancy_indexing)),
        ("as it came", make_indexing_operation(lambda A, rows, g: g)),
        ("picking again", make_indexing_operation(lambda A, rows, g: g[rows])),
        (
            "starts from A",
            make_indexing_operation(lambda A, rows, g: scatter_add(A.copy(), rows, g)),
        ),
        ("between calls", index_with_shared_buffer),
    ],
    "softmax_operation": [
        ("overflow", compute_unstable_softmax),
        ("way forward", lambda Z: (sigmoid(Z), lambda g: g)),
        ("one path", make_softmax_operation(lambda P, g: g * P * (1 - P))),
        ("wrong entries", make_softmax_operation(lambda P, g: P * (g - (g * P).sum()))),
        (
            "wrong entries",
            make_softmax_operation(lambda P, g: P * (g - (g * P).sum(axis=0))),
        ),
        (
            "wrong entries",
            make_softmax_operation(lambda P, g: P * (g - (g * P).sum(axis=1))),
        ),
    ],
    "unbroadcast": [
        ("a mean", lambda g, shape: g if g.shape == shape else g.mean(axis=0)),
        ("one copy", lambda g, shape: g if g.shape == shape else g[0]),
        ("wrong shape", lambda g, shape: unbroadcast(g, shape).squeeze()),
        ("stretched", lambda g, shape: g.sum(tuple(range(g.ndim - len(shape))))),
        ("added", lambda g, shape: unbroadcast(g, shape) if shape else g.sum(0)),
        ("from the left", lambda g, shape: g.sum(tuple(range(len(shape), g.ndim)))),
    ],
}


@pytest.mark.parametrize(
    ("exercise", "expected_text", "answer"),
    [
        (name, *mistake)
        for name in INCORRECT_ANSWERS
        for mistake in INCORRECT_ANSWERS[name]
    ],
)
def test_checker_diagnoses_mistake(exercise, expected_text, answer):
    assert expected_text in (check(exercise, answer).mistake or "")


@pytest.mark.parametrize(
    ("answer", "expected_text"),
    [
        (softplus, "expected a pair"),
        (lambda a: Node(softplus(a)), "expected a pair"),
        (lambda a: (softplus(a), sigmoid(a)), "expected a pair"),
        (make_softplus_operation(lambda a, g: None), "`back` must return an array"),
    ],
)
def test_checker_explains_malformed_answer(answer, expected_text):
    assert expected_text in check("softplus_operation", answer).message
