import openpyxl
import pytest

from asc_kedro.cohort.patients import NO_PATIENTS
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.runtime.errors import UserError
from tests.support import write_table

IDS = ["007", "1e5", "NA", "TCGA-05-DX1.90f6", "é 1", "7"]
CLEAN = [
    ["slide_id", "label", "split", "mpp"],
    *(
        [name, ["normal", "tumor"][i % 2], ["train", "val", "test"][i // 2], "0.25"]
        for i, name in enumerate(IDS)
    ),
]


@pytest.fixture
def read(tmp_path):
    for name in [*IDS, "0070", "a", "b", "c"]:
        (tmp_path / f"{name}.svs").touch()

    def read(rows, **settings):
        path = tmp_path / "slides.csv"
        path.write_bytes(rows.encode()) if isinstance(rows, str) else write_table(path, rows)
        return read_table(path, CohortSettings(**settings))

    return read


def meaning(cohort):
    rows = [row.model_dump(exclude={"number"}) for row in cohort.rows.values()]
    return [name.lower() for name in cohort.task.classes], rows


def text(separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in CLEAN)


def test_ids_stay_text_and_match_whole_file_names(read):
    cohort = read(CLEAN)
    assert [row.source.path.name for row in cohort.rows.values()] == [f"{name}.svs" for name in IDS]
    assert list(cohort.rows) == IDS and cohort.notes == (NO_PATIENTS,)
    assert [row.target for row in cohort.rows.values()] == [(0,), (1,)] * 3


@pytest.mark.parametrize(
    "saved",
    [
        text(";").replace("0.25", "0,25"),
        text("\t"),
        text(", "),
        "\ufeff" + text(end="\r\n"),
        text(end="\n\n") + ",,,\n",
        "sep=;\n" + text(";"),
        "Our cohort, as of May\n\n" + text(";"),
        text(end=",,\n"),
        text() + "Total,,,1.5\n",
        text().replace("normal", "normal.", 1),
        text(end=",NA\n").replace("mpp,NA", "mpp,annotation"),
        text().replace("slide_id,label", " Slide ID ,LABEL"),
        text()
        .replace("tumor", "TUMOR ", 1)
        .replace(",val,", ",Validation,", 1)
        .replace(",val,", ",valid,"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, saved):
    assert meaning(read(saved)) == meaning(read(CLEAN))


def test_a_workbook_reads_as_it_is_shown(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the cohort"])
    sheet = book.create_sheet()
    for row in [["Title"], [], *CLEAN]:
        sheet.append(row)
    sheet["A4"], sheet["A4"].number_format, sheet["A9"], sheet["D4"] = 7, "000", 7.0, 0.25
    book.save(tmp_path / "slides.xlsx")
    assert meaning(read_table(tmp_path / "slides.xlsx", CohortSettings())) == meaning(read(CLEAN))


@pytest.mark.parametrize(
    ("labels", "positive", "kind", "classes", "targets"),
    [
        (["1", "0", "1.0"], None, "binary", ("0", "1"), [(1,), (0,), (1,)]),
        (["Atypia", "benign", ""], None, "binary", ("benign", "Atypia"), [(1,), (0,), None]),
        (["LUSC", "LUAD", "LUAD"], None, "multiclass", ("LUAD", "LUSC"), [(0, 1), (1, 0), (1, 0)]),
        (["LUSC", "LUAD", "LUAD"], "luad", "binary", ("LUSC", "LUAD"), [(0,), (1,), (1,)]),
        (
            ["None", "x", "y"],
            None,
            "multiclass",
            ("None", "x", "y"),
            [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        ),
        (["no", "yes", "NA"], None, "binary", ("no", "yes"), [(0,), (1,), None]),
        (["no", "yes", "no"], False, "binary", ("yes", "no"), [(1,), (0,), (1,)]),
        (["+", "-", "?"], None, "binary", ("-", "+"), [(1,), (0,), None]),
        (["IDC", "-", "ILC"], None, "multiclass", ("IDC", "ILC"), [(1, 0), None, (0, 1)]),
    ],
)
def test_labels_make_the_task(read, labels, positive, kind, classes, targets):
    cohort = read([["slide_id", "label"], *zip("abc", labels, strict=True)], positive=positive)
    assert (cohort.task.kind, cohort.task.classes) == (kind, classes)
    assert [row.target for row in cohort.rows.values()] == targets


@pytest.mark.parametrize(
    ("header", "columns"), [("G3,G4", {"label": ["G3", "G4"]}), ("label_G3,label_G4", {})]
)
def test_several_label_columns_make_a_multilabel_task(read, header, columns):
    cohort = read(f"path,{header}\na.svs,1,yes\n.\\b.svs,0,1.0\nc.svs,,\n", columns=columns)
    assert (cohort.task.kind, cohort.task.classes) == ("multilabel", ("G3", "G4"))
    assert {name: row.target for name, row in cohort.rows.items()} == {
        "a": (1, 1),
        "b": (0, 1),
        "c": None,
    }


def test_features_are_found_by_id_or_named_beside_their_slides(read, tmp_path):
    for name in ("x.1.pt", "y.h5"):
        (tmp_path / "deep").mkdir(exist_ok=True)
        (tmp_path / "deep" / name).touch()
    alone = read("slide_id,label\nx.1.svs,0\ny,1\n").rows["x.1.svs"].source
    beside = read("slide_id,features,label\na,deep/y.h5,0\nb,deep/x.1.pt,1\n").rows["a"].source
    assert (alone.path, alone.features.name, beside.path.name, beside.features.name) == (
        None,
        "x.1.pt",
        "a.svs",
        "y.h5",
    )
    with pytest.raises(UserError, match="rows 2, 3 differ in kind"):
        read("slide_id,label\na,0\ny,1\n")


def test_all_problems_are_reported_at_once(read, tmp_path):
    (tmp_path / "c.tif").touch()
    rows = "slide_id,path,label,case_id,split,mpp\na,,0,P1,train\nb,,1,p1,test\na,,1,P2,tst\n"
    with pytest.raises(UserError) as refusal:
        read(rows + "c,,0,P3,val,353\nd,b.svs,0,P4,val\n7,,0,P5,val,,extra\n")
    for problem in [
        "slides.csv",
        "rows 2, 4 have the same slide_id",
        "has slides in train (a) and test (b)",
        "row 4: split is 'tst'",
        "row 5: c matches both",
        "row 5: mpp is '353'",
        "rows 3, 6 name the same file",
        "row 7 has more cells",
    ]:
        assert problem in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("slide_id,diagnosis\na,x\n", "cohort.columns.label, among: slide_id, diagnosis"),
        ("slide_id,label\na,x\nb,X\n", "found 1"),
        ("slide_id,label\nx,0\ny,1\n", "none of its files exists"),
        ("slide_id,label,label\na,0,1\n", "two columns are named label"),
        ("slide_id,label\n" + "a,0\n" * 100_001, "100,000 rows"),
    ],
    ids=range(6),
)
def test_a_wrong_table_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)
