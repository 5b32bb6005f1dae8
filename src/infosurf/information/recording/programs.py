"""Symbols as a list of instructions, with their numbers set apart, so that like cases share one program."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import permutations
from typing import TYPE_CHECKING, Any

from infosurf.information.recording.symbols import Given, Stack, Symbol, Unrecordable, apply
from infosurf.study.caller import Caller, Values
from infosurf.study.probabilities import rounding_of
from infosurf.study.script import Question

if TYPE_CHECKING:  # Recording alone does not need the compiler.
    from infosurf.information.kernels.machine import Program


def program_of(results: Mapping[int, Any]) -> tuple["Program", list[Any]]:
    """The program that stores `results` in their registers, and its constants, which may be `Given`.

    >>> program_of({2: 0.5 * Symbol("load", 2)})
    ((('constant', 0), ('load', 2), ('multiply', 0, 1), ('store', 2, 2)), [0.5])
    """
    instructions: list[tuple[Any, ...]] = []
    constants: list[Any] = []
    places: dict[int, int] = {}

    def place(value: Any) -> int:
        if isinstance(value, Stack):
            raise Unrecordable("it gives a stack of values where one is wanted")
        if isinstance(value, Given) or not isinstance(value, Symbol):
            constants.append(value if isinstance(value, Given) else float(value))
            instructions.append(("constant", len(constants) - 1))
            return len(instructions) - 1
        if id(value) not in places:
            operands = value.operands if value.operation == "load" else [*map(place, value.operands)]
            instructions.append((value.operation, *operands))
            places[id(value)] = len(instructions) - 1
        return places[id(value)]

    changed = {at: value for at, value in results.items() if not _is_load(value, at)}
    stores = [("store", at, place(value)) for at, value in changed.items()]
    return (*instructions, *stores), constants


def chances_of(caller: Caller, round_: int, memory: Any, question: Question, values: Values) -> list[Any]:
    """Each action's probability, by the rule of `as_rows`, for a memory and `values` that hold symbols."""
    answer = caller.model.choose(caller.choose_arguments(round_, memory, question, values))
    if not isinstance(answer, Mapping) or answer.keys() - question.actions:
        raise Unrecordable("it does not return a dict of its actions' probabilities")
    rest: Any = 0.0
    if len(answer) == len(question.actions) - 1:
        rest = 1 - sum(answer.values())
        rest = apply("where", abs(rest) <= rounding_of(len(answer)), 0.0, rest)
    return [answer.get(action, rest) for action in question.actions]


def checked(chances: Sequence[Any]) -> list[Any]:
    """The same, but NaN wherever one is negative or they do not sum to 1. Plain calls then take over."""
    shares, factors, offsets = zip(*map(_affine, chances), strict=True)
    if len(chances) == 1 or len({*map(_key, factors)}) > 1 or not (scores := _logit_scores(shares)):
        return _if_sound(chances, [chances])
    # This form of a logit takes one exponential less and no maximum, and each share stands alone.
    others = [scores[:at] + scores[at + 1 :] for at in range(len(scores))]
    found = [
        factor / (sum(apply("exp", other - own) for other in rivals) + 1) + offset
        for own, rivals, factor, offset in zip(scores, others, factors, offsets, strict=True)
    ]
    # Chances that are linear in the shares are sound if they are so wherever one share is 1.
    corners = {
        _key(own): [*offsets[:at], *offsets[at + 1 :], factors[0] + own] for at, own in enumerate(offsets)
    }
    return _if_sound(found, corners.values())


def _if_sound(results: Sequence[Any], lists: Iterable[Sequence[Any]]) -> list[Any]:
    # Σ|p| ≥ Σp, so both are near 1 just where 1 - Σp and Σ|p| - 1 are small.
    faults = (apply("maximum", 1 - sum(own), sum(map(abs, own)) - 1) for own in lists)
    is_sound = reduce(partial(apply, "maximum"), faults) < 1e-12
    if not isinstance(is_sound, Symbol) and is_sound:
        return list(results)
    return [apply("where", is_sound, own, math.nan) for own in results]


def _affine(chance: Any) -> tuple[Any, Any, Any]:
    """It as (share, factor, offset), for share × factor + offset. The share is None if no logit's shows."""
    if _is(chance, "divide") and _is(chance.operands[0], "exp"):
        return chance, 1, 0
    for inner, other in (
        permutations(chance.operands) if _is(chance, "add") or _is(chance, "multiply") else ()
    ):
        share, factor, offset = _affine(inner)
        if share is not None and chance.operation == "add":
            return share, factor, offset + other
        if share is not None:
            return share, factor * other, offset * other if isinstance(offset, Symbol) or offset else 0
    return None, 0, chance


def _key(value: Any) -> Any:
    return id(value) if isinstance(value, Symbol) else float(value)


def _logit_scores(chances: Sequence[Any]) -> list[Any]:
    """The scores s, if the chances are exp(s - c) / Σ exp(s - c); else none."""
    if not all(_is(chance, "divide") and _is(chance.operands[0], "exp") for chance in chances):
        return []
    odds = [chance.operands[0] for chance in chances]
    wholes = {id(chance.operands[1]): chance.operands[1] for chance in chances}
    if any(sorted(map(id, _terms(whole))) != sorted(map(id, odds)) for whole in wholes.values()):
        return []
    scores = [own.operands[0] for own in odds]
    if all(_is(score, "subtract") and score.operands[1] is scores[0].operands[1] for score in scores):
        return [score.operands[0] for score in scores]
    return scores


def _terms(total: Any) -> list[Any]:
    return [term for part in total.operands for term in _terms(part)] if _is(total, "add") else [total]


def _is(thing: Any, operation: str) -> bool:
    return isinstance(thing, Symbol) and thing.operation == operation


def _is_load(value: Any, register: int) -> bool:
    return _is(value, "load") and value.operands == (register,)
