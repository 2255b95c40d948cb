"""Sixty slides of twenty patients, in the forms that tables give them."""

import random

import pytest

from asc_kedro.cohort.records import groups
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.runtime.errors import UserError
from tests.support import SHARED, needs_shared, write_table

THREES = [[i, i + 1, i + 2] for i in range(2, 62, 3)]


def patient(i):
    return f"P{i // 3}"


def once(cell):
    return lambda i: "" if i % 3 else cell(i)


def grouping(cohort):
    return [[r.number for r in rows] for rows in groups(cohort.rows.values(), lambda r: r.patient)]


@pytest.mark.parametrize(
    "header",
    [
        *(
            "PatientID",
            "Patient No.",
            "patient.id",
            "MRN",
            "subject",
            "bcr_patient_barcode",
            "Case",
        ),
        *("case_submitter_id", "participant_id", "pt_id", "USUBJID", "Patient #", "AnonPatientID"),
    ],
)
def test_patients_are_known_by_their_usual_headers(sixty, header):
    assert grouping(sixty({header: patient})) == THREES


@pytest.mark.parametrize(
    "columns",
    [
        {"case_id": lambda i: f"S24-{i}", "MRN": lambda i: i // 3},
        {"patient": once(patient)},
        {"patient": lambda i: f"{i // 3:0{1 + i % 2 * 3}}"},
        {"patient": lambda i: ["P-", "p", "P 0"][i % 3] + str(i // 3)},
        {"patient": lambda i: f"TCGA-ZZ-{i // 3:04}-0{i % 3}A"},
        {"slide_id": lambda i: f"TCGA-ZZ-{i // 3:04}-01Z-00-DX{i % 3}"},
        {"slide_id": lambda i: f"C3L-{i // 3:05}-2{i % 3}", "case_id": lambda i: i},
        {"slide_id": lambda i: f"patient_{i // 3:03}_node_{i % 3}"},
    ],
)
def test_patients_are_known_in_their_other_forms(sixty, columns):
    assert grouping(sixty(columns)) == THREES


@pytest.mark.parametrize(
    ("columns", "question", "answer"),
    [
        ({"Hosp": lambda i: 8812000 + i // 3}, "patient=Hosp", {"columns": {"patient": "Hosp"}}),
        (
            {"nth": lambda i: i // 3, "label": lambda i: i % 2, "who": lambda i: i % 20},
            "patient=who",
            {"columns": {"patient": "nth"}},
        ),
        (
            {"slide_id": lambda i: f"s{i}" if i else "TCGA-ZZ-0001-01Z", "UR": patient},
            "patient=UR",
            {"columns": {"patient": "UR"}},
        ),
        ({"who": lambda i: chr(65 + i // 3) * 3}, "patient=who", {"columns": {"patient": "who"}}),
        (
            {"case_id": lambda i: f"S{i}", "UR": patient},
            "patient=UR",
            {"columns": {"patient": "UR"}},
        ),
        (
            {
                "patient": lambda i: i,
                "MRN": patient,
                "slide_id": lambda i: i,
                "case": lambda i: i // 2,
            },
            "cohort.columns.patient",
            {"columns": {"patient": "MRN"}},
        ),
        (
            {"slide_id": lambda i: f"S24-{i // 3}-A{i % 3}"},
            "patient=slide_prefix",
            {"columns": {"patient": "slide_prefix"}},
        ),
        (
            {"patient": once(patient), "label": lambda i: i % 2},
            "cohort.empty_patient=above",
            {"empty_patient": "above"},
        ),
        (
            {"patient": lambda i: i // 3 % 10, "site": lambda i: "AB"[i // 30]},
            "cohort.patients_by_site=true",
            {"patients_by_site": True},
        ),
    ],
)
def test_an_open_table_gets_a_question_whose_answer_settles_it(sixty, columns, question, answer):
    with pytest.raises(UserError, match=question):
        sixty(columns)
    assert grouping(sixty(columns, **answer)) == THREES


def test_a_label_that_is_typed_once_follows_its_patient(sixty):
    cohort = sixty(
        {"patient": once(patient), "label": once(lambda i: i % 2)}, empty_patient="above"
    )
    assert [row.target for row in cohort.rows.values()] == [(i // 3 % 2,) for i in range(60)]


def test_missing_patients_are_not_one_patient(sixty):
    cohort = sixty({"patient": lambda i: ["NA", "?", "unknown"][i % 3] if i < 6 else patient(i)})
    assert grouping(cohort) == [[number] for number in range(2, 8)] + THREES[2:]
    assert "6 slides name no patient" in cohort.notes[0]


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_columns_raise_no_question(sixty, seed):
    rng = random.Random(seed)
    columns = {
        "slide_id": lambda i: (
            f"{rng.getrandbits(64):x}" if seed % 2 else f"S{18 + i % 7}-{1000 + i}"
        ),
        "Age": lambda i: rng.randint(40, 80),
        "ki67": lambda i: rng.randint(1, 60),
        "pT": lambda i: rng.choice(["T1a", "T1b", "T2", "T3", "T4a", "T4b"]),
        "scanned": lambda i: f"2024-03-{rng.randint(1, 28):02}",
        "block": lambda i: f"A{rng.randint(1, 9)}",
        "reader": lambda i: rng.choice("ABCDEFG"),
        "case": lambda i: rng.choice(["yes", "no"]),
        "qc": lambda i: rng.choice(["valid", "invalid"]),
    }
    cohort = sixty(columns)
    assert not cohort.patients_known and len(grouping(cohort)) == 60


def test_the_user_can_say_that_there_are_no_patients(sixty):
    assert not sixty({"code": patient}, columns={"patient": "none"}).patients_known


def test_stamps_two_tables_are_joined(sixty, tmp_path):
    rows = [["PATIENT", "isMSIH"], *([f"p{n:03}", ["MSS", "MSIH"][n % 2]] for n in range(1, 25))]
    slides = {"path": None, "label": None, "PATIENT": patient, "FILENAME": lambda i: f"s{i}.npy"}
    settings = {"clinical": write_table(tmp_path / "c.csv", rows), "columns": {"label": "isMSIH"}}
    cohort = sixty(slides, **settings)
    assert grouping(cohort) == THREES and cohort.task.classes == ("MSS", "MSIH")
    assert [r.target for r in cohort.rows.values()] == [None] * 3 + [
        (i // 3 % 2,) for i in range(3, 60)
    ]
    assert "3 slides have no row there, and 5 of its rows have no slide" in cohort.notes[0]
    write_table(tmp_path / "c.csv", [*rows, ["P1", "MSS"]])
    with pytest.raises(
        UserError, match=r"P1 has both MSIH and MSS as isMSIH: see row 2, 26 of c\.csv"
    ):
        sixty(slides, **settings)


def test_the_clinical_table_can_tell_whose_each_case_is(sixty, tmp_path):
    rows = [["case_id", "MRN", "label"], *([f"S{i}", i // 3, i // 3 % 2] for i in range(60))]
    clinical = write_table(tmp_path / "c.csv", rows)
    assert (
        grouping(sixty({"label": None, "case_id": lambda i: f"S{i}"}, clinical=clinical)) == THREES
    )


@needs_shared
@pytest.mark.parametrize(
    ("table", "label", "patients"),
    [("tcga-lung/labels.csv", "oncotree_code", 862), ("lymph-mosaic/slides.csv", None, 120)],
)
def test_real_tables_read_without_a_question(table, label, patients):
    cohort = read_table(SHARED / table, CohortSettings(columns={"label": label}))
    assert len(grouping(cohort)) == patients
