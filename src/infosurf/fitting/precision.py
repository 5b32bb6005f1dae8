"""`power` for the criterion `parameters`: how precisely studies of each size recover them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from infosurf.errors import InputError, located, match_keys
from infosurf.fitting.studies import Recovery
from infosurf.job.job import Job
from infosurf.reporting.figures import colour, new_figure, plain
from infosurf.study.axes import describe, parse_number
from infosurf.study.mixture import SHARES, TYPE, Mixture

_USUAL_SHARE = 0.5
"""Of a parameter's deviation under the prior: the error that is wanted where none is given."""


@dataclass(frozen=True, eq=False)
class Precision:
    """The tables that docs/data.md describes. `smallest` is None if no size that was tried is enough."""

    power: pd.DataFrame
    parameters: pd.DataFrame
    design: dict[str, float]

    @property
    def smallest(self) -> dict[str, int] | None:
        """The study with the fewest players, and then rounds, that recovers every parameter as wanted."""
        size = list(self.power.columns[: self.power.columns.get_loc("players") + 1])
        order = [name for name in ("players", "rounds", "worst_ratio") if name in self.power]
        enough = self.power[self.power["worst_ratio"] <= 1].sort_values(order)
        return enough[size].to_dict("records")[0] if len(enough) else None

    @property
    def verdict(self) -> str:
        goal = "recovers every parameter as precisely as wanted"
        if self.smallest is None:
            return f"No study that was tried {goal}. Try a larger one, or for players' own more rounds."
        return f"The smallest study tried that {goal}: {describe(self.smallest)}."

    def __str__(self) -> str:
        table = self.parameters.dropna(axis=1, how="all").to_string(
            index=False, float_format="{:.3g}".format, na_rep=""
        )
        return f"Design: {describe(self.design)}\n{table}\n{self.verdict}"


def wanted_errors(job: Job, given: Mapping[str, Any] | float | None) -> dict[str, float | None]:
    """For each parameter that is to be recovered, the root-mean-square error wanted, if one is given."""
    model, names = job.models[job.reference], job.about
    if isinstance(model, Mixture) and SHARES in names:
        names = [*(name for name in names if name != SHARES), *model.share_names]
    with located("precision"):
        if isinstance(given, Mapping):
            errors = match_keys(given, [name for name in names if name != TYPE], "parameter")
        else:
            errors = {} if given is None else dict.fromkeys(names, given)
        errors = {name: parse_number(error) for name, error in errors.items()}
        if errors and min(errors.values()) <= 0:
            raise InputError("give errors above 0.")
    return {name: errors.get(name) for name in names}


def precision_tables(
    sizes: Sequence[Sequence[dict[str, int]]],
    found: Sequence[Recovery],
    wanted: Mapping[str, float | None],
    target: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`sizes` describes each line of each recovery. A type must be right with the chance `target`."""
    spreads = dict(zip(found[0].parameters, np.mean([own.spread for own in found], axis=0), strict=True))
    rows, worst = [], []
    for own_sizes, own in zip(sizes, found, strict=True):
        for size, hits, squares in zip(own_sizes, own.hit, own.squared_error, strict=True):
            ratios = {}
            for name, given in wanted.items():
                hit, error = hits[own.parameters.index(name)], squares[own.parameters.index(name)] ** 0.5
                goal = np.nan if name == TYPE else given or _USUAL_SHARE * spreads[name]
                ratios[name] = (
                    (1 - hit) / (1 - target) if name == TYPE else error / goal if goal > 1e-12 else 0
                )
                measures = {"chance_of_true_value": hit, "rms_error": error, "wanted_error": goal}
                rows.append(
                    size
                    | {"parameter": name, **measures, "prior_sd": np.nan if name == TYPE else spreads[name]}
                )
            name = max(ratios, key=ratios.__getitem__)
            worst.append(size | {"worst_parameter": name, "worst_ratio": ratios[name]})
    return pd.DataFrame(worst), pd.DataFrame(rows)


def precision_figure(result: Precision) -> Any:
    figure = new_figure(7.5, 4.4)
    axes, table = figure.subplots(), result.parameters
    along = "rounds" if "rounds" in table and table["players"].nunique() == 1 else "players"
    line = "-" if len(result.power) == result.power[along].nunique() else ""
    for number, (name, own) in enumerate(table.groupby("parameter", sort=False)):
        error = 1 - own["chance_of_true_value"] if name == TYPE else own["rms_error"] / own["prior_sd"]
        label = "share of types mistaken" if name == TYPE else plain(str(name))
        axes.plot(own[along], error, f"o{line}", color=colour(number), label=label)
    axes.set(xlabel="players in all" if along == "players" else "rounds", ylim=(0, None))
    axes.set_ylabel("error, as a share of the prior's deviation")
    axes.legend(frameon=False)
    return figure
