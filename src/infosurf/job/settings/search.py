"""The `[search]` table."""

from infosurf.job.settings.base import Settings


class SearchSettings(Settings):
    pass
