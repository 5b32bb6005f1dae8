"""The surface through blocks and the store."""

import json
import shutil
import tempfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import DATA, ROOT, THREE, dilemma, job_file, run, small_job, streamed, trust

import infosurf
from infosurf import InputError, RunError
from infosurf.blocks import planner
from infosurf.files.arrays import read_arrays, write_arrays

EXPECTED = streamed(small_job())


def values(surface):
    return surface["information"].values.ravel()


def block_files(folder):
    return sorted((folder / "store" / "blocks").glob("0*.h5"))


def test_the_command_leaves_labelled_results(tmp_path):
    path = job_file(tmp_path)
    done = run("grid", path, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "Best design: A = " in done.stdout and "Runners-up" in done.stdout and "blocks:" in done.stderr
    with xr.open_dataset(tmp_path / "out" / "surface.h5") as surface:
        assert surface["information"].dims == ("A", "pi")
        assert (surface["information"].units, surface["A"].units) == ("nats", "points")
        assert (surface.job, surface.infosurf_version) == (path.read_text(), infosurf.__version__)
        table = pd.read_csv(tmp_path / "out" / "surface.csv", converters={"information": float})
        assert list(table) == ["A", "pi", "information", "standard_error"]
        assert (table["information"] == values(surface)).all()
    assert table["information"].tolist() == pytest.approx(EXPECTED, abs=1e-12)
    assert (tmp_path / "out" / "surface.png").read_bytes().startswith(b"\x89PNG")
    assert "blocks are finished" in run("status", tmp_path / "out").stdout
    assert (
        "mutual" in run("reduce", tmp_path / "out", "--criterion", "mutual", "--model-priors", "1,2,3").stdout
    )
    assert "Wall time on 7 workers" in run("plan", path, "--workers", 7).stdout


CUTS = {"A": 3, "pi": 2, "epsilon": 4, "alpha": 3, "delta": 3, "datasets": 5}


@settings(max_examples=10)
@given(
    st.lists(st.sampled_from(list(CUTS)), max_size=3, unique=True).flatmap(
        lambda names: st.fixed_dictionaries({name: st.integers(1, CUTS[name]) for name in names})
    ),
    st.sampled_from([0, planner.KEEP_BYTES]),
)
def test_any_cut_gives_the_same_surface(cuts, keep):
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(planner, "KEEP_BYTES", keep):
        assert values(infosurf.grid(small_job(blocks=cuts), folder)) == pytest.approx(EXPECTED, abs=1e-12)


@pytest.mark.parametrize("keep", [0, planner.KEEP_BYTES])
def test_more_pieces_than_classes(tmp_path, keep):
    job = trust(pairs=1, rounds=2, blocks={"datasets": 9})
    with mock.patch.object(planner, "KEEP_BYTES", keep):
        assert values(infosurf.grid(job, tmp_path)) == pytest.approx(streamed(job), abs=1e-12)


def test_reduce_scores_kept_likelihoods_anew(tmp_path):
    infosurf.grid(small_job(blocks={"delta": 3}), tmp_path)
    stamps = [path.stat().st_mtime_ns for path in block_files(tmp_path)]
    again = infosurf.reduce(tmp_path, criterion="average", model_priors=[3, 1, 2], unit="bits")
    assert values(again) * np.log(2) == pytest.approx(
        streamed(small_job(model_priors=[3, 1, 2]), "average"), abs=1e-12
    )
    assert stamps == [path.stat().st_mtime_ns for path in block_files(tmp_path)]


def test_reduce_refuses_to_rescore_sums(tmp_path):
    with mock.patch.object(planner, "KEEP_BYTES", 0):
        infosurf.grid(small_job(), tmp_path)
    assert values(infosurf.reduce(tmp_path)) == pytest.approx(EXPECTED, abs=1e-12)
    with pytest.raises(InputError, match="not likelihoods"):
        infosurf.reduce(tmp_path, criterion="mutual")


def test_only_missing_and_damaged_blocks_are_computed_again(tmp_path):
    job = small_job(blocks={"A": 3, "pi": 2})
    infosurf.grid(job, tmp_path)
    gone, cut, flipped, swapped, *whole = block_files(tmp_path)
    stamps = [path.stat().st_mtime_ns for path in whole]
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:-100])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 4
    flipped.write_bytes(content)
    shutil.copy(whole[0], swapped)
    state = infosurf.status(tmp_path)
    assert (state.missing, state.damaged) == ([0, 1, 2, 3], [1, 2, 3])
    with pytest.raises(
        InputError, match="2 of 6 blocks are finished. Missing: 0, 1, 2, 3; they affect 4 of 6"
    ):
        infosurf.reduce(tmp_path)
    assert values(infosurf.grid(job, tmp_path)) == pytest.approx(EXPECTED, abs=1e-12)
    assert stamps == [path.stat().st_mtime_ns for path in whole]


def test_no_flipped_bit_changes_what_is_read(tmp_path):
    path, arrays = (
        tmp_path / "block.h5",
        {"a": np.arange(40.0), "b": np.array([7, 8]), "none": np.empty((0, 3))},
    )
    write_arrays(path, arrays)
    content = path.read_bytes()
    for at in range(0, len(content), 3):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        found = read_arrays(path)
        assert found is None or all(np.array_equal(found[name], array) for name, array in arrays.items())


def test_blocks_whose_classes_do_not_line_up_are_refused(tmp_path):
    infosurf.grid(small_job(blocks={"datasets": 2}), tmp_path)
    arrays = read_arrays(block_files(tmp_path)[1])
    write_arrays(block_files(tmp_path)[1], arrays | {"layout": arrays["layout"] + 1})
    with pytest.raises(RunError, match="same classes"):
        infosurf.reduce(tmp_path)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"pairs": 1}, "pairs was 2 and is now 1"),
        ({"design": {"A": 3, "pi": [0.35, 0.62]}}, "design.A was"),
        ({"parameters": {}}, "parameters.bayes_nash.epsilon was"),
        ({"models": THREE[::-1]}, "models was"),
        ({"information": {"criterion": "mutual"}}, "criterion was one_sided and is now mutual"),
    ],
)
def test_another_jobs_folder_is_left_alone(tmp_path, change, named):
    infosurf.grid(small_job(), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=named):
        infosurf.grid(small_job(**change), tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_a_strangers_file_is_not_overwritten(tmp_path):
    (tmp_path / "surface.csv").write_text("mine")
    with pytest.raises(InputError, match="already holds a surface.csv"):
        infosurf.grid(small_job(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["surface.csv"]


def test_a_newer_format_is_refused(tmp_path):
    infosurf.grid(small_job(), tmp_path)
    record = tmp_path / "store" / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="newer infosurf"):
        infosurf.status(tmp_path)


def test_a_best_design_on_an_edge_is_explained(tmp_path):
    job = infosurf.Job(pairs=1, rounds=3, models=THREE, design={"A": [2, 5.9], "pi": 0.48})
    surface = infosurf.grid(job, tmp_path)
    text = infosurf.summarise(surface)
    beside = streamed(job.replace(design={"A": 2.000001, "pi": 0.48}))[0]
    assert f"at A = 2.000001: {beside:.4f} nats" in text
    assert "Best design off an edge: A = 5.9, pi = 0.48" in text


def test_infinite_information_is_reported_with_its_reason(tmp_path):
    surface = infosurf.grid(small_job(parameters={"epsilon": 0, "alpha": 0}), tmp_path)
    assert "probability 0" in infosurf.summarise(surface)
    assert "inf" in (tmp_path / "surface.csv").read_text()


def test_money_and_sizes_as_design_axes(tmp_path):
    def always(role, noise):
        return {"cooperate": 1 - noise}

    def never(role, noise):
        return {"cooperate": noise}

    job = dilemma().replace(
        pairs=[1, 2, 3],
        models=[always, never],
        model_priors=[3, 1],
        design={"temptation": 5, "reward": 3, "rounds": [1, 2]},
        parameters={"noise": 0.1},
        money={"exchange_rate": 0.5, "show_up_fee": 4, "budget": 27, "currency": "€"},
    )
    surface = infosurf.grid(job, tmp_path).squeeze(drop=True)
    a_match = 0.75 * (0.81 * 6 + 0.18 * 5 + 0.01 * 2) + 0.25 * (0.01 * 6 + 0.18 * 5 + 0.81 * 2)
    expected = surface["pairs"] * (8 + 0.5 * a_match * surface["rounds"])
    assert (abs(surface["payout"] - expected) < 4 * surface["payout_error"]).all()
    assert surface["information_per_cost"].values == pytest.approx(
        (surface["information"] / expected).values, rel=2e-3
    )
    text = infosurf.summarise(infosurf.load_surface(tmp_path))
    assert "within a budget of 27 €: temptation = 5, reward = 3, pairs = 2, rounds = 2" in text


def test_the_paper_job_has_work_for_400_workers():
    plan = infosurf.plan(ROOT / "jobs" / "paper.toml", workers=400)
    assert len(plan) >= 800
    assert plan.forecast.memory < 2e9
    assert np.median(np.diff(plan.starts)) >= 8


def test_a_folder_of_format_1_still_opens(tmp_path):
    folder = shutil.copytree(DATA / "format_1", tmp_path / "moved") / "grid"
    before = values(infosurf.load_surface(folder))
    assert values(infosurf.reduce(folder)) == pytest.approx(before, abs=1e-12)
    block_files(folder)[0].unlink()
    assert values(infosurf.grid(DATA / "format_1" / "job.toml", folder)) == pytest.approx(before, abs=1e-12)
