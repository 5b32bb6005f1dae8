"""Each command and its library call, on every built-in game, small and large."""

import os
import tempfile
import time
import tomllib
from unittest import mock

import tomli_w

import infosurf
from benchmarks.harness import ROOT, call, command, job_file, table

STARTERS = ("small", "public_goods", "centipede", "dilemma", "matrix", "bandit", "lottery")
LARGER = {"groups": 4, "rounds": 8}
COMMANDS = ("plan", "grid", "reduce", "evaluate", "search", "simulate", "fit", "power")


def job_of(name, folder, is_large):
    """A starter job; or that with many more players and rounds, which needs Monte Carlo."""
    keys = tomllib.loads((ROOT / "jobs" / f"{name}.toml").read_text())
    job = infosurf.Job(**keys)
    count, design = job.protocol.count, job.designs[len(job.designs) * 2 // 3]
    if is_large:
        keys |= {
            count: max(LARGER["groups"], 2 * keys[count]),
            "rounds": max(LARGER["rounds"], keys["rounds"]),
        }
        keys["information"] = keys.get("information", {}) | {"method": "monte_carlo", "samples": 2000}
    (folder / "job.toml").write_text(tomli_w.dumps(keys | {"named": {"one": design}}))
    return folder / "job.toml", design, job.game.name, {count: keys[count]}


def calls(job, design, sizes, folder, is_large):
    """Each command's arguments and keywords."""
    many = 10 if is_large else 1
    yield "plan", [job], {}
    yield "grid", [job], {"out": folder / "grid"}
    yield "reduce", [folder / "grid"], {}
    yield "evaluate", [job], {"out": folder / "evaluate"}
    yield "search", [job], {"out": folder / "search", "budget": 12}
    yield "simulate", [job], {"out": folder / "data.csv", "design": design, "sessions": 10 * many}
    yield "fit", [job, folder / "data.csv"], {"out": folder / "fit"}
    yield "power", [job], {"out": folder / "power", "design": design, "studies": 100 * many, **sizes}


def as_command(name, arguments, keywords):
    if "design" in keywords:
        keywords = keywords | {"design": ",".join(f"{k}={v}" for k, v in keywords["design"].items())}
    return command(
        name, *arguments, *(word for key, own in keywords.items() for word in (f"--{key}", own))
    ).wall


def in_the_library(listed):
    for name, arguments, keywords in listed:
        started = time.perf_counter()
        getattr(infosurf, name)(*arguments, **keywords)
        yield time.perf_counter() - started


def warmed(listed):
    with tempfile.TemporaryDirectory() as scratch:
        infosurf.grid(ROOT / "jobs" / "small.toml", scratch)
    return [*in_the_library(listed)]


def games(folder):
    for name in STARTERS:
        for is_large in (False, True):
            (own := folder / f"{name}{is_large}").mkdir()
            job, design, game, sizes = job_of(name, own, is_large)
            shell = [as_command(*each) for each in calls(job, design, sizes, own / "command", is_large)]
            direct = call(warmed, [*calls(job, design, sizes, own / "library", is_large)]).output
            cells = (f"{one:.1f} / {other:.2f}" for one, other in zip(shell, direct, strict=True))
            yield [game, "large" if is_large else "small", *cells]


def others(folder):
    one = job_file(folder, "one", pairs=1, search={"budget": 16})
    cases = {
        "`grid`, one pair at 400 designs": ("grid", [one], {"out": "grid"}),
        "`status` of that": ("status", [folder / "command" / "grid"], {}),
        "`compare` of that, 1 seed": (
            "compare",
            [folder / "command" / "grid"],
            {"out": "compare", "seeds": 1},
        ),
        "`plan` of the paper's grid": ("plan", [job_file(folder, "paper")], {}),
        "`adapt`, 64 runs": ("adapt", [ROOT / "jobs" / "offers.toml"], {"out": "adapt"}),
    }

    def placed(where):
        for name, arguments, keywords in cases.values():
            yield name, arguments, keywords | ({"out": folder / where / keywords["out"]} if keywords else {})

    shell = [as_command(*each) for each in placed("command")]
    yield from zip(cases, shell, call(warmed, [*placed("library")]).output, strict=True)


def run(folder, baseline):
    first = ["grid", ROOT / "jobs" / "small.toml", "--out"]
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        cold, warm = (command(*first, folder / name).wall for name in ("cold", "warm"))
    yield table(["command / library call (s)", "size", *(f"`{name}`" for name in COMMANDS)], [*games(folder)])
    rows = [
        ["`--help`", command("--help").wall, ""],
        ["compiling, in a machine's first `grid`", cold - warm, ""],
    ]
    yield table(["", "command (s)", "library call (s)"], [*rows, *others(folder)])
