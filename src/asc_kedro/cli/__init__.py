"""The `asc-kedro` command, and the project's own `kedro` commands."""

import click

from asc_kedro.cli.compare import compare
from asc_kedro.cli.init import init
from asc_kedro.cli.store import store
from asc_kedro.cli.view import view

main = click.Group(
    commands=[init, view, compare, store],
    help="Slide-level classifiers from a few dozen labelled whole-slide images.",
)
click.version_option(package_name="asc-kedro")(main)


def __getattr__(name: str) -> click.Group:
    """Kedro looks for `cli`. It is made late, since importing Kedro outside a project logs a line."""
    if name != "cli":
        raise AttributeError(name)
    from asc_kedro.cli.run import run_command

    return click.Group("asc-kedro", commands=[run_command()])
