"""`simulate`: data from a model, in the form that `fit` reads."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from infosurf.data.records import Dictionary
from infosurf.errors import InputError, located, match_name
from infosurf.files.results import Where
from infosurf.files.writing import check_writable, write_frame
from infosurf.information.sampled import simulation
from infosurf.job.job import Job, JobLike, load_job
from infosurf.job.priors import parameters_of, spread_of
from infosurf.job.settings.base import match_keys
from infosurf.study.axes import Floats, Grid, describe, parse_axis
from infosurf.study.prior import Prior
from infosurf.study.table import Table

MAX_MATCHES = 10_000_000


def simulate(
    job: JobLike,
    out: Where | None = None,
    *,
    model: str | None = None,
    design: Mapping[str, Any] | None = None,
    parameters: Mapping[str, Any] | None = None,
    sessions: int = 1,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulated sessions under one model (by default the reference), one row a match.

    `parameters` fixes some values, and the others are drawn once from the prior, given those. The table's
    `attrs` hold the `model`, the `design` and all `parameters`. `out` is a new CSV file, or a folder
    for a new `data.csv`.
    """
    job = load_job(job)
    with located("design"):
        chosen = job.complete(design or {})
    m = job.names.index(match_name(model or job.information.reference, job.names, "model"))
    if not 1 <= sessions * chosen["pairs"] * chosen["rounds"] <= MAX_MATCHES:
        raise InputError(
            f"{sessions} sessions cannot be simulated. Ask for 1 to {MAX_MATCHES:,} matches in all."
        )
    path = None if out is None else Path(out, "" if Path(out).suffix.lower() == ".csv" else "data.csv")
    if path:
        check_writable(path.parent)
        if os.path.lexists(path):
            raise InputError(f"{path}: exists already. Choose another name.")
    Dictionary(job)  # This refuses a game whose columns could not be told apart.
    seed = job.information.seed if seed is None else seed
    rng = simulation.random_stream(seed, chosen, "simulate", job.names[m])
    with located("parameters"):
        prior, truth = _pinned(job, m, parameters or {}, rng)
    table = Table(job.game, job.models[m], prior, chosen)
    played = [
        simulation.simulate(table, table.draw_given(rng, prior.draw(rng, 1), size)[0], rng)
        for size in simulation.batches(chosen, sessions)
    ]
    data = _as_rows(table, np.concatenate(played), f"simulated_{job.names[m]}_{rng.integers(16**6):06x}_")
    if job.uses("rounds"):
        data.insert(1 + len(job.game.design), "rounds", table.design["rounds"])
    data.attrs = {"model": job.names[m], "design": chosen, "parameters": truth}
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_frame(path, data)
    return data


def _pinned(
    job: Job, m: int, given: Mapping[str, Any], rng: np.random.Generator
) -> tuple[Prior, dict[str, float]]:
    """A prior with all its weight on one point, and that point."""
    prior, quantities = job.priors[m], parameters_of(job.game, job.models[m])
    fixed = {}
    for name, value in match_keys(given, prior.grid.axes, f"parameter of {job.names[m]}").items():
        with located(name):
            fixed[name] = float(parse_axis([value], quantities[name]).values[0])
    truth = prior.grid[int(Prior(prior.grid, _given(prior, fixed)).draw(rng, 1)[0])] | fixed
    axes = {name: np.array([value]) for name, value in truth.items()}
    if spread := spread_of(job.game, job.models[m]):
        steps = np.sort(prior.grid.axes[spread])  # The smaller spreads are the offsets that can be drawn.
        axes[spread] = np.append(steps[steps < truth[spread] - 1e-12], truth[spread])
    weights = np.zeros(Grid(axes).shape)
    weights.flat[-1] = 1
    return Prior(Grid(axes), weights), truth


def _given(prior: Prior, fixed: Mapping[str, float]) -> Floats:
    """Weights from which to draw the parameters that are not fixed."""
    weights, mesh = prior.weights, prior.grid.mesh()
    if _independent(prior, fixed):
        return weights
    for name in fixed:
        if not _independent(prior, [name]):
            weights = np.where(np.isclose(mesh[name], fixed[name], rtol=1e-8, atol=1e-12), weights, 0)
    if not weights.any():
        raise InputError(
            f"the joint prior has no weight at {describe(fixed)}, so it cannot say what the other "
            "parameters are there. Fix them too, or choose values that it allows."
        )
    return weights


def _independent(prior: Prior, names: Collection[str]) -> bool:
    """Whether some parameters say nothing about the others."""
    inside = tuple(at for at, name in enumerate(prior.grid.axes) if name in names)
    outside = tuple(at for at, name in enumerate(prior.grid.axes) if name not in names)
    apart = prior.weights.sum(axis=inside, keepdims=True) * prior.weights.sum(axis=outside, keepdims=True)
    return np.allclose(prior.weights, apart, rtol=1e-9, atol=0)


def _as_rows(table: Table, played: np.ndarray, prefix: str) -> pd.DataFrame:
    game, outcome = table.game, played.ravel()
    session, round_, first = np.indices(played.shape).reshape(3, -1)
    players = first, game.partners(table.design)[round_, first]

    def numbered(stem: str, numbers: np.ndarray) -> np.ndarray:
        return np.array([f"{stem}{n + 1}" for n in range(numbers.max() + 1)], object)[numbers]

    columns: dict[str, Any] = {"session": numbered(prefix, session)}
    columns |= {name: table.design[name] for name in game.design} | {"round": round_ + 1}
    columns |= {
        role.name: numbered(f"{role.name}_", own) for role, own in zip(game.roles, players, strict=True)
    }
    columns["world"] = np.array(list(game.worlds), object)[game.outcomes.world[outcome]]
    for role, actions in zip(game.roles, game.outcomes.action, strict=True):
        columns[f"{role.name}_action"] = np.array([*role.actions, ""], object)[actions[outcome]]
    return pd.DataFrame(columns)
