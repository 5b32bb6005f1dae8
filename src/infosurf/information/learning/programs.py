"""Symbols as a list of instructions, with their numbers set apart, so that like cases share one program."""

from collections.abc import Mapping
from typing import Any

from infosurf.information.kernels.machine import Program
from infosurf.information.learning.symbols import Stack, Symbol, Unrecordable


def program_of(results: Mapping[int, Any]) -> tuple[Program, list[float]]:
    """The program that stores `results` in their registers, and the constants that it needs.

    >>> program_of({2: 0.5 * Symbol("load", 2)})
    ((('constant', 0), ('load', 2), ('multiply', 0, 1), ('store', 2, 2)), [0.5])
    """
    instructions: list[tuple[Any, ...]] = []
    constants: list[float] = []
    places: dict[int, int] = {}

    def place(value: Any) -> int:
        if isinstance(value, Stack):
            raise Unrecordable("it gives a stack of values where one is wanted")
        if not isinstance(value, Symbol):
            constants.append(float(value))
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


def _is_load(value: Any, register: int) -> bool:
    return isinstance(value, Symbol) and value.operation == "load" and value.operands == (register,)
