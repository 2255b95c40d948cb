import pytest


@pytest.fixture(params=["bf16", "fp16", "fp32"])
def on_gpu(request, runtime):
    """A runtime on the GPU in each precision. Its store is that of `runtime`, which is on the CPU."""
    return runtime.model_copy(update={"device": "cuda", "precision": request.param})
