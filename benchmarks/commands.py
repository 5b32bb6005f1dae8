"""Each command and its library call, on a small input and on one about ten times as large."""

import tempfile
import tomllib

import tomli_w

import infosurf
from benchmarks.harness import PAPER_GRID, ROOT, call, command, job_file, table

DESIGN = {"A": 4.6, "pi": 0.63}
OPTION = ["--design", "A=4.6,pi=0.63"]


def library(name, arguments, keywords, writes):
    with tempfile.TemporaryDirectory() as scratch:
        getattr(infosurf, name)(*arguments, **keywords, **({"out": scratch} if writes else {}))


def cases(folder, scale):
    """Each command's (size, arguments, options, the library's keywords, whether it takes --out)."""
    big = scale > 1
    grid = PAPER_GRID if big else {"A": {"from": 2.3, "to": 9, "points": 8}, "pi": [0.1, 0.3, 0.5, 0.7, 0.9]}
    one = job_file(folder, f"one{scale}", pairs=1, design=grid, search={"budget": 16})
    two = job_file(folder, f"two{scale}", pairs=2, design=grid)
    five = job_file(folder, f"five{scale}", information={"samples": 10_000 * scale})
    offers = tomllib.loads((ROOT / "jobs" / "offers.toml").read_text()) | {"simulation": {"runs": 8 * scale}}
    (folder / "offers.toml").write_text(tomli_w.dumps(offers))
    done, data, designs = (
        folder / f"grid{scale}-0",
        folder / f"simulate{scale}-5" / "data.csv",
        f"{40 * scale} designs",
    )
    yield "grid", f"1 pair, {designs}", [one], [], {}, True
    yield "grid", f"2 pairs, {designs}", [two], [], {}, True
    yield "plan", f"5 pairs, {designs}", [job_file(folder, f"plan{scale}", design=grid)], [], {}, False
    yield "status", f"1 pair, {designs}", [done], [], {}, False
    yield "reduce", f"1 pair, {designs}", [done], ["--criterion", "mutual"], {"criterion": "mutual"}, False
    sessions = 20 * scale
    yield (
        "simulate",
        f"{sessions} sessions",
        [five],
        [*OPTION, "--sessions", sessions],
        {"design": DESIGN, "sessions": sessions},
        True,
    )
    yield "fit", f"{sessions} sessions", [five, data], [], {}, True
    studies = {"design": DESIGN, "pairs": 5, "studies": 500 * scale}
    yield (
        "power",
        f"{500 * scale:,} studies",
        [five],
        [*OPTION, "--pairs", 5, "--studies", 500 * scale],
        studies,
        True,
    )
    yield "search", f"5 pairs, {10_000 * scale:,} samples", [five], [], {}, True
    if not big:
        yield "compare", "1 pair, 2 seeds", [done], ["--seeds", 2], {"seeds": 2}, True
    yield "adapt", f"{8 * scale} runs", [folder / "offers.toml"], [], {}, True


def run(folder, baseline):
    command("grid", ROOT / "jobs" / "small.toml", "--out", folder / "compiled")
    rows = [["--help", "", min(command("--help").wall for _ in range(3)), "", ""]]
    for scale in (1, 10):
        for number, (name, size, arguments, options, keywords, writes) in enumerate(cases(folder, scale)):
            shell = command(
                name, *arguments, *options, *["--out", folder / f"{name}{scale}-{number}"] * writes
            )
            direct = call(
                library,
                name,
                arguments,
                keywords,
                writes,
                warm_up=("grid", [ROOT / "jobs" / "small.toml"], {}, True),
            )
            rows.append([name, size, shell.wall, direct.wall, shell.megabytes])
    order = list(dict.fromkeys(row[0] for row in rows))
    rows.sort(key=lambda row: order.index(row[0]))
    yield table(["command", "input", "command (s)", "library call (s)", "largest process (MB)"], rows)
