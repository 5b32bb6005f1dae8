"""Columns that nothing reads, checked for signs that they hold what a fit needs."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

from infosurf.errors import InputError
from infosurf.files.tabular import Row, Sheet, cases
from infosurf.study.axes import Quantity

_FLAGS = {
    "bot": re.compile(r"\b(is)?(ro)?bots?\b"),
    "timeout": re.compile(r"\btimed? ?(outs?|up)\b|\blate\b"),
}
_SESSION = re.compile(r"\b(sess(ion)?s?(id|no|nr)?|room|cohort|supergame)\b")
_TREATMENT = re.compile(r"\b(treat(ment)?|cond(ition)?)\b")
_BOOKKEEPING = re.compile(
    r"\b(id|no|nr|num|number|lab|room|sess(ion)?|fee|rounds|pairs|players|participants|"
    r"seconds|time|timeout|timestamp|date|day|year|seed|version|wave|batch)\b"
)
_REMEDY = "Name it under [data] fields, or list it in [data] ignore."


class Unused:
    """`used` is the column of each key, or "" where there is none."""

    def __init__(self, sheet: Sheet, names: Sequence[str], used: Mapping[str, str]) -> None:
        self.sheet, self.names, self._used = sheet, names, used

    def check_sessions(self, but: str) -> None:
        for name in () if self._used["session"] else self._called(_SESSION):
            if name != but and len(self._labels(name)) > 1:
                raise self._refusal(name, f"tell sessions apart, and no column `session`. {_REMEDY}")

    def check_flags(self, kind: str, keys: Sequence[str]) -> None:
        if all(self._used[key] not in ("", "participant._is_bot") for key in keys):
            return
        for name in (name for name in self._called(_FLAGS[kind]) if not name.startswith("session.")):
            try:
                marks = any(self.sheet.each(name, Row.flag).values)
            except InputError:
                continue
            if marks:
                raise self._refusal(name, f"be {' or '.join(keys)}. {_REMEDY}")

    def check_design(
        self, axis: str, assumed: float, quantity: Quantity, stated: bool, lacking: Sequence[str]
    ) -> None:
        """Refuse to assume an axis's value beside a column that may say otherwise.

        That is a column named after the axis. Unless the value was `stated` for these data, it is also
        one of several treatments, or any number that stays the same through each session.
        """
        settings = {name: own for name, own in self._settings.items() if all(map(quantity.allows, own))}
        others = {name: own for name, own in settings.items() if not _only(own, assumed)}
        doubts = [name for name in others if f" {_words(axis)} " in f" {_words(name)} "]
        if not stated and len(others) == len(settings):
            doubts += [n for n, own in others.items() if own - {0, 1} and not _BOOKKEEPING.search(_words(n))]
        if not stated:
            treatments = [self._used["treatment"], *self._called(_TREATMENT)]
            doubts += [name for name in treatments if name and len(self._labels(name)) > 1]
        if doubts:
            unused = self.sheet.listed(list(dict.fromkeys([*doubts, *self.names])))
            raise InputError(
                f"{self.sheet.name}: has no column for {' or '.join(lacking)}, and does not use "
                f"{unused}. So {axis} may not be {assumed:.9g}, as "
                f'the job says. Under [data], name its column, as `fields = {{ {axis} = "..." }}`; give '
                "`design` or `treatments`; or list columns that mean something else in `ignore`."
            )

    @cached_property
    def _settings(self) -> dict[str, set[float]]:
        """The values of each column of numbers that stay the same through each session."""
        settings = {}
        for name in self.names:
            by_session: dict[str, float] = {}
            try:
                constant = all(
                    by_session.setdefault(row.label(self._used["session"]), number) == number
                    for at in cases(*map(self.sheet.codes, (self._used["session"], name))).values
                    for row in [Row(self.sheet, at)]
                    if not row.is_blank(name)
                    for number in [row.number(name)]
                )
            except InputError:
                continue
            if constant and by_session:
                settings[name] = set(by_session.values())
        return settings

    def _called(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self.names if pattern.search(_words(name))]

    def _labels(self, name: str) -> set[str]:
        return {
            *self.sheet.each(name, lambda row, _: "" if row.is_blank(name) else row.label(name)).values
        } - {""}

    def _refusal(self, name: str, meaning: str) -> InputError:
        return InputError(
            f"{self.sheet.name}: has an unused column {self.sheet.listed([name])}, which may {meaning}"
        )


def _words(name: str) -> str:
    """A column's name as words, without oTree's prefix.

    >>> _words("session.config.payoff_A")
    'payoff a'
    """
    return re.sub(r"[\W_]+", " ", re.sub(r"^session\.(config\.)?", "", name.casefold())).strip()


def _only(values: set[float], value: float) -> bool:
    return all(abs(other - value) <= 1e-9 * abs(value) for other in values)
