"""Writing runs to MLflow: to the project's own database, or to wherever MLFLOW_TRACKING_URI says."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time_ns
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from asc_kedro.hooks.runs import Run
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.files import Files, atomic, write_files
from asc_kedro.runtime.ledger import checksum
from asc_kedro.runtime.locks import locked
from asc_kedro.runtime.progress import progress, quiet

KEY, CONTENT, PARENT = "asc.key", "asc.content", "mlflow.parentRunId"
DESCRIPTION = "mlflow.note.content"
DATABASE = "mlflow.db"
EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    DESCRIPTION: "To see the study's runs, choose Model training at the top left.",
}
RUNS_PAGE = "{}/#/experiments/{}/runs?workflowType=machine_learning"
"""Whatever its tags, only such an address keeps a study out of MLflow's view for language models."""
LOCAL_UI = "http://127.0.0.1:5000"
DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # MLflow's own would wait for minutes on a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def record(project: Path, study: Run, runs: list[Run]) -> str:
    """Write the runs that MLflow lacks, complete any that a kill cut short, and say where they show."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    database, stamp = project / DATABASE, project / f"{DATABASE}.stamp"

    def state() -> str:
        contents = [(run.key, _content(run)) for run in (study, *runs)]
        return digest([database.stat().st_mtime_ns, contents])

    with quiet(), locked(project / f"{DATABASE}.lock"):
        if uri := os.environ.get("MLFLOW_TRACKING_URI"):
            experiment = _write_due(_Log(uri, study.name, None), study, runs)
            return _directions(experiment, uri)
        if not database.exists():
            _create(database)
        # Importing MLflow, only to find nothing due, would be a fifth of a repeated run.
        known, _, experiment = (stamp.read_text() if stamp.exists() else "").partition(" ")
        if known != state():
            artifacts = (project / "mlruns" / study.name).as_uri()
            experiment = _write_due(_Log(_uri(database), study.name, artifacts), study, runs)
            stamp.write_text(f"{state()} {experiment}")
    return _directions(experiment)


def _directions(experiment: str, uri: str = "") -> str:
    if (server := urlsplit(uri)).scheme in ("http", "https"):
        # The address may hold a password.
        public = server._replace(netloc=server.netloc.rpartition("@")[2]).geturl()
        return RUNS_PAGE.format(public.rstrip("/"), experiment)
    store = ' --backend-store-uri "$MLFLOW_TRACKING_URI"' if uri else ""
    return f"run `mlflow ui{store}`, and open {RUNS_PAGE.format(LOCAL_UI, experiment)}"


def _write_due(log: "_Log", study: Run, runs: list[Run]) -> str:
    """Return the experiment's id."""
    parent = log.write(study, parent=None)
    if due := [run for run in runs if not log.has(run, parent)]:
        with progress("Writing to MLflow", len(due)) as advance:
            for run in due:
                log.write(run, parent)
                advance(1)
    return log.id


def _content(run: Run) -> str:
    """A model's card has the checksums of its weights, so they need not be read."""
    files = [
        checksum(file) for name, file in run.files.items() if name.endswith((".html", ".json"))
    ]
    return digest([run.metrics, files] if files else run.metrics)


def _create(database: Path) -> None:
    """Make the tables aside: MLflow cannot open a database whose making was cut short."""
    from mlflow import MlflowClient

    with TemporaryDirectory() as local, atomic(database) as scratch:
        MlflowClient(_uri(Path(local, DATABASE))).search_experiments()
        shutil.copyfile(Path(local, DATABASE), scratch)


def _uri(database: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=database.as_posix()).render_as_string()


class _Log:
    def __init__(self, uri: str, study: str, artifacts: str | None) -> None:
        from mlflow import MlflowClient

        self._client = client = MlflowClient(uri)
        experiment = client.get_experiment_by_name(study)
        if experiment and experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        self.id: str = (
            experiment.experiment_id
            if experiment
            else client.create_experiment(study, artifacts, EXPERIMENT_TAGS)
        )
        self._known: dict[str, Any] = {}
        token = None
        while token != "":
            page = client.search_runs([self.id], max_results=50_000, page_token=token)
            self._known.update({run.data.tags.get(KEY): run for run in page})
            token = page.token or ""

    def has(self, run: Run, parent: str | None) -> bool:
        return self._is_whole(run) and self._known[run.key].data.tags.get(PARENT) == parent

    def write(self, run: Run, parent: str | None) -> str:
        """A run that two of a study's runs share, such as a trial, moves under the later."""
        from mlflow.entities import Metric, Param, RunTag

        client, known = self._client, self._known.get(run.key)
        tags = {KEY: run.key, "kind": run.kind, **({PARENT: parent} if parent else {})}
        info = (known or client.create_run(self.id, tags=tags, run_name=run.name)).info
        if known and known.data.tags.get(PARENT) != parent:
            client.set_tag(info.run_id, PARENT, parent)
        if self._is_whole(run):
            return str(info.run_id)
        if run.files:
            self._attach(info, run.files)
        # Values written again after a kill keep their time, so MLflow drops them as repeats.
        time = time_ns() // 1_000_000 if info.status == "FINISHED" else info.start_time
        last_tags = {DESCRIPTION: run.description, CONTENT: _content(run)}
        client.log_batch(
            info.run_id,
            metrics=[
                Metric(name, value, time, step)
                for name, values in run.metrics.items()
                for step, value in enumerate(values)
            ],
            params=[Param(name, str(value)) for name, value in run.params.items()],
            tags=[RunTag(*tag) for tag in last_tags.items() if tag[1]],
        )
        client.set_terminated(info.run_id)
        return str(info.run_id)

    def _is_whole(self, run: Run) -> bool:
        known = self._known.get(run.key)
        if not known or known.info.status != "FINISHED":
            return False
        return not run.metrics or bool(known.data.tags.get(CONTENT) == _content(run))

    def _attach(self, info: Any, files: Files) -> None:
        """On this machine the weights are linked, since MLflow would copy gigabytes for each run."""
        place = urlsplit(info.artifact_uri)
        for name, file in files.items():
            if place.scheme in ("file", ""):
                folder = Path(url2pathname(place.path))
                (folder / name).unlink(missing_ok=True)
                write_files({name: file}, folder)
            else:
                self._client.log_artifact(info.run_id, str(file), name.rpartition("/")[0] or None)
