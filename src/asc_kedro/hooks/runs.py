"""What MLflow is told: a run for the study, and under it one for each backbone, seed and trial."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from asc_kedro.encoders.records import Encoders
from asc_kedro.evaluation.estimates import headlines
from asc_kedro.fewshot.records import TUNED, Retrieval
from asc_kedro.hooks.config import StudyConfigLoader
from asc_kedro.report.summary import methods_table, reported_split
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.files import PUBLISHED, Files, files_in
from asc_kedro.scoring.records import FINAL, Fit, split_encoder
from asc_kedro.search.records import Searches

NOT_OF_THE_STUDY = {"runtime", "predict", "budget"}


@dataclass(frozen=True)
class Run:
    """A run is known by its name and `identity`, so that it is written once however often it is seen."""

    name: str
    kind: str
    identity: object = None
    params: dict[str, object] = field(default_factory=dict)
    metrics: dict[str, list[float]] = field(default_factory=dict)
    files: Files = field(default_factory=dict)
    description: str = ""

    @property
    def key(self) -> str:
        return digest([self.name, self.identity])


def study_run(config: StudyConfigLoader, results: dict[str, Any]) -> Run:
    """MLflow never changes a parameter, so other parameters, or another table, make another run."""
    parameters = config.parameters.model_dump(mode="json", exclude=NOT_OF_THE_STUDY)
    (params,) = pd.json_normalize(parameters).to_dict("records")
    metrics: dict[str, list[float]] = {}
    files: Files = {}
    description = ""
    if {"report", "folds", "intervals", "metrics"} <= results.keys():
        split, rows = reported_split(results["metrics"]), headlines(results["intervals"])
        for row in rows[rows["method"] == FINAL].to_dict("records"):
            name = f"{split}_{row['metric']}"
            metrics |= {
                name: [row["value"]],
                f"{name}_low": [row["low"]],
                f"{name}_high": [row["high"]],
            }
        description = _description(results, split)
        model = files_in(config.reporting / "model")
        files = {f"model/{name}": path for name, path in model.items() if name != PUBLISHED}
        files |= {name: config.reporting / name for name in ("report.html", "intervals.csv")}
    identity = [params, results.get("cohort")]
    return Run(config.parameters.study, "study", identity, params, metrics, files, description)


def _description(results: dict[str, Any], split: str) -> str:
    """MLflow shows it at the top of the run's page, and the metrics only far below."""
    table = methods_table(
        results["folds"].shipped.task, results["intervals"], results["differences"]
    )
    slides = "test" if split == "test" else "validation"
    figures = [
        f"{table[0][1]} on the {slides} slides: {row[1]}." for row in table if row[0] == FINAL
    ]
    return " ".join([*figures, "The report and the model are under Artifacts."])


def child_runs(results: dict[str, Any]) -> list[Run]:
    # Only `fits` has every encoder's, but a run that stops early lacks it.
    names = ["fits"] if "fits" in results else [name for name in results if name.endswith("_fits")]
    fits = [fit for name in names for fit in results[name].fits]
    runs = seed_runs(fits, results.get("metrics"))
    if "encoders" in results:
        runs += backbone_runs(results["encoders"])
    if "searches" in results:
        runs += trial_runs(results["searches"])
    return runs


def seed_runs(fits: list[Fit], metrics: pd.DataFrame | None) -> list[Run]:
    measured: dict[tuple[str, str, int], dict[str, list[float]]] = {}
    for row in [] if metrics is None else metrics.to_dict("records"):
        own = measured.setdefault((row["method"], row["fold"], row["seed"]), {})
        own[f"{row['split']}_{row['metric']}"] = [row["value"]]
    return [
        Run(
            f"{fit.method}, fold {fit.fold}, seed {fit.seed}",
            "seed",
            identity=fit.scores.folder.name,
            params={
                "method": fit.method,
                "fold": fit.fold,
                "seed": fit.seed,
                **fit.parameters,
                **_tuned(fit),
            },
            metrics=measured.get((fit.method, fit.fold, fit.seed), {}),
        )
        for fit in fits
    ]


def _tuned(fit: Fit) -> dict[str, object]:
    """Give the setting that a repeat of INC chose for each output."""
    is_inc = split_encoder(fit.method)[0] == "inc"
    outputs = Retrieval.read(fit.model.folder / TUNED).outputs if is_inc else ()
    return {
        key: ", ".join(str(getattr(own.chosen, key)) for own in outputs)
        for key in ("flatten", "k", "similarity", "temperature")
        if outputs
    }


def backbone_runs(encoders: Encoders) -> list[Run]:
    """Give each phase of an encoder's training a run, with the loss's parts as curves."""
    folds = {
        encoder: fold for fold, encoder in encoders.folds.items() if encoder.method != "frozen"
    }
    return [
        Run(
            f"backbone, fold {fold}, {phase.objective}",
            "backbone",
            identity=[encoder.entry.digest, index],
            params={
                "model": encoder.model,
                "method": encoder.method,
                "batch_size": phase.batch_size,
            },
            metrics={f"loss_{name}": curve for name, curve in phase.curves.items()},
        )
        for encoder, fold in folds.items()
        for index, phase in enumerate(encoder.history().phases)
    ]


def trial_runs(searches: Searches) -> list[Run]:
    return [
        Run(
            f"trial {index}, fold {fold}",
            "trial",
            identity=trial,
            params={"fold": fold, "trial": index, **trial.bounds},
            metrics={"val_loss": [trial.loss]},
        )
        for fold, search in searches.folds.items()
        for index, trial in enumerate(search.trials)
    ]
