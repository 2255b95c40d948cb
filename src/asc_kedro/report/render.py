"""Filling in a page's template. Users' text is escaped, and pictures are inlined."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

from asc_kedro import __version__
from asc_kedro.report.pictures import HEAT


def render(template: str, **context: object) -> bytes:
    environment = Environment(
        loader=PackageLoader("asc_kedro.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    heat = ", ".join("#{:02x}{:02x}{:02x}{:02x}".format(*stop) for stop in HEAT)
    return (
        environment.get_template(template)
        .render(version=__version__, heat=heat, **context)
        .encode()
    )
