"""Calling users' functions with the arguments that they name."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from infosurf.errors import InputError, located, match_name


class NamedCall:
    """A function that receives, by name, only the arguments in its signature. A `partial` keeps its own.

    >>> NamedCall(lambda a, b=1: a + b)({"a": 2, "c": 5})
    3
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise InputError(f"{function!r} is not a function.")
        parameters = inspect.signature(function).parameters.values()
        fixed = function.keywords if isinstance(function, partial) else {}
        named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        named = [p for p in named if p.name not in fixed]
        self.function = function
        self.names = tuple(p.name for p in named)
        self.required = tuple(p.name for p in named if p.default is p.empty)

    def check(self, offered: Iterable[str]) -> None:
        """Refuse a function that needs an argument which nobody will pass."""
        offered = list(offered)
        with located(f"function {getattr(self.function, '__name__', self.function)}"):
            for name in self.required:
                if (meant := match_name(name, offered, "argument")) != name:
                    raise InputError(f"spell the argument {name!r} as {meant!r}.")

    def __call__(self, offered: Mapping[str, Any]) -> Any:
        return self.function(**{name: offered[name] for name in self.names if name in offered})
