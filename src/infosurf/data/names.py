"""The columns of the product's own two forms, for one game."""

from infosurf.errors import InputError
from infosurf.job.job import Job
from infosurf.study.stages import Stage, is_directed, roles_in

PARTNER = "partner_"


class Names:
    """`match_keys` are the columns of a row for each match, and `player_keys` of a row for each player.

    Only a game of two roles that both move has the first form. In it, `roles` name the players' columns,
    and `actions`, `bots` and `timeouts` have a column for each role. `moves` are those that it must have.
    `of_step` is each step's column in the second form, though its own name will do. In a game of two, a row
    may also hold the `partners_moves`. `steps_of` has the steps in any of these columns.
    """

    def __init__(self, job: Job) -> None:
        game = job.game
        self.axes = [name for name in job.quantities if name in game.design or name == "continuation"]
        self.roles = [role.name for role in game.cast]
        self.has_match_form = game.is_two_roles and len(game.steps) == 3
        self.actions, self.bots, self.timeouts = (
            [f"{role}_{kind}" for role in self.roles] for kind in ("action", "bot", "timeout")
        )
        self.moves = ["world", *self.actions] if len(game.worlds) > 1 else self.actions
        self.usual = ["session", *self.axes, "round", *self.roles, "world", *self.actions]
        self.match_keys = [*self.usual, *self.bots, *self.timeouts, "rounds"] if self.has_match_form else []

        stages = [step for step in game.steps if isinstance(step, Stage)]
        movers = [role for stage in stages for role in roles_in(stage, game.cast)]
        move_once = len(movers) == len(set(movers)) and not any(map(is_directed, stages))
        self.of_step = ["action" if move_once and step in stages else step.name for step in game.steps]
        self.steps_of = {
            key: [at for at, own in enumerate(self.of_step) if own == key] for key in self.of_step
        }
        self.steps_of |= {
            step.name: [at] for at, step in enumerate(game.steps) if game.stages and step.name != "action"
        }
        self.has_sizes = any(isinstance(role.players, str) for role in game.cast)
        self.seats = job.treatment(job.design_at(len(job.designs) - 1)).rules.turns.seats
        """At the job's last design."""
        self.partners_moves = [
            PARTNER + key
            for key, (at, *_) in self.steps_of.items()
            if self.seats == 2 and roles_in(game.steps[at], game.cast) and not is_directed(game.steps[at])
        ]
        self.steps_of |= {key: self.steps_of[key.removeprefix(PARTNER)] for key in self.partners_moves}
        self.seldom = ["seat", "rounds", *self.partners_moves]
        self.seldom += [f"{PARTNER}bot", f"{PARTNER}timeout"] if self.partners_moves else []
        self.player_keys = ["session", *self.axes, "supergame", "round", "group", "partner", "player", "role"]
        self.player_keys += dict.fromkeys([*self.steps_of, "bot", "timeout", *self.seldom])
        if self.has_match_form:
            self.steps_of |= {key: [at] for at, key in enumerate(self.actions, 1)}
        keys = self.match_keys or self.player_keys
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise InputError(f"game {game.name}: data would have two columns {twice[0]!r}. Rename one.")
        for keys in (self.match_keys, self.player_keys):
            if keys and "treatment" not in keys:
                keys.append("treatment")


def towards(column: str, seat: int) -> str:
    """The column of a move that is aimed at one seat, which files count from 1."""
    return f"{column}_{seat + 1}"
