import pytest
import torch

from asc_kedro.runtime.device import Device
from tests.encoders.support import load
from tests.support import needs_gpu

BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32


@pytest.mark.parametrize(
    ("asked", "device", "products", "sums"),
    [
        ("bf16", Device("cpu", BF16), BF16, BF16),
        ("bf16", Device("cpu", fp16=True), FP16, FP32),
        ("mixed", Device("cpu", BF16), BF16, FP32),
        ("fp16", Device("cpu", BF16), BF16, FP32),
        ("fp16", Device("cpu"), FP32, FP32),
        ("fp32", Device("cpu", BF16), FP32, FP32),
        pytest.param("fp16", Device("cuda", BF16), FP16, FP32, marks=needs_gpu),
    ],
)
def test_an_encoder_runs_in_the_precision_of_its_card(
    runtime, tmp_path, asked, device, products, sums
):
    (card := tmp_path / "card.toml").write_text(f'model = "test_vit"\nprecision = "{asked}"')
    encoder = load(runtime, card, pretrained=False, input_size=32)
    images, seen = 255 * torch.rand(2, 3, 32, 32), []
    exact, block = encoder(images), encoder.network.blocks[0]
    for module in (block.mlp, block):
        module.register_forward_hook(lambda module, inputs, output: seen.append(output.dtype))
    assert torch.cosine_similarity(encoder.place(device)(images), exact).min() > 0.999
    assert seen == [products, sums]
