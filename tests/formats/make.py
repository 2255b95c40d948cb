"""Write the current format's fixture from a tiny synthetic study. Released fixtures never change.

python -m tests.formats.make
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import timm
from safetensors.torch import save_file

from asc_kedro.bags.records import Bags
from asc_kedro.runtime.records import FORMAT
from asc_kedro.slides.records import Tiles
from tests.support import kedro, new_project

SHAPE = {"depth": 1, "embed_dim": 16, "num_heads": 1, "patch_size": 8, "img_size": 32}
PARAMS = (
    "cohort.demo.slides=20,backbone.model=local-dir:tiny,backbone.input_size=32,backbone.steps=2,"
    "backbone.consistency_tiles=8,augment.operations=[Hue],mil.seeds=1,search.trials=2,"
    "inc.repeats=1,runtime.device=cpu,runtime.precision=fp32"
)
TRAINED, TESTED = "synthetic_001", "synthetic_003"


def write_tiny_encoder(folder):
    folder.mkdir()
    network = timm.create_model("test_vit", num_classes=0, **SHAPE)
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {**network.pretrained_cfg, "num_classes": 0, "input_size": [3, 32, 32]}
    content = {"architecture": "test_vit", "model_args": SHAPE, "pretrained_cfg": config}
    (folder / "config.json").write_text(json.dumps(content))


def main(fixture):
    fixture.mkdir()
    with TemporaryDirectory() as scratch:
        project = new_project(Path(scratch))
        write_tiny_encoder(project / "tiny")
        kedro(project, "--params", PARAMS)
        store, reporting = project / "data/store", project / "data/08_reporting/demo"
        slide = Tiles.read(next(project.glob("data/*/demo/tiles.json/*/*")), store).slides[TESTED]
        bag = Bags.read(next(project.glob("data/*/demo/bags.json/*/*")), store)["0"][TRAINED]
        shutil.copy(slide.source.path, fixture / "slide.tif")
        source = slide.source.model_copy(update={"path": Path("slide.tif")})
        tiles = Tiles(slides={TESTED: slide.model_copy(update={"source": source})})
        tiles.write(fixture / "tiles.json", store)
        Bags(sets=({TRAINED: bag},), folds={"0": 0}, operations=("Hue",)).write(
            fixture / "bags.json", store
        )
        for entry in (slide.entry, bag.entry, bag.sample):
            shutil.copytree(entry.folder, fixture / "store" / entry.folder.relative_to(store))
        for name in ("model", "encoder"):
            shutil.copytree(reporting / name, fixture / name)
        scores = pd.read_csv(reporting / "predictions.csv").query("method == 'final'")
        expected = {
            "coords": slide.coords().tolist(),
            "features": bag.features()[-1].tolist(),
            "view": bag.features("Hue")[-1].tolist(),
            "score": scores.set_index("slide_id").loc[TESTED, "score_tumor"],
        }
        (fixture / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(__file__).with_name(str(FORMAT)))
