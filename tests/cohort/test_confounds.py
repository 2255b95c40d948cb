import numpy as np

from asc_kedro.cohort.confounds import confounds
from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.runtime.store import Entry
from asc_kedro.slides.grid import Grid
from asc_kedro.slides.records import TiledSlide, Tiles, Tiling
from tests.support import make_cohort

LABELS = np.arange(40) % 2
UNRELATED = np.arange(40) // 2 % 2


def notes(sites, mpps, counts):
    cohort = make_cohort([(label,) for label in LABELS.tolist()], site=list(map(str, sites)))
    slides = {
        name: TiledSlide(
            source=row.source,
            content=name,
            entry=Entry(folder="", digest=""),
            tiling=Tiling(
                grid=Grid(whole=(1, 1), origin=(0, 0), extent=(1, 1), span=1, size=1, mpp=mpp),
                count=count,
                corrupt=0,
            ),
        )
        for (name, row), mpp, count in zip(
            cohort.rows.items(), 0.25 * (1 + mpps), 100 + counts, strict=True
        )
    }
    return " ".join(confounds(cohort, Tiles(slides=slides)))


def test_each_confound_is_noted_and_no_other():
    assert notes(UNRELATED, UNRELATED, UNRELATED) == ""
    for place, name in enumerate(["site", "scan resolution", "tile count"]):
        note = notes(*(LABELS if index == place else UNRELATED for index in range(3)))
        assert note.count("confounded") == 1 and f"confounded with the {name}" in note


def test_check_slides_come_from_other_sites_than_the_fitted_ones():
    sites = ["ABC"[index // 2 % 3] for index in range(48)]
    for splits in (["train"] * 48, ["train"] * 30 + ["val"] * 18):
        cohort = make_cohort([(index % 2,) for index in range(48)], site=sites, split=splits)
        (fold,) = plan_folds(cohort, CohortSettings()).folds
        seen = [
            [{cohort.rows[slide].site for slide in own} for own in (pair.fit, pair.check)]
            for pair in fold.pairs
        ]
        assert sorted(("".join(sorted(fit)), *check) for fit, check in seen) == [
            ("AB", "C"),
            ("AC", "B"),
            ("BC", "A"),
        ]


def test_a_tiny_site_is_never_the_whole_holdout():
    cohort = make_cohort(
        [(i % 2,) for i in range(154)], site="A" * 75 + "B" * 75 + "C" * 4, split=["train"] * 154
    )
    assert len(plan_folds(cohort, CohortSettings()).folds[0].check) == 75
