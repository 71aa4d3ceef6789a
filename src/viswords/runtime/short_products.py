"""Dot products of bytes that are summed in 16 bits, which halves the work on plain AVX2.

Lanes of the type uint32 ask for this. The caller must know that no sum can overflow, as it can for
SIFT's descriptors and words that are multiples of `WORD_STEP`. Other lanes take the usual way.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from viswords.runtime.dot_products import (
    PROCESSOR_FEATURES,
    REGISTER_LANES,
    UNSIGNED_PART,
    multiply_add,
)
from viswords.runtime.simd import Definition, Lanes, Vector, call_llvm, operation, pick_lanes

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Context, Signature

HAS_SHORT_SUMS = "+avx2" in PROCESSOR_FEATURES and REGISTER_LANES == 8 and UNSIGNED_PART is np.int16
WORD_STEP = 4
"""Words are divided by this, which also keeps each pair of products below 2**15."""
LARGEST_PRODUCT = WORD_STEP << 16
"""The product of a descriptor's length and a word's must be less than this."""


def add_products(sums: Lanes, left: Lanes, right: Lanes) -> Lanes:
    """As `multiply_add`, for either kind of lane."""


@overload(add_products, strict=False, jit_options={"forceinline": True, "_nrt": False})
def _add_products(sums: Lanes, left: Lanes, right: Lanes) -> Callable[..., Lanes]:
    step = _add_short_products if sums.dtype == types.uint32 else multiply_add
    return lambda sums, left, right: step(sums, left, right)


@operation
def _add_short_products(_: Context, sums: Vector, left: Vector, right: Vector) -> Definition:
    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        shorts, as_bytes = ir.VectorType(ir.IntType(16), 16), ir.VectorType(ir.IntType(8), 32)
        halves = []
        for half in range(8), range(8, 16):
            so_far, *factors = (pick_lanes(builder, value, half) for value in values)
            factors = [builder.bitcast(factor, as_bytes) for factor in factors]
            products = call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *factors)
            total = builder.add(builder.bitcast(so_far, shorts), products)
            halves.append(builder.bitcast(total, so_far.type))
        return pick_lanes(builder, halves[0], range(16), halves[1])

    return sums(sums, sums, sums), build


@operation
def whole_products(_: Context, sums: Vector) -> Definition:
    """The dot products that `add_products` has summed. Short sums become int32."""
    is_short = sums.dtype == types.uint32

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        [value] = values
        if not is_short:
            return value
        low = builder.and_(value, value.type([0xFFFF] * sums.lanes))
        high = builder.lshr(value, value.type([16] * sums.lanes))
        return builder.mul(builder.add(low, high), value.type([WORD_STEP] * sums.lanes))

    return (Vector(types.int32, sums.lanes) if is_short else sums)(sums), build
