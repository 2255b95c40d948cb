"""The tables of slides, folds and trials, and writing any table for a spreadsheet."""

import io
import re

import pandas as pd

from asc_kedro.bags.records import Bags
from asc_kedro.cohort.records import Cohort, Folds
from asc_kedro.encoders.records import Consistency
from asc_kedro.search.records import Searches
from asc_kedro.slides.records import Tiles

FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?$)[-+=@\t\r]")


def slides_table(cohort: Cohort, tiles: Tiles, bags: Bags | None = None) -> pd.DataFrame:
    """List every row of the slide table, with the reason if it failed. Bags know more corrupt tiles."""
    lost = {
        name: bag.summary.corrupt
        for own in (bags.sets if bags else ())
        for name, bag in own.items()
    }
    rows = []
    for name, row in cohort.rows.items():
        if name not in tiles:
            rows.append((name, "failed", tiles.failures[name], 0, float("nan")))
            continue
        tiling = tiles.slides[name].tiling if name in tiles.slides else None
        corrupt = (tiling.corrupt if tiling else 0) + lost.get(name, 0)
        reason = f"{corrupt} corrupt tiles skipped" if corrupt else ""
        mpp = tiling.grid.mpp if tiling else row.source.mpp or float("nan")
        rows.append((name, "ok", reason, tiles.count(name) - lost.get(name, 0), mpp))
    return pd.DataFrame(rows, columns=["slide_id", "status", "reason", "tiles", "mpp"])


def folds_table(cohort: Cohort, folds: Folds) -> pd.DataFrame:
    rows = []
    for fold in folds.folds:
        sides = {"val": fold.check, "train": fold.train, "test": fold.test}
        splits = {slide: split for split, slides in sides.items() for slide in slides}
        rows += [(fold.name, s, cohort.rows[s].patient, splits[s]) for s in sorted(splits)]
    table = pd.DataFrame(rows, columns=["fold", "slide_id", "patient", "split"])
    return table if cohort.patients_known else table.assign(patient="")


def trials_table(searches: Searches) -> pd.DataFrame:
    rows = [
        {"fold": fold, "trial": index, "val_loss": trial.loss, **trial.bounds}
        for fold, search in searches.folds.items()
        for index, trial in enumerate(search.trials)
    ]
    return pd.DataFrame(rows, columns=None if rows else ["fold", "trial", "val_loss"])


def consistency_table(consistency: Consistency) -> pd.DataFrame:
    rows = [
        (fold, operation, error, measures.displacement[operation])
        for fold, measures in consistency.folds.items()
        for operation, error in measures.error.items()
    ]
    return pd.DataFrame(rows, columns=["fold", "operation", "error", "displacement"])


def read_csv(content: bytes) -> pd.DataFrame:
    """Read a table of estimates that `to_csv` wrote. A site or class called `NA` or `1` stays text."""
    names = dict.fromkeys(("site", "class"), str)
    return pd.read_csv(io.BytesIO(content), keep_default_na=False, dtype=names)


def to_csv(table: pd.DataFrame) -> bytes:
    """Write CSV in which text that a spreadsheet would run as a formula starts with a quote."""
    safe = table.copy()
    for name in table.select_dtypes(exclude="number"):
        risky = {text: f"'{text}" for text in table[name].unique() if FORMULA.match(str(text))}
        safe[name] = table[name].replace(risky)
    return str(safe.to_csv(index=False, float_format="%.8g", lineterminator="\n")).encode()
