"""Who sat where in a session's records."""

from typing import NamedTuple

import numpy as np

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import NO_PLAYER, Records
from infosurf.study.axes import Ints
from infosurf.study.numbering import places_by


class Seats(NamedTuple):
    """An entry for each seat that has a player, match by match. `name` is a text of the lexicon."""

    match: Ints
    seat: Ints
    role: Ints
    name: Ints

    @classmethod
    def of(cls, records: Records, dictionary: Dictionary) -> "Seats":
        match, seat = np.nonzero(records.players.T != NO_PLAYER)
        role = np.zeros_like(seat)
        for own in places_by(records.design[match]).values() if len(dictionary.roles) > 1 else ():
            counts = dictionary.rules(records.point(match[own[0]])).turns.counts
            role[own] = np.repeat(np.arange(len(counts)), counts)[seat[own]]
        return cls(match, seat, role, records.players[seat, match])
