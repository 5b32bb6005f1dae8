"""HTML pages that hold their own pictures and need no network."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from infosurf.reporting.figures import png
from infosurf.version import __version__


def render(template: str, **context: Any) -> str:
    """Fill a template that extends `base.html`. All text is escaped."""
    environment = Environment(
        loader=PackageLoader("infosurf.reporting"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"embedded": _embedded, "cell": _cell}
    return environment.get_template(template).render(version=__version__, **context)


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(png(figure)).decode()


def _cell(value: Any) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    return str(value)
