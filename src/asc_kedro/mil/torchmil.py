"""CLAM-SB and TransMIL, from the torchmil package. Each of those has one output, so a task gets one for each."""

import torch
from torch import Tensor, nn
from torchmil.models import CLAM_SB, TransMIL

HIDDEN, ATTENTION, CLUSTERED_TILES = 512, 256, 8
CLUSTERING_WEIGHT = 0.3 / 0.7
"""CLAM gives its clustering loss 0.3, and the slide's loss 0.7."""


class ClamSb(nn.Module):
    phrase = "an attention network that also sets its highest and lowest tiles apart"
    title = "CLAM-SB (Lu et al., Nature Biomedical Engineering 2021; as implemented in torchmil)"

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.networks = nn.ModuleList(
            CLAM_SB(
                (width,),
                att_dim=ATTENTION,
                k_sample=CLUSTERED_TILES,
                gated=True,
                feat_ext=nn.Sequential(nn.Linear(width, HIDDEN), nn.ReLU()),
            )
            for _ in range(outputs)
        )

    def forward(self, bag: Tensor, target: Tensor | None = None) -> dict[str, Tensor]:
        logits, tiles, loss = [], [], bag.new_zeros(())
        network: CLAM_SB
        for output, network in enumerate(self.networks):
            logit, attention, hidden = network(bag[None], return_att=True, return_emb=True)
            logits.append(logit)
            tiles.append(network.classifier(hidden[0]))
            if target is not None:
                loss = loss + network.compute_inst_loss(attention, hidden, target[output, None])
        loss = CLUSTERING_WEIGHT * loss / len(logits)
        return {"logits": torch.cat(logits), "tile_scores": torch.cat(tiles, 1), "loss": loss}


class TransMil(nn.Module):
    phrase = "a transformer over a slide's tiles"
    title = "TransMIL (Shao et al., NeurIPS 2021; as implemented in torchmil)"

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.networks = nn.ModuleList(TransMIL((width,)) for _ in range(outputs))

    def forward(self, bag: Tensor) -> Tensor:
        return torch.cat([network(bag[None]) for network in self.networks])
