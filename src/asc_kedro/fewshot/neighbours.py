"""Each query's most similar keys, exactly, in bounded memory."""

import math

import torch
from torch import Tensor

from asc_kedro.runtime.device import Device
from asc_kedro.runtime.memory import reduced

CPU_BLOCK, GPU_BLOCK = (256, 49_152), (2048, 98_304)
"""Queries and keys in one product."""
LARGEST_GROUP = 32
ROUGH_FROM = 2048
"""With fewer keys, picking candidates costs more than it saves."""
ROUNDING = 2.0**-8


def nearest(queries: Tensor, keys: Tensor, k: int, device: Device) -> tuple[Tensor, Tensor]:
    """Return the k highest dot products, in descending order, and which keys give them.

    Shapes: queries (tiles, width) and keys (count, width), fp32 and at most of unit length;
    both results (tiles, min(k, count)).
    """
    rows, columns = GPU_BLOCK if device.is_gpu else CPU_BLOCK
    rows = reduced(rows)
    values = queries.new_empty(len(queries), 0)
    indices = queries.new_empty(len(queries), 0, dtype=torch.long)
    start = 0
    for block in keys.tensor_split(-(-len(keys) // columns)):
        rough = device.dtype == torch.bfloat16 and len(block) >= max(ROUGH_FROM, 64 * k)
        own, where = (_through_candidates if rough else _exactly)(
            queries, block, min(k, len(block)), rows
        )
        values, order = torch.cat([values, own], 1).topk(min(k, start + len(block)))
        indices = torch.cat([indices, where + start], 1).gather(1, order)
        start += len(block)
    return values, indices


def _exactly(queries: Tensor, keys: Tensor, k: int, rows: int) -> tuple[Tensor, Tensor]:
    values, indices = zip(
        *(_top(part @ keys.T, k) for part in queries.split(rows // 2)), strict=True
    )
    return torch.cat(values), torch.cat(indices)


def _through_candidates(queries: Tensor, keys: Tensor, k: int, rows: int) -> tuple[Tensor, Tensor]:
    """Pick candidates in bf16 and score them again in fp32.

    A query whose k-th value is within rounding of a rejected key's gets more candidates, and if
    that is still so, is redone exactly.
    """
    # What all keys share changes no ranking, and would use up bf16's few digits.
    mean = keys.mean(0)
    rough_keys = torch.cat([(part - mean).bfloat16().T for part in keys.split(4096)], 1)
    results = []
    for part in queries.split(rows):
        rough = part.bfloat16() @ rough_keys
        values, indices, doubtful = _rescored(part, keys, mean, rough, k, k + k // 2 + 8)
        if len(again := doubtful.nonzero()[:, 0]):
            wider = _rescored(part[again], keys, mean, rough[again], k, 4 * k + 16)
            values[again], indices[again], doubtful[again] = wider
        results.append((values, indices, doubtful))
    values, indices, doubtful = map(torch.cat, zip(*results, strict=True))
    if doubtful.any():
        values[doubtful], indices[doubtful] = _exactly(queries[doubtful], keys, k, rows)
    return values, indices


def _rescored(
    queries: Tensor, keys: Tensor, mean: Tensor, rough: Tensor, k: int, count: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the k best of `count` candidates, which keys they are, and which queries are doubtful."""
    best, candidates = _top(rough, count)
    gathered = keys.index_select(0, candidates.flatten()).unflatten(0, candidates.shape)
    values, order = torch.bmm(queries[:, None], gathered.mT)[:, 0].topk(k)
    rejected = best[:, -1].float()
    doubtful = values[:, -1] - queries @ mean < rejected + ROUNDING * (rejected.abs() + 0.25)
    return values, candidates.gather(1, order), doubtful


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
