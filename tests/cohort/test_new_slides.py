from asc_kedro.cohort.new_slides import read_new_slides
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.report.publish import publish_into
from asc_kedro.runtime.files import write_files
from tests.support import BINARY, write_table


def test_a_folder_gives_its_slides_but_not_our_heatmaps(tmp_path):
    names = [
        "a.svs",
        "a.png",
        "b.png",
        "deep/c.h5",
        "d/0_0.jpg",
        "e.mrxs",
        "e/Data.dat",
        "notes.txt",
    ]
    write_files(dict.fromkeys(names, b""), tmp_path)
    publish_into({"a.png": b"", "top_tiles/a.jpg": b""}, tmp_path / "results")
    rows = read_new_slides(tmp_path, BINARY, CohortSettings()).rows.values()
    assert sorted(row.source.file.name for row in rows) == ["a.svs", "b.png", "c.h5", "d", "e.mrxs"]


def test_a_new_table_may_lack_the_studys_label_column(tmp_path):
    (tmp_path / "a.svs").touch()
    settings = CohortSettings(columns={"label": "dx"})
    for rows, target in ([["slide_id"], ["a"]], None), ([["slide_id", "dx"], ["a", "TUMOR"]], (1,)):
        assert (
            read_new_slides(write_table(tmp_path / "t.csv", rows), BINARY, settings)
            .rows["a"]
            .target
            == target
        )
