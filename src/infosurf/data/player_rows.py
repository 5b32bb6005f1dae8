"""The product's form for any game: one row for each player and round."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from infosurf.data.columns import Columns
from infosurf.data.dictionary import Dictionary, Point
from infosurf.data.names import towards
from infosurf.data.records import Moves, Record, Remarks
from infosurf.errors import InputError, located, match_name
from infosurf.files.tabular import Row, Sheet, fold
from infosurf.study.outcomes import spread
from infosurf.study.stages import Stage, is_directed
from infosurf.study.turns import NOBODY, Turns


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    as_matches = dictionary.count_among(dictionary.match_keys, columns)
    return dictionary.count_among(dictionary.player_keys, columns) > max(2, as_matches)


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Record]:
    columns = _columns(sheet, dictionary, remarks)
    by_design: dict[Point, list[tuple[Record, Moves, list[Row]]]] = defaultdict(list)
    for members in _groups(columns):
        design, planned = columns.design(members)
        turns, of = dictionary.rules(design).turns, columns.of
        rows = _seated(members, columns, turns)
        late = columns.flags(rows, ["timeout"] * len(rows))
        record = Record(
            place=rows[0].place,
            session=rows[0].name(of["session"]) if of["session"] else "",
            design=design,
            planned=planned,
            round=rows[0].count(of["round"]),
            players=tuple(row.required(of["player"]) for row in rows),
            possible=(),
            bots=columns.flags(rows, ["bot"] * len(rows)),
            timeouts=late,
            supergame=rows[0].count(of["supergame"]) if of["supergame"] else 1,
        )
        by_design[design].append((record, _moves(rows, late, columns, design), rows))
    for design, matches in by_design.items():
        records, moves, seated = zip(*matches, strict=True)
        for record, possible in zip(records, dictionary.possible(design, moves, seated), strict=True):
            yield replace(record, possible=possible)


def _columns(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Columns:
    game, rules = dictionary.job.game, dictionary.rules(dictionary.usual_design)
    steps = list(zip(game.steps, dictionary.of_step, strict=True))
    stems = tuple(f"{dictionary.column(key)}_" for step, key in steps if is_directed(step))
    aimed = [name for name in sheet.columns if name.startswith(stems) and name.rpartition("_")[2].isdecimal()]
    stages = [fold(step.name) for step, key in steps if key == "action"]
    usual = {"action": ["action", *stages]} if len(stages) == 1 and game.stages else {}
    columns = Columns(sheet, dictionary, remarks, dictionary.player_keys, usual, aimed)
    columns.check_spelling(
        [key for key in dictionary.player_keys if key not in ("rounds", "treatment", "seat")]
    )
    needed = ["round", "player"]
    for number, (step, key) in enumerate(steps):
        varies = rules.places(spread(rules).choices[rules.turns.step == number]).any()
        if is_directed(step) or varies or isinstance(step, Stage):
            needed.append("seat" if is_directed(step) else key)
    if len(game.cast) > 1:
        needed.append("role")
    if rules.turns.seats > 1 and not (rules.turns.seats == 2 and columns.of["partner"]):
        needed.append("group")
    columns.require(needed)
    return columns


def _groups(columns: Columns) -> Iterator[list[Row]]:
    """The rows of each match. Partners name each other, or have the same group."""
    of, groups = columns.of, defaultdict[Hashable, list[Row]](list)
    for row in columns.sheet.rows:
        for name in (name for name in columns.dictionary.axes if of[name]):
            row.required(of[name])
        session = row.required(of["session"]) if of["session"] else ""
        time = (row.count(of["supergame"]) if of["supergame"] else 1), row.count(of["round"])
        group: Hashable = row.required(of["player"])
        if of["group"] and columns.dictionary.rules(columns.dictionary.usual_design).turns.seats > 1:
            group = row.required(of["group"])
        elif of["partner"]:
            group = frozenset([group, row.required(of["partner"])])
        groups[session, time, group].append(row)
    for members in groups.values():
        names = [row.label(of["player"]) for row in members]
        for row, other in zip(members, names[::-1], strict=True) if of["partner"] and len(names) == 2 else ():
            if not row.is_blank(of["partner"]) and row.label(of["partner"]) != other:
                raise row.fail("its partner is not the other player of its group. Correct one.")
        yield members


def _seated(members: list[Row], columns: Columns, turns: Turns) -> list[Row]:
    """A group's rows by role, then by `seat` or else by name, so that their order in the file is nothing."""
    of, roles = columns.of, columns.dictionary.roles
    if len(members) != turns.seats:
        raise InputError(
            f"{_places(members)}: this group has {len(members)} rows in its round, not {turns.seats}. "
            "Is a row missing, or there twice? Give a row with blanks for a player who did not answer."
        )

    def role(row: Row) -> int:
        with located(row.place):
            return roles.index(match_name(row.name(of["role"]), roles, "role")) if len(roles) > 1 else 0

    def seat(row: Row) -> int:
        return row.count(of["seat"]) if of["seat"] else 0

    rows = sorted(members, key=lambda row: (role(row), seat(row), row.label(of["player"])))
    if [*map(role, rows)] != [at for at, count in enumerate(turns.counts) for _ in range(count)]:
        wanted = ", ".join(f"{count} {name}" for name, count in zip(roles, turns.counts, strict=True))
        raise InputError(f"{_places(members)}: this group's roles are not {wanted}. Correct one.")
    if (turns.target != NOBODY).any() and [*map(seat, rows)] != list(range(1, turns.seats + 1)):
        raise InputError(
            f"{_places(members)}: its seats are not 1 to {turns.seats}, in the order of the roles."
        )
    return rows


def _moves(rows: list[Row], late: Sequence[bool], columns: Columns, design: Point) -> Moves:
    dictionary, moves = columns.dictionary, list[Hashable]()
    turns = dictionary.rules(design).turns
    for step, seat, target in turns.listed:
        key = dictionary.of_step[step]
        column = columns.of[key] if target == NOBODY else towards(dictionary.column(key), target)
        if target != NOBODY:
            columns.sheet.require([column], "A move towards each other player has a column for each seat.")
        if seat != NOBODY:
            timed_out = late[seat] and isinstance(dictionary.job.game.steps[step], Stage)
            moves.append(dictionary.move(rows[seat], key, column, design, timed_out))
            continue
        drawn = {dictionary.move(row, key, column, design) for row in rows} - {None} if column else set()
        if len(drawn) > 1:
            raise InputError(f"{_places(rows)}: one group has different values of {key}. Correct one.")
        moves.append(drawn.pop() if drawn else None)
    if column := columns.of.get("action", ""):
        for seat in (seat for seat in turns.idle if not (late[seat] or rows[seat].is_blank(column))):
            raise rows[seat].fail("it has an action, though its role has no move. Leave the cell empty.")
    return tuple(moves)


def _places(rows: Sequence[Row]) -> str:
    """The first row's place, and the numbers of the others."""
    others = [row.place.rpartition(" ")[2] for row in rows[1:12]]
    return ", ".join([rows[0].place, *others]) + (" and more" if len(rows) > 12 else "")
