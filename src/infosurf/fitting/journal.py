"""The estimates as a journal prints them: a column for each model, or for each part of a divided fit."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from infosurf.fitting.divided import DividedFit
from infosurf.fitting.result import Fit
from infosurf.job.job import Job
from infosurf.reporting.words import in_words, sentence
from infosurf.study.axes import Quantity

NOTE = (
    "Maximum-likelihood estimates, with standard errors in parentheses and 95% likelihood-ratio intervals in "
    "brackets. There is no standard error at a bound, for a whole number, or where the likelihood is not "
    "curved."
)
_MOST_COLUMNS = 6
_COMMANDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}


class Table(NamedTuple):
    """Each line of `body` and `foot` is a label and then a cell for each of the `heads`."""

    title: str
    heads: list[str]
    body: list[list[str]]
    foot: list[list[str]]


def tables_of(result: Fit | DividedFit) -> Iterator[Table]:
    names = result.job.names
    if isinstance(result, Fit):
        layouts = {"Estimates": {sentence(in_words(name)): (result, name) for name in names}}
    else:
        layouts = {
            f"Estimates for {in_words(name)}, by {in_words(result.by)}": {
                value: (own, name) for value, own in result.parts.items()
            }
            for name in names
        }
    for title, columns in layouts.items():
        for start in range(0, len(columns), _MOST_COLUMNS):
            yield _table(title, dict([*columns.items()][start : start + _MOST_COLUMNS]))


def title_of(job: Job, model: str, parameter: str) -> str:
    """A parameter in words."""
    label = job.needs[model].parameters.get(parameter, Quantity()).label
    name = in_words(re.sub("^share_", "share of ", parameter))
    return sentence(f"{label} ({name})" if label and label.isascii() and name not in label else label or name)


def as_latex(tables: list[Table]) -> str:
    """It needs no package."""
    lines = []
    for table in tables:
        rows = [
            [" & ".join(map(_latex, row)) + r" \\" for row in part]
            for part in ([["", *table.heads]], table.body, table.foot)
        ]
        lines += [r"\begin{table}[ht]", r"\centering", rf"\caption{{{_latex(table.title)}}}"]
        lines += [rf"\begin{{tabular}}{{l{'c' * len(table.heads)}}}", r"\hline"]
        lines += [line for part in rows if part for line in (*part, r"\hline")]
        lines += [r"\end{tabular}", rf"\par\smallskip{{\footnotesize {_latex(NOTE)}}}", r"\end{table}", ""]
    return "\n".join(lines)


def _table(title: str, columns: Mapping[str, tuple[Fit, str]]) -> Table:
    cells: dict[tuple[str, str], dict[str, list[str]]] = {}
    foot = []
    for head, (fit, model) in columns.items():
        for row in fit.estimates[fit.estimates["model"] == model].itertuples():
            digits = _digits(row.high - row.low)
            estimate, error, low, high = (f"{own:.{digits}f}" for own in row[3:])
            own = [estimate, "" if np.isnan(row.standard_error) else f"({error})", f"[{low}, {high}]"]
            cells.setdefault((row.parameter, title_of(fit.job, model, row.parameter)), {})[head] = own
        line = fit.models.set_index("model").loc[model]
        figures = (f"{line[name]:.2f}" for name in ("max_log_likelihood", "aic", "bic", "log_likelihood"))
        foot.append([*figures, f"{fit.size['players']:,}", f"{fit.size['choices']:,}"])
    body = [
        [label if line == 0 else "", *(own[head][line] if head in own else "" for head in columns)]
        for (_, label), own in cells.items()
        for line in range(3)
    ]
    labels = ["Log-likelihood", "AIC", "BIC", "Log evidence", "Players", "Choices"]
    return Table(
        title, list(columns), [row for row in body if any(row)], [*map(list, zip(labels, *foot, strict=True))]
    )


def _digits(width: float) -> int:
    """Three decimals, or as many as show two digits of an interval's width."""
    return int(np.clip(1 - np.floor(np.log10(width)), 3, 12)) if 0 < width < np.inf else 3


def _latex(text: str) -> str:
    """Text stays text. Braces keep a leading bracket from being read as an option."""
    text = re.sub(r"[\\~^<>|&%$#_{}]|[α-ω]", _escaped, " ".join(text.split()))
    text = re.sub(r"(?<![\w.])-(?=\d|inf)", "$-$", text)
    text = re.sub(r"(?<!\w)inf(?!\w)", r"$\\infty$", text)
    return f"{{{text}}}" if text.startswith(("[", "*")) else text


def _escaped(found: re.Match[str]) -> str:
    if (sign := found[0]) in _COMMANDS:
        return rf"\{_COMMANDS[sign]}{{}}"
    if not sign.isalpha():
        return rf"\{sign}"
    name = unicodedata.name(sign).split()[-1].lower()
    return {"lamda": r"$\lambda$", "omicron": "$o$"}.get(name, rf"$\{name}$")
