"""The one place where a game's model is called: at one design, with any parameter values."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from infosurf.errors import ModelError, located
from infosurf.study.axes import Floats, describe
from infosurf.study.model import Model
from infosurf.study.probabilities import answer_of, as_rows
from infosurf.study.script import Question
from infosurf.study.skeleton import Skeleton, join, split
from infosurf.study.treatment import Treatment

Values = Mapping[str, Any]
"""An array for each parameter. They broadcast against each other."""


class Caller:
    """`sees_round` says whether the model's answers may differ between rounds, which count from 0 here."""

    def __init__(self, treatment: Treatment, model: Model) -> None:
        self.treatment, self.model = treatment, model
        self.sees_round = "round" in model.choose.names
        self._given = model.offered(treatment.given, treatment.design)
        self._requested = [*model.offered(dict.fromkeys(["stage", "actions"]), ())]

    @property
    def place(self) -> str:
        return f"model {self.model.name} at {describe(self.treatment.design)}"

    def choose_arguments(
        self, round_: int, memory: Any, question: Question, values: Values
    ) -> dict[str, Any]:
        asked = {name: getattr(question, name) for name in self._requested}
        context = {"role": question.role, "situation": question.situation, "round": round_ + 1}
        return {**asked, **context, "memory": memory, **self._given, **values}

    def remember_arguments(self, memory: Any, view: int, values: Values) -> dict[str, Any]:
        role, match = self.treatment.rules.views.things[view]
        return {**self._given, "role": role, "memory": memory, "match": match, **values}

    def chances(
        self, round_: int, memory: Any, question: Question, values: Values, shape: tuple[int, ...]
    ) -> Floats:
        """Checked probabilities, shape (actions, points), for `values` that broadcast to `shape`."""

        def point(at: int) -> str:
            own = {name: np.broadcast_to(array, shape).flat[at] for name, array in values.items()}
            return describe(own) or "its only point"

        try:
            answer = answer_of(
                self.model.choose, self.choose_arguments(round_, memory, question, values), values
            )
            return as_rows(answer, question.actions, shape, point)
        except ModelError:
            context = {} if question.stage == question.role else {"stage": question.stage}
            context |= {"role": question.role, "situation": question.situation, "round": round_ + 1}  # type: ignore[dict-item]
            with located(f"{self.place}, for {context} and the memory {_brief(memory)}"):
                raise

    def after(self, memory: Hashable, view: int) -> Hashable:
        """What a player remembers once it has learnt a view of the rules, if that needs no parameters."""
        try:
            remembered = self.model.remember(self.remember_arguments(memory, view, {}))
            hash(remembered)
        except Exception as error:
            raise self._failure(
                error, memory, view, "It must return a hashable value, such as a tuple."
            ) from error
        return remembered

    def learn(self, skeleton: Skeleton, arrays: Floats, view: int, values: Values) -> tuple[Skeleton, Floats]:
        """`after` for a memory of `arrays`, shape (arrays, *points), which the model may write into."""
        memory, shape = join(skeleton, list(arrays)), arrays.shape[1:]
        try:
            with np.errstate(all="ignore"):
                skeleton, found = split(
                    self.model.remember(self.remember_arguments(memory, view, values)), len(shape)
                )
            learnt = np.empty((len(found), *shape))
            for own, array in zip(learnt, found, strict=True):
                own[...] = array
        except Exception as error:
            remedy = "Parameters, and all that is computed from them, are NumPy arrays of one shape."
            raise self._failure(
                error, memory, view, f"{remedy} Test them with np.where, not `if`."
            ) from error
        return skeleton, learnt

    def _failure(self, error: Exception, memory: Any, view: int, remedy: str) -> ModelError:
        role, match = self.treatment.rules.views.things[view]
        return ModelError(
            f"{self.place}: `remember` raised {error!r} for {role} with memory {_brief(memory)} "
            f"and {match}. {remedy}"
        )


def _brief(memory: Any) -> str:
    with np.printoptions(threshold=3, edgeitems=1, precision=4):
        return " ".join(repr(memory).split())[:400]
