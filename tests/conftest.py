import shutil

import pytest
import torch
from hypothesis import settings

from asc_kedro.cohort.demo import TABLE, write_demo
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.settings import CohortSettings, DemoSettings
from asc_kedro.cohort.table import read_table
from asc_kedro.runtime.runner import Runtime
from asc_kedro.slides.settings import TileSettings
from asc_kedro.slides.stage import tile_slides
from tests.support import write_table

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture
def runtime(tmp_path):
    return Runtime(store=tmp_path / "store", device="cpu", precision="fp32")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def demo_table(tmp_path_factory):
    """Twenty synthetic slides: 8 to train, 4 to validate and 8 to test."""
    folder = tmp_path_factory.mktemp("cohort")
    write_demo(DemoSettings(slides=20), folder)
    return folder / TABLE


@pytest.fixture(scope="session")
def tiled(demo_table, tmp_path_factory):
    """The folds and tiles of those slides."""
    cohort = read_table(demo_table, CohortSettings())
    sources = [row.source for row in cohort.rows.values()]
    runtime = Runtime(store=tmp_path_factory.mktemp("tiles"))
    return plan_folds(cohort, CohortSettings()), tile_slides(
        sources, TileSettings(size=64, mpp=1), runtime
    )


@pytest.fixture
def sixty(tmp_path):
    """Read a table of the files s0 to s59. Each column is a function of the slide's number.

    `task` is a fitted model's, and `kind` the setting `cohort.task`.
    """
    for index in range(60):
        (tmp_path / f"s{index}.npy").touch()

    def read(columns, /, task=None, kind=None, **settings):
        columns = {"path": lambda i: f"s{i}.npy", "label": lambda i: i // 3 % 2, **columns}
        columns = {header: cell for header, cell in columns.items() if cell}
        rows = [list(columns), *([cell(i) for cell in columns.values()] for i in range(60))]
        table = write_table(tmp_path / "slides.csv", rows)
        return read_table(table, CohortSettings(task=kind, **settings), task)

    return read
