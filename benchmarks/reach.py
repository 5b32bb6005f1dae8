"""The exact method at its limits: one design, timed on a share of its classes and scaled up."""

from benchmarks.harness import THREE, call, table
from infosurf import Job
from infosurf.information.exact import sums
from infosurf.information.exact.cost import estimate
from infosurf.information.exact.likelihoods import Prepared
from infosurf.information.pieces import Piece

CASES = [
    ("Models 1 to 3", THREE, 6, 60),
    ("Models 1, 2 and 3b", [*THREE[:2], "fictitious_play_bayes"], 5, 12),
    ("Models 1 to 4", [*THREE, "reinforcement"], 4, 3000),
]


def job_of(models, pairs):
    return Job(pairs=pairs, rounds=3, models=models, design={"A": 3.33, "pi": 0.5})


def piece(models, pairs, pieces):
    job = job_of(models, pairs)
    prepared = Prepared.of(job.tables(job.design_at(0)), {})
    return sums.totals([prepared], job.divergences, Piece(pieces // 3, pieces))[1][0]


def run(folder, baseline):
    rows = []
    for name, models, pairs, pieces in CASES:
        cost, job = call(piece, models, pairs, pieces, warm_up=(models, 2, 1)), job_of(models, pairs)
        forecast = estimate(job.tables(job.design_at(0)))
        minutes = cost.cpu * pieces / 60, forecast.seconds(1, 1, 1) / 60
        rows.append([name, pairs, f"{forecast.classes:.0e}", f"1/{pieces}", *minutes, cost.megabytes])
    yield table(
        [
            "three rounds",
            "pairs",
            "classes",
            "share timed",
            "projected CPU (min)",
            "forecast (min)",
            "memory (MB)",
        ],
        rows,
    )
