"""Symbols as a list of instructions, with their numbers set apart, so that like cases share one program."""

from collections.abc import Mapping
from typing import Any

from infosurf.information.kernels.machine import Program
from infosurf.information.recording.symbols import Given, Stack, Symbol, Unrecordable, apply
from infosurf.study.caller import Caller, Values
from infosurf.study.probabilities import rounding_of
from infosurf.study.script import Question


def program_of(results: Mapping[int, Any]) -> tuple[Program, list[Any]]:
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


def _is_load(value: Any, register: int) -> bool:
    return isinstance(value, Symbol) and value.operation == "load" and value.operands == (register,)
