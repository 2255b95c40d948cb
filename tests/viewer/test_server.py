"""What the viewer's server refuses, and what it does with review.csv."""

import http.client
import json
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from asc_kedro.cli.view import view
from asc_kedro.report.listing import Listed
from asc_kedro.report.publish import publish
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides import pyramid
from asc_kedro.viewer.results import Results
from asc_kedro.viewer.review import Change, read_review, save_change
from tests.viewer.known import PIXELS

PATHS = ["/?", "/slides?", "/review?", "/static/main.js?", "/thumbnail?slide_id=plain&"]
PATHS += ["/piece?slide_id=offset&step=1&column=0&row=0&", "/tile?slide_id=plain&index=0&"]
SLIDE = Listed(slide_id="a", role="test", label="tumor", call="normal")


def status(address, path, body=None):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    headers = {"Content-Type": "application/json"}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    return connection.getresponse().status


def test_only_loopback_with_the_token_is_answered(served):
    folder, address = served
    token = urlsplit(address).query
    for path in PATHS:
        found = [status(address, path + query) for query in (token, "", "token=", "token=%C3%A9")]
        assert found == [200, 403, 403, 403], path
    assert status(address, "/review", {"slide_id": "plain", "note": "x"}) == 403
    assert not (folder / "review.csv").exists()
    sockets = [s for child in psutil.Process().children() for s in child.net_connections()]
    assert {s.laddr.ip for s in sockets if s.laddr.port == urlsplit(address).port} == {"127.0.0.1"}


def test_no_file_but_the_folders_slides_is_served(served):
    folder, address = served
    token, other = urlsplit(address).query, folder.with_name("other.tif")
    other.write_bytes(Results(folder).slide("plain").source.file.read_bytes())
    for path in (
        *("/static/../server.py?", "/static/..%2Fserver.py?", "/view/slides.json?", "/docs?"),
        *(f"/slide?slide_id={other}&", "/piece?slide_id=../other.tif&step=1&column=0&row=0&"),
        *("/piece?slide_id=plain&step=4096&column=0&row=0&", "/tile?slide_id=plain&index=99&"),
    ):
        assert status(address, path + token) == 404, path
    assert status(address, f"/review?{token}", {"slide_id": "other", "note": "x"}) == 404


def test_a_wide_square_is_read_in_blocks_without_seams(served, monkeypatch):
    monkeypatch.setattr(pyramid, "BLOCK", 300)
    results = Results(served[0])
    slide = results.slide("offset")
    found = results.pyramid(slide).square(*slide.grid.origin, 1024, 512)
    assert np.abs(found - PIXELS.reshape(512, 2, 512, 2, 3).mean((1, 3))).max() <= 1


def test_a_folder_without_results_names_those_within_it(files, tmp_path):
    publish(files, tmp_path / "data/08_reporting/mine")
    assert "data/08_reporting/mine" in CliRunner().invoke(view, [str(tmp_path)]).output
    (tmp_path / "predictions.csv").touch()
    assert "again" in CliRunner().invoke(view, [str(tmp_path)]).output


@given(st.text(st.sampled_from('=+-@\t\n",; aé1'), max_size=12))
def test_any_note_is_read_as_it_was_written(tmp_path_factory, note):
    folder = tmp_path_factory.mktemp("review")
    save_change(folder, Change(slide_id="a", note=note), SLIDE)
    save_change(folder, Change(slide_id="a", verdict="agree"), SLIDE)
    assert [(row["note"], row["verdict"]) for row in read_review(folder)] == [(note, "agree")]


def test_a_review_that_a_spreadsheet_saved_keeps_its_rows_and_columns(tmp_path):
    text = "slide_id;verdict;note;second reader\r\n007;agree;a, b;NA\r\na;unsure;;JS\r\n"
    (tmp_path / "review.csv").write_bytes(text.encode("utf-8-sig"))
    save_change(tmp_path, Change(slide_id="a", note="new"), SLIDE)
    keys = "slide_id", "verdict", "note", "second reader"
    assert [tuple(map(row.get, keys)) for row in read_review(tmp_path)] == [
        ("007", "agree", "a, b", "NA"),
        ("a", "unsure", "new", "JS"),
    ]


@pytest.mark.parametrize(
    "content", [b"case\n1\n", b"slide_id\n\xe9\n", b'slide_id\n"a\nb\n', b"slide_id\na,b\n"]
)
def test_a_review_that_cannot_be_read_is_never_replaced(tmp_path, content):
    (tmp_path / "review.csv").write_bytes(content)
    with pytest.raises(UserError, match=r"review\.csv"):
        save_change(tmp_path, Change(slide_id="a", note="new"), SLIDE)
    assert (tmp_path / "review.csv").read_bytes() == content
