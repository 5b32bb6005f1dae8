"""The `[money]` table."""

from infosurf.job.settings.base import Settings


class MoneySettings(Settings):
    pass
