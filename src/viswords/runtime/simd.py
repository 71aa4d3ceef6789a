"""Fixed-width vectors for kernels.

numba's loop vectoriser gives up on gathers and on accumulators that must stay in registers.
These values are plain LLVM vectors, which LLVM splits to fit any processor. Every operation is
exactly rounded and in a fixed order, so results are the same on all of them.

Vectors support ``+ - * / >> < > ==``. A scalar on the right applies to each lane.
Offsets count elements from the start of a C-contiguous array, and are not checked.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.datamodel import DataModelManager
    from numba.core.typing import Context, Signature
    from numpy.typing import DTypeLike

Lanes = Any
"""A vector, as a kernel sees it."""

type Definition = tuple[Signature, Callable[..., ir.Value | None]] | None
"""An operation's signature and what generates its code, or None if the types do not suit it."""

_INDEX = ir.IntType(32)
# An intrinsic is called like the function that it generates, which type checkers cannot see.
operation: Callable[[Callable[..., Definition]], Callable[..., Lanes]] = intrinsic(
    prefer_literal=True
)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An empty array of 4-byte values. Loads that straddle two cache lines are twice as slow."""
    size = math.prod(shape)
    spare = np.empty(size + 16, dtype)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def pick_lanes(
    builder: ir.IRBuilder, first: ir.Value, lanes: Sequence[int], second: ir.Value | None = None
) -> ir.Value:
    mask = ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, first if second is None else second, mask)


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def call_float_llvm(builder: ir.IRBuilder, name: str, *values: ir.Value) -> ir.Value:
    kind = values[0].type
    return call_llvm(builder, f"llvm.{name}.v{kind.count}f32", kind, *values)


def _spread(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, vector: Vector
) -> ir.Value:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    lane = context.cast(builder, value, kind, vector.dtype)
    return pick_lanes(builder, builder.insert_element(empty, lane, _INDEX(0)), [0] * vector.lanes)


def _compare(
    builder: ir.IRBuilder, symbol: str, vector: Vector, left: ir.Value, right: ir.Value
) -> ir.Value:
    return (builder.fcmp_ordered if vector.is_float else builder.icmp_signed)(symbol, left, right)


def _combine(
    builder: ir.IRBuilder, name: str, vector: Vector, left: ir.Value, right: ir.Value
) -> ir.Value:
    if name in ("<", ">", "=="):
        return _compare(builder, name, vector, left, right)
    if name in ("min", "max"):
        wins = _compare(builder, "<" if name == "min" else ">", vector, left, right)
        return builder.select(wins, left, right)
    return getattr(builder, "f" + name if vector.is_float else name)(left, right)


def _define_binary(function: Callable[..., object], name: str) -> None:
    @type_callable(function)
    def _type(_: Context) -> Callable[[types.Type, types.Type], Vector | None]:
        def result(left: types.Type, right: types.Type) -> Vector | None:
            if not isinstance(left, Vector) or (isinstance(right, Vector) and right != left):
                return None
            return Vector(types.boolean, left.lanes) if name in ("<", ">", "==") else left

        return result

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def _lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vector, other = signature.args
        right = _spread(context, builder, values[1], other, vector)
        return _combine(builder, name, vector, values[0], right)


def minimum(vector: Lanes, other: Lanes) -> Lanes:
    """The smaller in each lane."""


def maximum(vector: Lanes, other: Lanes) -> Lanes:
    """The larger in each lane."""


for _function, _name in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.rshift: "ashr",
    operator.lt: "<",
    operator.gt: ">",
    operator.eq: "==",
    minimum: "min",
    maximum: "max",
}.items():
    _define_binary(_function, _name)


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    kind: types.Array,
    array: ir.Value,
    offset: ir.Value,
    vector: ir.Type,
) -> ir.Value:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())


@operation
def load(
    _: Context, array: types.Array, offset: types.Integer, lanes: types.IntegerLiteral
) -> Definition:
    vector = Vector(array.dtype, lanes.literal_value)

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        kind = context.get_value_type(vector)
        return builder.load(_address(context, builder, array, values[0], values[1], kind), align=1)

    return vector(array, types.intp, lanes), build


@operation
def store(_: Context, array: types.Array, offset: types.Integer, vector: Vector) -> Definition:
    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        address = _address(context, builder, array, values[0], values[1], values[2].type)
        builder.store(values[2], address, align=1)

    return (types.void(array, types.intp, vector), build) if array.dtype == vector.dtype else None


@operation
def repeat(_: Context, value: types.Type, lanes: types.IntegerLiteral) -> Definition:
    vector = Vector(value, lanes.literal_value)

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return _spread(context, builder, values[0], value, vector)

    return vector(value, lanes), build


@operation
def join(_: Context, first: Vector, second: Vector) -> Definition:
    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return pick_lanes(builder, values[0], range(2 * first.lanes), values[1])

    return Vector(first.dtype, 2 * first.lanes)(first, first), build


@operation
def where(_: Context, mask: Vector, chosen: types.Type, otherwise: Vector) -> Definition:
    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        first = _spread(context, builder, values[1], chosen, otherwise)
        return builder.select(values[0], first, values[2])

    return otherwise(mask, chosen, otherwise), build


def _unary(
    result: Callable[[Vector], types.Type], emit: Callable[..., ir.Value]
) -> Callable[..., Lanes]:
    @operation
    def apply(_: Context, vector: Vector) -> Definition:
        def build(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            values: Sequence[ir.Value],
        ) -> ir.Value:
            return emit(builder, vector, values[0], context.get_value_type(signature.return_type))

        return result(vector)(vector), build

    return apply


def _float_function(name: str) -> Callable[..., Lanes]:
    return _unary(lambda v: v, lambda builder, v, value, _: call_float_llvm(builder, name, value))


def _conversion(dtype: types.Type, instruction: str) -> Callable[..., Lanes]:
    return _unary(
        lambda vector: Vector(dtype, vector.lanes),
        lambda builder, _, value, kind: getattr(builder, instruction)(value, kind),
    )


def _reduction(name: str) -> Callable[..., Lanes]:
    def emit(builder: ir.IRBuilder, vector: Vector, value: ir.Value, _: ir.Type) -> ir.Value:
        while value.type.count > 1:
            half = value.type.count // 2
            halves = (pick_lanes(builder, value, range(at, at + half)) for at in (0, half))
            value = _combine(builder, name, vector, *halves)
        return builder.extract_element(value, _INDEX(0))

    return _unary(lambda vector: vector.dtype, emit)


sqrt = _float_function("sqrt")
absolute = _float_function("fabs")
to_float = _conversion(types.float32, "sitofp")
to_int = _conversion(types.int32, "fptosi")
widen = _conversion(types.int32, "zext")
to_byte = _conversion(types.uint8, "trunc")
total = _reduction("add")
smallest = _reduction("min")
largest = _reduction("max")
