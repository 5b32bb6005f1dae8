"""Every hypothesis's probability of every response at every design. All participants can share it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from infosurf.adaptive.cells import cut, joined
from infosurf.adaptive.responses import Responses
from infosurf.adaptive.sketch import Sketch
from infosurf.errors import InputError, ModelError, located, match_keys
from infosurf.job.priors import Needs, prior_of, resolve_model_priors
from infosurf.study.axes import Floats, Grid, Ints, Quantity, describe
from infosurf.study.criteria import p_log_p
from infosurf.study.functions import NamedCall
from infosurf.study.posterior import Posterior, log_of
from infosurf.study.prior import Prior
from infosurf.study.probabilities import answer_of, as_rows
from infosurf.study.space import Space

MAX_ENTRIES = 500_000_000
_AT_ONCE = 250_000
_NEARLY_SURE = 1 - 1e-4
"""Above this, 1 minus a probability has fewer than 12 digits."""
Function = Callable[..., Any]
Place = int | tuple[float, ...]
"""A design's place, or off the grid its point."""


class Hypotheses:
    """The parameter points of all models, one model after another.

    `table` has shape (lines, designs, hypotheses). Its lines are the responses' probabilities, without
    the first where there are only two, and last Σ p log p over the responses. So one product of the
    table with the posterior gives all that a trial needs.

    A model need not answer where its prior is 0, nor at a design that is not `allowed`; `unanswered` holds
    its error there.
    `rounded_to_zero` holds the (design, response) at which 1 minus a model's probabilities is 0 somewhere.
    """

    def __init__(
        self,
        models: Mapping[str, NamedCall],
        designs: Space,
        parameters: Mapping[str, Any],
        allowed: np.ndarray,
        responses: Responses,
        prior: Any,
        model_priors: Any,
        points: int | None,
    ) -> None:
        self.designs, self.responses, self._responses = designs, responses.labels, responses
        self.models = models
        if not isinstance(parameters, Mapping):
            raise InputError('parameters: give axes by name, as {"slope": [1, 2]}.')
        if clash := designs.axes.keys() & parameters.keys():
            raise InputError(f"{min(clash)!r} is both a design axis and a parameter. Rename one.")
        several = len(self.models) > 1
        given = _priors(self.models, designs, parameters, prior)
        with located("parameters"):
            self.cut = {name: cut(own, points) for name, own in given.items()}
            """Each model's listed prior, and the cells of its continuous ones."""
            self.priors = {name: joined(*own) for name, own in self.cut.items()}
        with located("model_priors"):
            if not several and model_priors is not None and np.size(model_priors) != 1:
                raise InputError("there is only one model. Remove them, or give the other models.")
            shares = resolve_model_priors(model_priors, list(self.models)) if several else np.ones(1)
        self.weights = np.concatenate(
            [s * p.weights.ravel() for s, p in zip(shares, self.priors.values(), strict=True)]
        )
        self.before_trials = Posterior(log_of(self.weights), self.weights)
        self.starts = np.cumsum([0, *(len(prior.grid) for prior in self.priors.values())])
        self.implied = int(len(self.responses) == 2)
        shape = (len(self.responses) - self.implied + 1, len(designs), len(self.weights))
        if np.prod(shape, dtype=float) > MAX_ENTRIES:
            raise InputError(
                f"{shape[1]:,} designs × {shape[2]:,} parameter points need over 4 GB. Use coarser axes."
            )
        self.table = np.zeros(shape)
        self.unanswered: dict[int, str] = {}
        self.rounded_to_zero: set[tuple[int, int]] = set()
        self._first_response: dict[int, Floats] = {}
        step, self._points = max(1, _AT_ONCE // len(self.weights)), designs.points()
        for wanted in (True, False):
            places = np.flatnonzero(allowed == wanted)
            for start in range(0, len(places), step):
                self._fill(places[start : start + step], wanted)
        self.sketch = Sketch.of(self.table.reshape(-1, len(self.weights)))

    def _fill(self, places: Ints, needed: bool) -> None:
        """Enter some designs in the table."""
        try:
            answers = [self._answer(name, self._points[places], p) for name, p in self.priors.items()]
        except ModelError as error:
            if needed:
                raise
            self.unanswered |= dict.fromkeys(places.tolist(), str(error))
            return
        for own, left_out in answers:
            for response in left_out:
                self.rounded_to_zero.update(
                    (int(at), response) for at in places[own[response].min(axis=1) == 0]
                )
        rows = np.concatenate([own for own, _ in answers], axis=-1) if len(answers) > 1 else answers[0][0]
        self.table[:-1, places] = rows[self.implied :]
        self.table[-1, places] = p_log_p(rows).sum(axis=0)
        for at in np.flatnonzero(rows[1].max(axis=1) > _NEARLY_SURE) if self.implied else ():
            if not np.array_equal(rows[0, at], 1 - rows[1, at]):
                self._first_response[int(places[at])] = rows[0, at].copy()

    def likelihood(self, design: Place, response: int) -> Floats:
        """Each hypothesis's probability of one response."""
        if isinstance(design, tuple):
            answers = (self.evaluate(name, np.array([design]), own) for name, own in self.priors.items())
            return np.concatenate([own[response, 0] for own in answers])
        if response >= self.implied:
            return self.table[response - self.implied, design]
        kept = self._first_response.get(design)
        return 1.0 - self.table[0, design] if kept is None else kept

    def describe(self, hypothesis: int) -> str:
        m = int(np.searchsorted(self.starts, hypothesis, side="right")) - 1
        name, prior = list(self.priors.items())[m]
        return f"{name}({describe(prior.grid[hypothesis - self.starts[m]])})"

    @cached_property
    def p_log_p(self) -> Floats:
        """The table's last line for each response apart: shape (responses, designs, hypotheses)."""
        lines = np.empty((len(self.responses), *self.table.shape[1:]))
        for response, design in np.ndindex(lines.shape[:2]):
            lines[response, design] = p_log_p(self.likelihood(design, response))
        return lines

    def shared(self) -> list[str]:
        """The parameters that every model has."""
        first, *others = (own.grid.axes for own in self.priors.values())
        return [name for name in first if all(name in own for own in others)]

    def evaluate(self, name: str, designs: Floats, prior: Prior) -> Floats:
        """One model's probabilities, of shape (responses, designs, points of the prior's grid)."""
        return self._answer(name, designs, prior)[0]

    def _answer(self, name: str, designs: Floats, prior: Prior) -> tuple[Floats, list[int]]:
        """`evaluate`, and the place of the response that the model left out, if any."""
        grid, space = prior.grid, self.designs
        shape, has_weight = (len(designs), *grid.shape), prior.weights > 0
        columns = {key: own.reshape(-1, *[1] * len(grid.shape)) for key, own in space.arrays(designs).items()}

        def at(point: int) -> str:
            design, own = divmod(point, len(grid))
            return describe(space.shown(space.design(designs[design])) | grid[own])

        with located(f"model {name}"):
            answer = self._responses.by_label(answer_of(self.models[name], columns | grid.mesh(), grid.axes))
            if isinstance(answer, Mapping) and answer and not has_weight.all():
                even = 1 / (len(answer) + (len(answer) == len(self.responses) - 1))
                with suppress(TypeError, ValueError):  # What does not fit is named below.
                    answer = {label: np.where(has_weight, own, even) for label, own in answer.items()}
            rows = as_rows(answer, self.responses, shape, at).reshape(-1, len(designs), len(grid))
        return rows, [place for place, response in enumerate(self.responses) if response not in answer]


def _priors(
    models: Mapping[str, NamedCall], designs: Grid, parameters: Mapping[str, Any], joint: Any
) -> dict[str, Prior]:
    """As a job's, but with each model's axes in the order in which they are listed. `joint` has weights."""
    taken = {
        model: [name for name in call.names if name not in designs.axes] for model, call in models.items()
    }
    with located("parameters"):
        known = dict.fromkeys([*(name for own in taken.values() for name in own), *models])
        table = match_keys(parameters, known, "parameter or model")
    by_model = len(models) > 1 or (isinstance(joint, Mapping) and joint.keys() == models.keys())
    with located("prior"):
        weights = (
            match_keys(joint, models, "model")
            if by_model and joint is not None
            else dict.fromkeys(models, joint)
        )
    priors = {}
    for model, call in models.items():
        with located(f"model {model}"):
            own = match_keys({} if model in taken[model] else table.get(model, {}), taken[model], "parameter")
            listed = dict.fromkeys([*(name for name in table if name in taken[model]), *own], Quantity())
            call.check([*designs.axes, *listed])
        priors[model] = prior_of(model, Needs(listed, ()), table, own, weights.get(model))
    return priors


def named_models(model: Function | Sequence[Function] | Mapping[str, Function]) -> dict[str, NamedCall]:
    if isinstance(model, Mapping):
        named = list(model.items())
    else:
        named = [
            (getattr(f, "__name__", "model"), f) for f in (model if isinstance(model, Sequence) else [model])
        ]
    if not named or len(dict(named)) < len(named):
        raise InputError("give one model, or several with different names, such as a dict of functions.")
    return {str(name): NamedCall(function) for name, function in named}
