"""Replaying a training step as a CUDA graph, which removes the cost of launching its kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

Step = Callable[..., None]
"""Takes a bag, its view and its padding, and tensors whose shapes never change."""


class GraphedStep:
    """One graph for each padded size, all on one memory pool and one set of input buffers.

    A size's first step runs as it is, which warms up what a capture may not start.
    """

    def __init__(self, step: Step, largest: int) -> None:
        self._step, self._largest = step, largest
        self._graphs: dict[int, Any] = {}
        self._buffers: list[Tensor] = []
        # The pools of earlier trainings stay reserved, and a capture cannot free them.
        torch.cuda.empty_cache()
        self._pool, self._stream = torch.cuda.graph_pool_handle(), _side_stream()

    def __call__(self, original: Tensor, strong: Tensor, padding: Tensor, *fixed: Tensor) -> None:
        tiles, by_tile = original.shape[-2], (original, strong, padding)
        if not self._buffers:
            self._buffers = [
                part.new_empty(part.numel() // tiles * self._largest) for part in by_tile
            ]
            self._buffers += [part.new_empty(part.numel()) for part in fixed]
        inputs = tuple(
            buffer[: given.numel()].view(given.shape).copy_(given)
            for buffer, given in zip(self._buffers, (*by_tile, *fixed), strict=True)
        )
        if self._graphs.get(tiles) is None:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._graphs[tiles] = self._prepare(inputs, warm=tiles in self._graphs)
            torch.cuda.current_stream().wait_stream(self._stream)
        if graph := self._graphs[tiles]:
            graph.replay()

    def _prepare(self, inputs: tuple[Tensor, ...], warm: bool) -> Any:
        if not warm:
            self._step(*inputs)
            return None
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self._pool)
        try:
            self._step(*inputs)
        finally:
            graph.capture_end()
        return graph


@cache
def _side_stream() -> Any:
    """Keep to one, since each stream gets memory and a cuBLAS workspace of its own."""
    return torch.cuda.Stream()
