"""Keys rounded to 8 bits. Their products are several times faster, and err by a known amount."""

import torch
from torch import Tensor

from asc_kedro.runtime.device import Device

LARGEST = 127
DEVIATIONS = 5
"""How unlikely a rounding error we allow for, in standard deviations."""
CHUNK = 2048


def sketch_dtype(device: Device) -> torch.dtype | None:
    """Choose what holds a sketch, if the device has fast products for one."""
    if device.is_gpu:
        return torch.bfloat16 if device.dtype == torch.bfloat16 else None
    # Without these instructions, PyTorch multiplies integers in a plain loop.
    return torch.int8 if torch.cpu.get_capabilities().get("avx512_vnni") else None


class Sketch:
    """Keys, (count, width), as whole numbers up to 127. They are padded to a `multiple`."""

    def __init__(self, keys: Tensor, dtype: torch.dtype, multiple: int) -> None:
        # What all keys share changes no ranking, and would use up the few digits.
        mean, self._count = keys.mean(0), len(keys)
        reach = torch.maximum(keys.amax(0) - mean, mean - keys.amin(0))
        # Uneven steps, so that features which are equal do not round alike.
        uneven = 1 + torch.rand(len(mean), generator=torch.Generator().manual_seed(0)) / 8
        self._steps = reach.clamp_(min=1e-12) * uneven.to(keys.device) / LARGEST
        # `_int_mm` misreads the strides of a dimension of size 1, so a width of 1 is padded too.
        count, width = keys.shape
        self._keys = keys.new_zeros(count + -count % multiple, max(2, width), dtype=dtype)
        lengths = []
        for part, target in zip(keys.split(CHUNK), self._keys[:count].split(CHUNK), strict=True):
            rounded = (part - mean).div_(self._steps).round_()
            lengths.append(rounded.norm(dim=1).max())
            target[:, :width] = rounded
        self._longest = torch.stack(lengths).max()

    def scores(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Rank the keys roughly, and say by how much rounding could move two scores apart.

        Each factor's error is uniform in (-1/2, 1/2), so a score's variance is (|q|^2 + |k|^2) / 12.
        Shapes: queries (tiles, width); scores (tiles, padded count); doubt (tiles,).
        """
        scaled = queries * self._steps
        rounded = scaled.div_(scaled.abs().amax(1, keepdim=True).clamp_(min=1e-30) / LARGEST)
        doubt = rounded.round_().norm(dim=1).hypot_(self._longest).mul_(DEVIATIONS / 6**0.5)
        factor = self._keys.new_zeros(len(queries), self._keys.shape[1])
        factor[:, : queries.shape[1]] = rounded
        multiply = _float_product if self._keys.is_floating_point() else torch._int_mm
        scores = multiply(factor, self._keys.T)
        scores[:, self._count :] = -(2**31)
        return scores, doubt

    @staticmethod
    def lowered(scores: Tensor, doubt: Tensor) -> Tensor:
        """Give the least score of a key that may in truth be as near as one with `scores`."""
        if scores.is_floating_point():
            doubt = doubt + scores.abs() * torch.finfo(scores.dtype).eps
        return (scores - doubt).floor_().to(scores.dtype)


def _float_product(left: Tensor, right: Tensor) -> Tensor:
    """Round only the result. Left to itself, cuBLAS may also round partial sums, by more than the doubt."""
    cublas = torch.backends.cuda.matmul
    allowed = cublas.allow_bf16_reduced_precision_reduction
    cublas.allow_bf16_reduced_precision_reduction = False
    try:
        return left @ right
    finally:
        cublas.allow_bf16_reduced_precision_reduction = allowed
