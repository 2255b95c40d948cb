import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from torch.testing import assert_close

from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.settings import BackboneSettings
from asc_kedro.encoders.stage import fetch_encoder
from asc_kedro.runtime.errors import UserError
from tests.support import TINY_ENCODER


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
        ("", "backbone.model, kaiko-s16, could not be loaded: 401"),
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
            "HF_HUB_ETAG_TIMEOUT": "10",
        }
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        hub.shutdown()
    assert message in done.stderr
