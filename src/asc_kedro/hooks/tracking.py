"""Writing stored results to MLflow: a run for the study, and under it one for each seed and trial."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time_ns
from typing import Any

import pandas as pd

from asc_kedro.encoders.records import Encoders
from asc_kedro.fewshot.records import TUNED, Retrieval
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.files import atomic
from asc_kedro.runtime.locks import locked
from asc_kedro.runtime.progress import progress, quiet
from asc_kedro.scoring.records import Fit
from asc_kedro.search.records import Searches

KEY, CONTENT = "asc.key", "asc.content"
DATABASE = "mlflow.db"
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
"""Without this, MLflow opens a study in its view for language models."""


@dataclass(frozen=True)
class Run:
    """A run is known by its name and `identity`, so that it is written once however often it is seen."""

    name: str
    kind: str
    identity: object = None
    params: dict[str, object] = field(default_factory=dict)
    metrics: dict[str, list[float]] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return digest([self.name, self.identity])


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
    outputs = Retrieval.read(fit.model.folder / TUNED).outputs if fit.method == "inc" else ()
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


def record(project: Path, study: str, runs: list[Run]) -> None:
    """Write the runs that MLflow lacks, and complete any that a kill left half written."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    database, stamp = project / DATABASE, project / f"{DATABASE}.stamp"

    def state() -> str:
        return digest(
            [study, database.stat().st_mtime_ns, [(run.key, run.metrics) for run in runs]]
        )

    with quiet(), locked(project / f"{DATABASE}.lock"):
        if not database.exists():
            _create(database)
        # Importing MLflow, only to find nothing due, would be a fifth of a repeated run.
        if not stamp.exists() or stamp.read_text() != state():
            _write_due(_Log(project, study), study, runs)
            stamp.write_text(state())


def _write_due(log: "_Log", study: str, runs: list[Run]) -> None:
    parent = log.write(Run(study, "study"), parent=None)
    if due := [run for run in runs if not log.has(run)]:
        with progress("Writing to MLflow", len(due)) as advance:
            for run in due:
                log.write(run, parent)
                advance(1)


def _create(database: Path) -> None:
    """Make the tables aside: MLflow cannot open a database whose making was cut short."""
    with TemporaryDirectory() as local, atomic(database) as scratch:
        _client(Path(local, DATABASE)).search_experiments()
        shutil.copyfile(Path(local, DATABASE), scratch)


def _client(database: Path) -> Any:
    from mlflow import MlflowClient
    from sqlalchemy import URL

    return MlflowClient(URL.create("sqlite", database=database.as_posix()).render_as_string())


class _Log:
    def __init__(self, project: Path, study: str) -> None:
        self._client = client = _client(project / DATABASE)
        experiment = client.get_experiment_by_name(study)
        if experiment and experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        artifacts = (project / "mlruns" / study).as_uri()
        self._id = (
            experiment.experiment_id
            if experiment
            else client.create_experiment(study, artifacts, EXPERIMENT_TAGS)
        )
        self._known: dict[str, Any] = {}
        token = None
        while token != "":
            page = client.search_runs([self._id], max_results=50_000, page_token=token)
            self._known.update({run.data.tags.get(KEY): run for run in page})
            token = page.token or ""

    def has(self, run: Run) -> bool:
        known = self._known.get(run.key)
        if not known or known.info.status != "FINISHED":
            return False
        return not run.metrics or bool(known.data.tags.get(CONTENT) == digest(run.metrics))

    def write(self, run: Run, parent: str | None) -> str:
        from mlflow.entities import Metric, Param, RunTag

        if self.has(run):
            return str(self._known[run.key].info.run_id)
        tags = {
            KEY: run.key,
            "kind": run.kind,
            **({"mlflow.parentRunId": parent} if parent else {}),
        }
        known = self._known.get(run.key)
        info = (known or self._client.create_run(self._id, tags=tags, run_name=run.name)).info
        # Values written again after a kill keep their time, so MLflow drops them as repeats.
        time = _now() if info.status == "FINISHED" else info.start_time
        self._client.log_batch(
            info.run_id,
            metrics=[
                Metric(name, value, time, step)
                for name, values in run.metrics.items()
                for step, value in enumerate(values)
            ],
            params=[Param(name, str(value)) for name, value in run.params.items()],
            tags=[RunTag(CONTENT, digest(run.metrics))],
        )
        self._client.set_terminated(info.run_id)
        return str(info.run_id)


def _now() -> int:
    return time_ns() // 1_000_000
