"""Generated cohorts of feature files, and running `kedro run` on them as a user does."""

import csv
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import psutil

from asc_kedro.augment.settings import PUBLISHED


@dataclass(frozen=True)
class Shape:
    """Ragged bags have from a quarter to seven quarters of `tiles`. `splits` repeat over the slides."""

    slides: int
    tiles: int
    width: int = 384
    classes: int = 2
    operations: int = 3
    ragged: bool = True
    splits: tuple[str, ...] = ("train", "train", "val", "test", "test")

    def __str__(self) -> str:
        classes = f", {self.classes} classes" * (self.classes > 2)
        return f"{self.slides:,} x {self.tiles:,} x {self.width:,}{classes}"


class Cost(NamedTuple):
    seconds: float
    gibibytes: float


def new_project(shape: Shape, folder: Path) -> Path:
    """Write the cohort, in which a twentieth of a slide's tiles give its class away."""
    rng, rows = np.random.default_rng(0), [("path", "label", "split")]
    noise = rng.standard_normal((4 * shape.tiles + 4096, shape.width), np.float32)
    for index in range(shape.slides):
        count = round(shape.tiles * rng.uniform(0.25, 1.75)) if shape.ragged else shape.tiles
        label, split = (
            index % shape.classes,
            shape.splits[index // shape.classes % len(shape.splits)],
        )
        tiles = noise[rng.integers(len(noise), size=count)] + 0.3 * noise[index % len(noise)]
        tiles[: -(-count // 20), 8 * label : 8 * label + 8] += 2
        with h5py.File(folder / f"{index}.h5", "w") as file:
            file["features"] = tiles.astype(np.float16)
            file["coords"] = 256 * np.stack(np.divmod(np.arange(count), round(count**0.5)), 1)
            for view, name in enumerate(
                PUBLISHED[: shape.operations] if split in ("train", "") else ()
            ):
                file[f"views/{name}"] = (tiles + 0.5 * noise[view : view + count]).astype(
                    np.float16
                )
        rows.append((f"{index}.h5", str(label), split))
    with (folder / "slides.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    arguments = program("asc-kedro", "init", folder / "project", "--table", folder / "slides.csv")
    subprocess.run(arguments, check=True, capture_output=True)
    return folder / "project"


def program(name: str, *arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


def kedro_run(project: Path, *arguments: str) -> Cost:
    """Time the command, and take the peak of main memory that it and its workers hold together."""
    began, log, peak = time.perf_counter(), project / "run.log", 0
    with log.open("w") as file:
        run = psutil.Popen(
            program("kedro", "run", *arguments), cwd=project, stdout=file, stderr=file
        )
        while not (ending := os.wait4(run.pid, os.WNOHANG))[0]:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (run, *run.children())))
            time.sleep(0.2)
    _, status, usage = ending
    if status:
        raise RuntimeError(log.read_text())
    return Cost(time.perf_counter() - began, max(peak, 1024 * usage.ru_maxrss) / 2**30)
