"""The `[money]` table: what a session costs."""

from pydantic import Field

from infosurf.job.settings.base import Settings


class MoneySettings(Settings):
    exchange_rate: float = Field(ge=0)
    """Money for one point of payoff."""
    show_up_fee: float = Field(default=0.0, ge=0)
    """Money for each player."""
    budget: float | None = Field(default=None, gt=0)
    """The most that a session may be expected to cost."""
    currency: str = "$"
