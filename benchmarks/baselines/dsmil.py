"""DSMIL as one would write it from the paper: one model, one bag a step, fp32."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy


class PlainDsmil(nn.Module):
    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.tile = nn.Linear(width, outputs)
        self.query1 = nn.Linear(width, 128)
        self.query2 = nn.Linear(128, 128)
        self.bag = nn.Linear(outputs * width, outputs)

    def attend(self, bag: Tensor) -> tuple[Tensor, Tensor]:
        top, critical = self.tile(bag).max(0)
        queries = self.query2(self.query1(bag).relu()).tanh()
        return (queries @ queries[critical].T / 128**0.5).softmax(0), top

    def forward(self, bag: Tensor) -> tuple[Tensor, Tensor]:
        attention, top = self.attend(bag)
        return self.bag((attention.T @ bag).flatten()), top


def step(
    model: PlainDsmil,
    optimiser: torch.optim.Optimizer,
    views: tuple[Tensor, Tensor],
    magnitude: float,
    target: Tensor,
    weight: Tensor | None = None,
) -> Tensor:
    whole, top = model(torch.lerp(*views, magnitude) if magnitude else views[0])
    loss = (cross_entropy(whole, target, weight) + cross_entropy(top, target, weight)) / 2
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.detach()
