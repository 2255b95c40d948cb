"""Split a table's patients in two, one slide each: a half to develop on, and a half to report on.

Each half is also written with its second class thinned to a fifth of the first.

    python -m benchmarks.accuracy.halves TABLE PATIENT_COLUMN LABEL_COLUMN
"""

import sys

import numpy as np
import pandas as pd


def main(table: str, patient: str, label: str) -> None:
    slides = pd.read_csv(table).drop_duplicates(patient)
    patients = np.random.default_rng(0).permutation(sorted(slides[patient]))
    for name, own in zip(
        ("develop", "report"), np.split(patients, [len(patients) // 2]), strict=True
    ):
        half = slides[slides[patient].isin(own)]
        half.to_csv(f"{name}.csv", index=False)
        (_, common), (_, rare) = half.groupby(label)
        pd.concat([common, rare.sample(len(common) // 5, random_state=0)]).to_csv(
            f"{name}-5to1.csv", index=False
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
