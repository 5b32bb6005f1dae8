"""`simulate`: data from a model, in the form that `fit` reads."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from infosurf.data.names import Names
from infosurf.errors import InputError, located, match_keys, match_name
from infosurf.files.results import Where
from infosurf.files.writing import check_writable, write_frame
from infosurf.fitting.rows import as_rows
from infosurf.information.sampled import simulation
from infosurf.information.sampled.streams import random_stream
from infosurf.job.job import Job, JobLike, load_job
from infosurf.study.axes import Floats, Grid, Quantity, describe, parse_axis
from infosurf.study.mixture import Mixture
from infosurf.study.model import Model
from infosurf.study.parameters import STUDY, Parameter
from infosurf.study.population import Population
from infosurf.study.prior import Prior
from infosurf.study.treatment import Treatment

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
    """Simulated sessions under one model. The table's `attrs` hold the `model`, `design` and `parameters`.

    Args:
        job: A `Job`, or the path of a job file.
        out: A new CSV file, or a folder for a new `data.csv`. Without it nothing is written.
        model: By default the job's reference.
        design: A value for each axis that has several in the job.
        parameters: Values for some parameters. The others are drawn once from the prior, given those.
        sessions: How many to simulate.
        seed: By default the job's.
    """
    job = load_job(job)
    with located("design"):
        chosen = job.complete(design or {})
    m = job.names.index(match_name(model or job.information.reference, job.names, "model"))
    treatment = job.treatment(chosen)
    if not 1 <= sessions * treatment.schedule.matches * max(treatment.schedule.seats, 2) <= 2 * MAX_MATCHES:
        raise InputError(
            f"{sessions} sessions cannot be simulated. Ask for 1 to {MAX_MATCHES:,} matches in all, or as "
            "many players' rounds as those have in pairs."
        )
    path = None if out is None else Path(out, "" if Path(out).suffix.lower() == ".csv" else "data.csv")
    if path:
        check_writable(path.parent)
        if os.path.lexists(path):
            raise InputError(f"{path}: exists already. Choose another name.")
    names = Names(job)
    seed = job.information.seed if seed is None else seed
    rng = random_stream(seed, chosen, "simulate", job.names[m])
    with located("parameters"):
        pinned, prior, truth = _pinned(job, m, treatment, parameters or {}, rng)
    population, parts = Population(treatment, pinned, prior), list[pd.DataFrame]()
    for size in simulation.batches(treatment, sessions):
        parts.append(
            as_rows(simulation.simulate(population, population.draw(rng, 1, size), rng), treatment, names)
        )
        parts[-1]["session"] += int(parts[-2]["session"].iloc[-1]) if len(parts) > 1 else 0
    data = pd.concat(parts, ignore_index=True)
    stem = f"simulated_{job.names[m]}_{rng.integers(16**6):06x}_"
    data["session"] = np.array([f"{stem}{number}" for number in range(sessions + 1)], object)[data["session"]]
    if job.uses("rounds"):
        data.insert(1 + len(names.axes), "rounds", treatment.design["rounds"])
    data.attrs = {"model": job.names[m], "design": job.shown(chosen), "parameters": truth}
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_frame(path, data)
    return data


def _pinned(
    job: Job, m: int, treatment: Treatment, given: Mapping[str, Any], rng: np.random.Generator
) -> tuple[Model | Mixture, Prior, dict[str, float]]:
    """The model and a prior in which the study's parameters are at one point, and that point.

    A session's or a player's parameter that is `given` is the same for all.
    """
    model, prior, quantities = job.models[m], job.priors[m], job.needs[job.names[m]].parameters
    fixed = {}
    for name, value in match_keys(given, prior.names, f"parameter of {job.names[m]}").items():
        with located(name):
            fixed[name] = float(parse_axis([value], quantities.get(name)).values[0])
    listed = {name: value for name, value in fixed.items() if name in prior.grid.axes}
    mesh, shares = job.population(treatment, m).mesh, dict[str, float]()
    known = {
        own.name: np.array(fixed[own.name]) for own in mesh.levels[STUDY].continuous if own.name in fixed
    }
    weights = mesh.weights(STUDY, mesh.listed, known).reshape(prior.weights.shape)
    truth = (
        prior.grid[int(Prior(prior.grid, _given(replace(prior, weights=weights), listed)).draw(rng, 1)[0])]
        | fixed
    )
    if dimensions := mesh.dimensions(STUDY, known):
        given = {name: np.array(value) for name, value in truth.items()}
        drawn = mesh.continuous(STUDY, list(rng.standard_normal(dimensions)), given, known)
        shares = {name: float(value) for name, value in drawn.items() if name not in prior.names}
        truth |= {name: float(value) for name, value in drawn.items() if name in prior.names}
    if isinstance(model, Mixture) and shares:
        model = replace(model, shares=np.array([*shares.values()]))
    axes = {name: np.array([value]) for name, value in truth.items()}
    if spread := job.needs[job.names[m]].spread:
        steps = np.sort(prior.grid.axes[spread])  # The smaller spreads are the offsets that can be drawn.
        axes[spread] = np.append(steps[steps < truth[spread] - 1e-12], truth[spread])
    weights = np.zeros(Grid(axes).shape)
    weights.flat[-1] = 1
    others = tuple(own for own in prior.others if own.name not in truth)
    parents = {own.name: own for own in others} | {
        name: Parameter.parse(name, v) for name, v in truth.items()
    }
    for own in others:
        with located(own.name):
            own.check(quantities.get(own.name, Quantity()), parents)
    return model, Prior(Grid(axes), weights, others), truth | shares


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
