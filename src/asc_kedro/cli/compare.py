"""`asc-kedro compare`: several studies side by side, with their paired differences."""

from pathlib import Path

import click

from asc_kedro.cli.errors import plain_errors


@click.command()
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
    """Set STUDIES, given by their folders, side by side, and pair those that share test patients."""
    from asc_kedro.report.comparison import comparison
    from asc_kedro.report.publish import publish_into

    with plain_errors():
        others = [study for study in studies if study.resolve() != output.resolve()]
        files, lines = comparison(others, methods)
        publish_into(files, output)
    click.echo("\n".join([*lines, f"Figure: {output / 'comparison.svg'}"]))
