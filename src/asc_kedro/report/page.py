"""The study's report: one self-contained page, beside its tables and figures."""

from asc_kedro.encoders.records import PICTURES, Consistency
from asc_kedro.evaluation.estimates import seed_deviations
from asc_kedro.evaluation.patients import patients_table
from asc_kedro.evaluation.saved import SavedScores
from asc_kedro.evaluation.scored import reported
from asc_kedro.evaluation.tile_metrics import mean_tile_aucs
from asc_kedro.report.cases import cases
from asc_kedro.report.figures.consistency import measures_figure, operations_figure, paths_figure
from asc_kedro.report.figures.estimates import curve_figure
from asc_kedro.report.figures.search import search_figure
from asc_kedro.report.findings import Findings
from asc_kedro.report.paper import saved_shares, write_paper
from asc_kedro.report.performance import performance
from asc_kedro.report.render import render
from asc_kedro.report.retrieval import example_tiles, first_grid, gallery_table, grid_table
from asc_kedro.report.summary import BLEND_PHRASES, cohort_table, methods_table
from asc_kedro.report.tables import folds_table, slides_table, to_csv
from asc_kedro.report.tripod import tripod_table
from asc_kedro.report.views import study_view
from asc_kedro.runtime.arrays import read_arrays
from asc_kedro.runtime.files import Files
from asc_kedro.scoring.records import FINAL


def build_report(findings: Findings) -> Files:
    """Return the reporting folder's files by their paths."""
    cohort, folds, shipped = findings.cohort, findings.folds, findings.folds.shipped.name
    scored = findings.scored
    results = reported(scored)
    split = results[0].split
    shown = performance(results, findings.intervals, findings.differences, findings.classes)
    more = {
        "SD over seeds": seed_deviations(results),
        "Tile AUC": mean_tile_aucs(findings.metrics, folds),
    }
    grid = grid_table(next(iter(findings.by_encoder().values()), findings))
    galleries = gallery_table(findings)
    figures = shown.figures | _consistency_figures(findings.consistency)
    if findings.searches.folds:
        figures["search"] = search_figure(findings.searches, shipped)
    if len(galleries):
        figures["gallery"] = curve_figure(galleries, "Positive slides in the gallery")
    view, paper = study_view(findings), write_paper(findings, shown)
    roles = {split, "test", "unlabelled"}
    methods = methods_table(cohort.task, findings.intervals, findings.differences, more)
    page = render(
        "report.html",
        findings=findings,
        split=split,
        performance=shown,
        classes=cohort_table(cohort, folds),
        methods=methods,
        phrases={fit.method: fit.phrase for fit in findings.fits.fits} | BLEND_PHRASES,
        shares=saved_shares(findings),
        cases=cases(view, [s for s in view.listing.slides if s.role in roles], findings.runtime),
        paper=paper,
        tripod=tripod_table(findings, shown, paper),
        grid=first_grid(grid) if len(grid) else [],
        example_tiles=example_tiles(findings.retrievals),
        figures=figures,
    )
    tables = {
        "slides": slides_table(cohort, findings.tiles, findings.bags),
        "folds": folds_table(cohort, folds),
        "consistency": findings.consistency_table,
        "views": findings.views,
        **({"inc_grid": grid, "inc_gallery": galleries} if len(grid) else {}),
        **shown.tables,
        **{
            name: getattr(findings, name)
            for name in ("trials", "predictions", "metrics", "intervals", "differences", "classes")
        },
    }
    if cohort.patients_known:
        wanted = {(FINAL, name) for name in (split, "test", "unlabelled")}
        tables["patients"] = patients_table(r for r in scored if (r.method, r.split) in wanted)
    return {
        "report.html": page,
        **view.files(),
        **SavedScores.of(results).files(),
        **{f"{name}.csv": to_csv(table) for name, table in tables.items()},
        **{f"figures/{name}.svg": figure for name, figure in figures.items()},
    }


def _consistency_figures(consistency: Consistency) -> dict[str, bytes]:
    if not consistency.pictures:
        return {}
    measures = list(consistency.folds.values())
    arrays = read_arrays(consistency.pictures.folder / PICTURES)
    operations = list(measures[0].error)
    return {
        "operations": operations_figure(operations, arrays["samples"]),
        "consistency": measures_figure(measures),
        "paths": paths_figure(operations, arrays["paths"]),
    }
