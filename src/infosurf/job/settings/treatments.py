"""The `[treatments]` table: a study of several designs."""

from typing import Any, Literal

from pydantic import Field

from infosurf.errors import InputError
from infosurf.job.settings.base import Settings
from infosurf.job.settings.money import MoneySettings

MAX_TREATMENTS = 100


class TreatmentSettings(Settings):
    players: Literal["same", "fresh"]
    """Whether all designs go to the same players, or each has a session of its own."""
    count: int | None = Field(default=None, ge=1, le=MAX_TREATMENTS)
    """How many `search` chooses, beside the `fixed` ones. With a budget it is the most."""
    fixed: list[dict[str, Any]] = Field(default_factory=list)
    """Designs that the set must hold."""
    repeats: bool = False
    """Whether a listed design may be chosen twice."""

    def size(self, money: MoneySettings | None) -> int:
        """The most designs that may be chosen."""
        if not (self.count or (money and money.budget)):
            raise InputError(
                "[treatments]: say how many designs to choose, with `count` or a [money] budget."
            )
        return self.count or MAX_TREATMENTS
