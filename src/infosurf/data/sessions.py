"""From files to checked sessions, with the paper's rules on which choices count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from infosurf.data.checks import check_session
from infosurf.data.gathering import gather
from infosurf.data.marks import Fitted, mark
from infosurf.data.records import Dictionary, Record, Remarks
from infosurf.errors import InputError
from infosurf.files.results import Where
from infosurf.files.tabular import anonymous
from infosurf.job.job import Job

BOT, MET_BOT, TIMEOUT = "played with a bot", "a player had met a bot earlier", "made by a time-out"


@dataclass(frozen=True)
class Played:
    """A match without names. `unscored[role]` says why that choice does not count, or is empty."""

    round: int
    players: tuple[int, int]
    possible: tuple[int, ...]
    unscored: tuple[str, str]


@dataclass(frozen=True)
class Session:
    """`matches` are in the order of their rounds, which count from 0. `mark` knows the session again."""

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
        records.sort(key=lambda record: record.round)
        check_session(records, dictionary)
        if (own_mark := mark(records, dictionary)) in fitted:
            raise InputError(
                f"{records[0].place}: this session is already in the priors of {job.source}, so it would "
                "count twice. Give new sessions only, or fit them all with the original job."
            )
        label = name if name and counts[name] == 1 else f"{name} #{at}".strip()
        design = dict(zip(dictionary.axes, records[0].design, strict=True))
        sessions.append(
            Session(label, design | _sizes(records, dictionary, remarks), _played(records), own_mark)
        )
    return sessions


def _played(records: Sequence[Record]) -> tuple[Played, ...]:
    numbers: dict[tuple[int, str], int] = {}
    tainted_since: dict[int, int] = {}
    matches = []
    for record in records:
        first, second = (numbers.setdefault(key, len(numbers)) for key in enumerate(record.players))
        met_bot = any(tainted_since.get(player, record.round) < record.round for player in (first, second))
        reason = BOT if any(record.bots) else MET_BOT if met_bot else ""
        if any(record.bots):
            tainted_since = {first: record.round, second: record.round} | tainted_since
        one, other = (reason or (TIMEOUT if late else "") for late in record.timeouts)
        matches.append(Played(record.round - 1, (first, second), record.possible, (one, other)))
    return tuple(matches)


def _sizes(records: Sequence[Record], dictionary: Dictionary, remarks: Remarks) -> dict[str, int]:
    """The `pairs` and `rounds` that models see."""
    job, by_round = dictionary.job, Counter(record.round for record in records)
    pairs, rounds = max(by_round.values()), records[-1].round
    if by_round[rounds] < pairs:
        remarks.note("Assumed that players without a row in a session's last rounds had left.")
    if job.uses("pairs"):
        remarks.note(f"Models see pairs = {pairs} where that is the most that played in one round.")
    return {
        "pairs": pairs,
        "rounds": _planned(records, dictionary, remarks) if job.uses("rounds") else rounds,
    }


def _planned(records: Sequence[Record], dictionary: Dictionary, remarks: Remarks) -> int:
    """The number of rounds that the players expected, which a session that was cut short never reached."""
    job, stated = dictionary.job, records[0].planned
    last = next((r for r in reversed(records) if any(dictionary.choices(r.possible))), records[0])
    if stated is not None:
        if stated < last.round:
            raise InputError(
                f"{last.place}: is of round {last.round}, but `rounds` is {stated:g}. Correct one."
            )
        return int(stated)
    listed = job.designs.axes["rounds"].tolist() if "rounds" in job.designs.axes else [job.fixed["rounds"]]
    enough = [int(rounds) for rounds in listed if rounds >= last.round]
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
