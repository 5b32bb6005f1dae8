"""z-Tree's output, as one table of subjects for each of its treatments.

Every line begins with the session, the treatment's number and the name of a table. Each table has its
header again in each period.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from infosurf.errors import InputError
from infosurf.files.tabular import as_label, clean, fold

SESSION, TREATMENT = "ztree.session", "ztree.treatment"
_Line = tuple[int, dict[str, str]]


def is_header(folded: Sequence[str]) -> bool:
    return folded[2:3] in (["globals"], ["subjects"]) and "period" in folded[3:] and folded[1][:1].isdecimal()


def treatments(
    name: str, lines: Iterable[tuple[int, list[str]]]
) -> Iterator[tuple[list[str], list[int], list[list[str]]]]:
    """Each one's header, the numbers of its rows, and those rows, which also hold their period's globals."""
    headers: dict[tuple[str, ...], list[str]] = {}
    tables: dict[tuple[str, ...], list[_Line]] = defaultdict(list)
    spelt: dict[str, str] = {}
    for number, cells in lines:
        key, cells = tuple(as_label(clean(cell)) for cell in cells[:3]), [*map(clean, cells)]
        if key[2:] not in (("globals",), ("subjects",)):
            continue
        if is_header(folded := [*map(fold, cells)]):
            headers[key] = folded[3:]
            spelt |= zip(folded[3:], cells[3:], strict=True)
        elif key not in headers or any(cells[3 + len(headers[key]) :]):
            raise InputError(
                f"{name}, row {number}: does not fit a header of its table. Use z-Tree's own file."
            )
        else:
            own = dict(zip([SESSION, TREATMENT, "", *headers[key]], cells, strict=False))
            tables[key].append((number, own))
    for key in (key for key in list(tables) if key[2] == "subjects"):
        shared = {as_label(own.get("period", "")): own for _, own in tables[*key[:2], "globals"]}
        rows = [shared.get(as_label(own.get("period", "")), {}) | own for _, own in tables[key]]
        columns = [column for column in dict.fromkeys(column for row in rows for column in row) if column]
        yield (
            [spelt.get(column, column) for column in columns],
            [number for number, _ in tables[key]],
            [[row.get(column, "") for column in columns] for row in rows],
        )
