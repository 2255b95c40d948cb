"""The `asc-kedro` command, and `kedro run` with errors that need no traceback."""

import copy
import errno
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import yaml
from kedro.framework.cli.project import run as kedro_run
from omegaconf import OmegaConf

from asc_kedro.runtime.errors import UserError

COPIED = ("conf", "notebooks")
PROJECT = """\
[tool.kedro]
package_name = "asc_kedro"
project_name = "asc-kedro"
kedro_init_version = "1.7.0"
source_dir = "."

[tool.asc_kedro]
default_env = "{env}"
"""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show what the user can fix as a message. Kedro wraps some errors, so look at causes too."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, UserError | yaml.YAMLError):
                raise SystemExit(f"\n{cause}") from None
            if isinstance(cause, OSError) and cause.errno in (
                errno.ENOSPC,
                errno.EDQUOT,
                errno.EACCES,
            ):
                raise SystemExit(
                    f"\n{cause}\nFinished work is kept. Put that right, and run again."
                ) from None
            cause = cause.__cause__
        raise


@click.group()
def main() -> None:
    """Slide-level classifiers from a few dozen labelled whole-slide images."""


@main.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--table",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A slide table, on which bare commands then run instead of the demo.",
)
def init(folder: Path, table: Path | None) -> None:
    """Make FOLDER a project in which `kedro run` works."""
    if taken := [name for name in ("pyproject.toml", *COPIED) if (folder / name).exists()]:
        raise SystemExit(
            f"{folder} already has {taken[0]}. Nothing was changed; name a new folder."
        )
    package = Path(__file__).parent
    # A wheel carries these folders inside the package; a checkout has them at its root.
    source = package if (package / "conf").is_dir() else package.parents[1]
    for name in COPIED:
        shutil.copytree(source / name, folder / name)
    (folder / "pyproject.toml").write_text(PROJECT.format(env="study" if table else "demo"))
    (folder / ".telemetry").write_text("consent: false\n")
    (folder / ".gitignore").write_text("/data/\n/mlflow.db*\n/mlruns/\n/.viz/\n")
    if table:
        cohort = {"cohort": {"table": os.path.abspath(table)}}  # noqa: PTH100
        with (folder / "conf/study/parameters.yml").open("a", encoding="utf-8") as file:
            yaml.safe_dump(cohort, file, allow_unicode=True)
    click.echo(f"Made {folder}. Next:\n  cd {shlex.quote(str(folder))}\n  kedro run")


@main.command()
@click.argument(
    "studies",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    default=["final"],
    show_default=True,
    help="May be repeated.",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="data/08_reporting/comparison",
    show_default=True,
)
def compare(studies: tuple[Path, ...], methods: tuple[str, ...], output: Path) -> None:
    """Draw the AUCs of STUDIES, given by their reporting folders, side by side."""
    from asc_kedro.report.experiments import comparison_files
    from asc_kedro.report.publish import publish_into

    with plain_errors():
        others = [study for study in studies if study.resolve() != output.resolve()]
        publish_into(comparison_files(others, list(methods)), output)
    click.echo(f"Figure: {output / 'comparison.svg'}")


@click.group(name="asc-kedro")
def cli() -> None:
    """Kedro looks here for the project's own commands."""


def _parse_params(context: click.Context, option: click.Parameter, text: Any) -> Any:
    """Split at commas only where a key follows, so that a value can be a list."""
    if isinstance(text, dict):
        return text
    items = [item.strip(" ,") for item in re.split(r",\s*(?=[\w.]+\s*=)", text) if item.strip()]
    if wrong := [item for item in items if not re.match(r"[\w.]+\s*=", item)]:
        raise click.BadParameter(f"'{wrong[0]}' is not of the form key=value.")
    try:
        return OmegaConf.to_container(OmegaConf.from_dotlist(items))
    except yaml.YAMLError as error:
        raise click.BadParameter(f"a bracket or a quote is not closed in '{text}'.") from error


def _run(pipeline: str | None, pipelines: list[str], **options: Any) -> Any:
    from kedro.framework.project import pipelines as registered

    # Kedro deprecates --pipeline, but it is the documented way to run one stage here.
    names = [*pipelines, *([pipeline] if pipeline else [])]
    with plain_errors():
        if unknown := [name for name in names if name not in registered]:
            known = ", ".join(name for name in registered if name != "__default__")
            raise UserError(f"There is no pipeline {unknown[0]}. Choose from: {known}.")
        assert kedro_run.callback
        return kedro_run.callback(pipeline=None, pipelines=names, **options)


def _run_command() -> click.Command:
    options = [copy.copy(option) for option in kedro_run.params]
    for option in options:
        if option.name == "params":
            option.callback = _parse_params
    return click.Command("run", params=options, callback=_run, help=kedro_run.help)


cli.add_command(_run_command())
