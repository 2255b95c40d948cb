"""The public benchmarks' environments, and a cohort of features, each run to a report."""

import numpy as np
import pandas as pd
import pytest

from tests import miniatures
from tests.support import kedro, new_project, write_table

SMALL = (
    "study=s,cohort.check_counts=false,backbone.model=test_vit,backbone.pretrained=false,"
    "backbone.input_size=32,backbone.steps=2,backbone.batch_size=4,backbone.consistency_tiles=8,"
    "mil.epochs=2,mil.seeds=1,search.trials=2,inc.repeats=1,inc.curve=[1]"
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = new_project(tmp_path_factory.mktemp("project"))
    for name in ("camelyon16", "camelyon17", "sicap"):
        getattr(miniatures, name)(folder / name)
    return folder


@pytest.mark.parametrize(
    ("env", "params", "tested", "searched"),
    [
        ("camelyon16", "cohort.folder=camelyon16,augment.operations=[Color]", 4, True),
        ("sicap_mil", "cohort.folder=sicap,augment.operations=[Color]", 4, True),
        ("camelyon16_inc", "cohort.folder=camelyon16", 4, False),
        ("camelyon16c", "cohort.folder=camelyon16", 4, False),
        ("camelyon17", "cohort.folder=camelyon17,cohort.gallery_folder=camelyon16", 6, False),
    ],
)
def test_an_environment_runs_to_a_report(project, env, params, tested, searched):
    kedro(project, f"--env={env}", "--params", f"{SMALL},{params}")
    rows = pd.read_csv(project / "data/08_reporting/s/predictions.csv").query("split == 'test'")
    assert (rows["slide_id"].nunique(), rows["fold"].nunique()) == (tested, 1 if searched else 5)
    assert ("dsmil+search" in set(rows["method"])) == searched


def test_features_run_under_cross_validation_and_the_search_says_why_it_cannot(tmp_path):
    rng, rows = np.random.default_rng(0), [("case_id", "slide_id", "code")]
    for index in range(40):
        np.save(
            tmp_path / f"{index}.a.npy", rng.normal(index // 2 % 2, size=(rng.integers(1, 9), 6))
        )
        rows.append((f"p{index // 2}", f"{index}.a.svs", "AB"[index // 2 % 2]))
    project = new_project(
        tmp_path / "project", "--table", write_table(tmp_path / "labels.csv", rows)
    )
    params = "study=s,cohort.columns.label=code,mil.epochs=2,mil.seeds=1,inc.repeats=1,inc.curve=[]"
    kedro(project, "--params", params)
    tested = pd.read_csv(project / "data/08_reporting/s/predictions.csv").query(
        "split == 'test' and method == 'final'"
    )
    assert len(tested) == 40 and tested.groupby("patient")["fold"].nunique().max() == 1
    assert (tested["label"] == tested["predicted"]).mean() > 0.8
    assert "features but no slides" in (project / "data/08_reporting/s/report.html").read_text(
        encoding="utf-8"
    )
    assert "no views to search over" in kedro(
        project, "--pipeline=search", "--params", params, ok=False
    )
