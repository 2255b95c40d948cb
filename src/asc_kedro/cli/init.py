"""`asc-kedro init`: making a project folder."""

import os
import shlex
import shutil
from pathlib import Path

import click
import yaml

from asc_kedro.cli.errors import plain_errors
from asc_kedro.hooks.template import TEMPLATE
from asc_kedro.hooks.text import literal

COPIED = ("conf", "notebooks")
IGNORED = (b"/data/", b"/mlflow.db*", b"/mlruns/", b"/.viz/")
TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)
PROJECT = """\
[tool.kedro]
package_name = "asc_kedro"
project_name = "asc-kedro"
kedro_init_version = "1.9.0"
source_dir = "."

[tool.asc_kedro]
default_env = "{env}"
"""


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--table",
    "tables",
    multiple=True,
    type=TABLE,
    help="A slide table, on which bare commands then run instead of the demo.",
)
@click.option(
    "--clinical",
    "clinicals",
    multiple=True,
    type=TABLE,
    help="A table of patients, which is joined to the slide table.",
)
def init(folder: Path, tables: tuple[Path, ...], clinicals: tuple[Path, ...]) -> None:
    """Make FOLDER a project in which `kedro run` works."""
    if len(tables) > 1 or len(clinicals) > len(tables):
        raise click.UsageError(
            "A project has one --table, with a row for each slide, and beside it at most one "
            "--clinical, with a row for each patient. Nothing was changed."
        )
    if taken := [name for name in ("pyproject.toml", *COPIED) if (folder / name).exists()]:
        raise SystemExit(
            f"{folder} already has {taken[0]}. Nothing was changed; name a new folder."
        )
    with plain_errors():
        for name in COPIED:
            shutil.copytree(TEMPLATE / name, folder / name)
        (folder / "pyproject.toml").write_text(PROJECT.format(env="study" if tables else "demo"))
        if not (folder / ".telemetry").exists():
            (folder / ".telemetry").write_text("consent: false\n")
        _ignore_results(folder / ".gitignore")
        if tables:
            given = zip(("table", "clinical"), tables + clinicals, strict=False)
            cohort = {key: literal(os.path.abspath(path)) for key, path in given}  # noqa: PTH100
            with (folder / "conf/study/parameters.yml").open("a", encoding="utf-8") as file:
                yaml.safe_dump({"cohort": cohort}, file, allow_unicode=True)
    click.echo(f"Made {folder}. Next:\n  cd {shlex.quote(str(folder))}\n  kedro run")


def _ignore_results(gitignore: Path) -> None:
    """Results hold patients' ids, so they stay out of git. The user's own lines are kept."""
    lines = gitignore.read_bytes().splitlines(keepends=True) if gitignore.exists() else []
    if missing := [line for line in IGNORED if line not in map(bytes.strip, lines)]:
        with gitignore.open("ab") as file:
            file.write(b"\n" * bool(lines) + b"".join(line + b"\n" for line in missing))
