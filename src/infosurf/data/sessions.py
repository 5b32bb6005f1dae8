"""From files to checked sessions, with the paper's rules on which choices count."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from infosurf.data.checks import check_session
from infosurf.data.dictionary import Dictionary
from infosurf.data.gathering import gather
from infosurf.data.marks import Fitted, mark
from infosurf.data.records import Moves, Record, Remarks
from infosurf.errors import InputError
from infosurf.files.results import Where
from infosurf.files.tabular import anonymous
from infosurf.job.job import Job
from infosurf.study.numbering import Numbering

BOT, MET_BOT, TIMEOUT = "played with a bot", "a player had met a bot earlier", "made by a time-out"


@dataclass(frozen=True)
class Played:
    """A match without names. `unscored[seat]` says why that player's choices do not count, or is empty."""

    round: int
    players: tuple[int, ...]
    possible: tuple[Moves, ...]
    unscored: tuple[str, ...]
    supergame: int = field(default=0, repr=False)

    @property
    def holders(self) -> list[tuple[int, int]]:
        """Who holds each seat's memory, which starts again in each supergame."""
        return [(self.supergame, player) for player in self.players]


@dataclass(frozen=True)
class Session:
    """`matches` are ordered by supergame and round, which count from 0. `mark` knows the session again."""

    name: str
    design: dict[str, float]
    matches: tuple[Played, ...]
    mark: str = field(repr=False, compare=False)


def read_sessions(job: Job, files: Sequence[Where], remarks: Remarks | None = None) -> list[Session]:
    """The sessions of some files. `remarks` is told what was assumed, and what was left out."""
    dictionary, remarks, fitted = Dictionary(job), remarks or Remarks(), Fitted(job.data.fitted)
    groups = gather(files, dictionary, remarks)
    names = [anonymous(records[0].session) for records in groups]
    counts, sessions = Counter(names), []
    for at, (name, records) in enumerate(zip(names, groups, strict=True), 1):
        records.sort(key=lambda record: record.time)
        check_session(records, dictionary)
        if (own_mark := mark(records, dictionary)) in fitted:
            raise InputError(
                f"{records[0].place}: this session is already in the priors of {job.source}, so it would "
                "count twice. Give new sessions only, or fit them all with the original job."
            )
        label = name if name and counts[name] == 1 else f"{name} #{at}".strip()
        design = dict(zip(dictionary.axes, records[0].design, strict=True))
        sessions.append(
            Session(
                label, design | _sizes(records, dictionary, remarks), _played(records, dictionary), own_mark
            )
        )
    return sessions


def _played(records: Sequence[Record], dictionary: Dictionary) -> tuple[Played, ...]:
    keeps_roles = dictionary.job.protocol.swap == "never"
    roles = [role if keeps_roles else "" for role in dictionary.roles_of(records[0].design)]
    numbers, matches = Numbering[Hashable](), []
    tainted_since: dict[tuple[str, str], tuple[int, int]] = {}
    for record in records:
        people = list(zip(roles, record.players, strict=True))
        met_bot = any(tainted_since.get(person, record.time) < record.time for person in people)
        reason = BOT if any(record.bots) else MET_BOT if met_bot else ""
        for person in people if any(record.bots) else ():
            tainted_since.setdefault(person, record.time)
        players = tuple(numbers.number(person) for person in people)
        unscored = tuple(reason or (TIMEOUT if late else "") for late in record.timeouts)
        matches.append(Played(record.round - 1, players, record.possible, unscored, record.supergame - 1))
    return tuple(matches)


def _sizes(records: Sequence[Record], dictionary: Dictionary, remarks: Remarks) -> dict[str, int]:
    """The sizes that models see."""
    job, by_round = dictionary.job, Counter(record.time for record in records)
    groups, rounds = max(by_round.values()), max(record.round for record in records)
    if by_round[records[-1].time] < groups:
        remarks.note("Assumed that players without a row in a session's last rounds had left.")
    if job.uses("pairs") or job.uses("groups"):
        remarks.note(
            f"Models see {job.protocol.count} = {groups} where that is the most that played in one round."
        )
    supergames = len({record.supergame for record in records})
    return ({"supergames": supergames} if supergames > 1 or "supergames" in job.quantities else {}) | {
        job.protocol.count: groups,
        "rounds": _planned(records, dictionary, remarks) if job.uses("rounds") else rounds,
    }


def _planned(records: Sequence[Record], dictionary: Dictionary, remarks: Remarks) -> int:
    """The number of rounds that the players expected, which a session that was cut short never reached."""
    job, stated = dictionary.job, records[0].planned
    answered = (r for r in reversed(records) if any(dictionary.choices(r.design, r.possible)))
    last = max(answered, key=lambda record: record.round, default=records[0])
    if stated is not None:
        if stated < last.round:
            raise InputError(
                f"{last.place}: is of round {last.round}, but `rounds` is {stated:g}. Correct one."
            )
        return int(stated)
    enough = [int(rounds) for rounds in job.values_of("rounds") if rounds >= last.round]
    if len(enough) > 1 and last.round not in enough:
        raise InputError(
            f"{last.place}: its session ends after {last.round} rounds, and the job plans "
            f"{' or '.join(map(str, enough[:5]))}. Say what its players expected, in a column `rounds` or "
            "with `design = { rounds = ... }` in [data]."
        )
    planned = enough[0] if enough else last.round
    remarks.note(
        f"Assumed that players expected {planned} rounds where {last.round} are recorded. A column `rounds`, "
        "or `rounds` in [data] design, can say otherwise."
    )
    return planned
