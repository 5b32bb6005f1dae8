"""Each choice in a lab's file counts once, at the design at which it was made."""

import shutil
from functools import partial

import pandas as pd
import pytest
from dilemmas import job_of, played
from studies import DATA, THREE, job_file, read_sessions, run, small_job

import infosurf
from infosurf import InputError

LABS = DATA / "labs"
MOVES = {"row_action": "player.move", "column_action": "player.move"}
ELSEWHERE = small_job(models=THREE, design={"A": 6, "pi": 0.2}, parameters={})


def copying(**fields):
    return job_of("copier", {"slip": [0.1, 0.2]}, data={"fields": MOVES | fields})


def tempting(**data):
    return job_of("tempted", {"pull": [0.2, 0.22]}, design={"reward": 1.5}, data={"fields": MOVES} | data)


def evidence(job, *files):
    return infosurf.fit(job, files).models["log_likelihood"].tolist()


def edited(folder, source, edit):
    edit(pd.read_csv(source, dtype=str, keep_default_na=False)).to_csv(folder / "edited.csv", index=False)
    return folder / "edited.csv"


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("otree_demo.csv", "s0 is a demo session"),
        ("otree_regrouped.csv", "1 participants (in rounds without a partner or a choice): left out"),
        ("otree_other_app.csv", "2 participants (never entered the game's app): left out"),
    ],
)
def test_whoever_did_not_take_part_is_left_out_with_a_word(name, word):
    result = infosurf.fit(copying(), LABS / name)
    assert result.models["log_likelihood"].tolist() == pytest.approx([-2.55619, -0.62952], abs=1e-5)
    assert word in str(result)


@pytest.mark.parametrize("waiting", [2, 3])
def test_several_participants_who_were_never_matched(tmp_path, waiting):
    def more(table):
        extra = [table.iloc[[1]].assign(**{"participant.code": f"late{n}"}) for n in range(waiting - 1)]
        return pd.concat([table, *extra])

    source = LABS / "otree_regrouped.csv"
    assert read_sessions(copying(), [edited(tmp_path, source, more)]) == read_sessions(copying(), [source])


def test_a_choice_coded_as_none_is_a_choice(tmp_path):
    source = LABS / "otree_regrouped.csv"
    job = copying().replace(data={"fields": MOVES, "values": dict.fromkeys(MOVES, {"none": "c"})})
    path = edited(tmp_path, source, lambda table: table.replace({"c": "none"}))
    assert evidence(job, path) == evidence(copying(), source)


def test_demo_sessions_alone_are_fitted_with_a_word(tmp_path):
    path = edited(tmp_path, LABS / "otree_demo.csv", lambda table: table[table["session.code"] == "s0"])
    assert "Every session is a demo" in str(infosurf.fit(copying(), path))


def test_a_very_wide_export_with_a_very_long_cell(tmp_path):
    def widened(table):
        survey = pd.DataFrame("1", table.index, [f"survey.{n}.player.rating" for n in range(2, 12_000)])
        return table.join(survey).assign(**{"session.comment": "x" * 200_000})

    source = LABS / "otree_other_app.csv"
    assert evidence(copying(), edited(tmp_path, source, widened)) == evidence(copying(), source)


def test_a_quote_left_open_swallows_no_rows(tmp_path):
    path = played(tmp_path, "cc", "cd", "dd", comment="fine")
    path.write_text(path.read_text().replace("fine", '"so so', 1))
    with pytest.raises(InputError, match="row 2: opens a quote"):
        evidence(copying(), path)


def test_sessions_and_rounds_of_an_otree_export_can_be_mapped(tmp_path):
    job, source = (
        copying(session="subsession.supergame", round="subsession.period"),
        LABS / "otree_supergames.csv",
    )
    assert evidence(job, source) == pytest.approx([-5.62842, -4.84088], abs=1e-5)
    twice = edited(tmp_path, source, lambda table: pd.concat([table, table.assign(**{"session.code": "s2"})]))
    assert [session.name for session in read_sessions(job, [twice])] == ["s1 1", "s1 2", "s2 1", "s2 2"]


def test_the_design_of_a_per_app_export(tmp_path):
    source, right = LABS / "otree_treatments.csv", pytest.approx([-8.48266, -4.07723], abs=1e-5)
    changed = partial(edited, tmp_path, source)
    assert evidence(tempting(), source) == right
    without = changed(lambda table: table.drop(columns="subsession.reward"))
    assert "Assumed reward = 1.5, from the job's [design]" in str(infosurf.fit(tempting(), without))
    renamed = changed(lambda table: table.rename(columns={"subsession.reward": "subsession.prize"}))
    with pytest.raises(InputError, match="no column for reward, and does not use subsession.prize"):
        evidence(tempting(), renamed)
    assert evidence(tempting(fields=MOVES | {"reward": "subsession.prize"}), renamed) == right
    named = changed(
        lambda table: table.rename(columns={"subsession.reward": "group.treatment"}).replace(
            {"1.5": "low", "4": "high"}
        )
    )
    with pytest.raises(InputError, match="does not use group.treatment"):
        evidence(tempting(), named)
    assert evidence(tempting(treatments={"low": {"reward": 1.5}, "High": {"reward": 4}}), named) == right


@pytest.mark.parametrize("default", ["d", "0"])
def test_the_defaults_of_a_page_that_timed_out_are_not_scored(tmp_path, default):
    def timed_out(table):
        table = table[:4].assign(**{"player.timed_out": ["0", "0", "0", "1"]})
        return table.assign(**{"player.move": ["c", "c", "c", default]})

    path = edited(tmp_path, LABS / "otree_supergames.csv", timed_out)
    with pytest.raises(InputError, match="player.timed_out, which may be row_timeout or column_timeout"):
        evidence(copying(), path)
    marked = copying(row_timeout="player.timed_out", column_timeout="player.timed_out")
    assert evidence(marked, path)[1] == pytest.approx(-0.477, abs=1e-3)  # log((0.9³ + 0.8³) / 2)


@pytest.mark.parametrize("rows", ["all", "one side"])
def test_nodegame_saves_the_partner_once(tmp_path, rows):
    def thinned(table):
        return table.assign(
            partner=table["partner"].where(table["player"].str.startswith("r") | (rows == "all"), "NA")
        )

    path = edited(tmp_path, LABS / "nodegame_partner.csv", thinned)
    assert evidence(small_job(), path) == evidence(small_job(), DATA / "nodegame_db.csv")


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        (
            "session.csv",
            {"A": "payoff_A", "pi": "prob_a"},
            "no column for A or pi, and does not use payoff_A, prob_a",
        ),
        ("session.csv", {"A": "stake", "pi": "odds"}, "does not use stake, odds"),
        ("sessions_with_gaps.csv", {"red_timeout": "timeout_red"}, "timeout_red, which may be red_timeout"),
        (
            "sessions_with_gaps.csv",
            {"blue_bot": "is_robot", "red_bot": "x"},
            "is_robot, which may be red_bot",
        ),
        (
            "sessions_with_gaps.csv",
            {"session": "lab_session_id"},
            "lab_session_id, which may tell sessions apart",
        ),
    ],
)
def test_columns_under_other_names_are_not_passed_over(tmp_path, name, columns, message):
    path = edited(tmp_path, DATA / name, lambda table: table.rename(columns=columns))
    with pytest.raises(InputError, match=message):
        evidence(ELSEWHERE, path)
    assert evidence(ELSEWHERE.replace(data={"fields": columns}), path) == evidence(ELSEWHERE, DATA / name)


def test_harmless_columns_are_only_listed(tmp_path):
    job, clean = copying(), played(tmp_path, "cc", "cd", name="clean.csv")
    path = played(tmp_path, "cc", "cd", comment="fine", lab_number=2, date="2026-03-01", consent=1, age=24)
    with pytest.raises(InputError, match="does not use age"):
        evidence(job, path)
    for data in ({"ignore": ["Age"]}, {"design": {"reward": 3}}):
        result = infosurf.fit(job.replace(data=data), path)
        assert result.models["log_likelihood"].tolist() == evidence(job, clean)
        assert "Columns not used: comment, lab_number, date, consent" in str(result)
    with pytest.raises(InputError, match="has no column 'too_slow'"):
        evidence(job.replace(data={"fields": {"row_timeout": "too_slow"}}), path)


def test_a_row_for_each_player_is_not_counted_twice():
    columns = ["period", "subject", "partner", "choice", "partner_choice"]
    job = copying(**dict(zip(["round", "row", "column", *MOVES], columns, strict=True)))
    with pytest.raises(InputError, match="row 2 and .*row 3: are one match, seen from both sides"):
        evidence(job, LABS / "row_a_player.csv")


def test_models_see_the_rounds_that_were_planned(tmp_path):
    job = job_of("end_game", {"lean": [0.7, 0.8], "slip": [0.05, 0.1]}, rounds=10)
    cut_short, five = (
        pytest.approx([-2.69103, -0.74716], abs=1e-5),
        pytest.approx([-2.69103, -5.81529], abs=1e-5),
    )
    path = played(tmp_path, *["cc"] * 5)
    assert evidence(job, path) == cut_short
    assert "expected 10 rounds where 5 are recorded" in str(infosurf.fit(job, path))
    assert evidence(job.replace(data={"design": {"rounds": 5}}), path) == five
    with pytest.raises(InputError, match="ends after 5 rounds, and the job plans 8 or 10"):
        evidence(job.replace(rounds=[4, 8, 10]), path)
    infosurf.simulate(job, tmp_path / "short.csv", design={"rounds": 3})
    assert read_sessions(job, [tmp_path / "short.csv"])[0].designs[0]["rounds"] == 3


@pytest.mark.parametrize("absences", [False, True])
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table[table["round"] != "1"], "row 2: is of round 2, but round 1 is missing"),
        (lambda table: table[table["round"] != "2"], "round 2 is missing"),
        (lambda table: table.replace({"round": {"3": "20270102"}}), "round 20270102, but round 3 is missing"),
    ],
)
def test_a_lost_round_is_refused(tmp_path, edit, message, absences):
    with pytest.raises(InputError, match=message):
        evidence(small_job(data={"absences": absences}), edited(tmp_path, DATA / "session.csv", edit))


def test_a_corrected_copy_is_still_a_copy(tmp_path):
    path = edited(
        tmp_path, DATA / "session.csv", lambda table: table.assign(world=["b", *table["world"][1:]])
    )
    with pytest.raises(InputError, match="repeats"):
        evidence(small_job(), DATA / "session.csv", path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table,
        lambda table: table[::-1].assign(session="renamed"),
        lambda table: table[table["round"] == "1"],
    ],
)
def test_sessions_in_the_priors_do_not_count_again(tmp_path, edit):
    result = infosurf.fit(small_job(), DATA / "session.csv", tmp_path / "first")
    infosurf.fit(tmp_path / "first" / "next.toml", DATA / "sessions_with_gaps.csv", tmp_path / "second")
    for job in (result.next_job, tmp_path / "first" / "next.toml", tmp_path / "second" / "next.toml"):
        with pytest.raises(InputError, match="already in the priors"):
            evidence(job, edited(tmp_path, DATA / "session.csv", edit))


def test_a_new_session_that_went_the_same_way_counts(tmp_path):
    following = infosurf.fit(copying(), played(tmp_path, "cc", "cc", session="monday")).next_job
    assert infosurf.fit(following, played(tmp_path, "cc", "cc", session="friday")).winner == "copier"


def test_a_fit_of_format_1_is_not_counted_again_and_is_not_overwritten(tmp_path):
    folder = shutil.copytree(DATA / "format_1" / "piloted", tmp_path / "moved")
    before = (folder / "fit" / "next.toml").read_text()
    infosurf.fit(folder / "sure.toml", DATA / "session.csv", folder / "fit")
    assert (folder / "fit" / "next.toml").read_text() == before
    with pytest.raises(InputError, match="already in its priors"):
        evidence(folder / "fit" / "next.toml", DATA / "session.csv")


def test_an_edited_next_job_survives_another_fit(tmp_path):
    following = tmp_path / "out" / "next.toml"
    infosurf.fit(small_job(), DATA / "session.csv", tmp_path / "out")
    infosurf.fit(small_job(pairs=4), DATA / "session.csv", tmp_path / "out")
    assert infosurf.load_job(following).fixed["pairs"] == 4
    following.write_text(following.read_text().replace("models = [", 'models = ["reinforcement",'))
    done = run("fit", job_file(tmp_path), DATA / "session.csv", "--out", tmp_path / "out")
    assert done.returncode == 0 and "next.toml has been edited, and was kept" in done.stdout
    assert "reinforcement" in infosurf.load_job(following).names
