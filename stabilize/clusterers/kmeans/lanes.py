"""Many numbers at once, held in SIMD registers, for use inside kernels.

The compiler's own vectoriser cannot keep a block of running sums in registers, which is what
makes distances fast. These are plain LLVM vectors, so they compile for any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

# Four running sums in float64 should fill half of the registers: any more spill to memory.
# numba keeps a separate cache for each set of processor features.
_CHOSEN_FEATURES = getattr(config, "CPU_FEATURES", None)
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
LANES = 32 if "+avx512f" in _FEATURES else 8


class Lanes(types.Type):
    """The numba type of `LANES` values of one dtype."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """Make a kernel operation from a function of types that gives its signature and its code."""
    return intrinsic(define)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at the lanes that start at `array[index]`, the first two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    values = cgutils.unpack_tuple(builder, arguments[1])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(values, index_type, strict=True)
    ]
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, context.get_value_type(Lanes(array_type.dtype)).as_pointer())


def _as_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), cgutils.intp_t)


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """The values of a C-ordered array from the tuple `index` on. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return Lanes(array.dtype)(array, index), generate


@_operation
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, index, Lanes(array.dtype)), generate


@_operation
def spread(_: Any, value: Any) -> Any:
    """One value in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, LANES)(None))

    return Lanes(value)(value), generate


@_operation
def add(_: Any, total: Any, values: Any) -> Any:
    """`total + values`, where `total` may be the more precise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        return builder.fadd(left, builder.fpext(right, left.type))

    return total(total, values), generate


@_operation
def subtract(_: Any, left: Any, right: Any) -> Any:
    """`left - right`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fsub(*arguments)

    return left(left, left), generate


@_operation
def multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    """`left * right + total`, in one instruction where the processor has it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return total(total, total, total), generate


@_operation
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left < right, then, otherwise)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return then(left, left, then, then), generate


@_operation
def differing(_: Any, left: Any, right: Any) -> Any:
    """An integer with one bit set for each lane in which two sets of integers differ."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_bits(builder, builder.icmp_signed("!=", *arguments))

    return types.intp(left, left), generate


@_operation
def at_most(_: Any, left: Any, right: Any) -> Any:
    """An integer with one bit set for each lane in which `left <= right`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_bits(builder, builder.fcmp_ordered("<=", *arguments))

    return types.intp(left, left), generate


@_operation
def first_lane(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.intp(types.intp), generate


@_operation
def only_lanes(_: Any, bits: Any, values: Any) -> Any:
    """The values in the lanes whose bit is set, and zero in the others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = builder.trunc(arguments[0], ir.IntType(LANES))
        mask = builder.bitcast(narrow, ir.VectorType(cgutils.bool_t, LANES))
        return builder.select(mask, arguments[1], arguments[1].type(None))

    return values(types.intp, values), generate


@_operation
def pick(_: Any, values: Any, lane: Any) -> Any:
    """The value in one lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return values.dtype(values, types.intp), generate
