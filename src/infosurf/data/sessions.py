"""From files to checked sessions, with the paper's rules on which choices count."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from infosurf.data import nodegame, otree, own_form
from infosurf.data.records import Dictionary, Record
from infosurf.errors import InputError
from infosurf.files.results import Where
from infosurf.files.tabular import anonymous, as_label, read_sheets
from infosurf.job.job import Job

_FORMS = (nodegame, otree, own_form)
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
    """`matches` are in the order of their rounds, which count from 0."""

    name: str
    design: dict[str, float]
    matches: tuple[Played, ...]


def read_sessions(job: Job, files: Sequence[Where]) -> list[Session]:
    """Each file may be in any of the forms. A session may go on in another file."""
    dictionary = Dictionary(job)
    expected = f"an oTree or nodeGame export, or the columns {', '.join(dictionary.keys[:-4])}"
    groups: list[list[Record]] = []
    by_name: dict[str, list[list[Record]]] = defaultdict(list)
    for file in map(Path, files):
        for sheet in read_sheets(
            file, lambda cells: any(f.recognises(cells, dictionary) for f in _FORMS), expected
        ):
            form = next(form for form in _FORMS if form.recognises(sheet.columns, dictionary))
            own: dict[str, list[Record]] = defaultdict(list)
            for record in form.read(sheet, dictionary):
                own[as_label(record.session)].append(record)
            for name, records in own.items():
                if not _continues(by_name[name], records):
                    by_name[name].append(records)
                    groups.append(records)
    if not groups:
        raise InputError(
            f"{', '.join(anonymous(str(file)) for file in files) or 'fit'}: there are no matches to fit."
        )
    names = [anonymous(records[0].session) for records in groups]
    counts = Counter(names)
    names = [
        name if name and counts[name] == 1 else f"{name} #{at}".strip() for at, name in enumerate(names, 1)
    ]
    return [_session(name, records, dictionary) for name, records in zip(names, groups, strict=True)]


def _continues(namesakes: list[list[Record]], records: list[Record]) -> bool:
    """Join records to an earlier session of that name if they are other rounds of it. Refuse a copy."""
    for earlier in namesakes:
        before = {(record.round, record.players): record for record in earlier}
        shared = [
            (before[key], record) for record in records if (key := (record.round, record.players)) in before
        ]
        if shared and all(
            old.design == new.design and set(old.possible) & set(new.possible) for old, new in shared
        ):
            old, new = shared[0]
            raise InputError(
                f"{new.place}: repeats {old.place}. Give each session once, or rename one that is different."
            )
    for earlier in namesakes:
        if not {record.round for record in earlier} & {record.round for record in records}:
            earlier += records
            return True
    return False


def _session(name: str, records: list[Record], dictionary: Dictionary) -> Session:
    records = sorted(records, key=lambda record: record.round)
    opening = [record.players for record in records if record.round == records[0].round]
    # Both roles may be numbered 1, 2, ...; otherwise one name is one person.
    numbered_by_role = {pair[0] for pair in opening} == {pair[1] for pair in opening}
    rounds = list(dict.fromkeys(record.round for record in records))
    previous = dict(zip(rounds[1:], rounds, strict=False))
    numbers: dict[tuple[int, str], int] = {}
    last: dict[tuple[int, str], tuple[int, Record]] = {}
    tainted_since: dict[int, int] = {}
    matches = []
    for record in records:
        if record.design != records[0].design:
            raise InputError(
                f"{record.place}: its design differs from that of {records[0].place}. "
                f"Give it a session of its own."
            )
        for role, player in enumerate(record.players):
            key = role * numbered_by_role, player
            if not record.bots[role]:
                _check_player(role, record, last.get(key), previous.get(record.round), dictionary)
            last[key] = role, record
        first, second = (numbers.setdefault(key, len(numbers)) for key in enumerate(record.players))
        met_bot = any(tainted_since.get(player, record.round) < record.round for player in (first, second))
        reason = BOT if any(record.bots) else MET_BOT * met_bot
        if any(record.bots):
            tainted_since = {first: record.round, second: record.round} | tainted_since
        unscored = (reason or TIMEOUT * record.timeouts[0], reason or TIMEOUT * record.timeouts[1])
        matches.append(Played(record.round - 1, (first, second), record.possible, unscored))
    sizes = {"pairs": max(Counter(match.round for match in matches).values()), "rounds": records[-1].round}
    return Session(name, dict(zip(dictionary.axes, records[0].design, strict=True)) | sizes, tuple(matches))


def _check_player(
    role: int,
    record: Record,
    seen: tuple[int, Record] | None,
    previous_round: int | None,
    dictionary: Dictionary,
) -> None:
    """`seen` is the player's last role and match."""
    who = f"{record.place}: its {dictionary.roles[role]} player"
    if seen and seen[1].round == record.round:
        raise InputError(f"{who} is already in round {record.round}, at {seen[1].place}. Correct one.")
    if seen and seen[0] != role:
        raise InputError(f"{who} was {dictionary.roles[seen[0]]} at {seen[1].place}. Roles must stay fixed.")
    if (seen[1].round if seen else None) != previous_round and not dictionary.job.data.absences:
        raise InputError(
            f"{who} was not in round {previous_round}. Is a name mistyped, or a row missing? If players did "
            "join late or sit rounds out, set `absences = true` in [data]."
        )
