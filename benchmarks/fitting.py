"""`fit` on more sessions, more rounds, and unrecorded worlds."""

import time

import infosurf
from benchmarks.harness import THREE, call, job_file, table
from infosurf.fitting.result import TABLES

CASES = {
    "one session of 14 players": (1, 3),
    "the same, every Stop's world unrecorded": (1, 3),
    "100 sessions": (100, 3),
    "1,000 sessions": (1000, 3),
    "one session of 10 rounds": (1, 10),
    "one session of 100 rounds": (1, 100),
}


def fit(job, data):
    """The seconds until the evidence is known. Then every table is made."""
    started = time.perf_counter()
    result = infosurf.fit(job, data)
    seconds = time.perf_counter() - started
    for name in TABLES:
        getattr(result, name)
    return seconds


def run(folder, baseline):
    job, rows = job_file(folder, "fit", models=[*THREE, "fictitious_play_bayes", "reinforcement"]), []
    for number, (name, (sessions, rounds)) in enumerate(CASES.items()):
        design = {"A": 4.6, "pi": 0.43, "pairs": 7, "rounds": rounds}
        data = infosurf.simulate(job, model="reinforcement", design=design, sessions=sessions)
        if "unrecorded" in name:
            data.loc[data["red_action"] == "stop", "world"] = ""
        data.to_csv(folder / f"data{number}.csv", index=False)
        cost = call(fit, job, folder / f"data{number}.csv", warm_up=(job, folder / "data0.csv"))
        rows.append([name, len(data), cost.output, cost.wall, cost.megabytes])
    yield table(["data", "matches", "evidence (s)", "every table (s)", "memory (MB)"], rows)
