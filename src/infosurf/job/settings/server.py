"""The `[server]` table of an adaptive job."""

import re

from pydantic import Field, field_validator

from infosurf.job.settings.base import Settings


class ServerSettings(Settings):
    origins: list[str] = Field(default_factory=list)
    """The sites whose pages may call the server."""
    participants: int = Field(default=10_000, ge=1, le=1_000_000)
    """The most that there may ever be."""
    joins_a_minute: int = Field(default=1_000, ge=1)
    requests_a_minute: int = Field(default=3_000, ge=1)
    """For each participant."""

    @field_validator("origins")
    @classmethod
    def _as_browsers_send_them(cls, given: list[str]) -> list[str]:
        origins = [own.strip().rstrip("/").lower() for own in given]
        if not all(re.fullmatch(r"https?://[^/*\s?#@]+", own) for own in origins):
            raise ValueError('give each as "https://lab.example" or "http://localhost:8000", without a path')
        return [re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", own) for own in origins]
