"""The product's form for a game of two roles: one row for each match."""

from collections.abc import Iterator, Sequence

import numpy as np

from infosurf.data.assembly import records_of
from infosurf.data.columns import Columns
from infosurf.data.designs import designs_of
from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Records, Remarks
from infosurf.files.tabular import Sheet


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return dictionary.count_among(dictionary.match_keys, columns) >= 3


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Records]:
    columns = Columns(sheet, dictionary, remarks, dictionary.match_keys, {})
    columns.check_spelling([*dictionary.usual, *dictionary.bots, *dictionary.timeouts])
    columns.require(["round", *dictionary.roles, *dictionary.moves])
    rows = np.arange(len(sheet))
    yield records_of(columns, np.stack([rows, rows]), designs_of(columns, rows[None]))
