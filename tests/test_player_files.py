"""Files with a row for each player, in all the forms that labs keep them."""

import math

import numpy as np
import pandas as pd
import punishing
import pytest
from studies import DATA, ROOT, small_job

import infosurf
from infosurf import InputError, Job

ZTREE = DATA / "labs" / "ztree_260914_1032.xls"
GOODS = Job(
    game="public_goods",
    groups=2,
    rounds=4,
    matching="random",
    models=["conditional", "altruist"],
    design={"group_size": [3, 4], "endowment": [4, 8], "mpcr": [0.3, 0.5]},
)
DILEMMA = Job(
    game="dilemma",
    pairs=3,
    rounds=8,
    supergames=4,
    models=["mix", "grim"],
    mixtures={"mix": {"types": ["always_defect", "tit_for_tat"], "shares": [1, 1]}},
    design={"reward": 40, "continuation": 0.7},
)
MATCH = ["session", "supergame", "round", "group"]


def evidence(job, data, **keys):
    if keys:
        job = job.replace(data=keys)
    return pytest.approx(infosurf.fit(job, data).evidence["log_likelihood"].tolist(), abs=1e-10)


def same(job, data, clean, **keys):
    return evidence(job, data, **keys).expected == evidence(job, clean)


def with_partners(data):
    others = data.groupby([key for key in MATCH if key in data])[["player", "action"]].transform(
        lambda own: own.to_numpy()[::-1]
    )
    return data.assign(partner=others["player"], partner_action=others["action"])


@pytest.fixture(scope="module")
def pairs():
    return with_partners(infosurf.simulate(DILEMMA, sessions=2, parameters={"noise": 0.1}))


@pytest.mark.parametrize(
    "dropped", [[], ["group"], ["partner"], ["group", "partner"], ["group", "partner_action"]]
)
def test_a_group_a_partner_or_only_the_partners_action(pairs, dropped):
    messy = pairs.drop(columns=dropped).sample(frac=1, random_state=0)
    assert same(DILEMMA, messy, pairs.drop(columns=["partner", "partner_action"]))


def test_a_partners_row_fills_a_blank(pairs):
    assert same(DILEMMA, pairs.assign(action=pairs["action"].where(pairs.index != 4)), pairs)


@pytest.mark.parametrize("dropped", [[], ["group", "partner", "session"]])
def test_later_supergames_whose_periods_run_on(pairs, dropped):
    later = pairs[pairs["supergame"] > 1]
    period = later.groupby(["session", "player"]).cumcount() + 12
    running = later.assign(
        round=period, player=later["session"] + later["player"], partner=later["session"] + later["partner"]
    )
    assert same(DILEMMA, running.drop(columns=dropped), later)


def test_the_partners_last_action_need_not_be_known():
    data = with_partners(infosurf.simulate(DILEMMA, design={"supergames": 30})).drop(
        columns=["group", "partner"]
    )
    is_last = data["round"] == data.groupby("supergame")["round"].transform("max")
    assert same(DILEMMA, data.assign(partner_action=data["partner_action"].mask(is_last)), data)
    assert same(DILEMMA, data.assign(action=data["action"].mask(is_last)), data[~is_last])


@pytest.mark.parametrize("swap", ["alternate", "random"])
def test_roles_that_swap_with_only_the_partners_action(swap):
    job = infosurf.load_job(ROOT / "jobs" / "centipede.toml").replace(swap=swap, matching="random")
    data = infosurf.simulate(job, design=job.designs[1] | {"groups": 3, "rounds": 4})
    stages = [step.name for step in job.game.steps]
    others = data.groupby(["round", "group"])[stages].transform(lambda own: own.to_numpy()[::-1])
    assert same(job, data.drop(columns="group").join(others.add_prefix("partner_")), data)


CONTRADICTIONS = [
    (lambda rows: rows.assign(partner_action="defect"), r"row \d+, \d+: partners disagree on an action"),
    (lambda rows: rows.drop(index=3), "row 2: this group has 1 rows in its round, not 2"),
    (lambda rows: rows.assign(partner=rows["player"]), "row 0, 1: a partner is not the other player"),
    (
        lambda rows: pd.concat([rows, rows[5:6]], ignore_index=True).drop(columns=["group", "partner"]),
        "is already in round 1, at the DataFrame, row 5",
    ),
    (lambda rows: rows.assign(reward=np.where(rows["round"] == 2, 48, 40)), "was at another design at .*row"),
]


@pytest.mark.parametrize(("edit", "message"), CONTRADICTIONS)
def test_contradictions_are_refused_with_their_rows(pairs, edit, message):
    with pytest.raises(InputError, match=message):
        infosurf.fit(DILEMMA, edit(pairs))


def test_stata_files_and_dataframes(pairs, tmp_path):
    pairs.to_csv(tmp_path / "clean.csv", index=False)
    coded = pairs.astype({"action": "category", "continuation": "float32", "round": float})
    coded.to_stata(tmp_path / "data.dta", write_index=False)
    for data in (
        tmp_path / "data.dta",
        coded.set_index(["session", "player"]),
        [pairs.assign(notes=[[]] * len(pairs))],
    ):
        assert same(DILEMMA, data, tmp_path / "clean.csv")
    (tmp_path / "bad.dta").write_text("player,round")
    for data, message in ((tmp_path / "bad.dta", "cannot be read"), (np.zeros(3), "path or a DataFrame")):
        with pytest.raises(InputError, match=message):
            infosurf.fit(DILEMMA, data)


def ztree_as_rows():
    cells = [line.split("\t") for line in ZTREE.read_text().splitlines()]
    rows = [[own[3], own[4], own[5], own[9]] for own in cells if own[2] == "subjects" and own[3] != "Period"]
    return pd.DataFrame(rows, columns=["round", "player", "group", "action"]).assign(
        group_size=3, endowment=4, mpcr=0.5
    )


def test_ztree_files(tmp_path):
    assert same(GOODS, ZTREE, ztree_as_rows())
    lines = ZTREE.read_text().splitlines()
    practice = [line.replace("\t1\t", "\t0\t", 2).replace("1032\t0", "1032\t1") for line in lines[:9]]
    second = [line.replace("1032\t1", "1032\t3") for line in lines]
    quiz = ["260914_1032\t2\tsubjects\tPeriod\tSubject\tAnswer", "260914_1032\t2\tsubjects\t1\t1\t7"]
    (tmp_path / "more.xls").write_text("\r\n".join([*practice, *lines, *quiz, *second]))
    twice = pd.concat([ztree_as_rows().assign(supergame=n) for n in (1, 2)])
    assert same(GOODS, tmp_path / "more.xls", twice)
    result = infosurf.fit(GOODS, tmp_path / "more.xls", by="treatment")
    assert list(result.parts) == ["1", "3"] and "6 rows (of practice periods)" in str(result)
    (tmp_path / "renamed.xls").write_text(ZTREE.read_text().replace("\tContribution", "\tGift"))
    assert same(GOODS, tmp_path / "renamed.xls", ZTREE, fields={"action": "Gift"})
    with pytest.raises(InputError, match="has no variable 'action'"):
        infosurf.fit(GOODS, tmp_path / "renamed.xls")


def as_otree(data, fields):
    names = {"session": "session.code", "round": "subsession.round_number", "player": "participant.code"}
    names |= {"group": "group.id_in_subsession", "seat": "player.id_in_group"}
    seated = data.assign(seat=data.groupby(["session", "round", "group"]).cumcount() + 1)
    return seated.rename(columns=lambda name: (names | fields).get(name, f"session.config.{name}"))


def widened(export):
    keys = [name for name in export if name.startswith(("session.", "participant."))]
    wide = export.pivot(index=keys, columns="subsession.round_number")
    return wide.set_axis([f"game.{round_}.{name}" for name, round_ in wide.columns], axis=1).reset_index()


@pytest.mark.parametrize("shape", [lambda export: export, widened], ids=["per app", "wide"])
def test_otree_exports_of_any_group_size(shape):
    design = {"endowment": 4, "mpcr": 0.5}
    data = pd.concat(infosurf.simulate(GOODS, design=design | {"group_size": n}) for n in (3, 4))
    export = as_otree(data.drop(columns="group_size"), {"action": "player.contribution"})
    absent = export[:1].assign(
        **{"participant.code": "late", "group.id_in_subsession": 9, "player.contribution": None}
    )
    assert same(GOODS, shape(pd.concat([export, absent])), data)

    job = Job(**punishing.KEYS | {"design": {"size": 3, "rate": 0.6}})
    data = infosurf.simulate(job, sessions=2)
    export = as_otree(
        data, {name: f"player.{name}" for name in data if name.startswith(("wealth", "gift", "fine"))}
    )
    assert same(job, shape(export), data)
    renamed = shape(export.rename(columns=lambda name: name.replace("fine", "points")))
    assert same(job, renamed, data, fields={"fine": "player.points"})


def test_a_lone_players_questions_each_have_a_design():
    job = infosurf.load_job(ROOT / "jobs" / "lottery.toml").replace(
        models=["expected_utility"],
        parameters={"curvature": {"values": [0.5, 1], "per": "player"}, "precision": 4},
        information={},
    )
    rows = [
        ("ann", 0.5, 25, "risky"),
        ("ann", 0.2, 36, "safe"),
        ("bo", 0.5, 25, "safe"),
        ("bo", 0.9, 64, "safe"),
    ]
    data = pd.DataFrame(rows, columns=["player", "chance", "sure", "action"]).assign(prize=100)

    def chance(curvature, own):
        risky = 1 / (1 + np.exp(-4 * (own["chance"] - (own["sure"] / 100) ** curvature)))
        return np.where(own["action"] == "risky", risky, 1 - risky).prod()

    assert evidence(job, data) == [
        sum(math.log((chance(0.5, own) + chance(1, own)) / 2) for _, own in data.groupby("player"))
    ]


def test_by_gives_each_value_the_fit_of_its_own_rows(pairs):
    data = pairs.assign(arm=pairs["session"].factorize()[0] * 8 + 2)
    apart = [infosurf.fit(DILEMMA, own).evidence["log_likelihood"].tolist() for _, own in data.groupby("arm")]
    for rows in (data, data.drop(columns="session"), data.assign(session=1)):  # Players are numbered anew.
        table = infosurf.fit(DILEMMA, rows, by="Arm").models
        assert table["Arm"].tolist() == ["2", "2", "10", "10"]
        assert table["log_likelihood"].tolist() == pytest.approx(np.ravel(apart))
    with pytest.raises(InputError, match="has no column 'arms'"):
        infosurf.fit(DILEMMA, data, by="arms")


def test_by_may_divide_groups_and_histories(pairs):
    job = DILEMMA.replace(models=["grim"], mixtures={}, parameters={"noise": 0.2})
    whole = infosurf.fit(job, pairs).evidence["log_likelihood"].item()
    for by, values in (("round", pairs["round"].nunique()), ("player", 12), ("half", 2)):
        result = infosurf.fit(job, pairs.assign(half=pairs["round"] > 2), by=by)
        assert len(result.parts) == values and result.models["log_likelihood"].sum() == pytest.approx(whole)
        assert "player_" not in str(result)


def test_by_in_a_row_for_each_match():
    result = infosurf.fit(small_job(), DATA / "sessions_with_gaps.csv", by="session")
    each = infosurf.fit(small_job(), DATA / "sessions_with_gaps.csv").sessions
    assert result.models["log_likelihood"].tolist() == pytest.approx(each["log_likelihood"].tolist())
    assert list(result.sessions)[:2] == ["by_session", "session"]
