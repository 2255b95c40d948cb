"""Whole studies at real size with default settings, through `kedro run`, each beside a plain baseline.

    python -m benchmarks.studies features [TABLE]    another tool's features; by default generated ones
    python -m benchmarks.studies slides [MODEL [INPUT_SIZE]]    slides, to the end of embedding

A baseline is timed on a part of its work, which costs the same throughout, and scaled up.
"""

import csv
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd
import simplejpeg
import tifffile
import torch

from asc_kedro.cohort.synthetic import paint
from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.model.model import Model
from asc_kedro.runtime.process import claim
from asc_kedro.runtime.progress import quiet_bars
from asc_kedro.runtime.runner import Runtime
from benchmarks.baselines.dsmil import PlainDsmil, step
from benchmarks.cohorts import Shape, kedro_run, new_project, program
from benchmarks.timing import plain_device, seconds

FEATURES = Shape(60, 8000, 1536, operations=0, splits=("",))
FOLDS, EPOCHS, TIMED_BAGS = 5, 50, 20
SLIDES, ACROSS, SIDE, BATCH = 20, 50, 256, 32


def project_of(table: Path, folder: Path) -> Path:
    subprocess.run(
        program("asc-kedro", "init", folder, "--table", table), check=True, capture_output=True
    )
    return folder


def read_bag(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    with h5py.File(path) as file:
        return file["features"][()], file["coords"][()] if "coords" in file else None


def plain_cross_validation(paths: list[Path]) -> float:
    """Time training one plain DSMIL on each fold, with the bags already in memory."""
    counts = np.array([len(read_bag(path)[0]) for path in paths])
    device = plain_device()
    bags = [torch.from_numpy(read_bag(path)[0]).float().to(device) for path in paths[:TIMED_BAGS]]
    model, target = PlainDsmil(bags[0].shape[1], 1).to(device), torch.ones(1, device=device)
    optimiser = torch.optim.Adam(model.parameters(), 2e-4, (0.5, 0.9), weight_decay=5e-3)
    taken = seconds(lambda: [step(model, optimiser, (bag, bag), 0, target) for bag in bags], 2)
    return taken / counts[:TIMED_BAGS].sum() * counts.sum() * (FOLDS - 1) * EPOCHS


def features(table: str | None = None) -> None:
    with TemporaryDirectory() as scratch:
        if table:
            source, project = Path(table), project_of(Path(table), Path(scratch, "project"))
        else:
            source, project = Path(scratch, "slides.csv"), new_project(FEATURES, Path(scratch))
        study, again = (kedro_run(project, "--params", "study=s") for _ in range(2))
        paths = [source.parent / path for path in pd.read_csv(source)["path"]]
        reporting = project / "data/08_reporting/s"
        metrics = pd.read_csv(reporting / "intervals.csv").query("metric == 'auc'")
        model = Model(reporting / "model", Runtime(store=Path(scratch, "store")))
        tiles, coords = min(
            map(read_bag, paths[:TIMED_BAGS]), key=lambda bag: abs(len(bag[0]) - 8000)
        )
        predicting = seconds(lambda: model.score(tiles, coords=coords))
        plain = plain_cross_validation(paths)
    print(metrics.to_string(index=False))
    print(
        f"The study: {study.seconds:.0f} s, {study.gibibytes:.1f} GiB; again {again.seconds:.0f} s"
    )
    print(f"One plain DSMIL: {plain:.0f} s, {plain / study.seconds:.1f} times as long")
    print(f"Predicting a bag of {len(tiles):,} tiles, the model loaded: {predicting:.2f} s")


def write_slides(folder: Path) -> Path:
    """Write slides that are all tissue, each from synthetic tiles of its own."""
    nothing, rows = np.zeros((SIDE, SIDE), bool), [("path", "label", "mpp")]
    for number in range(SLIDES):
        rng, lesion = np.random.default_rng(number), ~nothing if number % 2 else nothing
        kinds = [paint(~nothing, mask, nothing, rng) for mask in (*[nothing] * 7, lesion)]
        jpegs = [simplejpeg.encode_jpeg(pixels, colorsubsampling="420") for pixels in kinds]
        tifffile.imwrite(
            folder / f"{number}.tif",
            (jpegs[kind] for kind in rng.integers(len(jpegs), size=ACROSS**2)),
            shape=(ACROSS * SIDE, ACROSS * SIDE, 3),
            dtype="uint8",
            tile=(SIDE, SIDE),
            compression="jpeg",
        )
        rows.append((f"{number}.tif", "tumor" if number % 2 else "normal", "0.5"))
    with (folder / "slides.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "slides.csv"


def slides(model: str = "vit_small_patch16_224.dino", input_size: str = "224") -> None:
    with TemporaryDirectory() as scratch:
        runtime, side = Runtime(store=Path(scratch, "store")), int(input_size)
        folder = fetch_encoder(BackboneSettings(model=model, input_size=side), runtime).folder
        project = project_of(write_slides(Path(scratch)), Path(scratch, "project"))
        params = f"study=s,backbone.model={model},backbone.input_size={side}"
        cost = kedro_run(project, "--pipeline=embedding", "--params", params)
        count = pd.read_csv(project / "data/08_reporting/s/slides.csv")["tiles"].sum()
        network = TileEncoder.load(folder).place(runtime.hardware)
        images = 255 * torch.rand(BATCH, 3, side, side, device=runtime.hardware.name)
        with torch.inference_mode():
            alone = seconds(lambda: [network(images) for _ in range(8)]) * count / (8 * BATCH)
    print(
        f"{count:,} tiles to the end of embedding: {cost.seconds:.0f} s, {cost.gibibytes:.1f} GiB"
    )
    print(f"The encoder alone: {alone:.0f} s. That makes {cost.seconds / alone:.2f} passes")


if __name__ == "__main__":
    claim()
    with quiet_bars():
        {"features": features, "slides": slides}[sys.argv[1]](*sys.argv[2:])
