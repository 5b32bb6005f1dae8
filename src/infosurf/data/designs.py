"""The design of each match in a table."""

import math
from collections.abc import Sequence

from infosurf.data.columns import Columns
from infosurf.data.records import Point
from infosurf.errors import located
from infosurf.files.tabular import Coded, Row, cases
from infosurf.study.axes import Ints, Quantity


def designs_of(columns: Columns, rows: Ints) -> Ints:
    """Each match's, as a place in the lexicon. `rows` has shape (seats, matches)."""
    sheet, names = columns.sheet, [column for key in _keys(columns) for column in columns.all[key]]
    found = cases(*cases(*map(sheet.codes, [columns.of["treatment"], *names])).codes[rows])
    designs = (design_of(columns, [Row(sheet, row) for row in rows[:, at].tolist()]) for at in found.values)
    return Coded([*map(columns.dictionary.lexicon.designs.number, designs)], found.codes).array()


def design_of(columns: Columns, rows: Sequence[Row]) -> tuple[Point, float | None]:
    """That of one match, and its session's planned rounds if known.

    Whatever its rows, its treatment and `[data] design` say of an axis must agree. Where they all
    say nothing, the job's only value is assumed.
    """
    row, dictionary, known = rows[0], columns.dictionary, dict[str, float]()
    treatment = (
        columns.treatments.get(row.label(columns.of["treatment"]), {}) if columns.of["treatment"] else {}
    )
    for name in _keys(columns):
        said = [
            (_value(dictionary.job.quantities[name], r, c), c)
            for c in columns.all[name]
            for r in rows
            if not r.is_blank(c)
        ]
        said += [(treatment[name], "its treatment")] if name in treatment else []
        if not said and name != "rounds":
            known[name] = columns.assumed[name] if name in columns.assumed else _assume(columns, name, row)
            continue
        if name in dictionary.given:
            said.append((dictionary.given[name], "[data] design"))
        for value, source in said:
            if not math.isclose(known.setdefault(name, value), value, rel_tol=1e-9):
                raise row.fail(f"{name} is {known[name]:g}, but {source} says {value:g}. Make them agree.")
    with located(row.place):
        for name, value in known.items():
            dictionary.check_design(name, value)
    return tuple(known[name] for name in dictionary.axes), known.get("rounds")


def _value(quantity: Quantity, row: Row, column: str) -> float:
    if not quantity.names:
        return row.number(column)
    with located(f"{row.place}: {column}"):
        return quantity.number(row.text(column))


def _keys(columns: Columns) -> list[str]:
    return [*columns.dictionary.axes, *(["rounds"] if columns.dictionary.job.uses("rounds") else [])]


def _assume(columns: Columns, name: str, row: Row) -> float:
    dictionary, job = columns.dictionary, columns.dictionary.job
    stated = name in dictionary.given
    values = [dictionary.given[name]] if stated else job.values_of(name)
    if len(values) > 1:
        raise row.fail(
            f"the design's {name} is not recorded. Add `design = {{ {name} = ... }}` to [data], "
            "or name its column under [data] fields."
        )
    lacking = [axis for axis in dictionary.axes if axis == name or not columns.of[axis]]
    columns.unused.check_design(name, values[0], job.quantities[name], stated, lacking)
    source = "[data] design" if stated else "the job's [design]"
    columns.remarks.note(f"Assumed {name} = {values[0]:.9g}, from {source}, where it is not recorded.")
    return columns.assumed.setdefault(name, values[0])
