"""The error for a job that the exact method cannot do."""

from infosurf.errors import InputError


class TooLarge(InputError):
    """`reason` is a clause that says why."""

    reason = ""

    @classmethod
    def because(cls, reason: str, limit: str = "") -> "TooLarge":
        """`limit` is the key of `[limits]` that would allow it, if one would."""
        verdict = "this is too much for the exact method" if limit else "the exact method is hopeless here"
        remedy = f"; or, for a cluster, raise `{limit}` in [limits]" if limit else ""
        error = cls(f'{verdict}: {reason}. Set method = "monte_carlo" in [information]{remedy}.')
        error.reason = reason
        return error
