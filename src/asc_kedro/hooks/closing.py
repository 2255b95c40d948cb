"""What a run tells the user when it ends."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asc_kedro.report.summary import methods_table, reported_split


def closing_words(results: dict[str, Any], reporting: Path, run: dict[str, Any]) -> str:
    """Sum up the last stage that ran, from the run's outputs by their catalog names."""
    synthetic = "cohort" in results and results["cohort"].synthetic
    lines = ["", "The demo's slides are synthetic."] if synthetic else [""]
    if "metrics" in results:
        split = reported_split(results["metrics"])
        lines += [f"On the {'test' if split == 'test' else 'validation'} slides:"]
        lines += _aligned(methods_table(results["metrics"], split))
        return "\n".join([*lines, f"Report: {reporting / 'report.html'}"])
    if "slides" in results:
        slides = results["slides"]
        usable = (slides["status"] == "ok").sum()
        lines += [f"{usable} slides, {slides['tiles'].sum():,} tiles: {reporting / 'slides.csv'}"]
    if "selections" in results:
        lines += [*_search(results), f"Trials: {reporting / 'trials.csv'}"]
    return "\n".join([*lines, "Next, for test results and the report:", f"  {_command(run)}"])


def _search(results: dict[str, Any]) -> Iterator[str]:
    searches, selections = results["searches"].folds, results["selections"]
    winners = [search.winner for search in searches.values()]
    rows = [["Bounds", *(f"fold {name}" for name in searches)]]
    rows += [
        [name, *(f"{each.bounds[name]:.1f}" for each in winners)] for name in winners[0].bounds
    ]
    rows += [
        ["Selection score (validation loss)", *(f"{each.loss:.4f}" for each in winners)],
        ["  on fresh seeds", *(f"{each.winner:.4f}" for each in selections.values())],
        ["  on fresh seeds, all bounds 0", *(f"{each.plain:.4f}" for each in selections.values())],
    ]
    yield from _aligned(rows)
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
            yield f"{prefix}{key}={value if isinstance(value, str) else json.dumps(value)}"


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
