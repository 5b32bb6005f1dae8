"""Work is cut, and cut again, without changing a number or losing a block."""

import itertools
import json
import ntpath
import shutil
import tempfile
import time
from contextlib import ExitStack
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import DATA, ROOT, THREE, job_file, prepared, random_jobs, run, small_job, streamed

import infosurf
from infosurf import InputError, RunError
from infosurf.blocks import cutting, timing
from infosurf.blocks.compute import compute
from infosurf.blocks.cutting import Cutter, Workers
from infosurf.blocks.parts import memory_of, seconds_of
from infosurf.blocks.planner import Planner
from infosurf.blocks.store import Store
from infosurf.execution import completion, pace
from infosurf.execution.backend import Backend
from infosurf.execution.pool import Pool
from infosurf.information.exact import counting, sums
from infosurf.information.pieces import Piece
from infosurf.information.sampled import simulation
from infosurf.information.sampled.estimators import monte_carlo
from infosurf.job import user_code

SAMPLED = {"method": "monte_carlo", "samples": 300, "criterion": "mutual"}
JOBS = {
    "exact": small_job(),
    "parameters": small_job(blocks={"epsilon": 2}),
    "sampled": small_job(information=SAMPLED),
    "to a target": small_job(information=SAMPLED | {"target_error": 0.012}),
}


def pool_of(workers):
    """Plans for so many workers, and computes in this process."""
    backend = Backend()
    backend.workers = workers
    return Pool(backend, ExitStack(), False)


def heavy(plan):
    """As if the work were far slower, so that it is worth cutting."""
    plan.parts["each"], plan.parts["shared"], plan.parts["setup"] = 12 / plan.first_stage, 0, 0.5
    return plan


def stopping_after(blocks):
    done = itertools.count()

    def limited(job, block):
        if next(done) == blocks:
            raise KeyboardInterrupt
        return compute(job, block)

    return mock.patch.object(completion, "compute", limited)


@pytest.fixture
def at_the_forecast_pace():
    with mock.patch.object(completion, "measured_pace", return_value=1):
        yield


@settings(max_examples=15)
@given(random_jobs(), st.integers(1, 7), st.integers(2, 5), st.integers(1, 3), st.sampled_from([600, 10**6]))
def test_pieces_are_made_up_of_finer_ones(job, count, finer, old, words):
    designs, terms = prepared(job)[:1], job.divergences

    def total(pieces):
        return np.sum([np.append(*sums.totals(designs, terms, piece)[:2]) for piece in pieces], axis=0)

    with mock.patch.object(counting, "FRONTIER_WORDS", words):
        pieces = [Piece(k, count, (j, old)) for k in range(count) for j in range(old)]
        assert total(pieces) == pytest.approx(total([Piece(0, 1)]), abs=1e-12)
        k, _, within = pieces[len(pieces) // 2]
        children = [Piece(k * finer + j, count * finer, within) for j in range(finer)]
        assert total(children) == pytest.approx(total([Piece(k, count, within)]), abs=1e-12)


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.usefixtures("at_the_forecast_pace")
def test_a_run_that_resumes_on_more_workers_keeps_its_blocks_and_its_numbers(tmp_path, name):
    job = JOBS[name]
    expected = infosurf.grid(job, tmp_path / "whole")
    store = Store(tmp_path / "blocks", heavy(Planner(job, Workers(1)).of_grid()))
    counts, kept = [len(store.plan)], {}
    for workers in (2, 9):
        with stopping_after(3), pytest.raises(KeyboardInterrupt):
            completion.complete(job, Store(store.folder), pool_of(workers), None, is_fresh=False)
        counts.append(len(Store(store.folder).plan))
        kept |= {path: path.stat().st_mtime_ns for path in store.folder.glob("0*.h5")}
    store = Store(store.folder)
    values = completion.complete(job, store, pool_of(1), None, is_fresh=False)
    assert counts[0] < counts[1] < counts[2] and len(kept) == 6
    assert all(path.stat().st_mtime_ns == stamp for path, stamp in kept.items())
    counted = store.plan.blocks_of(store.plan.standing(store.finished()).finished).ravel()
    assert {int(path.stem) for path in kept} <= set(counted) and store.plan.parts["of"].max() > 1
    for name in ("information", "standard_error"):
        assert getattr(values, name) == pytest.approx(expected[name].values.ravel(), abs=1e-12)


@pytest.mark.usefixtures("at_the_forecast_pace")
def test_two_drivers_that_cut_at_once_follow_one_cut(tmp_path):
    job = JOBS["exact"]
    first = Store(tmp_path / "blocks", heavy(Planner(job, Workers(1)).of_grid()))
    second, uncut = Store(first.folder), Store(first.folder)
    with stopping_after(2), pytest.raises(KeyboardInterrupt):
        completion.complete(job, first, pool_of(5), None, is_fresh=False)
    found = [completion.complete(job, second, pool_of(3), None, is_fresh=False)]
    assert np.array_equal(first.plan.parts, second.plan.parts)
    found.append(completion.complete(job, uncut, pool_of(1), None, is_fresh=True))
    found.append(completion.complete(job, Store(first.folder), pool_of(1), None, is_fresh=False))
    for values in found:
        assert values.information == pytest.approx(streamed(job), abs=1e-12)


@pytest.mark.parametrize("out", ["pieces", "sampled"])
def test_a_store_of_format_1_is_cut_again(tmp_path, monkeypatch, out):
    folder = shutil.copytree(DATA / "format_1" / "piloted", tmp_path / "moved")
    monkeypatch.chdir(folder)
    before, blocks = infosurf.load_surface(out), folder / out / "store" / "blocks"
    (blocks / "0000001.h5").unlink()
    with (
        mock.patch.object(completion, "measured_pace", return_value=3000),
        mock.patch.object(completion, "workers_of", return_value=Workers(4)),
    ):
        after = infosurf.grid(f"{out}.toml", out)
    assert Store(blocks).plan.parts["of"].max() > 1 and not infosurf.status(out).missing
    assert after["information"].values == pytest.approx(before["information"].values, abs=1e-12)


@settings(max_examples=6)
@given(st.integers(1, 40), st.sampled_from([17, 20_000]), st.sampled_from([None, 0.04]))
def test_a_seed_gives_the_same_numbers_on_any_cut(pieces, batch, target):
    information = {"method": "monte_carlo", "samples": 30, "target_error": target, "criterion": "mutual"}
    job = small_job(design={"A": 3.7, "pi": [0.35, 0.62]}, pairs=1, information=information)
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(simulation, "_SAMPLES_AT_ONCE", batch):
        whole, cut = (
            infosurf.grid(job.replace(blocks={"datasets": n}), f"{folder}/{n}") for n in (1, pieces)
        )
        assert infosurf.reduce(f"{folder}/{pieces}").equals(cut)
        in_bits = infosurf.reduce(f"{folder}/{pieces}", unit="bits")["information"]
        assert in_bits.values * np.log(2) == pytest.approx(cut["information"].values)
    assert np.abs((whole - cut).to_array()).max() < 1e-12


@pytest.mark.parametrize(
    ("information", "expected"),
    [
        ({}, (4.382599481395972, 0.0256256891389381)),
        ({"samples": 50_000, "criterion": "average"}, (6.742684185787697, 0.010124151274393626)),
    ],
)
def test_the_numbers_of_the_first_release(tmp_path, information, expected):
    keys = {"pairs": 5, "parameters": {}, "design": {"A": 3.33, "pi": 0.5}, "blocks": {"datasets": 3}}
    surface = infosurf.grid(small_job(information={"method": "monte_carlo"} | information, **keys), tmp_path)
    assert surface.to_array().values.ravel() == pytest.approx(expected, abs=1e-12)


def failing_above(designs, share):
    def limited(job, block):
        if len(block.designs) > designs or 1 / block.piece.of > share:
            raise MemoryError
        return compute(job, block)

    return mock.patch.object(completion, "compute", limited)


@pytest.mark.parametrize("name", ["exact", "parameters", "sampled"])
@pytest.mark.usefixtures("at_the_forecast_pace")
def test_a_block_that_is_too_big_is_cut_and_not_tried_again(tmp_path, name):
    job = JOBS[name]
    expected = infosurf.grid(job, tmp_path / "whole")["information"].values.ravel()
    store = Store(tmp_path / "blocks", heavy(Planner(job, Workers(1)).of_grid()))
    with failing_above(designs=1, share=0.5):
        values = completion.complete(job, store, pool_of(1), None, is_fresh=True)
    assert values.information == pytest.approx(expected, abs=1e-12)


def test_a_block_that_cannot_be_cut_small_enough_stops_the_run(tmp_path):
    with failing_above(designs=0, share=1), pytest.raises(RunError, match=r"A = .*\) ran out of memory"):
        infosurf.grid(small_job(), tmp_path)


@pytest.fixture(scope="module")
def paper():
    job = infosurf.load_job(ROOT / "jobs" / "paper.toml").replace(
        design={"A": 5, "pi": np.linspace(0.3, 0.6, 40)}
    )
    return job, infosurf.plan(job)


@pytest.mark.parametrize("workers", [Workers(1, longest=20), Workers(1, memory=1.25e9), Workers(30)])
def test_blocks_are_cut_to_fit_the_workers(paper, workers):
    job, plan = paper
    parts = Cutter(job, workers).for_workers(plan.parts)
    assert seconds_of(parts).max() <= workers.longest / 2 and memory_of(parts).max() <= workers.memory
    assert len(parts) >= 3 * workers.count
    shares = np.zeros(len(plan.points))
    for part in parts:
        shares[part["first"] : part["last"]] += 1 / part["of"]
    assert shares == pytest.approx(1)


@pytest.mark.parametrize("workers", [1, 2, 30])
def test_samples_stay_together_while_there_are_designs_to_part(workers):
    job = infosurf.load_job(ROOT / "jobs" / "paper.toml").with_information(method="monte_carlo")
    with mock.patch.object(timing, "sampled_cost", return_value=timing.SampledCost(0, 0.1, 10_000)):
        plan = infosurf.plan(job, workers)
    assert len(plan) >= 6 * workers and set(plan.parts["of"]) == {1}


def test_one_costly_design_and_a_batch_of_a_search_spread_over_many_workers():
    job = small_job(information={"method": "monte_carlo", "samples": 10**8})
    assert len(infosurf.plan(job.replace(design={"A": 3, "pi": 0.5}), workers=20)) >= 40
    assert len(Planner(job, Workers(20)).of_designs([job.design_at(0), job.design_at(1)])) >= 40
    aiming = job.with_information(samples=100, target_error=1e-4).replace(design={"A": 3, "pi": 0.5})
    plan = infosurf.plan(aiming, workers=20)
    assert (
        plan[0].stage == range(100)
        and plan.seconds(np.arange(len(plan))) > 100 * seconds_of(plan.parts).sum()
    )


@pytest.mark.parametrize("key", ["design_core_hours", "job_core_hours"])
def test_the_caps_are_the_jobs_to_move(tmp_path, key):
    with pytest.raises(InputError, match=f"raise `{key}` in .limits."):
        infosurf.grid(small_job(limits={key: 1e-9}, information={"method": "exact"}), tmp_path)
    first = infosurf.grid(small_job(limits={key: 1}), tmp_path)
    assert infosurf.grid(small_job(limits={key: 2}), tmp_path).equals(first)


@pytest.mark.slow
def test_four_models_at_five_pairs_can_be_planned_and_begun():
    limits = {"design_core_hours": 5000, "job_core_hours": 1e7}
    job = infosurf.load_job(ROOT / "jobs" / "four_models.toml").replace(information={}, limits=limits)
    plan = Planner(job, Workers(1000, longest=1700)).of_grid()
    assert len(plan) <= cutting.MAX_BLOCKS and plan.forecast.longest < 1700
    assert compute(job, plan[len(plan) - 1])["datasets"].min() > 0


def test_a_forecast_follows_what_a_model_really_costs():
    calls = itertools.count()

    def slow(role, memory):
        next(calls)
        return {"go" if role == "red" else "left": 0.5}

    keys = {"pairs": 2, "rounds": 12, "design": {"A": 3, "pi": 0.5}}
    job = small_job(models=[slow, THREE[0]], information={"method": "monte_carlo", "samples": 1000}, **keys)
    with mock.patch.object(timing, "time", thread_time=lambda: next(calls) / 1000):  # A call takes 1 ms.
        forecast, started = infosurf.plan(job).forecast.seconds, next(calls)
    monte_carlo(job.compared(job.design_at(0)), job.divergences, 1000, 0)
    assert 0.5 < forecast / ((next(calls) - started) / 1000) < 2


def test_the_time_left_follows_the_pace_of_blocks(tmp_path, capsys):
    pool = pool_of(4)
    pool.progress, pool.backend.room = True, lambda: 2
    with mock.patch.object(pace, "time", monotonic=lambda: 0.0, time=time.time):
        countdown = pace.Countdown("blocks", 100, 0, 4000, 1, pool, tmp_path)
        with countdown:
            assert capsys.readouterr().err == "blocks: 0/100, 17 min left\n"
            assert pace.seconds_left_in(tmp_path) == pytest.approx(1000, abs=30)
            countdown.landed(forecast=995, measured=2995)
            assert countdown.seconds_left() == pytest.approx(3 * 3005 / 2)
    assert pace.seconds_left_in(tmp_path) is None


def test_status_gives_the_time_left_of_a_running_driver(tmp_path):
    infosurf.grid(job_file(tmp_path, blocks={"A": 3}), tmp_path / "out")
    blocks = tmp_path / "out" / "store" / "blocks"
    (blocks / "0000001.h5").unlink()
    for holds, said in [(600, True), (-1, False)]:
        (blocks / "pace.json").write_text(
            json.dumps({"ends": time.time() + 3630, "holds_until": time.time() + holds})
        )
        text = run("status", tmp_path / "out").stdout
        assert "of CPU time is left" in text and ("expects to finish in 60 min" in text) == said


def test_code_on_another_drive_keeps_its_whole_path():
    with mock.patch.object(user_code, "os", path=ntpath, sep="\\"):
        assert user_code.relative(r"C:\lab\study.py:game", r"D:\results") == "C:/lab/study.py:game"
        assert user_code.relative(r"C:\lab\study.py:game", r"C:\lab\results") == "../study.py:game"
