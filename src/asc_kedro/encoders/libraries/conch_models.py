"""The image side of CONCH 1 and 1.5: a vision transformer whose tokens one learned query pools.

Built from timm's parts, so that a saved model needs neither the makers' code nor their text model.
"""

from typing import Any

import torch
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from asc_kedro.encoders.libraries.timm_models import read, read_checkpoint, speed_up, weights
from asc_kedro.encoders.pathology import Card
from asc_kedro.encoders.records import Architecture
from asc_kedro.encoders.sources import model_file

__all__ = ["describe", "download", "read", "restore", "speed_up", "weights"]

CHECKPOINTS = {"1": "pytorch_model.bin", "1.5": "pytorch_model_vision.bin"}
TRUNK, POOL = "trunk.", "attn_pool_contrast."
POOL_HEADS, PATCH = 8, 16
TRUNK_GRID = 14
"""CONCH 1.5 keeps the positions of a 224 px tile, and stretches them over each input."""


class Conch(VisionTransformer):
    """Its weights have the names that they have in CONCH 1, less their prefixes."""

    def __init__(self, version: str, width: int, **trunk: Any) -> None:
        super().__init__(patch_size=PATCH, num_classes=0, **trunk)
        self.query = nn.Parameter(torch.randn(1, width))
        self.ln_q, self.ln_contrast = nn.LayerNorm(width), nn.LayerNorm(width)
        self.ln_k = nn.LayerNorm(self.embed_dim)
        self.attn = nn.MultiheadAttention(
            width,
            POOL_HEADS,
            bias=version == "1",
            kdim=self.embed_dim,
            vdim=self.embed_dim,
            batch_first=True,
        )

    def forward_head(self, tokens: Tensor) -> Tensor:
        keys, query = self.ln_k(tokens), self.ln_q(self.query).expand(len(tokens), 1, -1)
        pooled: Tensor = self.ln_contrast(self.attn(query, keys, keys, need_weights=False)[0][:, 0])
        return pooled


def describe(card: Card, config: dict[str, Any]) -> dict[str, Any]:
    return {"name": "conch", "arguments": card.arguments}


def download(architecture: Architecture, card: Card, pretrained: bool) -> tuple[Architecture, Any]:
    if not pretrained:
        return architecture, _create(architecture)
    version, grid = architecture.arguments["version"], architecture.input_size // PATCH
    saved = read_checkpoint(card.weights or model_file(card.model, CHECKPOINTS[version]), "visual.")
    ours = {
        key.removeprefix(TRUNK).removeprefix(POOL): weight
        for key, weight in saved.items()
        if key.startswith((TRUNK, POOL, "ln_contrast."))
    }
    if version == "1":
        ours["pos_embed"] = _resampled(ours["pos_embed"], grid)
    else:
        ours["pos_embed"] = _stretched(_resampled(ours["pos_embed"], TRUNK_GRID), grid)
        ours["attn.q_proj_weight"] = ours.pop("to_q.weight")
        ours["attn.k_proj_weight"], ours["attn.v_proj_weight"] = ours.pop("to_kv.weight").chunk(2)
        ours["attn.out_proj.weight"] = ours.pop("to_out.weight")
    return architecture, restore(architecture, ours)


def restore(architecture: Architecture, weights: dict[str, Tensor]) -> Any:
    network = _create(architecture)
    network.load_state_dict(weights)
    return network


def _create(architecture: Architecture) -> Conch:
    return Conch(img_size=architecture.input_size, **architecture.arguments)


def _resampled(positions: Tensor, grid: int) -> Tensor:
    fitted: Tensor = resample_abs_pos_embed(
        positions, [grid, grid], interpolation="bilinear", antialias=False
    )
    return fitted


def _stretched(positions: Tensor, grid: int) -> Tensor:
    """Interpolate as DINO does, whose scale is a tenth of a patch too large. Shape: (1, tokens, width)."""
    if grid == TRUNK_GRID:
        return positions
    patches = positions[:, 1:].mT.unflatten(2, (TRUNK_GRID, TRUNK_GRID))
    patches = functional.interpolate(
        patches, scale_factor=(grid + 0.1) / TRUNK_GRID, mode="bicubic"
    )
    return torch.cat([positions[:, :1], patches.flatten(2).mT], 1)
