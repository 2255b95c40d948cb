"""The masked autoencoder (He et al., 2022)."""

import torch
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from asc_kedro.encoders.network import TileEncoder
from asc_kedro.encoders.training.batch import Batch
from asc_kedro.encoders.training.losses import mae_loss
from asc_kedro.encoders.training.objective import Objective
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError

HIDDEN_SHARE = 0.75
AREA = (0.2, 1.0)
WIDTH, DEPTH, HEADS = 192, 4, 6


class Mae(Objective):
    """Encodes a quarter of the patches; a small decoder predicts the others' pixels."""

    def __init__(self, student: TileEncoder, device: Device) -> None:
        super().__init__(student, device)
        network = student.network
        if not isinstance(network, VisionTransformer):
            raise UserError(
                "backbone.method=mae needs a vision transformer: one of timm's vit_ or deit_ models."
            )
        self._patch: int = network.patch_embed.patch_size[0]
        self.narrow = nn.Linear(network.embed_dim, WIDTH)
        self.hidden = nn.Parameter(torch.zeros(WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(network.patch_embed.num_patches, WIDTH))
        self.decoder = nn.Sequential(
            *(Block(WIDTH, HEADS, qkv_bias=True) for _ in range(DEPTH)),
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 3 * self._patch**2),
        )

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        network, count = self.student.network, len(self.positions)
        images = self.student.normalise(batch.crop(AREA, self.student.architecture.input_size))
        order = batch.uniform(shape=(count,)).argsort(1)
        shown, prefix = max(1, round(count * (1 - HIDDEN_SHARE))), network.num_prefix_tokens

        def hide(module: nn.Module, inputs: object, tokens: Tensor) -> Tensor:
            return torch.cat([tokens[:, :prefix], _take(tokens[:, prefix:], order[:, :shown])], 1)

        # timm's `patch_drop` sees the tokens once they have their positions, before the first block.
        with self.device.autocast(), network.patch_drop.register_forward_hook(hide):
            encoded = self.narrow(network.forward_features(images))
            # Attention ignores order, so tokens stay shuffled and only their positions follow.
            places = _take(self.positions.expand(len(order), -1, -1), order)
            sequence = torch.cat([encoded, self.hidden.expand(len(order), count - shown, -1)], 1)
            decoded = self.decoder(sequence + functional.pad(places, (0, 0, prefix, 0)))
        patches = functional.unfold(images, self._patch, stride=self._patch).mT
        return {
            "mae": mae_loss(decoded[:, prefix + shown :].float(), _take(patches, order[:, shown:]))
        }


def _take(tokens: Tensor, index: Tensor) -> Tensor:
    return tokens.take_along_dim(index[..., None], 1)
