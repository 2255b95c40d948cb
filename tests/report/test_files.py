import os

import pandas as pd
import pytest

from asc_kedro.api import predict
from asc_kedro.report.publish import publish, publish_file, publish_into
from asc_kedro.report.tables import to_csv
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import files_in, write_files


def content(folder):
    return {name: path.read_bytes() for name, path in files_in(folder).items() if name[0] != "."}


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


def test_a_later_prediction_moves_the_earlier_tables_aside_and_never_touches_a_model(tmp_path):
    first = {"a.png": b"1", "report.html": b"1", "predictions.csv": b"1"}
    for files in (first, first, {"b.png": b"2", "predictions.csv": b"2"}):
        publish_into(files, tmp_path / "out")
    (tmp_path / "out/report.html").write_bytes(b"mine")
    publish_into({"predictions.csv": b"3"}, tmp_path / "out")
    assert content(tmp_path / "out") == {
        **{"a.png": b"1", "b.png": b"2", "predictions.csv": b"3", "report.html": b"mine"},
        **{"earlier/1/report.html": b"1", "earlier/1/predictions.csv": b"1"},
        "earlier/2/predictions.csv": b"2",
    }
    publish({"model.json": b"1"}, tmp_path / "model")
    with pytest.raises(UserError, match="holds a study or a model"):
        publish_into({"a.png": b"1"}, tmp_path / "model")


def publish_one(files, folder):
    for name, data in files.items():
        publish_file(data, folder / name)


@pytest.mark.parametrize("write", [publish, publish_into, publish_one])
@pytest.mark.parametrize("name", ["ours.csv", "folds.csv"])
def test_a_file_that_the_user_wrote_or_changed_is_never_replaced(tmp_path, write, name):
    folder = tmp_path / "study"
    write({"ours.csv": b"1"}, folder)
    (folder / name).write_bytes(b"mine")
    write({"other.csv": b"2"}, folder)
    with pytest.raises(UserError, match=name):
        write({name: b"2"}, folder)
    assert (folder / name).read_bytes() == b"mine"
    (folder / name).unlink()
    write({name: b"2"}, folder)
    assert (folder / name).read_bytes() == b"2"


def test_a_folder_of_the_last_release_is_replaced_but_for_its_changed_files(tmp_path):
    folder = tmp_path / "study"
    write_files({"a.csv": b"1", "b.csv": b"mine", ".published": b"a.csv\nb.csv"}, folder)
    for name in ("a.csv", ".published"):
        os.utime(folder / name, (1e9, 1e9))
    publish({"a.csv": b"2"}, folder)
    assert content(folder) == {"a.csv": b"2", "b.csv": b"mine"}


@pytest.mark.parametrize("output", ["scores.csv", "scores.csv/below"])
def test_an_output_that_is_a_file_gets_a_message(tmp_path, output):
    (tmp_path / "scores.csv").touch()
    with pytest.raises(UserError, match=r"scores\.csv is a file"):
        predict("model", "slides", tmp_path / output)
