"""nodeGame's `db.csv`, as the experiment of Balietti, Klein and Riedl saves it: a row a player and step."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from infosurf.data.columns import Columns
from infosurf.data.designs import design_of
from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Moves, Point, Records, Remarks
from infosurf.errors import InputError
from infosurf.files.tabular import Row, Sheet, as_label, fold
from infosurf.study.outcomes import complete

_GAME_STAGE = "2"
_ROUTINE = (
    "room",
    "player",
    "partner",
    "bonus",
    "time",
    "timestamp",
    "stage.stage",
    "stage.step",
    "stage.round",
)
_TREATMENTS: dict[str, dict[str, object]] = {
    "original": {"A": "10/3", "pi": 0.5},
    "A2_PI05": {"A": 2, "pi": 0.5},
    "A6_PI05": {"A": 6, "pi": 0.5},
    "A6_PI02": {"A": 6, "pi": 0.2},
    "A6_PI08": {"A": 6, "pi": 0.8},
}


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return "stage.stage" in columns and dictionary.has_match_form


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Records]:
    job, columns = dictionary.job, _columns(sheet, dictionary, remarks)
    payoffs, lexicon, matches = cache(partial(_payoffs, dictionary)), dictionary.lexicon, []
    of, choices = columns.of, [columns.of[key] for key in dictionary.actions]
    for (first, second), own in _meetings(columns):
        row = (own[0] or own[1])[0]
        treatment = row.label(of["treatment"]) if of["treatment"] else ""
        if treatment and treatment not in columns.treatments and not job.data.design:
            raise row.fail(f"treatment {row.quote(of['treatment'])} is unknown. Add it to [data.treatments].")
        design, planned = design_of(columns, own[0] + own[1])
        moves, late, bots = [], [], []
        for role, rows in enumerate(own):
            chose = _choosing_row(rows, choices[role])
            late.append(bool(chose and chose.flag(of[dictionary.timeouts[role]])))
            bots.append(any(step.flag(of[dictionary.bots[role]]) for step in rows))
            moves.append(
                dictionary.move(chose, dictionary.actions[role], choices[role], design) if chose else None
            )
        seen = [
            dictionary.move(step, "world", of["world"], design) for step in own[0] + own[1] if of["world"]
        ]
        world = next((world for world in seen if world is not None), None)
        (possible,) = dictionary.possible(design, [(world, *moves)], lambda _, row=row: [row, row])  # type: ignore[misc]
        possible = _paying(possible, own, payoffs(design, possible), job.data.bonus_rate)
        matches.append(
            {
                "sheet": lexicon.sheets.number(sheet),
                "session": lexicon.texts.number(row.name(of["session"])),
                "design": lexicon.designs.number((design, planned)),
                "supergame": 1,
                "round": row.count(of["round"]),
                "possible": lexicon.outcomes.number(possible),
                "is_demo": False,
                "row": [(rows or [row])[0].at for rows in own],
                "players": [lexicon.texts.number(first), lexicon.texts.number(second)],
                "bots": bots,
                "timeouts": late,
            }
        )
    if matches:
        arrays = {name: np.array([match[name] for match in matches]).T for name in matches[0]}
        yield Records(lexicon, part=columns.parts(arrays["row"]), **arrays)


def _columns(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Columns:
    usual = {"session": ["room"], "round": ["stage.round"]}
    for role, action in zip(dictionary.roles, dictionary.actions, strict=True):
        usual |= {role: ["player"], action: [fold(f"{role}choice"), fold(f"{role} choice")]}
    usual |= dict.fromkeys(dictionary.bots, ["bot"]) | dict.fromkeys(dictionary.timeouts, ["timeup"])
    columns = Columns(sheet, dictionary, remarks, dictionary.match_keys, usual, _ROUTINE)
    needed = [columns.of[key] or names[0] for key, names in usual.items()]
    sheet.require(["player", "partner", "bonus", *needed], "Use db.csv as it was saved.")
    if renamed := [role for role in dictionary.roles if columns.of[role] != "player"]:
        raise InputError(
            f"{sheet.name}: names players in `player` and `partner`. Take {renamed[0]} out of [data] fields."
        )
    columns.check()
    if dictionary.job.game.name == "stop_go":
        known = {as_label(name): dictionary.design_values(design) for name, design in _TREATMENTS.items()}
        columns.treatments = known | columns.treatments
    return columns


def _meetings(columns: Columns) -> Iterator[tuple[tuple[str, str], list[list[Row]]]]:
    """Each match's two players, the first role's first, with the rows of each.

    `partner` need stand in only one of the rows that two partners have in a round.
    """
    choices = [columns.of[key] for key in columns.dictionary.actions]
    steps: dict[tuple[str, int, str], list[Row]] = defaultdict(list)
    partner_of: dict[tuple[str, int, str], str] = {}
    for row in (row for row in columns.sheet.rows if row.required("stage.stage") == _GAME_STAGE):
        if row.is_blank("player") and all(map(row.is_blank, ["partner", *choices])):
            continue
        room, round_ = row.required(columns.of["session"]), row.count(columns.of["round"])
        player, partner = row.required("player"), row.label("partner")
        steps[room, round_, player].append(row)
        for one, other in () if row.is_blank("partner") else ((player, partner), (partner, player)):
            if partner_of.setdefault((room, round_, one), other) != other:
                raise row.fail("it gives a player a second partner in this round. Check `partner`.")
    role_of: dict[tuple[str, str], int] = {}
    for (room, round_, player), rows in steps.items():
        for role, row in (
            (role, row) for role, c in enumerate(choices) for row in rows if not row.is_blank(c)
        ):
            if (room, round_, player) not in partner_of:
                raise row.fail("no row names this player's partner in this round. Fill in `partner`.")
            role_of[room, player], role_of[room, partner_of[room, round_, player]] = role, 1 - role
    done = set()
    for (room, round_, player), partner in partner_of.items():
        if (room, round_, partner) in done:
            continue
        done.add((room, round_, player))
        if {role_of.get((room, player)), role_of.get((room, partner))} != {0, 1}:
            raise steps[room, round_, player][0].fail(
                "its two players do not have one role each. Roles must stay fixed; check `partner`."
            )
        players = (partner, player) if role_of[room, player] else (player, partner)
        yield players, [steps.get((room, round_, own), []) for own in players]


def _choosing_row(rows: Sequence[Row], column: str) -> Row | None:
    chose = [row for row in rows if not row.is_blank(column)]
    if len(chose) > 1:
        raise chose[1].fail("this player has already chosen in this round. Delete one of the rows.")
    return chose[0] if chose else None


def _payoffs(dictionary: Dictionary, design: Point, possible: tuple[Moves, ...]) -> list[dict[Moves, float]]:
    """For each role, what each outcome pays it."""
    rules = dictionary.rules(design)
    paid = rules.payoffs(complete(rules, possible, len(possible)).choices)
    return [dict(zip(possible, own, strict=True)) for own in paid.tolist()]


def _paying(
    possible: tuple[Moves, ...],
    rows: Sequence[Sequence[Row]],
    payoffs: Sequence[dict[Moves, float]],
    rate: float,
) -> tuple[Moves, ...]:
    """The outcomes that pay the recorded bonuses. This is the only trace that the world leaves."""
    for own, paid in zip(rows, payoffs, strict=True):
        for row in (row for row in own if not row.is_blank("bonus")):
            bonus = row.number("bonus")
            possible = tuple(outcome for outcome in possible if abs(rate * paid[outcome] - bonus) <= 0.5)
            if not possible:
                raise row.fail(
                    f"no world pays a bonus of {bonus:g} for these moves. Check the design, "
                    f"and `bonus_rate` in [data]."
                )
    return possible
