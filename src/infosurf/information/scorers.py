"""What gives one type's Σ log p of sessions or people, at any parameter values."""

from typing import Protocol

from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table


class Scorer(Protocol):
    def logs(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        """Shape (owners, points), for owners in rising order.

        `values` broadcast to `shape`, which is (owners or 1, ...).
        """


def scorer_of(table: Table, sessions: Sessions, by_person: bool, has_all_points: bool) -> Scorer:
    """`has_all_points` promises that no values will come but those of the table."""
    if table.learns:
        from infosurf.information.recording.replay import Replay  # Only this needs the compiler.

        return Replay(table, sessions, by_person)
    from infosurf.information.cases import Cases
    from infosurf.information.counted import Counted

    return Counted(table, Cases.of(table, has_all_points), sessions, by_person)


def lines_of(values: Values, some: Ints) -> dict[str, Floats]:
    """Some lines of the arrays that have a line for each owner."""
    return {name: own[some] if len(own) > 1 else own for name, own in values.items()}
