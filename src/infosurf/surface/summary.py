"""A surface in words."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from infosurf.reporting.numbers import readable
from infosurf.study.axes import describe
from infosurf.surface.dataset import design_at, has_rows, note
from infosurf.surface.ranking import doubt, ranking, rounding_of

_RUNNERS_UP = 4


def summarise(surface: xr.Dataset) -> str:
    """The best design, the runners-up, and whatever a reader should know before choosing."""
    return "\n".join(_lines(surface))


def title(surface: xr.Dataset) -> str:
    """What was computed."""
    about = surface.attrs
    criterion = about["criterion"] + (
        f" for {about['reference']}" if about["criterion"] == "one_sided" else ""
    )
    if about["criterion"] == "parameters":
        names = json.loads(about["resolved_job"])["information"].get("about", "the parameters")
        criterion = f"about {names if isinstance(names, str) else ', '.join(names)} of {about['reference']}"
    counts = [name for name in ("pairs", "groups", "rounds", "supergames") if name in about]
    sizes = [f"{about[name]} {name[:-1] if about[name] == 1 else name}" for name in counts]
    job = json.loads(about["resolved_job"])
    if ("continuation" in job or "continuation" in surface.coords) and job.get("stopping", True):
        sizes.append("random stopping")
    return ", ".join([criterion, about["method"], *sizes])


def _lines(surface: xr.Dataset) -> Iterator[str]:
    order = ranking(surface["information"])
    yield f"Information ({title(surface)}) at {len(order):,} designs"
    if reason := surface.attrs.get("why_sampled"):
        yield f"Monte Carlo was chosen, since for the exact method {reason}."
    yield f"Best design: {_entry(surface, order[0])}"
    yield from standing(surface)
    if len(order) > 1:
        yield "Runners-up:"
        yield from (f"  {_entry(surface, at)}" for at in order[1 : 1 + _RUNNERS_UP])
    yield from reach(surface)
    yield from cautions(surface)
    if "payout" in surface.data_vars:
        yield from _money(surface)


def standing(surface: xr.Dataset) -> Iterator[str]:
    """A line, if the best design is no better than others, or no good at all."""
    rounding = rounding_of(surface)
    yield from doubt(surface["information"], surface["standard_error"], rounding)
    if surface.attrs["method"] == "exact" and surface["information"].max() <= rounding:
        yield "No design tells these models apart by more than rounding error."


def reach(surface: xr.Dataset) -> Iterator[str]:
    """Lines on how near the best design is to the criterion's ceiling, and to the ends of its axes."""
    values = surface["information"]
    yield from near_ceiling(float(values.max()), surface.attrs.get("ceiling"), values.units)
    if not has_rows(surface) and values.max() > rounding_of(surface):
        yield from on_edges([design_at(surface, ranking(values)[0])], [*surface.coords.values()])


def near_ceiling(best: float, ceiling: float | None, unit: str) -> Iterator[str]:
    if ceiling and best > 0:
        most = f"{readable(ceiling)} {unit}"
        yield f"The best is {min(best / ceiling, 1):.0%} of the most that any experiment could give, {most}."


def on_edges(designs: Sequence[Mapping[str, Any]], axes: Sequence[xr.DataArray]) -> Iterator[str]:
    """For the best design, or those of the best set. Two values, or names, have no edge."""
    ends = [
        (str(own.name), end, end not in (own.attrs.get("lowest"), own.attrs.get("highest")))
        for own in axes
        if own.size > 2 and own.dtype.kind == "f"
        for end in own.values[[0, -1]].tolist()
        if any(design[str(own.name)] == end for design in designs)
    ]
    if ends:
        subject = "The best design lies" if len(designs) == 1 else "A design of the set lies"
        wider = " or ".join(dict.fromkeys(name for name, _, is_open in ends if is_open))
        advice = f" A wider range of {wider} may hold a better one." if wider else ""
        places = " and ".join(describe({name: end}) for name, end, _ in ends)
        yield f"{subject} on the edge of its range, at {places}.{advice}"


def cautions(surface: xr.Dataset) -> Iterator[str]:
    """Lines on infinite values, knife edges and bias."""
    unit = surface["information"].units
    if infinite := int(np.isinf(surface["information"]).sum()):
        yield (
            f"Information is infinite at {infinite:,} designs: a model can produce data to which its rivals "
            'give probability 0 (or less than 1e-308). Let the rivals tremble, or use criterion = "mutual".'
        )
    if edge := note(surface, "knife_edge"):
        yield "The best design sits on a knife edge: some action probability jumps under a nudge of 1e-6."
        yield from (
            f"  at {describe(n['design'])}: {readable(n['information'])} {unit}" for n in edge["nudged"]
        )
        if safe := edge["best_off_edge"]:
            value = readable(safe["information"])
            yield f"Best design off an edge: {describe(safe['design'])}: {value} {unit}"
        else:
            yield "All the leading designs sit on edges too."
    if failure := surface.attrs.get("knife_edge_unchecked"):
        yield f"The best design could not be checked for a knife edge, a nudge of 1e-6 away: {failure}"
    if surface.attrs["method"] == "histogram":
        yield "The histogram estimator is biased, badly so beyond one pair. Choose designs by monte_carlo."


def _money(surface: xr.Dataset) -> Iterator[str]:
    error, payout, rounding = surface["standard_error"], surface["payout"], rounding_of(surface)
    per_cost = surface["information_per_cost"]
    if thrifty := ranking(per_cost):
        yield f"Most information for the money: {_entry(surface, thrifty[0])}"
        spread = xr.DataArray(np.hypot(error.fillna(0), per_cost * surface["payout_error"]) / payout)
        yield from doubt(per_cost, spread, rounding / payout.where(payout > 0, 1))
    if budget := surface.attrs.get("budget"):
        heading = f"Best design within a budget of {budget:g} {payout.units}"
        affordable = surface["information"].where(payout <= budget)
        if order := ranking(affordable):
            yield f"{heading}: {_entry(surface, order[0])}"
            yield from doubt(affordable, error, rounding)
        else:
            yield f"{heading}: none; the cheapest costs {payout.min():.2f}"


def _entry(surface: xr.Dataset, at: int) -> str:
    value, error = (surface[name].values.flat[at] for name in ("information", "standard_error"))
    text = f"{describe(design_at(surface, at))}: {readable(value, error)} {surface['information'].units}"
    if "payout" in surface.data_vars:
        text += f", for {surface['payout'].values.flat[at]:.2f} {surface['payout'].units}"
    return text
