"""An adaptive experiment: choose a design, observe a response, update, and go on."""

import copy
import warnings
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from infosurf.adaptive.belief import Belief
from infosurf.adaptive.estimates import Estimates
from infosurf.adaptive.focus import OnModels, OnParameters
from infosurf.adaptive.hypotheses import Function, Hypotheses, Place, named_models
from infosurf.adaptive.journal import Journal
from infosurf.adaptive.responses import Responses
from infosurf.adaptive.saving import Codec, Record, Trial
from infosurf.adaptive.setup import Options, allowed_designs, costs_of, space_of
from infosurf.adaptive.stopping import Stop
from infosurf.adaptive.strategies import best_design, best_of, scores_of
from infosurf.errors import InputError, located, match_name
from infosurf.files.results import Where
from infosurf.files.writing import apart
from infosurf.study.axes import Floats, describe, parse_number
from infosurf.study.posterior import Posterior

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_OFF_GRID = " To record a design that was really shown, add `off_grid=True`."


class AdaptiveExperiment:
    """Chooses each next design for the most information, or the most for its cost.

    Args:
        model: A NumPy function of named design and parameter arrays. It returns P(response = 1), or a
            dict from each response to its probability. Several, in a list or by name, compete.
        designs: The design axes by name. Or the designs as rows: a list of dicts, a DataFrame or a file.
        parameters: Axes or distributions by name. Under a model's name, those for that model alone.
        responses: The possible responses. Two named ones need their codes, as {"yes": 1, "no": 0}.
        prior: Joint weights over the parameters; by model, if there are several.
        model_priors: A weight for each model.
        learn: "parameters", or "model", which is the default with several.
        about: The parameters to learn, if not all. The others are summed out.
        points: How many values stand for each distribution while designs are chosen.
        cost: A trial's cost: a number, or a function of design axes and `response`.
        strategy: "information_per_cost", "information", "expected_ratio" or "random".
        allowed: A function of design axes that says which designs may be used.
        repeats: Whether a design may be used twice.
        stop: Any of `trials`, `budget`, `entropy`, `entropy_share`, `sd`, `width` and `model_probability`.
        seed: For the strategy "random".
        journal: A file that keeps the trials, and from which an experiment goes on.

    >>> def model(stimulus, threshold):
    ...     return 1 / (1 + np.exp(threshold - stimulus))
    >>> experiment = AdaptiveExperiment(model, {"stimulus": [-2, 0, 2]}, {"threshold": [-1, 1]})
    >>> design = experiment.next_design()
    >>> design
    {'stimulus': 0.0}
    >>> experiment.observe(design, 1)
    >>> round(experiment.posterior_mean()["threshold"], 3)
    -0.462
    """

    def __init__(
        self,
        model: Function | Sequence[Function] | Mapping[str, Function],
        designs: Any,
        parameters: Mapping[str, Any] | None = None,
        *,
        responses: Sequence[Hashable] | Mapping[Hashable, int] = (0, 1),
        prior: Any = None,
        model_priors: Any = None,
        learn: str | None = None,
        about: Sequence[str] | str | None = None,
        points: int | None = None,
        cost: Function | float | None = None,
        strategy: str | None = None,
        allowed: Function | None = None,
        repeats: bool = True,
        stop: Mapping[str, Any] | None = None,
        seed: int = 0,
        journal: Where | None = None,
    ) -> None:
        models, possible = named_models(model), Responses.parse(responses)
        with located("designs"):
            self.designs = space = space_of(designs, [name for own in models.values() for name in own.names])
        if points is not None and (not isinstance(points, Integral) or points < 5):
            raise InputError(f"points: {points!r} will not do. Use a whole number from 5.")
        self.allowed = allowed_designs(space, allowed)
        if not self.allowed.any():
            raise InputError("allowed: it rules out every design.")
        self._cost, self.costs = cost, costs_of(space, space.points(), cost, possible.labels, self.allowed)
        self.hypotheses = own = Hypotheses(
            models, space, parameters or {}, self.allowed, possible, prior, model_priors, points
        )
        with located("about"):
            names = [about] if isinstance(about, str) else about or []
            self.about = list(dict.fromkeys(match_name(name, own.shared(), "parameter") for name in names))
        with located("stop"):
            self.stop = Stop.of(stop, own.shared(), self.about or own.shared(), len(models))
        learn = learn or ("model" if len(models) > 1 and not self.about else "parameters")
        strategy = strategy or ("information" if cost is None else "information_per_cost")
        self.options = Options.parse({"learn": learn, "strategy": strategy, "repeats": repeats, "seed": seed})
        self._focus = OnParameters(own, self.about) if self.about else None
        self._responses = {response: at for at, response in enumerate(own.responses)}
        self._dearest = self.costs.max(axis=0)
        self.warns = True
        """Of probabilities that have rounded to 1, and of posteriors on the edge of their grid."""
        self._codec = Codec(space, own)
        self._begin(None, journal)

    def fresh(
        self, *, state: str | None = None, journal: Where | None = None, **options: Any
    ) -> "AdaptiveExperiment":
        """Another participant's experiment, which shares this one's tables and so costs almost nothing.

        It begins from a saved `state`, or else keeps its trials in a `journal` file, and goes on from
        those already there. `options` may change `strategy`, `repeats`, `learn` and `seed`.
        """
        other = copy.copy(self)
        if options:
            other.options = Options.parse(self.options.model_dump() | options)
        other._begin(state, journal)
        return other

    def information(self) -> Floats:
        """The expected gain of each design, in nats. The last axis varies fastest."""
        self._catch_up()
        return self.belief.forecast()[1]

    def scores(self) -> Floats:
        """What the strategy maximises, for each design."""
        self._catch_up()
        if self.options.strategy == "random":
            return np.random.default_rng([self.options.seed, len(self.trials)]).random(len(self._open))
        return scores_of(self.belief, self.options.strategy, self.costs)

    def next_design(self, allowed: Function | None = None) -> dict[str, Any]:
        """The best design that is still open. `allowed` narrows the choice for this trial alone."""
        if reason := self.finished:
            raise InputError(f"the experiment is finished ({reason}). Check `finished` before each trial.")
        is_open = self._open if allowed is None else self._open & allowed_designs(self.designs, allowed)
        if allowed and not is_open.any():
            raise InputError("allowed: it rules out every design that is still open.")
        if self.options.strategy == "random":
            best = best_of(self.scores(), is_open)
        else:
            best = best_design(self.belief, self.options.strategy, self.costs, is_open)
        return self._codec.design(best)

    def observe(
        self, design: Mapping[str, Any], response: Hashable, cost: float | None = None, off_grid: bool = False
    ) -> None:
        """Learn from a trial, at what it really cost if that differs. If it is refused, nothing changes.

        With `off_grid`, the design may be any that was really shown.
        """
        self._catch_up()
        space, own = self.designs, self.hypotheses
        place = space.point(design) if off_grid else space.place(design, _OFF_GRID)
        answer = self._responses.get(response) if type(response).__hash__ is not None else None
        if answer is None:
            raise InputError(f"unknown response {response!r}. Give one of {list(self._responses)}.")
        if cost is not None and not (cost := parse_number(cost)) > 0:
            raise InputError(f"a cost of {cost:g} is not allowed. Give one above 0.")
        update = self._update(place, answer)
        if cost is None and isinstance(place, int):
            cost = self.costs.item(answer, place)
        elif cost is None:
            cost = costs_of(space, np.array([place]), self._cost, own.responses, True).item(answer)
        if not cost > 0:
            raise InputError("this design is not allowed, and has no cost. Give what the trial cost.")
        if self.warns and (place, answer) in own.rounded_to_zero:
            self._warn_of_rounding(place, answer)
        trial, records = Trial(place, answer, cost), []
        if self._journal:
            self._journal.append(self._codec.record(len(self.trials) + 1, trial))
            records = self._journal.news()
        if len(records) > 1:  # Another process has written too.
            return self._take_in(records)
        self.belief.adopt(update)
        self._count(trial)
        return None

    @property
    def finished(self) -> str | None:
        """None while trials remain. Else the key of `stop` that was reached, "edge" or "designs"."""
        self._catch_up()
        stop = self.stop
        if stop.trials and len(self.trials) >= stop.trials:
            return "trials"
        if self._enough >= 0 and self.belief.entropy() <= self._enough:
            return "entropy"
        if stop.model_probability and self.belief.model_weights().max() >= stop.model_probability:
            return "model_probability"
        if stop.wants_precision:
            leader = list(self.hypotheses.models)[self.belief.model_weights().argmax()]
            return stop.precise_by(self.estimates(leader)) or self._closed
        return self._closed

    def entropy(self) -> float:
        """Of what is being learnt, in nats."""
        self._catch_up()
        return self.belief.entropy()

    def model_probabilities(self) -> dict[str, float]:
        """Each model's posterior probability."""
        self._catch_up()
        return dict(zip(self.hypotheses.models, self.belief.model_weights().tolist(), strict=True))

    def posterior_summary(self, model: str | None = None) -> dict[str, dict[str, float]]:
        """Each parameter's mean, sd, own mode, and the low and high ends of its central 95%."""
        estimates = self._checked(model)
        return {name: estimates.summary(name) for name in estimates.names}

    def posterior_mean(self, model: str | None = None) -> dict[str, float]:
        """Each parameter's. With several models, name one."""
        estimates = self._checked(model)
        return {name: estimates.summary(name)["mean"] for name in estimates.names}

    def posterior_sd(self, model: str | None = None) -> dict[str, float]:
        """Each parameter's standard deviation."""
        estimates = self._checked(model)
        return {name: estimates.summary(name)["sd"] for name in estimates.names}

    def posterior_mode(self, model: str | None = None) -> dict[str, float]:
        """The most probable point of the joint posterior."""
        return self._checked(model).mode()

    def posterior(self, model: str | None = None) -> "xr.DataArray":
        """The joint posterior of one model's parameters, given that model."""
        import xarray as xr

        posterior = self.estimates(model).posterior
        return xr.DataArray(posterior.weights, dict(posterior.grid.axes), list(posterior.grid.axes))

    def cautions(self, model: str | None = None) -> list[str]:
        """Sentences on posteriors that sit on the edge of their grid, or are narrower than its steps."""
        estimates = self.estimates(model)
        return [*filter(None, map(estimates.caution, estimates.names))]

    def estimates(self, model: str | None = None) -> Estimates:
        self._catch_up()
        names = list(self.hypotheses.models)
        if model is None and len(names) > 1:
            raise InputError(f"say which model's parameters you want: {', '.join(names)}.")
        name = match_name(model or names[0], names, "model")
        if name not in self._estimates:
            weights = self.belief.given_model(names.index(name))
            self._estimates[name] = Estimates(self.hypotheses, name, weights, self.trials)
        return self._estimates[name]

    def history(self) -> "pd.DataFrame":
        """One row a trial: its design, response and cost, and the posterior just after it.

        An axis that shares its name with another column, such as `cost`, is called `design_cost`.
        """
        import pandas as pd

        self._catch_up()
        replay, rows = self.fresh(), []
        for number, trial in enumerate(self.trials, 1):
            replay._replay([trial])
            row: dict[str, Any] = {"response": self.hypotheses.responses[trial.response]}
            row |= {"cost": trial.cost, "spent": replay.spent, "entropy": replay.entropy()}
            if len(self.hypotheses.models) > 1:
                row |= {f"p_{name}": value for name, value in replay.model_probabilities().items()}
            else:
                summaries = {name: replay.estimates().summary(name) for name in replay.estimates().names}
                row |= {f"{name}_{k}": own[k] for name, own in summaries.items() for k in ("mean", "sd")}
            design = self._codec.design(trial.design)
            columns = zip(apart(design, ["trial", *row]), design.values(), strict=True)
            rows.append({"trial": number, **dict(columns), **row})
        return pd.DataFrame(rows)

    def state(self) -> str:
        """The trials so far as JSON text, for `fresh(state=...)`."""
        self._catch_up()
        return self._codec.dumps(self.trials)

    def _begin(self, state: str | None, journal: Where | None) -> None:
        if state and journal:
            raise InputError("give a state or a journal, not both.")
        if self.options.learn == "model" and len(self.hypotheses.models) < 2:
            raise InputError('learn = "model" needs several models.')
        if self.options.learn == "model" and self.about:
            raise InputError('about: it is for learn = "parameters". Remove one of the two.')
        focus = OnModels(self.hypotheses) if self.options.learn == "model" else self._focus
        self.belief, self._estimates = Belief(self.hypotheses, focus), dict[str, Estimates]()
        self.trials: list[Trial] = []
        self.spent, self._open = 0.0, self.allowed.copy()
        self._closed: str | None = None
        share = self.stop.entropy_share
        self._enough = max(
            -1 if self.stop.entropy is None else self.stop.entropy,
            share * self.belief.entropy() if share else -1,
        )
        self._close_unaffordable()
        self._journal = Journal(Path(journal)) if journal else None
        with located(journal or "state"):
            saved = self._journal.news() if self._journal else state
            if saved:
                self._replay(self._codec.loads(saved))
            elif self._journal:
                self._journal.append(self._codec.header)

    def _catch_up(self) -> None:
        """Take in what this or another process has added to the journal."""
        if self._journal and (records := self._journal.news()):
            self._take_in(records)

    def _take_in(self, records: Sequence[Record]) -> None:
        with located(self._journal and self._journal.path):
            self._replay(self._codec.trials(records, len(self.trials)))

    def _replay(self, trials: Sequence[Trial]) -> None:
        for (design, response), times in Counter(trial[:2] for trial in trials).items():
            self.belief.adopt(self._update(design, response, times))
        for trial in trials:
            self._count(trial)

    def _update(self, design: Place, response: int, times: int = 1) -> Posterior:
        own = self.hypotheses
        if isinstance(design, int) and design in own.unanswered:
            raise InputError(f"this design is not allowed, and {own.unanswered[design]}")
        update = self.belief.after(own.likelihood(design, response), times)
        if update is None:
            raise InputError(
                f"response {own.responses[response]!r} at {describe(self._codec.design(design))} "
                "is impossible under every remaining hypothesis. Give the model a lapse rate."
            )
        return update

    def _warn_of_rounding(self, design: Place, response: int) -> None:
        """A probability that has rounded to 1 cannot be told from one that is 1."""
        own = self.hypotheses
        ruled_out = (own.likelihood(design, response) == 0) & (self.belief.weights > 0)
        if count := np.count_nonzero(ruled_out):
            warnings.warn(
                f"response {own.responses[response]!r} at {describe(self._codec.design(design))} rules out "
                f"{count:,} hypotheses for good, such as {own.describe(int(ruled_out.argmax()))}, because "
                "the model's probability of any other response is exactly 1 there. If that is rounding, "
                "return a dict with each response's own probability, or give the model a lapse rate.",
                RuntimeWarning,
                stacklevel=3,
            )

    def _checked(self, model: str | None) -> Estimates:
        estimates = self.estimates(model)
        for edge in filter(None, map(estimates.edge, (self.about or estimates.names) if self.warns else ())):
            warnings.warn(edge, RuntimeWarning, stacklevel=3)
        return estimates

    def _count(self, trial: Trial) -> None:
        self.trials.append(trial)
        self.spent += trial.cost
        self._estimates.clear()
        if not self.options.repeats:
            space, at = self.designs, trial.design
            self._open[at if isinstance(at, int) else space.nearest(space.shares(np.array([at])))] = False
            self._closed = None if self._open.any() else self._closed or "designs"
        self._close_unaffordable()

    def _close_unaffordable(self) -> None:
        """Offer no design whose dearest response would overrun the budget."""
        if self.stop.budget and not self._closed:
            self._open &= self._dearest <= self.stop.budget * (1 + 1e-12) - self.spent
            self._closed = None if self._open.any() else "budget"
