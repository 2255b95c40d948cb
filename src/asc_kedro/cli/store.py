"""`asc-kedro store`: what the store holds, and freeing it."""

from pathlib import Path

import click

from asc_kedro.cli.errors import plain_errors
from asc_kedro.runtime import housekeeping
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import aligned
from asc_kedro.runtime.store import Store
from asc_kedro.runtime.usage import Usage


@click.command()
@click.option(
    "--store",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="By default, this project's runtime.store.",
)
@click.option("--free", is_flag=True, help="Delete what no kept study needs.")
@click.option("--earlier", is_flag=True, help="With --free: also what only earlier runs needed.")
@click.option("--verify", is_flag=True, help="Read every file, and discard what is damaged.")
def store(folder: Path | None, free: bool, earlier: bool, verify: bool) -> None:
    """Show what the store holds. A study is kept until its reporting folder is deleted."""
    if earlier and not free:
        raise click.UsageError("--earlier goes with --free.")
    with plain_errors():
        own = Store(folder.absolute()) if folder else _project_store()
        housekeeping.require_store(own)
        if verify:
            damaged = housekeeping.verify(own)
            click.echo(f"{len(damaged)} damaged entries were discarded. A run makes them again.")
        if free:
            click.echo(f"Freed {housekeeping.readable(housekeeping.free(own, earlier))}.")
        click.echo("\n".join([f"{own.root}", *aligned(housekeeping.summary(own)), "Studies"]))
        for usage in Usage.all_in(own.root):
            click.echo(f"  {usage.reporting}{_remark(usage)}")


def _project_store() -> Store:
    from kedro.utils import find_kedro_project

    from asc_kedro.hooks.config import StudyConfigLoader

    if not (project := find_kedro_project(Path.cwd())):
        raise UserError("This is not a project folder. Go to one, or name a store with --store.")
    return StudyConfigLoader(str(project / "conf"), None).parameters.runtime.artifacts


def _remark(usage: Usage) -> str:
    if not housekeeping.is_kept(usage):
        return " (deleted)"
    if not usage.reporting.parent.is_dir():
        return f" (its project is out of sight; to let it go, delete {usage.folder})"
    return ""
