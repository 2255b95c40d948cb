"""A model fitted on noise that only tells patients apart, and what it makes of further tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from asc_kedro.api import predict
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.runtime.errors import UserError
from tests.support import kedro, new_project, write_table

PARAMS = (
    "study=s,mil.epochs=1,mil.seeds=1,inc.repeats=1,inc.baselines=[],inc.curve=[],runtime.device=cpu,"
    "cohort.columns.slide_id=Scan,cohort.columns.label=Relapse,cohort.columns.patient=Who"
)
PATIENTS = [*(f"P{number}" for number in range(6)), *(f"MRN{88120000 + n}" for n in range(6))]
LOOKS = np.random.default_rng(0).normal(size=(12, 1, 32))


def bag(patient, seed):
    return LOOKS[patient] + np.random.default_rng([patient, seed]).normal(size=(20, 32))


def table(folder, bags, patients, **columns):
    rows = [["Scan", "Relapse", "Who", *columns]]
    for index, (features, patient) in enumerate(zip(bags, patients, strict=True)):
        torch.save(torch.as_tensor(features), folder / f"scan{index}.pt")
        more = [values[index] for values in columns.values()]
        rows.append([f"scan{index}", ["no", "yes"][index % 2], patient, *more])
    return write_table(folder / "slides.csv", rows)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    splits = ["train", "train", "val"] * 4
    slides = table(folder, [bag(n, 0) for n in range(12)], PATIENTS, split=splits)
    kedro(
        new_project(folder / "project", "--table", slides), "--pipeline=final", "--params", PARAMS
    )
    return folder / "project/data/08_reporting/s/model"


def seen(model, slides, **settings):
    return list(predict(model, slides, cohort=CohortSettings(**settings))["seen_in_training"])


def test_a_model_holds_no_id_in_the_clear(model):
    for file in filter(lambda path: path.is_file(), model.rglob("*")):
        assert not any(
            word in file.read_bytes() for word in (b"8812000", b'"P1"', b'"p 1"', b"scan1")
        )


@pytest.mark.parametrize("keeps_patients", [True, False])
def test_copies_in_another_precision_and_order_are_seen_and_so_are_their_patients(
    model, tmp_path, keeps_patients
):
    if not keeps_patients:
        (model := shutil.copytree(model, tmp_path / "model")).joinpath("seen.json").unlink()
    reversed_bf16 = torch.from_numpy(bag(0, 0)).flip(0).bfloat16()
    bags = [reversed_bf16, bag(1, 0).round(3), bag(1, 1), bag(2, 1)]
    assert seen(model, table(tmp_path, bags, "ABBC")) == [True, True, True, False]


def test_new_slides_of_a_training_patient_do_not_validate(model, tmp_path):
    patients = ["mrn-88120000", *(f"MRN{77000000 + n}" for n in range(5))]
    slides = table(tmp_path, [bag(n, 1) for n in range(6, 12)], patients)
    scores = predict(model, slides, tmp_path / "out")
    assert list(scores["seen_in_training"]) == [True] + [False] * 5
    assert set(pd.read_csv(tmp_path / "out/intervals.csv")["patients"]) == {5}


def test_short_ids_that_match_are_neither_counted_nor_discarded_without_asking(model, tmp_path):
    slides = table(tmp_path, [bag(n, 1) for n in range(4)], ["P00", "P01", "P50", "P51"])
    with pytest.raises(UserError, match=r"(?s)2 of these patients.*cohort\.same_patient_ids"):
        seen(model, slides)
    assert seen(model, slides, same_patient_ids=True) == [True, True, False, False]
    assert seen(model, slides, same_patient_ids=False) == [False] * 4


def test_a_known_slide_settles_the_numbering_of_its_own_site_only(model, tmp_path):
    bags, patients = [bag(0, 0), bag(1, 1), bag(2, 1)], ["P0", "P1", "P2"]
    assert seen(model, table(tmp_path, bags, patients)) == [True] * 3
    slides = table(tmp_path, bags, patients, site="AAB")
    with pytest.raises(UserError, match="1 of these patients, such as P2"):
        seen(model, slides)
    assert seen(model, slides, same_patient_ids=False) == [True, True, False]
