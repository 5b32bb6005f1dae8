"""The `[data]` table: how a lab's files map onto the game."""

from typing import Any

from pydantic import Field

from infosurf.job.settings.base import Settings


class DataSettings(Settings):
    design: dict[str, Any] = Field(default_factory=dict)
    """Values of design axes, and the planned `rounds`, that the files do not hold."""
    fields: dict[str, str] = Field(default_factory=dict)
    """The experimenter's own name for a column of the product's form."""
    values: dict[str, dict[Any, str | int | float]] = Field(default_factory=dict)
    """For the columns of moves and draws: what each recorded code means."""
    ignore: list[str] = Field(default_factory=list)
    """Columns that mean nothing to the fit, whatever their names or values suggest."""
    fitted: list[str] = Field(default_factory=list)
    """Marks of the sessions that the priors already hold. `fit` writes them into the next job."""
    absences: bool = False
    """Whether players may join late or sit rounds out. Otherwise that is taken for a typo or a lost row."""
    app: str | None = None
    """The oTree app, where a wide export holds several with the same fields."""
    treatments: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The design of each treatment that a column `treatment` names."""
    bonus_rate: float = Field(default=3.0, gt=0)
    """nodeGame's `bonus` for one point of payoff."""
