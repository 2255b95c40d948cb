"""The `asc-kedro` command, and the project's own `kedro` commands."""

import click

from asc_kedro.cli.compare import compare
from asc_kedro.cli.init import init
from asc_kedro.cli.run import run_command
from asc_kedro.cli.store import store

main = click.Group(
    commands=[init, compare, store],
    help="Slide-level classifiers from a few dozen labelled whole-slide images.",
)
click.version_option(package_name="asc-kedro")(main)

cli = click.Group("asc-kedro", commands=[run_command()])
"""Kedro looks for this name."""
