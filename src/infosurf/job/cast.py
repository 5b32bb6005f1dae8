"""A job's `game` and `models`: from names, references and objects to checked objects."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from infosurf.errors import InputError, located, match_keys, match_name
from infosurf.games import GAMES
from infosurf.job.fingerprint import fingerprint
from infosurf.job.user_code import UserCode, is_reference
from infosurf.study.axes import parse_weights
from infosurf.study.game import Game
from infosurf.study.mixture import Mixture
from infosurf.study.model import CONTEXT, Model
from infosurf.study.protocol import SIZES

_BUILT_IN = [*GAMES.values(), *(model for game in GAMES.values() for model in game.models)]


class Cast:
    """`references` holds how a job file names the game (under "game") and each model, or None for a bare
    object. `fingerprints` holds a digest of each that is not built in."""

    def __init__(self, game: Any, models: Any, mixtures: Any, folder: Path) -> None:
        self._code, self._known = UserCode(folder), dict[Any, Model]()
        self.references: dict[str, str | None] = {}
        self.fingerprints: dict[str, str] = {}
        with located("game"):
            self.game = self._game(game)
        if not isinstance(mixtures, Mapping):
            raise InputError('mixtures: expected tables such as [mixtures.mine], with `types = ["a", "b"]`.')
        self._mixtures: dict[str, Mixture] = {}
        for name, table in mixtures.items():
            with located(f"[mixtures.{name}]"):
                self._mixtures[name] = self._mixture(name, table)
        for name in self._mixtures:
            self._check_free(name)
            self.references[name] = name
        with located("models"):
            if isinstance(models, str) or not isinstance(models, Sequence) or not models:
                raise InputError('list the models to tell apart, as ["bayes_nash", "no_update"].')
            self.models = tuple(map(self._listed, models))
            names = [model.name for model in self.models]
            if twice := [name for name in names if names.count(name) > 1]:
                raise InputError(f"the name {twice[0]!r} is taken. Give each model a name of its own.")
        if unused := [name for name in self._mixtures if name not in names]:
            raise InputError(
                f"[mixtures.{unused[0]}]: it is not among the `models`. List it there, or remove it."
            )

    def function(self, key: str, given: Any) -> Any:
        """Another of the user's functions, or None, which `references` then knows by its `key`."""
        if not is_reference(given):
            return given
        self._check_free(key)
        self.references[key] = "{}:{}".format(*self._code.split(given))
        return self._code.load(given)

    def _listed(self, given: Any) -> Model | Mixture:
        if isinstance(given, str) and not is_reference(given):
            name = match_name(
                given, [*self._mixtures, *(_as_model(own).name for own in self.game.models)], "model"
            )
            if name in self._mixtures:
                return self._mixtures[name]
        return self._model(given)

    def _mixture(self, name: str, given: Any) -> Mixture:
        table = match_keys(given, ["types", "shares"], "key")
        listed, shares = table.get("types"), table.get("shares")
        if isinstance(listed, str) or not isinstance(listed, Sequence) or len(listed) < 2:
            raise InputError('types: list at least two models, as ["grim", "tit_for_tat"].')
        with located("types"):
            types = [*map(self._model, listed)]
            if len(set(types)) < len(types):
                raise InputError("a model is listed twice. Keep one.")
        with located("shares"):
            if isinstance(shares, Mapping):
                by_name = match_keys(shares, [model.name for model in types], "type")
                shares = [by_name[model.name] for model in types if model.name in by_name]
            return Mixture(name, types, None if shares is None else parse_weights(shares, len(types)))

    def _check_free(self, name: str) -> None:
        if name in self.references:
            raise InputError(f"the name {name!r} is taken. Give each model a name of its own.")

    def _game(self, given: Any) -> Game:
        game = self._find(given, GAMES, "game")
        if not isinstance(game, Game):
            raise InputError(f'{given!r} is not a Game. Name one, as "stop_go" or "my_study.py:game".')
        self._note("game", given, game)
        # A copy forgets the script that an earlier job worked out, perhaps from code since changed.
        return game if game in _BUILT_IN else dataclasses.replace(game)

    def _model(self, given: Any) -> Model:
        offered = {model.name: model for model in map(_as_model, self.game.models)}
        found = self._find(given, offered, "model")
        key = (
            self._code.split(given)
            if is_reference(given)
            else found.name
            if isinstance(given, str)
            else id(given)
        )
        if key in self._known:  # A model may be a type of several mixtures, and also stand alone.
            return self._known[key]
        model = _as_model(found)
        if is_reference(given):  # A job file knows the model by the name that it wrote.
            model = copy.copy(model)
            model.name = self._code.split(given)[1]
        self._check_free(model.name)
        self._known[key] = model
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
