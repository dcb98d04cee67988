"""The book's Theano on Theano 1.0.5 itself, set up by appendix B's own commands."""

import json
import re
import shlex
import sys

import numpy as np
import pytest

from tests.support.chapter import Chapter
from tests.support.environments import create_environment, run_command, run_pip
from tests.support.porting import (
    CLASSIC_SCRIPT,
    PUBLISHED_OUTPUT,
    get_replacements,
    port_script,
)
from tools import ROOT

APPENDIX = Chapter("B-theano").text
THEANO_SCRIPT, THEANO_IMPORTS = re.findall(
    r"```python\n(import theano.*?)```", APPENDIX, re.S
)
PRINT_RESULT = (
    "\nimport json\nprint(json.dumps([theano.__name__, theano.__version__, result]))"
)

TRAINING_CODE = """
result = {
    "costs": history.cost,
    "errors": [float(measure_trained(*digits)[1]) for digits in (train, valid, test)],
    "weights": trained[0].tolist(),
}
"""
LOSSES_CODE = """
import numpy as np
rng = np.random.default_rng(0)
z, Y = 2 * rng.normal(size=(6, 4)), np.eye(4)[[0, 1, 2, 3, 1, 0]]
p = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
output, result = T.dmatrix(), []
for loss, values, target, *sigma in [
    (categorical_crossentropy, p, Y.argmax(axis=1)), (binary_crossentropy, p, Y),
    (mean_squared_error, z, Y), (mean_absolute_error, z, Y),
    (smooth_l1, z, Y), (smooth_l1, z, Y, 3.0),
    (hinge, z, 2 * Y - 1), (squared_hinge, z, 2 * Y - 1),
]:
    J = loss(output, T.as_tensor_variable(target), *sigma)
    value, gradient = theano.function([output], [J, T.grad(J, output)], mode=MODE)(values)
    result.append([float(value), *gradient.ravel()])
"""
EXPRESSION_CODE = """
import numpy as np
rng = np.random.default_rng(0)
a, b = rng.normal(size=(2, 3, 3))
b[0] = a[0]
numbers = dict(A=a, B=b, p=rng.dirichlet([1, 1, 1], 3), y=np.array([2, 0, 1]), Y=np.eye(3))
symbols = {name: theano.shared(value) for name, value in numbers.items()}
def evaluate(expression, names):
    value = eval(expression, dict(names, T=T, np=np))
    return np.ravel(theano.function([], value, mode=MODE)() if names is symbols else value)
"""


(PYTENSOR_IMPORTS,) = Chapter("03-softmax").get_tagged_sources("theano-import")


def create_runner(python, directory, expected_version, env=None):
    def run_cells(*cells):
        """Return the value of `result` after these cells."""
        script = "\n\n".join(cells) + PRINT_RESULT
        output = run_command(python, "-", input=script, cwd=directory, env=env).stdout
        name, version, result = json.loads(output.splitlines()[-1])
        assert f"{name} {version}".startswith(expected_version)
        return result

    return run_cells


@pytest.fixture(scope="module")
def run_on_theano(tmp_path_factory):
    (version,) = re.findall(r"^python(\S+) -m venv", APPENDIX, re.M)
    python = create_environment("theano", version)
    for arguments in re.findall(r"^pip (install .*)", APPENDIX, re.M):
        run_pip(python, *shlex.split(arguments), cwd=ROOT)
    directory = tmp_path_factory.mktemp("theano")
    (flags,) = re.findall(r"^export THEANO_FLAGS=(.*)", APPENDIX, re.M)
    env = {"THEANO_FLAGS": f"{flags},base_compiledir={directory}"}
    return create_runner(python, directory, "theano 1.0.5", env)


@pytest.fixture
def run_on_pytensor(tmp_path):
    return create_runner(sys.executable, tmp_path, "pytensor")


def test_chapter_3_training_matches_with_only_the_imports_replaced(
    run_on_theano, run_on_pytensor
):
    cells = Chapter("03-softmax").get_tagged_sources("theano", "theano-import")
    actual = run_on_pytensor(*cells, TRAINING_CODE)
    expected = run_on_theano(
        *(THEANO_IMPORTS if c == PYTENSOR_IMPORTS else c for c in cells), TRAINING_CODE
    )
    assert len(expected["costs"]) == 8300
    np.testing.assert_allclose(expected["costs"], actual["costs"], rtol=1e-4)
    np.testing.assert_allclose(expected["weights"], actual["weights"], atol=1e-4)
    assert (
        expected["errors"][1:]
        == actual["errors"][1:]
        == pytest.approx([0.0727, 0.0766])
    )
    # float32 rounding may change the prediction for one of the 50,000 training images.
    assert expected["errors"][0] == pytest.approx(actual["errors"][0], abs=1.5 / 50_000)


def test_chapter_2_losses_have_the_same_values_and_gradients(
    run_on_theano, run_on_pytensor
):
    cells = Chapter("02-losses").cells
    loss_sources = [
        c.source for c in cells if c.metadata.get("source", "").startswith("losses.")
    ]
    expected = run_on_theano(THEANO_IMPORTS, *loss_sources, LOSSES_CODE)
    np.testing.assert_allclose(
        expected,
        run_on_pytensor(PYTENSOR_IMPORTS, *loss_sources, LOSSES_CODE),
        rtol=1e-10,
    )


def test_appendix_program_agrees_in_theano_pytensor_and_numpy(
    run_on_theano, run_on_pytensor
):
    data_cell, pytensor_cell, numpy_cell = map(
        Chapter("B-theano").get_source, ["data", "pytensor", "numpy"]
    )
    expected = run_on_theano(data_cell, THEANO_SCRIPT, "result = costs")
    actual = run_on_pytensor(
        data_cell, pytensor_cell, numpy_cell, "result = [*costs, J]"
    )
    np.testing.assert_allclose(actual, [*expected, expected[-1]], rtol=1e-10)


def test_classic_script_needs_only_steps_3_and_4_on_theano(run_on_theano):
    capture_code = "import io, sys; sys.stdout = captured = io.StringIO()"
    restore_code = (
        "sys.stdout, result = sys.__stdout__, captured.getvalue().splitlines()"
    )
    lines = run_on_theano(
        capture_code, port_script(CLASSIC_SCRIPT, steps=(3, 4)), restore_code
    )
    assert lines == ["running on cpu in float64", "first cost 2.303", *PUBLISHED_OUTPUT]


def test_appendix_tables_pair_equal_expressions(run_on_theano, run_on_pytensor):
    def generate_code(expressions, names):
        return f"result = np.hstack([evaluate(e, {names}) for e in {expressions}]).tolist()"

    translation_rows = re.findall(
        r"^\| [\w' ]+ \| `(.+?)` \| `(.+?)` \|", APPENDIX, re.M
    )
    *renaming_rows, device = get_replacements(2)
    tables = APPENDIX.split("**Step 3.")[0]
    assert len([*translation_rows, *renaming_rows, device]) == tables.count("` |\n")
    assert run_on_theano(THEANO_IMPORTS, f"result = {device[0]} == {device[1]}")
    numpy_column, symbolic_column = zip(*translation_rows, strict=True)
    theano_column, pytensor_column = zip(*renaming_rows, strict=True)
    expected = run_on_theano(
        THEANO_IMPORTS,
        EXPRESSION_CODE,
        generate_code(symbolic_column + theano_column, "symbols"),
    )
    actual = run_on_pytensor(
        PYTENSOR_IMPORTS,
        EXPRESSION_CODE,
        generate_code(symbolic_column + pytensor_column, "symbols"),
    )
    numpy_values = run_on_pytensor(
        PYTENSOR_IMPORTS, EXPRESSION_CODE, generate_code(numpy_column, "numbers")
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-10)
    np.testing.assert_allclose(expected[: len(numpy_values)], numpy_values, rtol=1e-10)


def test_chapter_3_program_gives_the_same_test_error(run_on_theano):
    program = re.search(r"```python\n(.*?)```", Chapter("03-softmax").text, re.S)[1]
    assert PYTENSOR_IMPORTS in program
    program = program.replace(PYTENSOR_IMPORTS, THEANO_IMPORTS)
    error = run_on_theano(program, "result = float(error(test.images, test.labels))")
    assert error == pytest.approx(0.0766)
