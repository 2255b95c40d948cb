import pandas as pd
import pytest

from asc_kedro.report.publish import publish, publish_into
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import files_in


def content(folder):
    return {
        name: path.read_bytes() for name, path in files_in(folder).items() if name != ".published"
    }


def test_publishing_replaces_our_files_and_keeps_the_users(tmp_path):
    folder = tmp_path / "study"
    publish({"a.csv": b"1", "figures/old.svg": b"1"}, folder)
    (folder / "figures/mine.png").write_bytes(b"mine")
    publish({"a.csv": b"2"}, folder)
    assert content(folder) == {"a.csv": b"2", "figures/mine.png": b"mine"}
    assert [path.name for path in tmp_path.iterdir()] == ["study"]


def test_a_swap_cut_short_loses_nothing(tmp_path):
    folder = tmp_path / "study"
    publish({"a.csv": b"1"}, folder)
    (folder / "notes.txt").write_bytes(b"mine")
    folder.rename(tmp_path / ".study.old")
    publish({"a.csv": b"2"}, folder)
    assert content(folder) == {"a.csv": b"2", "notes.txt": b"mine"}


def test_text_never_becomes_a_formula():
    table = pd.DataFrame({"id": ["=1+1", "@a", "-2+3", "-1", "007"], "score": [-0.5] * 5})
    assert to_csv(table).decode().split()[1:] == [
        f"{id_},-0.5" for id_ in ["'=1+1", "'@a", "'-2+3", "-1", "007"]
    ]


def test_writing_into_a_folder_keeps_other_slides_and_never_touches_a_model(tmp_path):
    publish_into({"a.png": b"1", "report.html": b"1"}, tmp_path / "out")
    publish_into({"b.png": b"2"}, tmp_path / "out")
    assert set(content(tmp_path / "out")) == {"a.png", "b.png", ".written"}
    publish({"model.json": b"1"}, tmp_path / "model")
    with pytest.raises(UserError, match="holds a study or a model"):
        publish_into({"a.png": b"1"}, tmp_path / "model")
