"""The errors that users see, and the helpers that word them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any


class InfosurfError(Exception):
    """The root of every error that infosurf raises on purpose."""


class InputError(InfosurfError, ValueError):
    """The input is wrong, or past a limit. The command exits with 2."""


class ModelError(InputError):
    """A game's or model's own code failed, or returned something that is not a probability."""


class RunError(InfosurfError):
    """Sound input could not be run to its end. The command exits with 1."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, key or row) in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}" if place else str(error),)
        raise


def match_name(name: object, known: Iterable[str], kind: str) -> str:
    """The known name that `name` means, ignoring letter case where that is unambiguous.

    >>> match_name("Bayes_Nash", ["bayes_nash", "no_update"], "model")
    'bayes_nash'
    """
    choices = list(known)
    if name in choices:
        return str(name)
    typed = str(name).strip().casefold()
    alike = [choice for choice in choices if choice.casefold() == typed]
    if len(alike) == 1:
        return alike[0]
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(typed, folded, n=1)
    hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
    raise InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices) or '(none)'}.")


def match_keys(given: Any, known: Iterable[str], kind: str) -> dict[str, Any]:
    """A table with each key spelt as in `known`."""
    if not isinstance(given, Mapping):
        raise InputError(f"expected a table of `{kind} = value` lines, not {given!r}.")
    known = list(known)
    matched: dict[str, Any] = {}
    for key, value in given.items():
        name = match_name(key, known, kind)
        if name in matched:
            raise InputError(f"{name!r} is given twice. Keep one.")
        matched[name] = value
    return matched
