"""Explicit SIMD vectors for numba, whose own vectoriser leaves short and indexed loops scalar.

`load` and `store` address a C-contiguous float64 array by flat offset, without bounds checks.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from infosurf.information.kernels import HAS_AVX512
from infosurf.study.axes import Floats

LANES = 8 if HAS_AVX512 else 4
DOUBLE, WORD, INDEX = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
VECTOR = ir.VectorType(DOUBLE, LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def emit_splat(builder: Any, scalar: Any, width: int) -> Any:
    single = builder.insert_element(ir.VectorType(DOUBLE, 1)(ir.Undefined), scalar, INDEX(0))
    return builder.shuffle_vector(single, single, ir.VectorType(INDEX, width)([0] * width))


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    signature = ir.FunctionType(a.type, [a.type] * 3)
    name = f"llvm.fmuladd.v{a.type.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b, c])


def emit_total(builder: Any, x: Any) -> Any:
    """The sum of the lanes, half upon half."""
    while half := x.type.count // 2:
        x = builder.fadd(*emit_split(builder, x, half))
    return builder.extract_element(x, INDEX(0))


def emit_join(builder: Any, parts: list[Any]) -> Any:
    """One vector from 1, 2, 4, ... of equal width."""
    while len(parts) > 1:
        both = ir.VectorType(INDEX, 2 * parts[0].type.count)
        mask = both(list(range(both.count)))
        parts = [builder.shuffle_vector(x, y, mask) for x, y in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def emit_split(builder: Any, x: Any, width: int) -> list[Any]:
    masks = ([*range(start, start + width)] for start in range(0, x.type.count, width))
    return [builder.shuffle_vector(x, x, ir.VectorType(INDEX, width)(mask)) for mask in masks]


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    offset = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.bitcast(builder.gep(data, [offset]), VECTOR.as_pointer())


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype == types.float64


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_place(context, builder, signature, arguments), align=8)

    return (vector(array, offset), emit) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _place(context, builder, signature, arguments), align=8)

    return (types.none(array, offset, vector), emit) if _is_flat(array) else None


def lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return vector(types.float64), lowered(lambda builder, x: emit_splat(builder, x, LANES))


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return vector(vector, vector, vector), lowered(emit_fma)


@intrinsic
def total(_: Any, x: Any) -> Any:
    return types.float64(vector), lowered(emit_total)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return vector(vector, vector), lowered(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(operation)
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba compares this signature with the lambda's.
        return (lambda a, b: apply(a, b)) if a == b == vector else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")


def lanes_for(designs: int) -> int:
    """The lanes of a table: a power of two, up to a whole vector."""
    return min(LANES, 1 << (designs - 1).bit_length())


def aligned(shape: tuple[int, ...]) -> Floats:
    """Zeros that begin on a cache line."""
    room = np.zeros(math.prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)
