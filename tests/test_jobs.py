"""Job files: what they accept, and how they refuse."""

import shutil

import numpy as np
import pytest
from studies import COARSE, ROOT, THREE, dilemma, job_file, run, small_job, streamed

import infosurf
from infosurf import Game, InputError, Job, Model, ModelError, Role

HUGE = {"from": 0.1, "to": 0.9, "points": 40_000}
EXACT = {"information": {"method": "exact"}}
BAD = [
    ({"pair": 2}, "unknown key 'pair'. Did you mean 'pairs'?"),
    ({"models": ["bayes_nsh", "no_update"]}, "Did you mean 'bayes_nash'?"),
    ({"information": {"critrion": "mutual"}}, "Did you mean 'criterion'?"),
    ({"information": {"method": "montecarlo"}}, "Did you mean 'monte_carlo'?"),
    ({"information": {"samples": 0}}, "samples"),
    ({"information": {"reference": "reinforcement"}}, "reference: unknown model"),
    ({"design": {"A": 3, "pi": [0.5, 1]}}, "pi: 1 is not allowed"),
    ({"design": {"A": 1.5, "pi": 0.5}}, "at least 2"),
    ({"design": {"A": [], "pi": 0.5}}, "A: the axis is empty"),
    ({"design": {"A": [3, 3], "pi": 0.5}}, "more than once"),
    ({"design": {"A": float("nan"), "pi": 0.5}}, "A: nan is not a finite number"),
    ({"design": {"A": 3}}, "pi: this key is missing"),
    (
        {"parameters": {"epsilon": {"values": [0.1, 0.2], "weights": [1, -1]}}},
        "epsilon: weights: -1 is negative",
    ),
    ({"parameters": {"epsilon": 1.5}}, "at most 1"),
    ({"parameters": {"epsilom": 0.5}}, "Did you mean 'epsilon'?"),
    ({"model_priors": [1, -1, 1]}, "model_priors: -1 is negative"),
    ({"model_priors": [1, 1]}, "2 weights for 3"),
    ({"models": ["bayes_nash"]}, "at least two models"),
    ({"models": ["bayes_nash", "bayes_nash"]}, "is taken"),
    ({"models": ["bayes_nash", "nowhere.py:model"]}, "no such file"),
    ({"pairs": 2.5}, "whole numbers"),
    (EXACT | {"pairs": 12}, "monte_carlo"),
    (EXACT | {"rounds": 40}, "monte_carlo"),
    (EXACT | {"pairs": 6, "models": [*THREE, "reinforcement"], "parameters": {}}, "monte_carlo"),
    ({"design": {"A": {"from": 2, "to": 6, "points": 40_000}, "pi": HUGE}}, "1,600,000,000 designs"),
    ({"design": {"A": {"from": 2, "to": 6, "points": 10**9}, "pi": 0.5}}, "past the limit"),
    ({"blocks": {"epsilon": 9}}, "1 to 4"),
    (
        {"pairs": 5, "design": {"A": 3, "pi": HUGE | {"points": 200}}, "blocks": {"epsilon": 2}},
        "cuts along parameters",
    ),
]


@pytest.mark.parametrize(("keys", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_jobs_are_refused_before_anything_is_written(tmp_path, keys, message):
    with pytest.raises(InputError) as refusal:
        infosurf.grid(job_file(tmp_path, **keys), tmp_path / "out")
    assert message in str(refusal.value)
    assert "job.toml" in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_the_command_exits_with_2_and_one_line(tmp_path):
    done = run("grid", job_file(tmp_path, pair=2), "--out", tmp_path / "out")
    assert (done.returncode, len(done.stderr.splitlines()), done.stdout) == (2, 1, "")


def test_letter_case_line_ends_and_a_byte_order_mark_do_not_matter(tmp_path):
    text = 'Pairs = 1\nROUNDS = 2\nmodels = ["Bayes_Nash", "NO_UPDATE"]\n[Design]\na = "10/3"\nPI = 0.5\n'
    (tmp_path / "job.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    job = infosurf.load_job(tmp_path / "job.toml")
    assert job.design_at(0) == {"A": 10 / 3, "pi": 0.5, "pairs": 1, "rounds": 2}


def test_priors_by_model_override_shared_ones():
    own = {"epsilon": {"values": [0.1, 0.2], "weights": [3, 1]}}
    job = small_job(parameters=COARSE | {"no_update": own}, model_priors={"bayes_nash": 3, "no_update": 1})
    assert job.priors[1].marginal("epsilon") == pytest.approx([0.75, 0.25])
    assert job.priors[0].grid.shape == (4, 3, 3)
    assert job.model_priors == pytest.approx([1 / 2, 1 / 6, 1 / 3])
    assert streamed(Job(**job.resolved())) == pytest.approx(streamed(job), abs=1e-13)


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda noise: 1 / 0, "ZeroDivisionError.*"),
        (lambda noise: {"cooperate": np.log(noise - 0.1)}, "noise = 0.02: it gave {'cooperate': nan"),
        (lambda noise: {"cooperate": noise, "defect": 0.7}, "noise = 0.02.*sum to 1"),
        (lambda noise: {"coperate": noise}, "returned the keys"),
        (lambda noise: noise, "Return a dict"),
        (lambda noise: {"cooperate": noise[:3]}, "do not fit"),
        (lambda round, noise: {"cooperate": noise * round**2}, "'round': 2"),
    ],
)
def test_a_faulty_model_is_named_with_its_design(choose, message):
    with pytest.raises(ModelError, match=f"model faulty at temptation = 5, reward = 3.*{message}"):
        dilemma(models=["prisoners_dilemma.py:tit_for_tat", Model(choose, name="faulty")])


def test_faulty_games_and_memories():
    roles = [Role("x", ["a", "b"]), Role("y", ["a", "b"])]
    with pytest.raises(InputError, match="Did you mean 'world'"):
        Game("g", roles, lambda wrld: (0, 0))
    with pytest.raises(InputError, match="once each"):
        Game("g", roles, lambda: (0, 0), matching=[[0, 0]])
    coin = [Model(lambda memory: {"a": 0.5}, name=name, remember=lambda memory: [memory]) for name in "pq"]
    with pytest.raises(ModelError, match="sum to 1"):
        Job(
            game=Game("g", roles, lambda: (0, 0), worlds={"u": 0.5, "v": 0.6}), pairs=1, rounds=2, models=coin
        )
    with pytest.raises(ModelError, match="hashable"):
        Job(game=Game("g", roles, lambda: (0, 0)), pairs=1, rounds=2, models=coin)
    with pytest.raises(InputError, match="takes 'mood'"):
        dilemma(models=["prisoners_dilemma.py:tit_for_tat", lambda mood: {}])


def test_a_built_in_model_as_a_users_file_gives_the_same_surface(tmp_path):
    shutil.copy(ROOT / "src" / "infosurf" / "games" / "stop_go.py", tmp_path / "mine.py")
    path = job_file(tmp_path, game="mine.py:stop_go", models=["mine.py:bayes_nash", *THREE[1:]])
    assert (streamed(infosurf.load_job(path)) == streamed(small_job())).all()


@pytest.mark.parametrize("edited", ["mine.py", "neighbour.py"])
def test_a_resume_notices_edited_code(tmp_path, edited):
    (tmp_path / "neighbour.py").write_text("def lean():\n    return 0.25\n")
    (tmp_path / "mine.py").write_text(
        "import neighbour\n\ndef mine(role):\n    return {'go' if role == 'red' else 'left': "
        "0.25 + neighbour.lean()}\n"
    )
    path = job_file(tmp_path, models=["bayes_nash", "mine.py:mine"], pairs=1)
    first = infosurf.grid(path, tmp_path / "out")
    assert infosurf.grid(path, tmp_path / "out").equals(first)
    (tmp_path / edited).write_text((tmp_path / edited).read_text().replace("0.25", "0.125"))
    for command in (lambda: infosurf.grid(path, tmp_path / "out"), lambda: infosurf.reduce(tmp_path / "out")):
        with pytest.raises(InputError, match="model mine has changed"):
            command()


def test_a_resume_notices_a_changed_object(tmp_path):
    def job(chance):
        return dilemma(
            models=["prisoners_dilemma.py:tit_for_tat", Model(lambda: {"defect": chance}, name="coin")]
        )

    first = infosurf.grid(job(0.5), tmp_path)
    assert infosurf.reduce(tmp_path, job=job(0.5)).equals(first)
    with pytest.raises(InputError, match="model coin has changed"):
        infosurf.grid(job(0.6), tmp_path)
