"""The `[search]` table."""

from typing import Any, Literal

from pydantic import Field

from infosurf.job.settings.base import Settings


class SearchSettings(Settings):
    budget: int | None = Field(default=None, ge=2, le=2000)
    """The most evaluations. By default 40 for each design axis that varies."""
    initial: int | None = Field(default=None, ge=2, le=2000)
    """Sobol points to start from. By default 4 for each design axis that varies."""
    batch: int = Field(default=2, ge=1, le=500)
    beta: float = Field(default=4.0, gt=0)
    stop: Literal["confident", "paper", "budget"] = "confident"
    tolerance: float = Field(default=0.02, gt=0)
    """`confident` stops once no candidate may plausibly beat the best by this share of it."""
    method: Literal["default", "monte_carlo", "histogram", "exact"] = "default"
    """By default the job's own sampled method, and Monte Carlo if the job is exact."""
    candidates: dict[str, Any] = Field(default_factory=dict)
    """Axes that replace the job's own."""
