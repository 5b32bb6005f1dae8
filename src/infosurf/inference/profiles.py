"""Where each coordinate's profile likelihood has fallen as far as a 95% interval reaches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.inference.climbing import Box, Function, Summit, climb
from infosurf.study.axes import Floats

Z = 1.959963984540054
DROP = Z**2 / 2
_MOST_STEPS, _CLOSE = 12, 0.02


@dataclass
class _Search:
    """Along one coordinate, to one side of a summit.

    A profile's *root*, √(2 × its fall), is nearly linear in the distance. `inner` and `outer` are the
    nearest (distance, root) known on either side of the `wanted` root, and `last` is the inner one's summit.
    """

    summit: Summit
    at: int
    side: int
    room: float
    wanted: float
    distance: float
    last: Summit
    inner: tuple[float, float] = (0.0, 0.0)
    outer: tuple[float, float] | None = None

    @property
    def place(self) -> float:
        return float(self.summit.point[self.at] + self.side * self.distance)

    def goes_on(self, found: Summit) -> bool:
        """Take in the profile at `distance`, and choose the next."""
        root = float(np.sqrt(2 * max(self.summit.value - found.value, 0)))
        if root <= self.wanted:
            self.inner, self.last = (self.distance, root), found
        else:
            self.outer = self.distance, root
        if self.inner[0] >= self.room or abs(root - self.wanted) < _CLOSE:
            self.distance = min(self.room, self.distance * self.wanted / max(root, 1e-9))
            return False
        if self.outer is None:
            self.distance = min(self.room, self.distance * min(self.wanted / max(root, 1e-9), 5))
            return True
        (near, below), (far, above) = self.inner, self.outer
        is_cliff = not np.isfinite(above) or (near > 0 and below < _CLOSE)  # A line would only creep to it.
        share = 0.5 if is_cliff else (self.wanted - below) / (above - below)
        self.distance = near + (far - near) * np.clip(share, 0.1, 0.9)
        return far - near > 0.01 * far


def profile_ends(function: Function, box: Box, summits: Sequence[Summit], is_whole: np.ndarray) -> Floats:
    """A line for each search, with its coordinate's end and else NaN. The first summit is the highest."""
    searches = [
        own for summit in summits for own in _searches(summit, box, is_whole, summits[0].value - DROP)
    ]
    waiting, units = [own for own in searches if own.room > 0], np.eye(len(is_whole), dtype=bool)
    for _ in range(_MOST_STEPS):
        if not waiting:
            break
        held = np.array([units[own.at] | is_whole for own in waiting])
        found = climb(function, box, _starts(function, box, waiting, held), held, 5e-3, is_whole)
        waiting = [own for own, summit in zip(waiting, found, strict=True) if own.goes_on(summit)]
    ends = np.full((len(searches), len(is_whole)), np.nan)
    for line, own in zip(ends, searches, strict=True):
        bound = (box.high if own.side > 0 else box.low)[own.at]
        line[own.at] = bound if own.distance >= own.room else own.place
    return ends


def _searches(summit: Summit, box: Box, is_whole: np.ndarray, floor: float) -> list[_Search]:
    if summit.value <= floor or is_whole.all():
        return []
    wanted, searches = float(np.sqrt(2 * (summit.value - floor))), []
    deviations = np.sqrt(summit.covariance(box, ~is_whole).diagonal())
    for at, deviation in zip(np.flatnonzero(~is_whole).tolist(), deviations.tolist(), strict=True):
        guess = min(
            wanted * deviation, box.scale[at] / 4, wanted**2 / 2 / (abs(summit.gradient[at]) + 1e-300)
        )
        for side, room in ((-1, summit.point[at] - box.low[at]), (1, box.high[at] - summit.point[at])):
            distance = min(room, max(guess, 1e-6 * box.scale[at]))
            searches.append(_Search(summit, at, side, room, wanted, distance, summit))
    return searches


def _starts(function: Function, box: Box, searches: Sequence[_Search], held: np.ndarray) -> Floats:
    """The other coordinates stay, or follow as the quadratic model says, whichever is higher."""
    pairs = []
    for own, fixed in zip(searches, held, strict=True):
        forced = np.where(np.arange(len(fixed)) == own.at, own.place - own.last.point, 0)
        pairs.append([box.inside(own.last.point + forced, fixed), own.last.step(box, fixed, 1, forced)[0]])
    both = np.array(pairs)
    higher = function(both.reshape(-1, both.shape[-1])).reshape(-1, 2).argmax(axis=1)
    return both[np.arange(len(both)), higher]
