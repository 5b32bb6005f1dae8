"""Jobs, games and models that many tests share."""

import collections
import contextlib
import csv
import io
import subprocess
import sys
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import punishing
import pytest
import tomli_w
from hypothesis import strategies as st

import infosurf
from infosurf import Game, Job, Model, Role, cli, logit, tremble
from infosurf.blocks.reduction import Values
from infosurf.data.sessions import Data
from infosurf.information.exact import sums
from infosurf.information.exact.prepared import Prepared
from infosurf.study.criteria import weighted_sum

Read = collections.namedtuple("Read", "name designs matches")
ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "infosurf"]
THREE = ["bayes_nash", "no_update", "fictitious_play"]
FIVE = [*THREE, "fictitious_play_bayes", "reinforcement"]
COARSE = {"epsilon": [0.05, 0.2, 0.5, 0.9], "alpha": [0, 0.3, 0.9], "delta": [0, 0.1, 0.2]}
SMALL = {
    "pairs": 2,
    "rounds": 3,
    "models": THREE,
    "design": {"A": [2.5, 3.7, 5.1], "pi": [0.35, 0.62]},
    "parameters": COARSE,
}
RANGED = {
    "design": {"A": {"from": 2.5, "to": 5}, "pi": [0.35, 0.62]},
    "information": {"method": "monte_carlo", "samples": 200},
    "search": {"budget": 16},
}


def small_job(**keys):
    return Job(**(SMALL | keys))


def job_file(folder, name="job.toml", **keys):
    path = Path(folder) / name
    path.write_text(tomli_w.dumps({k: v for k, v in (SMALL | keys).items() if v is not None}))
    return path


def staged_job_file(folder, method):
    path = Path(folder) / "staged.toml"
    path.write_text(
        tomli_w.dumps(punishing.KEYS | {"information": {"method": method}, "blocks": {"datasets": 3}})
    )
    return path


def learnt_job_file(folder):
    """The job after a fit: unknown shares of two types, one a compiled learner whose players differ."""
    rate = {"distribution": "beta", "a": "top", "b": 2, "per": "player"}
    keys = {"game": "bandit", "groups": 3, "rounds": 8, "design": {"p1": 0.2, "p2": 0.5, "p3": [0.6, 0.9]}}
    keys |= {"models": ["mix", "win_stay"], "mixtures": {"mix": {"types": ["q_learning", "win_stay"]}}}
    keys |= {"parameters": {"rate": rate, "top": [1, 3], "precision": 4, "stay": 0.8, "shift": 0.6}}
    job = Job(
        **keys, information={"samples": 120, "points": 32, "criterion": "mutual"}, blocks={"datasets": 2}
    )
    infosurf.fit(job, infosurf.simulate(job, design={"p3": 0.9}), Path(folder) / "fit")
    return Path(folder) / "fit" / "next.toml"


def run(*arguments):
    """The command, in this process, which spares it the imports."""
    out, error = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["infosurf", *map(str, arguments)]),
        mock.patch.object(cli, "signal"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(error),
        pytest.raises(SystemExit) as left,
    ):
        cli.main()
    return subprocess.CompletedProcess(arguments, left.value.code or 0, out.getvalue(), error.getvalue())


def spawn(*arguments, **options):
    """The command, in a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def reference(name):
    with (DATA / name).open() as file:
        return list(csv.DictReader(file))


def prepared(job):
    return [Prepared.of(job.compared(job.design_at(at)), {}) for at in range(len(job.designs))]


def streamed(job, criterion="one_sided"):
    """Exact information at every design, by the path that large jobs take."""
    terms = job.with_information(criterion=criterion).divergences
    return weighted_sum(terms, sums.totals(prepared(job), terms)[0])


def dilemma(**keys):
    job = infosurf.load_job(ROOT / "jobs" / "prisoners_dilemma.toml")
    return job.replace(**({"design": {"temptation": 5, "reward": 3, "rounds": 4}} | keys))


def trust(**keys):
    """A sequential game with three replies, in which the second mover may have no move."""

    def payoffs(investor, trustee, stake):
        share = {"keep": 0, "repay": 1 / 3, "split": 1 / 2}
        return (
            (1, 0) if investor == "hold" else (3 * stake * share[trustee], 3 * stake * (1 - share[trustee]))
        )

    def selfish(role, slip):
        if role == "investor":
            return tremble({"hold": 1, "send": 0}, slip)
        return tremble({"keep": 1, "repay": 0, "split": 0}, slip)

    def hopeful(role, memory, stake, sharpness):
        if role == "trustee":
            return logit({"keep": 0, "repay": stake / 2, "split": 1}, sharpness)
        returns = [match.payoff for match in memory if match.action == "send"]
        return logit({"hold": 1, "send": np.mean([1.5, *returns])}, sharpness)

    trustee = Role("trustee", ["keep", "repay", "split"], moves=lambda investor: investor == "send")
    game = Game("trust", [Role("investor", ["hold", "send"]), trustee], payoffs, design=["stake"])
    parameters = {"slip": [0.1, 0.3, 0.6], "sharpness": [0.5, 1, 3]}
    given = {"pairs": 2, "rounds": 3, "design": {"stake": [1, 2]}, "parameters": parameters}
    return Job(game=game, models=[selfish, hopeful], **(given | keys))


def pick(count, *labels):
    return zlib.crc32(repr(labels).encode()) % count


def random_model(name, seed, roles, states, cases):
    """Few distinct rows, so that they coincide; some constant, and some that switch along a parameter."""
    actions = {role.name: role.actions for role in roles}

    def choose(role, situation, round, memory, x, u, v):
        kind, shift = (
            pick(cases, seed, role, situation, round, memory),
            pick(3, seed, memory, situation, role),
        )
        first = [u, 0.3 + 0 * u, np.where(v > 0.5, u, 0.2), u * v * x][kind]
        order = np.roll(actions[role], shift).tolist()
        return {order[0]: first} | {other: (1 - first) / (len(order) - 1) for other in order[2:]}

    def remember(role, memory, match):
        return pick(states, seed, role, memory, match)

    return Model(choose, remember=remember, start=0, name=name)


@st.composite
def random_jobs(draw, most=1500):
    seed = draw(st.integers(0, 10**6))
    counts = [draw(st.integers(low, 3)) for low in (1, 2, 2)]
    worlds = [[1.0], [lambda x: x, lambda x: 1 - x], [0.2, 0.3, 0.5]][counts[0] - 1]
    first = Role("one", ["a", "b", "c"][: counts[1]], sees=draw(st.sampled_from([None, lambda world: world])))
    sees = draw(st.sampled_from([None, None, lambda one: one, lambda world: world]))
    moves = draw(st.sampled_from([None, None, lambda one: one != "a"]))
    second = Role("two", ["l", "m", "r"][: counts[2]], sees=sees, moves=moves)
    sizes = [(n, t) for n in range(1, 4) for t in range(1, 5) if np.prod(counts) ** (n * t) <= most]
    pairs, rounds = draw(st.sampled_from(sizes[::-1]))
    listed = st.lists(st.permutations(range(pairs)), min_size=rounds, max_size=rounds)
    game = Game(
        "random",
        [first, second],
        lambda world, one, two: (pick(3, world, one, two), pick(2, one, two)),
        design=["x"],
        worlds=dict(zip("pqr", worlds, strict=False)),
        matching=draw(st.sampled_from(["rotating", "fixed"]) | listed),
    )
    models = [
        random_model(f"m{m}", seed + m, game.roles, draw(st.integers(1, 3)), draw(st.integers(1, 4)))
        for m in range(draw(st.integers(2, 3)))
    ]
    return Job(
        game=game,
        pairs=pairs,
        rounds=rounds,
        models=models,
        model_priors=[draw(st.integers(1, 4)) for _ in models],
        design={"x": [0.4, 0.7]},
        parameters={"u": {"values": [0.1, 0.2, 0.8], "weights": [1, 3, 2]}, "v": [0.3, 0.6, 0.9]},
    )


def read_sessions(job, files):
    """Each session as plain data: its name, its designs, and its matches."""
    return [
        Read(
            own.name,
            own.designs,
            [
                *zip(
                    own.round.tolist(),
                    own.players.T.tolist(),
                    map(own.outcomes.__getitem__, own.possible),
                    own.unscored.T.tolist(),
                    strict=True,
                )
            ],
        )
        for own in Data(job, files).sessions
    ]


def noisy(grid, values, error, seed, errors_known=True):
    """A search's objective: exact values on a grid, plus simulated noise."""
    rng, known = np.random.default_rng(seed), dict(zip(map(tuple, grid.points()), values, strict=True))

    def objective(points, batch):
        found = [known[tuple(own)] for own in points] + error * rng.normal(size=len(points))
        return points, Values(found, np.full(len(points), error if errors_known else np.nan), 0 * found)

    return objective
