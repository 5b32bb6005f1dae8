"""Estimates: the command on real data, EWA beside SciPy, and how often intervals cover."""

import time

import numpy as np

import infosurf
from benchmarks.harness import ROOT, call, command, table
from benchmarks.peers import ewa_scipy
from infosurf.fitting.cautions import FAILS

PAYOFFS = dict(
    zip((f"u{j}{k}" for j in "123" for k in "123"), [0.5, 0, 1, 1, 0.5, 0, 0, 1, 0.5], strict=True)
)
BOUNDS = {"imagination": (0, 1), "cumulation": (0, 1), "decay": (0, 1), "precision": (0, 8)}
EWA = {"imagination": 0.4, "cumulation": 0.3, "decay": 0.8, "precision": 2.5}
SHARES = {"always_defect": 0.5, "tit_for_tat": 0.3, "grim": 0.2, "pavlov": 0}
SEEDS = 400


def ewa_job(**keys):
    ranges = {name: {"distribution": "uniform", "from": a, "to": b} for name, (a, b) in BOUNDS.items()}
    return infosurf.Job(game="matrix", models=["ewa"], design=PAYOFFS, **{"parameters": ranges} | keys)


def stages(*steps):
    """The least seconds of each step in five runs, and the last result. Each step gets the one before's."""
    seconds = np.full(len(steps), np.inf)
    for _ in range(5):
        result = None
        for at, step in enumerate(steps):
            started, result = time.perf_counter(), step(result)
            seconds[at] = min(seconds[at], time.perf_counter() - started)
    return *seconds, result


def beside_scipy(job, path):
    theirs = stages(lambda _: ewa_scipy.read(path), lambda read: ewa_scipy.fit(*read, [*BOUNDS.values()])[1])
    ours = stages(
        lambda _: infosurf.fit(job, path),
        lambda fit: (fit, fit.fits[0].estimates.log_likelihood),
        lambda found: (found[0].estimates, found[1])[1],
    )
    return theirs, ours


def commands(folder):
    jobs, rows = ROOT / "jobs", []
    infosurf.simulate(jobs / "small.toml", folder / "tiny.csv", design={"A": 3.5, "pi": 0.6})
    cases = {
        "6 matches of Stop-Go": (jobs / "small.toml", folder / "tiny.csv"),
        "strategies.csv, by treatment": (
            jobs / "strategies.toml",
            jobs / "strategies.csv",
            "--by",
            "treatment",
        ),
    }
    for number, (name, words) in enumerate(cases.items()):
        best = min(command("fit", *words, "--out", folder / f"fit{number}_{run}") for run in range(3))
        rows.append([name, best.wall, best.wall / (rows[0][1] if rows else best.wall), best.megabytes])
    return table(["`infosurf fit`", "time (s)", "over the first", "memory (MB)"], rows)


def speeds(folder):
    rows, listed = [], {name: list(ends) for name, ends in BOUNDS.items()}
    for sessions, prior in ((10, "uniform"), (100, "uniform"), (100, "two values"), (1000, "uniform")):
        job, path = (
            ewa_job(pairs=10, rounds=50, **({} if prior == "uniform" else {"parameters": listed})),
            folder / f"ewa{sessions}.csv",
        )
        if not path.exists():
            infosurf.simulate(job, path, parameters=EWA, sessions=sessions)
        (reading, search, their_best), (first, best, intervals, our_best) = call(
            beside_scipy, job, path
        ).output
        ratios = search / best, (reading + search) / (first + best)
        rows.append(
            [
                f"{1000 * sessions:,}",
                prior,
                reading,
                search,
                first,
                best,
                intervals,
                *ratios,
                our_best - their_best,
            ]
        )
    header = [
        "choices",
        "priors",
        "pandas reads (s)",
        "SciPy's maximum (s)",
        "reading and evidence (s)",
        "maximum (s)",
    ]
    return table(
        [*header, "intervals (s)", "speed of the maximum", "speed from the file", "log-likelihood gained"],
        rows,
    )


def coverage():
    keys = {
        "game": "dilemma",
        "pairs": 20,
        "rounds": 6,
        "supergames": 3,
        "models": ["mix"],
        "design": {"reward": 40},
    }
    noise = {"noise": {"distribution": "uniform", "from": 0, "to": 0.5}}
    mixture = infosurf.Job(**keys, parameters=noise, mixtures={"mix": {"types": list(SHARES)}})
    known = mixture.replace(mixtures={"mix": {"types": list(SHARES), "shares": SHARES}})
    cases = {
        "a mixture, 40 players × 18 choices": (
            mixture,
            known,
            {"noise": 0.1},
            {f"share_{k}": v for k, v in SHARES.items()},
        ),
        "EWA, 40 players × 50 choices": (*[ewa_job(pairs=20, rounds=50)] * 2, EWA, {}),
    }
    for name, (job, source, fixed, others) in cases.items():
        truth, hits, errors, fails = fixed | others, [], [], 0
        for seed in range(SEEDS):
            fit = infosurf.fit(
                job.with_information(points=256), infosurf.simulate(source, parameters=fixed, seed=seed)
            )
            found = fit.estimates.set_index("parameter").loc[list(truth)]
            hits.append((found["low"] <= [*truth.values()]) & ([*truth.values()] <= found["high"]))
            errors.append(found[["estimate", "standard_error"]].to_numpy())
            fails += fit.fits[0].check.p_value <= FAILS
        for parameter, own, (estimates, stated) in zip(
            truth, np.mean(hits, axis=0), np.transpose(errors, (1, 2, 0)), strict=True
        ):
            yield [
                name,
                parameter,
                truth[parameter],
                100 * own,
                estimates.std(),
                np.nanmedian(stated),
                100 * fails / SEEDS,
            ]


def run(folder, baseline):
    yield commands(folder)
    yield speeds(folder)
    header = [
        "simulated data",
        "parameter",
        "true value",
        "covered (%)",
        "deviation of estimates",
        "median standard error",
    ]
    yield table([*header, "failed checks (%)"], coverage())
