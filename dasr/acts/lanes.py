"""A vector of LANES float32 values, for compiled code only.

Numba's own vectoriser keeps a recurrence's running values in memory; this type keeps them in registers.
LLVM splits it to fit whatever vector unit the processor has. Numba's cache does not watch this file:
after changing it, delete the cached kernels that use it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

from dasr.core.arrays import FloatArray

LANES = 32

intrinsic: Any = extending.intrinsic  # its annotations count the first parameter, which callers do not pass

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLAT = types.Array(types.float32, 1, "C")


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _Lanes()


def aligned_empty(size: int) -> FloatArray:
    """Starts on a 64-byte cache line, so that no vector load or store straddles two."""
    spare = np.empty(size + 16, np.float32)
    first = -spare.ctypes.data % 64 // 4
    return spare[first : first + size]


def _address(context: Any, builder: Any, array: Any, index: Any) -> Any:
    data = context.make_array(_FLAT)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [builder.mul(index, index.type(LANES))]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index * LANES : (index + 1) * LANES]` of a flat float32 array, unchecked."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=4, typ=_VECTOR)

    return _LANES(_FLAT, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, *arguments[:2]), align=4)
        return context.get_dummy_value()

    return types.none(_FLAT, types.intp, _LANES), generate


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float32), generate


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, lane by lane, fused where the processor can."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(*arguments[:2], flags=["contract"]), arguments[2], flags=["contract"])

    return _LANES(_LANES, _LANES, _LANES), generate


@intrinsic
def multiply(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return _LANES(_LANES, _LANES), generate
