"""An adaptive experiment: choose a design, observe a response, update, and go on."""

import copy
import warnings
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from infosurf.adaptive.belief import Belief
from infosurf.adaptive.hypotheses import Function, Hypotheses
from infosurf.adaptive.journal import Journal
from infosurf.adaptive.responses import Responses
from infosurf.adaptive.saving import Codec, Trial
from infosurf.adaptive.setup import Options, Stop, allowed_designs, costs_of
from infosurf.errors import InputError, located, match_name
from infosurf.files.results import Where
from infosurf.files.writing import apart
from infosurf.study.axes import Floats, describe, parse_number
from infosurf.study.posterior import Posterior, summary
from infosurf.study.prior import Prior
from infosurf.study.space import Space

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class AdaptiveExperiment:
    """Chooses each next design for the most information, or the most for its cost.

    Args:
        model: A NumPy function of named design and parameter arrays. It returns P(response = 1), or a
            dict from each response to its probability. Several, in a list or by name, compete.
        designs: The design axes by name.
        parameters: Axes by name. Under a model's name, axes for that model alone.
        responses: The possible responses. Two named ones need their codes, as {"yes": 1, "no": 0}.
        prior: Joint weights over the parameters; by model, if there are several.
        model_priors: A weight for each model.
        learn: "parameters", or "model", which is the default with several.
        cost: A trial's cost: a number, or a function of design axes and `response`.
        strategy: "information_per_cost", "information", "expected_ratio" or "random".
        allowed: A function of design axes that says which designs may be used.
        repeats: Whether a design may be used twice.
        stop: Any of `trials`, `budget`, `entropy` and `entropy_share`.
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
        designs: Mapping[str, Any],
        parameters: Mapping[str, Any] | None = None,
        *,
        responses: Sequence[Hashable] | Mapping[Hashable, int] = (0, 1),
        prior: Any = None,
        model_priors: Any = None,
        learn: str | None = None,
        cost: Function | float | None = None,
        strategy: str | None = None,
        allowed: Function | None = None,
        repeats: bool = True,
        stop: Mapping[str, float] | None = None,
        seed: int = 0,
        journal: Where | None = None,
    ) -> None:
        with located("designs"):
            self.designs = Space.parse(designs)
            self.designs.check_listed("an adaptive experiment")
        with located("stop"):
            self.stop = Stop.parse(stop)
        possible = Responses.parse(responses)
        self._allowed = allowed_designs(self.designs, allowed)
        if not self._allowed.any():
            raise InputError("allowed: it rules out every design.")
        self.costs = costs_of(self.designs, cost, possible.labels, self._allowed)
        self.hypotheses = Hypotheses(
            model, self.designs, parameters or {}, self._allowed, possible, prior, model_priors
        )
        several = len(self.hypotheses.models) > 1
        learn = learn or ("model" if several else "parameters")
        strategy = strategy or ("information" if cost is None else "information_per_cost")
        self.options = Options.parse({"learn": learn, "strategy": strategy, "repeats": repeats, "seed": seed})
        self._responses = {response: at for at, response in enumerate(self.hypotheses.responses)}
        self._dearest = self.costs.max(axis=0)
        self.warns_of_rounding = True
        self._codec = Codec(self.designs, self.hypotheses)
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
        strategy = self.options.strategy
        if strategy == "random":
            return np.random.default_rng([self.options.seed, len(self.trials)]).random(len(self._open))
        chances, gains = self.belief.forecast(by_response=strategy == "expected_ratio")
        if strategy == "expected_ratio":
            return (gains / self.costs).sum(axis=0)
        return gains if strategy == "information" else gains / (chances * self.costs).sum(axis=0)

    def next_design(self, allowed: Function | None = None) -> dict[str, float]:
        """The best design that is still open. `allowed` narrows the choice for this trial alone."""
        if reason := self.finished:
            raise InputError(f"the experiment is finished ({reason}). Check `finished` before each trial.")
        open_ = self._open if allowed is None else self._open & allowed_designs(self.designs, allowed)
        scores = self.scores()
        best = scores.argmax()
        if not open_[best]:
            best = np.where(open_, scores, -1).argmax()
        if not open_[best]:
            raise InputError("allowed: it rules out every design that is still open.")
        return self.designs[int(best)]

    def observe(self, design: Mapping[str, Any], response: Hashable, cost: float | None = None) -> None:
        """Learn from a trial, at what it really cost if that differs. If it is refused, nothing changes."""
        self._catch_up()
        place = self.designs.place(design)
        answer = self._responses.get(response) if type(response).__hash__ is not None else None
        if answer is None:
            raise InputError(f"unknown response {response!r}. Give one of {list(self._responses)}.")
        paid = float(self.costs[answer, place]) if cost is None else parse_number(cost)
        if not paid > 0:
            raise InputError(f"a cost of {paid:g} is not allowed. Give one above 0.")
        trial = Trial(place, answer, paid)
        update = self._update(trial)
        if self.warns_of_rounding and (place, answer) in self.hypotheses.rounded_to_zero:
            self._warn_of_rounding(trial)
        if self._journal:
            self._journal.append(self._codec.record(len(self.trials) + 1, trial))
            self._catch_up()
        else:
            self.belief.adopt(update)
            self._count(trial)

    @property
    def finished(self) -> str | None:
        """None while trials remain; else "trials", "entropy", "budget" or "designs" (none is left)."""
        self._catch_up()
        if self.stop.trials and len(self.trials) >= self.stop.trials:
            return "trials"
        if self._enough >= 0 and self.belief.entropy() <= self._enough:
            return "entropy"
        return self._closed

    def entropy(self) -> float:
        """Of what is being learnt, in nats."""
        self._catch_up()
        return self.belief.entropy()

    def model_probabilities(self) -> dict[str, float]:
        self._catch_up()
        return dict(zip(self.hypotheses.models, self.belief.model_weights().tolist(), strict=True))

    def posterior_summary(self, model: str | None = None) -> dict[str, dict[str, float]]:
        """Each parameter's mean, sd, mode, and the low and high ends of its central 95%."""
        posterior = self._posterior(model)
        return {name: summary(posterior, name) for name in posterior.grid.axes}

    def posterior_mean(self, model: str | None = None) -> dict[str, float]:
        return {name: own["mean"] for name, own in self.posterior_summary(model).items()}

    def posterior_sd(self, model: str | None = None) -> dict[str, float]:
        return {name: own["sd"] for name, own in self.posterior_summary(model).items()}

    def posterior(self, model: str | None = None) -> "xr.DataArray":
        """The joint posterior of one model's parameters, given that model."""
        import xarray as xr

        posterior = self._posterior(model)
        return xr.DataArray(
            posterior.weights, coords=dict(posterior.grid.axes), dims=list(posterior.grid.axes)
        )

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
                row |= {
                    f"{name}_{k}": own[k]
                    for name, own in replay.posterior_summary().items()
                    for k in ("mean", "sd")
                }
            design = self.designs[trial.design]
            rows.append(
                {
                    "trial": number,
                    **dict(zip(apart(design, ["trial", *row]), design.values(), strict=True)),
                    **row,
                }
            )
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
        self.belief = Belief(self.hypotheses, self.options.learn == "model")
        self.trials: list[Trial] = []
        self.spent, self._open = 0.0, self._allowed.copy()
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
            with located(self._journal.path):
                self._replay(self._codec.trials(records, len(self.trials)))

    def _replay(self, trials: Sequence[Trial]) -> None:
        for (design, response), times in Counter(trial[:2] for trial in trials).items():
            self.belief.adopt(self._update(Trial(design, response, 1), times))
        for trial in trials:
            self._count(trial)

    def _update(self, trial: Trial, times: int = 1) -> Posterior:
        if trial.design in self.hypotheses.unanswered:
            raise InputError(f"this design is not allowed, and {self.hypotheses.unanswered[trial.design]}")
        update = self.belief.after(trial.design, trial.response, times)
        if update is None:
            raise InputError(
                f"response {self.hypotheses.responses[trial.response]!r} at "
                f"{describe(self.designs[trial.design])} "
                "is impossible under every remaining hypothesis. Give the model a lapse rate."
            )
        return update

    def _warn_of_rounding(self, trial: Trial) -> None:
        """A probability that has rounded to 1 cannot be told from one that is 1."""
        ruled_out = (self.hypotheses.likelihood(trial.design, trial.response) == 0) & (
            self.belief.weights > 0
        )
        if count := np.count_nonzero(ruled_out):
            response = self.hypotheses.responses[trial.response]
            example = self.hypotheses.describe(int(ruled_out.argmax()))
            warnings.warn(
                f"response {response!r} at {describe(self.designs[trial.design])} rules out {count:,} "
                f"hypotheses for good, such as {example}, because the model's probability of any other "
                "response is exactly 1 there. If that is rounding, return a dict with each response's own "
                "probability, or give the model a lapse rate.",
                RuntimeWarning,
                stacklevel=3,
            )

    def _count(self, trial: Trial) -> None:
        self.trials.append(trial)
        self.spent += trial.cost
        if not self.options.repeats:
            self._open[trial.design] = False
            self._closed = None if self._open.any() else self._closed or "designs"
        self._close_unaffordable()

    def _close_unaffordable(self) -> None:
        """Offer no design whose dearest response would overrun the budget."""
        if self.stop.budget and not self._closed:
            self._open &= self._dearest <= self.stop.budget * (1 + 1e-12) - self.spent
            self._closed = None if self._open.any() else "budget"

    def _posterior(self, model: str | None) -> Prior:
        self._catch_up()
        names = list(self.hypotheses.models)
        if model is None and len(names) > 1:
            raise InputError(f"say which model's parameters you want: {', '.join(names)}.")
        m = names.index(match_name(model or names[0], names, "model"))
        grid = self.hypotheses.priors[names[m]].grid
        return Prior(grid, self.belief.given_model(m).reshape(grid.shape))
