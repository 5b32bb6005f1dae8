"""From files to checked sessions, with the paper's rules on which choices count."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from infosurf.data.checks import check_session
from infosurf.data.dictionary import Dictionary
from infosurf.data.gathering import gather
from infosurf.data.marks import Fitted, mark
from infosurf.data.records import NO_PLAYER, Records, Remarks, taken
from infosurf.data.seats import Seats
from infosurf.data.session import BOT, GIVEN, MET_BOT, SCORED, TIMEOUT, Person, Session
from infosurf.errors import InputError
from infosurf.files.reading import Source
from infosurf.files.tabular import Coded, anonymous, as_label, cases, natural_order
from infosurf.job.job import Job
from infosurf.study.axes import Ints


class Data:
    """The `sessions` of some files. `remarks` has what was assumed, and what was left out."""

    def __init__(self, job: Job, sources: Sequence[Source], by: str | None = None) -> None:
        self._dictionary, self.remarks = Dictionary(job, by), Remarks()
        self._records = [
            taken(own, own.times.argsort(kind="stable"))
            for own in gather(sources, self._dictionary, self.remarks)
        ]
        names = [anonymous(records.name) for records in self._records]
        counts = Counter(names)
        self.sessions = [
            self._session(name if name and counts[name] == 1 else f"{name} #{at}".strip(), records)
            for at, (name, records) in enumerate(zip(names, self._records, strict=True), 1)
        ]
        fitted = Fitted(job.data.fitted)
        for records, own in zip(self._records, self.marks, strict=True) if job.data.fitted else ():
            if own in fitted:
                raise InputError(
                    f"{records.place(0)}: this session is already in the priors of {job.source}, so it would "
                    "count twice. Give new sessions only, or fit them all with the original job."
                )

    @cached_property
    def marks(self) -> list[str]:
        """They know each session again."""
        return [mark(records, self._dictionary) for records in self._records]

    def parts(self) -> dict[str, list[Session]]:
        """For each value of the column that divides the fit, the sessions with just its choices."""
        texts, found = self._dictionary.lexicon.texts.things, dict[str, tuple[str, list[Session]]]()
        for session in self.sessions:
            numbers: dict[str, list[int]] = {}
            for number in dict.fromkeys(session.part.T[session.players.T != NO_PLAYER].tolist()):
                numbers.setdefault(as_label(texts[number]), []).append(number)
            for label, own in numbers.items():
                wanted, name = np.isin(session.part, own), anonymous(texts[own[0]])
                if self._dictionary.is_by_player:
                    name = label = session.people[session.players[wanted].max()].label
                found.setdefault(label, (name, []))[1].append(session.only(wanted))
        ordered = [found[label] for label in sorted(found, key=lambda label: natural_order(found[label][0]))]
        counts = Counter(name for name, _ in ordered)
        return {
            name if counts[name] == 1 else f"{name} #{at}": own for at, (name, own) in enumerate(ordered, 1)
        }

    def _session(self, name: str, records: Records) -> Session:
        dictionary, seats = self._dictionary, Seats.of(records, self._dictionary)
        check_session(records, seats, dictionary)
        people = cases(seats.name, seats.role * (dictionary.job.protocol.swap == "never"))
        players = np.full_like(records.players, NO_PLAYER)
        players[seats.seat, seats.match] = people.codes
        designs, possible, sizes = cases(records.design), cases(records.possible), self._sizes(records, seats)
        if len(designs.values) > 1:
            self.remarks.note(
                "A session has several designs. Its players keep their parameters through them."
            )
        return Session(
            name,
            [self._design(records, at, sizes) for at in designs.values],
            records.lexicon.outcomes.things,
            self._people(name, records, seats, people.codes),
            designs.codes,
            records.supergame - 1,
            records.round - 1,
            records.possible,
            Coded([len(records.outcomes(at)) for at in possible.values], possible.codes).array(),
            players,
            _unscored(records, players),
            records.part,
        )

    def _people(self, session: str, records: Records, seats: Seats, person: Ints) -> list[Person]:
        roles = self._dictionary.roles
        has_role = len(roles) > 1 and self._dictionary.job.protocol.swap == "never"
        order = np.lexsort((records.row[seats.seat, seats.match], records.sheet[seats.match]))
        found = {
            person[at]: Person(
                f"{session} p{number}",
                roles[seats.role[at]] if has_role else "",
                records.place(seats.match[at], seats.seat[at]),
            )
            for number, at in enumerate(order[cases(person[order]).values].tolist(), 1)
        }
        return [found[own] for own in range(len(found))]

    def _sizes(self, records: Records, seats: Seats) -> dict[str, int]:
        """The sizes that models see, apart from the rounds."""
        job, time = self._dictionary.job, cases(records.times).codes
        by_round, groups = np.bincount(time), np.bincount(time).max()
        if self._dictionary.seats == 2 and len(seats.match) == len(records):  # Each match has two records.
            groups = -(-groups // 2)
        elif by_round[-1] < groups:
            self.remarks.note("Assumed that players without a row in a session's last rounds had left.")
        if job.uses("pairs") or job.uses("groups"):
            self.remarks.note(
                f"Models see {job.protocol.count} = {groups} where that is the most that played in one round."
            )
        supergames = 1 + np.count_nonzero(np.diff(records.supergame))
        sizes = {"supergames": int(supergames)} if supergames > 1 or "supergames" in job.quantities else {}
        return sizes | {job.protocol.count: int(groups)}

    def _design(self, records: Records, at: int, sizes: dict[str, int]) -> dict[str, float]:
        dictionary, rounds = self._dictionary, int(records.round.max())
        if dictionary.job.uses("rounds"):
            rounds = self._planned(taken(records, np.flatnonzero(records.design == records.design[at])))
        return dict(zip(dictionary.axes, records.point(at), strict=True)) | sizes | {"rounds": rounds}

    def _planned(self, records: Records) -> int:
        """The rounds that the players expected, which a session that was cut short never reached."""
        dictionary, stated = self._dictionary, records.lexicon.designs.things[records.design[0]][1]
        latest_first = records.round.argsort(kind="stable")[::-1].tolist()
        at = next(
            (at for at in latest_first if any(dictionary.choices(records.point(at), records.outcomes(at)))), 0
        )
        last = int(records.round[at])
        if stated is not None:
            if stated < last:
                raise InputError(
                    f"{records.place(at)}: is of round {last}, but `rounds` is {stated:g}. Correct one."
                )
            return int(stated)
        enough = [int(rounds) for rounds in dictionary.job.values_of("rounds") if rounds >= last]
        if len(enough) > 1 and last not in enough:
            raise InputError(
                f"{records.place(at)}: its session ends after {last} rounds, and the job plans "
                f"{' or '.join(map(str, enough[:5]))}. Say what its players expected, in a column `rounds` "
                "or "
                "with `design = { rounds = ... }` in [data]."
            )
        planned = enough[0] if enough else last
        self.remarks.note(
            f"Assumed that players expected {planned} rounds where {last} are recorded. A column `rounds`, "
            "or `rounds` in [data] design, can say otherwise."
        )
        return planned


def _unscored(records: Records, players: np.ndarray) -> np.ndarray:
    unscored, with_bot = np.where(records.timeouts, TIMEOUT, SCORED), records.bots.any(axis=0)
    if with_bot.any():
        times, never = np.broadcast_to(records.times, players.shape), np.iinfo(np.int64).max
        since = np.full(players.max() + 2, never)
        np.minimum.at(since, players[:, with_bot], times[:, with_bot])
        since[NO_PLAYER] = never
        unscored[:, (since[players] < times).any(axis=0)] = MET_BOT
        unscored[:, with_bot] = BOT
    return np.where(players == NO_PLAYER, GIVEN, unscored)
