"""Variable elimination, at every parameter point at once."""

import heapq
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from infosurf.study.axes import Floats

_AT_ONCE = 4_000_000


class Factor(NamedTuple):
    """`values` has an axis for each variable of `scope`, then one of parameter points, or of length 1."""

    scope: tuple[Hashable, ...]
    values: Floats


class Step(NamedTuple):
    """Multiply the factors `inputs` over `scope`, and sum out its first variable into a new factor."""

    inputs: list[int]
    scope: tuple[Hashable, ...]
    entries: int


def schedule(scopes: Sequence[tuple[Hashable, ...]], sizes: Mapping[Hashable, int]) -> list[Step]:
    """Greedily eliminate whichever variable makes the smallest table."""
    scopes = list(scopes)
    holding: dict[Hashable, set[int]] = defaultdict(set)
    for number, scope in enumerate(scopes):
        for variable in scope:
            holding[variable].add(number)
    variables = list(holding)
    rank = {variable: at for at, variable in enumerate(variables)}

    def step(variable: Hashable) -> Step:
        inputs = sorted(holding[variable])
        scope = tuple(dict.fromkeys([variable, *(other for number in inputs for other in scopes[number])]))
        return Step(inputs, scope, math.prod(sizes[other] for other in scope))

    queue, steps = sorted((step(variable).entries, at) for at, variable in enumerate(variables)), []
    while queue:
        entries, at = heapq.heappop(queue)
        if variables[at] not in holding or (chosen := step(variables[at])).entries != entries:
            continue  # A later entry has taken this one's place.
        steps.append(chosen)
        scopes.append(chosen.scope[1:])
        del holding[variables[at]]
        for other in scopes[-1]:
            holding[other] = holding[other].difference(chosen.inputs) | {len(scopes) - 1}
        for other in scopes[-1]:
            heapq.heappush(queue, (step(other).entries, rank[other]))
    return steps


def log_total(factors: Sequence[Factor], steps: Sequence[Step], points: int) -> Floats:
    """log Σ Π factors at each point. Every table is rescaled at every point, so nothing underflows."""
    logs = np.zeros(points)
    width = max(1, _AT_ONCE // max((step.entries for step in steps), default=1))
    for start in range(0, points, width):
        part = slice(start, start + width)
        live = {
            n: Factor(scope, v if v.shape[-1] == 1 else v[..., part]) for n, (scope, v) in enumerate(factors)
        }
        for number, step in enumerate(steps, len(factors)):
            axis = {variable: at for at, variable in enumerate(step.scope, 1)}
            operands: list[Any] = [
                x for f in map(live.pop, step.inputs) for x in (f.values, [*map(axis.get, f.scope), 0])
            ]
            values = np.einsum(*operands, [*range(2, len(axis) + 1), 0])
            top = values.reshape(-1, values.shape[-1]).max(axis=0)
            with np.errstate(divide="ignore"):
                logs[part] += np.log(top)
            live[number] = Factor(step.scope[1:], values / np.where(top > 0, top, 1))
    return logs
