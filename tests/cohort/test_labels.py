import pytest

from asc_kedro.cohort.description import describe
from asc_kedro.cohort.records import Task
from asc_kedro.runtime.errors import UserError
from tests.support import BINARY


def names(cohort):
    return [row.target and cohort.task.name(row.target) for row in cohort.rows.values()]


@pytest.mark.parametrize(
    "pair",
    [
        *("no/yes", "neg/pos", "FALSE/TRUE", "-/+", "wild type/mutant", "WT/V600E", "MSS/MSI-H"),
        *(
            "ER-/ER+",
            "HER2 negative/HER2 positive",
            "0:DiseaseFree/1:Recurred",
            "low grade/high grade",
        ),
        *(
            "non-responder/responder",
            "unmethylated/methylated",
            "stable/unstable",
            "Favorable/Unfavorable",
            "control/case",
            "pMMR/dMMR",
            "-1/1",
        ),
    ],
)
def test_the_usual_class_is_positive(sixty, pair):
    classes = tuple(pair.split("/"))
    for first in (0, 1):
        task = sixty({"label": lambda i, first=first: classes[(i + first) % 2]}).task
        assert task == Task(kind="binary", classes=classes)


@pytest.mark.parametrize("pair", ["IDC/ILC", "1/2", "F/M", "missense/nonsense", "benign/normal"])
def test_of_other_pairs_neither_is_positive(sixty, pair):
    assert sixty({"label": lambda i: pair.split("/")[i % 2]}).task.kind == "multiclass"


@pytest.mark.parametrize(
    "cell", ["NA", "n/a", "#N/A", "?", "-", "Unknown", "[Not Available]", "'--", "NaN", "#REF!"]
)
def test_a_missing_label_or_site_is_counted_aloud(sixty, cell):
    def column(i):
        return cell if i < 4 else ("tumor", "normal")[i % 2]

    cohort = sixty({"label": column, "site": column})
    assert cohort.task == BINARY and names(cohort)[:5] == [None] * 4 + ["tumor"]
    assert [row.site for row in cohort.rows.values()][:5] == [None] * 4 + ["tumor"]
    for words in (f"no label (4 {cell})", f"no site (4 {cell})", "tumor (28); tumor is positive"):
        assert words in describe(cohort)


@pytest.mark.parametrize(
    "spelled", [("Y", "no", "yes", "N", "yes", "no"), ("mut", "WT", "Mutant", "wild-type")]
)
def test_one_class_in_several_spellings_is_one(sixty, spelled):
    cohort = sixty({"label": lambda i: spelled[i % len(spelled)]})
    assert [row.target for row in cohort.rows.values()] == [(1,), (0,)] * 30


def test_listed_classes_give_the_order_and_allow_no_other(sixty):
    label = {"label": lambda i: ["EU", "NA", "AS", "?"][i % 4]}
    cohort = sixty(label, classes=["NA", "eu", "AS"])
    assert cohort.task.classes == ("NA", "EU", "AS") and names(cohort)[:4] == [
        "EU",
        "NA",
        "AS",
        None,
    ]
    assert names(sixty(label, task=cohort.task)) == names(cohort)
    with pytest.raises(UserError, match=r"row 4: 'AS' is none of cohort\.classes"):
        sixty(label, classes=["NA", "EU"])


def test_a_measurement_is_no_label_unless_its_values_are_listed(sixty):
    with pytest.raises(UserError, match=r"a number with 12 values.*cohort\.classes"):
        sixty({"label": lambda i: i % 12})
    assert len(sixty({"label": lambda i: i % 12}, classes=range(12)).task.classes) == 12


def test_one_label_in_two_columns_is_not_two_labels(sixty):
    twice = {
        "label": None,
        "label_name": lambda i: ("no", "yes")[i % 2],
        "label_id": lambda i: i % 2,
    }
    with pytest.raises(UserError, match=r"cohort\.columns\.label=label_name"):
        sixty(twice)
    assert sixty(twice, columns={"label": "label_name"}).task.classes == ("no", "yes")


@pytest.mark.parametrize("header", ["set", "Subset", "partition", "use"])
def test_a_split_is_known_by_its_values(sixty, header):
    split = {header: lambda i: "Training" if i < 42 else "test"}
    assert [row.split for row in sixty(split).rows.values()] == ["train"] * 42 + ["test"] * 18
    assert not any(row.split for row in sixty(split, columns={"split": "none"}).rows.values())


@pytest.mark.parametrize(
    "columns",
    [
        {"set": lambda i: "train" if i < 42 else "external"},
        {"is_test": lambda i: i >= 42},
        {"a": lambda i: ["train", "test"][i % 2], "b": lambda i: ["train", "test"][i // 30]},
    ],
)
def test_an_unclear_split_gets_a_question(sixty, columns):
    with pytest.raises(UserError, match=r"cohort\.columns\.split"):
        sixty(columns)


def test_new_slides_labels_are_found_by_the_models_classes_only_if_those_are_telling(sixty):
    assert all(names(sixty({"label": None, "dx": lambda i: BINARY.classes[i % 2]}, task=BINARY)))
    cohort = sixty(
        {"label": None, "smoker": lambda i: i % 2}, Task(kind="binary", classes=("0", "1"))
    )
    assert not any(names(cohort)) and "cohort.columns.label=smoker" in describe(cohort)
