"""The `[data]` table: how a lab's files map onto the game."""

from typing import Any

from pydantic import Field

from infosurf.job.settings.base import Settings


class DataSettings(Settings):
    design: dict[str, Any] = Field(default_factory=dict)
    """Values of design axes that the files do not hold."""
    fields: dict[str, str] = Field(default_factory=dict)
    """The experimenter's own name for a column of the product's form."""
    values: dict[str, dict[Any, str]] = Field(default_factory=dict)
    """For the world and action columns: what each recorded code means."""
    absences: bool = False
    """Whether players may join late or sit rounds out. Otherwise that is taken for a typo or a lost row."""
    app: str | None = None
    """The oTree app, where a wide export holds several with the same fields."""
    treatments: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The design of each nodeGame treatment."""
    bonus_rate: float = Field(default=3.0, gt=0)
    """nodeGame's `bonus` for one point of payoff."""
