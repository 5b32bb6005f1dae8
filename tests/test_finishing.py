"""Finished work reaches the user, and no work is begun that could not."""

import dataclasses
from unittest import mock

import dilemmas
import numpy as np
import pytest
from dilemmas import job_of, played
from studies import ROOT

import infosurf
from infosurf import AdaptiveExperiment, InputError
from infosurf.execution.pool import Pool


def levels(**keys):
    usual = {
        "models": [f"{dilemmas.__file__}:{name}" for name in ("by_level", "steady")],
        "rounds": 1,
        "design": {"reward": [2, 3, 4]},
    }
    return job_of(None, {"lean": 0.5}, **usual | keys)


def test_a_model_that_knows_only_the_grid(tmp_path):
    job = levels(search={"method": "exact"})
    infosurf.grid(job, tmp_path / "grid")
    surface = infosurf.load_surface(tmp_path / "grid")
    assert surface["information"].values == pytest.approx([0.04027, 0.16457, 0.73613], abs=1e-5)
    assert "could not be checked for a knife edge" in infosurf.summarise(surface)
    assert infosurf.search(job, tmp_path / "search").design == {"reward": 4}
    named = infosurf.compare(tmp_path / "grid", out=tmp_path / "compare", seeds=1, job=job)["named"]
    assert named["on_a_knife_edge"].tolist() == ["unknown"]


def test_no_model_is_asked_about_a_design_that_the_game_rules_out(tmp_path):
    asked = set()

    def watchful(reward):
        asked.add(reward)
        return {"c": 0.9 if reward == 1 else 0.6}

    game = dataclasses.replace(
        dilemmas.game, worlds={"a": lambda reward: reward, "b": lambda reward: 1 - reward}
    )
    surface = infosurf.grid(job_of(watchful, game=game, design={"reward": [0.5, 1]}), tmp_path)
    assert max(asked) == 1 and "at reward = 0.999999" in infosurf.summarise(surface)


@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("grid", "surface.knife_edge._knife_edge"),
        ("grid", "surface.payout.payouts"),
        ("grid", "surface.picture.Picture.mark"),
        ("search", "surface.knife_edge._knife_edge"),
    ],
)
def test_values_are_saved_before_any_later_step(tmp_path, command, step):
    job = levels(money={"exchange_rate": 1}, search={"method": "exact"})
    with mock.patch(f"infosurf.{step}", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        getattr(infosurf, command)(job, tmp_path)
    assert infosurf.load_surface(tmp_path)["information"].values.argmax() == 2


@pytest.mark.parametrize("out", ["file", "file/below", "broken link", "x" * 300 + "/below", "/proc/results"])
@pytest.mark.parametrize(
    "command", ["grid", "search", "compare", "fit", "power", "simulate", "adapt", "init"]
)
def test_every_command_tries_its_folder_first(tmp_path, command, out):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "broken link").symlink_to(tmp_path / "nowhere")
    arguments = {
        "compare": [tmp_path / "no grid"],
        "fit": [levels(), tmp_path / "no data.csv"],
        "adapt": [ROOT / "jobs" / "discounting.toml"],
        "init": [],
        "simulate": [levels(design={"reward": 3})],
        "power": [levels(design={"reward": 3})],
    }.get(command, [levels()])
    with mock.patch.object(Pool, "run") as work, pytest.raises(InputError, match="Choose another place"):
        getattr(infosurf, command)(*arguments, **{"folder" if command == "init" else "out": tmp_path / out})
    assert not work.called and len(list(tmp_path.iterdir())) == 2


def test_models_without_parameters(tmp_path):
    job = job_of("coin", {"lean": [0.7, 0.8]})
    result = infosurf.fit(job, played(tmp_path, "cc", "cd", "cc"), tmp_path / "fit")
    assert result.models["log_likelihood"].tolist() == pytest.approx([-2.84768, 6 * np.log(0.5)], abs=1e-5)
    assert infosurf.grid(tmp_path / "fit" / "next.toml", tmp_path / "next")["information"].item() > 0

    bare = job.replace(models=[dilemmas.coin, dilemmas.by_level], parameters={})
    infosurf.simulate(bare, tmp_path / "simulated.csv", model="by_level", sessions=100)
    assert infosurf.fit(bare, tmp_path / "simulated.csv", tmp_path / "bare").winner == "by_level"
    chances = infosurf.power(bare, tmp_path / "power", sessions=[1, 8], studies=400).power["chance"]
    assert 0.55 < chances[0] < chances[1]


def test_an_adaptive_model_and_cost_need_not_exist_at_designs_that_are_not_allowed():
    def gains(low, high, keen):
        return keen * np.sqrt(high - low) / 2

    options = {"allowed": lambda low, high: high > low, "cost": lambda low, high: high - low}
    experiment = AdaptiveExperiment(gains, {"low": [0, 2], "high": [1, 4]}, {"keen": [0.1, 0.9]}, **options)
    assert experiment.next_design() == {"low": 0, "high": 1}
    with pytest.raises(InputError, match="not allowed"):
        experiment.observe({"low": 2, "high": 1}, 0, cost=1)
