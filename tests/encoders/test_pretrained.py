import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import timm
import torch
from timm.models._hub import save_for_hf
from torch.testing import assert_close

from asc_kedro.augment.settings import AugmentSettings
from asc_kedro.encoders.network import TileEncoder, create
from asc_kedro.encoders.pathology import cards
from asc_kedro.encoders.pretrained import describe
from asc_kedro.encoders.records import HISTORY, History
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder, prepare_encoders
from asc_kedro.runtime.errors import UserError
from tests.support import TINY_ENCODER

VIRCHOW = {
    "img_size": 224,
    "init_values": 1e-5,
    "reg_tokens": 4,
    "mlp_ratio": 5.3375,
    "global_pool": "",
}
REPOSITORIES = {
    "uni": ("vit_large_patch16_224", {}, 1024),
    "uni2-h": ("vit_giant_patch14_224", {}, 1536),
    "virchow2": ("vit_huge_patch14_224", VIRCHOW, 2560),
    "h-optimus-0": ("vit_giant_patch14_reg4_dinov2", {}, 1536),
    "prov-gigapath": ("vit_giant_patch14_dinov2", {"patch_size": 16}, 1536),
    "lunit-dino-s8": ("vit_small_patch8_224", {}, 384),
    "lunit-dino-s16": ("vit_small_patch16_224", {}, 384),
    "kaiko-s16": ("vit_small_patch16_224", {}, 384),
}


@pytest.mark.parametrize("name", cards())
def test_each_pathology_encoder_builds_and_gives_its_width(name):
    base, arguments, width = REPOSITORIES[name]
    architecture = describe({}, base, arguments, cards()[name], BackboneSettings(model=name))
    with torch.device("meta"):
        encoder = TileEncoder(architecture, create(base, {**architecture.arguments, "depth": 1}))
        assert encoder(torch.zeros(2, 3, 256, 256)).shape == (2, width)


@pytest.mark.parametrize(("origin", "stated"), [("kaiko-s16", 1), ("h-optimus-0", 0)])
def test_a_restrictive_licence_is_stated_once(tiled, runtime, tmp_path, capsys, origin, stated):
    shutil.copytree(fetch_encoder(BackboneSettings(**TINY_ENCODER), runtime).folder, tmp_path / "e")
    History(model=origin).write(tmp_path / "e" / HISTORY)
    prepare_encoders(
        *tiled, BackboneSettings(model=str(tmp_path / "e")), AugmentSettings(), runtime
    )
    said = capsys.readouterr().err
    assert said.count("non-commercial") == said.count("backbone.model=h-optimus-0") == stated


def test_a_repositorys_own_arguments_and_normalisation_are_used(runtime, tmp_path):
    shape = {"img_size": 32, "depth": 2}
    model = timm.create_model("test_vit", num_classes=0, **shape).eval()
    model.pretrained_cfg |= {"mean": (0.7, 0.6, 0.5), "std": (0.2,) * 3, "input_size": (3, 32, 32)}
    save_for_hf(model, tmp_path / "model", model_args=shape, safe_serialization=True)
    entry = fetch_encoder(BackboneSettings(model=f"local-dir:{tmp_path / 'model'}"), runtime)
    images = torch.rand(2, 3, 32, 32)
    expected = model((images - torch.tensor([0.7, 0.6, 0.5])[:, None, None]) / 0.2)
    assert_close(TileEncoder.load(entry.folder)(255 * images), expected, atol=1e-4, rtol=0)


def test_five_crops_are_averaged(runtime):
    settings = BackboneSettings(**{**TINY_ENCODER, "input_size": 112}, crops="five")
    encoder = TileEncoder.load(fetch_encoder(settings, runtime).folder)
    images = 255 * torch.rand(2, 3, 128, 128)
    corners = [(0, 0), (0, 16), (16, 0), (16, 16), (8, 8)]
    assert_close(
        encoder(images),
        sum(encoder.embed(images[..., y : y + 112, x : x + 112]) for y, x in corners) / 5,
    )


def test_a_misspelt_model_gets_a_suggestion(runtime):
    with pytest.raises(UserError, match="Did you mean virchow2"):
        fetch_encoder(BackboneSettings(model="virchov2"), runtime)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("model='uni'", "Accept its terms at https://huggingface.co/MahmoodLab/uni"),
        ("", "backbone.model, kaiko-s16, could not be loaded"),
    ],
)
def test_a_refused_download_stops_the_run_with_the_way_out(tmp_path, model, message):
    class Gate(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

    script = (
        "from asc_kedro.encoders.stage import *\n"
        f"fetch_encoder(BackboneSettings({model}), Runtime(store='store'))"
    )
    with HTTPServer(("127.0.0.1", 0), Gate) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {
            **os.environ,
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
        }
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        hub.shutdown()
    assert message in done.stderr
