"""What the report shows of INC: its grid, its gallery's size, and what it retrieved."""

from collections import defaultdict

import pandas as pd
from PIL import Image

from asc_kedro.evaluation.estimates import learning_curve
from asc_kedro.evaluation.scored import join
from asc_kedro.fewshot.records import EXAMPLE_TILES, TUNED, Examples, Retrieval
from asc_kedro.report.findings import Findings
from asc_kedro.report.pictures import encoded
from asc_kedro.runtime.arrays import read_arrays
from asc_kedro.scoring.records import Fit


def grid_table(findings: Findings) -> pd.DataFrame:
    """List every setting that each repeat tried."""
    rows = [
        {
            "fold": fit.fold,
            "seed": fit.seed,
            "output": name,
            **point.model_dump(),
            "chosen": point == tuned.chosen,
        }
        for fit in findings.fits.fits
        if fit.method == "inc"
        for name, tuned in zip(
            findings.cohort.task.outputs,
            Retrieval.read(fit.model.folder / TUNED).outputs,
            strict=True,
        )
        for point in tuned.grid
    ]
    return pd.DataFrame(rows)


def first_grid(grid: pd.DataFrame) -> list[list[str]]:
    """Format the first repeat's grid in its chosen space, with one row a setting."""
    keys = ["fold", "seed", "output", "flatten"]
    own = grid[(grid[keys] == grid[grid["chosen"]][keys].iloc[0]).all(axis=1)]
    formats = {
        "k": ("k", "{}"),
        "similarity": ("t", "{:.3f}"),
        "temperature": ("Temperature", "{:g}"),
        "auc": ("Check AUC", "{:.3f}"),
    }
    rows = [
        [*(form.format(row[key]) for key, (_, form) in formats.items()), "chosen" * row["chosen"]]
        for row in own.to_dict("records")
    ]
    return [[*(name for name, _ in formats.values()), ""], *rows]


def gallery_table(findings: Findings) -> pd.DataFrame:
    """Give the test AUC at each number of gallery slides that a fold could supply."""
    by_size: dict[int, list[Fit]] = defaultdict(list)
    for fit in findings.gallery_curve.fits:
        slides = max(tuned.slides for tuned in Retrieval.read(fit.model.folder / TUNED).outputs)
        # Sizes beyond what a fold can supply give the same fit again.
        if all((fit.fold, fit.seed) != (other.fold, other.seed) for other in by_size[slides]):
            by_size[slides].append(fit)
    return learning_curve(
        {size: join(findings.cohort, findings.folds, fits) for size, fits in by_size.items()}
    )


def example_tiles(examples: Examples) -> dict[str, bytes]:
    arrays = read_arrays(examples.tiles.folder / EXAMPLE_TILES) if examples.tiles else {}
    return {key: encoded(Image.fromarray(pixels)) for key, pixels in arrays.items()}
