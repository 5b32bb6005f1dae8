"""What designs and sets cost, and which of them a budget buys."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from infosurf.errors import InputError
from infosurf.execution.ledger import Ledger
from infosurf.job.job import Job
from infosurf.searching import proposals
from infosurf.searching.continuous import unit_grid
from infosurf.searching.measuring import kept_map
from infosurf.searching.surrogate import Surrogate
from infosurf.study.axes import Design, Floats
from infosurf.study.space import Space
from infosurf.surface.payout import payouts

_ALL_PRICED, _PRICED = 1_000, 200


class Purse:
    """Expected payouts, for a job with `[money]`. The ledger's folder keeps them."""

    def __init__(self, ledger: Ledger) -> None:
        assert ledger.job.money
        self._job, self._ledger, self._money = ledger.job, ledger, ledger.job.money
        self.budget, self.currency = self._money.budget or math.inf, self._money.currency
        self._known: dict[tuple[float, ...], Floats] = {}

    def prices(self, designs: Sequence[Design]) -> Floats:
        """Shape (designs, 3): a session's payout, its error, and the show-up fees within it."""
        keys = [tuple(own.values()) for own in designs]
        if new := {key: own for key, own in zip(keys, designs, strict=True) if key not in self._known}:
            kind = ["cost", self._money.exchange_rate, self._money.show_up_fee, self._job.information.seed]
            self._ledger.add(new.values())
            found = kept_map(self._ledger, partial(_price, self._job), [*new.values()], kind, 0.03)
            self._known.update(zip(new, found, strict=True))
        return np.array([self._known[key] for key in keys]).reshape(-1, 3)

    def cost(self, designs: Sequence[Design]) -> tuple[float, float]:
        """Of a set, with its error. The same players get their fee once."""
        payouts, errors, fees = self.prices(designs).T
        saved = fees.sum() - fees.max(initial=0) if self._job.same_players else 0
        return float(payouts.sum() - saved), math.hypot(*errors)

    def check(self, least: float, what: str = "the cheapest design") -> None:
        if least > self.budget:
            raise InputError(f"[money]: a budget of {self.budget:g} buys nothing: {what} costs {least:.2f}.")

    def affordable(self, space: Space) -> Space:
        """The designs within the budget. Among many, that is judged from a fit to the prices of some."""
        is_small = not space.ranges and len(space) <= _ALL_PRICED
        points = proposals.scattered(space, _ALL_PRICED if is_small else _PRICED, np.random.default_rng(0))
        prices, errors, _ = self.prices([*map(self._job.design_of, points)]).T
        self.check(prices.min(), "the cheapest design" + ("" if is_small else " that was tried"))
        if prices.max() <= self.budget:
            return space
        if is_small:
            return space.only(partial(proposals.are_among, others=points[prices <= self.budget]))
        fit = Surrogate(unit_grid(space), space.shares(points), prices, errors)
        most = max(self.budget, fit.predict(space.shares(space.points()))[0].min())
        return space.only(lambda points: fit.predict(space.shares(points))[0] <= most)


def _price(job: Job, design: Design) -> Floats:
    assert job.money
    fees = job.treatment(design).schedule.players * job.money.show_up_fee
    return np.append(payouts(job, job.money, [design]), fees)
