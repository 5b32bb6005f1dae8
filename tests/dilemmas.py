"""A small prisoner's dilemma, with models whose numbers can be worked out by hand."""

from infosurf import Game, Job, Model, Role

game = Game(
    name="dilemma",
    roles=[Role("row", ["c", "d"]), Role("column", ["c", "d"])],
    payoffs=lambda row, column, reward: {"cc": (reward,) * 2, "cd": (0, 5), "dc": (5, 0)}.get(
        row + column, (1, 1)
    ),
    design=["reward"],
    matching="fixed",
)


def steady(lean):
    return {"c": lean}


def tempted(reward, pull):
    return {"c": pull * reward}


def end_game(round, rounds, slip):
    return {"c": slip if round == rounds else 1 - slip}


def two_phase(round, early, late):
    return {"c": early if round == 1 else late}


def by_level(reward):
    return {"c": {2: 0.6, 3: 0.7, 4: 0.9}[reward]}


def coin():
    return {"c": 0.5}


copier = Model(
    lambda memory, slip: {"c": 1 - slip if memory == "c" else slip},
    start="c",
    remember=lambda match: match.partner_action,
    name="copier",
)


def job_of(rival, parameters=None, **keys):
    """`steady` against one rival, which is named in this file or given as an object."""
    models = [f"{__file__}:steady", f"{__file__}:{rival}" if isinstance(rival, str) else rival]
    usual = {"game": f"{__file__}:game", "models": models, "pairs": 1, "rounds": 2, "design": {"reward": 3}}
    return Job(parameters={"lean": [0.4, 0.6]} | (parameters or {}), **usual | keys)


def played(folder, *matches, name="data.csv", **columns):
    """A file of one pair's matches, such as "cd", with further columns that are the same in every row."""
    lines = [",".join(["round,row,column,row_action,column_action", *columns])]
    for round_, (row, column) in enumerate(matches, 1):
        lines.append(",".join(map(str, [round_, "p1", "p2", row, column, *columns.values()])))
    (folder / name).write_text("\n".join(lines))
    return folder / name
