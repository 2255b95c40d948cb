"""Calling any `nn.Module` on a bag, and keeping one that has been trained."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from asc_kedro.methods.predictor import Logits
from asc_kedro.runtime.arrays import Integers
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.tensors import read_tensors, write_tensors
from asc_kedro.space.places import Places
from asc_kedro.space.standardiser import Standardiser

FILE, PREFIX = "network.safetensors", "network."


class Output(NamedTuple):
    """What a network may return. Shapes: logits (outputs,); tile_scores (tiles, outputs); loss ()."""

    logits: Tensor
    tile_scores: Tensor | None = None
    loss: Tensor | None = None


class Network:
    """A module, `module_class(width, outputs)`, that is given only the arguments its `forward` names."""

    def __init__(
        self, module_class: type[nn.Module], width: int, outputs: int, device: str
    ) -> None:
        self.module, self.width, self.outputs = (
            module_class(width, outputs).to(device),
            width,
            outputs,
        )
        self.name = module_class.__name__
        self._takes = inspect.signature(self.module.forward).parameters

    def __call__(
        self, bag: Tensor, coords: Integers | None, target: Tensor | None = None
    ) -> Output:
        """Shapes: bag (tiles, width); coords (tiles, 2); target (outputs,), and only in training."""
        given: dict[str, Any] = {}
        if "coords" in self._takes:
            given["coords"] = None if coords is None else bag.new_tensor(coords)
        if "target" in self._takes:
            given["target"] = target
        return self._checked(self.module(bag, **given), len(bag))

    def _checked(self, returned: Any, tiles: int) -> Output:
        try:
            if isinstance(returned, dict):
                output = Output(**returned)
            else:
                output = Output(*returned) if isinstance(returned, tuple) else Output(returned)
            scores = output.tile_scores
            return Output(
                output.logits.reshape(self.outputs),
                None if scores is None else scores.reshape(tiles, -1).expand(-1, self.outputs),
                output.loss,
            )
        except (AttributeError, RuntimeError, TypeError) as error:
            raise UserError(
                f"{self.name}.forward must return logits of shape ({self.outputs},), or a dict of "
                f"logits and, if it has them, tile_scores ({tiles}, {self.outputs}) and loss. "
                f"What it returned does not fit: {error}"
            ) from None


@dataclass(frozen=True)
class NetworkPredictor:
    network: Network
    standardiser: Standardiser

    def __call__(self, features: Tensor, places: Places | None = None) -> Logits:
        self.network.module.eval()
        with torch.no_grad():
            logits, tiles, _ = self.network(
                self.standardiser(features), places.coords if places else None
            )
        if tiles is None:
            tiles = logits.new_full((len(features), len(logits)), torch.nan)
        return Logits(logits[None], places.smooth(tiles) if places else tiles)

    def save(self, folder: Path) -> None:
        # Cloned, since safetensors refuses weights that two layers share.
        state = self.network.module.state_dict()
        weights = {PREFIX + name: weight.clone() for name, weight in state.items()}
        shape = torch.tensor([self.network.width, self.network.outputs])
        write_tensors(folder / FILE, {**weights, **vars(self.standardiser), "shape": shape})

    @classmethod
    def load(
        cls, module_class: type[nn.Module], folder: Path, device: Device
    ) -> "NetworkPredictor":
        tensors = read_tensors(folder / FILE, device.name)
        standardiser = Standardiser(tensors.pop("mean"), tensors.pop("scale"))
        width, outputs = tensors.pop("shape").tolist()
        with torch.random.fork_rng([device.name] if device.is_gpu else []):
            network = Network(module_class, width, outputs, device.name)
        try:
            network.module.load_state_dict({k.removeprefix(PREFIX): w for k, w in tensors.items()})
        except RuntimeError as error:
            raise UserError(
                f"The class {network.name} has changed since this model was fitted. {error}"
            ) from None
        return cls(network, standardiser)
