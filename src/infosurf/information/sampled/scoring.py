"""The exact likelihood of given datasets, nature's common factor left out."""

from collections.abc import Iterator

import numpy as np

from infosurf.information.kernels.products import log_sum_exp
from infosurf.information.rows import CERTAIN, Points, RowSet
from infosurf.information.sampled.simulation import Players
from infosurf.study.axes import Floats
from infosurf.study.game import Ints
from infosurf.study.posterior import LOG_ZERO, log_of
from infosurf.study.table import Table, factorize

_SHORT_ROUNDS, _SHORT_CHOICES = 6, 120
_ROW_BYTES = 128 << 20
_SUM_BYTES = 256 << 20
_TRUSTED = 1e-280
"""A sum of products above this has lost nothing that matters to underflow."""


def log_likelihoods(table: Table, datasets: Ints) -> Floats:
    """log l(x), averaged over the prior, for outcomes of shape (datasets, rounds, pairs).

    Short games multiply probabilities, which is several times as fast as adding their logarithms.
    Whatever comes near underflow is done again in logarithms.
    """
    plain = _by_products(table, datasets)
    doubtful = np.flatnonzero(plain < _TRUSTED)
    logs, log_weights = log_of(plain), log_of(table.weights)
    for part, at_points in point_log_likelihoods(table, datasets[doubtful]):
        at_points += log_weights
        logs[doubtful[part]] = log_sum_exp(at_points)
    return np.where(logs < LOG_ZERO / 2, -np.inf, logs)


def point_log_likelihoods(table: Table, datasets: Ints) -> Iterator[tuple[slice, Floats]]:
    """Ranges of the datasets with their log likelihoods at every point: shape (datasets, points)."""
    step, most = (max(1, size // (8 * table.size)) for size in (_SUM_BYTES, _ROW_BYTES // 2))
    for start in range(0, len(datasets), step):
        some = datasets[start : start + step]
        sums = np.zeros((len(some), table.size))
        found, uses = RowSet(table.size), []
        for rows, row_of in _choices(table, some):
            order = np.argsort(row_of.ravel())
            for row, users in zip(
                rows, np.split(order // some.shape[2], np.bincount(row_of.ravel()).cumsum()), strict=False
            ):
                uses.append((found.add(row), users))
                if len(found.rows) > most:
                    _add_logs(sums, found, uses)
                    found, uses = RowSet(table.size), []
        _add_logs(sums, found, uses)
        yield slice(start, start + step), sums


def _add_logs(sums: Floats, found: RowSet, uses: list[tuple[int, Ints]]) -> None:
    from scipy import sparse

    counts = np.zeros((len(found.rows), len(sums)))
    for number, users in uses:
        counts[number] += np.bincount(users, minlength=len(sums))
    logs = log_of(np.stack(found.rows)).clip(min=LOG_ZERO)
    matrix = counts.T if 12 * np.count_nonzero(counts) > counts.size else sparse.csr_array(counts.T)
    for start in range(0, len(sums), 128):
        sums[start : start + 128] += matrix[start : start + 128] @ logs


def _by_products(table: Table, datasets: Ints) -> Floats:
    """l(x) for a short game, and 0 for one that is too long or too rich."""
    count, rounds, pairs = datasets.shape
    if rounds > _SHORT_ROUNDS or 2 * rounds * pairs > _SHORT_CHOICES:
        return np.zeros(count)
    found, lists = RowSet(table.size), []
    for rows, row_of in _choices(table, datasets):
        numbers = []
        for row in rows:
            numbers.append(found.add(row))
            if len(found.rows) * table.size * 8 > _ROW_BYTES:
                return np.zeros(count)
        lists.append(np.array(numbers, np.int32)[row_of])
    lists += [np.full((count, 0), CERTAIN, np.int32)] * (3 - len(lists))
    parts = np.array_split(np.arange(len(lists)), 3)
    thirds = (np.sort(np.hstack([lists[at] for at in part])) for part in parts)
    return Points.merged(np.stack(found.rows), table.weights).integrate(*thirds)


def _choices(table: Table, datasets: Ints) -> Iterator[tuple[Iterator[Floats], Ints]]:
    """For each round and role: the rows of the choices made, and each choice's place among them."""
    outcomes, players = table.game.outcomes, Players(table, len(datasets))
    for round_, played in enumerate(datasets.swapaxes(0, 1)):
        for role, side in enumerate(table.game.roles):
            positions, position_of = players.positions(role, outcomes.situation[role][played])
            span = len(side.actions)
            codes, code_of = factorize(position_of * span + outcomes.action[role].clip(min=0)[played])
            chosen = [(*positions[code // span], code % span) for code in codes.tolist()]
            yield _rows(table, round_, role, chosen), code_of
        players.remember(played)


def _rows(table: Table, round_: int, role: int, chosen: list[tuple]) -> Iterator[Floats]:
    for memory, situation, action in chosen:
        yield table.rows(round_, role, memory, situation)[action] if situation >= 0 else np.ones(table.size)
