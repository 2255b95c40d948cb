"""Finding a study's encoders: a list in `backbone.model`, or a table's columns of features."""

import re
from collections.abc import Sequence

from asc_kedro.bags.importing import import_features
from asc_kedro.cohort.records import Cohort
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import file_name
from asc_kedro.runtime.runner import Runtime
from asc_kedro.several.records import Branch
from asc_kedro.slides.records import Tiles
from asc_kedro.slides.settings import TileSettings


def with_other_features(
    tiles: Tiles, cohort: Cohort, settings: TileSettings, runtime: Runtime
) -> Tiles:
    """Import the columns of features after the first. A slide fails if any of its files does."""
    if not (names := cohort.feature_columns):
        return tiles
    columns = {
        name: import_features(cohort.with_features(name).sources, runtime, settings)
        for name in names[1:]
    }
    failures = {
        s: why for column in (*columns.values(), tiles) for s, why in column.failures.items()
    }

    def sound(column: Tiles) -> Tiles:
        return Tiles(
            slides={name: slide for name, slide in column.slides.items() if name not in failures},
            imported={name: bag for name, bag in column.imported.items() if name not in failures},
            failures=failures,
        )

    columns = {name: sound(column) for name, column in ({names[0]: tiles} | columns).items()}
    return columns[names[0]].model_copy(update={"columns": columns})


def plan_branches(tiles: Tiles, settings: BackboneSettings) -> dict[str, Branch]:
    """Give each encoder its tiles and its settings, if there are several."""
    if tiles.imported and settings.others:
        raise UserError(
            "backbone.model lists several encoders, but the cohort brings its own features. Give "
            "slides without features, or unset it and give each encoder a column features_NAME."
        )
    if not settings.others:
        return {name: Branch(tiles=part, backbone=settings) for name, part in tiles.columns.items()}
    models = (settings.model, *settings.others)
    return {
        name: Branch(tiles=tiles, backbone=settings.model_copy(update={"model": m, "others": ()}))
        for name, m in zip(short_names(models), models, strict=True)
    }


def short_names(models: Sequence[str]) -> list[str]:
    """Name each model by the last part of its path that tells it from the others."""
    paths = [re.split(r"[/\\:]", model.rstrip("/\\"))[::-1] for model in models]
    choices = [
        [file_name(path[min(depth, len(path) - 1)][:60]).casefold() for path in paths]
        for depth in range(max(map(len, paths)))
    ]
    numbered = [f"{name}-{place}" for place, name in enumerate(choices[0], 1)]
    return next(names for names in (*choices, numbered) if len(set(names)) == len(names))
