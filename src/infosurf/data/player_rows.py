"""The product's form for any game: one row for each player and round."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from infosurf.data.columns import Columns
from infosurf.data.dictionary import Dictionary
from infosurf.data.names import PARTNER
from infosurf.data.records import Records, Remarks
from infosurf.data.rounds import count_from_each_supergame, part_namesakes, supply_rounds
from infosurf.data.seating import grouped, one_sided
from infosurf.errors import located, match_name
from infosurf.files.tabular import Row, Sheet, cases
from infosurf.study.outcomes import spread
from infosurf.study.stages import Stage, is_directed


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    as_matches = dictionary.count_among(dictionary.match_keys, columns)
    least = 1 if dictionary.seats == 1 else 2
    return dictionary.count_among(dictionary.player_keys, columns) > max(least, as_matches)


def read(
    sheet: Sheet,
    dictionary: Dictionary,
    remarks: Remarks,
    usual: Mapping[str, Sequence[str]] = {},
    routine: Iterable[str] = (),
) -> Iterator[Records]:
    """A lab's program may have `usual` names for some keys, and `routine` columns."""
    columns = Columns(sheet, dictionary, remarks, dictionary.player_keys, usual, routine)
    of, roles = columns.of, dictionary.roles
    columns.check_spelling(
        [key for key in dictionary.player_keys if key not in (*dictionary.seldom, "treatment")]
    )
    is_one_sided = not (of["group"] or of["partner"]) and any(of[key] for key in dictionary.partners_moves)
    if of["player"] and not of["round"]:
        supply_rounds(columns)
    columns.require(["round", "player", *moves_needed(columns), *_company_needed(columns, is_one_sided)])
    part_namesakes(columns)
    count_from_each_supergame(columns, is_one_sided or dictionary.seats == 1)

    def role_of(row: Row, column: str) -> int:
        with located(row.place):
            return roles.index(match_name(row.name(column), roles, "role")) if len(roles) > 1 else 0

    role = sheet.each(of["role"], role_of).array()
    if is_one_sided:
        return one_sided(columns, role)
    company = columns.keys("player" if dictionary.seats == 1 else "group")
    if dictionary.seats == 2 and not of["group"]:
        company = list(np.sort(columns.keys("player", "partner"), axis=0))
    group = cases(*columns.keys("session", "supergame", "round"), *company).codes
    return grouped(
        columns, group, role, sheet.each(of["seat"], Row.count).array() if of["seat"] else 0 * role
    )


def moves_needed(columns: Columns) -> Iterator[str]:
    """The keys of the stages, and of the draws that can go more than one way."""
    dictionary = columns.dictionary
    rules = dictionary.rules(dictionary.usual_design)
    for number, step in enumerate(dictionary.job.game.steps):
        if is_directed(step):
            yield "seat"
        elif isinstance(step, Stage) or rules.places(spread(rules).choices[rules.turns.step == number]).any():
            yield columns.key_of(number)


def _company_needed(columns: Columns, is_one_sided: bool) -> Iterator[str]:
    dictionary = columns.dictionary
    if len(dictionary.roles) > 1:
        yield "role"
    if is_one_sided:
        yield from (
            PARTNER + key for key in moves_needed(columns) if PARTNER + key in dictionary.partners_moves
        )
    elif dictionary.seats > 1 and not (dictionary.seats == 2 and columns.of["partner"]):
        yield "group"
