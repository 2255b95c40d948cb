"""A table gives every row, or an error."""

import random

import openpyxl
import pytest

from asc_kedro.cohort.sheet import read_sheet
from asc_kedro.runtime.errors import UserError
from tests.support import write_table

HEADER = ["path", "label", "patient", "notes"]
ROWS = [[f"s{i}.npy", str(i // 3 % 2), f"P{i // 3}", "ok"] for i in range(60)]


def rows_of(path, title=None):
    return list(read_sheet(path, HEADER, title).rows.values())


def typed(folder, rows):
    (folder / "t.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    return folder / "t.csv"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_stray_quotes_never_lose_a_row(tmp_path):
    rng, refusals = random.Random(0), 0
    for _ in range(300):
        rows = [list(row) for row in ROWS]
        strays = sorted(rng.sample(range(60), rng.randint(1, 3)))
        for index in strays:
            rows[index][rng.randrange(4)] = rng.choice(['"recut', '5"', '"', '"big" one'])
        try:
            assert len(rows_of(typed(tmp_path, [HEADER, *rows]))) == 60
        except UserError as error:
            assert any(f"row {index + 2}: a quote" in str(error) for index in strays)
            refusals += 1
    assert 0 < refusals < 300


def test_a_note_may_span_lines(tmp_path):
    rows = [[*row[:3], 'recut,\n"thin"\n\nsee, above'] for row in ROWS]
    assert rows_of(write_table(tmp_path / "t.csv", [HEADER, *rows])) == rows


def test_comments_and_a_repeated_header_are_passed_over_aloud(tmp_path):
    above = [["#Path", "Label", "Patient", "Notes"], ["#STRING"] * 4]
    path = typed(tmp_path, [*above, HEADER, *ROWS[:9], ["# second", "batch"], HEADER, *ROWS[9:]])
    assert rows_of(path) == ROWS and "row 13, 14" in read_sheet(path, HEADER).notes[0]


def test_an_empty_first_header_cell_is_still_the_header(sixty, tmp_path):
    with pytest.raises(UserError, match="among: column_1, image, diagnosis"):
        sixty({"path": None, "label": None, "": str, "image": "s{}".format, "diagnosis": bool})
    cohort = sixty({"path": None, "label": None, "": "s{}".format, "Label": lambda i: i % 2})
    assert list(cohort.rows) == [f"s{i}" for i in range(60)]


def test_the_visible_table_is_read_and_two_get_a_question(tmp_path):
    legend = [["column", "meaning"], ["label", "1 is tumour"]]
    book = workbook(old=[HEADER, *ROWS[:30]], legend=legend, final=[HEADER, *ROWS])
    book.save(path := tmp_path / "t.xlsx")
    with pytest.raises(UserError, match=r"sheets old, final\. Name one with cohort\.sheet"):
        rows_of(path)
    assert rows_of(path, "Old") == ROWS[:30]
    book["old"].sheet_state, book.active = "hidden", 2
    book.save(path)
    assert rows_of(path) == ROWS


def test_merged_cells_hold_for_all_their_rows(tmp_path):
    book = workbook(slides=[["Our cohort"], HEADER, *ROWS])
    book["slides"].merge_cells("A1:D1")
    for first in range(3, 63, 3):
        for column in "BCD":
            book["slides"].merge_cells(f"{column}{first}:{column}{first + 2}")
    book.save(tmp_path / "t.xlsx")
    assert rows_of(tmp_path / "t.xlsx") == ROWS


def test_a_damaged_workbook_gives_its_rows_or_a_message(tmp_path):
    workbook(slides=[HEADER, *ROWS]).save(path := tmp_path / "t.xlsx")
    whole, refusals = path.read_bytes(), 0
    for start in range(0, len(whole), 150):
        path.write_bytes(whole[:start] + bytes(40) + whole[start + 40 :])
        try:
            assert rows_of(path) == ROWS
        except UserError as error:
            refusals += "t.xlsx is not a readable" in str(error)
    assert refusals > 10
