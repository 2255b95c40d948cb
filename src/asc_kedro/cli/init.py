"""`asc-kedro init`: making a project folder."""

import os
import shlex
import shutil
from pathlib import Path

import click
import yaml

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


@click.command()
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
    package = Path(__file__).parents[1]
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
