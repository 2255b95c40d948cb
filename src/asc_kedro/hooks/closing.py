"""What a run tells the user when it ends."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from asc_kedro.evaluation.estimates import headlines
from asc_kedro.evaluation.tile_metrics import mean_tile_aucs
from asc_kedro.fewshot.records import TUNED, Retrieval
from asc_kedro.hooks.config import StudyConfigLoader
from asc_kedro.model.opening import read_card
from asc_kedro.model.sites import site_words
from asc_kedro.report.summary import class_figures, methods_table, reported_split
from asc_kedro.report.tables import read_csv
from asc_kedro.runtime.errors import listing
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.progress import aligned
from asc_kedro.scoring.records import Fits
from asc_kedro.tasks import Task


def closing_words(results: dict[str, Any], config: StudyConfigLoader, run: dict[str, Any]) -> str:
    """Sum up the last stage that ran, from the run's outputs by their catalog names."""
    reporting = config.reporting
    synthetic = "cohort" in results and results["cohort"].synthetic
    lines = ["", "The demo's slides are synthetic."] if synthetic else [""]
    if "new_scores" in results:
        lines += [*_predictions(results["new_scores"]), *_validation(results["heatmaps"], config)]
        return "\n".join([*lines, f"Results: {config.prediction}", _review(config.prediction)])
    if {"report", "folds", "metrics", "intervals"} <= results.keys():
        slides = "test" if reported_split(results["metrics"]) == "test" else "validation"
        more = {"Tile AUC": mean_tile_aucs(results["metrics"], results["folds"])}
        lines += _performance(
            f"On the {slides} slides", results["folds"].shipped.task, results, more
        )
        lines += [f"Model: {reporting / 'model'}", _review(reporting)]
        return "\n".join([*lines, f"Report: {reporting / 'report.html'}"])
    if "to_label" in results:
        slides = listing([f"{r.rank}. {r.slide_id}" for r in results["to_label"].itertuples()])
        return "\n".join(
            [
                *lines,
                f"Label these next:\n{slides}",
                f"The list, with reasons: {reporting / 'to_label.csv'}",
                "Put the labels in your slide table. Then ask again for more, or run the study.",
            ]
        )
    if figures := [name for name in ("ablation", "budget") if f"{name}_figure" in results]:
        return "\n".join([*lines, *(f"Figure: {reporting / name / name}.svg" for name in figures)])
    if "slides" in results:
        slides = results["slides"]
        lines += [
            f"{(slides['status'] == 'ok').sum()} slides, {slides['tiles'].sum():,} tiles: {reporting / 'slides.csv'}"
        ]
        lines += [f"Contact sheet: {reporting / 'preprocessing/contact_sheet.html'}"]
    if results.get("selections"):
        lines += [*_search(results), f"Trials: {reporting / 'trials.csv'}"]
    if "inc_fits" in results:
        lines += _retrieval(results["inc_fits"])
    if "forecast" in results and not results["forecast"].will_run:
        return "\n".join(lines)
    return "\n".join([*lines, "Next, for test results and the report:", f"  {_command(run)}"])


def _review(folder: Path) -> str:
    return f"To check the slides: asc-kedro view {shlex.quote(str(folder))}"


def _predictions(table: pd.DataFrame) -> list[str]:
    failed = table[table["status"] == "failed"]
    lines = [f"{len(table) - len(failed)} of {len(table)} slides were scored."]
    if len(failed):
        lines += ["These failed:", listing(list(failed["slide_id"] + ": " + failed["reason"]))]
    if "label" in table and (
        seen := (table["seen_in_training"].eq(True) & table["label"].ne("")).sum()
    ):
        lines += [
            f"{seen} labelled slides validate nothing: the model has seen them or their patients."
        ]
    if "unfamiliar" in table and (
        unfamiliar := list(table["slide_id"][table["unfamiliar"].eq(True)])
    ):
        lines += [
            "These are unlike any training slide, so their scores may mislead:",
            listing(unfamiliar),
        ]
    return [*lines, site_words(table["new_site"])] if "new_site" in table else lines


def _validation(files: Files, config: StudyConfigLoader) -> list[str]:
    tables = {
        name: read_csv(content)
        for name in ("intervals", "differences", "classes")
        if isinstance(content := files.get(f"{name}.csv"), bytes)
    }
    if not tables or not (model := config.parameters.predict.model):
        return []
    return _performance(
        "External validation on the labelled new slides", read_card(model).task, tables
    )


def _performance(
    title: str,
    task: Task,
    tables: dict[str, pd.DataFrame],
    more: dict[str, dict[str, float]] | None = None,
) -> list[str]:
    intervals = tables["intervals"]
    methods = methods_table(task, intervals, tables["differences"], more)
    lines = [f"{title}, by {headlines(intervals)['level'].iloc[0]}:", *aligned(methods)]
    if tables["classes"].empty:
        return lines
    return [
        *lines,
        "final, for each class against the rest:",
        *aligned(class_figures(tables["classes"])),
    ]


def _retrieval(fits: Fits) -> list[str]:
    own = [Retrieval.read(fit.model.folder / TUNED) for fit in fits.fits if fit.method == "inc"]
    aucs = [tuned.chosen.auc for retrieval in own for tuned in retrieval.outputs]
    if not aucs:
        return list(fits.notes)
    return [
        *fits.notes,
        f"INC's selection score (AUC on the check slides): {sum(aucs) / len(aucs):.3f}",
    ]


def _search(results: dict[str, Any]) -> Iterator[str]:
    searches, selections = results["searches"].folds, results["selections"]
    winners = [search.winner for search in searches.values()]
    rows = [["Bounds", *(f"fold {name}" for name in searches)]]
    rows += [
        [name, *(f"{each.bounds[name]:.1f}" for each in winners)] for name in winners[0].bounds
    ]
    rows += [
        ["Selection score (validation loss)", *(f"{each.loss:.4f}" for each in winners)],
        [
            "  on fresh seeds, chosen on other slides",
            *(f"{each.winner:.4f}" for each in selections.values()),
        ],
        ["  on fresh seeds, all bounds 0", *(f"{each.plain:.4f}" for each in selections.values())],
    ]
    yield from aligned(rows)
    yield "The winner was chosen on these slides, so only test slides can show a gain."


def _command(run: dict[str, Any]) -> str:
    words = ["kedro", "run", *([f"--env={run['env']}"] if run["env"] else [])]
    if params := ",".join(_assignments(run["runtime_params"] or {})):
        words += ["--params", params]
    return shlex.join(words)


def _assignments(params: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in params.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}{key}={text}"
