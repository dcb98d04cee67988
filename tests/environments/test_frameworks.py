"""Appendix F's printed code, run on PyTorch and on JAX, and compared with the package."""

import pickle
import re

import numpy as np
import pytest

from tests.support.chapter import Chapter
from tests.support.environments import create_environment, run_command
from tools import ROOT

APPENDIX = Chapter("F-frameworks")
CODE_BLOCK = re.compile(
    r"^```(?:python|\{code-cell\}.*)\n(?::.*\n)*\n?((?s:.*?))^```$", re.M
)
FRAMEWORK_HEADERS = ["# The book", "# PyTorch", "# JAX"]
MEASUREMENT_CODE = """
results = {"error": metrics.error(model, valid)}
for name, scores, start in [("dense", dense_scores, dense), ("conv", conv_scores, conv)]:
    trained_params = fit(scores, start, train[:384])  # so that no bias is zero
    initial, trained = (cost_and_gradients(scores, p, X, y) for p in [start, trained_params])
    arrays = [initial[0], *initial[1], trained[0], *trained[1]]
    results[name] = [np.asarray(a) for a in arrays]
"""
CLAIM_ASSERTIONS = {  # the statements that the prose makes about each framework
    "# PyTorch": """
assert np.mean(read.numpy() == model.predict(valid.images)) > 0.9995
try:
    torch.ones(1, 1) @ torch.tensor(np.ones((1, 1)))
except RuntimeError:
    pass
else:
    raise AssertionError("expected RuntimeError from float32 @ float64")
p = torch.tensor(1.0, requires_grad=True)
for _ in range(2):
    (3 * p).backward()
assert p.grad == 6
torch.optim.SGD([p], lr=0.1, weight_decay=2).step()
assert np.isclose(p.item(), 1 - 0.1 * (6 + 2))
""",
    "# JAX": """
import jax.test_util
assert jax.numpy.asarray(np.ones(1)).dtype == np.float32
assert jax.grad(lambda z: jax.numpy.maximum(z, 0))(0.0) == 0.5
""",
}
MODULE_PATTERNS = {"# PyTorch": "torch|nn", "# JAX": "jax|optax"}


def extract_program(header):
    """Join the page's code blocks, omitting those with another framework's header."""
    blocks = CODE_BLOCK.findall(APPENDIX.text)
    other_headers = tuple(h for h in FRAMEWORK_HEADERS if h != header)
    return "\n".join(block for block in blocks if not block.startswith(other_headers))


@pytest.fixture(scope="module")
def expected():
    namespace = {}
    exec(extract_program("# The book") + MEASUREMENT_CODE, namespace)
    return namespace["results"]


@pytest.fixture(scope="module")
def python():
    lock = ROOT / "constraints.txt"
    requirements = ["jax", "optax", "torch==2.16.0"]
    return create_environment("frameworks", "3.15", "-c", lock, *requirements)


@pytest.mark.parametrize("header", FRAMEWORK_HEADERS[1:])
def test_costs_gradients_and_training_match_the_package(
    header, python, expected, tmp_path
):
    assert extract_program(header).count(header) >= 4
    api_names = re.findall(rf"`((?:{MODULE_PATTERNS[header]})\.[\w.]+)", APPENDIX.text)
    assert len(api_names) >= 10  # each must exist
    dump_code = "import pickle; pickle.dump(results, open('results', 'wb'))"
    code = "\n".join(
        [
            extract_program(header),
            MEASUREMENT_CODE,
            CLAIM_ASSERTIONS[header],
            *api_names,
            dump_code,
        ]
    )
    run_command(python, "-c", code, cwd=tmp_path, env={"PYTHONPATH": str(ROOT / "src")})
    actual = pickle.loads((tmp_path / "results").read_bytes())
    for name in ["dense", "conv"]:
        initial_count = len(expected[name]) // 2
        for i, (a, b) in enumerate(zip(expected[name], actual[name], strict=True)):
            # Adam amplifies the rounding error of a tiny gradient.
            tolerance = 1e-4 if i < initial_count else 2e-2
            assert np.linalg.norm(a - b) < tolerance * np.linalg.norm(a), (name, i)
    assert actual["error"] == pytest.approx(expected["error"], abs=0.005)
