"""When an adaptive experiment has learnt enough."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, PositiveFloat

from infosurf.adaptive.estimates import Estimates
from infosurf.errors import InputError, located, match_keys
from infosurf.job.settings.base import Settings


class Stop(Settings):
    """The experiment is finished as soon as any of these is reached."""

    trials: int | None = Field(default=None, ge=1)
    budget: float | None = Field(default=None, gt=0)
    entropy: float | None = Field(default=None, ge=0)
    """In nats."""
    entropy_share: float | None = Field(default=None, gt=0, le=1)
    """Of the prior's entropy."""
    sd: dict[str, PositiveFloat] | None = None
    """By parameter. All must be reached."""
    width: dict[str, PositiveFloat] | None = None
    """Likewise, of central 95% intervals."""
    model_probability: float | None = Field(default=None, gt=0, lt=1)

    @classmethod
    def of(cls, given: Any, parameters: Sequence[str], learnt: Sequence[str], models: int) -> "Stop":
        """`parameters` are those that every model has. A lone number is for all of them that are `learnt`."""
        keys = match_keys({} if given is None else given, cls.model_fields, "key")
        for key in (key for key in ("sd", "width") if keys.get(key) is not None):
            with located(key):
                own = keys[key] if isinstance(keys[key], Mapping) else dict.fromkeys(learnt, keys[key])
                keys[key] = match_keys(own, parameters, "parameter")
                if not own:
                    raise InputError("it names no parameter that every model has.")
        if keys.get("model_probability") and models < 2:
            raise InputError("model_probability: it needs several models.")
        return cls.parse(keys)

    @property
    def wants_precision(self) -> bool:
        return bool(self.sd or self.width)

    def precise_by(self, estimates: Estimates) -> str | None:
        """Gives "sd" or "width" if that is reached; but "edge" if a posterior has run out of grid."""
        sizes = {"sd": lambda own: own["sd"], "width": lambda own: own["high"] - own["low"]}
        for key, size in sizes.items():
            wanted = getattr(self, key) or {}
            if wanted and all(size(estimates.summary(name)) <= most for name, most in wanted.items()):
                return "edge" if any(map(estimates.edge, wanted)) else key
        return None
