"""A sparse matrix of counts times rows of logarithms, which programs make a few points at a time."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infosurf.information.kernels import kernel
from infosurf.information.kernels.machine import FIRST_FREE, LOG, STRIDE, call, with_pointers
from infosurf.information.kernels.vectors import DOUBLE, WORD, aligned, emit_fma, emit_splat
from infosurf.study.axes import Floats, Ints

_WIDTH = 32
"""So many points of one turn's rows stay in the second cache, and of one session's sum in registers."""


class Rows(NamedTuple):
    """Turn t has the rows turn_starts[t]:turn_starts[t + 1], and each of those a program and its constants.

    There session s has the entries starts[t, s]:starts[t, s + 1]: a `row` of the turn, so many `times`.
    """

    turn_starts: Ints
    address: Ints
    first_constant: Ints
    constants: Floats
    starts: Ints
    row: np.ndarray
    times: Floats


def add_log_rows(rows: Rows, points: Floats, sums: Floats) -> bool:
    """Shapes are (parameters, points) and (sessions, points). False if a sum is NaN or above 0."""
    logs, tile = aligned((int(np.diff(rows.turn_starts).max()), _WIDTH)), aligned((len(sums), _WIDTH))
    return bool(_add_log_rows(rows, points, sums, aligned((FIRST_FREE + len(points), STRIDE)), logs, tile))


@kernel
def _add_log_rows(
    rows: Rows, points: Floats, sums: Floats, registers: Floats, logs: Floats, tile: Floats
) -> bool:
    faults = 0
    for start in range(0, points.shape[1], _WIDTH):
        count = min(_WIDTH, points.shape[1] - start)
        for parameter in range(len(points)):
            for at in range(_WIDTH):
                registers[FIRST_FREE + parameter, at] = points[parameter, start + min(at, count - 1)]
        tile[:] = 0
        for turn in range(len(rows.starts)):
            first = rows.turn_starts[turn]
            for row in range(first, rows.turn_starts[turn + 1]):
                call(rows.address[row], registers, rows.constants, rows.first_constant[row], _WIDTH)
                _copy_line(registers, LOG * STRIDE, logs, (row - first) * _WIDTH)
            for session in range(len(sums)):
                entries = rows.starts[turn, session], rows.starts[turn, session + 1]
                _add_rows(tile, session * _WIDTH, logs, rows.row, rows.times, *entries)
        for session in range(len(sums)):
            for at in range(count):
                faults += not tile[session, at] < 1e-6
                sums[session, start + at] += tile[session, at]
    return faults == 0


def _line(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(DOUBLE, _WIDTH).as_pointer())


@intrinsic
def _copy_line(_: Any, source: Any, start: Any, target: Any, to: Any) -> Any:
    def emit(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        source, start, target, to = with_pointers(context, b, signature, arguments)
        b.store(b.load(_line(b, source, start), align=8), _line(b, target, to), align=8)

    return types.none(source, types.int64, target, types.int64), emit


@intrinsic
def _add_rows(_: Any, tile: Any, offset: Any, logs: Any, rows: Any, times: Any, start: Any, stop: Any) -> Any:
    """The line of `tile` at `offset` gains Σ times[i] × logs[rows[i]], for i from start to stop."""

    def emit(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        tile, offset, logs, rows, times, start, stop = with_pointers(context, b, signature, arguments)
        total = cgutils.alloca_once_value(b, b.load(_line(b, tile, offset), align=8))
        with cgutils.for_range_slice(b, start, stop, WORD(1)) as (at, _):
            row = b.mul(b.sext(b.load(b.gep(rows, [at])), WORD), WORD(_WIDTH))
            factor = emit_splat(b, b.load(b.gep(times, [at])), _WIDTH)
            b.store(emit_fma(b, factor, b.load(_line(b, logs, row), align=8), b.load(total)), total)
        b.store(b.load(total), _line(b, tile, offset), align=8)

    return types.none(tile, types.int64, logs, rows, times, types.int64, types.int64), emit
