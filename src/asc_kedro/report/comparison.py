"""Finished studies side by side, and their paired differences."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import pandas as pd

from asc_kedro.evaluation.estimates import main_figures
from asc_kedro.evaluation.pairing import Difference, UnpairedError, paired_difference
from asc_kedro.evaluation.saved import TEST_SCORES, SavedScores
from asc_kedro.report.figures.estimates import forest_figure
from asc_kedro.report.summary import with_interval
from asc_kedro.report.tables import read_csv, to_csv
from asc_kedro.runtime.errors import UserError, listing
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.progress import aligned
from asc_kedro.tasks import TASKS

HEADLINES = {task.headline: task.metrics[task.headline].name for task in reversed(TASKS.values())}
"""The first task names a metric that several share, so that the AUC is not called a mean."""


def comparison(folders: Sequence[Path], methods: Sequence[str]) -> tuple[Files, list[str]]:
    """Compare studies or external validations, given by their folders. Give files, and lines to print."""
    studies = _named(folders)
    if not studies:
        raise UserError("Name at least one study's folder, besides the output folder.")
    table = pd.concat(_figures(name, folder, methods) for name, folder in studies.items())
    names = table["study"] + ": " + table["method"] if len(methods) > 1 else table["study"]
    if table["level"].nunique() > 1:
        names = names + ", by " + table["level"]
    if table["metric"].nunique() > 1:
        names = names + ", " + table["metric"].map(HEADLINES)
    files: Files = {
        "comparison.csv": to_csv(table),
        "comparison.svg": forest_figure(list(names), table, f"{_metrics(table)} (95% CI)"),
    }
    figures = map(with_interval, table.to_dict("records"))
    rows = map(list, zip(names, figures, strict=True))
    lines = aligned([["Study", f"{_metrics(table)} (95% CI)"], *rows])
    differences, unpaired = _differences(studies, table)
    if len(differences):
        files["differences.csv"] = to_csv(differences)
        lines += ["Paired differences, each study minus the other:", *aligned(_rows(differences))]
    if unpaired:
        lines += ["Not paired:", listing(unpaired)]
    return files, lines


def _named(folders: Sequence[Path]) -> dict[str, Path]:
    """Name folders by as many of their last parts as tell them apart, such as `a/prediction`."""
    paths, parts = list(dict.fromkeys(folder.resolve() for folder in folders)), 1
    while len(named := {"/".join(path.parts[-parts:]): path for path in paths}) < len(paths):
        parts += 1
    return named


def _figures(name: str, folder: Path, methods: Sequence[str]) -> pd.DataFrame:
    if not (folder / "intervals.csv").is_file():
        raise UserError(f"{folder} is not a finished study: it has no intervals.csv.")
    figures = main_figures(read_csv((folder / "intervals.csv").read_bytes()))
    if not (wanted := figures["method"].isin(methods)).any():
        raise UserError(
            f"{folder} has no result of {' or '.join(methods)}. Its methods are: "
            f"{', '.join(figures['method'])}."
        )
    columns = ["study", "method", "value", "low", "high", "level", "metric"]
    return figures[wanted].assign(study=name)[columns]


def _metrics(table: pd.DataFrame) -> str:
    return " or ".join(HEADLINES[metric] for metric in table["metric"].unique())


def _differences(studies: dict[str, Path], table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Subtract each study from every later one, method by method. Say why any pair is left out."""
    found = {name: SavedScores.at(folder) for name, folder in studies.items()}
    saved = {name: scores for name, scores in found.items() if scores}
    unpaired = [
        f"{name} has no {TEST_SCORES}. Run it again, which reuses its stored work"
        for name in found
        if name not in saved and len(found) > 1
    ]
    rows = []
    for method, names in table.groupby("method", sort=False)["study"]:
        results = {name: saved[name].results(str(method)) for name in names if name in saved}
        for other, study in combinations(results, 2):
            try:
                difference = paired_difference(results[study], results[other])
                rows.append((study, other, method, *difference))
            except UnpairedError as reason:
                unpaired.append(f"{other} and {study}: {reason}")
    columns = ["study", "other", "method", *Difference._fields]
    return pd.DataFrame(rows, columns=columns), list(dict.fromkeys(unpaired))


def _rows(differences: pd.DataFrame) -> list[list[str]]:
    rows = [
        [
            r["study"],
            r["other"],
            r["method"],
            with_interval(r, "+"),
            f"{r['shared']:,} {r['level']}s",
        ]
        for r in differences.to_dict("records")
    ]
    return [["Study", "Other", "Method", f"{_metrics(differences)} (95% CI)", "Shared"], *rows]
