"""The `[limits]` table: how much exact work a job may ask for."""

from pydantic import Field

from infosurf.job.settings.base import Settings


class LimitSettings(Settings):
    design_core_hours: float = Field(default=24, gt=0)
    job_core_hours: float = Field(default=365 * 24, gt=0)
