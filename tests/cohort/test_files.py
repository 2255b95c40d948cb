import pytest

from asc_kedro.cohort.files import FileIndex
from asc_kedro.cohort.new_slides import read_new_slides
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.runtime.files import write_files
from tests.slides.scenes import BLOCK, cells, levels_of, scene, tile, write_dicom, write_levels
from tests.support import BINARY

SERIES = {
    "first": ["flat/x.dcm", "flat/a.dcm"],
    "second": ["flat/1.2.840.7", "flat/IM0002"],
    "nested": ["case 7/fine/DCM_0", "case 7/coarse/DCM_1"],
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A folder of three DICOM slides, and their UIDs."""
    folder, levels = tmp_path_factory.mktemp("archive"), levels_of(scene(), (1, 4))
    return folder, {
        name: write_dicom([folder / file for file in files], levels)
        for name, files in SERIES.items()
    }


def new_slides(folder):
    return read_new_slides(folder, BINARY, CohortSettings())


def test_each_dicom_series_in_a_folder_is_one_slide(archive, runtime):
    rows = new_slides(archive[0]).rows
    assert sorted(rows) == ["1.2.840.7", "case 7", "x"]
    assert all(cells(tile(row.source.path, runtime)) == BLOCK for row in rows.values())


def test_a_dicom_slide_is_the_same_by_any_of_its_files_or_its_folder(archive, runtime):
    names = "flat/x.dcm", "flat/a.dcm", "flat/IM0002", "case 7", "case 7/fine/DCM_0"
    x, a, second, folder, file = (tile(archive[0] / name, runtime).content for name in names)
    assert x == a != second and folder == file
    assert "2 DICOM series" in tile(archive[0] / "flat", runtime)


def test_a_dicom_slide_is_found_by_its_uid_its_folder_or_a_file(archive):
    folder, uids = archive
    index = FileIndex(folder)
    assert index.find(uids["first"]) == index.find("x") == [folder / "flat/x.dcm"]
    assert index.find("IM0002") == [folder / "flat/1.2.840.7"]
    assert index.find("case 7") == [folder / "case 7/fine/DCM_0"]


def test_newer_formats_are_found_by_id_and_unread_ones_fail_by_name(tmp_path, runtime):
    names = ["a.qptiff", "a.isyntax", "b.AVS", "c.ome.btf", "d.isyntax", "e.xyz", "f.xml"]
    write_files(dict.fromkeys(names, b"?"), tmp_path / "slides")
    index = FileIndex(tmp_path / "slides")
    assert [file.name for name in "abcdef" for file in index.find(name)] == [
        "a.qptiff",
        "b.AVS",
        "c.ome.btf",
    ]
    assert "Convert d.isyntax" in tile(index.guess("d"), runtime)
    assert "no format" in tile(index.guess("e"), runtime)
    assert "there is no file" in tile(index.guess("f"), runtime)


def test_no_file_in_a_folder_is_passed_over_without_a_word(tmp_path, capsys):
    names = ["a.svs", "a.isyntax", "b.vsi", "c.ome.zarr/0/0", "broken.dcm", "d.xyz"]
    write_files(dict.fromkeys(names, b"?"), tmp_path)
    write_levels(tmp_path / "e.slide", [scene()])
    assert sorted(new_slides(tmp_path).rows) == ["a", "b", "broken", "c", "e.slide"]
    assert capsys.readouterr().err.split()[-2:] == ["a.isyntax", "d.xyz"]
