"""`power`: how large a study must be to pick the true model."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from infosurf.errors import InputError, located
from infosurf.execution.pool import open_pool
from infosurf.files.results import ResultsFolder, Where
from infosurf.fitting.chances import Power, power_figure, power_tables
from infosurf.fitting.precision import Precision, precision_figure, precision_tables, wanted_errors
from infosurf.fitting.studies import recovery
from infosurf.job.designs import spelt
from infosurf.job.job import JobLike, load_job
from infosurf.job.stored import study_identity
from infosurf.reporting.pages import publish, report_files
from infosurf.study.axes import Quantity, describe, parse_axis

TABLES = ("power", "confusion", "parameters")
_DEFAULT_SIZES = range(1, 9)
_COUNT = Quantity(1, 1000, whole=True)


def power(
    job: JobLike,
    out: Where | None = None,
    *,
    design: Mapping[str, Any] | None = None,
    groups: Sequence[int] | int | None = None,
    pairs: Sequence[int] | int | None = None,
    sessions: Sequence[int] | int | None = None,
    rounds: Sequence[int] | int | None = None,
    target: float = 0.8,
    precision: Mapping[str, float] | float | None = None,
    studies: int = 1000,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Power | Precision:
    """Simulate studies of several sizes under each model, and see how often they pick it.

    With the criterion `parameters`, see instead how precisely they recover those of the reference.

    Args:
        job: A `Job`, or the path of a job file.
        out: A folder for the report. Without it nothing is written.
        design: A value for each axis that has several in the job.
        groups: The numbers of groups in a session to try. With neither these nor `sessions` it tries 1 to 8
            groups; or, if the design or a listed matching fixes those, 1 to 8 sessions.
        pairs: The same as `groups`.
        sessions: The numbers of sessions to try.
        rounds: For `parameters`: the numbers of rounds to try.
        target: The wanted chance of picking the true model, or a player's true type.
        precision: For `parameters`: the root-mean-square error that is wanted, for all or by name. By
            default it is half of each one's deviation under the prior.
        studies: How many to simulate for each model and size.
        seed: By default the job's.
        workers: How many local processes. By default one for each core.
        progress: Whether to show a progress bar.
    """
    job = load_job(job)
    with located("design"):
        given, count = spelt(design or {}, job.quantities), job.protocol.count
    if [groups is not None, pairs is not None, count in given].count(True) > 1:
        raise InputError(f"`{count}` is given twice, as an option or within the design. Keep one.")
    groups = pairs if groups is None else groups
    is_about_parameters = job.information.criterion == "parameters"
    with located(job.source):
        job.check_criterion()
    if not is_about_parameters and (rounds is not None or precision is not None):
        raise InputError('`rounds` and `precision` need criterion = "parameters". Give rounds in the design.')
    if rounds is not None and "rounds" in given:
        raise InputError("`rounds` is given twice, once within the design. Keep one.")
    wanted = wanted_errors(job, precision) if is_about_parameters else {}
    if groups is None and sessions is None and rounds is None:
        groups_are_free = isinstance(job.protocol.matching, str) and count not in given
        groups, sessions = (_DEFAULT_SIZES, None) if groups_are_free else (None, _DEFAULT_SIZES)
    counts = _counts("sessions", 1 if sessions is None else sessions)
    with located("design"):
        sizes = [{}] if groups is None else [{count: size} for size in _counts(count, groups)]
        lengths = [{}] if rounds is None else [{"rounds": size} for size in _counts("rounds", rounds)]
        designs = [job.complete(given | size | length) for size in sizes for length in lengths]
        seats = max(job.treatment(design).schedule.seats for design in designs)
    if not (0 < target < 1 and 2 <= studies <= 1_000_000):
        raise InputError("give a target between 0 and 1, and 2 to 1,000,000 studies.")
    seed = job.information.seed if seed is None else seed
    identity = study_identity(job) | {
        "designs": designs,
        "sessions": counts,
        "studies": studies,
        "seed": seed,
    }
    tables = ("power", "parameters") if is_about_parameters else TABLES
    identity |= {"about": list(wanted)} if is_about_parameters else {}
    if folder := out and ResultsFolder(out, "power"):
        folder.check(identity, report_files(tables))
    tasks = list(
        itertools.product(designs, [job.reference] if is_about_parameters else range(len(job.models)))
    )
    points = sum(
        own.prior.weights.size * (1 if own.is_plain else 10_000) for own in job.populations(designs[0])
    )
    seconds = len(tasks) * studies * max(counts) * 2e-8 * points
    with open_pool(out or ".", workers=workers, progress=progress) as pool:
        assert pool is not None
        found = pool.map(partial(recovery, job, counts, studies, seed), tasks, seconds, "simulations")
    varied = [count, *lengths[0]]
    shown = {name: value for name, value in job.shown(designs[0]).items() if name not in varied}
    result: Power | Precision
    if is_about_parameters:
        lines = [
            [
                {name: int(own[name]) for name in varied}
                | {"sessions": n, "players": int(seats * own[count] * n)}
                for n in counts
            ]
            for own in designs
        ]
        result = Precision(*precision_tables(lines, found, wanted, target), shown)
    else:
        result = Power(*power_tables(job, tasks, counts, found, studies, seats), target, shown)
    if folder:
        folder.claim(identity, report_files(tables))
        page, figure = (
            ("power", power_figure(result))
            if isinstance(result, Power)
            else ("precision", precision_figure(result))
        )
        frames = {name: getattr(result, name) for name in tables}
        publish(
            folder.path,
            f"{page}.html",
            frames,
            {"power": figure},
            result=result,
            design=describe(shown),
            studies=studies,
        )
    return result


def _counts(name: str, given: Any) -> list[int]:
    with located(name):
        return sorted(map(int, parse_axis(given, _COUNT, weighted=False).values))
