"""The innermost loop: Σ multiplicity × nature × l × log ratio, over classes, for a vector of designs.

It is generated for the shape of each criterion, and kept in numba's cache. Designs are the vector
lanes, so that a class costs plain loads and no gathers; if they are few, several classes share a vector.
One logarithm's chain of instructions is too long to keep the processor busy, so several vectors go through
together, and each turn of the loop begins their logarithms and finishes those of the turn before.
"""

import json
from collections.abc import Callable
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from infosurf.information.kernels import kernel
from infosurf.information.kernels import vectors as v
from infosurf.information.kernels.logarithm import LEAST, emit_log2
from infosurf.study.axes import Floats

TOGETHER = 4 * v.LANES
"""Classes come in multiples of this, and end with this many of multiplicity 0."""

Place = tuple[int, int]


class Formula(NamedTuple):
    """Where the loop finds things. A place is (family, slot), in tables of (slots, entries, lanes).

    A logarithm is ("stored", [place]); or ("mixed", places), the log of their sum, each times the next
    of the loop's `shares`; or ("relative", [place, *others]), which is log(1 + s (mixed / l - 1)) for the
    l at `place`, the others mixed, and one more share s. A term is (the places whose product is
    nature × l, the logarithm of l, the rivals' logarithm). Where its own logarithm is None, it is left out.
    The number of `families` decides the tables' type, and so must tell compiled loops apart.
    """

    families: int
    logs: tuple[tuple[str, tuple[Place, ...]], ...]
    terms: tuple[tuple[tuple[Place, ...], int | None, int], ...]

    @property
    def vectors(self) -> int:
        """In each turn: as many as the registers hold."""
        return 4 if sum(kind != "stored" for kind, _ in self.logs) < 2 else 2


@cache
def stream_for(formula: Formula, lanes: int) -> Callable[..., Floats]:
    """A function of (tables, entries, multiplicity, shares), giving bits of shape (terms, lanes)."""
    text = json.dumps([formula, lanes])
    terms = len(formula.terms)
    together = formula.vectors * v.LANES // lanes

    def stream(tables: Any, entries: Any, multiplicity: Floats, shares: Floats) -> Floats:
        sums = np.empty((terms, together, lanes))
        _sum_classes(text, tables, entries, multiplicity, shares, sums)
        return sums

    compiled = kernel(stream, text)
    return lambda *arguments: compiled(*arguments).sum(axis=1)


@intrinsic(prefer_literal=True)
def _sum_classes(
    _: Any, text: Any, tables: Any, entries: Any, multiplicity: Any, shares: Any, sums: Any
) -> Any:
    fields, lanes = json.loads(text.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def array(kind: Any, value: Any) -> Any:
            return context.make_array(kind)(context, builder, value)

        families = [array(tables.dtype, table) for table in cgutils.unpack_tuple(builder, arguments[1])]
        rest = map(array, signature.args[2:], arguments[2:])
        _emit_loop(builder, Formula(*fields), lanes, families, *rest)

    return types.none(text, tables, entries, multiplicity, shares, sums), emit


def _emit_loop(
    b: Any, formula: Formula, lanes: int, tables: list[Any], entries: Any, many: Any, shares: Any, out: Any
) -> None:
    width = formula.vectors * v.LANES
    together, narrow, wide = width // lanes, ir.VectorType(v.DOUBLE, lanes), ir.VectorType(v.DOUBLE, width)

    def scalar(array: Any, at: Any) -> Any:
        return b.load(b.gep(array.data, [at]))

    lengths = [b.extract_value(table.shape, 1) for table in tables]
    count = sum(len(places) for kind, places in formula.logs if kind != "stored")
    share = iter([v.emit_splat(b, scalar(shares, v.WORD(i)), width) for i in range(count)])
    sums = [cgutils.alloca_once_value(b, wide([0.0] * width)) for _ in formula.terms]

    before = b.block
    with cgutils.for_range_slice(b, v.WORD(0), many.nitems, v.WORD(together)) as (start, _):
        behind = b.select(b.icmp_signed("==", start, v.WORD(0)), many.nitems, start)
        early = [b.add(start, v.WORD(i)) for i in range(together)]
        late = [b.add(behind, v.WORD(i - together)) for i in range(together)]

        def pause(new: Any) -> Any:
            cell = cgutils.alloca_once(b, wide)
            with b.goto_block(before):
                b.store(wide([0.0] * width), cell)
            old = b.load(cell)
            b.store(new, cell)
            return old

        def value(place: Place, classes: list[Any] = late) -> Any:
            family, slot = place
            first, parts = b.mul(lengths[family], v.WORD(slot)), []
            entries_of_slot = b.gep(b.bitcast(tables[family].data, narrow.as_pointer()), [first])
            for at in classes:
                entry = scalar(entries, b.add(b.mul(at, v.WORD(len(tables))), v.WORD(family)))
                parts.append(b.load(b.gep(entries_of_slot, [b.zext(entry, v.WORD)]), align=8))
            return v.emit_join(b, parts)

        def mix(places: tuple[Place, ...]) -> Any:
            mixed = wide([LEAST] * width)  # This keeps 0 from the logarithm, at no cost.
            for place in places:
                mixed = v.emit_fma(b, next(share), value(place, early), mixed)
            return mixed

        def logarithm(kind: str, places: tuple[Place, ...]) -> Any:
            if kind == "stored":
                return value(places[0])
            if kind == "mixed":
                return emit_log2(b, mix(places), pause)
            one, above_zero = wide([1.0] * width), b.fadd(value(places[0], early), wide([1e-305] * width))
            gap = b.fsub(b.fdiv(mix(places[1:]), above_zero), one)
            excess = b.fmul(next(share), gap)
            return emit_log2(b, b.fadd(one, excess), pause, excess)

        logs = [logarithm(*log) for log in formula.logs]
        weight = v.emit_join(b, [v.emit_splat(b, scalar(many, at), lanes) for at in late])
        for (factors, own, rivals), sum_ in zip(formula.terms, sums, strict=True):
            mass = reduce(b.fmul, map(value, factors), weight)
            ratio = b.fneg(logs[rivals]) if own is None else b.fsub(logs[own], logs[rivals])
            b.store(v.emit_fma(b, mass, ratio, b.load(sum_)), sum_)

    for term, sum_ in enumerate(sums):
        offset = v.WORD(term * width)
        b.store(b.load(sum_), b.bitcast(b.gep(out.data, [offset]), wide.as_pointer()), align=8)
