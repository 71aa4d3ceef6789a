"""The multiply-and-add step of a dot product, in the best instructions that the processor has.

A 32-bit lane holds one float, or several small integers: four bytes with VNNI or Arm's dot
products, and otherwise two 16-bit numbers. Integer arithmetic is exact, so a search finds the same
word either way. short_products.py has a quicker step for plain AVX2.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import binding, ir
from numba import config
from numba.core.codegen import get_host_cpu_features, initialize_llvm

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

_DOT_PRODUCT_OF_BYTES = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @{extend}(<16 x i8> %left, <16 x i8> %right) {{
  %wide_left = zext <16 x i8> %left to <16 x i32>
  %wide_right = {extend} <16 x i8> %right to <16 x i32>
  %products = mul <16 x i32> %wide_left, %wide_right
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}}
"""


def _arm_instruction(features: str) -> str | None:
    """The best dot product of bytes that an Arm processor has: usdot, udot or none.

    LLVM leaves these out of the features that it lists, and infers them from the processor's name.
    It aborts on an instruction that it thinks is missing, so it is asked what it would use itself.
    """
    triple = binding.get_process_triple()
    if not triple.startswith(("aarch64", "arm64")):
        return None
    initialize_llvm()
    name = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    machine = binding.Target.from_triple(triple).create_target_machine(name, features)
    for instruction, extend in (("usdot", "sext"), ("udot", "zext")):
        module = binding.parse_assembly(_DOT_PRODUCT_OF_BYTES.format(extend=extend))
        if re.search(rf"\b{instruction}\S*\s+v", machine.emit_assembly(module)):
            return instruction
    return None


_LISTED_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
PROCESSOR_FEATURES = set(_LISTED_FEATURES.split(","))
_ARM_INSTRUCTION = _arm_instruction(_LISTED_FEATURES)
_ARM_LANES = 4

REGISTER_LANES = 16 if "+avx512bw" in PROCESSOR_FEATURES else 8
_HAS_VNNI = "+avx512vnni" in PROCESSOR_FEATURES or (
    "+avxvnni" in PROCESSOR_FEATURES and REGISTER_LANES == 8
)
UNSIGNED_PART, SIGNED_PART = (
    (np.uint8, np.int8) if _HAS_VNNI or _ARM_INSTRUCTION else (np.int16, np.int16)
)


def _arm_step(
    builder: ir.IRBuilder, sums: ir.Value, unsigned: ir.Value, signed: ir.Value
) -> ir.Value:
    kind = ir.VectorType(ir.IntType(8), 4 * _ARM_LANES)
    left, right = (builder.bitcast(value, kind) for value in (unsigned, signed))
    if _ARM_INSTRUCTION == "udot":
        # It takes only unsigned bytes, and flipping the top bit adds 128 to each signed one.
        right = builder.xor(right, ir.Constant(kind, [-128] * kind.count))
    name = f"llvm.aarch64.neon.{_ARM_INSTRUCTION}.v4i32.v16i8"
    return call_llvm(builder, name, sums.type, sums, left, right)


def _integer_step(
    builder: ir.IRBuilder, sums: ir.Value, unsigned: ir.Value, signed: ir.Value
) -> ir.Value:
    lanes = sums.type.count
    if lanes > (_ARM_LANES if _ARM_INSTRUCTION else REGISTER_LANES):
        values = sums, unsigned, signed
        low, high = (
            _integer_step(builder, *(pick_lanes(builder, value, half) for value in values))
            for half in (range(lanes // 2), range(lanes // 2, lanes))
        )
        return pick_lanes(builder, low, range(lanes), high)
    if _ARM_INSTRUCTION:
        return _arm_step(builder, sums, unsigned, signed)
    if _HAS_VNNI:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * lanes}"
        return call_llvm(builder, name, sums.type, sums, unsigned, signed)
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * lanes) for bits in (16, 32))
    pairs = [builder.bitcast(value, narrow) for value in (unsigned, signed)]
    if "+avx2" in PROCESSOR_FEATURES:
        name = "llvm.x86.avx512.pmaddw.d.512" if lanes == 16 else "llvm.x86.avx2.pmadd.wd"
        return builder.add(sums, call_llvm(builder, name, sums.type, *pairs))
    products = builder.mul(*(builder.sext(value, wide) for value in pairs))
    even, odd = (pick_lanes(builder, products, range(first, 2 * lanes, 2)) for first in (0, 1))
    return builder.add(sums, builder.add(even, odd))


@operation
def multiply_add(_: Context, sums: Vector, left: Vector, right: Vector) -> Definition:
    """Add to each lane of `sums` the dot product of the parts of `left` and `right` in that lane.

    The vectors are two registers wide. Integer parts are unsigned in `left`, signed in `right`.
    Integer sums are only for comparing what shares a `left`: with Arm's udot, each is too large by
    128 times the sum of the parts of `left`.
    """

    def build(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        if sums.is_float:
            return call_float_llvm(builder, "fmuladd", values[1], values[2], values[0])
        return _integer_step(builder, *values)

    return sums(sums, sums, sums), build
