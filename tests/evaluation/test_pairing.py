from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from asc_kedro.cli.compare import compare
from asc_kedro.evaluation.estimates import estimate
from asc_kedro.evaluation.pairing import UnpairedError, paired_difference
from asc_kedro.evaluation.pooling import by_method
from asc_kedro.evaluation.saved import TEST_SCORES, SavedScores
from asc_kedro.evaluation.scored import Scored
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.files import write_files
from benchmarks.accuracy.simulation import DESIGNS, SIGNAL, run_study
from tests.support import BINARY, make_cohort

RNG = np.random.default_rng(0)
LABELS = np.arange(200) % 2
SCORES = 1 / (1 + np.exp(-LABELS - RNG.normal(size=200) - RNG.normal(size=(2, 200)) / 2))


def scored(study, rows=range(200), labels=LABELS, **columns):
    slides = list(make_cohort([(int(label),) for label in labels], **columns).rows.values())
    chosen, half = [slides[row] for row in rows], np.array([0.5])
    return [Scored("final", "0", 0, "test", chosen, SCORES[study, rows, None], BINARY, *[half] * 3)]


def test_the_difference_is_delongs_on_the_shared_patients_in_any_order():
    found = paired_difference(scored(0, range(160)), scored(1, range(199, 39, -1)))
    truth, scores = LABELS[40:160] > 0, SCORES[:, 40:160]
    wins = np.subtract(*(1.0 * (row[truth, None] > row[~truth]) for row in scores))
    error = np.sqrt(wins.mean(0).var(ddof=1) / 60 + wins.mean(1).var(ddof=1) / 60)
    assert (found.level, found.shared) == ("patient", 120)
    assert found.value == pytest.approx(np.subtract(*(roc_auc_score(truth, s) for s in scores)))
    assert found.high - found.value == pytest.approx(1.96 * error, rel=0.1)


@pytest.mark.parametrize("name", DESIGNS)
def test_saved_methods_pair_as_they_do_within_their_study(name, tmp_path):
    results = run_study(DESIGNS[name], SIGNAL, seed=1).results
    write_files(SavedScores.of(results).files(), tmp_path)
    saved, methods = SavedScores.at(tmp_path), by_method(results)
    within = estimate(methods["ridge"] + methods["final"])[1].iloc[0]
    found = paired_difference(saved.results("final"), saved.results("ridge"))
    assert found[1:4] == pytest.approx(tuple(within[["value", "low", "high"]]), abs=1e-6)


def test_where_one_study_names_no_patients_the_others_still_group_the_slides():
    patients = [f"p{row // 8}-{row % 2}" for row in range(200)]
    named = [replace(scored(study, patient=patients)[0], patients_known=False) for study in (0, 1)]
    unnamed = replace(scored(0)[0], patients_known=False)
    found = paired_difference([unnamed], scored(1, patient=patients))
    assert found.level == "slide" and found == paired_difference(named[:1], named[1:])


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (scored(1, range(100, 200)), "share no test patient"),
        (scored(1, labels=np.r_[1, LABELS[1:]]), "1 of the 100 patients .* such as p0"),
        (scored(1, range(0, 200, 2)), "too alike"),
    ],
)
def test_studies_that_cannot_be_paired_say_why(other, reason):
    with pytest.raises(UnpairedError, match=reason):
        paired_difference(scored(0, range(100)), other)


def test_the_command_pairs_what_it_can(tmp_path):
    studies = {"a": scored(0), "b": scored(1), "old": scored(1)}
    folders = [tmp_path / name / "prediction" for name in studies]
    for folder, results in zip(folders, studies.values(), strict=True):
        files = {"intervals.csv": to_csv(estimate(results)[0])}
        write_files(files | SavedScores.of(results).files(), folder)
    (folders[2] / TEST_SCORES).unlink()
    printed = CliRunner().invoke(compare, [*map(str, folders), f"--output={tmp_path / 'c'}"]).output
    (row,) = pd.read_csv(tmp_path / "c/differences.csv").itertuples()
    aucs = pd.read_csv(tmp_path / "c/comparison.csv").set_index("study")["value"]
    assert len(aucs) == 3 and row.value == pytest.approx(aucs[row.study] - aucs[row.other], 1e-4)
    assert f"{row.value:+.3f}" in printed and "old/prediction has no" in printed
    assert printed.split()[:2] == ["Study", "AUC"]
