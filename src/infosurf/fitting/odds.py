"""How the evidence grows with the number of matches.

A resample takes the sessions in a random order, and each session's matches round by round, shuffled
within the round. So every match that is counted comes with all its players' whole histories, and each
point of a curve is the true evidence of a smaller experiment.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from infosurf.data.sessions import Session
from infosurf.fitting.evidence import Evidence, Matches
from infosurf.study.axes import Floats
from infosurf.study.posterior import log_of, log_sum_exp
from infosurf.study.prior import Prior

_RESAMPLES = 10
_POINTS = 12
_HELD = 4_000_000


class OddsCurve:
    """One model's log evidence at `counts` matches, gathered session by session."""

    def __init__(self, sessions: Sequence[Session], prior: Prior, seed: int) -> None:
        self._prior, self._seed = prior, seed
        sizes = np.array([len(session.matches) for session in sessions])
        self.counts = np.unique(np.linspace(0, sizes.sum(), _POINTS + 1).round().astype(int))[1:]
        rng = np.random.default_rng(seed)
        orders = np.array([rng.permutation(len(sizes)) for _ in range(_RESAMPLES)])
        starts = np.take_along_axis(
            sizes[orders].cumsum(axis=1) - sizes[orders], orders.argsort(axis=1), axis=1
        )
        self._starts = {session.name: own for session, own in zip(sessions, starts.T, strict=True)}
        # On a very fine grid, fewer resamples keep the memory bounded.
        resamples = int(np.clip(_HELD // (_POINTS * prior.weights.size), 1, _RESAMPLES))
        self._whole = np.zeros((resamples, len(self.counts), *prior.weights.shape))
        self._partial = np.zeros_like(self._whole)

    def add(self, session: Session, evidence: Evidence, whole: Matches, log_likelihood: Floats) -> None:
        """`whole` and `log_likelihood` are those of the whole session."""
        matches, wanted = session.matches, defaultdict[frozenset[int], list[tuple[int, int]]](list)
        times = np.array([(match.round, match.supergame) for match in matches]).T
        for resample, start in enumerate(self._starts[session.name][: len(self._whole)]):
            inside = np.searchsorted(self.counts, [start + 1, start + len(matches)])
            self._whole[resample, inside[1]] += log_likelihood
            for point in range(*inside):
                luck = np.random.default_rng([self._seed, resample, start]).random(len(matches))
                order = np.lexsort((luck, *times))
                wanted[frozenset(order[: self.counts[point] - start].tolist())].append((resample, point))
        beginnings = [whole.among(places) for places in wanted]
        for places, logs in zip(wanted.values(), evidence.log_likelihoods(beginnings), strict=False):
            for place in places:
                self._partial[place] = logs

    def log_evidence(self) -> Floats:
        """Shape (resamples, counts)."""
        logs = self._whole.cumsum(axis=1) + self._partial + log_of(self._prior.weights)
        return log_sum_exp(logs.reshape(*logs.shape[:2], -1))
