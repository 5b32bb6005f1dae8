"""Every command on staged games, and the refusal of games that cannot be played."""

import dataclasses
import json

import numpy as np
import plain_stages
import punishing
import pytest
from studies import ROOT, THREE, job_file, run, small_job

import infosurf
from infosurf import Draw, Game, InputError, Job, Model, Quantity, Role, Stage

GOODS = {"game": "public_goods", "models": ["conditional", "selfish"], "rounds": 2}
GOODS_DESIGN = {"group_size": 3, "endowment": 2, "mpcr": 0.5}


def goods(**keys):
    return Job(**GOODS | {"groups": 1, "design": GOODS_DESIGN} | keys)


def test_a_users_file_through_grid_search_and_compare(tmp_path):
    job = Job(**punishing.KEYS)
    exact = infosurf.grid(job, tmp_path / "grid")["information"].values.ravel()
    assert exact.std() > 0.001
    cut = infosurf.grid(job.replace(blocks={"datasets": 3, "precision": 2}), tmp_path / "cut")
    assert cut["information"].values.ravel() == pytest.approx(exact, abs=1e-12)
    found = infosurf.search(job, tmp_path / "search", budget=6)
    assert abs(found.information - exact[job.designs.place(found.design)]) < 4 * found.standard_error
    tables = infosurf.compare(tmp_path / "grid", [tmp_path / "search"], out=tmp_path / "compare", seeds=2)
    assert (tables["regret"]["regret"] >= 0).all()


def test_samples_are_the_same_however_they_are_cut(tmp_path):
    keys = {
        "groups": 2,
        "supergames": 2,
        "matching": "random",
        "information": {"method": "monte_carlo", "samples": 600},
    }
    job = Job(**punishing.KEYS | keys)
    whole = infosurf.grid(job, tmp_path / "whole")
    cut = infosurf.grid(job.replace(blocks={"datasets": 7}), tmp_path / "cut")
    for name in ("information", "standard_error"):
        assert cut[name].values == pytest.approx(whole[name].values, rel=1e-10)


def test_the_histogram_is_near_the_truth_in_a_small_game(tmp_path):
    job = Job(
        game="dilemma",
        models=["grim", "pavlov"],
        pairs=1,
        rounds=3,
        parameters={"noise": 0.3},
        design={"reward": 40, "continuation": 0.7},
    )
    counted = infosurf.grid(job.with_information(method="histogram", samples=200_000), tmp_path / "a")
    assert counted["information"].item() == pytest.approx(
        infosurf.grid(job, tmp_path / "b")["information"].item(), abs=0.005
    )


def test_without_a_method_the_product_picks_one_and_says_which(tmp_path):
    small, large = (job_file(tmp_path, f"{n}.toml", pairs=n, design={"A": 3, "pi": 0.6}) for n in (1, 12))
    assert "Method: exact\n" in run("plan", small).stdout
    assert "Method: monte_carlo, since for the exact method" in run("plan", large).stdout
    for _ in range(2):  # The second run resumes.
        surface = infosurf.grid(large, tmp_path / "large")
        assert surface.attrs["method"] == "monte_carlo" and surface["standard_error"].item() > 0
        assert "Monte Carlo was chosen" in infosurf.summarise(surface)
    assert infosurf.reduce(tmp_path / "large").equals(surface)
    assert infosurf.reduce(tmp_path / "large", job=large).equals(surface)


def test_a_folder_keeps_the_method_that_it_began_with(tmp_path):
    first = infosurf.grid(small_job(limits={"design_core_hours": 1e-12}), tmp_path)
    assert first.attrs["method"] == "monte_carlo"
    assert infosurf.grid(small_job(), tmp_path).equals(first)


def test_groups_and_pairs_are_one_thing():
    keys = {"rounds": 3, "models": THREE, "design": {"A": 3, "pi": 0.6}}
    by_pairs, by_groups = Job(pairs=2, **keys), Job(groups=2, **keys)
    assert infosurf.simulate(by_pairs).equals(infosurf.simulate(by_groups))
    assert by_pairs.complete({"groups": 4})["pairs"] == by_groups.complete({"pairs": 4})["groups"] == 4
    with pytest.raises(InputError, match="say the same"):
        Job(pairs=2, groups=2, **keys)


@pytest.mark.parametrize(
    "change", [{"matching": "random"}, {"supergames": 2}, {"continuation": 0.5}, {"groups": 1}]
)
def test_another_protocol_is_another_job(tmp_path, change):
    infosurf.grid(goods(groups=2), tmp_path)
    with pytest.raises(InputError, match=f"another job: .*{next(iter(change))} was"):
        infosurf.grid(goods(**{"groups": 2} | change), tmp_path)


def test_an_axis_called_continuation_stopped_nothing_in_format_1(tmp_path):
    first = infosurf.grid(Job(**punishing.KEYS, stopping=False), tmp_path)
    file = tmp_path / "store" / "run.json"
    record = json.loads(file.read_text())
    del record["job"]["stopping"], record["identity"]["stopping"]
    file.write_text(json.dumps(record))
    assert infosurf.reduce(tmp_path).equals(first)
    with pytest.raises(InputError, match="stopping was not set"):
        infosurf.grid(Job(**punishing.KEYS), tmp_path)


def test_the_payout_counts_every_player_and_round(tmp_path):
    money = {"exchange_rate": 0.1, "show_up_fee": 5}
    job = goods(groups=2, supergames=2, continuation=0.5, parameters={"precision": 0}, money=money)
    surface = infosurf.grid(job.with_information(method="monte_carlo", samples=10), tmp_path)
    a_round = 2 - 1 + 0.5 * 3  # Each gives 1 on average.
    expected = 6 * (5 + 0.1 * a_round * 2 * 1.5)
    assert abs(surface["payout"].item() - expected) < 4 * surface["payout_error"].item() < 0.05


def test_power_equals_the_exact_chance():
    job = goods()
    every = plain_stages.likelihoods(job, job.design_at(0) | {"endowment": 2})
    found = infosurf.power(job, groups=1, studies=20_000).power
    assert found["players"].item() == 3
    assert abs(found["chance"].item() - every.max(axis=0).sum() / 2) < 4 * found["standard_error"].item()


@pytest.mark.parametrize("name", ["public_goods", "centipede", "dilemma", "matrix", "bandit", "lottery"])
def test_each_built_in_game_recovers_its_models(name, tmp_path):
    job = infosurf.load_job(ROOT / "jobs" / f"{name}.toml")
    design = job.designs[len(job.designs) - 1 if name != "lottery" else 1] | {"rounds": 10, "groups": 4}
    infosurf.simulate(job, tmp_path, design=design, sessions=8)
    result = infosurf.fit(job, tmp_path / "data.csv", tmp_path / "fit")
    assert result.winner == job.names[0]
    assert infosurf.load_job(tmp_path / "fit" / "next.toml").game is job.game


def test_a_dictators_recipient_has_no_move(tmp_path):
    game = Game(
        "dictator", [Role("dictator", range(3)), Role("recipient")], lambda dictator: (2 - dictator, dictator)
    )
    returns = Model(
        lambda memory: {memory: 0.8, (memory + 1) % 3: 0.1},
        start=0,
        remember=lambda memory, match: memory if match.action is not None else match.partner_action,
        name="returns",
    )
    job = Job(
        game=game,
        models=[returns, Model(lambda: {0: 0.8, 1: 0.1}, name="keeps")],
        pairs=1,
        rounds=2,
        swap="alternate",
    )
    assert infosurf.grid(job, tmp_path / "grid")["information"].item() == pytest.approx(0.2 * 0.7 * np.log(8))
    (tmp_path / "data.csv").write_text(
        "round,player,partner,role,action\n1,a,b,dictator,2\n1,b,a,recipient,\n2,a,b,recipient,\n2,b,a,dictator,2\n"
    )
    found = infosurf.fit(job, tmp_path / "data.csv").models["log_likelihood"]
    assert found.tolist() == pytest.approx(np.log([0.1 * 0.8, 0.1 * 0.1]))


def test_own_names_keep_their_meaning():
    def model(stage, groups, actions=("c",)):
        return {actions[0]: stage * groups / 10}

    game = Game("g", [Role("a", ["d", "c"]), Role("b", ["d", "c"])], lambda: (0, 0), design=["groups"])
    job = Job(
        game=game,
        models=[model, Model(model, name="twin")],
        pairs=1,
        rounds=1,
        design={"groups": 3},
        parameters={"stage": 2},
    )
    assert (infosurf.simulate(job, sessions=4000)["a_action"] == "c").mean() == pytest.approx(0.6, abs=0.03)


def evenly(actions):
    return dict.fromkeys(actions, 1 / len(actions))


PLAIN = Game(
    "plain",
    players="n",
    stages=[Stage("gift", lambda top: range(top))],
    payoffs=lambda gift: gift,
    design={"n": Quantity(), "top": Quantity(whole=True)},
)
UNPLAYABLE = [
    (
        {},
        {"top": [0, 3]},
        "`actions` of gift gave range(0, 0) for top = 0. A stage needs at least one action",
    ),
    ({}, {"top": 10**9}, "The limit is 10,000 actions"),
    ({}, {"n": 2.5}, "n = 2.5 players cannot fill a group"),
    ({}, {"n": 0}, "n = 0 players cannot fill a group"),
    ({}, {"n": 10**9}, "past the limit of 1,000"),
    ({}, {"pairs": 1}, "pairs of players do not fill groups of 3"),
    ({}, {"n": 1000, "groups": 1000, "rounds": 1000}, "moves is past the limit of 10,000,000"),
    (
        {"matching": [[[0, 1], [2, 3]]]},
        {},
        "for 2 groups of 2 and 1 rounds, but the design has 1 groups of 3",
    ),
    ({"matching": [[[0, 1], [1, 3]]]}, {}, "once each"),
    ({"swap": "alternate"}, {}, "no roles to swap"),
    ({"design": ["n", "top"]}, {}, "Quantity(whole=True)"),
    (
        {"payoffs": lambda gift, total_gift: gift / total_gift},
        {"n": 9, "top": 101},
        "`payoffs` raised ZeroDivisionError('division by zero') for gift = 0, total_gift = 0",
    ),
    (
        {"payoffs": lambda top: 1 / (top - 17)},
        {"top": list(range(2, 40))},
        "`payoffs` raised ZeroDivisionError",
    ),
    ({"payoffs": lambda gift: np.nan}, {}, "`payoffs` gave nan for gift = 0"),
    ({"payoffs": lambda gift: [gift] * 3}, {}, "Return the player's payoff"),
    ({"payoffs": lambda gifts: 0}, {}, "Did you mean 'gift'?"),
    ({"payoffs": lambda partner_gift: 0}, {}, "Use others_gift"),
    ({"learns": lambda others_gift: list(others_gift)}, {}, "`learns` gave [0, 0] for others_gift = (0, 0)"),
    ({"learns": ["gift", "payof"]}, {}, "Did you mean 'payoff'?"),
    ({"stages": [Stage("gift", [])]}, {}, "A stage needs at least one action"),
    ({"stages": [Stage("gift", [1, 1])]}, {}, "distinct"),
    ({"stages": [Stage("gift", [0, 1], sees=lambda gift: gift)]}, {}, "unknown argument 'gift'"),
    ({"stages": [Stage("gift", [0, 1], by="donor")]}, {}, "unknown role 'donor'"),
    ({"stages": [Stage("gift", [0, 1]), Stage("gift", [0, 1])]}, {}, "two meanings"),
    ({"stages": [Draw("gift", {0: 1})]}, {}, "nobody has a move"),
    (
        {"stages": [Stage("gift", [0, 1]), Draw("luck", lambda total_gift: {0: 0.5, 1: total_gift})]},
        {},
        "sum to 1",
    ),
    ({"stages": [Stage("gift", "ab")]}, {}, "list of distinct"),
    ({"stages": [Stage("gift", ["a", "b"])], "payoffs": lambda total_gift: 0}, {}, "not numbers"),
    ({"stages": [Stage("gift", [0, 1], towards_each=True)]}, {"n": 200}, "over 10,000 moves"),
    ({"stages": [Stage(f"s{n}", [0, 1]) for n in range(201)]}, {}, "past the limit of 200"),
    ({"roles": ["a", "b"]}, {}, "either `players`"),
]


@pytest.mark.parametrize(
    ("game", "design", "message"), UNPLAYABLE, ids=[message for *_, message in UNPLAYABLE]
)
def test_a_game_that_cannot_be_played_is_refused_at_once(game, design, message):
    sizes = {"rounds": 1} | ({} if "pairs" in design else {"groups": 1})
    with pytest.raises(InputError) as refusal:
        models = [evenly, Model(evenly, name="twin")]
        Job(
            game=dataclasses.replace(PLAIN, **game), models=models, design={"n": 3, "top": 3} | sizes | design
        )
    assert message in str(refusal.value) and "game plain" in str(refusal.value)


ROWS = [
    "round,group,player,action",
    *(f"{t},{g},p{g}{i},{(t + g + i) % 3}" for t in (1, 2) for g in (1, 2) for i in (1, 2, 3)),
]
CONTRADICTIONS = [
    (ROWS[:-1], "row 11, 12: this group has 2 rows in its round, not 3"),
    ([*ROWS, ROWS[-1]], "this group has 4 rows"),
    ([*ROWS[:-1], "2,2,p11,1"], "is already in round 2"),
    ([*ROWS[:-1], "2,2,p32,1"], "was not in round 1"),
    ([*ROWS[:-1], "2,2,p23,7"], "row 13: action is '7', which is not one of 0, 1, 2"),
    ([row.replace("group", "team") for row in ROWS], "has no column 'group'"),
    ([row.replace("action", "acton") for row in ROWS], "Did you mean 'action'?"),
]


@pytest.mark.parametrize(("rows", "message"), CONTRADICTIONS, ids=[message for _, message in CONTRADICTIONS])
def test_rows_that_contradict_the_game_are_refused(tmp_path, rows, message):
    (tmp_path / "data.csv").write_text("\n".join(rows))
    with pytest.raises(InputError) as refusal:
        infosurf.fit(goods(), tmp_path / "data.csv")
    assert message in str(refusal.value)


def test_a_stages_name_may_head_its_column_and_time_outs_are_not_scored(tmp_path):
    def evidence(name, rows):
        (tmp_path / name).write_text("\n".join(rows))
        return infosurf.fit(goods(), tmp_path / name).models["log_likelihood"].to_numpy()

    renamed = [ROWS[0].replace("action", "Contribution"), *(f"{row}.0" for row in ROWS[1:])]
    assert evidence("renamed.csv", renamed).tolist() == evidence("plain.csv", ROWS).tolist()
    late = [f"{ROWS[0]},timeout", *(f"{row},0" for row in ROWS[1:-1]), f"{ROWS[-1]},1"]
    assert evidence("late.csv", late) == pytest.approx(
        evidence("blank.csv", [*ROWS[:-1], "2,2,p23,"]), abs=1e-12
    )
