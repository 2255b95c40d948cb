import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from asc_kedro.api import SlideClassifier, predict
from asc_kedro.hooks.closing import closing_words
from asc_kedro.model.novelty import directions
from asc_kedro.model.shift import NOISE, Batch, measure_shift, surprises
from asc_kedro.model.sites import check_sites, site_words
from tests.support import make_cohort, words_of_page

WIDTH = 48
KINDS = np.random.default_rng(0).normal(size=(6, WIDTH))


def batch(rng, patients, slides=1, site=0.0, named=True):
    """Patients differ mostly along a few directions, and their own slides differ little."""
    centres = rng.normal(size=(patients, 6)) @ KINDS + rng.normal(size=(patients, WIDTH)) + site
    means = centres.repeat(slides, 0) + 0.3 * rng.normal(size=(patients * slides, WIDTH))
    return Batch(means, tuple(np.arange(patients).repeat(slides)) if named else ())


def test_a_surprise_is_a_gaussian_processs_variance_without_the_slides_patient():
    rng = np.random.default_rng(0)
    points, patients = rng.normal(size=(30, 12)), rng.integers(8, size=20)
    kernel = points @ points.T + 1 + NOISE * np.eye(30)
    for row, found in enumerate(surprises(points, patients)):
        rest = np.flatnonzero(patients != (patients[row] if row < 20 else -1))
        explained = kernel[row, rest] @ np.linalg.solve(
            kernel[np.ix_(rest, rest)], kernel[rest, row]
        )
        assert found == pytest.approx(kernel[row, row] - explained)


def test_the_test_is_mann_and_whitneys():
    rng = np.random.default_rng(0)
    known, new = batch(rng, 30), batch(rng, 12, site=0.5)
    values = surprises(directions(np.vstack([known.means, new.means])), np.arange(30))
    theirs = mannwhitneyu(values[30:], values[:30], False, "greater", method="asymptotic")
    assert measure_shift(known, new) == pytest.approx((12, theirs.statistic / 360, theirs.pvalue))


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("slides", [1, 4])
def test_a_new_site_alarms_and_the_old_one_does_not(slides, named):
    rng, alarms = np.random.default_rng(1), []
    for _ in range(20):
        known, sites = batch(rng, 30, slides, named=named), (0, 2 * rng.normal(size=WIDTH))
        new = [batch(rng, 15, slides, site, named) for site in sites]
        alarms.append([measure_shift(known, slides).is_alarming for slides in new])
    false, true = np.sum(alarms, 0)
    assert false == 0 and true >= 18


def test_one_patients_many_slides_are_no_batch():
    rng = np.random.default_rng(2)
    shift = measure_shift(batch(rng, 30), batch(rng, 1, 12, site=3, named=False))
    assert shift.patients == 1 and np.isnan(shift.p) and not shift.is_alarming


def test_each_site_gets_its_own_verdict():
    rng = np.random.default_rng(3)
    sites = ["old"] * 12 + ["new"] * 12 + ["tiny", None]
    rows = make_cohort([None] * 26, site=sites, patient_id=list(map(str, range(26)))).rows
    means = batch(rng, 26).means + np.outer(np.equal(sites, "new"), 2 * rng.normal(size=WIDTH))
    check = check_sites(batch(rng, 30), rows.values(), dict(zip(rows, means, strict=True)))
    assert list(check.verdicts.values()) == [False] * 12 + [True] * 12 + [None] * 2
    assert list(check.table["site"]) == ["old", "new", ""]
    assert "12 slides look as if from a new site" in site_words(check.verdicts.values())


@pytest.mark.parametrize("released", [False, True])
def test_a_prediction_warns_in_its_table_its_files_its_page_and_its_last_lines(tmp_path, released):
    rng, model, output = np.random.default_rng(4), tmp_path / "model", tmp_path / "out"
    known = batch(rng, 30, 2)
    estimator = SlideClassifier(final={"methods": ["mean_pool"]}, device="cpu")
    estimator.fit(known.means + 5, np.array(known.patients) % 2, known.patients).save(model)
    card = json.loads((model / "model.json").read_text())
    assert card.pop("patients") == list(known.patients)
    if released:  # The cards of 0.2.0 number no patients.
        (model / "model.json").write_text(json.dumps(card))
    sites = {
        "here": batch(rng, 10).means,
        "away": batch(rng, 10, site=2 * rng.normal(size=WIDTH)).means,
        "seen": known.means[:10],
    }
    rows = [(f"{site}{i}.npy", f"{site}-{i}", site) for site in sites for i in range(10)]
    for (name, *_), mean in zip(rows, np.vstack(list(sites.values())), strict=True):
        np.save(tmp_path / name, np.tile(mean + 5, (2, 1)))
    pd.DataFrame(rows, columns=["path", "patient", "site"]).to_csv(tmp_path / "t.csv", index=False)
    table = predict(model, tmp_path / "t.csv", output)
    assert table["new_site"].tolist() == [False] * 10 + [True] * 10 + [pd.NA] * 10
    checked = pd.read_csv(output / "site_check.csv").set_index("site")
    assert checked["new_site"].to_dict() == {"away": True, "here": False}
    config = SimpleNamespace(reporting=output, prediction=output)
    closing = closing_words({"new_scores": table, "heatmaps": {}}, config, {})
    for text in (closing, words_of_page(output / "report.html")):
        assert "10 slides look as if from a new site" in text
