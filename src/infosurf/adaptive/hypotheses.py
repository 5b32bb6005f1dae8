"""Every hypothesis's probability of every response at every design. All participants can share it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from infosurf.errors import InputError, ModelError, located
from infosurf.job.priors import resolve_model_priors
from infosurf.job.settings.base import match_keys
from infosurf.study.axes import Floats, Grid, describe, parse_axis, parse_weights
from infosurf.study.criteria import p_log_p
from infosurf.study.functions import NamedCall
from infosurf.study.prior import Prior
from infosurf.study.probabilities import as_rows

MAX_ENTRIES = 500_000_000
_AT_ONCE = 250_000
Function = Callable[..., Any]


class Hypotheses:
    """The parameter points of all models, one model after another.

    `table` has shape (lines, designs, hypotheses). Its lines are the responses' probabilities, without
    the first where there are only two, and last Σ p log p over the responses. So one product of the
    table with the posterior gives all that a trial needs.
    """

    def __init__(
        self,
        model: Function | Sequence[Function] | Mapping[str, Function],
        designs: Grid,
        parameters: Mapping[str, Any],
        responses: tuple[Hashable, ...],
        prior: Any,
        model_priors: Any,
    ) -> None:
        self.designs, self.responses = designs, responses
        self.models = _named(model)
        if not isinstance(parameters, Mapping):
            raise InputError('parameters: give axes by name, as {"slope": [1, 2]}.')
        if clash := designs.axes.keys() & parameters.keys():
            raise InputError(f"{min(clash)!r} is both a design axis and a parameter. Rename one.")
        known = dict.fromkeys(
            name for call in self.models.values() for name in call.names if name not in designs.axes
        )
        with located("parameters"):
            parameters = match_keys(parameters, [*known, *self.models], "parameter or model")
        joint = (
            {next(iter(self.models)): prior}
            if len(self.models) == 1
            else match_keys(prior or {}, self.models, "model")
        )
        self.priors = {name: self._prior(name, parameters, joint.get(name)) for name in self.models}
        with located("model_priors"):
            several = len(self.models) > 1
            shares = resolve_model_priors(model_priors, list(self.models)) if several else np.ones(1)
        self.weights = np.concatenate(
            [s * p.weights.ravel() for s, p in zip(shares, self.priors.values(), strict=True)]
        )
        self.starts = np.cumsum([0, *(len(prior.grid) for prior in self.priors.values())])
        self.implied = int(len(self.responses) == 2)
        shape = (len(self.responses) - self.implied + 1, len(designs), len(self.weights))
        if np.prod(shape, dtype=float) > MAX_ENTRIES:
            raise InputError(
                f"{shape[1]:,} designs × {shape[2]:,} parameter points need over 4 GB. Use coarser axes."
            )
        self.table = np.empty(shape)
        step = max(1, _AT_ONCE // len(self.weights))
        points = designs.points()
        for name, start, stop in zip(self.models, self.starts, self.starts[1:], strict=False):
            for at in range(0, len(designs), step):
                rows = self.evaluate(name, points[at : at + step], self.priors[name].grid)
                self.table[:-1, at : at + step, start:stop] = rows[self.implied :]
                self.table[-1, at : at + step, start:stop] = p_log_p(rows).sum(axis=0)

    def likelihood(self, design: int, response: int) -> Floats:
        """Each hypothesis's probability of one response."""
        line = response - self.implied
        return self.table[line, design] if line >= 0 else 1.0 - self.table[0, design]

    @cached_property
    def p_log_p(self) -> Floats:
        """The table's last line for each response apart: shape (responses, designs, hypotheses)."""
        lines = np.empty((len(self.responses), *self.table.shape[1:]))
        for response, design in np.ndindex(lines.shape[:2]):
            lines[response, design] = p_log_p(self.likelihood(design, response))
        return lines

    def evaluate(self, name: str, designs: Floats, grid: Grid) -> Floats:
        """One model's probabilities, of shape (responses, designs, points of `grid`)."""
        shape, names = (len(designs), *grid.shape), list(self.designs.axes)
        columns = designs.T.reshape(len(names), -1, *[1] * len(grid.shape))

        def at(point: int) -> str:
            design, own = divmod(point, len(grid))
            return describe(dict(zip(names, designs[design], strict=True)) | grid[own])

        with located(f"model {name}"):
            try:
                with np.errstate(all="ignore"):
                    answer = self.models[name](dict(zip(names, columns, strict=True)) | grid.mesh())
            except Exception as error:
                raise ModelError(
                    f"it raised {error!r} on arrays that begin at {at(0)}. Write it for NumPy arrays."
                ) from error
            if self.implied and not isinstance(answer, Mapping):
                answer = {self.responses[1]: answer}
            return as_rows(answer, self.responses, shape, at).reshape(-1, len(designs), len(grid))

    def _prior(self, name: str, parameters: Mapping[str, Any], joint: Any) -> Prior:
        call = self.models[name]
        with located(f"model {name}"):
            wanted = [argument for argument in call.names if argument not in self.designs.axes]
            own = parameters.get(name, {}) if name not in wanted else {}
            given = {k: v for k, v in parameters.items() if k in wanted} | match_keys(
                own, wanted, "parameter"
            )
            call.check([*self.designs.axes, *given])
            axes = {}
            for parameter, axis in given.items():
                with located(parameter):
                    axes[parameter] = parse_axis(axis)
            prior = Prior.independent(axes)
            if joint is None:
                return prior
            with located("prior"):
                if np.shape(joint) != prior.grid.shape:
                    raise InputError(
                        f"its shape is {np.shape(joint)}. Give one of {prior.grid.shape}, "
                        f"along {', '.join(axes)}."
                    )
                return Prior(
                    prior.grid, parse_weights(np.ravel(joint), len(prior.grid)).reshape(prior.grid.shape)
                )


def _named(model: Any) -> dict[str, NamedCall]:
    if isinstance(model, Mapping):
        named = list(model.items())
    else:
        named = [
            (getattr(f, "__name__", "model"), f) for f in (model if isinstance(model, Sequence) else [model])
        ]
    if not named or len(dict(named)) < len(named):
        raise InputError("give one model, or several with different names, such as a dict of functions.")
    return {str(name): NamedCall(function) for name, function in named}
