"""Many numbers at once, held in SIMD registers, for use inside kernels.

The compiler's own vectoriser cannot keep a block of running sums in registers, which is what
makes distances fast. These are plain LLVM vectors, so they compile for any processor.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.codegen import get_host_cpu_features
from numba.core.datamodel import DataModelManager
from numba.core.types import Type
from numba.core.typing import Signature
from numba.extending import intrinsic, models, register_model

# Four running sums in float64 should fill half of the registers: any more spill to memory.
# numba keeps a separate cache for each set of processor features.
_CHOSEN_FEATURES = getattr(config, "CPU_FEATURES", None)
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
LANES = 32 if "+avx512f" in _FEATURES else 8
# For work along one row, which is often short. The same everywhere, and so is the rounding.
FEW = 8

Given: TypeAlias = tuple[ir.Value, ...]
Code: TypeAlias = Callable[[BaseContext, ir.IRBuilder, Signature, Given], ir.Value | None]
Definition: TypeAlias = tuple[Signature, Code]


class Lanes(types.Type):
    """The numba type of so many values of one dtype."""

    def __init__(self, dtype: Type, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _operation(define: Callable[..., Definition]) -> Callable[..., Any]:
    """Make a kernel operation from a function of types that gives its signature and its code."""
    return intrinsic(define)


def _code(build: Callable[..., ir.Value]) -> Code:
    """For an operation that needs only the builder and its arguments."""
    return lambda context, builder, signature, arguments: build(builder, *arguments)


def _address(
    context: BaseContext, builder: ir.IRBuilder, call: Signature, given: Given, count: int = LANES
) -> ir.Value:
    """Point at the lanes that start at `array[index]`, the first two arguments."""
    array_type, index_type = call.args[:2]
    array = context.make_array(array_type)(context, builder, given[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, given[1]), index_type, strict=True)
    ]
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(
        first, context.get_value_type(Lanes(array_type.dtype, count)).as_pointer()
    )


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _repeated(builder: ir.IRBuilder, value: ir.Value, count: int = LANES) -> ir.Value:
    blank = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(blank, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, count)(None))


def _as_bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), cgutils.intp_t)


@_operation
def load(_: object, array: types.Array, index: Type) -> Definition:
    """The values of a C-ordered array from the tuple `index` on. Bounds are not checked."""
    return Lanes(array.dtype)(array, index), lambda c, b, *call: b.load(
        _address(c, b, *call), align=1
    )


@_operation
def load_few(_: object, array: types.Array, index: Type, count: Type) -> Definition:
    """`FEW` float64 lanes: `count` values from `index` on, and then zeros."""

    def build(context: BaseContext, builder: ir.IRBuilder, call: Signature, given: Given) -> Any:
        address, one = _address(context, builder, call, given, FEW), cgutils.intp_t(1)
        stored = context.get_value_type(Lanes(array.dtype, FEW))
        bits = builder.trunc(builder.sub(builder.shl(one, given[2]), one), ir.IntType(FEW))
        mask = builder.bitcast(bits, ir.VectorType(cgutils.bool_t, FEW))
        name = f"llvm.masked.load.v{FEW}{stored.element.intrinsic_name}.p0"
        values = _call(builder, name, stored, address, cgutils.int32_t(1), mask, stored(None))
        return builder.fpext(values, context.get_value_type(call.return_type))

    return Lanes(types.float64, FEW)(array, index, types.intp), build


@_operation
def fetch(_: object, array: types.Array, index: Type) -> Definition:
    """Start to bring the cache line at `index` from memory. Any address is harmless."""

    def build(context: BaseContext, builder: ir.IRBuilder, call: Signature, given: Given) -> None:
        address = builder.bitcast(_address(context, builder, call, given), cgutils.voidptr_t)
        to_read, to_keep, as_data = map(cgutils.int32_t, (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, to_keep, as_data)

    return types.void(array, index), build


@_operation
def store(_: object, array: types.Array, index: Type, values: Lanes) -> Definition:
    """The reverse of `load`, where the array may be the less precise."""

    def build(context: BaseContext, builder: ir.IRBuilder, call: Signature, given: Given) -> None:
        stored = context.get_value_type(Lanes(array.dtype, values.count))
        address = _address(context, builder, call, given, values.count)
        builder.store(builder.fptrunc(given[2], stored), address, align=1)

    return types.void(array, index, values), build


@_operation
def spread(_: object, value: Type) -> Definition:
    """One value in every lane."""
    return Lanes(value)(value), _code(_repeated)


@_operation
def add(_: object, total: Lanes, values: Lanes) -> Definition:
    """`total + values`, where `total` may be the more precise."""
    return total(total, values), _code(lambda b, x, y: b.fadd(x, b.fpext(y, x.type)))


@_operation
def subtract(_: object, left: Lanes, right: Lanes) -> Definition:
    """`left - right`."""
    return left(left, left), _code(lambda b, x, y: b.fsub(x, y))


@_operation
def multiply_add(_: object, left: Lanes, right: Lanes, total: Lanes) -> Definition:
    """`left * right + total`, in one instruction where the processor has it."""
    code = _code(lambda b, x, y, z: b.fadd(b.fmul(x, y, flags=["contract"]), z, flags=["contract"]))
    return total(total, total, total), code


@_operation
def where_less(_: object, left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Definition:
    """`np.where(left < right, then, otherwise)`."""
    code = _code(lambda b, x, y, *choices: b.select(b.fcmp_ordered("<", x, y), *choices))
    return then(left, left, then, then), code


@_operation
def differing(_: object, left: Lanes, right: Lanes) -> Definition:
    """An integer with one bit set for each lane in which two sets of integers differ."""
    return types.intp(left, left), _code(lambda b, x, y: _as_bits(b, b.icmp_signed("!=", x, y)))


@_operation
def at_most(_: object, left: Lanes, right: Lanes) -> Definition:
    """An integer with one bit set for each lane in which `left <= right`."""
    return types.intp(left, left), _code(lambda b, x, y: _as_bits(b, b.fcmp_ordered("<=", x, y)))


@_operation
def first_lane(_: object, bits: Type) -> Definition:
    """The position of the lowest bit that is set."""
    return types.intp(types.intp), _code(lambda b, bits: b.cttz(bits, cgutils.true_bit))


@_operation
def only_lanes(_: object, bits: Type, values: Lanes) -> Definition:
    """The values in the lanes whose bit is set, and zero in the others."""

    def build(builder: ir.IRBuilder, bits: ir.Value, values: ir.Value) -> ir.Value:
        narrow = builder.trunc(bits, ir.IntType(LANES))
        mask = builder.bitcast(narrow, ir.VectorType(cgutils.bool_t, LANES))
        return builder.select(mask, values, values.type(None))

    return values(types.intp, values), _code(build)


@_operation
def pick(_: object, values: Lanes, lane: Type) -> Definition:
    """The value in one lane."""
    return values.dtype(values, types.intp), _code(lambda b, x, lane: b.extract_element(x, lane))


@_operation
def multiply(_: object, left: Lanes, right: Lanes) -> Definition:
    """`left * right`."""
    return left(left, left), _code(lambda b, x, y: b.fmul(x, y))


@_operation
def times(_: object, values: Lanes, factor: Type) -> Definition:
    """`values * factor`, for one number."""
    code = _code(lambda b, x, factor: b.fmul(x, _repeated(b, factor, values.count)))
    return values(values, values.dtype), code


@_operation
def divide(_: object, left: Lanes, right: Lanes) -> Definition:
    """`left / right`."""
    return left(left, left), _code(lambda b, x, y: b.fdiv(x, y))


@_operation
def sum_lanes(_: object, values: Lanes) -> Definition:
    """The sum of all lanes, by adding one half to the other until one is left."""

    def build(builder: ir.IRBuilder, values: ir.Value) -> ir.Value:
        while half := values.type.count // 2:
            positions = ir.VectorType(cgutils.int32_t, half)
            low, high = (positions(list(range(first, first + half))) for first in (0, half))
            values = builder.fadd(
                builder.shuffle_vector(values, values, low),
                builder.shuffle_vector(values, values, high),
            )
        return builder.extract_element(values, cgutils.int32_t(0))

    return values.dtype(values), _code(build)


@_operation
def exponential(_: object, values: Lanes) -> Definition:
    """`np.exp` of float64 values between -700 and 700, to 13 digits or more."""

    def build(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        def times_plus(left: ir.Value, right: ir.Value, term: ir.Value) -> ir.Value:
            return builder.fadd(
                builder.fmul(left, right, flags=["contract"]), term, flags=["contract"]
            )

        def constant(value: float) -> ir.Value:
            return x.type([value] * LANES)

        # exp(x) = 2**n * exp(rest). Adding `rounder` leaves 2**n's exponent in the lowest bits.
        rounder, integers = constant(1.5 * 2**52 + 1023), ir.VectorType(ir.IntType(64), LANES)
        rounded = times_plus(x, constant(1 / math.log(2)), rounder)
        rest = times_plus(builder.fsub(rounded, rounder), constant(-math.log(2)), x)
        series = constant(1 / math.factorial(12))
        for degree in reversed(range(12)):
            series = times_plus(series, rest, constant(1 / math.factorial(degree)))
        power = builder.shl(builder.bitcast(rounded, integers), integers([52] * LANES))
        return builder.fmul(series, builder.bitcast(power, x.type))

    return values(values), _code(build)


@_operation
def square_root(_: object, values: Lanes) -> Definition:
    """`np.sqrt`."""

    def build(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        name = f"llvm.sqrt.v{values.count}{x.type.element.intrinsic_name}"
        return _call(builder, name, x.type, x)

    return values(values), _code(build)
