import numpy as np
import pytest
from PIL import Image

from asc_kedro.bags.importing import import_features
from asc_kedro.cohort.annotations import read_annotations
from asc_kedro.cohort.demo import write_asap
from asc_kedro.cohort.records import Cohort, Row, Task
from asc_kedro.cohort.synthetic import write_slide
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.annotations.lesions import Lesions
from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.records import Source
from asc_kedro.slides.stage import tile_slides
from tests.slides.scenes import SETTINGS, scene
from tests.support import write_h5

ON_TISSUE, ON_GLASS = ([(at, at), (at + 99, at), (at, at + 99)] for at in (200, 800))


@pytest.fixture
def annotate(runtime, tmp_path):
    """Read annotations of copies of one slide, or of its features, with classes called 0 and 1."""
    write_slide(slide := tmp_path / "slide.tif", scene(), 0.5)

    def read(*files, features=None, **settings):
        given = {"features": features} if features else {"path": slide}
        sources = [Source(slide_id=file.stem, **given) for file in files]
        rows = {
            source.slide_id: Row(number=1, source=source, patient="p", annotation=file)
            for source, file in zip(sources, files, strict=True)
        }
        cohort = Cohort(name="", task=Task(kind="binary", classes=("0", "1")), rows=rows)
        tiles = tile_slides(sources, SETTINGS, runtime, import_features(sources, runtime))
        return read_annotations(cohort, tiles, AnnotationSettings(**settings), runtime)

    return read


def areas(annotations):
    return [Lesions.at(entry).area().area for entry in annotations.slides.values()]


def test_a_masks_value_means_the_same_in_every_file_and_is_no_class(annotate, tmp_path):
    mask = np.pad(np.ones((6, 6), np.uint8), 1)
    Image.fromarray(mask).save(clean := tmp_path / "clean.png")
    mask[2:4, 2:4] = 2
    Image.fromarray(mask).save(tumour := tmp_path / "tumour.png")
    assert areas(annotate(tumour, clean, lesion=[2])) == [4 * 128**2, 0]
    assert areas(annotate(clean)) == [36 * 128**2]
    with pytest.raises(UserError, match=r"(?s)values 1, 2.*lesion=\[2\]"):
        annotate(tumour, clean)


def test_a_listed_group_that_no_file_has_is_an_error(annotate, tmp_path):
    write_asap(a := tmp_path / "a.xml", [("Tumor", ON_TISSUE)])
    write_asap(b := tmp_path / "b.xml", [("Stroma: Loose", ON_TISSUE)])
    assert areas(annotate(a, b, lesion=["None"], ignore=["stroma"])) == [99**2 / 2, 0]
    with pytest.raises(UserError, match=r"(?s)group Tumr.*Tumor"):
        annotate(a, b, lesion=["Tumr"], ignore=["stroma"])


def test_an_outline_that_touches_no_tile_is_an_error_and_one_of_several_a_note(annotate, tmp_path):
    write_asap(path := tmp_path / "a.xml", [("Tumor", ON_GLASS)])
    with pytest.raises(UserError, match=r"a\.xml: its outline touches no tile"):
        annotate(path)
    write_asap(path, [("Tumor", ON_GLASS), ("Tumor", ON_TISSUE)])
    assert "touch no tile" in annotate(path).notes[0]


def test_an_outline_far_from_a_feature_files_tiles_is_an_error(annotate, tmp_path):
    write_asap(path := tmp_path / "a.xml", [("Tumor", ON_TISSUE)])
    near = {"features": np.eye(4), "coords": 512 * np.indices((2, 2)).reshape(2, -1).T}
    far = near | {"coords": near["coords"] + (32752, 109084)}
    assert areas(annotate(path, features=write_h5(tmp_path / "near.h5", near, {}))) == [99**2 / 2]
    with pytest.raises(UserError, match=r"touches no tile.*\(32752, 109084\).*give the slide"):
        annotate(path, features=write_h5(tmp_path / "far.h5", far, {}))
