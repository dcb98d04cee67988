"""Execution modes for Theano graphs.

Pass `mode=MODE` to `theano.function`. It is PyTensor's interpreter, with PyTensor's
rewrites for speed and numerical stability. It needs no compiler.
"""

from functools import reduce
from typing import Any

import numpy as np
import pytensor.sparse  # noqa: F401  (defines local_usmm)
from numpy.typing import NDArray
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.link.vm import VMLinker
from pytensor.tensor.elemwise import Elemwise

try:
    from pytensor.compile.rewriting import inline_ofg_node
except ImportError:  # older PyTensor versions
    from pytensor.tensor.rewriting.ofg import inline_ofg_node

# These ops have no nfunc_spec, so the interpreter would loop over elements in Python.
VECTORISED_OPS = {
    "Cast": "array",  # the interpreter then converts the result to its declared type
    "Clip": f"{__name__}._clip_array",
    "Second": f"{__name__}._broadcast_second",
    "Softplus": "helpers.units.softplus",
}


def _clip_array(x: NDArray, low: NDArray, high: NDArray) -> NDArray:
    return np.where(x < low, low, np.where(x > high, high, x))


def _broadcast_second(a: NDArray, b: NDArray) -> NDArray:
    return np.broadcast_arrays(a, b)[1].copy()


@node_rewriter([Elemwise])
def _vectorise_elemwise(_: Any, node: Any) -> list[Any] | None:
    op, inputs = node.op.scalar_op, node.inputs
    op_name = type(op).__name__
    if op_name in ("Add", "Mul") and len(inputs) > 2:  # NumPy's ufuncs are binary
        first_input = inputs[0].astype(node.out.dtype)
        return [reduce(node.op, inputs[1:], first_input)]
    if op_name in VECTORISED_OPS and not node.op.nfunc_spec:
        nfunc_spec = VECTORISED_OPS[op_name], len(inputs), 1
        return [Elemwise(op, nfunc_spec=nfunc_spec)(*inputs)]
    return None


@node_rewriter([OpFromGraph])
def _inline_graph(_: Any, node: Any) -> list[Any]:
    """Inline an op's inner graph, such as softmax's, which takes seconds to compile."""
    return inline_ofg_node(node)


MODE = Mode(
    VMLinker(use_cloop=False, c_thunks=False, allow_gc=False),
    RewriteDatabaseQuery(
        include=["fast_run", "py_only"],
        # These target compiled code. local_usmm would search for a BLAS, and warn.
        exclude=["fusion", "cxx_only", "BlasOpt", "inplace", "local_usmm"],
    ),
).register((in2out(_inline_graph), 40), (in2out(_vectorise_elemwise), 101))
