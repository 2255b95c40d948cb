"""`asc-kedro compare`: several studies in one figure."""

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
    """Draw the AUCs of STUDIES, given by their reporting folders, side by side."""
    from asc_kedro.report.experiments import comparison_files
    from asc_kedro.report.publish import publish_into

    with plain_errors():
        others = [study for study in studies if study.resolve() != output.resolve()]
        publish_into(comparison_files(others, list(methods)), output)
    click.echo(f"Figure: {output / 'comparison.svg'}")
