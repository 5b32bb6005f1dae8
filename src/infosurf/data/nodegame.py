"""nodeGame's `db.csv`, as the experiment of Balietti, Klein and Riedl saves it: a row a player and step."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from infosurf.data.records import Dictionary, Record
from infosurf.errors import located
from infosurf.files.tabular import Row, Sheet, as_label, fold
from infosurf.study.game import Match

_GAME_STAGE = "2"
_TREATMENTS: dict[str, dict[str, object]] = {
    "original": {"A": "10/3", "pi": 0.5},
    "A2_PI05": {"A": 2, "pi": 0.5},
    "A6_PI05": {"A": 6, "pi": 0.5},
    "A6_PI02": {"A": 6, "pi": 0.2},
    "A6_PI08": {"A": 6, "pi": 0.8},
}


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return "stage.stage" in columns


def read(sheet: Sheet, dictionary: Dictionary) -> Iterator[Record]:
    job = dictionary.job
    choices = [fold(f"{role} choice") for role in dictionary.roles]
    choices = [name if name in sheet.columns else name.replace("_choice", "choice") for name in choices]
    sheet.require(
        ["room", "player", "partner", "stage.round", "bonus", "bot", "timeup", *choices],
        "Use db.csv as it was saved.",
    )
    with located(f"{job.source}: [data] treatments"):
        named = (_TREATMENTS if job.game.name == "stop_go" else {}) | job.data.treatments
        treatments = {as_label(name): dictionary.design_values(design) for name, design in named.items()}
    meetings: dict[tuple[str, int, frozenset[str]], list[Row]] = defaultdict(list)
    role_of: dict[tuple[str, str], int] = {}
    for row in sheet.rows:
        if row.required("stage.stage") != _GAME_STAGE or all(map(row.is_blank, ["partner", *choices])):
            continue
        room, player, partner = map(row.required, ("room", "player", "partner"))
        meetings[room, row.count("stage.round"), frozenset((player, partner))].append(row)
        for role, column in enumerate(choices):
            if not row.is_blank(column):
                role_of[room, player], role_of[room, partner] = role, 1 - role
    matches = cache(lambda design: job.game.matches(dict(zip(dictionary.axes, design, strict=True))))
    for (room, round_, players), rows in meetings.items():
        if {role_of.get((room, player)) for player in players} != {0, 1}:
            raise rows[0].fail(
                "its two players do not have one role each. Roles must stay fixed; check `partner`."
            )
        first, second = sorted(players, key=lambda player: role_of[room, player])
        treatment = rows[0].label("treatment")
        if treatment and treatment not in treatments and not job.data.design:
            raise rows[0].fail(
                f"treatment {rows[0].quote('treatment')} is unknown. Add it to [data.treatments]."
            )
        design = dictionary.design(rows[0], treatments.get(treatment, {}))
        own = [[row for row in rows if row.label("player") == player] for player in (first, second)]
        chose = [_choosing_row(some, column) for some, column in zip(own, choices, strict=True)]
        moves = [
            dictionary.move(row, *keys) if row else None
            for row, *keys in zip(chose, dictionary.actions, choices, strict=True)
        ]
        late = [bool(row and row.flag("timeup")) for row in chose]
        bots = [any(row.flag("bot") for row in some) for some in own]
        possible = _paying(
            dictionary.possible(rows[0], None, *moves), own, matches(design), job.data.bonus_rate
        )
        yield Record(
            rows[0].place,
            rows[0].name("room"),
            design,
            round_,
            (first, second),
            possible,
            (bots[0], bots[1]),
            (late[0], late[1]),
        )


def _choosing_row(rows: Sequence[Row], column: str) -> Row | None:
    chose = [row for row in rows if not row.is_blank(column)]
    if len(chose) > 1:
        raise chose[1].fail("this player has already chosen in this round. Delete one of the rows.")
    return chose[0] if chose else None


def _paying(
    possible: tuple[int, ...], rows: Sequence[Sequence[Row]], matches: Sequence[Sequence[Match]], rate: float
) -> tuple[int, ...]:
    """The outcomes that pay the recorded bonuses. This is the only trace that the world leaves."""
    for own, views in zip(rows, matches, strict=True):
        for row in (row for row in own if not row.is_blank("bonus")):
            bonus = row.number("bonus")
            possible = tuple(o for o in possible if abs(rate * views[o].payoff - bonus) <= 0.5)
            if not possible:
                raise row.fail(
                    f"no world pays a bonus of {bonus:g} for these moves. Check the design, "
                    f"and `bonus_rate` in [data]."
                )
    return possible
