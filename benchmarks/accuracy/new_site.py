"""How often the warning of a new site is given, to known and to other real hospitals.

A model knows 40 patients of 1, 3 or 6 hospitals. LUNG is a folder of labels.csv and features/*.pt,
in which some patients have several slides.

    python -m benchmarks.accuracy.new_site FOLDER LUNG [DRAWS]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from asc_kedro.model.novelty import FLAG_ABOVE, Reference
from asc_kedro.model.shift import Batch, measure_shift
from asc_kedro.runtime.arrays import Floats, Integers
from benchmarks.accuracy.tcga import DEVELOPMENT, HELD_OUT, Slides

KNOWN, HOSPITALS, SIZES = 40, (1, 3, 6), (5, 10, 20, 40)
SEVERAL_SLIDES = ("33", "49")
"""The two lung hospitals whose patients have several slides."""


def alarms(means: Floats, patients: Integers, known: Integers, new: Integers) -> dict[str, float]:
    """Test with patients named on both sides, and on neither. Count slides that are flagged singly."""
    named = (Batch(means[rows], tuple(patients[rows])) for rows in (known, new))
    novelties = np.array(list(map(Reference(means[known]).novelty, means[new])))
    return {
        "patients named": measure_shift(*named).is_alarming,
        "not named": measure_shift(Batch(means[known]), Batch(means[new])).is_alarming,
        "unfamiliar slides": float(np.mean(novelties > FLAG_ABOVE)),
    }


def one_draw(slides: Slides, seed: int) -> Iterator[dict[str, object]]:
    rng, sites, classes = np.random.default_rng([1, seed]), slides.sites, slides.classes.argmax(1)
    counts, size = np.bincount(sites), SIZES[seed % len(SIZES)]
    hospitals = rng.choice(len(counts), rng.choice(HOSPITALS), False, counts / counts.sum())
    known, rest = np.split(rng.permutation(np.flatnonzero(np.isin(sites, hospitals))), [KNOWN])
    others = np.setdiff1d(np.flatnonzero(counts >= size), hospitals)
    if not len(rest) or not len(others):
        return
    batches = {
        "another hospital": rng.permutation(np.flatnonzero(sites == rng.choice(others))),
        "the known hospitals": rest,
        "those, one class only": rest[classes[rest] == classes[rest[0]]],
        "one of several known": rest[(sites[rest] == sites[rest[0]]) & (len(hospitals) > 1)],
    }
    for name, rows in batches.items():
        if len(rows) >= size:
            found = alarms(slides.means, np.arange(len(sites)), known, rows[:size])
            yield {"batch": name, "size": size, **found}


def several_slides(folder: Path, draws: int) -> Iterator[dict[str, object]]:
    """Halve the patients of two hospitals at random, so that every alarm is false."""
    table = pd.read_csv(folder / "labels.csv")
    table = table[table["case_id"].str.split("-").str[1].isin(SEVERAL_SLIDES)]
    files = (folder / "features" / Path(name).with_suffix(".pt") for name in table["slide_id"])
    means = np.array([torch.load(file, weights_only=True).mean(0).numpy() for file in files])
    patients = table["case_id"].factorize()[0]
    print(f"Several slides a patient: {len(means)} slides of {patients.max() + 1} patients")
    for seed in range(draws):
        is_new = (np.random.default_rng([1, seed]).permutation(patients.max() + 1) % 2)[patients]
        found = alarms(means, patients, np.flatnonzero(1 - is_new), np.flatnonzero(is_new))
        yield {"batch": "several slides a patient", "size": 0, **found}


def main(folder: str, lung: str, draws: str = "200") -> None:
    rows = [{"tasks": "lung", **row} for row in several_slides(Path(lung), int(draws))]
    for task in DEVELOPMENT + HELD_OUT:
        slides = Slides.read(Path(folder), task)
        group = "development" if task in DEVELOPMENT else "held out"
        rows += [{"tasks": group, **r} for s in range(int(draws)) for r in one_draw(slides, s)]
    table = pd.DataFrame(rows)
    for keys in (["batch"], ["batch", "size"], ["batch", "tasks"]):
        rates = table.groupby(keys)[["patients named", "not named", "unfamiliar slides"]]
        print(rates.mean().assign(batches=rates.size()).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
