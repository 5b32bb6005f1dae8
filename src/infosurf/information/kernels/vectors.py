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

# log2((1 + z) / (1 - z)) / z in powers of z², fitted at Chebyshev nodes for |z| ≤ 3 - 2√2.
_LOG2_SERIES = (
    2.885390081777851,
    0.9617966941122649,
    0.5770779426603044,
    0.41220922406110433,
    0.31990680380701336,
    0.28288502340748234,
)
_BITS_OF_ONE, _BITS_OF_ROOT_HALF = 0x3FF0000000000000, 0x3FE6A09E667F3BCD
_BITS_OF_TWO_TO_52 = 0x4330000000000000


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def emit_address(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), VECTOR.as_pointer())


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
        masks = (ir.VectorType(INDEX, half)([*range(start, start + half)]) for start in (0, half))
        x = builder.fadd(*(builder.shuffle_vector(x, x, mask) for mask in masks))
    return builder.extract_element(x, INDEX(0))


def emit_log2(
    builder: Any, x: Any, pause: Callable[[Any], Any] = lambda value: value, excess: Any = None
) -> Any:
    """log2 of a vector, within 3e-14, by x = 2^k m with m near 1 and a series in (m - 1)/(m + 1).

    Zero and subnormal numbers give about -1023, so that 0 × log 0 needs no branch. What the
    first half of the work hands to the second goes through `pause`. `excess` is x - 1, if that is known
    more closely than x can hold it; a result near 0 is then right to 13 digits.
    """
    reals, words = x.type, ir.VectorType(WORD, x.type.count)

    def constant(kind: Any, value: float) -> Any:
        return kind([value] * kind.count)

    bits = builder.add(builder.bitcast(x, words), constant(words, _BITS_OF_ONE - _BITS_OF_ROOT_HALF))
    # Writing the exponent into the mantissa of 2^52 converts it, which AVX2 has no instruction for.
    exponent = builder.or_(builder.lshr(bits, constant(words, 52)), constant(words, _BITS_OF_TWO_TO_52))
    k = builder.fsub(builder.bitcast(exponent, reals), constant(reals, 2.0**52 + 1023))
    mantissa = builder.and_(bits, constant(words, 2**52 - 1))
    m = builder.bitcast(builder.add(mantissa, constant(words, _BITS_OF_ROOT_HALF)), reals)
    above_one = builder.fsub(m, constant(reals, 1.0))
    if excess is not None:
        above_one = builder.select(builder.fcmp_ordered("==", k, constant(reals, 0.0)), excess, above_one)
    z = builder.fdiv(above_one, builder.fadd(m, constant(reals, 1.0)))
    z, k = pause(z), pause(k)
    square = builder.fmul(z, z)
    series = constant(reals, _LOG2_SERIES[-1])
    for coefficient in _LOG2_SERIES[-2::-1]:
        series = emit_fma(builder, series, square, constant(reals, coefficient))
    return emit_fma(builder, series, z, k)


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return emit_address(builder, data, context.cast(builder, arguments[1], signature.args[1], types.int64))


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


def _lowered(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    return vector(types.float64), _lowered(lambda builder, x: emit_splat(builder, x, LANES))


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return vector(vector, vector, vector), _lowered(emit_fma)


@intrinsic
def log2(_: Any, x: Any) -> Any:
    return vector(vector), _lowered(emit_log2)


@intrinsic
def total(_: Any, x: Any) -> Any:
    return types.float64(vector), _lowered(emit_total)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return vector(vector, vector), _lowered(lambda builder, a, b: getattr(builder, instruction)(a, b))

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
