"""Programs of elementwise arithmetic, compiled to one SIMD loop each.

A program is a tuple of instructions. ("load", r) reads register r, ("constant", k) is its k-th constant,
and ("store", r, i) writes the result of instruction i. Any other is a NumPy function's name, with the places
of the instructions that it takes. A register is a line of STRIDE numbers, one for each parameter point.

Numba takes a large share of a second for each function. These go straight to LLVM, in some milliseconds.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from infosurf.information.kernels import FEATURES
from infosurf.information.kernels.logarithm import emit_log2
from infosurf.information.kernels.vectors import DOUBLE, LANES, WORD, emit_fma, emit_splat

Program = tuple[tuple[Any, ...], ...]

CHANCE, LOG, FIRST_FREE = 0, 1, 2
"""Register CHANCE is the product of the latest probabilities, and LOG the logarithm of all before them."""
TILE, STRIDE, STEP = 256, 264, 16
"""Points go through a TILE at a time, in whole STEPs. Lines a power of two apart would share cache sets."""

_WIDTH = 2 * LANES
_REALS, _WORDS = ir.VectorType(DOUBLE, _WIDTH), ir.VectorType(WORD, _WIDTH)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_INTRINSICS = {"absolute": "fabs", "sqrt": "sqrt", "floor": "floor", "rint": "rint"}
# 2^x for |x| ≤ 1/2, within 1e-15.
_EXP2_SERIES = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 10, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial).coef
)
_ROUNDER = 1.5 * 2**52 + 1023
"""Adding this rounds a number, and leaves it in the last bits as a double's exponent."""
_engines: list[Any] = []


@cache
def address_of(program: Program) -> int:
    """Of a C function (registers, constants, points) that runs the program."""
    module, pointer = ir.Module(), DOUBLE.as_pointer()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [pointer, pointer, WORD]), "program")
    _emit_loop(ir.IRBuilder(function.append_basic_block()), program, *function.args)
    with global_compiler_lock:
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(
            config.CPU_NAME or binding.get_host_cpu_name(), FEATURES, jit=True
        )
        _engines.append(engine := binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine))
        engine.finalize_object()
        return int(engine.get_function_address("program"))


@intrinsic
def call(_: Any, address: Any, registers: Any, constants: Any, first: Any, points: Any) -> Any:
    """In a kernel: run a program on so many `points`, with the `constants` from the `first` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, registers, constants, first, points = with_pointers(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [DOUBLE.as_pointer(), DOUBLE.as_pointer(), WORD])
        function = builder.inttoptr(address, kind.as_pointer())
        builder.call(function, [registers, builder.gep(constants, [first]), points])

    return types.none(types.int64, registers, constants, types.int64, types.int64), emit


def with_pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with a pointer to its numbers in place of each array."""
    return [
        context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _emit_loop(b: Any, program: Program, registers: Any, constants: Any, points: Any) -> None:
    known = {
        k: emit_splat(b, b.load(b.gep(constants, [WORD(k)])), _WIDTH)
        for name, k, *_ in program
        if name == "constant"
    }
    with cgutils.for_range_slice(b, WORD(0), points, WORD(_WIDTH)) as (start, _):
        first = b.gep(registers, [start])

        def line(register: int) -> Any:
            return b.bitcast(b.gep(first, [WORD(register * STRIDE)]), _REALS.as_pointer())

        results: list[Any] = []
        for name, *operands in program:
            if name == "store":
                b.store(results[operands[1]], line(operands[0]), align=8)
            elif name == "load":
                results.append(b.load(line(operands[0]), align=8))
            elif name == "constant":
                results.append(known[operands[0]])
            else:
                results.append(_emit(b, name, *(results[at] for at in operands)))
    b.ret_void()


def _emit(b: Any, name: str, x: Any, *others: Any) -> Any:
    if name in _ARITHMETIC:
        return getattr(b, _ARITHMETIC[name])(x, *others, flags=["contract", "arcp"])
    if name in _COMPARISONS:
        return b.uitofp(b.fcmp_ordered(_COMPARISONS[name], x, *others), _REALS)
    if name == "not_equal":
        return b.uitofp(b.fcmp_unordered("!=", x, *others), _REALS)
    if name == "where":
        is_comparison = getattr(x, "opname", "") == "uitofp"
        return b.select(x.operands[0] if is_comparison else b.fcmp_unordered("!=", x, _all(0)), *others)
    if name in ("maximum", "minimum"):  # Either one's NaN is passed on.
        other_wins = b.fcmp_unordered("<" if name == "maximum" else ">", x, *others)
        return b.select(b.and_(other_wins, b.fcmp_ordered("==", x, x)), *others, x)
    if name in _INTRINSICS:
        signature, full_name = ir.FunctionType(_REALS, [_REALS]), f"llvm.{_INTRINSICS[name]}.v{_WIDTH}f64"
        return b.call(cgutils.get_or_insert_function(b.module, signature, full_name), [x])
    return {"negative": b.fneg, "exp": lambda x: _emit_exp(b, x), "log": lambda x: _emit_log(b, x)}[name](x)


def _emit_exp(b: Any, x: Any) -> Any:
    """2^k × a series in what is left. At the ends of the range, k makes 2^k just 0 or infinity."""
    x = b.fmul(x, _all(1 / math.log(2)))
    x = b.select(b.fcmp_ordered("<", x, _all(-1023)), _all(-1023), x)
    x = b.select(b.fcmp_ordered(">", x, _all(1024)), _all(1024), x)
    rounded = b.fadd(x, _all(_ROUNDER))
    rest, series = b.fsub(x, b.fsub(rounded, _all(_ROUNDER))), _all(_EXP2_SERIES[-1])
    for coefficient in (*_EXP2_SERIES[-2:0:-1], 1):
        series = emit_fma(b, series, rest, _all(coefficient))
    return b.fmul(series, b.bitcast(b.shl(b.bitcast(rounded, _WORDS), _WORDS([52] * _WIDTH)), _REALS))


def _emit_log(b: Any, x: Any) -> Any:
    """Subnormal numbers count as 0."""
    logarithm = b.fmul(emit_log2(b, x), _all(math.log(2)))
    logarithm = b.select(b.fcmp_ordered("<", x, _all(math.inf)), logarithm, x)
    logarithm = b.select(b.fcmp_ordered("<", x, _all(np.finfo(float).tiny)), _all(-math.inf), logarithm)
    return b.select(b.fcmp_ordered("<", x, _all(0)), _all(math.nan), logarithm)


def _all(value: float) -> Any:
    return _REALS([float(value)] * _WIDTH)
