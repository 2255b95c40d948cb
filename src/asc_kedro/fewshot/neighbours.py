"""Each query's most similar keys, exactly, in bounded memory."""

import math
import warnings
from functools import cached_property

import torch
from torch import Tensor

from asc_kedro.fewshot.sketch import Sketch, sketch_dtype
from asc_kedro.runtime.device import Device
from asc_kedro.runtime.memory import reduced

CPU_BLOCK, GPU_BLOCK = (7_800_000, 2**15), (2**28, 2**17)
"""The most similarities in one product, and the most keys. glibc maps each 32 MiB afresh, slowly."""
LARGEST_GROUP = 32
SMALL_PRODUCT = 10**8
"""With fewer multiplications, picking candidates costs more than it saves."""
KEYS_PER_CANDIDATE = 16
"""Scoring one candidate again costs as much as so many keys do in a whole product."""


class Index:
    """Keys, (count, width) in fp32, prepared once for any number of searches."""

    def __init__(self, keys: Tensor, device: Device) -> None:
        similarities, columns = GPU_BLOCK if device.is_gpu else CPU_BLOCK
        parts = keys.tensor_split(math.ceil(len(keys) / columns))
        self._rows = similarities // len(parts[0])
        self._blocks = [_Block(part, sketch_dtype(device)) for part in parts]

    def nearest(self, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """Return the k highest dot products, in descending order, and which keys give them.

        Shapes: queries (tiles, width), in fp32; both results (tiles, min(k, count)).
        """
        parts = queries.tensor_split(1 + len(queries) // reduced(self._rows))
        values, indices, start = queries[:, :0], queries[:, :0].long(), 0
        for block in self._blocks:
            found = (block.nearest(part, min(k, len(block.keys))) for part in parts)
            best, where = map(torch.cat, zip(*found, strict=True))
            if start:
                best, order = torch.cat([values, best], 1).topk(min(k, start + len(block.keys)))
                where = torch.cat([indices, where + start], 1).gather(1, order)
            values, indices, start = best, where, start + len(block.keys)
        return values, indices


class _Block:
    def __init__(self, keys: Tensor, rough: torch.dtype | None) -> None:
        self.keys, self._rough = keys, rough

    def nearest(self, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
        """Score only the sketch's candidates, unless they are so many that scoring all is faster."""
        affordable = len(self.keys) // KEYS_PER_CANDIDATE
        large = len(queries) * self.keys.numel() >= SMALL_PRODUCT
        if self._rough and large and 2 * k <= affordable:
            pairs = self._candidates(queries, k, affordable * len(queries))
            if pairs is not None:
                return _best_of(queries, self.keys, *pairs, k)
        return _top(queries @ self.keys.T, k)

    @cached_property
    def _sketch(self) -> Sketch:
        assert self._rough
        return Sketch(self.keys, self._rough, LARGEST_GROUP)

    def _candidates(self, queries: Tensor, k: int, most: int) -> tuple[Tensor, Tensor] | None:
        """List, by query, the pairs of query and key that rounding could put among the k best.

        The k-th best of some groups' maxima is a floor under the k best scores, and cheap to find.
        """
        scores, doubt = self._sketch.scores(queries)
        size = min(LARGEST_GROUP, 2 ** int(math.log2(len(self.keys) / k / 4)))
        groups = scores.unflatten(1, (size, -1))
        maxima = groups.amax(1)
        floor = self._sketch.lowered(maxima.topk(k, sorted=False).values.amin(1), doubt)[:, None]
        rows, group = (maxima >= floor).nonzero(as_tuple=True)
        near = groups[rows, :, group] >= floor[rows]
        if near.count_nonzero() > most:
            return None
        pair, member = near.nonzero(as_tuple=True)
        return rows[pair], member * maxima.shape[1] + group[pair]


def _best_of(
    queries: Tensor, keys: Tensor, rows: Tensor, columns: Tensor, k: int
) -> tuple[Tensor, Tensor]:
    """Score the pairs, which are sorted by row, and keep each query's k best."""
    starts = torch.searchsorted(rows, torch.arange(len(queries) + 1, device=rows.device))
    columns = (rows * len(keys) + columns).sort().values - rows * len(keys)
    # PyTorch warns that sparse tensors are in beta.
    with warnings.catch_warnings(action="ignore"):
        pairs = torch.sparse_csr_tensor(
            starts, columns, queries.new_zeros(len(rows)), (len(queries), len(keys))
        )
    table = queries.new_full((len(queries), int(starts.diff().max())), -torch.inf)
    places = torch.arange(len(rows), device=rows.device) - starts[rows]
    table[rows, places] = torch.sparse.sampled_addmm(pairs, queries, keys.T).values()
    values, order = table.topk(k)
    return values, columns[order + starts[:-1, None]]


def _top(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Do `topk` on wide rows: the k best lie in the k groups with the best maxima."""
    size = min(LARGEST_GROUP, math.isqrt(scores.shape[1] // k))
    if size < 4:
        return scores.topk(k)
    groups = scores.shape[1] // size
    maxima = scores[:, : groups * size].unflatten(1, (size, groups)).amax(1)
    members = torch.arange(size, device=scores.device) * groups
    rest = torch.arange(groups * size, scores.shape[1], device=scores.device).expand(
        len(scores), -1
    )
    chosen = (maxima.topk(k, sorted=False).indices[:, None] + members[:, None]).flatten(1)
    chosen = torch.cat([chosen, rest], 1)
    values, order = scores.gather(1, chosen).topk(k)
    return values, chosen.gather(1, order)
