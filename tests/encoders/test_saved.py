"""A saved encoder must not have been trained on a later study's test slides or their patients."""

import pytest

from asc_kedro.cohort.records import Origin
from asc_kedro.cohort.seen import Seen
from asc_kedro.encoders.records import History
from asc_kedro.encoders.saved import check_unseen
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import write_files


@pytest.fixture
def reuse(tiled, tmp_path, runtime):
    """Use an encoder of the training slides in a study of one slide, whose bytes it does not know."""
    folds, tiles = tiled
    seen = Seen().after(folds.shipped.train, folds.origins, tiles, runtime.artifacts)
    write_files(seen.files(), tmp_path)

    def reuse(slide, patient, same_ids=None):
        study = {
            "folds": (folds.shipped.model_copy(update={"test": (slide,)}),),
            "origins": {slide: Origin(patient=patient, patient_id=patient, site=None)},
            "same_patient_ids": same_ids,
        }
        history, named = (
            History(model="m", slides=("other",)),
            BackboneSettings(model=str(tmp_path)),
        )
        only = tiles.model_copy(update={"slides": {slide: tiles.slides[slide]}})
        check_unseen(history, named, folds.model_copy(update=study), only, runtime.artifacts)

    return reuse


def test_a_training_slide_is_known_by_its_look(reuse):
    with pytest.raises(UserError, match="trained on 1 of this study's test slides"):
        reuse("synthetic_000", "someone")


def test_a_training_patient_is_known_by_the_id(reuse):
    reuse("synthetic_003", "P003")
    reuse("synthetic_003", "P000", same_ids=False)
    with pytest.raises(UserError, match=r"cohort\.same_patient_ids"):
        reuse("synthetic_003", "P000")
    with pytest.raises(UserError, match="trained on the patients of 1"):
        reuse("synthetic_003", "P000", same_ids=True)
