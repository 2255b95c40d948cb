import os
import shutil

import pytest

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.prefetch import prefetch
from asc_kedro.runtime.store import Entry, Job, Store


def writing(text, calls, **inputs):
    def compute(folder):
        calls.append(text)
        (folder / "result").write_text(text)

    return Job("stage", 1, inputs, compute)


def test_a_recipe_is_computed_once_and_a_changed_one_again(runtime):
    calls, store = [], runtime.artifacts
    first = store.fetch(writing("a", calls, x=1, y=2))
    assert store.fetch(writing("b", calls, y=2, x=1)) == first
    assert store.fetch(writing("c", calls, x=1, y=3)) != first
    assert calls == ["a", "c"]


def test_a_failure_is_not_stored_and_does_not_stop_other_jobs(runtime):
    def fail(folder):
        (folder / "half").write_text("half")
        raise UserError("broken")

    failed, done = runtime.attempt_all([Job("stage", 1, {"x": 1}, fail), writing("b", [], x=2)], "")
    assert (str(failed), (done.folder / "result").read_text()) == ("broken", "b")
    assert not (runtime.artifacts.fetch(writing("a", [], x=1)).folder / "half").exists()


@pytest.mark.parametrize("damage", ["other!", "", None])
def test_a_damaged_result_is_computed_again(runtime, damage):
    result = runtime.artifacts.fetch(writing("intact", [])).folder / "result"
    if damage is None:
        result.unlink()
    else:
        result.write_text(damage)
        os.utime(result, (1, 1))
    assert (
        runtime.artifacts.fetch(writing("intact", [])).folder / "result"
    ).read_text() == "intact"


def test_a_copied_store_and_its_manifests_still_serve(runtime, tmp_path):
    runtime.artifacts.fetch(writing("a", [])).write(tmp_path / "manifest.json", runtime.store)
    shutil.copytree(runtime.store, tmp_path / "moved", copy_function=shutil.copyfile)
    shutil.rmtree(runtime.store)
    entry = Entry.read(tmp_path / "manifest.json", tmp_path / "moved")
    assert entry == Store(tmp_path / "moved").find(writing("a", []))


def test_an_input_replaced_with_its_size_and_time_kept_gets_a_new_hash(runtime, tmp_path):
    file, other = tmp_path / "slide", tmp_path / "other"
    file.write_bytes(b"0" * 10_000)
    before, stat = runtime.artifacts.digest_of([file]), file.stat()
    other.write_bytes(b"0" * 5000 + b"1" + b"0" * 4999)
    os.utime(other, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    other.replace(file)
    assert runtime.artifacts.digest_of([file]) != before


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "entry.json").write_text('{"format": 99}')
    with pytest.raises(UserError, match="format 99"):
        Entry.read(tmp_path / "entry.json")


def test_prefetching_keeps_order():
    assert list(prefetch(str, range(5))) == list("01234")


def test_a_result_is_made_again_when_one_that_it_was_made_with_is_damaged(runtime):
    store, calls = runtime.artifacts, []
    inner = writing("inner", calls)
    outer = Job("outer", 1, {}, lambda folder: store.fetch(inner).write(folder / "link.json"))
    store.fetch(outer)
    (store.find(inner).folder / "result").unlink()
    assert store.find(outer) is None
    assert (Entry.read(store.fetch(outer).folder / "link.json").folder / "result").exists()


def test_a_result_that_was_purged_while_it_was_written_is_not_stored(runtime):
    def compute(folder):
        shutil.rmtree(folder)
        folder.mkdir()

    with pytest.raises(UserError, match="deleted while"):
        runtime.artifacts.fetch(Job("stage", 1, {}, compute))
