"""The items of the TRIPOD+AI checklist (Collins et al., BMJ 2024) that a study can answer itself."""

from asc_kedro.report.findings import Findings
from asc_kedro.report.paper import Paper
from asc_kedro.report.performance import Performance
from asc_kedro.report.summary import Table, with_interval


def tripod_table(findings: Findings, performance: Performance, paper: Paper) -> Table:
    cohort, task = findings.cohort, findings.cohort.task
    targets = [
        row.target for name, row in cohort.rows.items() if row.target and name in findings.tiles
    ]
    by_site = len(performance.sites) > 2
    unlabelled = len(findings.folds.shipped.unlabelled)
    missing = [
        paper.omissions or "Every slide of the table could be processed.",
        f"Slides without a label ({unlabelled:,}) were scored, but not measured."
        * bool(unlabelled),
        "A missing covariate was set to the training slides' average." * bool(cohort.covariates),
    ]
    measures = ", ".join(row[0] for row in performance.metrics[1:])
    headline = f"{performance.auc_name} {with_interval(performance.auc)}, by {performance.level}."
    covariates = f", and {', '.join(cohort.covariates)}" * bool(cohort.covariates)
    items = [
        ("7", "Data preparation", paper.features),
        ("8a", "Outcome", f"{task.describe(targets)}."),
        (
            "9b",
            "Predictors",
            f"The embeddings of each slide's tiles{covariates}. {paper.annotations}",
        ),
        ("11", "Missing data", " ".join(missing)),
        ("12a", "Use of the data", paper.design),
        ("12b", "Handling of predictors", paper.reduction),
        ("12c", "Model building", f"{paper.methods} {paper.training} {paper.search} {paper.blend}"),
        ("12d, 23b", "Differences between sites", "See the table by site." * by_site),
        ("12e", "Measures", f"{measures}. {paper.statistics}"),
        (
            "13",
            "Class imbalance",
            "Both sides of each class weighed alike in the training loss, and the scores were then recalibrated."
            * task.has_classes,
        ),
        ("15", "Model output", paper.calibration.replace("It was", "The final model was", 1)),
        ("18f", "Code", paper.software),
        (
            "20a, 21",
            "Participants",
            f"{paper.cohort} The table of the cohort counts each side of the split, and folds.csv lists the slides.",
        ),
        ("22", "Model specification", "The folder model/ holds all that prediction needs."),
        (
            "23a",
            "Performance",
            f"{headline} All estimates are in intervals.csv." * bool(performance.auc),
        ),
        (
            "27a",
            "Poor input",
            "A new slide that cannot be read gets no score, and one unlike the training slides is flagged.",
        ),
    ]
    return [["Item", "Topic", "This study"], *(list(item) for item in items if item[2])]
