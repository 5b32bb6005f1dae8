"""A game's functions, gathered into the three things that the engine asks of a match.

Those are the question that a step puts, a player's payoff, and what a player learns.
"""

import math
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from infosurf.errors import InputError, ModelError, located, match_name
from infosurf.study.functions import NamedCall
from infosurf.study.stages import Draw, Match, Role, Step, is_single, roles_in

MAX_ACTIONS = 10_000
PREFIXES = ("", "partner_", "others_", "total_")
"""With a step's name, these are the arguments by which functions get what happened in it."""
Known = Mapping[str, Any]


class Question(NamedTuple):
    """What a step puts to a player; or to nature, which answers with `chances`."""

    stage: str
    role: str | None
    situation: Hashable
    actions: tuple[Hashable, ...]
    chances: tuple[float, ...] | None = None


NO_QUESTION = Question("", None, None, (None,), (1.0,))
"""Stands where there is no move. Its one action, None, is certain."""


class Query(NamedTuple):
    """`answer` takes a dict that holds `role`, the design, and at least the moves among `names`."""

    names: tuple[str, ...]
    answer: Callable[[Known], Any]


class Script:
    """`questions` has a query for each step. `given` are the names that every function may take."""

    def __init__(
        self, roles: Sequence[Role], steps: Sequence[Step], payoffs: Any, learns: Any, given: Iterable[str]
    ) -> None:
        self.roles, self.steps, self._given = roles, steps, ["role", *given]
        self.questions = [self._question(at) for at in range(len(steps))]
        self.payoff = self._payoff(payoffs)
        self.feedback = self._match() if learns is Match else self._feedback(learns)

    @property
    def names(self) -> set[str]:
        """Every argument that any function takes."""
        return {name for query in (*self.questions, self.payoff, self.feedback) for name in query.names}

    @property
    def shaping(self) -> set[str]:
        """The arguments that decide which moves there are, and with which actions."""
        parts = [part for step in self.steps for part in (step.when, _options(step)) if callable(part)]
        return {name for part in parts for name in NamedCall(part).names}

    def _offered(self, before: int | None = None) -> list[str]:
        return [*self._given, *(prefix + step.name for step in self.steps[:before] for prefix in PREFIXES)]

    def _question(self, at: int) -> Query:
        step, offered = self.steps[at], self._offered(at)
        when = _query(step.when or True, f"`when` of {step.name}", offered)
        if isinstance(step, Draw):
            return _nature(step, when, offered)
        actions = _query(step.actions, f"`actions` of {step.name}", offered, _as_actions)
        sees = _query(step.sees, f"`sees` of {step.name}", offered, _hashable)

        def question(known: Known) -> Question:
            if not when.answer(known):
                return NO_QUESTION
            return Question(step.name, known["role"], sees.answer(known), actions.answer(known))

        return _combined(question, when, actions, sees)

    def _payoff(self, payoffs: Any) -> Query:
        names = [role.name for role in self.roles]
        alone = len(names) == 1 or "role" in NamedCall(payoffs).names

        def checked(paid: Any) -> Any:
            if alone and _is_finite(paid):
                return [paid] * len(names)
            is_listed = isinstance(paid, Sequence) or getattr(paid, "ndim", 0) == 1
            if is_listed and len(paid) == len(names) and all(map(_is_finite, paid)):
                return paid
            raise ModelError(
                "Return the player's payoff, a finite number."
                if len(names) == 1
                else f"Return a number for each of {', '.join(names)}; or name `role`, and return that one's."
            )

        by_role = _query(payoffs, "`payoffs`", self._offered(), checked)
        return _combined(lambda known: float(by_role.answer(known)[names.index(known["role"])]), by_role)

    def _feedback(self, learns: Any) -> Query:
        offered = [*self._offered(), "payoff"]
        if callable(learns):
            told = _query(learns, "`learns`", offered, _hashable)
        else:
            with located("`learns`"):
                listed = self._everything() if learns is None else learns
                listed = [listed] if isinstance(listed, str) else listed
                names = tuple(dict.fromkeys(match_name(name, offered, "name") for name in listed))
            record = namedtuple("Match", names, rename=True)  # type: ignore[misc]
            told = Query(names, lambda known: record(*(known[name] for name in names)))
        if "payoff" not in told.names:
            return told
        return _combined(
            lambda known: told.answer({**known, "payoff": self.payoff.answer(known)}), told, self.payoff
        )

    def _everything(self) -> list[str]:
        """The names that tell a player the whole match."""
        counts = [role.players for role in self.roles]
        others = "partner_" if counts in ([2], [1, 1]) else "others_"
        names = []
        for step in self.steps:
            shared = not is_single(step, self.roles) and roles_in(step, self.roles)
            names += [step.name, others + step.name] if shared else [step.name]
        return [*names, "payoff"]

    def _match(self) -> Query:
        """Two roles that move once each learn a `Match`."""
        first, second = (role.name for role in self.roles)
        asked = {step.name: query for step, query in zip(self.steps, self.questions, strict=True)}

        def match(known: Known) -> Match:
            own, other = (first, second) if known["role"] == first else (second, first)
            situation = asked[own].answer(known).situation if own in asked else None
            paid = (self.payoff.answer({**known, "role": role}) for role in (own, other))
            return Match(known["world"], situation, known.get(own), known.get(other), *paid)

        return _combined(match, Query(tuple(asked), match), self.payoff, *self.questions[1:])


def _options(step: Step) -> Any:
    return step.chances if isinstance(step, Draw) else step.actions


def _nature(step: Draw, when: Query, offered: Sequence[str]) -> Query:
    label, chances = f"`chances` of {step.name}", step.chances
    if isinstance(chances, Mapping):
        each = {result: _query(chance, label, offered) for result, chance in chances.items()}
        listed = _combined(
            lambda known: {k: query.answer(known) for k, query in each.items()}, *each.values()
        )
    else:
        listed = _query(chances, label, offered)

    def question(known: Known) -> Question:
        if not when.answer(known):
            return NO_QUESTION
        found = listed.answer(known)
        with located(f"{label} gave {found!r}{_place(listed.names, known)}"):
            return Question(step.name, known["role"], None, *_as_chances(found))

    return _combined(question, when, listed)


def _combined(answer: Callable[[Known], Any], *parts: Query) -> Query:
    return Query(tuple(dict.fromkeys(name for part in parts for name in part.names)), answer)


def _query(
    given: Any, label: str, offered: Sequence[str], checked: Callable[[Any], Any] | None = None
) -> Query:
    """A user's function, or a constant in its place. Errors name it, and the values that it was given."""
    if not callable(given):
        with located(f"{label} is {given!r}"):
            constant = checked(given) if checked else given
        return Query((), lambda known: constant)
    call = NamedCall(given)
    with located(label):
        call.check(offered)
    names = tuple(name for name in call.names if name in offered)

    def answer(known: Known) -> Any:
        try:
            found = given(**{name: known[name] for name in names})
        except Exception as error:
            hint = " Declare a design axis of whole numbers as Quantity(whole=True)."
            hint = hint if "interpreted as an integer" in str(error) else ""
            raise ModelError(f"{label} raised {error!r}{_place(names, known)}.{hint}") from error
        try:
            return checked(found) if checked else found
        except InputError as error:
            raise ModelError(f"{label} gave {found!r}{_place(names, known)}. {error}") from error

    return Query(names, answer)


def _place(names: Sequence[str], known: Known) -> str:
    return " for " + ", ".join(f"{name} = {known[name]!r}" for name in names) if names else ""


def _as_actions(given: Any) -> tuple[Hashable, ...]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise ModelError("Give the actions as a list of distinct names or numbers.")
    listed = sorted(given, key=str) if isinstance(given, set | frozenset) else islice(given, MAX_ACTIONS + 1)
    actions = tuple(action.item() if isinstance(action, np.generic) else action for action in listed)
    if not actions:
        raise ModelError("A stage needs at least one action. Use `when` for a player who has no move.")
    if len(actions) > MAX_ACTIONS:
        raise ModelError(f"The limit is {MAX_ACTIONS:,} actions. Use coarser steps.")
    plain = {action.casefold() if isinstance(action, str) else _hashable(action) for action in actions}
    if len(plain - {None}) < len(actions):
        raise ModelError("Give the actions as a list of distinct names or numbers, none of them None.")
    return actions


def _as_chances(given: Any) -> tuple[tuple[Hashable, ...], tuple[float, ...]]:
    if not isinstance(given, Mapping) or not given or not all(map(_is_finite, given.values())):
        raise ModelError("Give a dict from each result to its probability.")
    chances = tuple(map(float, given.values()))
    if min(chances) < 0 or abs(sum(chances) - 1) > 1e-9:
        raise ModelError("The probabilities must be 0 or more and sum to 1.")
    return _as_actions(list(given)), chances


def _hashable(value: Any) -> Hashable:
    try:
        hash(value)
    except TypeError as error:
        raise ModelError(
            "It must be hashable. Use a tuple in place of a list, a dict or an array."
        ) from error
    return value


def _is_finite(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and math.isfinite(value)
