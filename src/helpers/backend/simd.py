"""Three SIMD intrinsics that Numba does not provide.

Numba unrolls a 16-element loop into scalar instructions, which is four times slower.
LLVM lowers these intrinsics to the processor's vector width.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
VECTOR = ir.VectorType(ir.FloatType(), LANES)
INT32 = ir.IntType(32)


def _get_pointer(context: Any, builder: Any, value_type: Any, value: Any) -> Any:
    """Return an array's data pointer, or `value` itself if it is already a pointer."""
    if isinstance(value_type, types.Array):
        return context.make_array(value_type)(context, builder, value).data
    return value


@intrinsic
def allocate_registers(_: Any) -> Any:
    """Allocate four zeroed rows of LANES floats, which LLVM promotes to registers."""

    def generate_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slots = cgutils.alloca_once_value(builder, ir.ArrayType(VECTOR, 4)(None))
        return builder.bitcast(slots, ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(), generate_ir


@intrinsic
def add_scaled(_: Any, out: Any, i: Any, x: Any, source: Any, j: Any) -> Any:
    """Compute out[i] += x * source[j], for float32 rows of LANES entries."""

    def generate_ir(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def get_row_pointer(index: int) -> Any:
            data = _get_pointer(context, builder, signature.args[index], args[index])
            vectors = builder.bitcast(data, VECTOR.as_pointer())
            return builder.gep(vectors, [args[index + 1]])

        out_row, source_row = get_row_pointer(0), get_row_pointer(3)
        scale = builder.insert_element(VECTOR(None), args[2], INT32(0))
        scale = builder.shuffle_vector(scale, scale, ir.VectorType(INT32, LANES)(None))
        flags = ["contract"]  # allows a fused multiply-add
        product = builder.fmul(scale, builder.load(source_row, align=4), flags=flags)
        total = builder.fadd(builder.load(out_row, align=4), product, flags=flags)
        builder.store(total, out_row, align=4)

    return types.void(out, types.intp, types.float32, source, types.intp), generate_ir


@intrinsic
def prefetch(_: Any, array: Any, i: Any) -> Any:
    """Prefetch array[i] into the cache. An out-of-bounds i has no effect."""

    def generate_ir(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = _get_pointer(context, builder, signature.args[0], args[0])
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *[INT32] * 3])
        function = cgutils.get_or_insert_function(
            builder.module, function_type, "llvm.prefetch.p0"
        )
        builder.call(function, [address, INT32(0), INT32(3), INT32(1)])

    return types.void(array, types.intp), generate_ir
