"""Design axes' names, beside the names that results use for themselves."""

from infosurf.errors import InputError
from infosurf.job.job import Job

_VALUES = ("information", "standard_error")
_MONEY = ("payout", "payout_error", "information_per_cost")


def check_axis_names(job: Job) -> None:
    """Refuse an axis that would share its name with one of a surface's variables."""
    for name in job.designs.axes:
        if name in _VALUES or (job.designs.has_rows and name == "design") or (job.money and name in _MONEY):
            raise InputError(f"{job.source}: the surface has its own {name!r}. Rename that design axis.")
