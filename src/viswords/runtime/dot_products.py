"""The multiply-and-add step of a dot product: the only code that depends on the processor.

A 32-bit lane holds one float, or several small integers: four bytes with VNNI, and otherwise two
16-bit numbers. Integer results are exact, and so the same either way.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import ir
from numba import config
from numba.core.codegen import get_host_cpu_features

from viswords.runtime.simd import (
    Definition,
    Vector,
    call_float_llvm,
    call_llvm,
    operation,
    pick_lanes,
)

if TYPE_CHECKING:
    from numba.core.base import BaseContext
    from numba.core.typing import Context, Signature

_FEATURES = set(
    (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
)
_HAS_VNNI = "+avx512vnni" in _FEATURES or ("+avxvnni" in _FEATURES and "+avx512bw" not in _FEATURES)

REGISTER_LANES = 16 if "+avx512bw" in _FEATURES else 8
UNSIGNED_PART, SIGNED_PART = (np.uint8, np.int8) if _HAS_VNNI else (np.int16, np.int16)


def _integer_step(
    builder: ir.IRBuilder, sums: ir.Value, unsigned: ir.Value, signed: ir.Value
) -> ir.Value:
    lanes = sums.type.count
    if _HAS_VNNI:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
        return call_llvm(builder, name, sums.type, sums, unsigned, signed)
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * lanes) for bits in (16, 32))
    pairs = [builder.bitcast(value, narrow) for value in (unsigned, signed)]
    if "+avx2" in _FEATURES:
        name = "llvm.x86.avx512.pmaddw.d.512" if lanes == 16 else "llvm.x86.avx2.pmadd.wd"
        return builder.add(sums, call_llvm(builder, name, sums.type, *pairs))
    products = builder.mul(*(builder.sext(value, wide) for value in pairs))
    even, odd = (pick_lanes(builder, products, range(first, 2 * lanes, 2)) for first in (0, 1))
    return builder.add(sums, builder.add(even, odd))


@operation
def multiply_add(_: Context, sums: Vector, left: Vector, right: Vector) -> Definition:
    """Add to each lane of `sums` the dot product of the parts of `left` and `right` in that lane.

    The vectors are two registers wide. Integer parts are unsigned in `left`, signed in `right`.
    """

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        if sums.is_float:
            return call_float_llvm(builder, "fmuladd", values[1], values[2], values[0])
        low, high = (
            _integer_step(builder, *(pick_lanes(builder, value, half) for value in values))
            for half in (range(REGISTER_LANES), range(REGISTER_LANES, sums.lanes))
        )
        return pick_lanes(builder, low, range(sums.lanes), high)

    return sums(sums, sums, sums), build
