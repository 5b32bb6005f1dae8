"""Models with many numeric memories, whose compiled sums must be those of plain calls."""

import numpy as np
import pytest

from infosurf import InputError, Job, Model, logit
from infosurf.information import likelihood
from infosurf.information.recording.rich import RichSums
from infosurf.information.sampled.estimators import monte_carlo


def estimate(job):
    return monte_carlo(job.compared(job.design_at(0)), job.divergences, 200, 0).information


@pytest.fixture
def compile_all(monkeypatch):
    """Makes even small jobs take the compiled path, and gives a list of whether each pass held."""

    def begin():
        held, add_to = [], RichSums.add_to

        def noted(self, sums):
            is_sound = add_to(self, sums)
            held.append(is_sound and bool(self._turns))
            return is_sound

        monkeypatch.setattr(RichSums, "add_to", noted)
        for name in ("_MANY_POINTS", "_MANY_CASES", "_MANY_PLAYERS"):
            monkeypatch.setattr(likelihood, name, 1)
        return held

    return begin


def bandit(choose):
    model = Model(
        choose, remember=lambda memory, match: memory + match.arm * match.reward, start=0, name="own"
    )
    return Job(
        game="bandit",
        groups=2,
        rounds=30,
        design={"p1": 0.2, "p2": 0.5, "p3": 0.9},
        models=["win_stay", model],
        parameters={"precision": np.linspace(0, 1, 37).tolist()},
        information={"method": "monte_carlo"},
    )


def test_stop_go_is_the_same_compiled(compile_all):
    models = ["bayes_nash", "fictitious_play", "reinforcement"]
    job = Job(pairs=4, rounds=8, models=models, design={"A": 3.33, "pi": 0.5})
    plain, held = estimate(job), compile_all()
    assert estimate(job) == pytest.approx(plain, rel=1e-11)
    assert any(held)


@pytest.mark.parametrize(
    ("choose", "compiles"),
    [
        (lambda memory, precision: logit({1: memory / 9, 2: 1, 3: 0}, precision), True),
        (lambda memory, precision: {1: precision / (2 + memory), 2: 0.25}, True),
        (lambda memory, precision: {1: precision / 2 if memory > 9 else 0.1, 2: 0.25}, False),
    ],
)
def test_a_model_is_the_same_compiled_or_not(compile_all, choose, compiles):
    plain, held = estimate(bandit(choose)), compile_all()
    assert estimate(bandit(choose)) == pytest.approx(plain, rel=1e-11)
    assert (held[-1], len(held)) == (compiles, 2)


@pytest.mark.parametrize(
    "choose",
    [
        lambda memory, precision: {1: 0.3, 2: 0.3, 3: 0.4 - precision * (memory == 41) / 9},
        lambda memory, precision: {1: 0.3, 2: 0.3 + precision * (memory == 41)},
    ],
)
def test_a_fault_at_one_late_memory_is_named(compile_all, choose):
    compile_all()
    with pytest.raises(InputError, match="model own .* the memory 41"):
        estimate(bandit(choose))
