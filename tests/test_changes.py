"""Finished work is reused for the study that made it, and for no other."""

import dataclasses
import importlib
import json
import pickle
import shutil
import sys
from fractions import Fraction

import cloudpickle
import dilemmas
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import DATA, job_file, pick, run

import infosurf
from infosurf import AdaptiveExperiment, InputError, Model, Role

HEAD = """
import dataclasses, functools, pathlib
import numpy as np, pandas as pd, scipy.interpolate
HERE = pathlib.Path(__file__).parent
def read(): return float((HERE / "pilot.txt").read_text())
"""
MODEL = "\ndef mine(role, A): return {'go' if role == 'red' else 'left': (%s) / A}\n"
SOURCES = {
    "a file": ("", "read()"),
    "a cached file": ("cached = functools.cache(read)", "cached()"),
    "a spline": ("curve = scipy.interpolate.interp1d([0, 1], [0, read()])", "curve(1)"),
    "slots": ("@dataclasses.dataclass(slots=True)\nclass S: x: float\ns = S(read())", "s.x"),
    "labels": ("s = pd.Series([1], index=[read()])", "s.index[0]"),
    "a neighbour's class": ("from settings import C", "C.RATE"),
    "a property": ("from settings import C", "C().rate"),
    "a static method": ("from settings import C", "C.static()"),
}
SETTINGS = """
class C:
    RATE = %s
    rate = property(lambda self: self.RATE)
    static = staticmethod(lambda: C.RATE)
"""


def set_pilot(folder, value):
    (folder / "pilot.txt").write_text(str(value))
    (folder / "settings.py").write_text(SETTINGS % value)


def piloted(folder, source="a file", **keys):
    set_pilot(folder, 0.2)
    (folder / "mine.py").write_text(HEAD + SOURCES[source][0] + MODEL % SOURCES[source][1])
    return job_file(folder, models=["bayes_nash", "mine.py:mine"], pairs=1, rounds=2, **keys)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("source", SOURCES)
def test_grid_and_reduce_notice_what_no_digest_of_code_sees(tmp_path, source):
    path, out = piloted(tmp_path, source), tmp_path / "out"
    first = infosurf.grid(path, out)
    before = files(out)
    set_pilot(tmp_path, 0.9)
    for command in (lambda: infosurf.grid(path, out), lambda: infosurf.reduce(out)):
        with pytest.raises(InputError, match="model mine has changed"):
            command()
    assert files(out) == before
    set_pilot(tmp_path, 0.2)
    assert infosurf.grid(path, out).equals(first)


def test_search_and_compare_notice_too(tmp_path):
    path = piloted(tmp_path, information={"samples": 200}, search={"budget": 3, "initial": 3})
    infosurf.grid(path, tmp_path / "grid")
    infosurf.search(path, tmp_path / "search")
    infosurf.compare(tmp_path / "grid", out=tmp_path / "compare", seeds=1)
    set_pilot(tmp_path, 0.9)
    infosurf.grid(path, tmp_path / "new")
    for command in (
        lambda: infosurf.search(path, tmp_path / "search"),
        lambda: infosurf.compare(tmp_path / "grid", out=tmp_path / "a"),
        lambda: infosurf.compare(tmp_path / "new", [tmp_path / "search"], out=tmp_path / "b"),
        lambda: infosurf.compare(tmp_path / "new", out=tmp_path / "compare"),
    ):
        with pytest.raises(InputError, match="model mine has changed"):
            command()


def test_objects_that_change_in_a_notebook(tmp_path):
    class Settings:
        chance, sees = Fraction(3, 5), False

    def job(model, game=dilemmas.game):
        parameters = {"low": 0.6, "high": 0.9} if model.__code__.co_argcount == 2 else {}
        return dilemmas.job_of(Model(model, name="mine"), parameters, game=game, rounds=1)

    assert infosurf.grid(job(lambda low, high: {"c": low}), tmp_path / "a")["information"].item() > 0
    with pytest.raises(InputError, match="model mine has changed"):
        infosurf.grid(job(lambda high, low: {"c": high}), tmp_path / "a")

    same = job(lambda: {"c": float(Settings.chance)})
    infosurf.grid(same, tmp_path / "b")
    Settings.chance = Fraction(9, 10)
    with pytest.raises(InputError, match="model mine has changed"):
        infosurf.grid(same, tmp_path / "b")

    second = Role("column", ["c", "d"], sees=lambda row: row if Settings.sees else None)
    game = dataclasses.replace(dilemmas.game, roles=[dilemmas.game.roles[0], second])
    infosurf.grid(job(dilemmas.coin, game), tmp_path / "c")
    Settings.sees = True
    with pytest.raises(InputError, match="game dilemma has changed"):
        infosurf.grid(job(dilemmas.coin, game), tmp_path / "c")


def test_axes_in_another_order_are_another_game(tmp_path):
    def job(*axes):
        game = dataclasses.replace(dilemmas.game, design=axes)
        return dilemmas.job_of("tempted", {"pull": 0.1}, game=game, design={"reward": [1, 2], "x": [5, 6, 7]})

    infosurf.grid(job("reward", "x"), tmp_path)
    with pytest.raises(InputError, match="game dilemma has changed"):
        infosurf.grid(job("x", "reward"), tmp_path)


@given(st.integers(0, 10**6), st.sampled_from([(0.3, 0.300001), (1e-12, 2e-12), (0, 1e-200)]))
def test_a_change_after_one_history_at_one_point_shows(seed, values):
    history = [("cd"[pick(2, seed, t)], "cd"[pick(2, seed, t, 1)]) for t in range(pick(4, seed))]

    def probes(value, rounding=1.0):
        def mine(role, memory, lean):
            here = role == "row" and [(m.action, m.partner_action) for m in memory] == history
            return {"c": rounding * np.where(here & (lean == 0.6), value, lean)}

        job = dilemmas.job_of(mine, game=dilemmas.game, models=[dilemmas.coin, mine], rounds=4)
        return job, job.probe(job.design_at(0))

    job, before = probes(values[0])
    assert job.changed(before, probes(values[1])[1]) == "model mine"
    assert job.changed(before, probes(values[0], rounding=1 + 4e-16)[1]) == ""


@pytest.mark.parametrize(("rounds", "resumes"), [(3, True), (8, False)])
def test_an_edit_that_probes_can_vouch_for_loses_no_work(tmp_path, rounds, resumes):
    code = "def mine(role, memory): return {'go' if role == 'red' else 'left': 1 / (2 + len(memory))}\n"
    (tmp_path / "mine.py").write_text(code)
    sampled = {"method": "monte_carlo", "samples": 20}
    keys = {"pairs": 1, "rounds": rounds, "information": sampled, "design": {"A": 3.3, "pi": 0.6}}
    path = job_file(tmp_path, models=["bayes_nash", "mine.py:mine"], **keys)
    first = infosurf.grid(path, tmp_path / "out")
    (tmp_path / "mine.py").write_text(f"# A comment.\n{code}")
    if resumes:
        assert infosurf.grid(path, tmp_path / "out").identical(first)
    else:
        with pytest.raises(InputError, match="model mine has changed"):
            infosurf.grid(path, tmp_path / "out")


def test_a_worker_that_finds_another_model_than_the_driver_stops(tmp_path, monkeypatch):
    (tmp_path / "imported.py").write_text("LEAN = 0.2\ndef mine(): return {'c': LEAN}\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("imported")
    job = dilemmas.job_of(module.mine)
    assert pickle.loads(cloudpickle.dumps(job)).names == job.names
    module.LEAN = 0.9
    shipped = cloudpickle.dumps(job)
    del sys.modules["imported"]
    with pytest.raises(InputError, match="model mine answers otherwise in a worker"):
        pickle.loads(shipped)


@pytest.mark.parametrize(
    ("command", "job", "out"),
    [("grid", "piloted", "exact"), ("grid", "sampled", "sampled"), ("search", "piloted", "search")],
)
def test_format_1_resumes_unless_its_model_has_changed(tmp_path, monkeypatch, command, job, out):
    folder = shutil.copytree(DATA / "format_1" / "piloted", tmp_path / "moved")
    monkeypatch.chdir(folder)
    before = infosurf.load_surface(folder / out)["information"].values
    kept = files(folder / out / "store")
    del kept[folder / out / "store" / "run.json"]

    def resume(lean):
        (folder / "pilot.txt").write_text(str(lean))
        return getattr(infosurf, command)(folder / f"{job}.toml", folder / out)

    with pytest.raises(InputError, match="not what model piloted gives now"):
        resume(0.9)
    resume(0.4)
    if command == "grid":
        assert infosurf.load_surface(folder / out)["information"].values == pytest.approx(before, abs=1e-12)
    assert all(path.read_bytes() == content for path, content in kept.items() if path.name != "trace.h5")
    with pytest.raises(InputError, match="model piloted has changed"):
        resume(0.9)


def test_the_command_refuses_with_one_line(tmp_path):
    path = piloted(tmp_path, "a cached file")
    assert run("grid", path, "--out", tmp_path / "out").returncode == 0
    set_pilot(tmp_path, 0.9)
    done = run("grid", path, "--out", tmp_path / "out")
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)


def three_responses(gap):
    return lambda x, p: {"a": p / 2, "b": (1 - p / 2) * (0.5 + gap * x), "c": (1 - p / 2) * (0.5 - gap * x)}


@pytest.mark.parametrize(
    ("model", "prior", "changed"),
    [(three_responses(0.1001), [1, 2, 1], "predictions"), (three_responses(0.1), [1, 3, 1], "prior")],
)
def test_a_journal_notices_any_change(tmp_path, model, prior, changed):
    def opened(model, prior):
        options = {"responses": ["a", "b", "c"], "prior": prior, "journal": tmp_path / "trials.jsonl"}
        return AdaptiveExperiment({"mine": model}, {"x": [0, 1]}, {"p": [0.2, 0.5, 0.8]}, **options)

    opened(three_responses(0.1), [1, 2, 1]).observe({"x": 1}, "b")
    assert json.loads((tmp_path / "trials.jsonl").read_text().split("\n")[1])["format"] == 2
    with pytest.raises(InputError, match=f"the {changed} of model mine changed"):
        opened(model, prior)
    assert len(opened(three_responses(0.1 + 1e-16), [1, 2, 1]).trials) == 1
