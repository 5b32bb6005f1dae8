"""A job's `game` and `models`: from names, references and objects to checked objects."""

import copy
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from infosurf.errors import InputError, located, match_name
from infosurf.games import GAMES
from infosurf.job.fingerprint import fingerprint
from infosurf.job.user_code import UserCode, is_reference
from infosurf.study.game import Game
from infosurf.study.model import CONTEXT, Model
from infosurf.study.protocol import SIZES

_BUILT_IN = [*GAMES.values(), *(model for game in GAMES.values() for model in game.models)]


class Cast:
    """`references` holds how a job file names the game (under "game") and each model, or None for a bare
    object. `fingerprints` holds a digest of each that is not built in."""

    def __init__(self, game: Any, models: Any, folder: Path) -> None:
        self._code = UserCode(folder)
        self.references: dict[str, str | None] = {}
        self.fingerprints: dict[str, str] = {}
        with located("game"):
            self.game = self._game(game)
        with located("models"):
            if isinstance(models, str) or not isinstance(models, Sequence) or len(models) < 2:
                raise InputError('list at least two models to tell apart, as ["bayes_nash", "no_update"].')
            self.models = tuple(map(self._model, models))

    def _game(self, given: Any) -> Game:
        game = self._find(given, GAMES, "game")
        if not isinstance(game, Game):
            raise InputError(f'{given!r} is not a Game. Name one, as "stop_go" or "my_study.py:game".')
        self._note("game", given, game)
        # A copy forgets the script that an earlier job worked out, perhaps from code since changed.
        return game if game in _BUILT_IN else dataclasses.replace(game)

    def _model(self, given: Any) -> Model:
        offered = {model.name: model for model in map(_as_model, self.game.models)}
        model = _as_model(self._find(given, offered, "model"))
        if is_reference(given):  # A job file knows the model by the name that it wrote.
            model = copy.copy(model)
            model.name = self._code.split(given)[1]
        if model.name in self.references:
            raise InputError(f"the name {model.name!r} is taken. Give each model a name of its own.")
        with located(model.name):
            parameters = [name for name in model.names if name not in CONTEXT]
            model.remember.check(["memory", "match", "role", *self.game.design, *SIZES, *parameters])
        self._note(model.name, given, model)
        return model

    def _find(self, given: Any, offered: dict[str, Any], kind: str) -> Any:
        if is_reference(given):
            return self._code.load(given)
        return offered[match_name(given, offered, kind)] if isinstance(given, str) else given

    def _note(self, key: str, given: Any, thing: Game | Model) -> None:
        file, name = self._code.split(given) if is_reference(given) else (None, thing.name)
        named = isinstance(given, str) or thing in _BUILT_IN
        self.references[key] = f"{file}:{name}" if file else name if named else None
        if thing not in _BUILT_IN:
            game = self.references["game"]
            inside_game = named and is_reference(game) and self._code.split(str(game))[0]
            self.fingerprints[key] = fingerprint(thing, file or inside_game or None)


def _as_model(given: Any) -> Model:
    return given if isinstance(given, Model) else Model(given)
