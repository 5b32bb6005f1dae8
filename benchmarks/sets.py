"""Searches for sets of lottery questions."""

import time

import numpy as np

import infosurf
from benchmarks.harness import ROOT, table

SEEDS = 40
QUESTIONS = ROOT / "jobs" / "questions.toml"
THIRTY = {"prize": 100, "chance": [0.05, 0.1, 0.25, 0.5, 0.75, 0.9], "sure": [5, 10, 30, 60, 80]}
OPEN = {"prize": 100, "chance": {"from": 0.01, "to": 0.99}, "sure": {"from": 0.5, "to": 99.5}}
PRICE_LIST = [{"prize": 100, "chance": 0.5, "sure": sure} for sure in np.linspace(2.5, 97.5, 20)]
HOLT_LAURY = [{"prize": 100, "chance": chance, "sure": 50} for chance in np.linspace(0.05, 1, 20)]


def four_of_thirty(folder):
    rng, rows = np.random.default_rng(1), []
    drawn = [{"prize": 100, "chance": c, "sure": 100 * c * f} for c, f in rng.uniform(0.03, 1, (30, 2))]
    for name, design in {"a grid of 6 × 5": THIRTY, "drawn at random": drawn}.items():
        job = infosurf.load_job(QUESTIONS).replace(design=design, treatments={"players": "same", "count": 4})
        infosurf.grid(job, folder / name / "grid")
        found = infosurf.compare(folder / name / "grid", out=folder / name / "compare", seeds=SEEDS)
        rows += [[name, *own] for own in found["outcomes"].drop(columns="runs").itertuples(index=False)]
    measures = ["evaluations", "mean regret (%)", "worst (%)", f"within 1%, of {SEEDS} seeds"]
    return table(["4 of 30 questions", "chosen by", *measures], rows)


def twenty(folder):
    job, started = infosurf.load_job(QUESTIONS).replace(design=OPEN), time.perf_counter()
    ours = infosurf.search(job, folder / "twenty")
    rows = [[f"searched, in {time.perf_counter() - started:.1f} s", ours.information, "", ""]]
    rng = np.random.default_rng(0)

    def drawn(times):
        return [
            {"prize": 100, "chance": c, "sure": 100 * s} for c, s in rng.uniform(0.01, 0.99, (20 * times, 2))
        ]

    kinds = {
        "drawn at random": (drawn, 5),
        "a price list of sure amounts, against an even chance": (PRICE_LIST.__mul__, 1),
        "a price list of chances, against half the prize": (HOLT_LAURY.__mul__, 1),
    }
    sampled = job.with_information(method="monte_carlo", samples=4000)
    for number, (name, (make, repeats)) in enumerate(kinds.items()):
        curve = {0: 0.0}
        for times in (1, 2, 4, 8, 12, 16, 24, 32, 48):
            named = {str(at): make(times) for at in range(repeats)}
            found = infosurf.evaluate(sampled.replace(named=named), folder / f"rival{number}")
            curve[20 * times] = found["information"].mean()
            if curve[20 * times] > ours.information:
                break
        needed = np.interp(ours.information, [*curve.values()], [*curve], right=np.nan)
        enough = (ours.sizes["information"] >= curve[20]).idxmax() + 1
        rows.append(
            [name, curve[20], f"over {max(curve)}" if np.isnan(needed) else round(needed, -1), enough]
        )
    return table(
        ["20 questions", "nats", "needed to match the searched 20", "searched ones that match it"], rows
    )


def run(folder, baseline):
    yield from (part(folder) for part in (four_of_thirty, twenty))
