"""The logarithm of a vector, within 3e-14.

With c a number near x that has few digits, and z = (x - c)/(x + c), log2 x = log2 c + log2((1 + z)/(1 - z)).
The last term is a short series in z. AVX-512 looks up among 16 numbers in one instruction, so there c keeps
four bits after its first, and the series has three terms. Elsewhere c is a power of two, and it has six.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from infosurf.information.kernels import HAS_AVX512
from infosurf.information.kernels import vectors as v

LEAST = 2.0**-1022
"""It stands in for 0, so that 0 × log 0 needs no branch."""
_BITS, _TERMS, _FIRST_BORDER = (4, 3, 1 + 1 / 32) if HAS_AVX512 else (0, 6, math.sqrt(2))
"""From 1 up to the border, c is 1. There z is at its largest."""
_DROPPED = 52 - _BITS


def _bits_of(number: float) -> int:
    return int(np.float64(number).view(np.int64))


def _series() -> list[float]:
    """log2((1 + z)/(1 - z)) / z in powers of z², the highest first."""
    largest = ((_FIRST_BORDER - 1) / (_FIRST_BORDER + 1)) ** 2
    fitted = np.polynomial.Chebyshev.interpolate(
        lambda square: 2 / math.log(2) * np.arctanh(square**0.5) / square**0.5, _TERMS - 1, (0, largest)
    )
    return fitted.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()


def emit_log2(b: Any, x: Any, pause: Callable[[Any], Any] = lambda value: value, excess: Any = None) -> Any:
    """Of numbers no less than LEAST.

    What the first half of the work hands to the second goes through `pause`. `excess` is x - 1, if that is
    known more closely than x can hold it; a result near 0 is then right to 13 digits.
    """
    words = ir.VectorType(v.WORD, x.type.count)

    def every(value: float) -> Any:
        return (x.type if isinstance(value, float) else words)([value] * words.count)

    rounded = b.add(b.bitcast(x, words), every(_bits_of(1 + 2**-_BITS) - _bits_of(_FIRST_BORDER)))
    c = b.bitcast(b.and_(rounded, every(-1 << _DROPPED)), x.type)
    gap = b.fsub(x, c)
    if excess is not None:
        gap = b.select(b.fcmp_ordered("==", c, every(1.0)), excess, gap)
    z = b.fdiv(gap, b.fadd(x, c))

    kept = b.lshr(rounded, every(_DROPPED))
    if HAS_AVX512:
        log_c = v.emit_join(
            b, [*map(partial(_log_of_short, b), *(v.emit_split(b, own, v.LANES) for own in (c, kept)))]
        )
    else:  # Writing the exponent into the mantissa of 2^52 converts it, which AVX2 has no instruction for.
        log_c = b.fsub(b.bitcast(b.or_(kept, every(_bits_of(2.0**52))), x.type), every(2.0**52 + 1023))
    z, log_c = pause(z), pause(log_c)
    square, (series, *lower) = b.fmul(z, z), map(every, _series())
    for coefficient in lower:
        series = v.emit_fma(b, series, square, coefficient)
    return v.emit_fma(b, series, z, log_c)


def _log_of_short(b: Any, c: Any, kept: Any) -> Any:
    """c's exponent, plus what a table has for the last four of its `kept` bits."""

    def instruction(name: str, *arguments: Any) -> Any:
        signature = ir.FunctionType(v.VECTOR, [own.type for own in arguments])
        return b.call(
            cgutils.get_or_insert_function(b.module, signature, f"llvm.x86.avx512.{name}.pd.512"), arguments
        )

    low, high = map(v.VECTOR, np.log2(1 + np.arange(16) / 16).reshape(2, 8).tolist())
    all_lanes, usual_rounding = ir.IntType(8)(-1), v.INDEX(4)
    exponent = instruction("mask.getexp", c, c, all_lanes, usual_rounding)
    return b.fadd(exponent, instruction("vpermi2var", low, kept, high))


@intrinsic
def log2(_: Any, x: Any) -> Any:
    """In a kernel. Anything below LEAST counts as that."""

    def emit(b: Any, x: Any) -> Any:
        least = v.VECTOR([LEAST] * v.LANES)
        return emit_log2(b, b.select(b.fcmp_ordered(">", x, least), x, least))

    return v.vector(v.vector), v.lowered(emit)
