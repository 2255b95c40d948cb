"""A study on features, run by workers, on a full disk, on a damaged store and twice at once."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from tests.support import command, kedro, new_project, write_table

PARAMS = "study=s,mil.epochs=2,mil.seeds=1,inc.repeats=1,inc.baselines=[],inc.curve=[],runtime.device=cpu"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("features"), np.random.default_rng(0)
    rows = [["path", "label", "split"]]
    for index in range(24):
        np.save(folder / f"{index}.npy", rng.normal(index % 2, size=(400, 64)))
        rows.append([f"{index}.npy", index % 2, ["train", "val", "test"][index // 8]])
    return write_table(folder / "slides.csv", rows)


def scores(project):
    return pd.read_csv(project / "data/08_reporting/s/predictions.csv")


@pytest.fixture(scope="module")
def unbroken(table, tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("project") / "study [v2] ${x}", "--table", table)
    kedro(project, "--params", PARAMS)
    return project


def test_two_studies_at_once_on_one_store_and_by_workers_score_as_one_alone(
    unbroken, table, tmp_path
):
    first, second = (new_project(tmp_path / name, "--table", table) for name in "ab")
    shared = f"{PARAMS},runtime.store={tmp_path / 'scratch'}"
    with subprocess.Popen(command("kedro", "run", "--params", shared), cwd=first) as other:
        kedro(second, "--params", f"{shared},runtime.executor=processes,runtime.workers=2")
    assert other.returncode == 0
    for project in (first, second):
        pd.testing.assert_frame_equal(scores(project), scores(unbroken), atol=1e-3)
    assert not list((tmp_path / "scratch/workers").iterdir())


def test_damaged_models_and_bags_are_made_again_after_freeing(unbroken, tmp_path):
    project = shutil.copytree(unbroken, tmp_path / "project")
    before = set(project.glob("data/store/*/*/entry.json"))
    subprocess.run(command("asc-kedro", "store", "--free", "--earlier"), cwd=project, check=True)
    assert set(project.glob("data/store/*/*/entry.json")) == before
    for file in [
        *project.glob("data/store/models/*/*.safetensors"),
        *project.glob("data/store/*/*/*.h5"),
    ]:
        file.write_bytes(bytes(file.stat().st_size))
    kedro(project, "--params", PARAMS)
    pd.testing.assert_frame_equal(scores(project), scores(unbroken))
    part = "data/08_reporting/s/model/parts/dsmil-0/dsmil.safetensors"
    assert (project / part).read_bytes() == (unbroken / part).read_bytes()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")
def test_a_full_disk_gives_a_message_and_loses_nothing(unbroken, table, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=700k", "tmpfs", disk]).returncode:
        pytest.skip("no small disk can be mounted")
    try:
        project = new_project(tmp_path / "p", "--table", table)
        params = f"{PARAMS},runtime.store={disk}"
        assert "is full" in kedro(project, "--params", params, ok=False)
        done = {path: path.stat().st_mtime_ns for path in disk.glob("features/*/bag.h5")}
        subprocess.run(command("asc-kedro", "store", "--free", "--store", disk), check=True)
        subprocess.run(["mount", "-o", "remount,size=100m", disk], check=True)
        kedro(project, "--params", params)
        assert done and all(path.stat().st_mtime_ns == time for path, time in done.items())
    finally:
        subprocess.run(["umount", disk], check=True)
    pd.testing.assert_frame_equal(scores(project), scores(unbroken))
