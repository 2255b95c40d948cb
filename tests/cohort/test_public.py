import shutil

import pytest

from asc_kedro.cohort.folds import plan_folds
from asc_kedro.cohort.public.protocols import INC_ELIGIBLE, read_public
from asc_kedro.cohort.settings import CohortSettings
from asc_kedro.runtime.errors import UserError
from tests.miniatures import camelyon16
from tests.support import SHARED, needs_shared


@pytest.fixture
def planned(tmp_path, runtime):
    """Plan a protocol from the real label files alone."""
    (tmp_path / "evaluation").mkdir()
    shutil.copy(SHARED / "camelyon/reference.csv", tmp_path / "evaluation")
    shutil.copy(SHARED / "camelyon/stage_labels.csv", tmp_path)

    def plan(layout):
        settings = CohortSettings(layout=layout, folder=tmp_path, gallery_folder=tmp_path)
        cohort = read_public(settings, runtime.artifacts)

        def count(slides):
            return len(slides), sum(cohort.rows[slide].target[0] for slide in slides)

        folds = plan_folds(cohort, settings).folds
        return (
            cohort,
            folds,
            [tuple(map(count, (fold.train, fold.check, fold.test))) for fold in folds],
        )

    return plan


@needs_shared
def test_camelyon16_follows_ascs_protocol(planned):
    assert planned("camelyon16")[2] == [((40, 17), (54, 21), (129, 49))]


@needs_shared
def test_camelyon16_follows_incs_protocol(planned):
    _, folds, counts = planned("camelyon16_inc")
    assert counts == [((16, 8), (100, 41), (129, 49))] * 5
    galleries = {frozenset(slide for slide in fold.train if "tumor" in slide) for fold in folds}
    assert len(galleries) == len({fold.check for fold in folds}) == 5
    assert frozenset.union(*galleries) == set(INC_ELIGIBLE)
    assert not any(set(fold.train) & set(fold.check) for fold in folds)


@needs_shared
def test_camelyon17_is_the_test_set(planned):
    cohort, _, counts = planned("camelyon17")
    assert counts == [((16, 8), (100, 41), (500, 187))] * 5
    assert cohort.rows["patient_040_node_2"].site == "centre 2"


def test_both_layouts_of_camelyon16_read_alike_and_a_part_is_noticed(tmp_path, runtime):
    def read(folder, **settings):
        cohort = read_public(
            CohortSettings(layout="camelyon16", folder=folder, **settings), runtime.artifacts
        )
        return {
            n: (r.target, r.source.path.exists(), r.annotation and r.annotation.name)
            for n, r in cohort.rows.items()
        }

    new, old = camelyon16(tmp_path / "new"), camelyon16(tmp_path / "old", older=True)
    assert read(new, check_counts=False) == read(old, check_counts=False)
    with pytest.raises(UserError, match="6 normal training slides, not 159"):
        read(new)
