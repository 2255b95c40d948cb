"""A whole study on a GPU."""

import pandas as pd
import pytest

from asc_kedro.api import predict
from asc_kedro.runtime.runner import Runtime
from tests.support import TINY_STUDY, kedro, needs_gpu, new_project


@needs_gpu
@pytest.mark.parametrize(("method", "executor"), [("dino_asc", "local"), ("mae", "processes")])
def test_a_gpus_model_gives_its_test_scores_on_a_cpu(demo_table, tmp_path, method, executor):
    project = new_project(tmp_path / "project", "--table", demo_table)
    own = f"backbone.method={method},backbone.steps=4,runtime.executor={executor}"
    kedro(project, "--params", f"{TINY_STUDY},study=s,runtime.device=cuda,{own}")
    reporting = project / "data/08_reporting/s"
    old = pd.read_csv(reporting / "predictions.csv").query("method == 'final' and split == 'test'")
    new = predict(reporting / "model", demo_table, runtime=Runtime(store=tmp_path, device="cpu"))
    scores = new.set_index("slide_id").loc[old["slide_id"], "score_tumor"]
    assert list(scores) == pytest.approx(list(old["score_tumor"]), abs=0.1)
