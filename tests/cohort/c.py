import pytest

from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.cohort.table import read_table
from tests.support import write_table


@pytest.fixture
def sixty(tmp_path):
    """Read a table of the files s0 to s59. Each column is a function of the slide's number."""
    for index in range(60):
        (tmp_path / f"s{index}.npy").touch()

    def read(columns, /, task=None, **settings):
        columns = {"path": lambda i: f"s{i}.npy", "label": lambda i: i // 3 % 2, **columns}
        columns = {header: cell for header, cell in columns.items() if cell}
        rows = [list(columns), *([cell(i) for cell in columns.values()] for i in range(60))]
        table = write_table(tmp_path / "slides.csv", rows)
        return read_table(table, CohortSettings(**settings), task)

    return read
