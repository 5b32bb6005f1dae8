"""HTML pages that hold their own pictures and need no network."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from pandas import DataFrame

from infosurf.files.writing import write_atomically, write_frame
from infosurf.reporting.figures import png
from infosurf.reporting.words import column_title, in_words
from infosurf.version import __version__


def report_files(tables: Iterable[str]) -> list[str]:
    """The files that `publish` writes."""
    return ["report.html", *(f"{name}.csv" for name in tables)]


def publish(
    folder: Path,
    template: str,
    tables: Mapping[str, DataFrame],
    figures: Mapping[str, Figure],
    **context: Any,
) -> None:
    """Write each table as CSV, and `report.html` from a template. All text is escaped."""
    for name, table in tables.items():
        write_frame(folder / f"{name}.csv", table)
    loader = PackageLoader("infosurf.reporting")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {
        "embedded": _embedded,
        "cell": _cell,
        "words": in_words,
        "column_title": column_title,
    }
    page = environment.get_template(template).render(
        version=__version__, tables=tables, figures=figures, **context
    )
    write_atomically(folder / "report.html", page)


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(png(figure)).decode()


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:,.2f}".removesuffix(".00") if 100 <= abs(value) < 1e12 else f"{value:.4g}"
    return str(value)
