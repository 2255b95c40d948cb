"""Planning folds. A given split, cross-validation and draws of a budget are all lists of folds."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from asc_kedro.cohort.pairs import plan_pairs
from asc_kedro.cohort.partition import draw, ids, others, partition
from asc_kedro.cohort.records import Cohort, Fold, Folds, Protocol, Row, Task, groups
from asc_kedro.cohort.settings import BudgetSettings, CohortSettings
from asc_kedro.runtime.errors import UserError, listing

SHIPPED = "all"


@dataclass(frozen=True)
class _Sides:
    name: str
    train: list[Row]
    test: list[Row]
    val: list[Row] = field(default_factory=list)


def plan_folds(cohort: Cohort, settings: CohortSettings, without: Collection[str] = ()) -> Folds:
    """Plan the study's folds, leaving out some slides. Refuse folds that lack a class."""
    rows = sorted(
        (row for row in cohort.rows.values() if row.slide_id not in without),
        key=lambda row: row.slide_id,
    )
    if cohort.protocol and not settings.train_slides:
        sides, design = _prescribed(cohort.protocol, rows), cohort.protocol.design
    else:
        sides, design = _outer(rows, settings, cohort)
    unlabelled = ids([row for row in rows if not row.target and row.split != "test"])
    shipped = next((side for side in sides if not side.test), sides[0])
    folds = [
        _fold(side, cohort, unlabelled if side is shipped else (), settings.seed) for side in sides
    ]
    if problems := [problem for fold in folds if (problem := _lack(fold))]:
        which, merging = (
            (" of some class", "merge or blank rare classes, ") if cohort.task.classes else ("", "")
        )
        raise UserError(
            f"{cohort.name} has too few patients{which} for {design}:\n{listing(problems)}\n"
            f"Label more slides, {merging}or change the split."
        )
    return Folds(
        folds=tuple(folds),
        design=design,
        synthetic=cohort.synthetic,
        origins=cohort.origins,
        same_patient_ids=settings.same_patient_ids,
    )


def budget_folds(cohort: Cohort, folds: Folds, settings: BudgetSettings) -> Folds:
    """Draw fewer training slides for each tested fold. A draw is named `<fold>/<budget>-<draw>`."""
    tested, smaller = [fold for fold in folds.folds if fold.test], []
    draws = math.ceil(settings.draws / max(1, len(tested)))
    for fold, budget, index in product(tested, settings.slides, range(draws)):
        train, test, check = (
            [cohort.rows[s] for s in own] for own in (fold.train, fold.test, fold.check)
        )
        drawn = draw(train, cohort.task, budget, np.random.default_rng(index))
        own = _fold(
            _Sides(f"{fold.name}/{budget}-{index}", drawn, test, others(check, train)),
            cohort,
            (),
            index,
        )
        if budget <= len(train) and not _lack(own):
            annotations = {
                slide: entry for slide, entry in fold.annotations.items() if slide in own.targets
            }
            smaller.append(own.model_copy(update={"annotations": annotations}))
    if not smaller:
        raise UserError(
            "No budget in budget.slides fits the training slides of a tested fold with all classes."
        )
    return Folds(
        folds=tuple(smaller), design="draws of smaller label budgets", synthetic=folds.synthetic
    )


def _prescribed(protocol: Protocol, rows: list[Row]) -> list[_Sides]:
    return [
        _Sides(
            str(index), **{side: [row for row in rows if row.slide_id in ids] for side, ids in own}
        )
        for index, own in enumerate(protocol.folds)
    ]


def _outer(rows: list[Row], settings: CohortSettings, cohort: Cohort) -> tuple[list[_Sides], str]:
    table, labelled = cohort.name, [row for row in rows if row.target]
    has_split, has_folds = any(row.split for row in rows), any(row.fold for row in rows)
    if has_split and has_folds:
        raise UserError(
            f"{table} has both a split and a fold column. Have one of them ignored: "
            "cohort.columns.split=none or cohort.columns.fold=none"
        )
    given = _Sides(
        "0",
        train=[row for row in labelled if row.split in ("train", None)],
        test=[row for row in rows if row.split == "test"],
        val=[row for row in labelled if row.split == "val"],
    )
    if (has_split or has_folds or settings.train_slides) and (
        settings.folds == "site" or settings.repeats > 1
    ):
        raise UserError(
            "cohort.folds=site and cohort.repeats are for cross-validation, but the table's split "
            "or fold column, or cohort.train_slides, decides the folds. Remove one or the other; "
            "cohort.columns.split=none has a split ignored."
        )
    if settings.train_slides:
        return _draws(given, cohort.task, settings.train_slides, settings)
    if settings.draws > 1:
        raise UserError("cohort.draws repeats a label budget. Set cohort.train_slides too.")
    if has_split:
        return [given], "the table's split"
    tests, design = _test_sides(labelled, settings, cohort)
    if SHIPPED in tests:
        raise UserError(f"{table}: '{SHIPPED}' names the fold of all slides. Rename that value.")
    sides = [_Sides(name, others(labelled, test), test) for name, test in tests.items()]
    return [*sides, _Sides(SHIPPED, labelled, [])], design


def _test_sides(
    rows: list[Row], settings: CohortSettings, cohort: Cohort
) -> tuple[dict[str, list[Row]], str]:
    table, unit = cohort.name, "patient" if cohort.patients_known else "slide"
    if any(row.fold for row in rows):
        return _by_column(rows, "fold"), "the table's cross-validation folds"
    if settings.folds == "site":
        if not all(row.site for row in rows) or len({row.site for row in rows}) < 2:
            raise UserError(f"cohort.folds=site needs two sites in {table}, and one on every row.")
        return _by_column(rows, "site"), "leave-one-site-out cross-validation"
    if (patients := len({row.patient for row in rows})) < settings.folds:
        raise UserError(
            f"{table} has {patients} labelled {unit}s: too few for {settings.folds} folds."
        )
    tests = [
        test
        for repeat in range(settings.repeats)
        for test in partition(
            rows, cohort.task, settings.folds, np.random.default_rng([settings.seed, repeat])
        )
    ]
    repeated = f", repeated {settings.repeats} times" if settings.repeats > 1 else ""
    design = f"{settings.folds}-fold cross-validation by {unit}{repeated}"
    return {str(index): test for index, test in enumerate(tests)}, design


def _by_column(rows: list[Row], column: str) -> dict[str, list[Row]]:
    alike = groups(rows, lambda row: getattr(row, column))
    return dict(sorted((getattr(group[0], column), group) for group in alike))


def _draws(
    given: _Sides, task: Task, budget: int, settings: CohortSettings
) -> tuple[list[_Sides], str]:
    if budget > len(given.train) - (not given.test):
        raise UserError(
            f"cohort.train_slides is {budget}, but there are {len(given.train)} slides to draw "
            f"from{'' if given.test else ' and test on'}. Lower it."
        )
    sides = []
    for index in range(settings.draws):
        train = draw(given.train, task, budget, np.random.default_rng([settings.seed, index]))
        sides.append(_Sides(str(index), train, given.test or others(given.train, train), given.val))
    draws = "one draw" if settings.draws == 1 else f"{settings.draws} draws"
    return sides, f"{draws} of {budget} training slides"


def _fold(sides: _Sides, cohort: Cohort, unlabelled: tuple[str, ...], seed: int) -> Fold:
    task, known = cohort.task, sides.train + sides.val
    slides = (*ids(known + sides.test), *unlabelled) if cohort.covariates else ()
    return Fold(
        name=sides.name,
        task=task,
        train=ids(sides.train),
        pairs=plan_pairs(sides.train, sides.val, task, np.random.default_rng(seed)),
        test=ids(sides.test),
        unlabelled=unlabelled,
        targets={row.slide_id: row.target for row in known if row.target},
        patients={row.slide_id: row.patient for row in known},
        covariates={slide: cohort.rows[slide].covariates for slide in slides},
        covariate_names=cohort.covariates,
    )


def _lack(fold: Fold) -> str | None:
    needs = [("training slides", fold.train), ("validation slides", fold.check)]
    needs += [("slides that an inner fold fits on", pair.fit) for pair in fold.pairs]
    for what, slides in needs:
        if lack := fold.task.lack(fold.targets_of(slides), what):
            return f"fold {fold.name}: {lack}"
    if (patients := len(set(fold.patients_of(fold.check)))) < (fewest := fold.task.fewest_checks):
        return (
            f"fold {fold.name}: {patients} patients are left to check on, and {fewest} are needed"
        )
    return None
