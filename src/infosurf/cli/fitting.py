"""`fit`, `simulate` and `power`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import infosurf
from infosurf.cli.options import Design, JobFile, Out, Seed, Workers, assignments

Counts = Annotated[str | None, typer.Option(metavar="N,N-M", help="Numbers and ranges, such as 1-4,8.")]


def fit(
    job: JobFile,
    data: Annotated[list[Path], typer.Argument(metavar="DATA...", help="CSV, xlsx, z-Tree or Stata files.")],
    out: Out,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Fit each of its values apart.")] = None,
) -> None:
    """Estimate the models, check and compare their fit, and write the next job."""
    print(f"{infosurf.fit(job, data, out, by=by)}\nreport.html, its tables and next.toml are in {out}")


def simulate(
    job: JobFile,
    out: Annotated[Path, typer.Option(metavar="FILE.csv|DIR", help="A new file, or a folder for data.csv.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the reference model.")] = None,
    design: Design = None,
    parameter: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Fix a parameter; others are drawn.")
    ] = None,
    sessions: Annotated[int, typer.Option(metavar="N")] = 1,
    seed: Seed = None,
) -> None:
    """Write simulated data that `fit` reads."""
    from infosurf.study.axes import describe

    given = {"design": assignments(design), "parameters": assignments(parameter)}
    data = infosurf.simulate(job, out, model=model, sessions=sessions, seed=seed, **given)
    truth = describe(data.attrs["parameters"]) or "no parameters"
    print(f"Wrote {len(data):,} rows of simulated data from {data.attrs['model']} ({truth}) to {out}")
    print(f"Design: {describe(data.attrs['design'])}")


def power(
    job: JobFile,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder for the report.")] = None,
    design: Design = None,
    groups: Counts = None,
    pairs: Counts = None,
    sessions: Counts = None,
    rounds: Counts = None,
    target: Annotated[float, typer.Option(metavar="P", help="The wanted chance of a right pick.")] = 0.8,
    precision: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]ERROR", help="The wanted error of parameters.")
    ] = None,
    studies: Annotated[int, typer.Option(metavar="N", help="Simulated studies a model and size.")] = 1000,
    seed: Seed = None,
    workers: Workers = None,
) -> None:
    """Find how large a study must be to pick the true model, or to recover parameters."""
    study: dict[str, Any] = {
        "design": assignments(design),
        "groups": _counts(groups),
        "pairs": _counts(pairs),
        "sessions": _counts(sessions),
        "rounds": _counts(rounds),
    }
    if precision:
        study["precision"] = (
            precision[0] if len(precision) == 1 and "=" not in precision[0] else assignments(precision)
        )
    print(
        infosurf.power(
            job, out, target=target, studies=studies, seed=seed, workers=workers, progress=True, **study
        )
    )
    if out:
        print(f"Wrote report.html and its tables to {out}")


def _counts(text: str | None) -> list[int] | None:
    if text is None:
        return None
    spans = [part.strip().split("-") for part in text.split(",")]
    if not all(len(span) <= 2 and all(end.isdecimal() and len(end) < 5 for end in span) for span in spans):
        raise typer.BadParameter(f"write {text!r} as numbers and ranges up to 1000, such as 1-4,8.")
    if any(int(span[0]) > int(span[-1]) for span in spans):
        raise typer.BadParameter(f"a range in {text!r} runs backwards. Put the smaller number first.")
    return sorted({count for span in spans for count in range(int(span[0]), int(span[-1]) + 1)})
