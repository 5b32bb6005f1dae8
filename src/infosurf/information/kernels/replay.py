"""Players' histories, run through compiled programs at every parameter point."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from infosurf.information.kernels import inlined, kernel
from infosurf.information.kernels.machine import (
    CHANCE,
    FIRST_FREE,
    LOG,
    STEP,
    STRIDE,
    TILE,
    Program,
    address_of,
    call,
)
from infosurf.information.kernels.vectors import aligned
from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.posterior import LOG_ZERO

_TO_LOG: Program = (
    *(("load", CHANCE), ("load", LOG), ("log", 0), ("add", 1, 2), ("constant", 0)),
    *(("store", LOG, 3), ("store", CHANCE, 4)),
)
_CHOICES_A_LOG = 24


class Events(NamedTuple):
    """Owner i has the events listed[starts[i]:starts[i + 1]]. The next three have an entry for each event."""

    starts: Ints
    listed: Ints
    address: Ints
    first_constant: Ints
    is_choice: Ints
    constants: Floats
    registers: int


def replay(events: Events, owners: Ints, parameters: Floats) -> Floats:
    """Σ log p, shape (owners, points). `parameters` has shape (owners or 1, parameters, points)."""
    registers = aligned((events.registers, STRIDE))
    return _replay(
        events, owners.copy(), np.array(parameters, float, order="C"), registers, address_of(_TO_LOG)
    )


def stacked(values: Values, names: Iterable[str], shape: tuple[int, ...]) -> Floats:
    """The `parameters` for `replay`, from values that broadcast to `shape`, which is (owners or 1, ...)."""
    lines = [np.broadcast_to(values[name], shape).reshape(shape[0], -1) for name in names]
    return np.stack(lines, axis=1)


def agree(compiled: Floats, plain: Floats) -> bool:
    """Whether logarithms are those of plain calls, but for where the least probabilities round to 0."""
    return bool((np.isclose(compiled, plain, rtol=1e-10, atol=1e-10) | (plain < -700)).all())


@kernel
def by_owner(owners: Ints, events: Ints, count: int) -> tuple[Ints, Ints]:
    """Where each owner's events start, and those events in their order. Event 0 is left out."""
    starts = np.zeros(count + 2, np.int64)
    for at in range(len(events)):
        if events[at]:
            starts[owners[at] + 2] += 1
    starts = starts.cumsum()
    listed = np.empty(starts[-1], np.int64)
    for at in range(len(events)):
        if events[at]:
            listed[starts[owners[at] + 1]] = events[at]
            starts[owners[at] + 1] += 1
    return starts[:-1], listed


@kernel
def _replay(events: Events, owners: Ints, parameters: Floats, registers: Floats, to_log: int) -> Floats:
    points, one = parameters.shape[2], np.ones(1)
    logs = np.empty((len(owners), points))
    for start in range(0, points, TILE):
        count = min(TILE, points - start)
        width = count + -count % STEP
        for line, owner in enumerate(owners):
            if line == 0 or len(parameters) > 1:
                for number, values in enumerate(parameters[line]):
                    for at in range(width):
                        registers[FIRST_FREE + number, at] = values[start + min(at, count - 1)]
            # Products are far cheaper than logarithms. Where one has underflowed, each choice gets its own.
            for choices_a_log in (_CHOICES_A_LOG, 1):
                _run(events, owner, registers, width, to_log, one, choices_a_log)
                underflows, found, own = 0, registers[LOG], logs[line, start:]
                for at in range(count):
                    underflows += found[at] == -np.inf
                    own[at] = LOG_ZERO if found[at] == -np.inf else found[at]
                if not underflows:
                    break
    return logs


@inlined
def _run(
    events: Events, owner: int, registers: Floats, width: int, to_log: int, one: Floats, most: int
) -> None:
    registers[CHANCE], registers[LOG], waiting = 1, 0, 0
    for at in range(events.starts[owner], events.starts[owner + 1]):
        event = events.listed[at]
        call(events.address[event], registers, events.constants, events.first_constant[event], width)
        waiting += events.is_choice[event]
        if waiting == most:
            call(to_log, registers, one, 0, width)
            waiting = 0
    call(to_log, registers, one, 0, width)
