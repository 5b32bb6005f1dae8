"""The tables and the page of a fit."""

from pathlib import Path

import pandas as pd

from infosurf.files.writing import write_atomically
from infosurf.fitting import figures, journal
from infosurf.fitting.cautions import FAILS
from infosurf.fitting.divided import DividedFit
from infosurf.fitting.result import TABLES, Fit
from infosurf.reporting.pages import publish, report_files

OUTPUTS = (*report_files(TABLES), "estimates.tex")
_MOST_DRAWN = 8
"""Parts of a divided fit beyond these have no figures."""


def tables_of(result: Fit | DividedFit) -> dict[str, pd.DataFrame]:
    return {name: getattr(result, name) for name in TABLES}


def save(result: Fit | DividedFit, tables: dict[str, pd.DataFrame], folder: Path) -> None:
    parts = {"": result} if isinstance(result, Fit) else result.parts
    printed = list(journal.tables_of(result))
    write_atomically(folder / "estimates.tex", journal.as_latex(printed))
    drawn = dict([*parts.items()][:_MOST_DRAWN])
    publish(
        folder,
        "fit.html",
        tables,
        figures.of(drawn),
        result=result,
        whole=result if isinstance(result, Fit) else result.pooled,
        parts=parts,
        printed=printed,
        note=journal.NOTE,
        fails=FAILS,
        checks=_checks(parts, getattr(result, "by", "")),
    )


def _checks(parts: dict[str, Fit], by: str) -> pd.DataFrame:
    lines = [
        (value, own.name, own.check.p_value, "fails" if own.check.p_value <= FAILS else "passes")
        for value, fit in parts.items()
        for own in fit.fits
        if own.is_possible and own.check.worst is not None
    ]
    return pd.DataFrame(lines, columns=[by, "model", "p-value", "verdict"]).iloc[:, 0 if by else 1 :]
