"""How the evidence grows with the number of matches, for a model whose study has only listed parameters.

A resample takes the sessions in a random order, and each session's matches round by round, shuffled
within the round. So every match that is counted comes with all its players' whole histories, and each
point of a curve is the true evidence of a smaller experiment.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from infosurf.data.records import taken
from infosurf.data.session import Session
from infosurf.inference.likelihood import Likelihood
from infosurf.inference.settings import Settings
from infosurf.study.axes import Floats, Ints
from infosurf.study.posterior import log_of, log_sum_exp, with_infinities

_RESAMPLES = 10
_POINTS = 12
_HELD, _MATCHES = 4_000_000, 200_000
"""On a very fine grid, or with very long sessions, fewer resamples keep memory and time bounded."""


def odds_curves(settings: Settings, m: int, sessions: Sequence[Session]) -> tuple[Ints, Floats]:
    """Numbers of matches, and the log evidence at them, of shape (resamples, numbers)."""
    prior, seed = settings.job.priors[m], settings.job.information.seed
    sizes = np.array([*map(len, sessions)])
    counts = np.unique(np.linspace(0, sizes.sum(), _POINTS + 1).round().astype(int))
    rng, counts = np.random.default_rng(seed), counts[counts > 0]
    orders = np.array([rng.permutation(len(sizes)) for _ in range(_RESAMPLES)])
    starts = np.take_along_axis(sizes[orders].cumsum(axis=1) - sizes[orders], orders.argsort(axis=1), axis=1)
    resamples = int(
        np.clip(min(_HELD // prior.weights.size, _MATCHES // sizes.max()) // _POINTS, 1, _RESAMPLES)
    )
    parts, uses = list(sessions), [list[tuple[int, int]]() for _ in sessions]
    for session, own_starts, own_uses in zip(sessions, starts.T[:, :resamples], uses.copy(), strict=True):
        beginnings = defaultdict[bytes, list[tuple[int, int]]](list)
        for resample, start in enumerate(own_starts):
            inside = np.searchsorted(counts, [start + 1, start + len(session)])
            own_uses.append((resample, inside[1]))
            for point in range(*inside):
                luck = np.random.default_rng([seed, resample, start]).random(len(session))
                order = np.lexsort((luck, session.round, session.supergame))
                beginnings[np.sort(order[: counts[point] - start]).tobytes()].append((resample, point))
        parts += [taken(session, np.frombuffer(places, np.int64)) for places in beginnings]
        uses += beginnings.values()
    likelihood, shape = Likelihood(settings, m, parts), (resamples, len(counts), prior.weights.size)
    whole, partial = np.zeros(shape), np.zeros(shape)
    for some in likelihood.batches():
        for at, logs in zip(some.tolist(), likelihood.of_sessions(None, some)[:, 0], strict=True):
            for resample, point in uses[at]:
                (whole if at < len(sessions) else partial)[resample, point] += logs.ravel()
    return counts, with_infinities(
        log_sum_exp(whole.cumsum(axis=1) + partial + log_of(prior.weights).ravel())
    )
