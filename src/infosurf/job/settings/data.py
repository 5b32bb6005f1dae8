"""The `[data]` table."""

from infosurf.job.settings.base import Settings


class DataSettings(Settings):
    pass
