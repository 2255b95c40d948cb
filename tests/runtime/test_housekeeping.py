import os
import shutil
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from asc_kedro.cli import main
from asc_kedro.runtime.store import Job, Store
from asc_kedro.runtime.usage import Usage


def job(name, store=None, inner=None, **options):
    def compute(folder):
        if inner:
            store.fetch(job(inner))
        (folder / "result").write_text(name)

    return Job("stage", 1, {"name": name}, compute, **options)


@contextmanager
def run(project, study, whole=True):
    store, reporting = Store(project / "store"), project / "reports" / study
    reporting.mkdir(parents=True, exist_ok=True)
    usage = Usage.of(store.root, project, reporting)
    with usage.recording() as asked:
        yield store
        if whole:
            usage.renew(asked)


def tidy(project, *options):
    result = CliRunner().invoke(main, ["store", "--store", str(project / "store"), *options])
    return result.output, {path.read_text() for path in project.glob("store/*/*/result")}


def test_only_what_no_kept_study_needs_is_freed(tmp_path):
    with run(tmp_path, "a") as store:
        store.fetch(job("old"))
        store.fetch(job("outer", store, "inner"))
    with run(tmp_path, "a") as store:
        store.fetch(job("outer", store, "inner"))
        store.fetch(job("shared"))
    with run(tmp_path, "b") as store:
        store.fetch(job("shared"))
        store.fetch(job("own"))
    assert tidy(tmp_path, "--free")[1] == {"old", "outer", "inner", "shared", "own"}
    shutil.rmtree(tmp_path / "reports/b")
    output, held = tidy(tmp_path)
    assert "b (deleted)" in output and "own" in held
    assert tidy(tmp_path, "--free")[1] == {"old", "outer", "inner", "shared"}
    assert tidy(tmp_path, "--free", "--earlier")[1] == {"outer", "inner", "shared"}


def test_a_stopped_run_keeps_its_work_and_its_checkpoint(tmp_path):
    def stopped(folder):
        (folder / "result").write_text("checkpoint")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), run(tmp_path, "a") as store:
        store.fetch(job("done"))
        store.fetch(Job("stage", 1, {}, stopped, resumable=True))
    assert tidy(tmp_path, "--free", "--earlier")[1] == {"done", "checkpoint"}


def test_a_moved_or_unmounted_project_loses_nothing(tmp_path):
    with run(tmp_path / "first", "a") as store:
        store.fetch(job("kept"))
    moved = (tmp_path / "first").rename(tmp_path / "second")
    assert tidy(moved, "--free")[1] == {"kept"}
    shutil.rmtree(moved / "reports")
    output, held = tidy(moved, "--free")
    assert "out of sight" in output and held == {"kept"}


def test_nothing_is_freed_under_a_running_study_or_outside_a_store(tmp_path):
    Store(tmp_path / "store").fetch(job("unowned"))
    output, held = tidy(tmp_path, "--free")
    assert "not the store of any study" in output and held == {"unowned"}
    with run(tmp_path, "a"):
        output, held = tidy(tmp_path, "--free")
    assert "is running" in output and held == {"unowned"}


def test_verifying_finds_damage_that_keeps_size_and_time(tmp_path):
    with run(tmp_path, "a") as store:
        file = store.fetch(job("rots")).folder / "result"
        store.fetch(job("sound"))
    stat = file.stat()
    file.write_text("ROTS")
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert tidy(tmp_path, "--verify")[1] == {"sound"}


def test_projects_that_link_one_store_keep_each_others_work(tmp_path):
    (tmp_path / "scratch").mkdir()
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "store").symlink_to(tmp_path / "scratch")
        with run(tmp_path / name, name) as store:
            store.fetch(job(name))
    assert tidy(tmp_path / "a", "--free")[1] == {"a", "b"}


def test_a_job_that_no_study_owns_is_not_freed_while_it_is_written(tmp_path):
    with run(tmp_path, "a") as store:
        pass

    def compute(folder):
        (folder / "result").write_text("first half")
        tidy(tmp_path, "--free")

    assert (store.fetch(Job("stage", 1, {}, compute)).folder / "result").exists()
