"""What `power` finds for telling models apart: the chance of picking the true one, by size."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from infosurf.fitting.studies import Recovery
from infosurf.job.job import Job
from infosurf.reporting.figures import colour, new_figure, plain
from infosurf.study.axes import describe


@dataclass(frozen=True, eq=False)
class Power:
    """The tables that docs/data.md describes. `smallest` is None if no size that was tried is enough."""

    power: pd.DataFrame
    confusion: pd.DataFrame
    parameters: pd.DataFrame
    target: float
    design: dict[str, float]
    """The design at which the studies were simulated, but for its number of groups."""

    @property
    def count(self) -> str:
        """The job's word for its groups: "pairs" or "groups"."""
        return str(self.power.columns[0])

    @property
    def smallest(self) -> dict[str, int] | None:
        """The study with the fewest players that reaches the target on average over the models."""
        return self._size(self._enough("chance"))

    @property
    def smallest_for_every_model(self) -> dict[str, int] | None:
        """The same, whichever model is true."""
        return self._size(self._enough("worst_model_chance"))

    @property
    def verdict(self) -> str:
        goal = f"picks the true model {self.target:.0%} of the time"
        usual = self._enough("chance")
        every = self.smallest_for_every_model
        line = self.power.sort_values("chance").iloc[-1] if usual is None else usual
        own = self.confusion.merge(line[[self.count, "sessions"]].astype(int).to_frame().T)
        worst = own.query("true_model == picked_model").sort_values("chance").iloc[0]
        chances = (
            f"chance is {line['chance']:.0%} on average, and {worst['chance']:.0%} if the hardest, "
            f"{worst['true_model']}, is true."
        )
        if usual is None:
            remedy = f"Try more {self.count} or sessions, or another design."
            return f"No study that was tried {goal}. The best one's {chances} {remedy}"
        rest = "No study that was tried does so whichever is true."
        if every:
            rest = f"The smallest that does so whichever is true: {describe(every)}."
        return f"The smallest study tried that {goal}: {describe(self.smallest or {})}. Its {chances} {rest}"

    def _enough(self, chance: str) -> pd.Series | None:
        enough = self.power[self.power[chance] >= self.target]
        return (
            enough.sort_values(["players", chance], ascending=[True, False]).iloc[0] if len(enough) else None
        )

    def _size(self, line: pd.Series | None) -> dict[str, int] | None:
        return (
            None if line is None else {name: int(line[name]) for name in (self.count, "sessions", "players")}
        )

    def __str__(self) -> str:
        table = self.power.to_string(index=False, float_format="{:.3f}".format)
        return f"{self.verdict}\nDesign: {describe(self.design)}\n{table}"


def power_tables(
    job: Job,
    tasks: Sequence[tuple[dict[str, float], int]],
    sessions: Sequence[int],
    found: Sequence[Recovery],
    studies: int,
    seats: int,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    confusion, parameters, rights = [], [], []
    for ((design, truth), own), (line, count) in itertools.product(
        zip(tasks, found, strict=True), enumerate(sessions)
    ):
        study = (int(design[job.protocol.count]), count, job.names[truth])
        confusion += [(*study, *pick) for pick in zip(job.names, own.picked[line], strict=True)]
        measures = zip(own.parameters, own.hit[line], np.sqrt(own.squared_error[line]), strict=True)
        parameters += [(*study, *measure) for measure in measures]
        right, weight = own.picked[line, truth], job.model_priors[truth]
        # Agresti and Coull's two more hits and misses keep the error honest where every pick was right.
        hedged = (right * studies + 2) / (studies + 4)
        rights.append((*study[:2], right, weight * right, weight**2 * hedged * (1 - hedged) / studies))
    size = [job.protocol.count, "sessions"]
    overall = pd.DataFrame(rights, columns=[*size, "right", "weighted", "variance"]).groupby(
        size, as_index=False
    )
    table = overall.agg(
        chance=("weighted", "sum"),
        standard_error=("variance", lambda v: v.sum() ** 0.5),
        worst_model_chance=("right", "min"),
    )
    table.insert(2, "players", seats * table[size[0]] * table["sessions"])
    return (
        table,
        pd.DataFrame(confusion, columns=[*size, "true_model", "picked_model", "chance"]),
        pd.DataFrame(
            parameters, columns=[*size, "true_model", "parameter", "chance_of_true_value", "rms_error"]
        ),
    )


def power_figure(result: Power) -> Figure:
    figure = new_figure(7.5, 4.4)
    axes, rights = figure.subplots(), result.confusion.query("true_model == picked_model")
    line = "-" if result.power[result.count].nunique() == 1 or result.power["sessions"].nunique() == 1 else ""
    for m, (name, own) in enumerate(rights.groupby("true_model", sort=False)):
        axes.plot(
            result.power["players"],
            own["chance"],
            f".{line}",
            color=colour(m),
            label=plain(f"if {name} is true"),
        )
    axes.plot(result.power["players"], result.power["chance"], f"o{line}", color="black", label="overall")
    axes.axhline(result.target, color="grey", linestyle="--", label="target")
    axes.set(xlabel="players in all", ylabel="chance of picking the true model", ylim=(0, 1.02))
    axes.legend(frameon=False)
    return figure
