"""python docs/make_api.py: writes docs/api.md from the docstrings."""

import inspect
import re
from pathlib import Path

import infosurf
from infosurf.fitting.result import Fit
from infosurf.searching.search import SearchResult
from infosurf.searching.set_search import SetResult

PAGE = Path(__file__).with_name("api.md")
PARTS = {
    "Jobs": "Job load_job init",
    "Surfaces": "plan grid status reduce load_surface summarise plot_surface worker_script",
    "Searches": "evaluate search SearchResult SetResult compare",
    "Data": "simulate fit Fit power",
    "Adaptive experiments": "AdaptiveExperiment adapt serve export",
    "Games and models": "Game Role Stage Draw Match Quantity Perception Model logit tremble step",
    "Errors": "InfosurfError InputError ModelError RunError",
}
RESULTS = {own.__name__: own for own in (Fit, SearchResult, SetResult)}
METHODS = {
    "Job": "replace with_information design_at",
    "Fit": "posteriors tied next_job size findings",
    "AdaptiveExperiment": "next_design observe finished information scores entropy model_probabilities "
    "posterior_mean posterior_sd posterior_summary posterior_mode posterior cautions history state fresh",
}


def call(name, thing):
    """Without types, which the words give."""
    if not callable(thing) or name in RESULTS or (isinstance(thing, type) and issubclass(thing, Exception)):
        return name
    named = (own for own in inspect.signature(thing).parameters.values() if own.name != "self")
    plain = inspect.Signature([own.replace(annotation=own.empty) for own in named])
    return name + re.sub(r"=<[^>]*>", "=…", str(plain))


def words(thing):
    """With `Args` as a table, and examples as code."""
    parts = []
    for part in inspect.getdoc(thing).split("\n\n"):
        if part.startswith("Args:"):
            found = re.findall(r"^    (\w+): (.*(?:\n        .*)*)", part, re.M)
            rows = (f"| `{name}` | {' '.join(text.split())} |" for name, text in found)
            parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
        else:
            parts.append(f"```text\n{part}\n```" if part.startswith(">>>") else part)
    return "\n\n".join(parts)


def page():
    lines = ["# The Python interface", "`python docs/make_api.py` makes this page from the docstrings."]
    for title, names in PARTS.items():
        lines.append(f"## {title}")
        for name in names.split():
            thing = RESULTS.get(name) or getattr(infosurf, name)
            lines += [
                f"### `{name}`",
                *[f"`{own}`" for own in [call(name, thing)] if own != name],
                words(thing),
            ]
            members = {own: getattr(thing, own) for own in METHODS.get(name, "").split()}
            rows = [f"| `{call(k, own)}` | {' '.join(words(own).split())} |" for k, own in members.items()]
            lines += ["\n".join(["| Member | Gives |", "|---|---|", *rows])] if rows else []
    return "\n\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
