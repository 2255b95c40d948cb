"""Whole studies, run through the command line."""

import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts

from asc_kedro.hooks.runs import Run
from asc_kedro.hooks.tracking import record
from asc_kedro.model.opening import read_card
from tests import recomputing
from tests.support import TINY_STUDY, command, kedro, new_project, words_of_page

PARAMS = f"{TINY_STUDY},study=s"


def table(project, name):
    return pd.read_csv(project / "data/08_reporting/s" / f"{name}.csv")


def stored(project, stage):
    return {
        path: path.stat().st_mtime_ns
        for path in (project / "data/store" / stage).glob("*/entry.json")
    }


def mlflow_runs(project):
    client = MlflowClient(f"sqlite:///{project / 'mlflow.db'}")
    return client.search_runs([client.get_experiment_by_name("s").experiment_id])


@pytest.fixture(scope="module")
def study(demo_table, tmp_path_factory):
    """A project in which the search ran by itself, and then the command that it printed."""
    project = new_project(tmp_path_factory.mktemp("project"), "--table", demo_table)
    output = kedro(project, "--pipeline=search", "--params", PARAMS)
    assert not (project / "data/08_reporting/s/report.html").exists()
    (following,) = [line for line in output.splitlines() if line.strip().startswith("kedro run")]
    kedro(project, *shlex.split(following)[2:])
    return project, output


def test_the_search_prints_its_winner(study):
    project, output = study
    trials = table(project, "trials")
    assert (
        list(trials) == ["fold", "trial", "val_loss", "Rotate", "Color", "Solarize"]
        and len(trials) == 8
    )
    winner, words = trials.loc[trials["val_loss"].idxmin()], " ".join(output.split())
    assert f"Rotate {winner.Rotate} Color {winner.Color} Solarize {winner.Solarize}" in words
    assert f"Selection score (validation loss) {winner.val_loss:.4f}" in words


def test_metrics_follow_from_the_predictions(study):
    from sklearn.metrics import roc_auc_score

    project, _ = study
    keys = ["method", "fold", "seed", "split"]
    aucs = table(project, "metrics").query("metric == 'auc'").set_index(keys)["value"]
    groups = table(project, "predictions").groupby(keys)
    assert {"mean_pool", "dsmil", "dsmil+interpolate", "dsmil+search"} <= set(
        aucs.index.unique("method")
    )
    for key, rows in groups:
        assert aucs[key] == pytest.approx(
            roc_auc_score(rows["label"] == "tumor", rows["score_tumor"])
        )


def test_the_headline_follows_from_the_predictions(study):
    project, _ = study
    expected = recomputing.headline(table(project, "predictions"))
    found = table(project, "intervals").query("method == 'final' and site.isna()")
    found = found.drop_duplicates("metric").set_index("metric")["value"].to_dict()
    assert "auc" in found and found == pytest.approx({m: expected[m] for m in found}, abs=1e-3)
    assert set(table(project, "classes")["class"]) == {"normal", "tumor"}


def test_the_paragraph_gives_the_studys_tiles_annotations_and_trials(study, demo_table):
    text = words_of_page(study[0] / "data/08_reporting/s/report.html")
    annotated = pd.read_csv(demo_table).query("split == 'train'")["annotation"].count()
    for fact in (
        "20 labelled slides",
        "tiles of 64 px at 1 µm per pixel",
        "test_vit, from random weights, kept frozen",
        f"annotations of {annotated} slides",
        "3 epochs from 2 seeds",
        "3 operations were chosen by validation loss in 4 Sobol trials and 4 of Bayesian",
        "moved the training tiles' embeddings were damped.",
        "In a method added by asc-kedro, tiles were scored by a linear discriminant",
        "added by asc-kedro: extrapolation to 3 times",
    ):
        assert fact in text
    assert not re.findall(r"\b(?:None|nan)\b", text)


def test_mlflow_has_one_run_for_each_seed_and_trial(study):
    project, _ = study
    runs = mlflow_runs(project)
    aucs = table(project, "metrics").query("metric == 'auc' and split == 'test'")
    logged = [run.data.metrics["test_auc"] for run in runs if run.data.tags["kind"] == "seed"]
    assert sorted(logged) == pytest.approx(sorted(aucs["value"]))
    losses = [run.data.metrics["val_loss"] for run in runs if run.data.tags["kind"] == "trial"]
    assert sorted(losses) == pytest.approx(sorted(table(project, "trials")["val_loss"]))


def test_mlflow_has_the_studys_parameters_headline_report_and_model(study):
    project, _ = study
    (run,) = [run for run in mlflow_runs(project) if run.data.tags["kind"] == "study"]
    headline = table(project, "intervals").query("method == 'final' and metric == 'auc'").iloc[0]
    logged = [run.data.metrics[f"test_auc{end}"] for end in ("", "_low", "_high")]
    assert logged == pytest.approx(list(headline[["value", "low", "high"]]))
    assert f"test slides: {headline['value']:.3f}" in run.data.tags["mlflow.note.content"]
    assert (run.data.params["mil.epochs"], run.data.params["tiles.size"]) == ("3", "64")
    folder, ours = Path(download_artifacts(run.info.artifact_uri)), project / "data/08_reporting/s"
    assert (folder / "report.html").read_bytes() == (ours / "report.html").read_bytes()
    assert read_card(folder / "model") == read_card(ours / "model")


def test_the_tracking_uri_is_honoured_and_a_fault_there_costs_no_summary(
    study, tmp_path, monkeypatch
):
    project = shutil.copytree(study[0], tmp_path / "project")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    (tmp_path / "mlflow.db").write_text("not a database")
    output = kedro(project, "--params", PARAMS)
    assert "MLflow was not written" in output and "Report: " in output
    (project / "mlflow.db").replace(tmp_path / "mlflow.db")
    record(project, Run("s", "study", params={"mine": 1}), [])
    assert {"mine": "1"} in [run.data.params for run in mlflow_runs(tmp_path)]
    assert not (project / "mlflow.db").exists()


def test_the_catalog_opens_the_latest_study_and_loads_real_objects(study, capsys):
    project, _ = study
    bootstrap_project(project)
    with KedroSession.create(project, runtime_params={"study": "other"}) as session:
        assert not session.load_context().catalog.exists("bags")
    said = capsys.readouterr().err
    assert "There is no study other." in said and said.endswith("\n  s\n")
    with KedroSession.create(project) as session:
        catalog = session.load_context().catalog
    assert catalog.load("params:mil").epochs == 3 and catalog["search_plot"].preview().startswith(
        "iVBOR"
    )
    assert catalog.load("bags")["0"]["synthetic_000"].features("Rotate").shape[1] == 64
    assert len(catalog["bags"].list_versions()) == 2


def test_a_killed_run_with_other_test_labels_ends_with_the_same_scores(study, demo_table, tmp_path):
    slides = pd.read_csv(shutil.copytree(demo_table.parent, tmp_path / "cohort") / demo_table.name)
    tested = slides["split"] == "test"
    slides.loc[tested, ["label", "annotation"]] = ["normal", None]
    slides.to_csv(tmp_path / "cohort/slides.csv", index=False)
    project = new_project(tmp_path / "project", "--table", tmp_path / "cohort/slides.csv")
    with subprocess.Popen(command("kedro", "run", "--params", PARAMS), cwd=project) as run:
        while run.poll() is None and not list(project.glob("data/store/unfinished/*/search.json")):
            time.sleep(0.02)
        run.kill()
    assert not stored(project, "search")
    kedro(project, "--params", PARAMS)
    pd.testing.assert_frame_equal(table(project, "trials"), table(study[0], "trials"))
    ours, unbroken = (
        table(each, "predictions").drop(columns="label") for each in (project, study[0])
    )
    pd.testing.assert_frame_equal(ours, unbroken)
    assert len(mlflow_runs(project)) == len(mlflow_runs(study[0]))
    assert table(project, "metrics").query("metric == 'auc' and split == 'test'").empty
    assert "AUC is absent" in (project / "data/08_reporting/s/report.html").read_text(
        encoding="utf-8"
    )


def test_other_epochs_train_again_but_embed_nothing(study, tmp_path):
    project = shutil.copytree(study[0], tmp_path / "moved")
    bags, models = stored(project, "bags"), stored(project, "models")
    kedro(project, "--pipeline=mil", "--params", f"{PARAMS},mil.epochs=2")
    assert stored(project, "bags") == bags
    assert len(stored(project, "models")) == len(models) + 3


def test_a_truncated_slide_is_named_and_once_replaced_is_the_only_one_processed(
    demo_table, tmp_path
):
    slide = shutil.copytree(demo_table.parent, tmp_path / "cohort") / "synthetic_003.tif"
    whole = slide.read_bytes()
    slide.write_bytes(whole[: len(whole) // 2])
    project = new_project(tmp_path / "project", "--table", slide.with_name("slides.csv"))
    assert "synthetic_003: the file is truncated" in kedro(project, "--params", PARAMS, ok=False)
    assert table(project, "slides").query("status == 'failed'")["slide_id"].tolist() == [
        "synthetic_003"
    ]
    kedro(project, "--pipeline=preprocessing", "--params", f"{PARAMS},cohort.skip_failed=true")
    before = stored(project, "tiles")
    slide.write_bytes(whole)
    kedro(project, "--pipeline=preprocessing", "--params", PARAMS)
    assert len(stored(project, "tiles").items() - before.items()) == 1 and len(before) == 19


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--params", "cohort.table=slides.csv"], "--env=study"),
        (["--env=study", "--params", "cohort.table=absent.csv"], "no slide table at"),
        (["--env=studdy"], "no environment studdy"),
        (["--pipeline=serch"], "no pipeline serch"),
        (["--runner=ParallelRunner"], "runtime.executor=processes"),
        (["--runner=ThreadRunner"], "runtime.executor=processes"),
    ],
)
def test_a_wrong_command_gets_a_short_message(tmp_path, arguments, message):
    output = kedro(new_project(tmp_path), *arguments, ok=False)
    assert message in output and len(output.strip().splitlines()) <= 2
