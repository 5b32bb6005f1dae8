"""Short marks by which a session is known again, so that no data count twice in a chain of fits."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import NO_PLAYER, Records
from infosurf.files.tabular import as_label

_ROUNDS = 12
_TELLING = 12
"""So many matches that differ from a session's commonest one do not recur in another by chance."""


def mark(records: Records, dictionary: Dictionary) -> str:
    """A digest of the session's name and design, then one of who did what in each of its first rounds.

    The first ends in + if those rounds tell the session from every other, whatever it is called.
    """
    rounds, times, texts = defaultdict(list), records.times, records.lexicon.texts.things
    for at in np.flatnonzero(times <= np.unique(times)[:_ROUNDS][-1]).tolist():
        names = tuple(texts[name] for name in records.players[:, at].tolist() if name != NO_PLAYER)
        rounds[times[at]].append((names, dictionary.choices(records.point(at), records.outcomes(at))))
    kinds = Counter(choices for matches in rounds.values() for _, choices in matches)
    name = _digest((as_label(records.name), [f"{value:.9g}" for value in records.point(0)]))
    telling = kinds.total() - max(kinds.values()) >= _TELLING
    return "-".join([f"{name}{'+' if telling else ''}", *(_digest(sorted(own)) for own in rounds.values())])


class Fitted:
    """The marks of the sessions that a job's priors already hold."""

    def __init__(self, marks: Iterable[str]) -> None:
        self._by_opening = defaultdict(list)
        for name, *rounds in (mark.split("-") for mark in marks):
            self._by_opening[*rounds[:1]].append((name, rounds))

    def __contains__(self, mark: str) -> bool:
        """Whether this is one of them, perhaps renamed, cut shorter or played further."""
        name, *rounds = mark.split("-")
        return any(
            all(own == theirs for own, theirs in zip(rounds, their_rounds, strict=False))
            and (name.rstrip("+") == their_name.rstrip("+") or name[-1] == their_name[-1] == "+")
            for their_name, their_rounds in self._by_opening.get(tuple(rounds[:1]), ())
        )


def _digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:6]
