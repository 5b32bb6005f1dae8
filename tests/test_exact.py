"""The exact method against reference values and a plain enumeration."""

from unittest import mock

import numpy as np
import plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import FIVE, THREE, dilemma, prepared, random_jobs, reference, small_job, streamed, trust

from infosurf import Job, Model
from infosurf.games.stop_go import bayes_nash
from infosurf.information.exact import counting, integrals, likelihoods, sums
from infosurf.information.exact.automaton import Shelf
from infosurf.information.exact.prepared import Prepared
from infosurf.information.exact.quadrature import fewer_points
from infosurf.information.exact.scoring import Scorer

CRITERIA = ("one_sided", "average", "mutual")
ROWS = [
    pytest.param(row, marks=[pytest.mark.slow] * (row["pairs"] == "5"), id=" ".join(list(row.values())[:5]))
    for row in reference("information.csv")
    if row["standard_error"] == "0"
]


@pytest.mark.parametrize("row", ROWS)
def test_reference_information(row):
    design = {"A": row["A"], "pi": row["pi"]}
    job = Job(pairs=row["pairs"], rounds=row["rounds"], models=row["models"].split(), design=design)
    for criterion in CRITERIA:
        assert streamed(job, criterion)[0] == pytest.approx(float(row[criterion]), abs=1e-9)


def assert_equals_enumeration(job):
    values = {criterion: streamed(job, criterion) for criterion in CRITERIA}
    for at, kept in enumerate(sums.likelihoods(prepared(job))):
        every = plain.likelihoods(job, job.design_at(at))
        assert kept.multiplicity.sum() == every.shape[1]
        assert kept.models @ (kept.multiplicity * kept.nature) == pytest.approx(1, abs=1e-12)
        for criterion, expected in plain.criteria(every, job.model_priors).items():
            assert values[criterion][at] == pytest.approx(expected, abs=1e-12)


@settings(max_examples=25)
@given(random_jobs(), st.sampled_from([0, 1e-9, 1e9]))
def test_lumping_equals_enumeration_on_random_games(job, direct_cost):
    # These limits send small games down each path of large ones: groups, direct sums, and chunks.
    with (
        mock.patch.multiple(
            integrals, DIRECT_COST=direct_cost or 5, _WORTH_SPLITTING=0 if direct_cost else 1e8
        ),
        mock.patch.object(likelihoods, "SLAB_TERMS", 200),
        mock.patch.object(likelihoods, "INTEGRAL_BYTES", 20_000),
        mock.patch.object(counting, "FRONTIER_WORDS", 600 if direct_cost else 10**6),
        mock.patch.multiple(counting, _FEW_ENDINGS=0, _LUMPING_COST=-1 if direct_cost < 1 else 1e9),
    ):
        assert_equals_enumeration(job)


@pytest.mark.parametrize("matching", ["rotating", "fixed", [[0, 1, 2], [2, 1, 0], [1, 2, 0]]])
def test_three_pairs_follow_the_matching(matching):
    import dataclasses

    from studies import random_model

    from infosurf import Game, Role

    roles = [Role("one", ["a", "b"]), Role("two", ["l", "r"], moves=lambda one: one == "a")]
    game = dataclasses.replace(Game("three", roles, lambda: (0, 0), design=["x"]), matching=matching)
    models = [random_model(f"m{m}", m, roles, 3, 4) for m in range(2)]
    parameters = {"u": [0.1, 0.8], "v": [0.3, 0.9]}
    assert_equals_enumeration(
        Job(game=game, pairs=3, rounds=3, models=models, design={"x": 0.4}, parameters=parameters)
    )


@pytest.mark.parametrize("criterion", CRITERIA)
def test_designs_with_the_same_rivals_share_their_logarithms(criterion):
    job = small_job(design={"A": 5, "pi": np.linspace(0.22, 0.75, 19)}, information={"criterion": criterion})
    designs = prepared(job)
    assert (Scorer([design.courses[0] for design in designs], job.divergences).sharing > 0) == (
        criterion != "mutual"
    )
    alone = [sums.totals([design], job.divergences)[0][0] for design in designs]
    assert sums.totals(designs, job.divergences)[0] == pytest.approx(np.array(alone), abs=1e-12)


@pytest.mark.parametrize("count", [2, 3, 5, 9])
def test_tables_of_any_width_give_each_design_its_own_value(count):
    job = small_job(design={"A": 5, "pi": np.linspace(0.22, 0.75, count)})
    designs = prepared(job)
    alone = [sums.totals([design], job.divergences).sums[0] for design in designs]
    assert sums.totals(designs, job.divergences).sums == pytest.approx(np.array(alone), abs=1e-12)


def test_rich_memories_need_no_columns():
    """The value is that of version 0.1, which listed each class once."""
    job = Job(pairs=3, rounds=3, models=[*THREE, "reinforcement"], design={"A": 7.3, "pi": 0.52})
    with mock.patch.object(likelihoods, "finish_paths", None):
        found = sums.totals(prepared(job), job.divergences)
    assert found.datasets.item() == 8**9
    assert found.sums.item() == pytest.approx(1.8955885027634194, abs=1e-12)


def test_prisoners_dilemma():
    assert_equals_enumeration(dilemma())
    assert_equals_enumeration(dilemma(pairs=2, design={"temptation": 5, "reward": 2, "rounds": 2}))


def test_sequential_trust_game():
    assert_equals_enumeration(trust())


@pytest.mark.parametrize("pairs", [1, 3])
def test_likelihoods_sum_to_one_and_multiplicities_to_all_datasets(pairs):
    job = small_job(pairs=pairs, rounds=5 - pairs, models=FIVE, design={"A": [2, 4.4], "pi": 0.1})
    for kept in sums.likelihoods(prepared(job)):
        assert kept.multiplicity.sum() == 8 ** (pairs * (5 - pairs))
        assert kept.models @ (kept.multiplicity * kept.nature) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_identical_models_give_zero(criterion):
    job = small_job(models=[Model(bayes_nash, name=name) for name in "abc"], model_priors=[1, 2, 3])
    assert streamed(job, criterion) == pytest.approx(0, abs=1e-12)


def test_a_dataset_that_rivals_rule_out_gives_infinity():
    job = small_job(parameters={"epsilon": 0, "alpha": 0}, design={"A": 3.7, "pi": 0.3})
    assert streamed(job)[0] == np.inf
    assert 0 < streamed(job, "mutual")[0] <= np.log(3)


def test_improbable_choices_stay_apart():
    def rare(chance):
        return Model(lambda role: {"cooperate": chance if role == "row" else 1e-20}, name=f"p{chance}")

    job = dilemma(models=[rare(0.5), rare(1e-30)], design={"temptation": 5, "reward": 3, "rounds": 1})
    assert streamed(job.with_information())[0] == pytest.approx(np.log(0.5) + 15 * np.log(10), abs=1e-12)


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_gausss_rule_keeps_every_product_of_straight_rows(seed, degree):
    rng = np.random.default_rng(seed)
    rate, chances = np.linspace(0, 0.99, 34)[:: rng.choice([1, -1]), None], rng.random((4, 1, 5))
    rows = np.vstack([(1 - rate) * chances + rate / 2, [rate / 2 + np.zeros(5)]]).reshape(5, -1)
    weights, lists = np.outer(rng.uniform(0.1, 1, 34), rng.random(5)), rng.integers(5, size=(20, degree))
    lists[0], one_round = 4, np.array([5])
    fewer, own = fewer_points(rows, weights, one_round, degree)
    assert own.shape == (degree // 2 + 1, 5)
    expected = rows[lists].prod(axis=1) @ weights.ravel()
    assert fewer[lists].prod(axis=1) @ own.ravel() == pytest.approx(expected, rel=1e-12, abs=0)
    assert fewer_points(rows**1.001, weights, one_round, degree)[1].shape == weights.shape
    assert fewer_points(rows, weights + np.eye(34, 5), one_round, degree)[1].shape == weights.shape
    after_a_toss = np.vstack([np.full(rows.shape[1], 0.5), rows])
    assert fewer_points(after_a_toss, weights, np.array([1, 5]), degree)[1].shape == own.shape


def test_a_model_is_asked_again_wherever_anything_that_it_sees_differs():
    job, shelf = small_job(models=FIVE, design={"A": [2.5, 4], "pi": [0.3, 0.6]}, pairs=[1, 2]), Shelf()
    for at in range(len(job.designs)):
        shared = Prepared.of(job.compared(job.design_at(at)), {}, shelf).courses[0]
        alone = Prepared.of(job.compared(job.design_at(at)), {}).courses[0]
        assert [own.points.digest for own in shared.models] == [own.points.digest for own in alone.models]
