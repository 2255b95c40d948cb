"""Checkpoints with the makers' names and random weights, against the pooling written out."""

import pytest
import torch
from timm.models.vision_transformer import VisionTransformer
from torch.nn import functional
from torch.testing import assert_close

from tests.encoders.support import load, unsettled

TRUNK, WIDTH, HEADS = 24, 16, 8


def attend(query, keys, values):
    """Shapes: query (1, WIDTH); keys and values (batch, tokens, WIDTH); result (batch, WIDTH)."""
    query, keys, values = (part.unflatten(-1, (HEADS, -1)) for part in (query, keys, values))
    shares = ((query * keys).sum(-1) / (WIDTH / HEADS) ** 0.5).softmax(1)
    return (shares[..., None] * values).sum(1).flatten(1)


def norm(values, weights, name):
    scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return functional.layer_norm(values, scale.shape, scale, shift)


def pool_1(query, tokens, pool):
    parts = zip((query, tokens, tokens), "qkv", pool["attn.in_proj_bias"].chunk(3), strict=True)
    mixed = attend(*(x @ pool[f"attn.{name}_proj_weight"].T + bias for x, name, bias in parts))
    return mixed @ pool["attn.out_proj.weight"].T + pool["attn.out_proj.bias"]


def pool_1_5(query, tokens, pool):
    keys, values = (tokens @ pool["to_kv.weight"].T).chunk(2, -1)
    return attend(query @ pool["to_q.weight"].T, keys, values) @ pool["to_out.weight"].T


SHARED = {
    "query": (1, WIDTH),
    **{f"ln_q.{part}": (WIDTH,) for part in ("weight", "bias")},
    **{f"ln_k.{part}": (TRUNK,) for part in ("weight", "bias")},
}
POOLS = {
    "1": {
        "attn.q_proj_weight": (WIDTH, WIDTH),
        "attn.k_proj_weight": (WIDTH, TRUNK),
        "attn.v_proj_weight": (WIDTH, TRUNK),
        "attn.in_proj_bias": (3 * WIDTH,),
        "attn.out_proj.weight": (WIDTH, WIDTH),
        "attn.out_proj.bias": (WIDTH,),
    },
    "1.5": {
        "to_q.weight": (WIDTH, WIDTH),
        "to_kv.weight": (2 * WIDTH, TRUNK),
        "to_out.weight": (WIDTH, WIDTH),
    },
}


@pytest.mark.parametrize(
    ("name", "version", "file", "prefix", "pooled"),
    [
        ("conch", "1", "pytorch_model.bin", "visual.", pool_1),
        ("conch-1.5", "1.5", "pytorch_model_vision.bin", "", pool_1_5),
    ],
)
def test_a_checkpoint_gives_its_pooled_embedding(
    runtime, tmp_path, name, version, file, prefix, pooled
):
    torch.manual_seed(0)
    trunk = unsettled(VisionTransformer(embed_dim=TRUNK, depth=1, num_heads=2, num_classes=0))
    pool = {key: 0.3 * torch.randn(shape) for key, shape in (SHARED | POOLS[version]).items()}
    saved = {f"trunk.{key}": weight for key, weight in trunk.state_dict().items()}
    saved |= {f"attn_pool_contrast.{key}": weight for key, weight in pool.items()}
    saved |= {key: torch.randn(WIDTH) for key in ("ln_contrast.weight", "ln_contrast.bias")}
    unused = {f"{prefix}proj_contrast": torch.ones(1), "text.ln_final.weight": torch.ones(1)}
    torch.save({prefix + key: weight for key, weight in saved.items()} | unused, tmp_path / file)
    (tmp_path / "card.toml").write_text(
        f'like = "{name}"\nmodel = "local-dir:."\narguments = '
        f'{{ version = "{version}", embed_dim = {TRUNK}, depth = 1, num_heads = 2, width = {WIDTH} }}'
    )
    encoder = load(runtime, tmp_path / "card.toml", input_size=224)
    images = 255 * torch.rand(2, 3, 224, 224)
    tokens = norm(trunk.forward_features(encoder.normalise(images)), pool, "ln_k")
    expected = norm(pooled(norm(pool["query"], pool, "ln_q"), tokens, pool), saved, "ln_contrast")
    assert_close(encoder(images), expected, atol=1e-4, rtol=0)
    assert load(runtime, tmp_path / "card.toml").network.pos_embed.shape[1] == 1 + 28**2
