"""The `[information]` table: what to compute at each design, and how."""

from typing import Any, Literal

from pydantic import Field

from infosurf.job.settings.base import Settings

MAX_SAMPLES = 100_000_000


class InformationSettings(Settings):
    criterion: Literal["one_sided", "average", "mutual", "parameters"] = "one_sided"
    reference: str | None = None
    """The model whose divergence `one_sided` measures. A job fills in its first model."""
    about: list[str] | str | None = None
    """For `parameters`: which of the reference's. By default all."""
    method: Literal["exact", "monte_carlo", "histogram"] = "exact"
    """If none is given, this one is only tried first."""
    samples: int = Field(default=10_000, ge=2, le=MAX_SAMPLES)
    """Datasets simulated from each model that the criterion needs."""
    target_error: float | None = Field(default=None, gt=0)
    """Monte Carlo goes on past `samples` until its standard error, in `unit`, is this small."""
    points: int | None = Field(default=None, ge=32, le=65_536)
    """The size of the clouds that integrate continuous priors. By default it suits their number."""
    seed: int = Field(default=0, ge=0)
    unit: Literal["nats", "bits"] = "nats"

    @property
    def is_open(self) -> bool:
        """Whether the method is left to the planner."""
        return "method" not in self.model_fields_set

    def chosen(self) -> dict[str, Any]:
        """Every key that has a value, with defaults filled in, but for a method that is still open."""
        return self.model_dump(exclude_none=True, exclude={"method"} if self.is_open else None)
