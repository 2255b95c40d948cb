import os

import pytest
import torch

from asc_kedro.runtime.device import choose_device
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.gpus import has_kernels, remedy

CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
P40, V100, T4, L40, B200 = 61, 70, 75, 89, 100

choose_afresh = choose_device.__wrapped__


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Give the function that puts a stand-in for nvidia-smi on the path."""
    if torch.cuda.is_available():
        pytest.skip("there is a working GPU")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(**answers):
        cases = "".join(f"*={field}) echo '{answer}';; " for field, answer in answers.items())
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\ncase $1 in {cases}*) exit 2;; esac\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


def test_kernels_serve_the_gpus_that_pytorch_lists():
    gpus = P40, V100, T4, L40, B200
    assert [gpu for gpu in gpus if has_kernels(gpu, CUDA_12)] == [P40, V100, T4, L40]
    assert [gpu for gpu in gpus if has_kernels(gpu, CUDA_13)] == [T4, L40, B200]
    assert has_kernels(B200, [*CUDA_12, "compute_90"])


@pytest.mark.parametrize(
    ("gpu", "version", "installed", "wanted"),
    [
        (V100, 580, 13, {"cu126"}),
        (T4, 535, 13, {"cu126"}),
        (T4, 470, 13, {"cu126", "driver to 525"}),
        (L40, 580, None, {"cu130"}),
        (B200, 570, 13, {"driver to 580"}),
        (B200, 580, 12, {"cu130"}),
    ],
)
def test_the_remedy_suits_the_gpu_and_its_driver(gpu, version, installed, wanted):
    steps = ("cu126", "cu130", "driver to 525", "driver to 580")
    assert {step for step in steps if step in remedy(gpu, version, installed)} == wanted


@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_a_gpu_that_pytorch_does_not_find_stops_the_run(driver, name):
    driver(name="Tesla T4", driver_version="470.256.02")
    with pytest.raises(UserError, match=r"(?s)Tesla T4.*driver to 525.*runtime\.device=cpu"):
        choose_afresh(name)


def test_a_gpu_may_be_left_out_on_purpose(driver, monkeypatch):
    driver(name="Tesla T4", driver_version="535.1", compute_cap="7.5")
    assert choose_afresh("cpu").name == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_afresh().name == "cpu"


def test_a_driver_without_a_gpu_is_mentioned(driver, capsys):
    driver()
    assert choose_afresh().name == "cpu"
    assert "no working GPU" in capsys.readouterr().err


def test_fp16_is_for_encoders_only():
    device = choose_device("cpu", "fp16")
    assert (device.half, device.dtype) == (torch.float16, torch.float32)
