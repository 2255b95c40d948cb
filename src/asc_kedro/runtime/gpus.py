"""Noticing an NVIDIA GPU that the installed PyTorch cannot use, and saying what mends that."""

import os
import platform
import re
import shutil
import subprocess

import torch

from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.progress import say

DRIVERS = {12: 525, 13: 580}
"""The oldest driver that runs each major version of CUDA."""
CUDA_13_FROM, CUDA_12_UP_TO, CUDA_12_FROM = 75, 90, 50
"""The compute capabilities, times ten, that PyTorch's wheels are built for."""
WHEELS = {12: "cu126", 13: "cu130"}
ANSWER_SECONDS = 30


def check_gpu() -> None:
    """Refuse a GPU that PyTorch does not find or has no kernels for. Without a GPU, do nothing."""
    if torch.cuda.is_available():
        major, minor = torch.cuda.get_device_capability()
        capability = 10 * major + minor
        if torch.version.cuda and not has_kernels(capability, torch.cuda.get_arch_list()):
            raise _unusable(torch.cuda.get_device_name(), capability, _ask("driver_version"))
    elif os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and shutil.which("nvidia-smi"):
        if name := _ask("name"):
            # Drivers older than 510 cannot tell the capability.
            digits = re.sub(r"\D", "", _ask("compute_cap"))
            raise _unusable(name, int(digits or CUDA_13_FROM), _ask("driver_version"))
        say("nvidia-smi is installed but reports no working GPU, so the CPU is used.")


def has_kernels(capability: int, built: list[str]) -> bool:
    """Binary kernels (`sm_80`) run within their generation; source (`compute_80`) runs on any later GPU."""
    targets = re.findall(r"(sm|compute)_(\d+)", " ".join(built))
    return any(
        int(number) <= capability and (kind == "compute" or int(number) // 10 == capability // 10)
        for kind, number in targets
    )


def remedy(capability: int, driver: int, installed: int | None) -> str:
    """Say what makes a GPU usable. `installed` is the major version of CUDA that PyTorch is built for."""
    if capability < CUDA_12_FROM:
        return "No current PyTorch supports so old a GPU."
    takes_13 = capability >= CUDA_13_FROM and driver >= DRIVERS[13]
    cuda = 13 if takes_13 or capability > CUDA_12_UP_TO else 12
    steps = []
    if driver < DRIVERS[cuda]:
        steps.append(f"Update the NVIDIA driver to {DRIVERS[cuda]} or later.")
    if installed != cuda:
        steps.append(
            "Install the PyTorch that suits it:\n  pip uninstall -y torch torchvision\n"
            f"  pip install torch torchvision --index-url https://download.pytorch.org/whl/{WHEELS[cuda]}"
        )
    return "\n".join(steps) or 'To see why, run: python -c "import torch; torch.cuda.init()"'


def _unusable(name: str, capability: int, driver: str) -> UserError:
    installed = int(torch.version.cuda.split(".")[0]) if torch.version.cuda else None
    advice = remedy(capability, int(driver.split(".")[0] or DRIVERS[13]), installed)
    return UserError(
        f"{platform.node()} has a GPU, {name}, that PyTorch {torch.__version__} cannot use.\n"
        f"{advice}\nTo do without the GPU, set runtime.device=cpu."
    )


def _ask(field: str) -> str:
    """Ask the driver about its first GPU. The answer is empty if it has none to give."""
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        answer = subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, timeout=ANSWER_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return answer.partition("\n")[0].strip()
