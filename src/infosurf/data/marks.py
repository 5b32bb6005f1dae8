"""Short marks by which a session is known again, so that no data count twice in a chain of fits."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Record
from infosurf.files.tabular import as_label

_ROUNDS = 12
_TELLING = 12
"""So many matches that differ from a session's commonest one do not recur in another by chance."""


def mark(records: Sequence[Record], dictionary: Dictionary) -> str:
    """A digest of the session's name and design, then one of who did what in each of its first rounds.

    The first ends in + if those rounds tell the session from every other, whatever it is called.
    """
    rounds = defaultdict(list)
    first = sorted({record.time for record in records})[:_ROUNDS]
    for record in (record for record in records if record.time <= first[-1]):
        rounds[record.time].append((record.players, dictionary.choices(record.design, record.possible)))
    kinds = Counter(choices for matches in rounds.values() for _, choices in matches)
    name = _digest((as_label(records[0].session), [f"{value:.9g}" for value in records[0].design]))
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
